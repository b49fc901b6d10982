//===- Kernels.cpp - Surgery on kernels -----------------------------------===//

#include "Kernels.h"

#include "AccDialect/IR/Fields.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::accel;

bool accel::isSum(FoldStageOp fold, unsigned field) {
  return isa_and_present<arith::AddFOp>(
      getFieldOperator(fold.getCombiner(), field));
}

SmallVector<Operation *> accel::getStages(KernelOp kernel) {
  return llvm::filter_to_vector(
      llvm::make_pointer_range(kernel.getBody().front()), isStage);
}

SmallVector<Operation *> accel::getAllStages(KernelOp kernel) {
  SmallVector<Operation *> stages;
  kernel.walk([&](Operation *op) {
    if (isStage(op))
      stages.push_back(op);
  });
  return stages;
}

Operation *accel::findFirstUser(Operation *op) {
  Operation *first = nullptr;
  for (Operation *user : op->getUsers()) {
    Operation *own = op->getBlock()->findAncestorOpInBlock(*user);
    if (!first || (own != first && own->isBeforeInBlock(first)))
      first = own;
  }
  return first;
}

Values accel::appendDestinations(KernelOp &kernel, ValueRange destinations) {
  Emitter e(kernel);
  Values all = join(kernel.getDestinations(), destinations);
  auto wider =
      KernelOp::create(e, ValueRange(all).getTypes(), kernel.getExtents(), all);
  wider.getBody().takeBody(kernel.getBody());
  kernel->replaceAllUsesWith(wider.getResults().drop_back(destinations.size()));
  kernel.erase();
  kernel = wider;

  Values outs;
  for (Type element : getElementTypes(destinations.getTypes()))
    outs.push_back(
        wider.getBody().addArgument(e.getType<OutType>(element), e.getLoc()));
  return outs;
}

void accel::mergeKernels(KernelOp &host, KernelOp guest,
                         function_ref<void(IRMapping &)> place) {
  if (host->isBeforeInBlock(guest))
    host->moveBefore(guest);
  IRMapping scope;
  scope.map(guest.getOuts(), appendDestinations(host, guest.getDestinations()));
  place(scope);
  guest->replaceAllUsesWith(host.getResults().take_back(guest.getNumResults()));
  guest.erase();
}

Values accel::inlineFunction(Emitter &e, Region &function, ValueRange arguments,
                             IRMapping scope) {
  scope.map(function.getArguments(), arguments);
  auto fold = [&](Operation *copy) {
    Values folded;
    OpBuilder builder(copy);
    if (isa<LinearizeOp, DelinearizeOp>(copy) &&
        succeeded(builder.tryFold(copy, folded)) && !folded.empty()) {
      copy->replaceAllUsesWith(folded);
      copy->erase();
    }
    return folded;
  };
  for (Operation &op : function.front().without_terminator()) {
    Operation *copy = e.clone(op, scope);
    for (Region &region : copy->getRegions())
      region.walk([&](Operation *nested) { fold(nested); });
    scope.map(op.getResults(), fold(copy));
  }
  return llvm::map_to_vector(getYielded(function), [&](Value value) {
    return scope.lookupOrDefault(value);
  });
}

void accel::eraseDeadOps(Block::iterator begin, Block::iterator end) {
  auto ops =
      llvm::to_vector(llvm::make_pointer_range(llvm::make_range(begin, end)));
  for (Operation *op : llvm::reverse(ops))
    if (isOpTriviallyDead(op))
      op->erase();
}

Operation *accel::copyWithOperands(Emitter &e, Operation *op, Operation *outer,
                                   IRMapping &scope) {
  // A depth-first search with its own stack, as a chain can be very long.
  SmallVector<Operation *> stack{op};
  Operation *copy = nullptr;
  while (!stack.empty()) {
    Operation *next = stack.back();
    if (next != op && scope.contains(next->getResult(0))) {
      stack.pop_back();
      continue;
    }
    size_t height = stack.size();
    next->walk([&](Operation *nested) {
      for (Value operand : nested->getOperands())
        if (Operation *source = operand.getDefiningOp();
            source && !scope.contains(operand) && outer->isAncestor(source) &&
            !next->isAncestor(source))
          stack.push_back(source);
    });
    if (stack.size() == height)
      copy = e.clone(*stack.pop_back_val(), scope);
  }
  return copy;
}

Value accel::copyValue(Emitter &e, Value value, Operation *outer,
                       IRMapping &scope) {
  if (Operation *op = value.getDefiningOp();
      op && outer->isProperAncestor(op) && !scope.contains(value))
    copyWithOperands(e, op, outer, scope);
  return scope.lookupOrDefault(value);
}

scf::IfOp accel::addFastPath(Emitter &e, Value condition,
                             ArrayRef<Operation *> slowOps, ValueRange results,
                             function_ref<Values()> fast) {
  Values replaced = results;
  auto branch = scf::IfOp::create(e, results.getTypes(), condition,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard restore(e);
  e.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(e, fast());

  e.setInsertionPointToEnd(branch.elseBlock());
  Operation *yield = scf::YieldOp::create(e, replaced);
  for (Operation *op : slowOps)
    op->moveBefore(yield);
  for (auto [old, value] : llvm::zip(replaced, branch.getResults()))
    old.replaceUsesWithIf(value, [&](OpOperand &use) {
      return !branch->isAncestor(use.getOwner());
    });
  return branch;
}

scf::IfOp accel::joinBranches(scf::IfOp first, scf::IfOp second) {
  if (Operation *user = findFirstUser(first);
      user && user->isBeforeInBlock(second))
    return second;
  Emitter e(second);
  Values results = join(first.getResults(), second.getResults());
  auto both = scf::IfOp::create(e, ValueRange(results).getTypes(),
                                second.getCondition(), /*withElseRegion=*/true);
  for (auto [earlier, later, side] : llvm::zip(
           first->getRegions(), second->getRegions(), both->getRegions())) {
    for (auto [result, own] :
         llvm::zip(first.getResults(), getYielded(earlier)))
      replaceAllUsesInRegionWith(result, own, later);
    for (Block *part : {&earlier.front(), &later.front()})
      side.front().getOperations().splice(side.front().end(),
                                          part->getOperations(), part->begin(),
                                          std::prev(part->end()));
    e.setInsertionPointToEnd(&side.front());
    scf::YieldOp::create(e, join(getYielded(earlier), getYielded(later)));
  }
  for (auto [old, result] : llvm::zip(results, both.getResults()))
    old.replaceAllUsesWith(result);
  second.erase();
  first.erase();

  BitVector unused;
  for (Value result : both.getResults())
    unused.push_back(result.use_empty());
  both.thenYield()->eraseOperands(unused);
  both.elseYield()->eraseOperands(unused);
  return cast<scf::IfOp>(IRRewriter(e).eraseOpResults(both, unused));
}

Int accel::countTurns(Emitter &e, scf::ForOp loop) {
  Int begin = e(loop.getLowerBound());
  Int end = e(loop.getUpperBound());
  Int runs = loop.getUnsignedCmp() ? begin.below(end) : begin < end;
  return runs.select((end - begin).toIndex(), 0).max(0);
}

Location accel::fuseOrigins(ArrayRef<Location> origins) {
  return FusedLoc::get(origins[0].getContext(), origins);
}

Values accel::getEnclosingAxes(Operation *op) {
  Operation *parent = op->getParentOp();
  if (auto kernel = dyn_cast<KernelOp>(parent))
    return Values(kernel.getIndices());
  return join(getEnclosingAxes(parent), op->getBlock()->getArgument(0));
}
