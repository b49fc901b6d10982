//===- InPlace.cpp - Updates that read what they replace ------------------===//
//
// What an update needs of the old array has been stored beforehand, since
// another row might overwrite it. A row's own target is safe from that, so the
// row can reload it.
//
//===----------------------------------------------------------------------===//

#include "InPlace.h"

#include "Kernels.h"

#include "AccDialect/Analysis/Lifetime.h"
#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

/// The elementwise kernel that makes an array for this read alone.
static KernelOp findMaker(ReadOp read, KernelOp kernel) {
  auto maker = read.getArray().getDefiningOp<KernelOp>();
  if (!maker || maker->getBlock() != kernel->getBlock() ||
      !maker->hasOneUse() || maker.getNumResults() != 1 ||
      !isElementwise(maker) || holds<ReloadOp>(maker) ||
      !maker.getDestinations()[0].getDefiningOp<AllocOp>() ||
      !haveSameExtents(maker.getExtents(), kernel.getExtents()) ||
      !isOwnOffset(read.getOffset(), kernel))
    return nullptr;
  WriteOp write = getOnlyWrite(maker.getOuts()[0]);
  if (!write || write->getParentOp() != maker ||
      !isOwnOffset(write.getOffset(), maker))
    return nullptr;

  // An array that is consumed in between would then have to be copied.
  auto isConsumed = [&](ReadOp source) {
    return llvm::any_of(source.getArray().getUsers(), [&](Operation *user) {
      return user != kernel && !isa<ReadOp>(user) &&
             runsDuringOrAfter(user, maker) && runsDuringOrAfter(kernel, user);
    });
  };
  return holds<ReadOp>(maker, isConsumed) ? nullptr : maker;
}

static void takeIn(KernelOp kernel, UpdateOp update, ReadOp read,
                   KernelOp maker) {
  Emitter e(read);
  Operation *previous = read->getPrevNode();
  IRMapping scope;
  scope.map(maker.getIndices(), kernel.getIndices());
  Value element =
      copyValue(e, getOnlyWrite(maker.getOuts()[0]).getValue(), maker, scope);

  auto old = llvm::filter_to_vector(
      kernel.getDestinations()[0].getUsers(),
      [&](Operation *user) { return kernel->isProperAncestor(user); });
  auto isTarget = [&](Operation *user) {
    return isa<ReadOp>(user) &&
           areEquivalent(cast<ReadOp>(user).getOffset(), update.getOffset());
  };
  if (old.empty() || !llvm::all_of(old, isTarget))
    return eraseDeadOps(previous ? std::next(previous->getIterator())
                                 : e.getBlock()->begin(),
                        read->getIterator());

  read.replaceAllUsesWith(element);
  read.erase();
  for (Operation *user : old) {
    e.setInsertionPoint(user);
    user->replaceAllUsesWith(ReloadOp::create(e, user->getResult(0).getType(),
                                              kernel.getOuts()[0],
                                              user->getOperand(1)));
    user->erase();
  }
  kernel->setLoc(fuseOrigins({maker.getLoc(), kernel.getLoc()}));
  maker.erase();
}

void accel::updateInPlace(KernelOp kernel) {
  auto update = dyn_cast_if_present<UpdateOp>(
      kernel.getBody().front().getTerminator()->getPrevNode());
  if (!update || !update.getUnique() ||
      !matchPattern(update.getCondition(), m_One()) ||
      kernel.getNumResults() != 1 || !kernel.getOuts()[0].hasOneUse() ||
      !isElementwise(kernel))
    return;
  auto reads =
      llvm::filter_to_vector(kernel.getOps<ReadOp>(), [&](ReadOp read) {
        return read.getArray() != kernel.getDestinations()[0];
      });
  for (ReadOp read : reads)
    if (KernelOp maker = findMaker(read, kernel))
      takeIn(kernel, update, read, maker);
}
