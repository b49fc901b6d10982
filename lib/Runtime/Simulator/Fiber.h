//===- Fiber.h - Stacks, and switching between them -------------*- C++ -*-===//
//
// This uses the bare contexts under Boost's fibers. Those unwind a fiber that
// is abandoned, which cannot be done through compiled code, and has no purpose
// there: a kernel owns nothing.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_SIMULATOR_FIBER_H
#define ACCDIALECT_LIB_SIMULATOR_FIBER_H

#include <boost/context/detail/fcontext.hpp>

#include <cstddef>
#include <vector>

namespace acc::sim {

/// Keeps every stack that it has handed out, to use again.
class StackPool {
public:
  StackPool() = default;
  StackPool(const StackPool &) = delete;
  StackPool &operator=(const StackPool &) = delete;
  ~StackPool();

  /// The top of a stack; the one given back last, whose memory is warm.
  void *take();
  void giveBack(void *top) { idle.push_back(top); }
  /// Takes back the stacks of abandoned fibers too.
  void reclaimAll();

private:
  std::vector<std::byte *> mappings;
  std::vector<void *> idle;
};

/// A place to resume. One that was never started stands for the code that first
/// switches away from it.
class Fiber {
public:
  /// `body` runs when the fiber is first switched to, and never returns.
  void start(void *stackTop, void (*body)());

  /// Suspends this fiber, which is the running one, and resumes another.
  void switchTo(Fiber &next) {
    Switch change{.from = this, .to = &next};
    arrive(boost::context::detail::jump_fcontext(next.context, &change));
  }

private:
  struct Switch {
    Fiber *from, *to;
  };

  /// Only the fiber that is resumed learns where the other one stopped.
  static Fiber &arrive(boost::context::detail::transfer_t transfer) {
    const auto &change = *static_cast<Switch *>(transfer.data);
    change.from->context = transfer.fctx;
    return *change.to;
  }

  boost::context::detail::fcontext_t context = nullptr;
  void (*body)() = nullptr;
};

} // namespace acc::sim

#endif // ACCDIALECT_LIB_SIMULATOR_FIBER_H
