//===- Builder.cpp - Whole-array steps that the rules share ---------------===//

#include "Builder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace mlir::accel;

SetVector<Value> accel::getCaptures(Region &region) {
  SetVector<Value> captures;
  region.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (!region.isAncestor(operand.getParentRegion()))
        captures.insert(operand);
  });
  return captures;
}

SetVector<Value> accel::getSources(Operation *op) {
  SetVector<Value> sources(llvm::from_range, op->getOperands());
  for (Region &region : op->getRegions())
    sources.insert_range(getCaptures(region));
  return sources;
}

static Type getLooseType(Value array) {
  return Importer::getArrayTypes(getRank(array), array.getType())[0];
}

//===----------------------------------------------------------------------===//
// Types and extents
//===----------------------------------------------------------------------===//

Values ArrayBuilder::measure(Value array) {
  return llvm::map_to_vector(llvm::seq(getRank(array)), [&](unsigned axis) {
    return getExtent(array, axis);
  });
}

Values ArrayBuilder::getValues(ArrayRef<OpFoldResult> mixed) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), mixed);
}

Values ArrayBuilder::getValues(ArrayRef<int64_t> list, ValueRange values) {
  auto next = values.begin();
  return llvm::map_to_vector(list, [&](int64_t entry) -> Value {
    if (entry == kAll)
      return nullptr;
    return ShapedType::isDynamic(entry) ? *next++ : index(entry);
  });
}

Value ArrayBuilder::recast(Value value, Type type) {
  if (!isArray(value))
    return convert(value, type);
  return value.getType() == type ? value
                                 : tensor::CastOp::create(*this, type, value);
}

Value ArrayBuilder::loosen(Value value) {
  return isArray(value) ? recast(value, getLooseType(value)) : value;
}

