//===- Verification.cpp - Checks that several verifiers share -------------===//

#include "Verification.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::accel;

static ArrayRef<int64_t> getShape(Type array) {
  return cast<ShapedType>(array).getShape();
}

LogicalResult accel::verifyCollective(Operation *op) {
  if (isa_and_present<DelayOp, KernelOp>(getEnclosingArrayOp(op)))
    return op->emitOpError("cannot stand in a kernel or a delayed array");
  // A misspelt `axis` would otherwise be a silent wrong answer.
  for (NamedAttribute attribute : op->getDiscardableAttrs()) {
    StringRef name = attribute.getName();
    auto number = dyn_cast<IntegerAttr>(attribute.getValue());
    if (name == "axis" && isa<FoldSegOp, ScanSegOp>(op) && number &&
        number.getType().isSignlessInteger(64))
      continue;
    bool isKnown =
        (name == kUnsignedSegments && isa<FoldSegOp, ScanSegOp>(op)) ||
        ((name == kAssociative || name == kInOrder) &&
         isa<OperatorOpInterface>(op));
    if (!(isKnown && isa<UnitAttr>(attribute.getValue())) &&
        !name.contains('.'))
      return op->emitOpError("has no attribute '") << name << "'";
  }
  return success();
}

LogicalResult accel::verifyOneRank(Operation *op, TypeRange arrays,
                                   StringRef what) {
  if (arrays.empty())
    return op->emitOpError("expects at least one ") << what;
  for (Type array : arrays)
    if (getShape(array).size() != getShape(arrays[0]).size())
      return op->emitOpError("expects each ")
             << what << " to have the same rank, but has " << arrays[0]
             << " and " << array;
  return success();
}

FailureOr<Shape> accel::verifyTuple(Operation *op, TypeRange arrays,
                                    StringRef what) {
  if (failed(verifyOneRank(op, arrays, what)))
    return failure();
  Shape shape(getShape(arrays[0]));
  for (Type array : arrays) {
    for (auto [known, extent] : llvm::zip(shape, getShape(array))) {
      if (ShapedType::isDynamic(known))
        known = extent;
      else if (ShapedType::isStatic(extent) && extent != known)
        return op->emitOpError("expects each ")
               << what << " to have the same extents, but has " << known
               << " and " << extent;
    }
  }
  return shape;
}

LogicalResult accel::verifyResults(Operation *op, TypeRange results,
                                   ArrayRef<int64_t> shape, TypeRange fields) {
  if (failed(verifyTuple(op, results, "result")))
    return failure();
  if (results.size() != fields.size())
    return op->emitOpError("expects ")
           << fields.size() << " results, but has " << results.size();
  for (auto [result, field] : llvm::zip(results, fields))
    if (getElementTypeOrSelf(result) != field ||
        failed(verifyCompatibleShape(getShape(result), shape)))
      return op->emitOpError("expects a result like ")
             << RankedTensorType::get(shape, field) << ", but has " << result;
  return success();
}

LogicalResult accel::verifyFunction(Operation *op, Region &function,
                                    StringRef what, TypeRange arguments,
                                    TypeRange results) {
  Block &block = function.front();
  if (!llvm::equal(block.getArgumentTypes(), arguments))
    return op->emitOpError("expects its ")
           << what << " to take (" << arguments << "), but it takes ("
           << TypeRange(block.getArgumentTypes()) << ")";
  auto yield = block.empty() ? nullptr : dyn_cast<YieldOp>(block.back());
  if (!yield)
    return op->emitOpError("expects its ")
           << what << " to end with " << YieldOp::getOperationName();
  if (!llvm::equal(yield.getOperandTypes(), results))
    return yield.emitOpError("is expected to give (")
           << results << "), but gives (" << TypeRange(yield.getOperandTypes())
           << ")";
  return success();
}

LogicalResult accel::verifyCombiner(Operation *op, Region &combiner,
                                    TypeRange fields) {
  SmallVector<Type> both(fields);
  llvm::append_range(both, fields);
  return verifyFunction(op, combiner, "combiner", both, fields);
}

FailureOr<Shape> accel::verifyCombining(Operation *op, ValueRange arrays,
                                        ValueRange init, Region &combiner) {
  FailureOr<Shape> shape = verifyTuple(op, arrays.getTypes(), "array");
  if (failed(shape))
    return failure();
  if (shape->empty())
    return op->emitOpError("expects arrays of rank 1 or more");
  SmallVector<Type> fields = getElementTypes(arrays.getTypes());
  if (!init.empty() && !llvm::equal(init.getTypes(), fields))
    return op->emitOpError("expects an init of type (") << fields << ")";
  if (failed(verifyCombiner(op, combiner, fields)))
    return failure();
  return shape;
}

LogicalResult accel::verifyAxis(Operation *op, IntegerAttr axis,
                                ArrayRef<int64_t> shape) {
  if (axis && axis.getValue().uge(shape.size()))
    return op->emitOpError("expects an axis from 0 to ")
           << shape.size() - 1 << ", but has " << axis.getInt();
  return success();
}

LogicalResult accel::verifyList(Operation *op, ArrayRef<int64_t> list,
                                ValueRange values, bool allowAll) {
  if (llvm::count(list, ShapedType::kDynamic) != std::ssize(values))
    return op->emitOpError("expects a value for each dynamic entry");
  for (int64_t entry : list) {
    if (entry == kAll && !allowAll)
      return op->emitOpError("does not take 'all'");
    if (entry < 0 && entry != kAll && ShapedType::isStatic(entry))
      return op->emitOpError("has the negative entry ") << entry;
  }
  return success();
}

Shape accel::intersectShapes(TypeRange arrays) {
  static_assert(ShapedType::kDynamic < 0, "an unknown extent must win");
  Shape shape(getShape(arrays[0]));
  for (Type array : arrays)
    for (auto [least, extent] : llvm::zip(shape, getShape(array)))
      least = std::min(least, extent);
  return shape;
}

SmallVector<Type> accel::getIndexTypes(Operation *op, size_t rank) {
  return SmallVector<Type>(rank, IndexType::get(op->getContext()));
}
