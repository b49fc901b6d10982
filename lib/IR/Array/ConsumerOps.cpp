//===- ConsumerOps.cpp - Verifiers of ops that combine elements -----------===//

#include "IR/Verification.h"

using namespace mlir;
using namespace mlir::accel;

template <typename Op>
static SmallVector<Type> getFields(Op op) {
  return getElementTypes(op.getArrays().getTypes());
}

/// Verifies the arrays, init and combiner of a fold or a scan.
template <typename Op>
static FailureOr<Shape> verifyCombining(Op op) {
  FailureOr<Shape> shape = verifyTuple(op, op.getArrays().getTypes(), "array");
  if (failed(shape))
    return failure();
  if (shape->empty())
    return op.emitOpError("expects arrays of rank 1 or more");
  SmallVector<Type> fields = getFields(op);
  if (!op.getInit().empty() && !llvm::equal(op.getInit().getTypes(), fields))
    return op.emitOpError("expects an init of type (") << fields << ")";
  if (failed(verifyCombiner(op, op.getCombiner(), fields)))
    return failure();
  return shape;
}

template <typename Op>
static FailureOr<Shape> verifyAlongAxis(Op op) {
  FailureOr<Shape> shape = verifyCombining(op);
  if (succeeded(shape) && op.getAxis().value_or(0) >= shape->size())
    return op.emitOpError("expects an axis from 0 to ")
           << shape->size() - 1 << ", but has " << op.getAxisAttr().getInt();
  return shape;
}

template <typename Op>
static FailureOr<Shape> verifySegmented(Op op) {
  // The generated verifier trusts the generic form to give this group one.
  if (op.getOperandTypes().size() !=
      op.getArrays().size() + op.getInit().size() + 1)
    return op.emitOpError("expects one operand for its segments");
  RankedTensorType segments = getArrayType(op.getSegments());
  if (segments.getRank() != 1 || !segments.getElementType().isIntOrIndex())
    return op.emitOpError("expects segments as a vector of integers, but has ")
           << segments;
  return verifyCombining(op);
}

static Shape dropAxis(Shape shape, unsigned axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

LogicalResult FoldOp::verify() {
  FailureOr<Shape> shape = verifyAlongAxis(*this);
  if (failed(shape))
    return failure();
  return verifyResults(*this, getResultTypes(),
                       dropAxis(*shape, getCombinedAxis(*this)),
                       getFields(*this));
}

LogicalResult ScanOp::verify() {
  FailureOr<Shape> shape = verifyAlongAxis(*this);
  if (failed(shape))
    return failure();
  unsigned axis = getCombinedAxis(*this);
  SmallVector<Type> fields = getFields(*this);
  TypeRange results = getResultTypes();

  if (!getExclusive()) {
    int64_t &length = (*shape)[axis];
    if (!getInit().empty() && ShapedType::isStatic(length))
      length = std::min(length, kMaxElements) + 1;
    return verifyResults(*this, results, *shape, fields);
  }
  if (getInit().empty())
    return emitOpError("needs an init to be exclusive");
  if (results.size() != 2 * fields.size())
    return emitOpError("expects the scanned fields and then their totals, ")
           << 2 * fields.size() << " results, but has " << results.size();
  if (failed(verifyResults(*this, results.take_front(fields.size()), *shape,
                           fields)))
    return failure();
  return verifyResults(*this, results.drop_front(fields.size()),
                       dropAxis(*shape, axis), fields);
}

LogicalResult FoldSegOp::verify() {
  FailureOr<Shape> shape = verifySegmented(*this);
  if (failed(shape))
    return failure();
  int64_t count = getArrayType(getSegments()).getDimSize(0);
  if (getByOffsets() && ShapedType::isStatic(count))
    count = count == 0 ? ShapedType::kDynamic : count - 1;
  shape->back() = count;
  return verifyResults(*this, getResultTypes(), *shape, getFields(*this));
}

LogicalResult ScanSegOp::verify() {
  FailureOr<Shape> shape = verifySegmented(*this);
  if (failed(shape))
    return failure();
  if (getExclusive() == getInit().empty())
    return emitOpError("takes an init if it is exclusive, and only then");
  return verifyResults(*this, getResultTypes(), *shape, getFields(*this));
}

LogicalResult PermuteOp::verify() {
  FailureOr<Shape> source = verifyTuple(*this, getArrays().getTypes(), "array");
  if (failed(source))
    return failure();
  FailureOr<Shape> shape =
      verifyTuple(*this, getDefaults().getTypes(), "destination");
  if (failed(shape))
    return failure();

  SmallVector<Type> fields = getFields(*this);
  if (getElementTypes(getDefaults().getTypes()) != fields)
    return emitOpError("expects destinations with elements of type (")
           << fields << ")";
  if (failed(verifyResults(*this, getResultTypes(), *shape, fields)))
    return failure();

  SmallVector<Type> target = getIndexTypes(*this, shape->size());
  target.insert(target.begin(), IntegerType::get(getContext(), 1));
  if (failed(verifyFunction(*this, getTarget(), "target",
                            getIndexTypes(*this, source->size()), target)))
    return failure();
  return getCombiner().empty() ? success()
                               : verifyCombiner(*this, getCombiner(), fields);
}

LogicalResult FilterOp::verify() {
  FailureOr<Shape> shape = verifyTuple(*this, getOperandTypes(), "array");
  if (failed(shape))
    return failure();
  if (shape->size() != 1)
    return emitOpError("expects vectors, but has rank ") << shape->size();
  SmallVector<Type> fields = getFields(*this);
  if (failed(
          verifyResults(*this, getResultTypes(), ShapedType::kDynamic, fields)))
    return failure();
  return verifyFunction(*this, getBody(), "body", fields,
                        IntegerType::get(getContext(), 1));
}
