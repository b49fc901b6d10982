//===- Neighbours.cpp - Index arithmetic that stays on an axis ------------===//
//
// A slice of a padded array comes to the same reads as a stencil's tap, and so
// does an index that a program clamps or wraps by hand. With `i` on an axis of
// extent `n`, each of these becomes an `acc.neighbour`:
//
//   max(i - 1, 0)    min(i + 1, n - 1)    (i + 1) mod n
//   min(p, 2n - 2 - p), for p = (i + 1) mod (2n - 2)
//   if 0 <= i + 1 < n then x[i + 1] else c
//
// Their checks can then be proven, and the back ends know them for stencils.
//
//===----------------------------------------------------------------------===//

#include "Neighbours.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Bounds.h"
#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// An index, a short way from where it is on its axis.
struct Step {
  static std::optional<Step> match(Value moved);

  /// Whether the axis ends so many places after `bound`.
  bool endsAt(Value bound, int64_t beyond = 0) const {
    return getDistance(bound, extent) == beyond;
  }
  Value emit(OpBuilder &builder, Location loc, Edge edge) const {
    return distance == 0 ? index
                         : NeighbourOp::create(builder, loc, index, distance,
                                               extent, edge);
  }

  Value index, extent;
  int64_t distance;
};

struct Modulo {
  static std::optional<Modulo> match(Value value);

  Step dividend;
  Value divisor;
};
} // namespace

static Value dropConstantTerms(Value value) {
  while (isa_and_present<arith::AddIOp, arith::SubIOp>(value.getDefiningOp()) &&
         getConstantIntValue(value.getDefiningOp()->getOperand(1)))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

std::optional<Step> Step::match(Value moved) {
  if (!moved.getType().isIndex() ||
      (moved.getDefiningOp() && !getEnclosingArrayOp(moved.getDefiningOp())))
    return std::nullopt;
  Value index = dropConstantTerms(moved);
  Value extent = getAxisExtent(index);
  if (auto split = index.getDefiningOp<DelinearizeOp>())
    extent = split.getExtents()[cast<OpResult>(index).getResultNumber()];
  std::optional<int64_t> distance = getDistance(index, moved);
  if (!extent || !distance || std::abs(*distance) > kMaxShift)
    return std::nullopt;
  return Step{index, extent, *distance};
}

std::optional<Modulo> Modulo::match(Value value) {
  if (auto guard = value.getDefiningOp<GuardOp>();
      guard && guard.getFault() == Fault::Division)
    value = getYielded(guard.getBody())[0];
  auto sum = value.getDefiningOp<arith::AddIOp>();
  if (!sum || !sum->hasAttr(kModulo))
    return std::nullopt;
  auto remainder = sum.getLhs().getDefiningOp<arith::RemSIOp>();
  auto correction = sum.getRhs().getDefiningOp<arith::SelectOp>();
  std::optional<Step> dividend =
      remainder && correction ? Step::match(remainder.getLhs()) : std::nullopt;
  if (!dividend)
    return std::nullopt;
  return Modulo{*dividend, correction.getTrueValue()};
}

/// Both `arith.maxsi` and `arith.minsi`. Zero bounds every axis, so this waits
/// until fusion has found the one that an index stays on.
template <typename Op>
static LogicalResult matchClamp(Op op, PatternRewriter &rewriter) {
  constexpr bool kIsUpper = std::is_same_v<Op, arith::MinSIOp>;
  if (!op->template getParentOfType<KernelOp>())
    return failure();
  for (unsigned side : {0, 1}) {
    Value moved = op->getOperand(side);
    Value bound = op->getOperand(1 - side);
    auto within = moved.getDefiningOp<NeighbourOp>();
    std::optional<Step> step =
        within ? Step{within, within.getExtent(), 0} : Step::match(moved);
    if (!step || !(kIsUpper ? step->endsAt(bound, 1) : isZeroInteger(bound)))
      continue;
    bool mayCross = kIsUpper == (step->distance > 0);
    rewriter.replaceOp(
        op, mayCross ? step->emit(rewriter, op.getLoc(), Edge::Clamp) : moved);
    return success();
  }
  return failure();
}

/// The check of the divisor goes too, as an axis with an index is not empty.
template <typename Op>
static LogicalResult matchWrap(Op op, PatternRewriter &rewriter) {
  std::optional<Modulo> modulo =
      op->getNumResults() == 1 ? Modulo::match(op->getResult(0)) : std::nullopt;
  auto guard = dyn_cast<GuardOp>(op->getParentOp());
  if (!modulo || !modulo->dividend.endsAt(modulo->divisor) ||
      (guard && guard.getFault() == Fault::Division))
    return failure();
  rewriter.replaceOp(op,
                     modulo->dividend.emit(rewriter, op.getLoc(), Edge::Wrap));
  return success();
}

/// Whether `period` is `max(2 * extent - 2, 1)`.
static bool isMirrorPeriod(Value period, Value extent) {
  if (std::optional<int64_t> known = getConstantIntValue(extent))
    return getConstantIntValue(period) == std::max<int64_t>(2 * *known - 2, 1);
  auto atLeast = period.getDefiningOp<arith::MaxSIOp>();
  if (!atLeast || !isOneInteger(atLeast.getRhs()))
    return false;
  auto twice =
      dropConstantTerms(atLeast.getLhs()).getDefiningOp<arith::MulIOp>();
  return twice && getDistance(twice.getLhs(), extent) == 0 &&
         getConstantIntValue(twice.getRhs()) == 2 &&
         getDistance(atLeast.getLhs(), twice) == 2;
}

static LogicalResult matchMirror(arith::MinSIOp op, PatternRewriter &rewriter) {
  std::optional<Modulo> phase = Modulo::match(op.getLhs());
  auto rest = op.getRhs().getDefiningOp<arith::SubIOp>();
  if (!phase || !rest || rest.getLhs() != phase->divisor ||
      rest.getRhs() != op.getLhs() ||
      !isMirrorPeriod(phase->divisor, phase->dividend.extent))
    return failure();
  rewriter.replaceOp(op,
                     phase->dividend.emit(rewriter, op.getLoc(), Edge::Mirror));
  return success();
}

/// Lists the steps of a condition that only tests them to be on their axes.
static bool findTested(Value condition,
                       llvm::SmallMapVector<Value, Step, 4> &tested) {
  if (auto both = condition.getDefiningOp<arith::AndIOp>())
    return tested.size() < kMaxRank && findTested(both.getRhs(), tested) &&
           findTested(both.getLhs(), tested);
  auto test = condition.getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::ult)
    return false;
  std::optional<Step> step = Step::match(test.getLhs());
  return step && step->endsAt(test.getRhs()) &&
         tested.try_emplace(test.getLhs(), *step).second;
}

