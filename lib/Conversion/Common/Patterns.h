//===- Patterns.h - Kernels that a skeleton of their own suits --*- C++ -*-===//

#ifndef ACC_LIB_CONVERSION_COMMON_PATTERNS_H
#define ACC_LIB_CONVERSION_COMMON_PATTERNS_H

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

} // namespace mlir::accel

#endif // ACC_LIB_CONVERSION_COMMON_PATTERNS_H