Value ArrayBuilder::convert(Value value, Type element) {
  if (getElement(value) == element)
    return value;
  if (isArray(value))
    return map(element, value,
               [&](ValueRange x) { return convert(x[0], element); });
  if (getBitWidth(element) > getBitWidth(value.getType()))
    return arith::ExtFOp::create(*this, element, value);
  return arith::TruncFOp::create(*this, element, value);
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

Value ArrayBuilder::fill(ValueRange extents, Value scalar) {
  return generate(scalar.getType(), extents,
                  [&](ValueRange) { return Values{scalar}; })[0];
}

Value ArrayBuilder::zerosLike(Value value) {
  Value none = zero(getElement(value));
  return isArray(value) ? fill(measure(value), none) : none;
}

Values ArrayBuilder::enumerate(ValueRange extents) {
  if (extents.empty())
    return {};
  return generate(extents.getTypes(), extents,
                  [](ValueRange index) { return Values(index); });
}

Value ArrayBuilder::map(Type element, ValueRange arrays,
                        function_ref<Value(ValueRange)> body) {
  return Importer::map(element, arrays,
                       [&](ValueRange x) { return Values{body(x)}; })[0];
}

Value ArrayBuilder::add(Value left, Value right) {
  if (isArray(left))
    return map(getElement(left), {left, right},
               [&](ValueRange x) { return add(x[0], x[1]); });
  if (isFloat(left))
    return arith::AddFOp::create(*this, left, right);
  return (*this)(left) + right;
}

//===----------------------------------------------------------------------===//
// Folds and scatters
//===----------------------------------------------------------------------===//

static void defineOperator(ArrayBuilder &e, Region &combiner, Type element,
                           ArrayBuilder::Binary combine) {
  e.define(combiner, {element, element},
           [&](ValueRange both) { return Values{combine(both[0], both[1])}; });
  combiner.getParentOp()->setAttr(kAssociative, e.getUnitAttr());
}

Value ArrayBuilder::fold(Value array, unsigned axis, Value init,
                         Binary combine) {
  auto op = FoldOp::create(
      *this, getArrayTypes(getRank(array) - 1, array.getType()), array, init,
      getI64IntegerAttr(axis), /*commutative=*/false);
  defineOperator(*this, op.getCombiner(), init.getType(), combine);
  return op.getResult(0);
}

Value ArrayBuilder::sum(Value array, ArrayRef<unsigned> axes) {
  Type element = getElement(array);
  if (axes.size() > 1 && isFloat(array))
    array = convert(array, widen(element));
  for (unsigned axis : llvm::reverse(axes))
    array = fold(array, axis, zero(getElement(array)),
                 std::bind_front(&ArrayBuilder::add, this));
  return convert(array, element);
}

Value ArrayBuilder::sumAll(Value array) {
  if (getRank(array) > 1)
    array = reshape(array, product(measure(array)))[0];
  return readAt(sum(array, llvm::to_vector(llvm::seq(getRank(array)))), {});
}

Value ArrayBuilder::scatter(Value array, Value into, Function target,
                            Binary combine) {
  auto op = PermuteOp::create(*this, into.getType(), array, into,
                              /*unique=*/!combine);
  define(op.getTarget(), SmallVector<Type>(getRank(array), getIndexType()),
         target);
  if (combine)
    defineOperator(*this, op.getCombiner(), getElement(array), combine);
  return op.getResult(0);
}

//===----------------------------------------------------------------------===//
// Axes and parts
//===----------------------------------------------------------------------===//

Value ArrayBuilder::transpose(Value array, ArrayRef<int64_t> order) {
  if (llvm::is_sorted(order))
    return array;
  return TransposeOp::create(*this, getLooseType(array), array, order)
      .getResult(0);
}

Value ArrayBuilder::spread(Value array, unsigned axis, Value extent) {
  Values extents(getRank(array) + 1);
  extents[axis] = extent;
  return replicate(array, extents);
}

Value ArrayBuilder::concat(ValueRange arrays, unsigned axis) {
  Values loose =
      llvm::map_to_vector(arrays, [&](Value array) { return loosen(array); });
  return tensor::ConcatOp::create(*this, loose[0].getType(), axis, loose);
}

/// An empty array may start anywhere.
Value ArrayBuilder::padWithZeros(Value array, ValueRange starts,
                                 ValueRange extents) {
  if (extents.empty())
    return array;
  // An empty part may start past the end. A constant start is kept even so, as
  // stencils need constant distances, and the excess is cut off.
  SmallVector<OpFoldResult> low, high;
  bool mayExceed = false;
  for (auto [start, own, extent] : llvm::zip(starts, measure(array), extents)) {
    Int room = (*this)(extent)-own;
    int64_t known = getConstantIntValue(start).value_or(-1);
    bool isKept = known >= 0 && known <= kMaxShift * 2;
    Int before = isKept ? (*this)(start) : room.min(start).max(0);
    bool isExact = !isKept || known == 0;
    low.push_back(Value(before));
    high.push_back(Value(isExact ? room - before : (room - before).max(0)));
    mayExceed |= !isExact;
  }
  Value padded =
      tensor::PadOp::create(*this, getLooseType(array), loosen(array), low,
                            high, zero(getElement(array)));
  Part whole{Values(extents.size(), index(0)), extents,
             Values(extents.size(), index(1))};
  return mayExceed ? extract(padded, whole) : padded;
}

ArrayBuilder::Part ArrayBuilder::getPart(Value array, unsigned axis,
                                         Value start, Value size) {
  unsigned rank = getRank(array);
  Part part{Values(rank, index(0)), measure(array), Values(rank, index(1))};
  part.starts[axis] = start;
  part.sizes[axis] = size;
  return part;
}

Value ArrayBuilder::extract(Value array, const Part &part) {
  return tensor::ExtractSliceOp::create(*this, array, part.starts, part.sizes,
                                        part.strides);
}

Value ArrayBuilder::insert(Value source, Value array, const Part &part) {
  return tensor::InsertSliceOp::create(*this, loosen(source), array,
                                       part.starts, part.sizes, part.strides);
}

Value ArrayBuilder::pick(Value array, unsigned axis, Value position) {
  SmallVector<int64_t> list(getRank(array), kAll);
  list[axis] = ShapedType::kDynamic;
  return SliceOp::create(*this, getArrayTypes(list.size() - 1, array.getType()),
                         array, position, list)
      .getResult(0);
}

Value ArrayBuilder::makeStack(Value count, Value model) {
  return fill(join(count, measure(model)), zero(getElement(model)));
}

Value ArrayBuilder::push(Value stack, Value position, Value item) {
  Value one = index(1);
  return insert(isArray(item) ? spread(item, 0, one) : fill(one, item), stack,
                getPart(stack, 0, position, one));
}

Value ArrayBuilder::peek(Value stack, Value position, Type type) {
  return isa<RankedTensorType>(type) ? recast(pick(stack, 0, position), type)
                                     : readAt(stack, position);
}
