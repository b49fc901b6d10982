//===- Fallbacks.cpp - Several passes, where one would be slower ----------===//
//
// Fusing stages costs parallelism. Only one block can share a row that has
// several stages, and only one thread runs a stage inside a stage. Whether that
// matters depends on extents that are known only at run time.
//
//===----------------------------------------------------------------------===//

#include "Fallbacks.h"

#include "Fuser.h"

#include "AccDialect/Analysis/AccessPattern.h"

using namespace mlir;
using namespace mlir::accel;

/// The indices of the kernel and the positions of the stages around `op`.
static Values getEnclosingAxes(Operation *op) {
  Operation *parent = op->getParentOp();
  if (auto kernel = dyn_cast<KernelOp>(parent))
    return Values(kernel.getIndices());
  return join(getEnclosingAxes(parent), op->getBlock()->getArgument(0));
}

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

void accel::addFallback(KernelOp kernel, const TargetInfo &target) {
  // The turns of a loop stage cannot part.
  if (holds<LoopStageOp>(kernel))
    return;
  SmallVector<Operation *> stages = getAllStages(kernel);
  if (stages.empty() || (stages.size() == 1 && !isa<MapStageOp>(stages[0])))
    return;

  Emitter e(kernel);
  SmallVector<Operation *> shared = getStages(kernel);
  bool needsWholeRows = shared.size() > 1 || isa<MapStageOp>(shared[0]);
  bool isAcross = AccessPattern(kernel).runsAcrossRows();
  Int rows = e.product(kernel.getExtents());
  Int suits = e.boolean(true);
  for (Operation *stage : stages) {
    Int length = e(getStageLength(stage));
    if (stage->getParentOp() != kernel)
      suits = suits & suitsOneThread(e, stage, target);
    else if (needsWholeRows)
      suits = suits & (isAcross ? target.suitsWholeColumns(rows, length)
                                : target.suitsWholeRows(rows, length));
  }

  addFastPath(e, suits, kernel.getOperation(), kernel.getResults(),
              [&]() -> Values { return e.clone(*kernel)->getResults(); });
  // A CPU would divide for each element, and lose its sums in f64.
  if (target.isGpu)
    mergeMoments(kernel);
  stages = getAllStages(kernel);
  if (!isa<MapStageOp>(stages.back()))
    stages.pop_back();
  llvm::for_each(stages, extractStage);
}
