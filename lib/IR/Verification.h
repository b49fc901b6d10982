//===- Verification.h - Checks that several verifiers share -----*- C++ -*-===//

#ifndef ACC_LIB_IR_VERIFICATION_H
#define ACC_LIB_IR_VERIFICATION_H

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

using Shape = SmallVector<int64_t>;

/// There is at least one array, and all have one rank.
LogicalResult verifyOneRank(Operation *op, TypeRange arrays, StringRef what);

/// The arrays can be fields of one array. Returns what is known of its extents.
FailureOr<Shape> verifyTuple(Operation *op, TypeRange arrays, StringRef what);

/// The results are a tuple of these fields, whose extents can be `shape`.
LogicalResult verifyResults(Operation *op, TypeRange results,
                            ArrayRef<int64_t> shape, TypeRange fields);

/// The region takes `arguments` and yields `results`.
LogicalResult verifyFunction(Operation *op, Region &function, StringRef what,
                             TypeRange arguments, TypeRange results);

/// The region takes two tuples of these fields and yields one.
LogicalResult verifyCombiner(Operation *op, Region &combiner, TypeRange fields);

/// The arrays have an axis to combine along, and suit the init and combiner.
FailureOr<Shape> verifyCombining(Operation *op, ValueRange arrays,
                                 ValueRange init, Region &combiner);

/// The attribute, if there is one, names an axis of this shape.
LogicalResult verifyAxis(Operation *op, IntegerAttr axis,
                         ArrayRef<int64_t> shape);

/// A bracketed list is well formed, and holds `all` only if that is allowed.
LogicalResult verifyList(Operation *op, ArrayRef<int64_t> list,
                         ValueRange values, bool allowAll = false);

/// Verifies the operands of an op that takes a tuple and a bracketed list.
template <typename Op>
FailureOr<Shape> verifySource(Op op, bool allowAll = false) {
  if (failed(verifyList(op, op.getList(), op.getListValues(), allowAll)))
    return failure();
  return verifyTuple(op, op.getArrays().getTypes(), "array");
}

template <typename Op>
SmallVector<Type> getFields(Op op) {
  return getElementTypes(op.getArrays().getTypes());
}

/// The results have the fields of the op's arrays, and can have this shape.
template <typename Op>
LogicalResult verifySameFields(Op op, ArrayRef<int64_t> shape) {
  return verifyResults(op, op.getResultTypes(), shape, getFields(op));
}

/// The extents where all of the arrays, which have one rank, have elements.
Shape intersectShapes(TypeRange arrays);

SmallVector<Type> getIndexTypes(Operation *op, size_t rank);

} // namespace mlir::accel

#endif // ACC_LIB_IR_VERIFICATION_H
