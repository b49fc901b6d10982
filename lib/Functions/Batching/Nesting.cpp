//===- Nesting.cpp - Ops on arrays inside scalar functions ----------------===//
//
// A map of such a function is a batch of it, so the inner ops gain the outer
// axes. The user's own loops and branches stay within a thread, as does the
// function of any other op.
//
//===----------------------------------------------------------------------===//

#include "Nesting.h"

#include "Batcher.h"

#include "AccDialect/IR/Array/Delayer.h"

using namespace mlir;
using namespace mlir::accel;

bool accel::holdsArrayOps(Operation *op) {
  return holds(op, [&](Operation *each) {
    return each != op &&
           (isCollective(each) || llvm::any_of(each->getResults(), isArray));
  });
}

bool accel::isNesting(Operation *op) {
  return op->getNumRegions() > 0 && isCollective(op) &&
         (holdsArrayOps(op) || holds<AssertOp>(op));
}

void accel::hoistInvariants(Operation *op) {
  auto isOuter = [&](Value value) {
    return !op->isAncestor(value.getParentRegion()->getParentOp());
  };
  for (Region &region : op->getRegions())
    for (Operation &each : llvm::make_early_inc_range(region.getOps()))
      if (!each.hasTrait<OpTrait::IsTerminator>() &&
          llvm::all_of(getSources(&each), isOuter))
        each.moveBefore(op);
}

/// A batch over each axis that `index` does not have yet.
static Values batchOver(ArrayBuilder &e, Operation *op, ValueRange extents,
                        ValueRange index) {
  if (extents.empty()) {
    Values arguments = index;
    if (!isa<GenerateOp>(op))
      arguments = llvm::map_to_vector(op->getOperands(), [&](Value array) {
        return e.readAt(array, index);
      });
    return e.apply(op->getRegion(0), arguments);
  }
  auto batch =
      VmapOp::create(e, e.getArrayTypes(extents.size(), op->getResultTypes()),
                     e.enumerate(extents[0]));
  e.define(batch.getBody(), e.getIndexType(), [&](ValueRange position) {
    return batchOver(e, op, extents.drop_front(), join(index, position));
  });
  Values results = expandBatch(e, batch);
  batch.erase();
  return results;
}

LogicalResult accel::flatten(Operation *op) {
  if (holdsArrayOps(op))
    hoistInvariants(op);
  SmallVector<Operation *> control;
  op->walk<WalkOrder::PreOrder>([&](Operation *each) {
    if (!isa<scf::ForOp, scf::WhileOp, scf::IfOp>(each) ||
        !holdsArrayOps(each) ||
        llvm::any_of(join(each->getOperands(), each->getResults()), isArray) ||
        !canSerialize(each))
      return WalkResult::advance();
    control.push_back(each);
    return WalkResult::skip();
  });
  llvm::for_each(control, serialize);

  bool isScalar = !holdsArrayOps(op) && canSerialize(op);
  if (isScalar || !isa<MapOp, ZipWithOp, GenerateOp>(op)) {
    if (!canSerialize(op))
      return emitError(op->getLoc())
             << "the function of '" << op->getName()
             << "' can use only those ops on arrays that store nothing, such "
                "as maps, slices and folds; compute the rest with a map "
                "beforehand";
    serialize(op);
    return success();
  }

  Delayer checker(op);
  Values extents = cast<ExtentsOpInterface>(op).inferExtents(checker);
  ArrayBuilder e(op);
  for (auto [old, value] :
       llvm::zip(op->getResults(), batchOver(e, op, extents, {})))
    old.replaceAllUsesWith(
        e.recast(isArray(value) ? value : e.fill({}, value), old.getType()));
  op->erase();
  return success();
}
