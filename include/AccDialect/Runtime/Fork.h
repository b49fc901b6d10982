//===- Fork.h - What a forked child inherits --------------------*- C++ -*-===//
//
// A child has its parent's memory, but only the thread that forked. So it must
// find no lock held, and must not count on the threads or the GPU of an object
// that it has inherited.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_FORK_H
#define ACCDIALECT_RUNTIME_FORK_H

#include <cstdint>
#include <memory>
#include <mutex>

namespace acc::rt {

/// A `fork` waits until no thread holds one of these. They nest.
struct ForkBarrier {
  static void lock();
  static void unlock();
};

/// A mutex that is never held in a new child.
class Mutex {
public:
  void lock() {
    ForkBarrier::lock();
    mutex.lock();
  }
  void unlock() {
    mutex.unlock();
    ForkBarrier::unlock();
  }

private:
  std::mutex mutex;
};

/// Remembers the process in which it was made.
class Origin {
public:
  Origin();
  bool isInherited() const;

private:
  uint32_t forks;
};

/// Gives each later child a private copy of page-locked memory, at the same
/// address, for as long as the result lives. The memory starts on a page, and
/// owns the rest of its last one.
std::shared_ptr<void> copyToChildren(std::shared_ptr<void> memory,
                                     int64_t bytes);

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_FORK_H
