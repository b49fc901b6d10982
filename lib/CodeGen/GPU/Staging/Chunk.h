//===- Chunk.h - A thread's positions in shared memory ----------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_STAGING_CHUNK_H
#define ACC_LIB_CODEGEN_GPU_STAGING_CHUNK_H

#include "CodeGen/GPU/Device/Gpu.h"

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
inline Int sizeChunk(Int share, const Variant &variant) {
  return (share.ceilDiv(variant.width) | 1) * variant.width;
}

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_STAGING_CHUNK_H
