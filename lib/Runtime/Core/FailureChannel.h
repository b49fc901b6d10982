//===- FailureChannel.h - How kernels report failed checks ------*- C++ -*-===//
//
// A record on the device, and the report on the host that it points to. Kernels
// write to neither unless a check fails, so a channel passes from one
// successful call to the next with no work on the device.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_FAILURECHANNEL_H
#define ACCDIALECT_LIB_RUNTIME_FAILURECHANNEL_H

#include "AccDialect/Runtime/Device.h"

#include <optional>

namespace acc::rt {

class FailureChannel {
public:
  explicit FailureChannel(Device &device) : device(device) {}
  FailureChannel(const FailureChannel &) = delete;
  FailureChannel &operator=(const FailureChannel &) = delete;
  ~FailureChannel();

  /// Makes the channel report no failure, to kernels on any stream.
  void prepare();
  /// Says that a kernel may have written to it.
  void markDirty() { isClean = false; }

  FailureRecord *getRecord() const { return record; }
  int32_t &getInterruptWord() const {
    return static_cast<FailureReport *>(report.host)->isInterrupted;
  }
  /// The failure that has been reported so far. Does not wait.
  std::optional<FailureReport> poll() const;

private:
  Device &device;
  FailureRecord *record = nullptr;
  MappedMemory report;
  bool isClean = false;
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_FAILURECHANNEL_H