/// A branch that knows an axis only by a tested step is as safe at the nearest
/// cell of that axis, and so can run regardless.
static LogicalResult matchPadding(scf::IfOp op, PatternRewriter &rewriter) {
  llvm::SmallMapVector<Value, Step, 4> tested;
  if (op.getNumResults() == 0 || !findTested(op.getCondition(), tested) ||
      !isSafeToSpeculate(op.getElseRegion()) ||
      !llvm::all_of(op.getThenRegion().getOps(), [](Operation &each) {
        return isa<ReadOp>(each) || isSafeToSpeculate(&each);
      }))
    return failure();
  auto countTests = [&](Value index) {
    return llvm::count_if(
        tested.values(), [&](const Step &step) { return step.index == index; });
  };
  Operation *array = getEnclosingArrayOp(op);
  for (Value input : getInputs(op)) {
    std::optional<Step> step = Step::match(input);
    if (input != op.getCondition() &&
        array->isAncestor(input.getParentBlock()->getParentOp()) &&
        (!step || countTests(step->index) != (tested.contains(input) ? 1 : 0)))
      return failure();
  }

  Emitter e(op.getLoc(), rewriter);
  IRMapping scope;
  scope.map(op.getCondition(), Value(e.boolean(true)));
  Int isOutside = e.boolean(false);
  for (auto [moved, step] : tested) {
    scope.map(moved, step.emit(e, op.getLoc(), Edge::Clamp));
    isOutside = isOutside | e(scope.lookup(moved)).ne(moved);
  }
  Values inside = e.apply(op.getThenRegion(), {}, scope);
  rewriter.replaceOp(
      op, e.select(isOutside, e.apply(op.getElseRegion(), {}), inside));
  return success();
}

void accel::addNeighbourPatterns(RewritePatternSet &patterns) {
  patterns.add(matchClamp<arith::MaxSIOp>);
  patterns.add(matchClamp<arith::MinSIOp>);
  patterns.add(matchWrap<arith::AddIOp>);
  patterns.add(matchWrap<GuardOp>);
  patterns.add(matchMirror);
  patterns.add(matchPadding);
}
