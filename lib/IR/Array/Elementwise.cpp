//===- Elementwise.cpp - Ops that compute each element on its own ---------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"

using namespace mlir;
using namespace mlir::accel;

/// Verifies an op whose body yields the elements of its results.
template <typename Op>
static LogicalResult verifyComputed(Op op, ArrayRef<int64_t> shape,
                                    TypeRange arguments) {
  SmallVector<Type> fields = getElementTypes(op.getResultTypes());
  if (failed(verifyResults(op, op.getResultTypes(), shape, fields)))
    return failure();
  return verifyFunction(op, op.getBody(), "body", arguments, fields);
}

//===----------------------------------------------------------------------===//
// acc.generate
//===----------------------------------------------------------------------===//

LogicalResult GenerateOp::verify() {
  if (failed(verifyList(*this, getList(), getListValues())))
    return failure();
  return verifyComputed(*this, getList(),
                        getIndexTypes(*this, getList().size()));
}

Values GenerateOp::inferExtents(Delayer &e) {
  return e.getEntries(getList(), getListValues());
}

Values GenerateOp::delay(Delayer &e) {
  Values extents = inferExtents(e);
  e.requireValid(extents);
  if ((*this)->hasAttr(kBlank))
    return e.allocateResults(getResultTypes(), extents);
  return e.produce(extents,
                   [&](ValueRange index) { return e.apply(getBody(), index); });
}

//===----------------------------------------------------------------------===//
// acc.map
//===----------------------------------------------------------------------===//

LogicalResult MapOp::verify() {
  FailureOr<Shape> shape = verifyTuple(*this, getOperandTypes(), "array");
  if (failed(shape))
    return failure();
  return verifyComputed(*this, *shape, getElementTypes(getOperandTypes()));
}

Values MapOp::inferExtents(Delayer &e) {
  return e.getTupleExtents(getArrays());
}

Values MapOp::delay(Delayer &e) {
  Values extents = inferExtents(e);
  return e.produce(extents, [&](ValueRange index) {
    return e.apply(getBody(), e.read(getArrays(), e.linearize(index, extents)));
  });
}

//===----------------------------------------------------------------------===//
// acc.zip_with
//===----------------------------------------------------------------------===//

LogicalResult ZipWithOp::verify() {
  if (failed(verifyOneRank(*this, getOperandTypes(), "array")))
    return failure();
  return verifyComputed(*this, intersectShapes(getOperandTypes()),
                        getElementTypes(getOperandTypes()));
}

Values ZipWithOp::inferExtents(Delayer &e) {
  return e.getCommonExtents(getArrays());
}

Values ZipWithOp::delay(Delayer &e) {
  return e.produce(inferExtents(e), [&](ValueRange index) {
    Values elements;
    for (Value array : getArrays())
      elements.append(e.read(array, e.linearize(index, e.getExtents(array))));
    return e.apply(getBody(), elements);
  });
}

//===----------------------------------------------------------------------===//
// acc.compute
//===----------------------------------------------------------------------===//

LogicalResult ComputeOp::verify() {
  if (!llvm::equal(getOperandTypes(), getResultTypes()))
    return emitOpError("expects its results to have the types of its operands");
  return verifyTuple(*this, getOperandTypes(), "array");
}

Values ComputeOp::inferExtents(Delayer &e) {
  return e.getTupleExtents(getArrays());
}

/// The op stays, as a barrier to fusion.
Values ComputeOp::delay(Delayer &e) {
  inferExtents(e);
  return getResults();
}
