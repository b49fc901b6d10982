//===- Rescaling.cpp - A maximum and its exponentials in one pass ---------===//
//
// A sum of `exp(x - M) * w` waits for M, which is as a rule the maximum of x.
// But for any m it is `exp(m - M)` times the sum of `exp(x - m) * w`, and a
// fold can keep that sum for the greatest x that it has seen so far (Milakov
// and Gimelshein, 2018). It then no longer depends on the first fold.
//
//===----------------------------------------------------------------------===//

#include "Fuser.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Analysis/SliceWalk.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::accel;

static bool dependsOnFold(Value value, KernelOp kernel) {
  SetVector<Value> needed;
  needed.insert(value);
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (!op || !kernel->isAncestor(op))
      continue;
    if (op->getParentOp() == kernel && isStage(op))
      return true;
    needed.insert_range(getInputs(op));
  }
  return false;
}

namespace {
/// A fold of tuples of a maximum, and a sum for each weight.
class Rescaling {
public:
  static std::optional<Rescaling> match(FoldStageOp fold);
  void rewrite();

private:
  explicit Rescaling(FoldStageOp fold) : e(fold), fold(fold) {}

  bool addTerm(Value term);
  Value exp(Value x) { return math::ExpOp::create(e, x, power.getFastmath()); }
  Values combine(ValueRange left, ValueRange right);

  ArrayEmitter e;
  FoldStageOp fold;
  math::ExpOp power;
  arith::SubFOp exponent;
  /// Null for a term that is the exponential alone.
  Values weights;
};
} // namespace

bool Rescaling::addTerm(Value term) {
  Value weight;
  if (auto product = term.getDefiningOp<arith::MulFOp>()) {
    std::tie(term, weight) = std::pair(product.getLhs(), product.getRhs());
    if (dependsOnFold(weight, getKernel(fold)))
      std::swap(term, weight);
  }
  auto own = term.getDefiningOp<math::ExpOp>();
  if (!own || (power && !areEquivalent(power, own)) ||
      (weight && dependsOnFold(weight, getKernel(fold))))
    return false;
  power = own;
  weights.push_back(weight);
  return true;
}

std::optional<Rescaling> Rescaling::match(FoldStageOp fold) {
  if (fold.getInit().empty() || writesArrays(fold) ||
      !isa<Float32Type, Float64Type>(fold->getResult(0).getType()))
    return std::nullopt;
  Rescaling found(fold);
  for (auto [field, term] : llvm::enumerate(getYielded(fold.getReader())))
    if (!isSum(fold, field) || !found.addTerm(term))
      return std::nullopt;
  found.exponent = found.power.getOperand().getDefiningOp<arith::SubFOp>();
  KernelOp kernel = getKernel(fold);
  if (!found.exponent || dependsOnFold(found.exponent.getLhs(), kernel) ||
      found.exponent.getRhs().getParentBlock() != fold->getBlock() ||
      !dependsOnFold(found.exponent.getRhs(), kernel))
    return std::nullopt;
  return found;
}

/// Only the side with the lesser maximum is scaled, so there is one
/// exponential. Equal maxima need none, and may be infinite.
Values Rescaling::combine(ValueRange left, ValueRange right) {
  auto compare = [&](arith::CmpFPredicate predicate) -> Value {
    return arith::CmpFOp::create(e, predicate, left[0], right[0]);
  };
  Value gap =
      math::AbsFOp::create(e, arith::SubFOp::create(e, left[0], right[0]));
  Value scale =
      e(compare(arith::CmpFPredicate::OEQ))
          .select(e.real(gap.getType(), 1), exp(arith::NegFOp::create(e, gap)));
  Value isLess = compare(arith::CmpFPredicate::OLT);
  Values results{arith::MaximumFOp::create(e, left[0], right[0])};
  for (auto [a, b] : llvm::drop_begin(llvm::zip(left, right))) {
    Values ordered = e.select(isLess, {a, b}, {b, a});
    results.push_back(math::FmaOp::create(e, ordered[0], scale, ordered[1]));
  }
  return results;
}

void Rescaling::rewrite() {
  Type type = power.getType();
  Values init =
      join(e.real(type, -INFINITY), Values(weights.size(), e.zero(type)));
  FoldStageOp rescaled = e.foldStage(
      fold.getLength(), ValueRange(init).getTypes(), init,
      [&](Int position) {
        Values fields = weights;
        fields.insert(fields.begin(), exponent.getLhs());
        IRMapping scope;
        scope.map(Value(fold.getReader().getArgument(0)), Value(position));
        for (Value &field : fields)
          field = field ? copyValue(e, field, fold, scope) : e.real(type, 1);
        return fields;
      },
      [&](ValueRange left, ValueRange right) { return combine(left, right); });
  rescaled.setCommutative(true);

  Value scale =
      exp(arith::SubFOp::create(e, rescaled.getResult(0), exponent.getRhs()));
  Values sums;
  for (auto [start, sum] :
       llvm::zip(fold.getInit(), rescaled.getResults().drop_front()))
    sums.push_back(math::FmaOp::create(e, sum, scale, start));
  fold->replaceAllUsesWith(
      e.select(e(fold.getLength()) > 0, sums, fold.getInit()));
  fold.erase();
}

bool accel::rescaleExponentials(FoldStageOp fold) {
  std::optional<Rescaling> found = Rescaling::match(fold);
  if (found)
    found->rewrite();
  return found.has_value();
}
