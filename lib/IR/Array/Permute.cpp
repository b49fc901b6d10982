//===- Permute.cpp - Scatters ---------------------------------------------===//
//
// A scatter is one kernel over the source, which updates the defaults. Sums of
// halves go through an array of f32, as they would soon stop growing: the
// elements that may change are extended into it, and rounded back afterwards.
//
//===----------------------------------------------------------------------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "AccDialect/IR/Fields.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::accel;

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

std::optional<CombiningLoop> PermuteOp::getCombiningLoop() {
  if (getUnique() || getCombiner().empty())
    return std::nullopt;
  return CombiningLoop{getCombiner(), getArrays(), getDefaults(),
                       /*isFlipped=*/true, /*isUnordered=*/true};
}

Values PermuteOp::inferExtents(Delayer &e) {
  return e.getTupleExtents(getDefaults());
}

namespace {
class Scatter {
public:
  Scatter(Delayer &e, PermuteOp op)
      : e(e), op(op), source(e.getTupleExtents(op.getArrays())),
        extents(op.inferExtents(e)), isUnique(op.getUnique() || e.isInOrder()) {
    e.requireTyped(op.getResultTypes(), extents);
  }

  Values run();

private:
  struct Target {
    Value offset, isKept;
  };
  Target findTarget(ValueRange index);
  bool isSumOfHalves(unsigned field);
  void update(ValueRange index, ValueRange outs);
  void updateGroup(ArrayRef<unsigned> group, ValueRange values, ValueRange outs,
                   Target target);
  /// Converts the elements of `from` that the scatter may change into `to`.
  Value convertTargets(Value from, Value to);

  Delayer &e;
  PermuteOp op;
  Values source, extents;
  bool isUnique;
};
} // namespace

Scatter::Target Scatter::findTarget(ValueRange index) {
  Values yielded = e.apply(op.getTarget(), index);
  ArrayRef<Value> target = ArrayRef(yielded).drop_front();
  Values keep = e.choose(
      yielded[0],
      [&] {
        return e.guardIndex(target, extents,
                            [&] { return Values{e.boolean(true)}; });
      },
      e.boolean(false));
  return {e.linearize(target, extents), keep[0]};
}

bool Scatter::isSumOfHalves(unsigned field) {
  if (isUnique || source.empty() || op.getCombiner().empty())
    return false;
  auto sum = dyn_cast_if_present<arith::AddFOp>(
      getFieldOperator(op.getCombiner(), field));
  return sum && getBitWidth(sum.getType()) < 32 &&
         llvm::is_contained(groupFields(op.getCombiner()),
                            SmallVector<unsigned>{field});
}

void Scatter::updateGroup(ArrayRef<unsigned> group, ValueRange values,
                          ValueRange outs, Target target) {
  auto pick = [&](ValueRange tuple) -> Values {
    return llvm::map_to_vector(group,
                               [&](unsigned field) { return tuple[field]; });
  };
  Values own = pick(values);
  bool isWidened = isSumOfHalves(group[0]);
  if (isWidened)
    own[0] = arith::ExtFOp::create(e, e.getF32Type(), own[0]);
  auto update = UpdateOp::create(e, own, pick(outs), target.offset,
                                 target.isKept, isUnique);
  e.define(update.getCombiner(), ValueRange(join(own, own)).getTypes(),
           [&](ValueRange given) -> Values {
             if (isWidened)
               return {arith::AddFOp::create(e, given[0], given[1])};
             Values all = e.zeros(op.getCombiner().getArgumentTypes());
             for (auto [place, field] : llvm::enumerate(group)) {
               all[field] = given[place];
               all[values.size() + field] = given[group.size() + place];
             }
             return pick(e.apply(op.getCombiner(), all));
           });
}

/// Fields that do not depend on the others get an update of their own, which
/// may then be a single instruction.
void Scatter::update(ValueRange index, ValueRange outs) {
  Values values = e.read(op.getArrays(), e.linearize(index, source));
  Target target = findTarget(index);
  if (op.getCombiner().empty())
    UpdateOp::create(e, values, outs, target.offset, target.isKept, isUnique);
  else
    for (ArrayRef<unsigned> group : groupFields(op.getCombiner()))
      updateGroup(group, values, outs, target);
}

/// Goes over the targets or over all elements, whichever are fewer.
Value Scatter::convertTargets(Value from, Value to) {
  Int updates = e.product(source);
  Int elements = e.product(extents);
  Int isSparse = updates < elements;
  auto convert = [&](ValueRange row, ValueRange outs) {
    Values target =
        e.choose(isSparse,
                 [&] {
                   auto [offset, isKept] =
                       findTarget(e.delinearize(row[0], source));
                   return Values{e(isKept).select(offset, 0), isKept};
                 },
                 {row[0], e.boolean(true)});
    Value element = e.read(from, target[0])[0];
    Type type = getArrayType(to).getElementType();
    element = type.isF32() ? Value(arith::ExtFOp::create(e, type, element))
                           : arith::TruncFOp::create(e, type, element);
    UpdateOp::create(e, element, outs, target[0], target[1], /*unique=*/false);
  };
  return e.kernel(updates.min(elements), to, convert).getResult(0);
}

Values Scatter::run() {
  Values arrays = op.getDefaults();
  for (auto [field, array] : llvm::enumerate(arrays))
    if (isSumOfHalves(field)) {
      Type wide = getArrayType(array).clone(e.getF32Type());
      array = convertTargets(
          array, e.allocate(wide, extents, "halves are summed in f32")[0]);
    }

  auto together = [&](ValueRange index, ValueRange outs) {
    update(index, outs);
  };
  auto inOrder = [&](ValueRange, ValueRange outs) {
    e.loopInOrder(e.product(source), {}, [&](Int position, ValueRange) {
      update(e.delinearize(position, source), outs);
      return Values();
    });
  };
  KernelOp kernel = e.isInOrder() ? e.kernel({}, arrays, inOrder)
                                  : e.kernel(source, arrays, together);

  Values results = kernel.getResults();
  for (auto [field, result] : llvm::enumerate(results))
    if (isSumOfHalves(field))
      result = convertTargets(result, op.getDefaults()[field]);
  return e.castToResults(results);
}

Values PermuteOp::delay(Delayer &e) { return Scatter(e, *this).run(); }
