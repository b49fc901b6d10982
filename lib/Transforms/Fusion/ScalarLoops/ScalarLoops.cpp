//===- ScalarLoops.cpp - Loops over single elements, as kernels -----------===//
//
// A loop that the host runs pays for a launch or a copy with each element that
// it touches. Here the whole nest becomes one kernel, and the outer loops whose
// turns are independent become its axes. If only inner loops are like that, and
// are long, then the host keeps the loops around them.
//
// A loop over slices becomes such a nest too, if threads have so little to do
// that a launch for each slice would take longer.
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

/// The elements that one thread gets through in the time of a launch, and in
/// that of a read by the host.
constexpr int64_t kLaunchWork = 32, kReadWork = 128;
/// More threads than these gain nothing, as each walks through memory alone.
constexpr int64_t kMostGpuThreads = 1 << 12, kMostCpuThreads = 8;
constexpr int64_t kMostScratchElements = 1 << 24;

static bool isSingle(KernelOp kernel) {
  return isElementwise(kernel) &&
         llvm::all_of(kernel.getExtents(),
                      [](Value each) { return isOneInteger(each); });
}

static std::optional<Grain> findGrain(Operation *loop) {
  if (!holds<KernelOp, ReadOp>(loop) ||
      holds<TraceOp, HasRoutineOp, CallRoutineOp, func::CallOp>(loop))
    return std::nullopt;
  if (!holds<KernelOp>(loop, std::not_fn(isSingle)))
    return Grain::Elements;
  bool isPlain = !holds<KernelOp>(loop, [](KernelOp kernel) {
    return holds<ScanStageOp, LoopStageOp, RowOpInterface, ShiftOp,
                 LoopLikeOpInterface>(kernel);
  });
  return isPlain ? std::optional(Grain::Slices) : std::nullopt;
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

/// Gives each index of a kernel's last axis its own part of a scratch array.
static void privatize(KernelOp kernel, Value out) {
  unsigned number = cast<BlockArgument>(out).getArgNumber();
  auto alloc = kernel->getOperand(number).getDefiningOp<AllocOp>();
  Emitter e(kernel);
  Int size = e(alloc.getExtents()[0]);
  alloc.getExtentsMutable().assign(
      size.min(kMostScratchElements + 1) *
      e(kernel.getExtents().back()).min(kMostScratchElements + 1));
  alloc->moveBefore(kernel);
  for (Operation *access : out.getUsers()) {
    e.setInsertionPoint(access);
    OpOperand &offset = access->getOpOperand(isa<UpdateOp>(access) ? 2 : 1);
    offset.set(size * kernel.getIndices().back() + offset.get());
  }
}

/// Makes that loop a kernel's last axis, if its turns are independent.
static bool addAxis(KernelOp kernel, ValueRange scratch) {
  Block &body = kernel.getBody().front();
  scf::ForOp loop = findOnlyLoop(body);
  if (!loop || !hasHostBounds(loop) || !hasIndependentTurns(loop, scratch))
    return false;
  Emitter host(kernel);
  Value index = body.insertArgument(kernel.getExtents().size(),
                                    host.getIndexType(), loop.getLoc());
  kernel.getExtentsMutable().append(countTurns(host, loop));
  for (Value out : scratch)
    privatize(kernel, out);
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
static Int suitsOneThread(Emitter &e, KernelOp kernel, ValueRange scratch,
                          const TargetInfo &target) {
  int64_t least = target.isGpu ? kLeastGpuTurns : kLeastCpuTurns;
  Int suits = e.boolean(true);
  kernel.walk([&](scf::ForOp loop) {
    if (loop->getParentOp() == kernel || !hasIndependentTurns(loop, scratch))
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

/// Whether a nest's kernels are so small, for so many threads, that these
/// should run them. A slice of unknown length is taken to be a thread's share
/// of the largest array that is read.
static Int suitsSlices(ArrayEmitter &e, Operation *loop,
                       const Translation &nest, const TargetInfo &target) {
  KernelOp made = nest.kernel;
  bool waits = target.isGpu && holds<ReadOp>(loop, [](ReadOp read) {
                 return !getKernel(read);
               });
  if (made.getExtents().empty() && !waits)
    return e.boolean(false);
  Int threads = e.product(made.getExtents()).max(1);
  Int most = threads.min(target.isGpu ? kMostGpuThreads : kMostCpuThreads) *
             (waits ? kReadWork : kLaunchWork);
  auto isKnown = [&](Value value) {
    return !loop->isAncestor(value.getParentRegion()->getParentOp());
  };
  Int share = e.index(1);
  for (Value array : getInputs(loop))
    if (isArrayType(array.getType()))
      share = share.max(e.product(e.getExtents(array)) / threads);

  Int suits = e(nest.fits);
  auto require = [&](const Values &extents) {
    Int work = llvm::all_of(extents, isKnown) ? e.index(1) : share;
    for (Value extent : llvm::make_filter_range(extents, isKnown))
      work = work.min(most + 1) * e(extent).min(most + 1);
    suits = suits & (work <= most);
  };
  loop->walk([&](KernelOp kernel) {
    require(kernel.getExtents());
    for (Operation *stage : getAllStages(kernel)) {
      Values extents = kernel.getExtents();
      for (Operation *op = stage; op != kernel; op = op->getParentOp())
        if (isStage(op))
          extents.push_back(getStageLength(op));
      require(extents);
    }
  });
  return suits;
}

/// Says whether the host may still run the loop.
static bool fuseNest(Operation *loop, Grain grain, const TargetInfo &target) {
  if (loop->use_empty() || findGrain(loop) != grain)
    return true;
  SmallVector<Location> origins{NameLoc::get(
      StringAttr::get(loop->getContext(), "loop"), loop->getLoc())};
  loop->walk([&](KernelOp each) { origins.push_back(each.getLoc()); });
  ArrayEmitter e(loop);
  std::optional<Translation> nest;
  OwningOpRef<scf::ExecuteRegionOp> holder =
      scf::ExecuteRegionOp::create(e, TypeRange());
  e.define(holder->getRegion(), {}, [&](ValueRange) {
    nest = translateLoop(e, loop);
    return nest ? nest->results : Values();
  });
  if (!nest)
    return true;
  KernelOp kernel = nest->kernel;
  dropDeadCarries(kernel);
  if (holds<AssertOp>(kernel, guardsNothing))
    return true;

  kernel->setLoc(fuseOrigins(origins));
  hoistBounds(kernel);
  while (addAxis(kernel, nest->scratch))
    ;
  for (Operation &op : llvm::make_early_inc_range(holder->getOps()))
    if (isPure(&op) && !op.hasTrait<OpTrait::IsTerminator>() &&
        !isa<KernelOp, AllocOp>(op))
      op.moveBefore(*holder);
  Int suits = grain == Grain::Slices ? suitsSlices(e, loop, *nest, target)
                                     : e(nest->fits);
  for (Value array : kernel.getDestinations().take_back(nest->scratch.size()))
    suits = suits & (e((*findExtents(array))[0]) <= kMostScratchElements);
  if (kernel.getExtents().empty())
    suits = suits & suitsOneThread(e, kernel, nest->scratch, target);
  if (matchPattern(suits, m_Zero()))
    return true;
  turnAssertionsIntoGuards(kernel);
  auto emit = [&] { return e.apply(holder->getRegion(), {}); };
  if (!matchPattern(suits, m_One())) {
    addFastPath(e, suits, loop, loop->getResults(), emit);
    return true;
  }
  loop->replaceAllUsesWith(emit());
  loop->erase();
  return false;
}

void accel::fuseScalarLoops(Operation *root, Grain grain,
                            const TargetInfo &target) {
  SmallVector<Operation *> loops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    bool isLoop = op != root && isa<scf::ForOp, scf::WhileOp>(op);
    if (isLoop)
      loops.push_back(op);
    return isLoop || isa<KernelOp>(op) ? WalkResult::skip()
                                       : WalkResult::advance();
  });
  for (Operation *loop : loops)
    if (fuseNest(loop, grain, target))
      fuseScalarLoops(loop, grain, target);
}
