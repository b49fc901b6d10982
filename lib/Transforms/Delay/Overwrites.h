//===- Overwrites.h - Scatters in which the last write wins -----*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_DELAY_OVERWRITES_H
#define ACC_LIB_TRANSFORMS_DELAY_OVERWRITES_H

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// If the op overwrites in order, and a loop would be slow, replaces it by one
/// that keeps only the last element for each target. Returns the op to delay.
PermuteOp dropOverwritten(PermuteOp op, bool isForGpu);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_DELAY_OVERWRITES_H
