//===- ThreadPool.h - Parallel loops on the CPU -----------------*- C++ -*-===//
//
// The caller works on its own loop, and idle workers join in. Nobody waits for
// a worker to wake, so a short loop costs little more than its items.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_THREADPOOL_H
#define ACCDIALECT_LIB_RUNTIME_THREADPOOL_H

#include "AccDialect/Runtime/Abi.h"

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

private:
  struct Loop;

  void publish(Loop &loop);
  void retire(Loop &loop);
  void serve();
  Loop *findLoop() const;

  int32_t threads;
  std::mutex mutex;
  std::condition_variable published, left;
  std::vector<std::thread> workers;
  /// One for each thread that is in `run`.
  std::vector<Loop *> loops;
  bool isStopping = false;
  /// Counts the loops ever published, for workers to poll without the mutex.
  std::atomic<uint64_t> generation = 0;
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_THREADPOOL_H
