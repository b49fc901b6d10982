//===- Simplify.cpp - Fold, merge, and drop proven checks -----------------===//
//
// Of upstream's canonical forms this takes only the folders and those of
// `scf.if`. Those of loops assume that an array keeps its extents from one
// iteration to the next, and LLVM will see to the arithmetic.
//
//===----------------------------------------------------------------------===//

#include "Neighbours.h"

#include "AccDialect/Analysis/Bounds.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <unordered_map>

namespace mlir::accel {
#define GEN_PASS_DEF_SIMPLIFY
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

static LogicalResult forwardExtent(tensor::DimOp op,
                                   PatternRewriter &rewriter) {
  std::optional<ValueRange> extents = findExtents(op.getSource());
  std::optional<int64_t> axis = op.getConstantIndex();
  if (!extents || !axis)
    return failure();
  rewriter.replaceOp(op, (*extents)[*axis]);
  return success();
}

/// An extent that is not 1 wins. This is no folder, as it needs the check to
/// have been made.
static LogicalResult settleExtent(BroadcastExtentOp op,
                                  PatternRewriter &rewriter) {
  for (Value extent : op->getOperands())
    if (getConstantIntValue(extent).value_or(1) != 1) {
      rewriter.replaceOp(op, extent);
      return success();
    }
  return failure();
}

template <typename Op>
static LogicalResult cancelTerms(Op op, PatternRewriter &rewriter) {
  Value simpler = op.getType().isIndex() ? cancelIndexTerms(op) : Value();
  if (!simpler)
    return failure();
  rewriter.replaceOp(op, simpler);
  return success();
}

/// Front ends broadcast an axis by `n == 1 ? 0 : i`, which is i if i < n.
static LogicalResult dropStretch(arith::SelectOp op,
                                 PatternRewriter &rewriter) {
  auto test = op.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!op.getType().isIndex() || !isZeroInteger(op.getTrueValue()) || !test ||
      test.getPredicate() != arith::CmpIPredicate::eq ||
      !test.getLhs().getType().isIndex() || !isOneInteger(test.getRhs()) ||
      !isProvenInBounds(op.getFalseValue(), test.getLhs()))
    return failure();
  rewriter.replaceOp(op, op.getFalseValue());
  return success();
}

static void assume(GuardOp op, RewriterBase &rewriter) {
  Value holds = Emitter(op).boolean(true);
  rewriter.modifyOpInPlace(op, [&] { op.getConditionMutable().assign(holds); });
}

static LogicalResult proveBounds(GuardOp op, PatternRewriter &rewriter) {
  auto test = op.getCondition().getDefiningOp<arith::CmpIOp>();
  if (op.getFault() != Fault::Index || !test ||
      test.getPredicate() != arith::CmpIPredicate::ult ||
      !isProvenInBounds(test.getLhs(), test.getRhs()))
    return failure();
  assume(op, rewriter);
  return success();
}

static bool isDefinedBefore(Value first, Value second,
                            DominanceInfo &dominance) {
  if (Operation *definition = second.getDefiningOp())
    return dominance.properlyDominates(first, definition);
  auto argument = dyn_cast<BlockArgument>(first);
  if (first.getParentBlock() == second.getParentBlock())
    return argument &&
           argument.getArgNumber() < cast<BlockArgument>(second).getArgNumber();
  return first.getParentRegion()->isAncestor(second.getParentRegion());
}

/// Once two extents are required to be equal, one can stand for both. Then
/// offsets cancel, and checks can be proven. The requirement moves up to where
/// the later extent is defined, so that arrays made since then gain too.
static void unifyExtents(AssertOp op, DominanceInfo &dominance) {
  auto test = op.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::eq ||
      test->getBlock() != op->getBlock() || test.getLhs() == test.getRhs() ||
      !llvm::all_of(op.getValues(), [&](Value value) {
        return llvm::is_contained(test->getOperands(), value);
      }))
    return;

  Value kept = test.getLhs();
  Value dropped = test.getRhs();
  if (isDefinedBefore(dropped, kept, dominance))
    std::swap(kept, dropped);

  Block *block = op->getBlock();
  Operation *latest = dropped.getDefiningOp();
  if (latest && latest->getBlock() == block)
    test->moveAfter(latest);
  else
    test->moveBefore(&block->front());
  op->moveAfter(test);

  if (getConstantIntValue(dropped))
    std::swap(kept, dropped);
  auto isLater = [&](OpOperand &use) {
    Operation *user = block->findAncestorOpInBlock(*use.getOwner());
    return user && op->isBeforeInBlock(user);
  };
  dropped.replaceUsesWithIf(kept, isLater);
  if (!test->hasOneUse())
    test.getResult().replaceUsesWithIf(Emitter(test).boolean(true), isLater);
}

