//===- Tensors.cpp - The other ops on tensors -----------------------------===//
//
// A reshape that only adds or drops axes of extent 1 becomes a replicate or a
// slice, so that its neighbours still see the axes that it keeps.
//
//===----------------------------------------------------------------------===//

#include "Importer.h"

#include "AccDialect/Transforms/Supported.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

/// The extents of a type, of which the dynamic ones are given.
static Values fillIn(Importer &e, Value array, ValueRange dynamic) {
  auto next = dynamic.begin();
  return llvm::map_to_vector(
      getArrayType(array).getShape(), [&](int64_t extent) -> Value {
        return ShapedType::isDynamic(extent) ? *next++ : e.index(extent);
      });
}

static Value fill(Importer &e, Value scalar, ValueRange extents) {
  return e.generate(scalar.getType(), extents,
                    [&](ValueRange) { return Values{scalar}; })[0];
}

/// For each axis of `wide`, whether it stays; or nothing unless the others have
/// the extent 1, and each group keeps one.
static std::optional<SmallVector<bool>>
findKeptAxes(RankedTensorType wide, ArrayRef<ReassociationIndices> groups) {
  SmallVector<bool> isKept(wide.getRank());
  auto isLong = [&](int64_t axis) { return wide.getDimSize(axis) != 1; };
  for (const ReassociationIndices &group : groups) {
    if (llvm::count_if(group, isLong) > 1)
      return std::nullopt;
    const int64_t *axis = llvm::find_if(group, isLong);
    isKept[axis == group.end() ? group[0] : *axis] = true;
  }
  return isKept;
}

static Value expand(Importer &e, tensor::ExpandShapeOp op) {
  std::optional<SmallVector<bool>> isKept =
      findKeptAxes(op.getResultType(), op.getReassociationIndices());
  if (!isKept)
    return e.reshape(op.getSrc(),
                     getValueOrCreateConstantIndexOp(
                         e, e.getLoc(), op.getMixedOutputShape()))[0];
  return e.replicate(op.getSrc(), llvm::map_to_vector(*isKept, [&](bool stays) {
                       return stays ? Value() : e.index(1);
                     }));
}

static Value collapse(Importer &e, tensor::CollapseShapeOp op) {
  if (auto isKept = findKeptAxes(op.getSrcType(), op.getReassociationIndices()))
    return e.slice(op.getSrc(), llvm::map_to_vector(*isKept, [](bool stays) {
                     return stays ? kAll : 0;
                   }));
  Values extents;
  for (const ReassociationIndices &group : op.getReassociationIndices())
    extents.push_back(e.product(llvm::map_to_vector(
        group, [&](int64_t axis) { return e.getExtent(op.getSrc(), axis); })));
  return e.reshape(op.getSrc(), extents)[0];
}

static Value reshape(Importer &e, tensor::ReshapeOp op) {
  auto listed = op.getShape().getDefiningOp<tensor::FromElementsOp>();
  Values extents;
  for (auto [axis, stated] : llvm::enumerate(getArrayType(op).getShape())) {
    Value extent =
        ShapedType::isStatic(stated) ? e.index(stated)
        : listed ? listed.getElements()[axis]
                 : e.readAt(op.getShape(), e.index(static_cast<int64_t>(axis)));
    extents.push_back(e(extent).toSigned(e.getIndexType()));
  }
  return e.reshape(op.getSource(), extents)[0];
}

/// A binary search among the elements, of which the first has the number
/// `first`.
static Value pick(Importer &e, Int number, ValueRange elements, int64_t first) {
  if (elements.size() == 1)
    return elements[0];
  int64_t half = std::ssize(elements) / 2;
  Value low = pick(e, number, elements.take_front(half), first);
  Value high = pick(e, number, elements.drop_front(half), first + half);
  return e.select(number < first + half, low, high)[0];
}

static Value gatherElements(Importer &e, tensor::FromElementsOp op) {
  Values extents = fillIn(e, op, {});
  Type element = op.getType().getElementType();
  return e.generate(element, extents, [&](ValueRange index) -> Values {
    if (op.getElements().empty())
      return {e.zero(element)};
    Int number = e.index(0);
    for (auto [position, extent] : llvm::zip_equal(index, extents))
      number = number * extent + position;
    return {pick(e, number, op.getElements(), 0)};
  })[0];
}

