//===- Pairs.h - Folds that never store a contraction's pairs ---*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_PAIRS_H
#define ACC_LIB_TRANSFORMS_FUSION_PAIRS_H

#include "Kernels.h"

namespace mlir::accel {

/// Where only folds use what a contraction computes, adds one kernel for them
/// all.
void fusePairs(Operation *root);

/// Makes one fold of all those that stand in a kernel, if they are a maximum of
/// some x and sums of `exp(x - M)`. Leaves the kernel in no useful state if
/// not.
LogicalResult mergeSoftmax(KernelOp kernel);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_PAIRS_H
