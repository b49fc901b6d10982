//===- HoistInvariants.cpp - Move what does not change out of loops -------===//
//
// A size check must not fail, nor an array be computed, for a loop that never
// runs. So a loop is first put under a test that it runs at least once, and
// then its invariant ops move out in order, checks included.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::accel {
#define GEN_PASS_DEF_HOISTINVARIANTS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

namespace {
/// Finds the extents that a counted loop's arrays keep from turn to turn.
class StableExtents {
public:
  explicit StableExtents(scf::ForOp loop) : loop(loop) {
    for (auto dim : loop.getOps<tensor::DimOp>())
      if (isa<BlockArgument>(dim.getSource()) &&
          !loop.isDefinedOutsideOfLoop(dim.getSource()))
        dims[{dim.getSource(), dim.getConstantIndex().value_or(0)}] = dim;
    for (auto assertion : loop.getOps<AssertOp>())
      if (auto test = assertion.getCondition().getDefiningOp<arith::CmpIOp>();
          test && test.getPredicate() == arith::CmpIPredicate::eq)
        equal.unionSets(test.getLhs(), test.getRhs());
  }

  /// Takes each stable extent from the array that the loop starts with. If the
  /// first turn passes its checks, then each turn yields what it got.
  void replace() {
    SmallVector<tensor::DimOp> stable;
    for (Value extent : dims.values())
      if (auto dim = extent.getDefiningOp<tensor::DimOp>(); isStable(dim))
        stable.push_back(dim);
    ArrayEmitter e(loop);
    for (tensor::DimOp dim : stable) {
      OpOperand *first =
          loop.getTiedLoopInit(cast<BlockArgument>(dim.getSource()));
      Value extent =
          e.getExtents(first->get())[dim.getConstantIndex().value_or(0)];
      dim.replaceAllUsesWith(extent);
      for (Operation *user : loop.getTiedLoopResult(first).getUsers())
        if (auto after = dyn_cast<tensor::DimOp>(user);
            after && after.getConstantIndex() == dim.getConstantIndex())
          after.replaceAllUsesWith(extent);
    }
  }

private:
  bool isStable(tensor::DimOp dim) {
    Value next =
        loop.getTiedLoopYieldedValue(cast<BlockArgument>(dim.getSource()))
            ->get();
    while (auto update = next.getDefiningOp<KernelOp>())
      next = update.getDestinations()[cast<OpResult>(next).getResultNumber()];
    int64_t axis = dim.getConstantIndex().value_or(0);
    std::optional<ValueRange> extents = findExtents(next);
    Value extent = extents ? (*extents)[axis] : dims.lookup({next, axis});
    return extent && equal.isEquivalent(extent, dim);
  }

  scf::ForOp loop;
  llvm::MapVector<std::pair<Value, int64_t>, Value> dims;
  llvm::EquivalenceClasses<Value> equal;
};
} // namespace

/// Whether an op is a size check, or a branch that has no effect but such.
static bool isCheck(Operation *op) {
  return op->getNumResults() == 0 && !holds(op, [](Operation *each) {
           return !isa<AssertOp, scf::IfOp>(each) && !isMemoryEffectFree(each);
         });
}

/// The ops of a loop's region that give the same on each turn, in order.
static SetVector<Operation *> findInvariants(Region &region) {
  SetVector<Operation *> invariants;
  for (Operation &op : region.front().without_terminator()) {
    if (!isMemoryEffectFree(&op) && !isCheck(&op))
      continue;
    auto varies = [&](Operation *nested) {
      return !llvm::all_of(nested->getOperands(), [&](Value operand) {
        Region *home = operand.getParentRegion();
        return home != &region || invariants.contains(operand.getDefiningOp());
      });
    };
    if (!holds(&op, varies))
      invariants.insert(&op);
  }
  return invariants;
}

static bool isWorthHoisting(const SetVector<Operation *> &invariants) {
  return llvm::any_of(
      invariants,
      llvm::IsaPred<DelayOp, KernelOp, AssertOp, scf::IfOp, CallRoutineOp>);
}

static void hoist(Operation *loop, Region &region) {
  for (Operation *op : findInvariants(region))
    op->moveBefore(loop);
}

static void hoistFrom(scf::ForOp loop) {
  StableExtents(loop).replace();
  if (!isWorthHoisting(findInvariants(loop.getRegion()))) {
    // Arithmetic is safe anywhere, as long as its operands get there too.
    for (Operation *op : findInvariants(loop.getRegion()))
      if (op->getNumRegions() == 0 && isSafeToSpeculate(op) &&
          llvm::all_of(op->getOperands(), [&](Value operand) {
            return loop.isDefinedOutsideOfLoop(operand);
          }))
        op->moveBefore(loop);
    return;
  }
  Emitter e(loop);
  Int begin = e(loop.getLowerBound());
  Value end = loop.getUpperBound();
  Value runs = loop.getUnsignedCmp() ? begin.below(end) : begin < end;
  auto branch =
      scf::IfOp::create(e, loop.getResultTypes(), runs, /*addThenBlock=*/true,
                        /*addElseBlock=*/true);
  loop->replaceAllUsesWith(branch);
  e.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(e, loop.getInitArgs());
  e.setInsertionPointToEnd(branch.thenBlock());
  loop->moveBefore(scf::YieldOp::create(e, loop.getResults()));
  hoist(loop, loop.getRegion());
}

static void hoistFrom(scf::WhileOp loop) {
  hoist(loop, loop.getBefore());
  if (!isWorthHoisting(findInvariants(loop.getAfter())))
    return;
  IRRewriter rewriter(loop);
  FailureOr<scf::WhileOp> rotated = scf::wrapWhileLoopInZeroTripCheck(
      loop, rewriter, /*forceCreateCheck=*/true);
  if (succeeded(rotated))
    hoist(*rotated, rotated->getBefore());
}

namespace {
struct HoistInvariants : accel::impl::HoistInvariantsBase<HoistInvariants> {
  void runOnOperation() override {
    SmallVector<Operation *> loops;
    getOperation().walk([&](LoopLikeOpInterface loop) {
      if (!getEnclosingArrayOp(loop))
        loops.push_back(loop);
    });
    for (Operation *loop : loops) {
      if (auto counted = dyn_cast<scf::ForOp>(loop))
        hoistFrom(counted);
      else if (auto open = dyn_cast<scf::WhileOp>(loop))
        hoistFrom(open);
    }
  }
};
} // namespace
