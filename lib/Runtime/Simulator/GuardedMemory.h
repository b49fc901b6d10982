//===- GuardedMemory.h - Memory that shows misuse ---------------*- C++ -*-===//
//
// Garbage inside exposes a read of what was never written, and guard bytes on
// both sides expose a write out of bounds.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_SIMULATOR_GUARDEDMEMORY_H
#define ACCDIALECT_LIB_SIMULATOR_GUARDEDMEMORY_H

#include "Random.h"

#include <cstddef>
#include <optional>

namespace acc::sim {

/// A view of memory that has `kGuardBytes` to spare before and after it.
struct GuardedMemory {
  static constexpr int64_t kGuardBytes = 256;

  /// Fills the memory with garbage, and sets the guards.
  void scramble(Random &random) const;
  /// The offset from `data` of a guard byte that was overwritten, if any. Sets
  /// the guards again, so that each fault is found once.
  std::optional<int64_t> takeOverrun() const;

  std::byte *data;
  int64_t bytes;
};

} // namespace acc::sim

#endif // ACCDIALECT_LIB_SIMULATOR_GUARDEDMEMORY_H
