//===- Failures.h - Checks that fail in a kernel ----------------*- C++ -*-===//
//
// A thread that fails a check must not trap, which would spoil the context, nor
// return, as others may wait for it. It notes its first failure in registers,
// takes zeros from the guard (on a GPU from all later ones too), and reports
// when it is done. It leaves the user's loops, which might never end on those
// zeros; so do the threads of later kernels.
//
// An interruption ends loops in the same way. A thread counts its turns, and
// now and then looks whether the record has been claimed. Far more seldom it
// reads the host's request, across the bus, and claims the record for it.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CODEGEN_HOST_FAILURES_H
#define ACC_LIB_CODEGEN_HOST_FAILURES_H

#include "Host.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::accel {

/// Marks the loops of a kernel that a failure ends, to tell their copies from a
/// skeleton's loops. Returns the failure record, if the kernel needs it.
Value prepareForFailures(Host &h, KernelOp kernel);

/// Counts the turns of a function's loops, so that they need seldom poll.
class TurnCounter {
public:
  static constexpr int64_t kPeriod = 256;

  /// Emits the start of the function.
  explicit TurnCounter(MemoryEmitter &e);
  /// Counts up to `kPeriod` turns, and runs `poll` once in each period. That is
  /// given how far the count was from wrapping around.
  void add(MemoryEmitter &e, Int turns, function_ref<void(Int)> poll) const;
  /// Skips to a multiple of `factor`.
  void align(MemoryEmitter &e, int64_t factor) const;

private:
  Value count;
};

class FailureState {
public:
  /// Emits the start of a device function.
  FailureState(MemoryEmitter &e, KernelOp kernel, Value record,
               const Program &program);
  /// Lowers the guards and marked loops of the function, and emits its end.
  void lowerAndReport(Block &body, Tables &tables);

private:
  Int isClean() { return e(e.load(e.getI1Type(), clean)); }
  void lowerGuard(GuardOp guard, Tables &tables);
  Value getReport();
  void countTurns(Int turns);
  void makeInterruptible(scf::WhileOp loop);
  void makeInterruptible(scf::ForOp loop);
  void report();

  MemoryEmitter &e;
  Value record;
  /// Variables. The site is 0 or one more than its number, and counts only once
  /// the thread is not clean.
  Value clean, site;
  std::array<Value, 2> values;
  std::optional<TurnCounter> counter;

  /// A value of a site that is a parameter, and so is not noted at each check.
  struct Fixed {
    int32_t site;
    size_t position;
    Value value;
  };
  SmallVector<Fixed> fixed;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_HOST_FAILURES_H
