//===- HostDevice.cpp - A device made of the host -------------------------===//
//
// Memory from the host's allocator, copies by memcpy, events from the clock,
// and signals by atomics.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/HostDevice.h"

#include "AccDialect/Runtime/Error.h"

#include <atomic>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>

namespace acc::rt {
namespace {

class ClockEvent final : public Event {
public:
  void wait() const override {}
  double getSecondsSince(const Event &start) const override {
    const auto &earlier = static_cast<const ClockEvent &>(start);
    return std::chrono::duration<double>(time - earlier.time).count();
  }

private:
  std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now();
};

template <typename Word>
std::atomic_ref<Word> getWord(Signal signal) {
  return std::atomic_ref(*static_cast<Word *>(signal.word));
}

template <typename Word>
bool hasArrived(Signal signal, acc_comparison comparison) {
  Word word = getWord<Word>(signal).load();
  auto value = static_cast<Word>(signal.value);
  if (comparison == ACC_WAIT_AT_LEAST)
    return static_cast<std::make_signed_t<Word>>(word - value) >= 0;
  return comparison == ACC_WAIT_EQUAL ? word == value : (word & value) != 0;
}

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

void HostDevice::signal(Signal signal, Stream) {
  if (signal.bits == 32)
    getWord<uint32_t>(signal).store(signal.value);
  else
    getWord<uint64_t>(signal).store(signal.value);
}

void HostDevice::awaitSignal(Signal signal, acc_comparison comparison, Stream) {
  // Any store may be the signal, so there is nothing to be woken by.
  auto test = signal.bits == 32 ? hasArrived<uint32_t> : hasArrived<uint64_t>;
  while (!test(signal, comparison))
    std::this_thread::sleep_for(std::chrono::microseconds(20));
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
