//===- Delayer.cpp - Checks, results and loops ----------------------------===//

#include "AccDialect/IR/Array/Delayer.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

Delayer::Delayer(Operation *op) : ArrayEmitter(op), op(op) {
  setLoc(NameLoc::get(getStringAttr(op->getName().stripDialect()), getLoc()));
}

Delayer::Delayer(Operation *op, const OpBuilder &builder)
    : ArrayEmitter(op->getLoc(), builder), op(op), checksSizes(false) {}

void Delayer::reify(TypeRange types, ValueRange extents,
                    ReifiedRankedShapedTypeDims &shapes) {
  for (Type type : types) {
    SmallVector<OpFoldResult> &shape = shapes.emplace_back(extents);
    for (auto [entry, stated] :
         llvm::zip_equal(shape, cast<ShapedType>(type).getShape()))
      if (ShapedType::isStatic(stated))
        entry = getIndexAttr(stated);
  }
}

Values Delayer::getTupleExtents(ValueRange arrays) {
  Values extents = getExtents(arrays[0]);
  for (Value array : arrays.drop_front()) {
    Values others = getExtents(array);
    for (auto [axis, first, other] : llvm::enumerate(extents, others))
      require(Int(*this, first).eq(other),
              {Fault::Size,
               "arrays must have equal extents, but on axis " +
                   std::to_string(axis) + " they have {0} and {1}",
               {first, other}});
  }
  return extents;
}

Values Delayer::getCommonExtents(ValueRange arrays) {
  Values extents = getExtents(arrays[0]);
  for (Value array : arrays.drop_front())
    for (auto [least, other] : llvm::zip(extents, getExtents(array)))
      least = Int(*this, least).min(other);
  return extents;
}

Values Delayer::getEntries(ArrayRef<int64_t> list, ValueRange values) {
  auto next = values.begin();
  return llvm::map_to_vector(list, [&](int64_t entry) -> Value {
    if (entry == kAll)
      return {};
    return ShapedType::isDynamic(entry) ? *next++ : index(entry);
  });
}

void Delayer::require(Value condition, const Complaint &complaint) {
  if (checksSizes)
    ArrayEmitter::require(condition, complaint);
}

void Delayer::requireValid(ValueRange extents, Value isExempt) {
  auto check = [&](Int holds, const Complaint &complaint) {
    require(isExempt ? holds | isExempt : holds, complaint);
  };
  Int count;
  for (Value value : extents) {
    Int extent(*this, value);
    if (!isa_and_present<tensor::DimOp, BroadcastExtentOp>(
            value.getDefiningOp())) {
      check(extent >= 0, {Fault::Size, "an extent is negative: {0}", {extent}});
      check(
          extent <= kMaxElements,
          {Fault::Size, "the extent {0} is past the limit of 2^48", {extent}});
    }
    if (extents.size() == 1)
      return;
    Int factor = extent.max(1);
    if (count)
      check(count <= index(kMaxElements) / factor,
            {Fault::Size,
             "a size of {0} times {1} is past the limit of 2^48",
             {count, extent}});
    count = count ? count * factor : factor;
  }
}

void Delayer::requireTyped(TypeRange types, ValueRange extents) {
  for (Type type : types)
    for (auto [axis, stated, extent] :
         llvm::enumerate(cast<ShapedType>(type).getShape(), extents))
      if (ShapedType::isStatic(stated))
        require(Int(*this, extent).eq(stated),
                {Fault::Size,
                 "axis " + std::to_string(axis) +
                     " has extent {0}, but its type says " +
                     std::to_string(stated),
                 {extent}});
}

Complaint Delayer::describeIndex(Value index, Value extent, size_t axis) {
  return {Fault::Index,
          "index {0} is out of bounds for axis " + std::to_string(axis) +
              " of extent {1}",
          {index, extent}};
}

Values Delayer::guardIndex(ValueRange indices, ValueRange extents,
                           function_ref<Values()> body, unsigned axis) {
  if (axis == indices.size())
    return body();
  return guard(Int(*this, indices[axis]).below(extents[axis]),
               describeIndex(indices[axis], extents[axis], axis),
               [&] { return guardIndex(indices, extents, body, axis + 1); });
}

Values Delayer::produce(ValueRange extents,
                        function_ref<Values(ValueRange)> body) {
  requireTyped(op->getResultTypes(), extents);
  return ArrayEmitter::delay(op->getResultTypes(), extents, body);
}

Values Delayer::castToResults(ValueRange arrays) {
  Values results = arrays;
  for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
    if (result.getType() != type)
      result = tensor::CastOp::create(*this, type, result);
  return results;
}

Values Delayer::allocateResults(TypeRange types, ValueRange extents) {
  requireTyped(types, extents);
  return allocate(types, extents,
                  ("a " + op->getName().stripDialect() + " writes it").str());
}

Values Delayer::loopInOrder(Value length, ValueRange state,
                            function_ref<Values(Int, ValueRange)> body) {
  return loop(index(0), length, 1, state, [&](Int turn, ValueRange carried) {
    scf::getForInductionVarOwner(turn)->setAttr(kInOrder, getUnitAttr());
    return body(turn, carried);
  });
}

Values Delayer::scanInOrder(Value length, TypeRange fields, ValueRange init,
                            Reader reader, Combiner combiner,
                            function_ref<void(const Scanned &)> writer) {
  auto step = [&](Int position, ValueRange before) {
    Values element = reader(position);
    Values after = choose(
        init.empty() ? position > 0 : boolean(true),
        [&] { return combiner(before, element); }, element);
    if (writer)
      writer({.position = position, .before = before, .after = after});
    return after;
  };
  return loopInOrder(length, init.empty() ? zeros(fields) : Values(init), step);
}

Values Delayer::fold(Value length, ValueRange init, Reader reader,
                     Region &combiner, bool isCommutative) {
  auto combine = inScanOrder(*this, combiner, Direction::Left);
  SmallVector<Type> fields(getYielded(combiner).getTypes());
  if (isInOrder())
    return scanInOrder(length, fields, init, reader, combine);
  FoldStageOp stage = foldStage(length, fields, init, reader, combine);
  stage.setCommutative(isCommutative);
  return stage.getResults();
}

void Delayer::requireElements(ValueRange rows, Value length) {
  Int hasNoRows = product(rows).eq(0);
  require(hasNoRows | Int(*this, length).ne(0),
          {Fault::Size, "a fold with no init cannot take an empty row"});
}
