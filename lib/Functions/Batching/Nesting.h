//===- Nesting.h - Ops on arrays inside scalar functions --------*- C++ -*-===//

#ifndef ACC_LIB_FUNCTIONS_BATCHING_NESTING_H
#define ACC_LIB_FUNCTIONS_BATCHING_NESTING_H

#include "Functions/Builder.h"

namespace mlir::accel {

/// Whether the regions of an op work on whole arrays.
bool holdsArrayOps(Operation *op);
/// Whether an op has a scalar function that does so, or that has an assertion.
bool isNesting(Operation *op);
/// Replaces such an op, or reports why it cannot. The ops in it must be flat.
LogicalResult flatten(Operation *op);

/// Moves in front of an op what its functions would do alike on each call.
void hoistInvariants(Operation *op);

/// Whether each element of the arrays that an op's regions make can be
/// computed alone, with no memory.
bool canSerialize(Operation *op);
/// Does so where they are read, which leaves those regions scalar code.
void serialize(Operation *op);

} // namespace mlir::accel

#endif // ACC_LIB_FUNCTIONS_BATCHING_NESTING_H
