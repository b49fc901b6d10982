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

#include <atomic>
#include <optional>
#include <string_view>

namespace acc::rt {

using Stream = acc_stream;

/// `WithinDevice` also serves between two GPUs.
enum class Direction : uint8_t { HostToDevice, DeviceToHost, WithinDevice };

/// Where memory lies, as a device sees it.
enum class Place : uint8_t {
  Host,
  Local,
  Peer,  ///< On another GPU, and kernels can read it.
  Remote ///< On another GPU, and only copies reach it.
};

/// A word of 32 or 64 bits through which a stream signals, or is signalled.
struct Signal {
  void *word;
  int32_t bits;
  uint64_t value;
};

/// A GPU kernel that is ready to launch.
class Kernel {
public:
  virtual ~Kernel() = default;
  /// There are at most `kMaxKernelParameters` parameters.
  virtual void launch(int64_t blocks, std::span<const Slot> parameters,
                      Stream stream) = 0;
  virtual bool canJoinGraph() const { return false; }
};

/// A launch of `size` blocks. Or, with no kernel, the clearing of `size` bytes
/// at the only parameter.
struct Command {
  Kernel *kernel = nullptr;
  int64_t size;
  std::vector<Slot> parameters;
  bool operator==(const Command &) const = default;
};

/// Commands that are enqueued as one, and run one after another. For one thread
/// at a time. It may be updated or destroyed while earlier launches are
/// pending.
class Graph {
public:
  virtual ~Graph() = default;
  /// Replaces a command by one with the same kernel.
  virtual void update(size_t index, const Command &command) = 0;
  virtual void launch(Stream stream) = 0;
};

class Event {
public:
  virtual ~Event() = default;
  virtual void wait() const = 0;
  /// The `CUevent`, if it is one.
  virtual void *getHandle() const { return nullptr; }
  /// Waits for both events, which come from one device.
  virtual double getSecondsSince(const Event &start) const = 0;
};

/// A vendor's library of matrix products.
class Blas {
public:
  /// Each product borrows its own, so that those on several streams can
  /// overlap.
  static constexpr int64_t kWorkspaceBytes = (4 << 20) + 256;

  virtual ~Blas() = default;
  virtual void multiply(const MatrixProduct &product, void *workspace,
                        Stream stream) = 0;
};

/// A vendor's library of Fourier transforms.
class Fft {
public:
  /// Of complex numbers, in rows that follow one another.
  struct Shape {
    int64_t rows, length;
    bool isDouble;
    auto operator<=>(const Shape &) const = default;
  };

  virtual ~Fft() = default;
  /// Calls `borrow` for the bytes of its workspace.
  virtual void transform(const Shape &shape, bool isInverse, void *from,
                         void *to, const std::function<void *(int64_t)> &borrow,
                         Stream stream) = 0;
};

/// Host memory that kernels can write, by its address on each side.
struct MappedMemory {
  void *host = nullptr;
  void *device = nullptr;
};

/// Set, on a thread of the driver, when every copy of a captured graph has been
/// destroyed and every replay has finished.
using GraphEnd = std::shared_ptr<const std::atomic<bool>>;

class Device {
public:
  explicit Device(const acc_device_info &info) : info(info) {}
  Device(const Device &) = delete;
  Device &operator=(const Device &) = delete;
  virtual ~Device() = default;

  const acc_device_info &getInfo() const { return info; }
  /// Whether kernels work on the caller's host arrays directly.
  bool sharesHostMemory() const { return info.target == ACC_TARGET_CPU; }
  /// If not, work is done by the time that it has been enqueued.
  bool isCuda() const { return info.target == ACC_TARGET_CUDA; }

  /// The memory is aligned to 64 bytes, and padded to a multiple of 4 so that
  /// an atomic on a narrow element can use the word around it.
  virtual void *allocate(int64_t bytes, Stream stream) = 0;
  virtual void deallocate(void *data, int64_t bytes, Stream stream) = 0;
  virtual MappedMemory allocateMapped(int64_t bytes) = 0;
  virtual void deallocateMapped(MappedMemory memory, int64_t bytes) = 0;
  /// Where an address that is said to be a device's lies. Empty if it is not.
  virtual std::optional<Place> locate(const void *data) = 0;
  /// Whether host memory is copied at full speed, with no staging.
  virtual bool isPinned(const void *host) = 0;

