//===- HostDevice.cpp - A device made of the host -------------------------===//
//
// Memory from the host's allocator, copies by memcpy, and events from the
// clock.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/HostDevice.h"

#include "AccDialect/Runtime/Error.h"

#include <charconv>
#include <chrono>
#include <cstdlib>
#include <cstring>

namespace acc::rt {
namespace {

class ClockEvent final : public Event {
public:
  double getSecondsSince(const Event &start) const override {
    const auto &earlier = static_cast<const ClockEvent &>(start);
    return std::chrono::duration<double>(time - earlier.time).count();
  }

private:
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

} // namespace

void *HostDevice::allocate(int64_t bytes, Stream) {
  return allocator.allocate(bytes);
}

void HostDevice::deallocate(void *data, int64_t bytes, Stream) {
  allocator.deallocate(data, bytes);
}

MappedMemory HostDevice::allocateMapped(int64_t bytes) {
  void *data = allocator.allocate(bytes);
  return {.host = data, .device = data};
}

void HostDevice::deallocateMapped(MappedMemory memory, int64_t bytes) {
  allocator.deallocate(memory.host, bytes);
}

void HostDevice::clear(void *data, int64_t bytes, Stream) {
  std::memset(data, 0, bytes);
}

void HostDevice::copy(void *to, const void *from, int64_t bytes, Direction,
                      Stream) {
  std::memcpy(to, from, bytes);
}

std::unique_ptr<Event> HostDevice::recordEvent(Stream) {
  return std::make_unique<ClockEvent>();
}

std::optional<uint64_t> getEnvironmentInteger(const char *name, uint64_t low,
                                              uint64_t high) {
  const char *text = std::getenv(name);
  if (!text || !*text)
    return std::nullopt;
  const char *end = text + std::strlen(text);
  uint64_t value = 0;
  auto [stop, error] = std::from_chars(text, end, value);
  if (error != std::errc() || stop != end || value < low || value > high)
    throw invalidArgument(name, ": expected an integer from ", low, " to ",
                          high, ", found '", text, "'");
  return value;
}

} // namespace acc::rt
