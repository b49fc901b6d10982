//===- Patterns.h - Kernels that a skeleton of their own suits --*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_COMMON_PATTERNS_H
#define ACC_LIB_CODEGEN_COMMON_PATTERNS_H

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// The op that splits the first argument of a function into indices, if it has
/// one whose extents the host knows.
DelinearizeOp findSplit(Region &function);

/// Whether the stages read neighbouring elements in neighbouring rows rather
/// than at neighbouring positions, as a fold along an outer axis does.
bool readsAcrossRows(KernelOp kernel);

/// Whether a kernel does index arithmetic for each element.
bool computesOffsets(KernelOp kernel);

/// If a scan adds up ones and zeros: the `i1` that its reader makes them from.
Value getCountedFlag(ScanStageOp stage);

/// Whether such a scan does nothing where the flag is not set.
bool writesOnlyFlagged(ScanStageOp stage);

/// Reads that move through memory along another axis than the kernel's last.
struct Crossing {
  DelinearizeOp split;
  unsigned axis = 0;
  SmallVector<ReadOp> reads;
};
std::optional<Crossing> findCrossing(KernelOp kernel);

/// A matrix, or a handle on one, of which each row of a kernel accesses only
/// its own row.
struct RowArray {
  Value array;
  Type element;
  /// The length of its rows.
  Value pitch;
};
SmallVector<RowArray> findRowArrays(KernelOp kernel);

/// A read or a write that a kernel's only stage makes at every position, and
/// whose offset needs nothing but arithmetic on that and on the row. It moves
/// one element with each position, or with each row if the kernel reads across
/// rows.
struct Sweep {
  Operation *op;
  Type element;
  bool isReversed;
  /// Across rows: how far it moves with each position.
  Value pitch;
  /// For a write: a read whose elements of the same size it comes after, in the
  /// same order. No two have the same.
  std::optional<size_t> follows;

  bool isRead() const { return isa<ReadOp>(op); }
  Value getArray() const { return op->getOperands().take_back(2)[0]; }
  Value getOffset() const { return op->getOperands().back(); }
};
SmallVector<Sweep> findSweeps(KernelOp kernel);

/// The accesses that threads share whose last index is their very position.
SmallVector<Operation *> findPlainStreams(KernelOp kernel);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_COMMON_PATTERNS_H