  virtual void clear(void *data, int64_t bytes, Stream stream) = 0;
  /// Host memory is in use until the stream has been synchronised.
  virtual void copy(void *to, const void *from, int64_t bytes,
                    Direction direction, Stream stream) = 0;
  /// Copies host memory that may be reused on return, also in a capture.
  virtual void write(void *to, const void *host, int64_t bytes, Stream stream);

  virtual Stream createStream(const acc_stream_options &options) = 0;
  virtual void destroyStream(Stream stream) = 0;
  /// A stream for setting things up, which no caller's work holds back and no
  /// capture records.
  virtual Stream getSetupStream() const { return nullptr; }
  /// A stream that comes after this one's work, and is the same on all threads.
  virtual Stream resolve(Stream stream) const { return stream; }
  virtual void synchronize(Stream stream) = 0;
  virtual void synchronizeAllStreams() = 0;

  /// Whether work on the stream is being recorded into a graph, and not run.
  virtual bool isCapturing(Stream) { return false; }
  /// Throws if so, since nothing can wait for such work. `step` is what would.
  void checkCanWait(Stream stream, std::string_view step);
  /// The end of the graph that the stream is being captured into, or null.
  virtual GraphEnd watchCapture(Stream) { return nullptr; }
  /// Keeps a block from `allocate` out of reuse until that graph has ended.
  virtual void holdForCapture(void *, Stream) {}

  virtual std::unique_ptr<Event> recordEvent(Stream stream) = 0;
  virtual std::unique_ptr<Event> importEvent(void *handle);
  /// The event may be of any device.
  virtual void awaitEvent(const Event &event, Stream stream) = 0;
  virtual void signal(Signal signal, Stream stream) = 0;
  virtual void awaitSignal(Signal signal, acc_comparison comparison,
                           Stream stream) = 0;

  /// A GPU has kernels, and the CPU has tasks. The image outlives every launch.
  virtual std::unique_ptr<Kernel> load(const KernelImage &image);
  virtual void runTask(Task task, const Slot *slots, int64_t count,
                       int64_t grain);

  /// Null if there is none.
  virtual Blas *getBlas() { return nullptr; }
  virtual Fft *getFft() { return nullptr; }

  /// A number that no other stream ever has, if graphs can be launched on it.
  virtual std::optional<uint64_t> identifyForGraphs(Stream) { return {}; }
  /// The kernels outlive the graph.
  virtual std::unique_ptr<Graph> createGraph(std::span<const Command> commands);

private:
  friend class DeviceScope;
  /// What `enter` returns is passed to `leave`.
  virtual int enter() { return 0; }
  virtual void leave(int) noexcept {}

  acc_device_info info;
};

/// Makes a device current on this thread, then restores the one that was.
class DeviceScope {
public:
  explicit DeviceScope(Device &device)
      : device(device), saved(device.enter()) {}
  DeviceScope(const DeviceScope &) = delete;
  DeviceScope &operator=(const DeviceScope &) = delete;
  ~DeviceScope() { device.leave(saved); }

private:
  Device &device;
  int saved;
};

/// As the process's affinity and its control group's quota allow.
int32_t countUsableProcessors();
/// Has `ACC_NUM_THREADS` threads, or else one for each usable processor.
std::unique_ptr<Device> createCpuDevice();

/// sm_75 is the oldest that CUDA 13 knows, and that our own PTX is for.
inline constexpr int kOldestChip = 75;

int32_t getCudaApiVersion();
int32_t getCudaDriverVersion();
int32_t countCudaDevices();
acc_device_info getCudaDeviceInfo(int32_t ordinal);
/// Throws if the GPU is older than `kOldestChip`.
void checkCudaChip(const acc_device_info &info);
acc_peer_info getCudaPeerInfo(int32_t ordinal, int32_t peer);
/// Works in the given `CUcontext`, or if that is null, in the primary context
/// of the device with this ordinal.
std::unique_ptr<Device> createCudaDevice(int32_t ordinal, void *context);

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_DEVICE_H
