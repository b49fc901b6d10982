//===- Moments.cpp - A mean and a variance in one pass --------------------===//
//
// A sum of products of distances from means waits for those means. But for any
// centres p and q, and with the true means a' and b' of n elements,
//
//   sum (a - p)(b - q) = sum (a - a')(b - b') + n (a' - p)(b' - q),
//
// and a fold can keep that last sum together with the means that it has so far
// (Chan, Golub and LeVeque, 1979). It then no longer depends on the first fold.
//
//===----------------------------------------------------------------------===//

#include "Fuser.h"

#include "AccDialect/Analysis/Operator.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::accel;

/// Whether `distance` takes from an element a quotient of the sum of them all.
/// One that is not finite then gives NaN in either form.
static bool isCentred(Value distance, FoldStageOp fold) {
  auto difference = distance.getDefiningOp<arith::SubFOp>();
  auto mean =
      difference ? difference.getRhs().getDefiningOp<arith::DivFOp>() : nullptr;
  auto sum = mean ? mean.getLhs().getDefiningOp<FoldStageOp>() : nullptr;
  if (!sum || sum->getBlock() != fold->getBlock() ||
      mean->getBlock() != fold->getBlock() ||
      !haveSameExtents(sum.getLength(), fold.getLength()))
    return false;
  unsigned field = cast<OpResult>(mean.getLhs()).getResultNumber();
  Emitter e(fold);
  Region summed;
  e.define(summed, {}, [&](ValueRange) {
    return e.apply(sum.getReader(), fold.getReader().getArgument(0));
  });
  return isSum(sum, field) &&
         areEquivalent(getYielded(summed)[field], difference.getLhs());
}

namespace {
/// A fold of tuples of a count, a mean for each distance, and a sum for each
/// product.
class Moments {
public:
  static std::optional<Moments> match(FoldStageOp fold);
  void rewrite();

private:
  explicit Moments(FoldStageOp fold) : e(fold), fold(fold) {}

  template <typename Op>
  Value apply(Value lhs, Value rhs) {
    return Op::create(e, lhs, rhs);
  }
  Values combine(ValueRange left, ValueRange right);
  /// `sum + (a * x) * (b * y)` for each product of `a` and `b` among `gaps`.
  Values addProducts(ValueRange sums, ValueRange gaps, Value x, Value y);

  ArrayEmitter e;
  FoldStageOp fold;
  SetVector<arith::SubFOp> distances;
  SmallVector<std::array<size_t, 2>> products;
};
} // namespace

std::optional<Moments> Moments::match(FoldStageOp fold) {
  Type type = fold->getResult(0).getType();
  if (fold.getInit().empty() || writesArrays(fold) ||
      !isa<Float32Type, Float64Type>(type))
    return std::nullopt;
  Moments moments(fold);
  for (auto [field, term] : llvm::enumerate(getYielded(fold.getReader()))) {
    auto product = term.getDefiningOp<arith::MulFOp>();
    if (!product || term.getType() != type || !isSum(fold, field))
      return std::nullopt;
    for (auto [number, factor] :
         llvm::zip(moments.products.emplace_back(), product->getOperands())) {
      if (!isCentred(factor, fold))
        return std::nullopt;
      auto distance = factor.getDefiningOp<arith::SubFOp>();
      moments.distances.insert(distance);
      number =
          llvm::find(moments.distances, distance) - moments.distances.begin();
    }
  }
  return moments;
}

Values Moments::addProducts(ValueRange sums, ValueRange gaps, Value x,
                            Value y) {
  Values results;
  for (auto [sum, factors] : llvm::zip(sums, products)) {
    Value first = apply<arith::MulFOp>(gaps[factors[0]], x);
    Value second = apply<arith::MulFOp>(gaps[factors[1]], y);
    results.push_back(
        apply<arith::AddFOp>(sum, apply<arith::MulFOp>(first, second)));
  }
  return results;
}

Values Moments::combine(ValueRange left, ValueRange right) {
  Value count = apply<arith::AddFOp>(left[0], right[0]);
  Value share = apply<arith::DivFOp>(right[0], count);
  Values gaps, means, sums;
  for (size_t field : llvm::seq<size_t>(1, left.size())) {
    if (field > distances.size()) {
      sums.push_back(apply<arith::AddFOp>(left[field], right[field]));
      continue;
    }
    gaps.push_back(apply<arith::SubFOp>(right[field], left[field]));
    means.push_back(apply<arith::AddFOp>(
        left[field], apply<arith::MulFOp>(gaps.back(), share)));
  }
  return join(count, means, addProducts(sums, gaps, left[0], share));
}

void Moments::rewrite() {
  Type type = fold->getResult(0).getType();
  Value one = e.real(type, 1);
  // Adding it changes no number, so that an element's own sum costs nothing.
  Values nothing(products.size(), e.real(type, -0.0));
  Values init = join(Values(1 + distances.size(), e.zero(type)), nothing);
  FoldStageOp moments = e.foldStage(
      fold.getLength(), ValueRange(init).getTypes(), init,
      [&](Int position) {
        IRMapping scope;
        scope.map(Value(fold.getReader().getArgument(0)), Value(position));
        Values elements{one};
        for (arith::SubFOp distance : distances)
          elements.push_back(copyValue(e, distance.getLhs(), fold, scope));
        return join(elements, nothing);
      },
      [&](ValueRange left, ValueRange right) { return combine(left, right); });
  moments.setCommutative(true);

  ValueRange totals = moments.getResults();
  Values gaps, sums;
  for (auto [each, mean] : llvm::zip(distances, totals.drop_front()))
    gaps.push_back(apply<arith::SubFOp>(mean, arith::SubFOp(each).getRhs()));
  for (auto [start, sum] :
       llvm::zip(fold.getInit(), totals.take_back(products.size())))
    sums.push_back(apply<arith::AddFOp>(start, sum));
  sums = addProducts(sums, gaps, totals[0], one);
  fold->replaceAllUsesWith(
      e.select(e(fold.getLength()) > 0, sums, fold.getInit()));
  fold.erase();
}

bool accel::trackMoments(FoldStageOp fold) {
  std::optional<Moments> found = Moments::match(fold);
  if (found)
    found->rewrite();
  return found.has_value();
}
