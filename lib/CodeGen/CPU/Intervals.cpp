//===- Intervals.cpp - Loops that test their own counters -----------------===//
//
// A concatenation, a pad and a stencil of slices each branch on an index. LLVM
// would vectorise that with masks, if at all. But the branch is taken on an
// interval of the innermost loop, so that interval gets a loop of its own.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::accel;

constexpr StringLiteral kOverIndices = "over_indices";
/// Sums of numbers up to this do not wrap.
constexpr int64_t kFar = int64_t{1} << 60;
/// A loop is split into at most two to this power.
constexpr int kDeepest = 2;

void accel::loopOverIndices(Emitter &e, Int begin, Int end,
                            function_ref<void(Int)> body) {
  e.loop(begin, end, 1, [&](Int index) {
    e.getBlock()->getParentOp()->setAttr(kOverIndices, e.getUnitAttr());
    body(index);
  });
}

/// By how much a value exceeds the counter, if that is a constant.
static std::optional<int64_t> findDistance(Value value, scf::ForOp loop) {
  if (value == loop.getInductionVar())
    return 0;
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::SubIOp>(op) ||
      op->getOperand(0) != loop.getInductionVar())
    return std::nullopt;
  std::optional<int64_t> by = getConstantIntValue(op->getOperand(1));
  if (!by || *by < -kFar || *by > kFar)
    return std::nullopt;
  return isa<arith::AddIOp>(op) ? *by : -*by;
}

namespace {
/// Turns of a loop on which a condition holds.
struct Interval {
  Int begin, end;
  /// Whether they are its first ones, and it holds on no others.
  bool isPrefix = false;
};
} // namespace

static std::optional<Interval> findInterval(Emitter &e, Value condition,
                                            scf::ForOp loop) {
  Int begin = e(loop.getLowerBound()), end = e(loop.getUpperBound());
  if (loop.isDefinedOutsideOfLoop(condition))
    return Interval{begin, e(condition).select(end, begin)};
  if (auto both = condition.getDefiningOp<arith::AndIOp>()) {
    std::optional<Interval> left = findInterval(e, both.getLhs(), loop),
                            right = findInterval(e, both.getRhs(), loop);
    if (!left || !right)
      return std::nullopt;
    return Interval{left->begin.max(right->begin), left->end.min(right->end)};
  }
  auto test = condition.getDefiningOp<arith::CmpIOp>();
  std::optional<int64_t> distance =
      test ? findDistance(test.getLhs(), loop) : std::nullopt;
  if (!distance || !loop.isDefinedOutsideOfLoop(test.getRhs()))
    return std::nullopt;
  end = end.min(e(test.getRhs()).clamp(-2 * kFar, 2 * kFar) - *distance);
  if (test.getPredicate() == arith::CmpIPredicate::slt)
    return Interval{begin, end, /*isPrefix=*/true};
  if (test.getPredicate() == arith::CmpIPredicate::ult)
    return Interval{begin.max(-*distance), end};
  return std::nullopt;
}

/// Replaces each branch on a condition by the side that it takes.
static void decide(Value condition, bool holds) {
  for (Operation *user : llvm::to_vector(condition.getUsers())) {
    auto branch = dyn_cast<scf::IfOp>(user);
    if (!branch || branch->getBlock() != condition.getParentBlock())
      continue;
    if (Block *side = holds ? branch.thenBlock() : branch.elseBlock()) {
      branch->replaceAllUsesWith(side->getTerminator()->getOperands());
      branch->getBlock()->getOperations().splice(
          branch->getIterator(), side->getOperations(), side->begin(),
          std::prev(side->end()));
    }
    branch.erase();
  }
}

/// The turns before the interval and those after it share the old loop.
static void goAround(Emitter &e, scf::ForOp loop, scf::ForOp inner) {
  e.loop(e.index(0), e.index(2), 1, [&](Int side) {
    Int isFirst = side.eq(0);
    loop.setLowerBound(
        isFirst.select(loop.getLowerBound(), e(inner.getUpperBound())));
    loop.setUpperBound(
        isFirst.select(inner.getLowerBound(), e(loop.getUpperBound())));
    loop->moveBefore(e.getBlock(), e.getInsertionPoint());
    e.when(isFirst,
           [&] { inner->moveBefore(e.getBlock(), e.getInsertionPoint()); });
  });
}

static void hoistInvariants(scf::ForOp loop) {
  auto isOuter = [&](Value each) { return loop.isDefinedOutsideOfLoop(each); };
  for (Operation &op :
       llvm::make_early_inc_range(loop.getBody()->without_terminator()))
    if (isa<arith::ArithDialect>(op.getDialect()) && isSafeToSpeculate(&op) &&
        llvm::all_of(op.getOperands(), isOuter))
      op.moveBefore(loop);
}

static void split(scf::ForOp loop, int depth) {
  if (depth == kDeepest)
    return;
  hoistInvariants(loop);
  Emitter e(loop);
  for (auto branch : loop.getOps<scf::IfOp>()) {
    Value condition = branch.getCondition();
    std::optional<Interval> interval = findInterval(e, condition, loop);
    if (!interval || loop.isDefinedOutsideOfLoop(condition))
      continue;
    Int begin = interval->begin.min(loop.getUpperBound());
    Int end = interval->end.max(begin);
    IRMapping scope;
    auto inner = cast<scf::ForOp>(e.clone(*loop, scope));
    inner.setLowerBound(begin);
    inner.setUpperBound(end);
    decide(scope.lookup(condition), /*holds=*/true);
    if (interval->isPrefix) {
      loop.setLowerBound(end);
      decide(condition, /*holds=*/false);
      split(loop, depth + 1);
    } else {
      goAround(e, loop, inner);
    }
    return split(inner, depth + 1);
  }
}

void accel::splitLoops(Operation *task) {
  SmallVector<scf::ForOp> loops;
  task->walk([&](scf::ForOp loop) {
    auto isInner = [&](LoopLikeOpInterface each) { return each != loop; };
    if (loop->removeAttr(kOverIndices) &&
        !holds<LoopLikeOpInterface>(loop, isInner) && holds<scf::IfOp>(loop))
      loops.push_back(loop);
  });
  for (scf::ForOp loop : loops)
    split(loop, /*depth=*/0);
}
