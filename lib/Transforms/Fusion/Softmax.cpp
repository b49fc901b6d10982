//===- Softmax.cpp - A softmax and its use in one fold --------------------===//
//
// Attention has three folds: M = max x, L = sum exp(x - M), and the sum of
// `exp(x - M) / L * w`. The last two are multiples of sums under any other
// maximum, so one rescaled fold gives all three. Roundings to halves on the way
// from x are left out, but for the last, which a tile does before the division.
//
//===----------------------------------------------------------------------===//

#include "Fuser.h"
#include "Pairs.h"

#include "AccDialect/Analysis/Contraction.h"
#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::accel;

static Value stripCasts(Value value) {
  while (isa_and_present<arith::ExtFOp, arith::TruncFOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

static Value stripExtensions(Value value) {
  while (auto extension = value.getDefiningOp<arith::ExtFOp>())
    value = extension.getIn();
  return value;
}

static Value convert(Emitter &e, Value value, Type type) {
  if (value.getType() == type)
    return value;
  return getBitWidth(type) > getBitWidth(value.getType())
             ? arith::ExtFOp::create(e, type, value).getResult()
             : arith::TruncFOp::create(e, type, value);
}

/// Whether two values are computed alike, given some that are known to be.
static bool areAlike(Value a, Value b,
                     DenseSet<std::pair<Value, Value>> &known) {
  if (a == b || known.contains({a, b}))
    return true;
  auto left = dyn_cast<OpResult>(a);
  auto right = dyn_cast<OpResult>(b);
  return left && right && left.getResultNumber() == right.getResultNumber() &&
         OperationEquivalence::isEquivalentTo(
             left.getOwner(), right.getOwner(),
             [&](Value x, Value y) { return success(areAlike(x, y, known)); },
             [&](Value x, Value y) { known.insert({x, y}); },
             OperationEquivalence::IgnoreLocations);
}

namespace {
/// A field of a fold: the maximum of the scores, or a sum of
/// `exp(score - base) / divisor * factor * weight`. Any but the score may be
/// null.
struct Field {
  static std::optional<Field> match(FoldStageOp fold, unsigned number);
  bool matchPower(Value term);
  /// Its total, from the results of the merged fold.
  Value finish(Emitter &e, FoldStageOp merged) const;
  bool isInvariant(Value value) const {
    return !fold->isAncestor(value.getParentBlock()->getParentOp());
  }

  mutable FoldStageOp fold;
  unsigned number = 0;
  Value score, base, divisor, factor, weight;
  /// Null for a maximum.
  mutable math::ExpOp power;
};
} // namespace

std::optional<Field> Field::match(FoldStageOp fold, unsigned number) {
  Field f{fold, number};
  Value term = getYielded(fold.getReader())[number];
  Operation *op = getFieldOperator(fold.getCombiner(), number);
  if (isa_and_present<arith::MaximumFOp>(op)) {
    f.score = stripExtensions(term);
    return f;
  }
  if (!isa_and_present<arith::AddFOp>(op))
    return std::nullopt;

  auto product = term.getDefiningOp<arith::MulFOp>();
  if (!product)
    return f.matchPower(term) ? std::optional(f) : std::nullopt;
  Value left = stripExtensions(product.getLhs());
  Value right = stripExtensions(product.getRhs());
  if (getBitWidth(left.getType()) != 16 || left.getType() != right.getType())
    return std::nullopt;
  for (auto [own, weight] : {std::pair(left, right), {right, left}})
    if (Field tried{.fold = fold, .number = number, .weight = weight};
        tried.matchPower(own))
      return tried;
  return std::nullopt;
}

bool Field::matchPower(Value term) {
  term = stripCasts(term);
  if (auto quotient = term.getDefiningOp<arith::DivFOp>();
      quotient && isInvariant(quotient.getRhs()))
    std::tie(term, divisor) = std::pair(quotient.getLhs(), quotient.getRhs());
  else if (auto product = term.getDefiningOp<arith::MulFOp>();
           product && isInvariant(product.getRhs()))
    std::tie(term, factor) = std::pair(product.getLhs(), product.getRhs());
  power = stripCasts(term).getDefiningOp<math::ExpOp>();
  if (!power || power.getType().isF64())
    return false;
  score = stripExtensions(power.getOperand());
  if (auto gap = stripCasts(score).getDefiningOp<arith::SubFOp>();
      gap && isInvariant(gap.getRhs()))
    std::tie(score, base) =
        std::pair(stripExtensions(gap.getLhs()), gap.getRhs());
  return true;
}

Value Field::finish(Emitter &e, FoldStageOp merged) const {
  Type single = e.getF32Type();
  auto widen = [&](Value value) { return convert(e, value, single); };
  Value total = merged.getResult(0);
  if (power) {
    Value gap = base ? arith::SubFOp::create(e, total, widen(base)) : total;
    total = arith::MulFOp::create(e, merged.getResult(weight ? 2 : 1),
                                  math::ExpOp::create(e, gap));
  }
  if (divisor)
    total = arith::DivFOp::create(e, total, widen(divisor));
  if (factor)
    total = arith::MulFOp::create(e, total, widen(factor));
  Type type = fold.getResult(number).getType();
  total = convert(e, total, type);
  if (fold.getInit().empty())
    return total;
  return power ? arith::AddFOp::create(e, fold.getInit()[number], total)
                     .getResult()
               : arith::MaximumFOp::create(e, fold.getInit()[number], total);
}

LogicalResult accel::mergeSoftmax(KernelOp kernel) {
  auto folds = llvm::to_vector(kernel.getOps<FoldStageOp>());
  SmallVector<Field> fields;
  DenseSet<std::pair<Value, Value>> known;
  for (FoldStageOp fold : folds) {
    known.insert(
        {folds[0].getReader().getArgument(0), fold.getReader().getArgument(0)});
    for (unsigned number : llvm::seq(fold.getNumResults())) {
      std::optional<Field> field = Field::match(fold, number);
      if (!field || writesArrays(fold) ||
          !areEquivalent(fold.getLength(), folds[0].getLength()))
        return failure();
      fields.push_back(*field);
      if (!areAlike(fields[0].score, field->score, known) ||
          field->score.getType().isF64() ||
          dependsOnFold(field->score, kernel) ||
          (field->weight && dependsOnFold(field->weight, kernel)))
        return failure();
    }
  }
  auto sums = llvm::filter_to_vector(
      fields, [](const Field &each) { return each.power; });
  auto weighted = llvm::filter_to_vector(
      fields, [](const Field &each) { return each.weight; });
  if (sums.empty() || weighted.size() > 1)
    return failure();

  ArrayEmitter e(folds[0]);
  Type single = e.getF32Type();
  auto read = [&](Int position) {
    const Field &model = weighted.empty() ? fields[0] : weighted[0];
    IRMapping scope;
    scope.map(Value(model.fold.getReader().getArgument(0)), Value(position));
    Values element{convert(e, copyValue(e, model.score, kernel, scope), single),
                   e.real(single, 1)};
    if (model.weight)
      element.push_back(
          convert(e, copyValue(e, model.weight, kernel, scope), single));
    return element;
  };
  FoldStageOp merged =
      foldRescaled(e, folds[0].getLength(), single, 1 + weighted.size(), read,
                   sums[0].power.getFastmath());
  merged->setAttr(kRescales, e.getUnitAttr());
  // A field's base and divisor may be the results of earlier ones.
  for (const Field &field : fields) {
    e.setInsertionPoint(field.fold);
    field.fold.getResult(field.number)
        .replaceAllUsesWith(
            Field::match(field.fold, field.number)->finish(e, merged));
  }
  for (FoldStageOp fold : folds)
    fold.erase();
  return success();
}