static Value insertElement(Importer &e, tensor::InsertOp op) {
  auto scatter = PermuteOp::create(e, op.getType(), fill(e, op.getScalar(), {}),
                                   op.getDest(), /*unique=*/true);
  e.define(scatter.getTarget(), {},
           [&](ValueRange) { return join(e.boolean(true), op.getIndices()); });
  return scatter.getResult(0);
}

static Value bitcast(Importer &e, tensor::BitcastOp op) {
  Type element = getElementTypeOrSelf(op.getType());
  return e.map(element, op.getSource(), [&](ValueRange x) -> Values {
    return {e.createOrFold<arith::BitcastOp>(element, x[0])};
  })[0];
}

/// Null if the file does not have the elements, as when they were elided.
static Value loadResource(Importer &e, arith::ConstantOp op) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue());
  if (!resource)
    return {};
  ShapedType type = resource.getType();
  ArrayRef<char> bytes = resource.getData();
  unsigned size = llvm::divideCeil(getBitWidth(type.getElementType()), 8);
  if (bytes.size() % size != 0 ||
      std::cmp_not_equal(bytes.size() / size, type.getNumElements()))
    return {};
  auto isSet = [](char byte) { return byte != 0; };
  return arith::ConstantOp::create(
      e, type.getElementType().isInteger(1)
             ? DenseElementsAttr::get(type, llvm::map_to_vector(bytes, isSet))
             : DenseElementsAttr::getFromRawBuffer(type, bytes));
}

/// For a scalar op on tensors, of whose operands some may be scalars.
static Values applyToElements(Importer &e, Operation *op) {
  Values arrays = llvm::filter_to_vector(op->getOperands(), [](Value each) {
    return isArrayType(each.getType());
  });
  return e.map(op->getResultTypes(), arrays,
               [&](ValueRange elements) -> Values {
                 IRMapping scope;
                 scope.map(arrays, elements);
                 Operation *copy = e.clone(*op, scope);
                 for (Value result : copy->getResults())
                   result.setType(getElementTypeOrSelf(result));
                 return copy->getResults();
               });
}

static Value convert(Importer &e, Operation *op) {
  auto by = [&](auto function) {
    return [&e, function](auto each) { return function(e, each); };
  };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<tensor::ExpandShapeOp>(by(expand))
      .Case<tensor::CollapseShapeOp>(by(collapse))
      .Case<tensor::ReshapeOp>(by(reshape))
      .Case<tensor::FromElementsOp>(by(gatherElements))
      .Case<tensor::InsertOp>(by(insertElement))
      .Case<tensor::BitcastOp>(by(bitcast))
      .Case<arith::ConstantOp>(by(loadResource))
      .Case([&](tensor::EmptyOp empty) {
        return fill(e, e.zero(empty.getType().getElementType()),
                    fillIn(e, empty, empty.getDynamicSizes()));
      })
      .Case([&](tensor::SplatOp splat) {
        return fill(e, splat.getInput(),
                    fillIn(e, splat, splat.getDynamicSizes()));
      })
      .Case([&](tensor::GenerateOp made) {
        return e.generate(made.getType(),
                          fillIn(e, made, made.getDynamicExtents()),
                          [&](ValueRange index) {
                            return e.apply(made.getBody(), index);
                          })[0];
      })
      .Default(Value());
}

LogicalResult accel::importTensorOp(Operation *op) {
  auto isValue = [](Type type) {
    return isArrayType(type) || isElementType(type);
  };
  if (op->getNumResults() == 0 ||
      !llvm::all_of(op->getResultTypes(), isArrayType) ||
      !llvm::all_of(op->getOperandTypes(), isValue) ||
      isa_and_present<AccDialect>(op->getDialect()) ||
      getEnclosingArrayOp(op) || isSupported(op))
    return failure();
  Importer e(op);
  Values results = OpTrait::hasElementwiseMappableTraits(op)
                       ? applyToElements(e, op)
                       : Values{convert(e, op)};
  if (!results[0])
    return failure();
  for (auto [old, array] : llvm::zip_equal(op->getResults(), results))
    e.replace(old, array);
  return success();
}
