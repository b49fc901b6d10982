//===- Chunk.h - A thread's positions in shared memory ----------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_STAGING_CHUNK_H
#define ACC_LIB_CODEGEN_GPU_STAGING_CHUNK_H

#include "CodeGen/GPU/GpuVariant.h"

namespace mlir::accel {

/// Adjacent positions of a stage that one thread loops over. They are `i32`,
/// and `end` may come before `begin`.
struct Chunk {
  /// Returns the carry combined with the elements. A scan's writer runs only if
  /// `writes` is set.
  Partial run(const Partial &carry, bool writes) const;

  Gpu &g;
  Operation *stage;
  const IRMapping &scope;
  Int begin, end;
};

/// The least size from `share` on that spreads adjacent chunks over the banks.
inline Int sizeChunk(Int share, const Tiling &tiling) {
  return (share.ceilDiv(tiling.width) | 1) * tiling.width;
}

/// The `width` with which a chunk is an odd number of words of any array.
inline int countInWord(int64_t narrowest) {
  return static_cast<int>(std::max<int64_t>(kWordBytes / narrowest, 1));
}

/// A variant whose blocks work on copies in shared memory.
struct StagedVariant : GpuVariant {
  using GpuVariant::GpuVariant;

  Twins getTwins() const override { return {.wide = false, .aligned = false}; }
  int64_t countExchangedTuples() const override { return 0; }
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_STAGING_CHUNK_H
