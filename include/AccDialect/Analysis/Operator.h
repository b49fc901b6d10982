//===- Operator.h - What is known of a scalar function ----------*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_OPERATOR_H
#define ACCDIALECT_ANALYSIS_OPERATOR_H

#include "AccDialect/IR/Fields.h"
#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// Whether `op` can run on any operands with no effect but its results.
bool isSafeToSpeculate(Operation *op);
/// Whether all the ops of a function can.
bool isSafeToSpeculate(Region &function);

/// Whether swapping a combiner's left and right tuples gives the same code.
bool isCommutative(Region &combiner);

/// Whether `op` is or holds a write or an update.
inline bool writesArrays(Operation *op) { return holds<WriteOp, UpdateOp>(op); }

/// The instructions of one read, with its address.
inline constexpr int64_t kAccessWork = 2;
/// Roughly how many instructions `op` takes, with what is nested in it. A loop
/// counts as many runs of its body.
int64_t estimateWork(Operation *op);
int64_t estimateWork(Region &function);

/// The bytes that an element of this type takes in an array.
int64_t getStorageSize(Type element);
int64_t getStorageSize(TypeRange fields);

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_OPERATOR_H
