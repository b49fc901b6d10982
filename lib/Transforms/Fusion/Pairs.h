//===- Pairs.h - Folds that never store a contraction's pairs ---*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_PAIRS_H
#define ACC_LIB_TRANSFORMS_FUSION_PAIRS_H

#include "Kernels.h"

namespace mlir::accel {

/// Where only folds use what a contraction computes, adds one kernel for them
/// all.
void fusePairs(Operation *root);

/// Where they are a fold over a few coordinates, has each fold that uses them
/// compute them.
void fusePointPairs(Operation *root);

/// The write of a kernel's result, if that is of each element at its own index.
WriteOp findWrite(OpResult result);
/// Replaces a read by a copy of what gives such a write its value.
void recompute(ReadOp read, WriteOp write);

/// Makes one fold of all those that stand in a kernel, if they are a maximum of
/// some x and sums of `exp(x - M)`. Leaves the kernel in no useful state if
/// not.
LogicalResult mergeSoftmax(KernelOp kernel);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_PAIRS_H
