//===- CpuDevice.cpp - The CPU target -------------------------------------===//
//
// Host memory and a thread pool. Large copies and clears use the pool too,
// since one core cannot fill the memory bus.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/HostDevice.h"
#include "ControlGroup.h"
#include "ThreadPool.h"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace acc::rt {
namespace {

constexpr uint64_t kMaxThreads = 1024;
constexpr int64_t kBytesPerRange = int64_t{1} << 20;

void clearRange(const Slot *slots, int64_t begin, int64_t end) {
  std::memset(std::bit_cast<char *>(slots[0]) + begin, 0, end - begin);
}

void copyRange(const Slot *slots, int64_t begin, int64_t end) {
  std::memcpy(std::bit_cast<char *>(slots[0]) + begin,
              std::bit_cast<const char *>(slots[1]) + begin, end - begin);
}

class CpuDevice final : public HostDevice {
public:
  explicit CpuDevice(int32_t threads)
      : HostDevice({.size = sizeof(acc_device_info),
                    .target = ACC_TARGET_CPU,
                    .processors = threads,
                    .memory_bytes = HostAllocator::getCapacity(),
                    .name = "CPU"}),
        pool(new ThreadPool(threads)) {}

  ~CpuDevice() override {
    if (!pool.load()->isInherited())
      delete pool;
  }

  void clear(void *data, int64_t bytes, Stream) override {
    auto slot = std::bit_cast<Slot>(data);
    getPool().run(clearRange, &slot, bytes, kBytesPerRange);
  }

  void copy(void *to, const void *from, int64_t bytes, Direction,
            Stream) override {
    std::array slots{std::bit_cast<Slot>(to), std::bit_cast<Slot>(from)};
    getPool().run(copyRange, slots.data(), bytes, kBytesPerRange);
  }

  void runTask(Task task, const Slot *slots, int64_t count,
               int64_t grain) override {
    getPool().run(task, slots, count, grain);
  }

private:
  /// A forked child abandons its parent's pool, and starts its own.
  ThreadPool &getPool() {
    ThreadPool *current = pool;
    if (current->isInherited()) {
      auto fresh = std::make_unique<ThreadPool>(getInfo().processors);
      if (pool.compare_exchange_strong(current, fresh.get()))
        current = fresh.release();
    }
    return *current;
  }

  std::atomic<ThreadPool *> pool;
};

} // namespace

int32_t countUsableProcessors() {
  cpu_set_t allowed;
  int64_t count = sched_getaffinity(0, sizeof(allowed), &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : std::thread::hardware_concurrency();
  static const int64_t quota = ControlGroup().getProcessors();
  return static_cast<int32_t>(std::max<int64_t>(std::min(count, quota), 1));
}

std::unique_ptr<Device> createCpuDevice() {
  std::optional<uint64_t> chosen =
      getEnvironmentInteger("ACC_NUM_THREADS", 1, kMaxThreads);
  return std::make_unique<CpuDevice>(chosen ? *chosen
                                            : countUsableProcessors());
}

} // namespace acc::rt
