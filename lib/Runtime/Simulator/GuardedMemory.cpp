//===- GuardedMemory.cpp - Memory that shows misuse -----------------------===//
//
// The guards are checked after every launch, so the common case is one memcmp.
//
//===----------------------------------------------------------------------===//

#include "GuardedMemory.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace acc::sim {
namespace {

/// No two bytes are equal, so no repeated value passes for the guard.
constexpr auto kGuard = [] {
  std::array<std::byte, GuardedMemory::kGuardBytes> guard{};
  for (size_t i = 0; i < guard.size(); ++i)
    guard[i] = static_cast<std::byte>((i * 167) + 0xa5);
  return guard;
}();

void setGuards(const GuardedMemory &memory) {
  std::ranges::copy(kGuard, memory.data - kGuard.size());
  std::ranges::copy(kGuard, memory.data + memory.bytes);
}

} // namespace

void GuardedMemory::scramble(Random &random) const {
  // The last word may reach into the guard, which is written afterwards.
  for (int64_t offset = 0; offset < bytes; offset += sizeof(uint64_t)) {
    uint64_t garbage = random.next();
    std::memcpy(data + offset, &garbage, sizeof(garbage));
  }
  setGuards(*this);
}

std::optional<int64_t> GuardedMemory::takeOverrun() const {
  for (std::byte *guard : {data + bytes, data - kGuardBytes}) {
    if (std::memcmp(guard, kGuard.data(), kGuard.size()) == 0)
      continue;
    int64_t offset =
        std::mismatch(kGuard.begin(), kGuard.end(), guard).second - data;
    setGuards(*this);
    return offset;
  }
  return std::nullopt;
}

} // namespace acc::sim
