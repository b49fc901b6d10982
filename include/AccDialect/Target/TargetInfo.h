//===- TargetInfo.h - The device that a program is compiled for -*- C++ -*-===//
//
// Fusion and planning both ask this, so they agree on what a kernel can do.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TARGET_TARGETINFO_H
#define ACCDIALECT_TARGET_TARGETINFO_H

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

inline constexpr int kWarpSize = 32;

struct TargetInfo {
  /// `name` is `cpu`, or a GPU such as `sm_90`. A GPU that is not listed counts
  /// as the next older one.
  static TargetInfo get(StringRef name);

  bool isGpu = false;
  /// Those of the family's largest device, or of a typical CPU. Code that
  /// depends on the first two asks the device that it runs on.
  int64_t processors = 0;
  int64_t sharedBytes = 0;
  int64_t threadsPerProcessor = 1;
  int64_t registersPerProcessor = 0;
  /// The shared memory that a block can have on every GPU that we support.
  static constexpr int64_t kPortableSharedBytes = 64 << 10;

  /// Whether threads can copy to shared memory without their registers.
  bool hasAsyncCopies = false;
  /// Whether it has `mma.sync` for tiles of 16 by 8 by 16 halves.
  bool hasTensorCores = false;

  /// The instructions that a thread runs while a byte moves to or from memory.
  int64_t workPerByte = 0;

  /// What one warp or task can hold of a stencil.
  struct Window {
    /// Its cells on each axis, and the words that each may keep of earlier
    /// rows.
    std::array<int64_t, kMaxShiftedRank> cells;
    int64_t words;
  };
  /// For each rank from 1.
  std::array<Window, kMaxShiftedRank> windows;

  // Each of these emits whether a way to run stages keeps the device busy, or
  // else is used on too little for that to matter.

  /// No row is split among blocks or tasks.
  Int suitsWholeRows(Int rows, Int length) const;
  /// The same for rows that lie side by side in memory.
  Int suitsWholeColumns(Int rows, Int length) const;
  /// Each of `threads` runs a whole stage, whose reads may hit the cache.
  Int suitsOneThread(Int threads, Int length, bool isCached) const;

private:
  /// The blocks or tasks that fill the device.
  int64_t manyBlocks = 0;
};

} // namespace mlir::accel

#endif // ACCDIALECT_TARGET_TARGETINFO_H
