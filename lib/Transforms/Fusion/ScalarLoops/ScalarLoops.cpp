//===- ScalarLoops.cpp - Loops over single elements, as kernels -----------===//
//
// A loop that the host runs pays for a launch or a copy with each element that
// it touches. Here the whole nest becomes one kernel, and the outer loops whose
// turns are independent become its axes. If only inner loops are like that, and
// are long, then the host keeps the loops around them.
//
//===----------------------------------------------------------------------===//

#include "ScalarLoops.h"

#include "Transforms/Prepare/Assertions.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/LoopInvariantCodeMotionUtils.h"

using namespace mlir;
using namespace mlir::accel;

/// The independent turns that are worth a launch of their own.
constexpr int64_t kLeastGpuTurns = 32;
constexpr int64_t kLeastCpuTurns = 4096;

static bool touchesSingleElements(Operation *loop) {
  return holds<KernelOp, ReadOp>(loop) && !holds(loop, [](Operation *op) {
           auto kernel = dyn_cast<KernelOp>(op);
           return kernel
                      ? !isElementwise(kernel) ||
                            !llvm::all_of(
                                kernel.getExtents(),
                                [](Value each) { return isOneInteger(each); })
                      : isa<TraceOp, HasRoutineOp, CallRoutineOp, func::CallOp>(
                            op);
         });
}

static bool hasHostBounds(scf::ForOp loop) {
  return llvm::all_of(
      loop->getOperands().take_front(loop.getNumControlOperands()),
      [&](Value each) {
        return !getKernel(loop).getBody().isAncestor(each.getParentRegion());
      });
}

/// The loop that makes all of a block's accesses to destinations, directly or
/// within one branch.
static scf::ForOp findOnlyLoop(Block &block) {
  auto accesses = llvm::make_filter_range(block, [](Operation &op) {
    return holds<WriteOp, UpdateOp, ReloadOp>(&op);
  });
  if (!llvm::hasSingleElement(accesses))
    return nullptr;
  auto branch = dyn_cast<scf::IfOp>(*accesses.begin());
  if (branch && branch.getElseRegion().empty())
    return findOnlyLoop(*branch.thenBlock());
  return dyn_cast<scf::ForOp>(*accesses.begin());
}

/// Makes that loop a kernel's last axis, if its turns are independent.
static bool addAxis(KernelOp kernel) {
  Block &body = kernel.getBody().front();
  scf::ForOp loop = findOnlyLoop(body);
  if (!loop || !hasHostBounds(loop) || !hasIndependentTurns(loop))
    return false;
  Emitter host(kernel);
  Value index = body.insertArgument(kernel.getExtents().size(),
                                    host.getIndexType(), loop.getLoc());
  kernel.getExtentsMutable().append(countTurns(host, loop));
  Emitter e(loop);
  Int first = e(loop.getLowerBound());
  e.apply(loop.getRegion(), first + e(index).to(first.getType()));
  loop.erase();
  return true;
}

/// Moves to the host what the kernel's rows compute alike, bounds above all.
static void hoistBounds(KernelOp kernel) {
  auto isMovable = [](Operation *op, Region *) {
    return isPure(op) && op->getNumRegions() == 0;
  };
  kernel.walk([&](Operation *holder) {
    if (isa<scf::ForOp, scf::WhileOp, scf::IfOp, KernelOp>(holder))
      moveLoopInvariantCode(
          llvm::to_vector(llvm::make_pointer_range(holder->getRegions())),
          [&](Value value, Region *) {
            return !holder->isAncestor(value.getParentRegion()->getParentOp());
          },
          isMovable, [&](Operation *op, Region *) { op->moveBefore(holder); });
  });
}

