//===- Simulator.cpp - A GPU for tests ------------------------------------===//
//
// The device: guarded memory, and launches that run one at a time on the
// caller's thread. Every guard is checked after every launch, so that an
// overrun is blamed on the kernel that made it.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Simulator/Simulator.h"

#include "AccDialect/Runtime/HostDevice.h"
#include "Grid.h"

#include <map>

namespace acc::sim {
namespace {

constexpr int32_t kMaxThreads = 1024;
/// What a block can opt in to on sm_90.
constexpr int32_t kMaxSharedBytes = 227 * 1024;
constexpr int64_t kGuardBytes = GuardedMemory::kGuardBytes;

void checkGuards(const GuardedMemory &memory) {
  if (std::optional<int64_t> offset = memory.takeOverrun())
    throw rt::Error(ACC_ERROR_INTERNAL, "byte ", *offset, " of an array of ",
                    memory.bytes, " bytes was written");
}

class SimulatedDevice final : public rt::HostDevice {
public:
  explicit SimulatedDevice(uint64_t seed)
      : HostDevice({.size = sizeof(acc_device_info),
                    .target = ACC_TARGET_SIM,
                    .processors = kProcessors,
                    .memory_bytes = rt::HostAllocator::getCapacity(),
                    .name = "GPU simulator",
                    .chip = "sm_90",
                    .shared_memory_bytes = kMaxSharedBytes}),
        seed(seed), random(seed) {}

  void *allocate(int64_t bytes, rt::Stream stream) override {
    void *base = HostDevice::allocate(bytes + (2 * kGuardBytes), stream);
    GuardedMemory memory{.data = static_cast<std::byte *>(base) + kGuardBytes,
                         .bytes = bytes};
    std::scoped_lock lock(mutex);
    memory.scramble(random);
    allocations.emplace(memory.data, memory);
    return memory.data;
  }

  void deallocate(void *data, int64_t bytes, rt::Stream stream) override {
    std::scoped_lock lock(mutex);
    GuardedMemory memory = allocations.at(data);
    allocations.erase(data);
    auto free = [&](std::byte *base) {
      HostDevice::deallocate(base, bytes + (2 * kGuardBytes), stream);
    };
    std::unique_ptr<std::byte, decltype(free)> base(memory.data - kGuardBytes,
                                                    free);
    checkGuards(memory);
  }

  std::unique_ptr<rt::Kernel> load(const rt::KernelImage &image) override;

  void launch(const rt::KernelImage &image, int64_t blocks,
              const rt::Slot *parameters) {
    std::scoped_lock lock(mutex);
    try {
      Grid(image, blocks, parameters, stacks, random).run();
      for (const auto &[data, memory] : allocations)
        checkGuards(memory);
    } catch (const rt::Error &error) {
      throw rt::Error(error.getStatus(), "simulating ", image.name,
                      " with ACC_SIM_SEED=", seed, ": ", error.what());
    }
  }

private:
  uint64_t seed;
  std::mutex mutex;
  Random random;
  StackPool stacks;
  std::map<void *, GuardedMemory> allocations;
};

class SimulatedKernel final : public rt::Kernel {
public:
  SimulatedKernel(SimulatedDevice &device, const rt::KernelImage &image)
      : device(device), image(image) {}

  void launch(int64_t blocks, std::span<const rt::Slot> parameters,
              rt::Stream) override {
    device.launch(image, blocks, parameters.data());
  }

private:
  SimulatedDevice &device;
  const rt::KernelImage &image;
};

std::unique_ptr<rt::Kernel>
SimulatedDevice::load(const rt::KernelImage &image) {
  if (!image.function || image.threads < 1 || image.threads > kMaxThreads ||
      image.sharedBytes < 0 || image.sharedBytes > kMaxSharedBytes)
    throw rt::Error(ACC_ERROR_INTERNAL, "cannot simulate ", image.name,
                    " with ", image.threads, " threads and ", image.sharedBytes,
                    " bytes of shared memory");
  return std::make_unique<SimulatedKernel>(*this, image);
}

} // namespace

std::unique_ptr<rt::Device> createDevice() {
  return std::make_unique<SimulatedDevice>(
      rt::getEnvironmentInteger("ACC_SIM_SEED", 0, UINT64_MAX).value_or(0));
}

} // namespace acc::sim
