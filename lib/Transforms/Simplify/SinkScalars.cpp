//===- SinkScalars.cpp - Keep elements on the device ----------------------===//
//
// Reading an element on the host waits for the device. If only kernels use the
// element, they can read it themselves, along with the little arithmetic that
// the host would have done on it.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Transforms/Passes.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::accel {
#define GEN_PASS_DEF_SINKSCALARS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// Whether `op` is scalar code that each thread could cheaply run again.
static bool isMovable(Operation *op) {
  auto isCostly = [](Operation *nested) {
    return isa<LoopLikeOpInterface>(nested) ||
           !llvm::all_of(nested->getResultTypes(), isElementType);
  };
  return !holds(op, isCostly) && op->getNumResults() > 0 &&
         isMemoryEffectFree(op);
}

/// Lists in order the movable ops that read an element or depend on one that
/// does.
static void collect(Region &region, SetVector<Operation *> &dependent) {
  for (Operation &op : region.getOps()) {
    if (isa<DelayOp, KernelOp>(op))
      continue;
    if (!isMovable(&op)) {
      for (Region &nested : op.getRegions())
        collect(nested, dependent);
      continue;
    }
    auto depends = [&](Operation *nested) {
      return isa<ReadOp>(nested) ||
             llvm::any_of(nested->getOperands(), [&](Value operand) {
               return dependent.contains(operand.getDefiningOp());
             });
    };
    if (holds(&op, depends))
      dependent.insert(&op);
  }
}

static void sink(Operation *op) {
  if (!llvm::all_of(op->getUsers(), getEnclosingArrayOp))
    return;
  llvm::MapVector<Operation *, Operation *> copies;
  for (OpOperand &use : llvm::make_early_inc_range(op->getUses())) {
    // An update's combiner also merges tables, where no row's values exist.
    Operation *user = use.getOwner()->getParentOfType<UpdateOp>();
    user = user ? user : getEnclosingArrayOp(use.getOwner());
    Operation *&copy = copies[user];
    if (!copy)
      copy = OpBuilder(user->getRegion(0)).clone(*op);
    use.set(copy->getResult(cast<OpResult>(use.get()).getResultNumber()));
  }
  op->erase();
}

namespace {
struct SinkScalars : accel::impl::SinkScalarsBase<SinkScalars> {
  void runOnOperation() override {
    SetVector<Operation *> dependent;
    collect(getOperation().getBody(), dependent);
    llvm::for_each(llvm::reverse(dependent), sink);
  }
};
} // namespace