/// Python's variables outlive their loops, so many carries are never read.
static void dropDeadCarries(KernelOp kernel) {
  RewritePatternSet patterns(kernel.getContext());
  scf::ForOp::getCanonicalizationPatterns(patterns, kernel.getContext());
  scf::IfOp::getCanonicalizationPatterns(patterns, kernel.getContext());
  SmallVector<Operation *> ops;
  kernel.getBody().walk([&](Operation *op) { ops.push_back(op); });
  (void)applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setScope(&kernel.getBody()).enableFolding(false));
}

/// As a guard, such an assertion would be dropped.
static bool guardsNothing(AssertOp op) {
  Block *block = op->getBlock();
  return block->getTerminator()->getNumOperands() == 0 &&
         std::none_of(op->getIterator(), block->end(),
                      [](Operation &each) { return writesArrays(&each); });
}

/// Whether a kernel of one row has no inner loop that is worth a launch. One
/// whose length the host does not know is taken to be so on a GPU alone.
static Int suitsOneThread(Emitter &e, KernelOp kernel,
                          const TargetInfo &target) {
  int64_t least = target.isGpu ? kLeastGpuTurns : kLeastCpuTurns;
  Int suits = e.boolean(true);
  kernel.walk([&](scf::ForOp loop) {
    if (loop->getParentOp() == kernel || !hasIndependentTurns(loop))
      return;
    Int turns = e.index(1);
    for (scf::ForOp each = loop; each;
         each = llvm::hasSingleElement(each.getOps<scf::ForOp>())
                    ? *each.getOps<scf::ForOp>().begin()
                    : nullptr)
      if (hasHostBounds(each) && isOneInteger(each.getStep()))
        turns = turns.min(least) * countTurns(e, each).min(least);
      else if (target.isGpu)
        turns = e.index(least);
    suits = suits & (turns < least);
  });
  return suits;
}

/// Says whether the host may still run the loop.
static bool fuseNest(Operation *loop, const TargetInfo &target) {
  if (loop->use_empty() || !touchesSingleElements(loop))
    return true;
  SmallVector<Location> origins{NameLoc::get(
      StringAttr::get(loop->getContext(), "loop"), loop->getLoc())};
  loop->walk([&](KernelOp each) { origins.push_back(each.getLoc()); });
  ArrayEmitter e(loop);
  KernelOp kernel;
  std::optional<Values> results;
  auto holder = scf::ExecuteRegionOp::create(e, TypeRange());
  e.define(holder.getRegion(), {}, [&](ValueRange) {
    results = translateLoop(e, loop, kernel);
    return results.value_or(Values());
  });
  if (results)
    dropDeadCarries(kernel);
  if (results && !holds<AssertOp>(kernel, guardsNothing)) {
    kernel->setLoc(fuseOrigins(origins));
    hoistBounds(kernel);
    for (Operation &op : llvm::make_early_inc_range(holder.getOps()))
      if (isPure(&op) && !op.hasTrait<OpTrait::IsTerminator>() &&
          !isa<KernelOp>(op))
        op.moveBefore(holder);
    while (addAxis(kernel))
      ;
    Int suits = kernel.getExtents().empty() ? suitsOneThread(e, kernel, target)
                                            : e.boolean(true);
    turnAssertionsIntoGuards(kernel);
    auto emit = [&] { return e.apply(holder.getRegion(), {}); };
    if (matchPattern(suits, m_One())) {
      loop->replaceAllUsesWith(emit());
      loop->erase();
      holder.erase();
      return false;
    }
    addFastPath(e, suits, loop, loop->getResults(), emit);
  }
  holder.erase();
  return true;
}

void accel::fuseScalarLoops(Operation *root, const TargetInfo &target) {
  SmallVector<Operation *> loops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    bool isLoop = op != root && isa<scf::ForOp, scf::WhileOp>(op);
    if (isLoop)
      loops.push_back(op);
    return isLoop || isa<KernelOp>(op) ? WalkResult::skip()
                                       : WalkResult::advance();
  });
  for (Operation *loop : loops)
    if (fuseNest(loop, target))
      fuseScalarLoops(loop, target);
}
