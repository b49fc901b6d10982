//===- PinnedMemory.h - Page-locked host memory -----------------*- C++ -*-===//
//
// Locking pages takes far longer than copying them, so what a pipeline locks is
// reused. Nothing here needs a `DeviceScope`.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_PINNEDMEMORY_H
#define ACCDIALECT_LIB_RUNTIME_PINNEDMEMORY_H

#include "AccDialect/Runtime/Buffer.h"

#include <deque>

namespace acc::rt {

/// Whole pages, or null for zero bytes. They keep the context alive.
std::shared_ptr<void> allocatePinned(Context &context, int64_t bytes);
/// A buffer of the array's shape in such memory, which a forked child can read.
std::unique_ptr<Buffer> makePinnedBuffer(const Context &context,
                                         acc_array array,
                                         std::shared_ptr<void> memory);

/// Lives in a `std::shared_ptr`, and is thread-safe.
class PinnedPool : public std::enable_shared_from_this<PinnedPool> {
public:
  PinnedPool(Context &context, size_t maxSpares)
      : context(context), maxSpares(maxSpares) {}

  /// The memory returns to the pool with its last owner, if the pool is left.
  std::shared_ptr<void> take(int64_t bytes);

private:
  struct Block {
    std::shared_ptr<void> memory;
    int64_t bytes;
  };

  Block findBlock(int64_t bytes);
  void keep(Block block);

  Context &context;
  size_t maxSpares;
  Mutex mutex;
  std::deque<Block> spares; ///< Oldest first.
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_PINNEDMEMORY_H
