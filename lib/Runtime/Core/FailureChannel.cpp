//===- FailureChannel.cpp - How kernels report failed checks --------------===//
//
// A kernel writes the site last, with release order, so a host that reads it
// with acquire order also sees the values.
//
//===----------------------------------------------------------------------===//

#include "FailureChannel.h"

#include "AccDialect/Runtime/Error.h"

#include <atomic>

namespace acc::rt {

FailureChannel::~FailureChannel() {
  cleanUp([&] {
    DeviceScope scope(device);
    if (report.host)
      cleanUp([&] { device.deallocateMapped(report, sizeof(FailureReport)); });
    if (record)
      device.deallocate(record, sizeof(FailureRecord), device.getSetupStream());
  });
}

void FailureChannel::prepare() {
  if (isClean)
    return;
  Stream stream = device.getSetupStream();
  if (!report.host)
    report = device.allocateMapped(sizeof(FailureReport));
  if (!record)
    record = static_cast<FailureRecord *>(
        device.allocate(sizeof(FailureRecord), stream));

  *static_cast<FailureReport *>(report.host) = {};
  FailureRecord unclaimed{
      .claimed = 0, .report = static_cast<FailureReport *>(report.device)};
  device.write(record, &unclaimed, sizeof(unclaimed), stream);
  isClean = true;
}

std::optional<FailureReport> FailureChannel::poll() const {
  auto &shared = *static_cast<FailureReport *>(report.host);
  if (std::atomic_ref(shared.sitePlusOne).load(std::memory_order_acquire) == 0)
    return std::nullopt;
  return shared;
}

} // namespace acc::rt
