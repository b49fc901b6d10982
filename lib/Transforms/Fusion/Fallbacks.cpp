//===- Fallbacks.cpp - Several passes, where one would be slower ----------===//
//
// Fusing stages costs parallelism. Only one block can share a row that has
// several stages, and only one thread runs a stage inside a stage. Whether that
// matters depends on extents that are known only at run time.
//
//===----------------------------------------------------------------------===//

#include "Fallbacks.h"

#include "Axes.h"
#include "Fuser.h"

#include "AccDialect/Analysis/AccessPattern.h"
#include "AccDialect/Analysis/Contraction.h"
#include "AccDialect/Transforms/Passes.h"

namespace mlir::accel {
#define GEN_PASS_DEF_ADDFALLBACKS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

static Values getExtents(ValueRange axes) {
  return llvm::map_to_vector(axes, getAxisExtent);
}

void accel::extractStage(Operation *stage) {
  KernelOp kernel = getKernel(stage);
  auto map = dyn_cast<MapStageOp>(stage);
  Values axes =
      getEnclosingAxes(map ? map.getBody().front().getTerminator() : stage);
  Values extents = getExtents(axes);

  ArrayEmitter e(kernel);
  SmallVector<Type> types;
  for (Type field : stage->getResultTypes())
    types.push_back(RankedTensorType::get(
        SmallVector<int64_t>(axes.size(), ShapedType::kDynamic), field));
  e.setLoc(stage->getLoc());
  Values temporaries =
      e.allocate(types, extents, "one kernel would be slower at these extents");
  e.setLoc(kernel.getLoc());

  // The stage takes along the destinations that it writes.
  Values taken, destinations;
  for (auto [out, destination] :
       llvm::zip(kernel.getOuts(), kernel.getDestinations()))
    if (llvm::any_of(out.getUsers(), [&](Operation *user) {
          return stage->isAncestor(user);
        })) {
      taken.push_back(out);
      destinations.push_back(destination);
    }
  size_t count = taken.size();
  KernelOp extracted = e.kernel(
      extents, join(destinations, temporaries),
      [&](ValueRange index, ValueRange outs) {
        IRMapping scope;
        scope.map(axes, index);
        scope.map(taken, outs);
        if (!map) {
          Operation *copy = copyWithOperands(e, stage, kernel, scope);
          return e.write(copy->getResults(), outs.drop_front(count),
                         e.linearize(index, extents));
        }
        for (Operation &op : map.getBody().front().without_terminator())
          copyWithOperands(e, &op, kernel, scope);
      });
  // A kernel's handles stand where its destinations do among its operands.
  for (auto [out, result] : llvm::zip(taken, extracted.getResults()))
    kernel->setOperand(cast<BlockArgument>(out).getArgNumber(), result);

  e.setInsertionPoint(stage);
  if (!map)
    stage->replaceAllUsesWith(e.read(extracted.getResults().drop_front(count),
                                     e.linearize(axes, extents)));
  stage->erase();
}

/// Whether a stage reads elements that nothing else in the kernel reads. One
/// thread reads those from memory far more slowly than a warp does.
static bool readsFreshData(Operation *stage) {
  return holds<ReadOp>(stage, [](ReadOp read) {
    return readsEachElementOnce(read, read->getBlock());
  });
}

static Int suitsOneThread(Emitter &e, Operation *stage,
                          const TargetInfo &target) {
  Int threads = e.product(getExtents(getEnclosingAxes(stage)));
  return target.suitsOneThread(threads, e(getStageLength(stage)),
                               /*isCached=*/!readsFreshData(stage));
}

/// Whether its stages keep the device busy, and go through memory in order.
static Int suitsFusedStages(Emitter &e, KernelOp kernel,
                            const TargetInfo &target) {
  constexpr int64_t kNegligible = 1 << 14;
  SmallVector<Operation *> shared = getStages(kernel);
  bool hasMap = llvm::any_of(shared, llvm::IsaPred<MapStageOp>);
  AccessPattern pattern(kernel);
  Int rows = e.product(kernel.getExtents());
  Int suits = e.boolean(true);
  for (Operation *stage : getAllStages(kernel)) {
    Int length = e(getStageLength(stage));
    if (stage->getParentOp() != kernel)
      suits = suits & suitsOneThread(e, stage, target);
    else if (hasMap && pattern.hasCrossedStages())
      suits = suits & (rows * length <= kNegligible);
    else if (hasMap || shared.size() > 1)
      suits = suits &
              (pattern.runsAcrossRows() ? target.suitsWholeColumns(rows, length)
                                        : target.suitsWholeRows(rows, length));
  }
  return suits;
}

/// Whether the later stages find a row on the chip. If all of them are folds,
/// one pass is quicker even beside a row that barely stays there.
static Int staysOnChip(Emitter &e, KernelOp kernel, const TargetInfo &target) {
  constexpr int64_t kSpareBytes = 4096;
  int64_t room = kernel.getOps<MapStageOp>().empty()
                     ? target.sharedBytes / 4
                     : target.sharedBytes - kSpareBytes;
  int64_t bytes =
      std::max<int64_t>(AccessPattern(kernel).countStreamedBytes(), 1);
  return getLongestStage(e, kernel) <= room / bytes;
}

/// Returns whether there is a fold less.
static bool mergeDependentFolds(KernelOp kernel) {
  size_t count = getStages(kernel).size();
  while (llvm::any_of(llvm::to_vector(kernel.getOps<FoldStageOp>()),
                      [](FoldStageOp fold) {
                        return trackMoments(fold) || rescaleExponentials(fold);
                      }))
    mergeStages(kernel);
  return getStages(kernel).size() < count;
}

/// If only some extents suit a kernel, makes it the first branch of an `scf.if`
/// whose second runs its stages one by one.
static void addFallback(KernelOp kernel, const TargetInfo &target) {
  SmallVector<Operation *> stages = getAllStages(kernel);
  // The turns of a loop stage cannot part.
  if (holds<LoopStageOp>(kernel) || stages.empty() ||
      (stages.size() == 1 && !isa<MapStageOp>(stages[0])))
    return;
  if (std::optional<Contraction> c = Contraction::find(kernel);
      c && (c->inner || c->getStage()->hasAttr(kRescales)))
    return;

  Emitter e(kernel);
  Int suits = suitsFusedStages(e, kernel, target);
  KernelOp fused;
  scf::IfOp branch = addFastPath(e, suits, kernel.getOperation(),
                                 kernel.getResults(), [&]() -> Values {
                                   fused = cast<KernelOp>(e.clone(*kernel));
                                   return fused.getResults();
                                 });
  // A CPU would pay more for the arithmetic, and lose its sums in f64.
  if (target.isGpu && mergeDependentFolds(kernel)) {
    e.setInsertionPoint(branch);
    branch.getConditionMutable().assign(suits & staysOnChip(e, fused, target));
  }
  stages = getAllStages(kernel);
  if (!isa<MapStageOp>(stages.back()))
    stages.pop_back();
  llvm::for_each(stages, extractStage);
  llvm::for_each(branch.elseBlock()->getOps<KernelOp>(), orderAxes);
}

namespace {
struct AddFallbacks : accel::impl::AddFallbacksBase<AddFallbacks> {
  using Base::Base;

  void runOnOperation() override {
    getOperation().walk(unrollWindow);
    SmallVector<KernelOp> kernels;
    getOperation().walk([&](KernelOp kernel) { kernels.push_back(kernel); });
    for (KernelOp kernel : kernels) {
      orderAxes(kernel);
      addFallback(kernel, TargetInfo::get(target));
    }
  }
};
} // namespace
