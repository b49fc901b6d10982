//===- Sharing.cpp - Which work of a kernel threads can share -------------===//

#include "AccDialect/Analysis/Sharing.h"

#include "AccDialect/Analysis/Access.h"

using namespace mlir;
using namespace mlir::accel;

bool accel::isSharedStage(Operation *op) {
  Operation *parent = op->getParentOp();
  if (!isStage(op) || !(isa<KernelOp>(parent) ||
                        (isa<LoopStageOp>(parent) && isSharedStage(parent))))
    return false;
  return isFromHost(getStageLength(op), op->getParentOfType<KernelOp>());
}

SmallVector<Operation *> accel::getSharedStages(KernelOp kernel) {
  SmallVector<Operation *> stages;
  kernel.walk([&](Operation *op) {
    if (!isa<LoopStageOp>(op) && isSharedStage(op))
      stages.push_back(op);
  });
  return stages;
}

Operation *accel::getSplittableStage(KernelOp kernel) {
  SmallVector<Operation *> stages = getSharedStages(kernel);
  bool isAlone = stages.size() == 1 && stages[0]->getParentOp() == kernel;
  return isAlone && !isa<MapStageOp>(stages[0]) ? stages[0] : nullptr;
}

Int accel::getLongestStage(Emitter &e, KernelOp kernel) {
  SetVector<Value> lengths(
      llvm::from_range,
      llvm::map_range(getSharedStages(kernel), getStageLength));
  Int longest = lengths.empty() ? e.index(0) : e(lengths.front());
  for (Value length : lengths)
    longest = longest.max(length);
  return longest;
}

SmallVector<Region *> accel::getSharedFunctions(KernelOp kernel) {
  SmallVector<Region *> functions;
  for (Operation *stage : getSharedStages(kernel))
    for (Region &region : stage->getRegions())
      if (!isCombiner(&region))
        functions.push_back(&region);
  if (functions.empty())
    functions.push_back(&kernel.getBody());
  return functions;
}

bool accel::canPrivatizeUpdates(KernelOp kernel) {
  return !kernel.getOps<UpdateOp>().empty() &&
         !holds<UpdateOp>(kernel, [&](UpdateOp op) {
           return op->getParentOp() != kernel || op.getUnique() ||
                  op.getCombiner().empty();
         });
}
