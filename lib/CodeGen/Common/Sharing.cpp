//===- Sharing.cpp - Which stages threads can share -----------------------===//

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/CodeGen/Plan.h"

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
