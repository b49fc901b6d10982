//===- ThreadPool.cpp - Parallel loops on the CPU -------------------------===//
//
// A loop is cut into a share for each thread, and a share into a few ranges,
// which are claimed through its counter. A thread starts on its own share, so
// it goes through memory in order and meets what its cache kept from the last
// loop. It then helps with the others' shares.
//
// A loop lives on its caller's stack. Workers join it under the mutex while it
// is listed, and the caller returns only when the last has left.
//
//===----------------------------------------------------------------------===//

#include "ThreadPool.h"

#include <algorithm>
#include <chrono>

namespace acc::rt {
namespace {

/// Enough ranges that a slow one does not leave the other threads idle.
constexpr int64_t kRangesPerThread = 16;
/// Covers the last range of a loop that is short enough for the time of waking
/// its threads to matter, and the caller's way to the next loop.
constexpr std::chrono::microseconds kPollingTime(500);
constexpr int kPollsPerYield = 16;
/// Processors fetch cache lines in pairs.
constexpr size_t kSharingBytes = 128;

/// Leaves the core to its other hardware thread for a moment.
void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Returns false if it gives up.
bool poll(const auto &isDone) {
  using Clock = std::chrono::steady_clock;
  auto deadline = Clock::now() + kPollingTime;
  do {
    for (int turn = 0; turn < kPollsPerYield; ++turn) {
      if (isDone())
        return true;
      relax();
    }
    std::this_thread::yield();
  } while (Clock::now() < deadline);
  return false;
}

/// Where one of `parts` nearly equal parts of `total` starts.
int64_t getStart(int64_t part, int64_t parts, int64_t total) {
  return (part * (total / parts)) + std::min(part, total % parts);
}

} // namespace

void ThreadPool::Bell::waitUntil(const auto &isDone) {
  if (poll(isDone))
    return;
  std::unique_lock lock(mutex);
  ++sleepers;
  rung.wait(lock, isDone);
  --sleepers;
}

void ThreadPool::Bell::ring() {
  if (sleepers == 0)
    return;
  // Whoever has found no change is asleep once the mutex is free.
  mutex.lock();
  mutex.unlock();
  rung.notify_all();
}

class ThreadPool::Loop {
public:
  Loop(Task task, const Slot *slots, int64_t count, int64_t ranges,
       int64_t threads)
      : task(task), slots(slots), count(count), ranges(ranges),
        shares(std::min(ranges, threads)) {
    int64_t parts = std::ssize(shares);
    for (int64_t part = 0; part < parts; ++part) {
      shares[part].next.store(getStart(part, parts, ranges),
                              std::memory_order_relaxed);
      shares[part].end = getStart(part + 1, parts, ranges);
    }
  }

  /// Returns once every range is claimed.
  void drain(size_t thread) {
    for (size_t turn = 0; turn < shares.size(); ++turn) {
      Share &share = shares[(thread + turn) % shares.size()];
      while (share.next < share.end)
        if (int64_t range = share.next++; range < share.end)
          task(slots, getStart(range, ranges, count),
               getStart(range + 1, ranges, count));
    }
    isDrained = true;
  }

  std::atomic<int32_t> helpers = 0;
  std::atomic<bool> isDrained = false;

private:
  struct alignas(kSharingBytes) Share {
    std::atomic<int64_t> next;
    int64_t end;
  };

  Task task;
  const Slot *slots;
  int64_t count;
  int64_t ranges;
  std::vector<Share> shares;
};

ThreadPool::~ThreadPool() {
  isStopping = true;
  published.ring();
  for (std::thread &worker : workers)
    worker.join();
}

void ThreadPool::run(Task task, const Slot *slots, int64_t count,
                     int64_t grain) {
  int64_t ranges =
      std::min(count / std::max<int64_t>(grain, 1), threads * kRangesPerThread);
  if (threads == 1 || ranges < 2) {
    task(slots, 0, count);
    return;
  }
  Loop loop(task, slots, count, ranges, threads);
  publish(loop);
  loop.drain(/*thread=*/0);
  retire(loop);
}

/// All workers want the mutex at once, and hold it for far less than a sleep.
std::unique_lock<std::mutex> ThreadPool::lockLoops() {
  std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock && !poll([&] { return lock.try_lock(); }))
    lock.lock();
  return lock;
}

void ThreadPool::publish(Loop &loop) {
  {
    std::unique_lock lock = lockLoops();
    for (auto thread = std::ssize(workers) + 1; thread < threads; ++thread)
      workers.emplace_back([this, thread] { serve(thread); });
    loops.push_back(&loop);
  }
  ++generation;
  published.ring();
}

void ThreadPool::retire(Loop &loop) {
  {
    std::unique_lock lock = lockLoops();
    std::erase(loops, &loop);
  }
  deserted.waitUntil([&] { return loop.helpers == 0; });
}

ThreadPool::Loop *ThreadPool::joinLoop() {
  std::unique_lock lock = lockLoops();
  auto found = std::ranges::find_if(
      loops, [](const Loop *loop) { return !loop->isDrained; });
  if (found == loops.end())
    return nullptr;
  ++(*found)->helpers;
  return *found;
}

void ThreadPool::serve(size_t thread) {
  while (!isStopping) {
    uint64_t seen = generation;
    while (Loop *loop = joinLoop()) {
      loop->drain(thread);
      if (--loop->helpers == 0)
        deserted.ring();
    }
    published.waitUntil([&] { return generation != seen || isStopping; });
  }
}

} // namespace acc::rt
