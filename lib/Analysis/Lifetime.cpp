//===- Lifetime.cpp - Whether an array is still needed --------------------===//

#include "AccDialect/Analysis/Lifetime.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace mlir::accel;

bool accel::runsDuringOrAfter(Operation *user, Operation *op) {
  if (op->isAncestor(user))
    return true;
  for (; op->getBlock(); op = op->getParentOp())
    if (Operation *peer = op->getBlock()->findAncestorOpInBlock(*user))
      return op->isBeforeInBlock(peer);
  return false;
}

bool accel::isOnLoan(OpOperand &use) {
  Value array = use.get();
  Operation *home = array.getParentBlock()->getParentOp();
  auto loop = use.getOwner()->getParentOfType<LoopLikeOpInterface>();
  return (isa<BlockArgument>(array) && isa<func::FuncOp>(home)) ||
         matchPattern(array, m_Constant()) || (loop && !loop->isAncestor(home));
}

bool accel::needsCopy(OpOperand &use) {
  return isOnLoan(use) ||
         llvm::any_of(use.get().getUses(), [&](OpOperand &other) {
           return &other != &use &&
                  runsDuringOrAfter(other.getOwner(), use.getOwner());
         });
}
