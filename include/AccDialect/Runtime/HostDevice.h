//===- HostDevice.h - A device made of the host -----------------*- C++ -*-===//
//
// What the CPU and the simulator share: memory is the host's, and work is done
// by the time that it has been enqueued, so streams mean nothing.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_HOSTDEVICE_H
#define ACCDIALECT_RUNTIME_HOSTDEVICE_H

#include "AccDialect/Runtime/Device.h"
#include "AccDialect/Runtime/Fork.h"

#include <optional>

namespace acc::rt {

/// Allocates host memory, and refuses what the machine could not back. Linux
/// would grant that, and kill the process when it touched the pages.
class HostAllocator {
public:
  HostAllocator() = default;
  HostAllocator(const HostAllocator &) = delete;
  HostAllocator &operator=(const HostAllocator &) = delete;
  ~HostAllocator() { dropSpares(); }

  /// The machine's memory, or the control group's limit if that is lower.
  static int64_t getCapacity();
  /// Fresh pages, huge ones if there are any, which are never kept as spares.
  static void *map(int64_t bytes);
  static void unmap(void *data, int64_t bytes);

  /// The memory is aligned and padded to 64 bytes.
  void *allocate(int64_t bytes);
  void deallocate(void *data, int64_t bytes);

private:
  struct Block {
    char *data;
    int64_t bytes;
  };

  void *allocateLarge(int64_t bytes);
  void deallocateLarge(Block freed);
  void dropSpares();

  Mutex mutex;
  /// Large blocks that were freed, kept because faulting in fresh pages costs
  /// more than most kernels do. They are split and joined to fit.
  std::vector<Block> spares;
};

class HostDevice : public Device {
public:
  using Device::Device;

  void *allocate(int64_t bytes, Stream stream) override;
  void deallocate(void *data, int64_t bytes, Stream stream) override;
  MappedMemory allocateMapped(int64_t bytes) override;
  void deallocateMapped(MappedMemory memory, int64_t bytes) override;
  std::optional<Place> locate(const void *) override { return Place::Local; }
  bool isPinned(const void *) override { return sharesHostMemory(); }

  void clear(void *data, int64_t bytes, Stream stream) override;
  void copy(void *to, const void *from, int64_t bytes, Direction direction,
            Stream stream) override;

  Stream createStream(const acc_stream_options &) override { return nullptr; }
  void destroyStream(Stream) override {}
  void synchronize(Stream) override {}
  void synchronizeAllStreams() override {}

  std::unique_ptr<Event> recordEvent(Stream stream) override;
  void awaitEvent(const Event &event, Stream) override { event.wait(); }
  void signal(Signal signal, Stream stream) override;
  void awaitSignal(Signal signal, acc_comparison comparison,
                   Stream stream) override;

private:
  HostAllocator allocator;
};

/// The value of an environment variable, if it is set and not empty. Throws
/// unless it is an integer from `low` to `high`.
std::optional<uint64_t> getEnvironmentInteger(const char *name, uint64_t low,
                                              uint64_t high);

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_HOSTDEVICE_H
