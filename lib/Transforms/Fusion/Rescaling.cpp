//===- Rescaling.cpp - A maximum and its exponentials in one pass ---------===//
//
// A sum of `exp(x - M) * w` waits for M, which is as a rule the maximum of x.
// But for any m it is `exp(m - M)` times the sum of `exp(x - m) * w`, and a
// fold can keep that sum for the greatest x that it has seen so far (Milakov
// and Gimelshein, 2018). It then no longer depends on the first fold.
//
// Under a low m, huge weights could overflow where the true sum does not, as
// when x is its own weight and is masked by the least float. So those are
// scaled down, and have a sum of their own.
//
//===----------------------------------------------------------------------===//

#include "Fuser.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Analysis/SliceWalk.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::accel;

bool accel::dependsOnFold(Value value, KernelOp kernel) {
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
/// A fold of tuples of a maximum, and one or two sums for each term.
class Rescaling {
public:
  static std::optional<Rescaling> match(FoldStageOp fold);
  void rewrite();

private:
  explicit Rescaling(FoldStageOp fold) : e(fold), fold(fold) {}

  bool addTerm(Value term);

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
static Values combine(Emitter &e, ValueRange left, ValueRange right,
                      arith::FastMathFlags flags) {
  auto compare = [&](arith::CmpFPredicate predicate) -> Value {
    return arith::CmpFOp::create(e, predicate, left[0], right[0]);
  };
  Value gap =
      math::AbsFOp::create(e, arith::SubFOp::create(e, left[0], right[0]));
  Value scale =
      e(compare(arith::CmpFPredicate::OEQ))
          .select(e.real(gap.getType(), 1),
                  math::ExpOp::create(e, arith::NegFOp::create(e, gap), flags)
                      .getResult());
  Value isLess = compare(arith::CmpFPredicate::OLT);
  Values results{arith::MaximumFOp::create(e, left[0], right[0])};
  for (auto [a, b] : llvm::drop_begin(llvm::zip(left, right))) {
    Values ordered = e.select(isLess, {a, b}, {b, a});
    results.push_back(math::FmaOp::create(e, ordered[0], scale, ordered[1]));
  }
  return results;
}

FoldStageOp accel::foldRescaled(ArrayEmitter &e, Value length, Type type,
                                size_t sums, ArrayEmitter::Reader reader,
                                arith::FastMathFlags flags) {
  Values init = join(e.real(type, -INFINITY), Values(sums, e.zero(type)));
  FoldStageOp fold =
      e.foldStage(length, ValueRange(init).getTypes(), init, reader,
                  [&](ValueRange left, ValueRange right) {
                    return combine(e, left, right, flags);
                  });
  fold.setCommutative(true);
  return fold;
}

void Rescaling::rewrite() {
  Type type = power.getType();
  Value huge = e.real(type, 0x1p64);
  auto read = [&](Int position) {
    IRMapping scope;
    scope.map(Value(fold.getReader().getArgument(0)), Value(position));
    Values fields{copyValue(e, exponent.getLhs(), fold, scope)};
    for (Value weight : weights) {
      if (!weight) {
        fields.push_back(e.real(type, 1));
        continue;
      }
      weight = copyValue(e, weight, fold, scope);
      Value isHuge = arith::CmpFOp::create(
          e, arith::CmpFPredicate::OGT, math::AbsFOp::create(e, weight), huge);
      Value scaled = arith::MulFOp::create(e, weight, e.real(type, 0x1p-64));
      Value zero = e.zero(type);
      fields.append(e.select(isHuge, {zero, scaled}, {weight, zero}));
    }
    return fields;
  };
  size_t count = (2 * weights.size()) - llvm::count(weights, Value());
  FoldStageOp rescaled =
      foldRescaled(e, fold.getLength(), type, count, read, power.getFastmath());

  Value scale = math::ExpOp::create(
      e, arith::SubFOp::create(e, rescaled.getResult(0), exponent.getRhs()),
      power.getFastmath());
  Values sums = fold.getInit();
  unsigned next = 1;
  for (auto [sum, weight] : llvm::zip(sums, weights)) {
    sum = math::FmaOp::create(e, rescaled.getResult(next++), scale, sum);
    if (weight)
      sum = math::FmaOp::create(e, rescaled.getResult(next++),
                                arith::MulFOp::create(e, scale, huge), sum);
  }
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
