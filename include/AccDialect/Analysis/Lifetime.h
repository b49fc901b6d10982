//===- Lifetime.h - Whether an array is still needed ------------*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_LIFETIME_H
#define ACCDIALECT_ANALYSIS_LIFETIME_H

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// Whether `user` can run once `op` has begun, in the same turn of any loop
/// around `op`.
bool runsDuringOrAfter(Operation *user, Operation *op);

/// Whether an array is the caller's or a constant, or must serve the next turn
/// of a loop around this use.
bool isOnLoan(OpOperand &use);

/// Whether the op cannot have the array to itself, and copies it to update it.
bool needsCopy(OpOperand &use);

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_LIFETIME_H
