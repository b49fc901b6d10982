//===- ProducerOps.cpp - Verifiers of ops with independent elements -------===//

#include "IR/Verification.h"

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

/// Verifies the operands of an op that takes a tuple and a bracketed list.
template <typename Op>
static FailureOr<Shape> verifySource(Op op, bool allowAll = false) {
  if (failed(verifyList(op, op.getList(), op.getListValues(), allowAll)))
    return failure();
  return verifyTuple(op, op.getArrays().getTypes(), "array");
}

/// Verifies that the results hold the operands' elements.
template <typename Op>
static LogicalResult verifyRearranged(Op op, ArrayRef<int64_t> shape) {
  return verifyResults(op, op.getResultTypes(), shape,
                       getElementTypes(op.getArrays().getTypes()));
}

LogicalResult GenerateOp::verify() {
  if (failed(verifyList(*this, getList(), getListValues())))
    return failure();
  return verifyComputed(*this, getList(),
                        getIndexTypes(*this, getList().size()));
}

LogicalResult MapOp::verify() {
  FailureOr<Shape> shape = verifyTuple(*this, getOperandTypes(), "array");
  if (failed(shape))
    return failure();
  return verifyComputed(*this, *shape, getElementTypes(getOperandTypes()));
}

LogicalResult ZipWithOp::verify() {
  if (failed(verifyOneRank(*this, getOperandTypes(), "array")))
    return failure();
  return verifyComputed(*this, intersectShapes(getOperandTypes()),
                        getElementTypes(getOperandTypes()));
}

LogicalResult BackpermuteOp::verify() {
  FailureOr<Shape> source = verifySource(*this);
  if (failed(source) || failed(verifyRearranged(*this, getList())))
    return failure();
  return verifyFunction(*this, getBody(), "body",
                        getIndexTypes(*this, getList().size()),
                        getIndexTypes(*this, source->size()));
}

LogicalResult ReplicateOp::verify() {
  FailureOr<Shape> source = verifySource(*this, /*allowAll=*/true);
  if (failed(source))
    return failure();
  if (llvm::count(getList(), kAll) != std::ssize(*source))
    return emitOpError("expects 'all' once for each of the source's ")
           << source->size() << " axes";
  Shape shape;
  const int64_t *next = source->begin();
  for (int64_t entry : getList())
    shape.push_back(entry == kAll ? *next++ : entry);
  return verifyRearranged(*this, shape);
}

LogicalResult SliceOp::verify() {
  FailureOr<Shape> source = verifySource(*this, /*allowAll=*/true);
  if (failed(source))
    return failure();
  if (getList().size() != source->size())
    return emitOpError("expects an entry for each of the source's ")
           << source->size() << " axes, but has " << getList().size();
  Shape shape;
  for (auto [entry, extent] : llvm::zip(getList(), *source))
    if (entry == kAll)
      shape.push_back(extent);
  return verifyRearranged(*this, shape);
}

LogicalResult ReshapeOp::verify() {
  if (failed(verifySource(*this)))
    return failure();
  return verifyRearranged(*this, getList());
}

LogicalResult ComputeOp::verify() {
  if (!llvm::equal(getOperandTypes(), getResultTypes()))
    return emitOpError("expects its results to have the types of its operands");
  return verifyTuple(*this, getOperandTypes(), "array");
}
