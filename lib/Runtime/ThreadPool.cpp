//===- ThreadPool.cpp - Parallel loops on the CPU -------------------------===//
//
// A loop is cut into a few ranges for each thread, which are claimed through a
// counter. It lives on its caller's stack: workers join and leave it under the
// mutex, and the caller returns only when the last has left.
//
//===----------------------------------------------------------------------===//

#include "ThreadPool.h"

#include <algorithm>
#include <chrono>

namespace acc::rt {
namespace {

/// Enough ranges that a slow one does not leave the other threads idle.
constexpr int64_t kRangesPerThread = 8;

/// Polls for about as long as sleeping and being woken would take.
void pollBriefly(const auto &isDone) {
  using Clock = std::chrono::steady_clock;
  auto deadline = Clock::now() + std::chrono::microseconds(50);
  while (!isDone() && Clock::now() < deadline)
    std::this_thread::yield();
}

} // namespace

struct ThreadPool::Loop {
  Task task;
  const Slot *slots;
  int64_t count;
  int64_t ranges;
  std::atomic<int64_t> nextRange = 0;
  std::atomic<int32_t> helpers = 0;

  int64_t getStart(int64_t range) const {
    return (range * (count / ranges)) + std::min(range, count % ranges);
  }

  void drain() {
    for (int64_t range = nextRange++; range < ranges; range = nextRange++)
      task(slots, getStart(range), getStart(range + 1));
  }
};

ThreadPool::~ThreadPool() {
  {
    std::scoped_lock lock(mutex);
    isStopping = true;
  }
  published.notify_all();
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
  Loop loop{.task = task, .slots = slots, .count = count, .ranges = ranges};
  publish(loop);
  loop.drain();
  retire(loop);
}

void ThreadPool::publish(Loop &loop) {
  {
    std::scoped_lock lock(mutex);
    while (std::ssize(workers) + 1 < threads)
      workers.emplace_back([this] { serve(); });
    loops.push_back(&loop);
  }
  ++generation;
  published.notify_all();
}

void ThreadPool::retire(Loop &loop) {
  auto isDeserted = [&] { return loop.helpers == 0; };
  pollBriefly(isDeserted);
  std::unique_lock lock(mutex);
  std::erase(loops, &loop);
  left.wait(lock, isDeserted);
}

ThreadPool::Loop *ThreadPool::findLoop() const {
  auto found = std::ranges::find_if(
      loops, [](const Loop *loop) { return loop->nextRange < loop->ranges; });
  return found == loops.end() ? nullptr : *found;
}

void ThreadPool::serve() {
  std::unique_lock lock(mutex);
  while (!isStopping) {
    if (Loop *loop = findLoop()) {
      ++loop->helpers;
      lock.unlock();
      loop->drain();
      lock.lock();
      if (--loop->helpers == 0)
        left.notify_all();
      continue;
    }
    uint64_t seen = generation;
    lock.unlock();
    pollBriefly([&] { return generation != seen; });
    lock.lock();
    if (generation == seen)
      published.wait(lock, [&] { return isStopping || findLoop(); });
  }
}

} // namespace acc::rt