/// Writes the least of several extents in one way, whatever order they were
/// zipped in, so that equal extents become one value.
static void orderMinimum(arith::MinSIOp op, DominanceInfo &dominance) {
  constexpr size_t kMaxOperands = 32;
  SetVector<Value> operands(llvm::from_range, op->getOperands());
  Values leaves;
  for (size_t next = 0; next < operands.size(); ++next) {
    if (next == kMaxOperands)
      return;
    if (auto nested = operands[next].getDefiningOp<arith::MinSIOp>())
      operands.insert_range(nested->getOperands());
    else
      leaves.push_back(operands[next]);
  }
  llvm::sort(leaves, [&](Value a, Value b) {
    return isDefinedBefore(a, b, dominance);
  });
  Emitter e(op);
  Int least = e(leaves[0]);
  for (Value leaf : ArrayRef(leaves).drop_front())
    least = least.min(leaf);
  op.replaceAllUsesWith(Value(least));
}

/// Hashes what an op does, and the outer values that it does it to.
static size_t hashDeeply(Operation *root) {
  llvm::hash_code hash(0);
  root->walk([&](Operation *op) {
    hash = llvm::hash_combine(hash, op->getName(), op->hashProperties());
    for (Value operand : op->getOperands())
      if (!root->isAncestor(operand.getParentBlock()->getParentOp()))
        hash = llvm::hash_combine(hash, operand);
  });
  return hash;
}

/// Upstream hashes an op without its regions, and so would compare each array
/// with every other of its extents. They are kept from it by a serial number.
static void mergeEqualOps(func::FuncOp function) {
  constexpr StringLiteral kSerial = "serial";
  IRRewriter rewriter(function.getContext());
  int64_t count = 0;
  function.walk([&](Operation *op) {
    if (isa<DelayOp, KernelOp>(op))
      op->setAttr(kSerial, rewriter.getIndexAttr(count++));
  });
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, function);

  std::unordered_map<size_t, SmallVector<Operation *, 1>> seen;
  function.walk([&](Operation *op) {
    if (!op->removeAttr(kSerial))
      return;
    SmallVector<Operation *, 1> &alike = seen[hashDeeply(op)];
    auto *twin = llvm::find_if(alike, [&](Operation *earlier) {
      return dominance.properlyDominates(earlier, op) &&
             OperationEquivalence::isEquivalentTo(
                 earlier, op, OperationEquivalence::IgnoreLocations);
    });
    if (twin == alike.end())
      alike.push_back(op);
    else
      rewriter.replaceOp(op, *twin);
  });
}

namespace {
struct Simplify : accel::impl::SimplifyBase<Simplify> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    for (RegisteredOperationName name : context->getRegisteredOperations())
      if (isa<AccDialect>(name.getDialect()))
        name.getCanonicalizationPatterns(set, context);
    scf::IfOp::getCanonicalizationPatterns(set, context);
    set.add(forwardExtent);
    set.add(settleExtent);
    set.add(proveBounds);
    set.add(dropStretch);
    set.add(cancelTerms<arith::AddIOp>);
    set.add(cancelTerms<arith::SubIOp>);
    addNeighbourPatterns(set);
    patterns = std::move(set);
    return success();
  }

  void foldAndMerge() {
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal().setRegionSimplificationLevel(
        GreedySimplifyRegionLevel::Disabled);
    (void)applyPatternsGreedily(getOperation(), patterns, config);
    mergeEqualOps(getOperation());
  }

  void runOnOperation() override {
    if (!checked) {
      // For the back ends, which then leave the loops in kernels alone too.
      getOperation()->setAttr("unchecked", UnitAttr::get(&getContext()));
      IRRewriter rewriter(&getContext());
      getOperation().walk([&](GuardOp op) {
        if (getEnclosingArrayOp(op))
          assume(op, rewriter);
      });
    }
    // Extents that are one value let a whole chain of tests fold in one round.
    mergeEqualOps(getOperation());
    foldAndMerge();

    SmallVector<AssertOp> assertions;
    getOperation().walk([&](AssertOp op) { assertions.push_back(op); });
    DominanceInfo dominance;
    getOperation().walk([&](arith::MinSIOp op) {
      if (op.getType().isIndex() && !getEnclosingArrayOp(op))
        orderMinimum(op, dominance);
    });
    DenseSet<std::pair<Value, Block *>> required;
    for (AssertOp op : assertions) {
      if (required.insert({op.getCondition(), op->getBlock()}).second)
        unifyExtents(op, dominance);
      else
        op.erase();
    }
    foldAndMerge();
  }

  FrozenRewritePatternSet patterns;
};
} // namespace
