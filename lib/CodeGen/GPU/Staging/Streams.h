//===- Streams.h - Accesses that move through a tile in order ---*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_STAGING_STREAMS_H
#define ACC_LIB_CODEGEN_GPU_STAGING_STREAMS_H

#include "AccDialect/Analysis/AccessPattern.h"

namespace mlir::accel {

/// A read or a write that a kernel's only stage makes at every position, and
/// whose offset needs nothing but arithmetic on that and on the row. It moves
/// one element with each position, or with each row if the kernel runs across
/// rows. So what a tile of rows and positions accesses can be moved at once.
struct TileStream : Access {
  /// For a write: a read whose elements of the same size it comes after, in the
  /// same order. No two have the same.
  std::optional<size_t> follows;

  bool isReversed() const { return byPosition.constant < 0; }
  Type getElementType() const { return op.getElementType(); }
  int64_t getElementBytes() const;
};

struct TileStreams {
  /// Across rows, the positions of a stream are a pitch apart, unless they may
  /// lie anywhere.
  enum class Positions : uint8_t { Pitched, Anywhere };
  explicit TileStreams(const AccessPattern &pattern,
                       Positions positions = Positions::Pitched);

  /// How many rows lie side by side in memory. The kernel's rows are a whole
  /// number of such slabs: several if its stage runs along a middle axis.
  Value getColumnCount() const;
  bool hasSlabs() const { return split != nullptr; }
  /// The number of the row that is `column` places after `first` in its slab.
  Int getRow(Emitter &e, const IRMapping &scope, Int first, int column) const;

  SmallVector<TileStream, 0> all;
  bool isAcross;

private:
  KernelOp kernel;
  /// Null if there is one slab.
  DelinearizeOp split;
};

/// A matrix, or a handle on one, of which each row of a kernel accesses only
/// its own row.
struct RowArray {
  Value array;
  Type element;
  /// The length of its rows.
  Value pitch;
};
SmallVector<RowArray> findRowArrays(const AccessPattern &pattern);
Int getWidestPitch(Emitter &e, ArrayRef<RowArray> matrices);

/// Whether what a kernel writes can wait in shared memory or in registers.
bool canStage(KernelOp kernel);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_STAGING_STREAMS_H
