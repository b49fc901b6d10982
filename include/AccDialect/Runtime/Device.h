//===- Device.h - Where arrays live and kernels run -------------*- C++ -*-===//
//
// The little that differs between CUDA, the CPU and the simulator. Every method
// may be called from several threads, needs a `DeviceScope` on the calling one,
// and throws `Error` if it fails. Sizes and block counts are never zero.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_DEVICE_H
#define ACCDIALECT_RUNTIME_DEVICE_H

#include "AccDialect/Runtime/Abi.h"
#include "AccDialect/acc.h"

namespace acc::rt {

using Stream = acc_stream;

enum class Direction : uint8_t { HostToDevice, DeviceToHost, WithinDevice };

/// A GPU kernel that is ready to launch.
class Kernel {
public:
  virtual ~Kernel() = default;
  /// There are at most `kMaxKernelParameters` parameters.
  virtual void launch(int64_t blocks, std::span<const Slot> parameters,
                      Stream stream) = 0;
};

class Event {
public:
  virtual ~Event() = default;
  /// Waits for both events, which come from one device.
  virtual double getSecondsSince(const Event &start) const = 0;
};

/// Host memory that kernels can write, by its address on each side.
struct MappedMemory {
  void *host = nullptr;
  void *device = nullptr;
};

class Device {
public:
  explicit Device(const acc_device_info &info) : info(info) {}
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;
  virtual ~Device() = default;

  const acc_device_info &getInfo() const { return info; }
  /// Whether kernels work on the caller's host arrays directly.
  bool sharesHostMemory() const { return info.target == ACC_TARGET_CPU; }

  /// The memory is aligned to 64 bytes, and padded to a multiple of 4 so that
  /// an atomic on a narrow element can use the word around it.
  virtual void *allocate(int64_t bytes, Stream stream) = 0;
  virtual void deallocate(void *data, int64_t bytes, Stream stream) = 0;
  virtual MappedMemory allocateMapped(int64_t bytes) = 0;
  virtual void deallocateMapped(MappedMemory memory, int64_t bytes) = 0;
  /// False if kernels would certainly fault on the address.
  virtual bool canAccess(const void *data) = 0;

  virtual void clear(void *data, int64_t bytes, Stream stream) = 0;
  /// Host memory is in use until the stream has been synchronised.
  virtual void copy(void *to, const void *from, int64_t bytes,
                    Direction direction, Stream stream) = 0;
  virtual void synchronize(Stream stream) = 0;
  virtual void synchronizeAllStreams() = 0;
  virtual std::unique_ptr<Event> recordEvent(Stream stream) = 0;

  /// A GPU has kernels, and the CPU has tasks. The image outlives every launch.
  virtual std::unique_ptr<Kernel> load(const KernelImage &image);
  virtual void runTask(Task task, const Slot *slots, int64_t count,
                       int64_t grain);

private:
  friend class DeviceScope;
  virtual void enter() {}
  virtual void leave() noexcept {}

  acc_device_info info;
};

/// Makes a device current on this thread, then restores the one that was.
class DeviceScope {
public:
  explicit DeviceScope(Device &device) : device(device) { device.enter(); }
  DeviceScope(const DeviceScope &) = delete;
  DeviceScope &operator=(const DeviceScope &) = delete;
  ~DeviceScope() { device.leave(); }

private:
  Device &device;
};

/// Has `ACC_NUM_THREADS` threads, or else one for each processor that the
/// process may use.
std::unique_ptr<Device> createCpuDevice();

int32_t countCudaDevices();
acc_device_info getCudaDeviceInfo(int32_t ordinal);
/// Works in the given `CUcontext`, or if that is null, in the primary context
/// of the device with this ordinal.
std::unique_ptr<Device> createCudaDevice(int32_t ordinal, void *context);

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_DEVICE_H
