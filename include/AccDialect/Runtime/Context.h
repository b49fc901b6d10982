//===- Context.h - What calls on a device share -----------------*- C++ -*-===//
//
// A context owns a device, and all that outlasts one call on it: statistics,
// native routines, loaded programs and spare failure records.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_CONTEXT_H
#define ACCDIALECT_RUNTIME_CONTEXT_H

#include "AccDialect/Runtime/Program.h"

#include <atomic>
#include <map>

namespace acc::rt {

class FailureChannel;

struct NativeRoutine {
  acc_routine function = nullptr;
  void *userData = nullptr;
};

/// Lives in a `std::shared_ptr`, and is thread-safe.
class Context : public std::enable_shared_from_this<Context> {
public:
  explicit Context(std::unique_ptr<Device> device, acc_allocator hook = {});
  ~Context();

  Device &getDevice() const { return *device; }

  /// The device's methods or the hook's, counted in the statistics. These
  /// accept zero bytes.
  void *allocate(int64_t bytes, Stream stream);
  void deallocate(void *data, int64_t bytes, Stream stream);
  void copy(void *to, const void *from, int64_t bytes, Direction direction,
            Stream stream);

  /// The halves of the first two, for a caller that reuses memory between
  /// arrays.
  void *allocateUncounted(int64_t bytes, Stream stream);
  void deallocateUncounted(void *data, int64_t bytes, Stream stream);
  void countAllocation(int64_t bytes);
  void countDeallocation(int64_t bytes) { liveBytes -= bytes; }

  void countTransfer() { ++transfers; }
  void countLaunch() { ++launches; }
  acc_statistics getStatistics() const;
  void resetPeak() { peakBytes = liveBytes.load(); }

  void setRoutine(const std::string &name, NativeRoutine routine);
  /// Has a null function if there is no such routine.
  NativeRoutine getRoutine(const std::string &name);

  /// For a call on the stream.
  LoadedProgram &load(const Program &program, Stream stream);
  /// Calls no driver, so that a program can be freed at any time.
  void retire(const Program &program);
  /// As the device's method. An allocator of the caller's is left to itself.
  void holdForCapture(void *data, Stream stream);

  /// A channel that reports no failure, for the use of one call.
  std::unique_ptr<FailureChannel> takeChannel();
  /// Takes back a channel that no kernel is using any more.
  void returnChannel(std::unique_ptr<FailureChannel> channel);

private:
  void *allocateFromHook(int64_t bytes, Stream stream) const;
  /// Unloads the retired programs that no graph has, unless the stream cannot
  /// wait. Returns whether there were any.
  bool unloadRetired(Stream stream);

  std::unique_ptr<Device> device;
  acc_allocator hook;

  std::atomic<int64_t> liveBytes = 0, peakBytes = 0;
  std::atomic<int64_t> allocations = 0, copies = 0, transfers = 0, launches = 0;

  Mutex mutex;
  std::map<std::string, NativeRoutine> routines;
  std::map<const Program *, std::unique_ptr<LoadedProgram>> programs;
  std::vector<std::unique_ptr<LoadedProgram>> retired;
  std::vector<std::unique_ptr<FailureChannel>> channels;
};

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_CONTEXT_H
