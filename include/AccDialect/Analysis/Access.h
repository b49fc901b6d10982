//===- Access.h - Which elements an offset stands for -----------*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_ACCESS_H
#define ACCDIALECT_ANALYSIS_ACCESS_H

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// If `value` is an index of a delayed array or a kernel, or the position of a
/// stage, or the segment of a writer: the extent that it runs over.
Value getAxisExtent(Value value);

/// The values that can be told from an offset: no two of their combinations
/// give the same one. Unless `isExact`, the edges of a stencil are ignored.
SmallPtrSet<Value, 8> getDeterminedBy(Value offset, bool isExact = false);

/// Whether one run of the enclosing kernel or delayed array would ask for no
/// element twice, if `read` stood in `block`.
bool readsEachElementOnce(ReadOp read, Block *block);

/// Whether one run of the enclosing kernel runs `block` unconditionally for
/// each element of an array of these extents, with an offset that is in bounds
/// of it.
bool enumerates(Value offset, Block *block, ValueRange extents);

/// Whether two lists of extents are known to be equal.
bool haveSameExtents(ValueRange lhs, ValueRange rhs);
/// Whether their products are.
bool haveSameProduct(ValueRange lhs, ValueRange rhs);
/// The indices that an offset was made of; itself, if it was not.
Values getIndices(Value offset);
/// Whether `offset` is that of the kernel's own index, in its own extents.
bool isOwnOffset(Value offset, KernelOp kernel);
/// Whether a value comes from outside the kernel.
inline bool isFromHost(Value value, KernelOp kernel) {
  return !kernel.getBody().isAncestor(value.getParentRegion());
}

/// The values that an op uses, in its regions too, and does not define.
SetVector<Value> getInputs(Operation *op);

/// Whether two values are the same, or are computed alike from the same values.
bool areEquivalent(Value lhs, Value rhs);

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_ACCESS_H
