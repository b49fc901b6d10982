//===- ThreadPool.h - Parallel loops on the CPU -----------------*- C++ -*-===//
//
// The caller works on its own loop, and idle workers join in. Nobody waits for
// a worker to wake, so a short loop costs little more than its items.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_THREADPOOL_H
#define ACCDIALECT_LIB_RUNTIME_THREADPOOL_H

#include "AccDialect/Runtime/Abi.h"
#include "AccDialect/Runtime/Fork.h"

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

namespace acc::rt {

class ThreadPool {
public:
  /// `threads` counts the caller. The others start when first needed.
  explicit ThreadPool(int32_t threads) : threads(threads) {}
  ~ThreadPool();

  /// Runs items [0, count) in ranges of at least `grain`, and waits for them.
  void run(Task task, const Slot *slots, int64_t count, int64_t grain);
  /// If so it has no workers, and may neither run nor be destroyed.
  bool isInherited() const { return origin.isInherited(); }

private:
  class Loop;

  /// Where threads wait for a change to some atomics: polling, then asleep.
  class Bell {
  public:
    void waitUntil(const auto &isDone);
    /// Follows the change. It makes no system call unless a thread sleeps.
    void ring();

  private:
    std::mutex mutex;
    std::condition_variable rung;
    std::atomic<int32_t> sleepers = 0;
  };

  std::unique_lock<std::mutex> lockLoops();
  void publish(Loop &loop);
  void retire(Loop &loop);
  Loop *joinLoop();
  void serve(size_t thread);

  int32_t threads;
  Origin origin;
  /// Guards `workers` and `loops`.
  std::mutex mutex;
  std::vector<std::thread> workers;
  /// One for each thread that is in `run`, while it has ranges to hand out.
  std::vector<Loop *> loops;
  Bell published, deserted;
  /// Counts the loops ever published.
  std::atomic<uint64_t> generation = 0;
  std::atomic<bool> isStopping = false;
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_THREADPOOL_H
