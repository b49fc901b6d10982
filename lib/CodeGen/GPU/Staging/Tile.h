//===- Tile.h - A block's copy of some positions of some rows ---*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_STAGING_TILE_H
#define ACC_LIB_CODEGEN_GPU_STAGING_TILE_H

#include "Copy.h"
#include "Streams.h"

namespace mlir::accel {

/// Some positions of some rows of one slab.
struct Bounds {
  Int firstRow, rows, begin, length;
};

/// Keeps what the streams of a kernel's only stage access in shared memory.
class StagedTile {
public:
  /// The sizes of the arrays that are read, on the host.
  static Values getSizes(Host &h, const TileStreams &streams);
  /// Asks the cache for what a later tile will read.
  static void prefetch(Gpu &g, const Frame &frame, const TileStreams &streams,
                       const Bounds &bounds);

  /// Starts to load it. The frame's last extras are what `getSizes` gives.
  StagedTile(Gpu &g, const Frame &original, const TileStreams &streams,
             const Bounds &bounds, int64_t mostLines);
  void await() const;
  /// Stores what has been written.
  void finish() const;

  /// A version of the kernel whose streams go to the copies, and its stage.
  Frame frame;
  Operation *stage;

private:
  Gpu &g;
  OwningOpRef<KernelOp> kernel;
  SmallVector<Copy, 2> written;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_STAGING_TILE_H
