//===- Siblings.cpp - One pass for kernels that read the same array -------===//
//
// Two folds become one fold of a wider tuple. An elementwise kernel moves to
// wherever its sibling visits each element.
//
//===----------------------------------------------------------------------===//

#include "Fuser.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

/// Moves the ops of a function to the emitter, and returns what it yields.
static Values moveFunction(Emitter &e, Region &function, ValueRange arguments) {
  Block &body = function.front();
  for (auto [old, value] : llvm::zip_equal(body.getArguments(), arguments))
    old.replaceAllUsesWith(value);
  e.getBlock()->getOperations().splice(e.getInsertionPoint(),
                                       body.getOperations(), body.begin(),
                                       std::prev(body.end()));
  return getYielded(function);
}

/// Replaces two independent folds by one where the second stands.
static void mergeFolds(FoldStageOp first, FoldStageOp second) {
  ArrayEmitter e(second);
  unsigned count = first.getNumResults();
  bool commutes = llvm::all_of(ArrayRef{first, second}, [](FoldStageOp fold) {
    return fold.getCommutative() || isCommutative(fold.getCombiner());
  });
  bool hasInits = !first.getInit().empty() && !second.getInit().empty();
  Values results = join(first.getResults(), second.getResults());

  FoldStageOp merged = e.foldStage(
      first.getLength(), ValueRange(results).getTypes(),
      hasInits ? join(first.getInit(), second.getInit()) : Values(),
      [&](Int position) {
        Values own = moveFunction(e, first.getReader(), position);
        return join(own, moveFunction(e, second.getReader(), position));
      },
      [&](ValueRange left, ValueRange right) {
        Values own =
            e.apply(first.getCombiner(),
                    join(left.take_front(count), right.take_front(count)));
        return join(
            own, e.apply(second.getCombiner(), join(left.drop_front(count),
                                                    right.drop_front(count))));
      });
  merged.setCommutative(commutes);

  // If one fold has no init then no row is empty, and the other's can wait.
  ValueRange totals = merged.getResults();
  for (FoldStageOp fold : {first, second}) {
    Values own = totals.take_front(fold.getNumResults());
    totals = totals.drop_front(own.size());
    if (!hasInits && !fold.getInit().empty())
      own = e.apply(fold.getCombiner(), join(fold.getInit(), own));
    fold->replaceAllUsesWith(own);
    fold.erase();
  }
}

static bool canMergeFolds(FoldStageOp first, FoldStageOp second) {
  return first && second &&
         haveSameExtents(first.getLength(), second.getLength()) &&
         getStorageSize(first.getResultTypes()) +
                 getStorageSize(second.getResultTypes()) <=
             kMaxMergedTuple;
}

/// Moves what depends on `first` past `second`, unless `second` itself does.
static bool makeAdjacent(Operation *first, Operation *second) {
  SetVector<Operation *> dependent;
  dependent.insert(first);
  for (size_t next = 0; next < dependent.size(); ++next)
    for (Operation *user : dependent[next]->getUsers())
      if (Operation *op = first->getBlock()->findAncestorOpInBlock(*user);
          !second->isBeforeInBlock(op))
        dependent.insert(op);
  if (dependent.contains(second))
    return false;
  SmallVector<Operation *> moved(dependent.getArrayRef().drop_front());
  llvm::sort(moved,
             [](Operation *a, Operation *b) { return b->isBeforeInBlock(a); });
  for (Operation *op : moved)
    op->moveAfter(second);
  return true;
}

void accel::mergeStages(KernelOp kernel) {
  auto folds = llvm::to_vector(kernel.getBody().getOps<FoldStageOp>());
  for (size_t next = 1; next < folds.size(); ++next) {
    if (!canMergeFolds(folds[next - 1], folds[next]) ||
        !makeAdjacent(folds[next - 1], folds[next]))
      continue;
    mergeFolds(folds[next - 1], folds[next]);
    return mergeStages(kernel);
  }
}

/// Whether an offset counts through its axes from zero, with no gaps.
static bool isDense(Value offset) {
  Values extents = llvm::map_to_vector(getIndices(offset), getAxisExtent);
  auto op = offset.getDefiningOp<LinearizeOp>();
  return !llvm::is_contained(extents, Value()) &&
         (!op || haveSameExtents(op.getExtents(), extents));
}

/// Whether merging would leave updates without their private tables. Each
/// destination has its share of shared memory, so two such kernels may merge.
static bool costsTables(KernelOp host, KernelOp guest) {
  auto allowsTables = [](KernelOp kernel) {
    return isElementwise(kernel) &&
           (canPrivatizeUpdates(kernel) || !holds<UpdateOp>(kernel));
  };
  return (canPrivatizeUpdates(host) || canPrivatizeUpdates(guest)) &&
         !(allowsTables(host) && allowsTables(guest));
}

/// Moves an elementwise kernel to a read of the host that visits each element.
static bool absorb(KernelOp &host, ReadOp visit, KernelOp guest, ReadOp own,
                   Origins &origins) {
  // A scan's reader may run twice.
  bool mayRepeat = visit->getParentOfType<ScanStageOp>() != nullptr;
  if (!isElementwise(guest) || host.hasShifts() || costsTables(host, guest) ||
      !isDense(visit.getOffset()) || !isOwnOffset(own.getOffset(), guest) ||
      own->getParentOp() != guest || (mayRepeat && holds<UpdateOp>(guest)) ||
      !enumerates(visit.getOffset(), visit->getBlock(), guest.getExtents()))
    return false;

  origins.merge(host, guest);
  mergeKernels(host, guest, [&](IRMapping &scope) {
    ArrayEmitter e(visit->getBlock()->getTerminator());
    Values arguments = e.delinearize(visit.getOffset(), guest.getExtents());
    for (Value out : guest.getOuts())
      arguments.push_back(scope.lookup(out));
    inlineFunction(e, guest.getBody(), arguments);
  });
  return true;
}

static bool mergeFoldKernels(KernelOp &host, KernelOp guest, Origins &origins) {
  auto getFold = [](KernelOp kernel) {
    SmallVector<Operation *> stages = getStages(kernel);
    return stages.size() == 1 ? dyn_cast<FoldStageOp>(stages[0]) : nullptr;
  };
  if (!haveSameExtents(host.getExtents(), guest.getExtents()) ||
      !canMergeFolds(getFold(host), getFold(guest)))
    return false;
  origins.merge(host, guest);
  mergeKernels(host, guest, [&](IRMapping &scope) {
    Emitter e(host.getBody().front().getTerminator());
    Values arguments(host.getIndices());
    for (Value out : guest.getOuts())
      arguments.push_back(scope.lookup(out));
    moveFunction(e, guest.getBody(), arguments);
  });
  mergeStages(host);
  return true;
}

/// Merges the kernels of two reads. Returns the read that is left, if it did.
static ReadOp merge(ReadOp earlier, ReadOp later, Origins &origins) {
  KernelOp first = getKernel(earlier);
  KernelOp second = getKernel(later);
  Operation *user = findFirstUser(first);
  if ((user && !second->isBeforeInBlock(user)) ||
      first.getNumResults() + second.getNumResults() > kMaxMergedResults)
    return nullptr;
  if (absorb(second, later, first, earlier, origins) ||
      mergeFoldKernels(second, first, origins))
    return later;
  return absorb(first, earlier, second, later, origins) ? earlier : nullptr;
}

void accel::mergeSiblings(ValueRange arrays, Origins &origins) {
  // A read of each kernel that makes a pass over the arrays, block by block.
  llvm::MapVector<Operation *, ReadOp> passes;
  SetVector<Operation *> foldedTwice;
  for (Value array : arrays)
    for (Operation *user : array.getUsers())
      if (auto read = dyn_cast<ReadOp>(user); read && getKernel(read))
        if (read.getArray() == array &&
            readsEachElementOnce(read, read->getBlock())) {
          ReadOp first =
              passes.try_emplace(getKernel(read), read).first->second;
          if (first->getParentOfType<FoldStageOp>() !=
              read->getParentOfType<FoldStageOp>())
            foldedTwice.insert(getKernel(read));
        }
  llvm::MapVector<Block *, SmallVector<ReadOp>> blocks;
  for (auto [kernel, read] : passes)
    blocks[kernel->getBlock()].push_back(read);
  for (Operation *kernel : foldedTwice)
    mergeStages(cast<KernelOp>(kernel));

  // Each kernel looks at the next few, which keeps the time linear.
  constexpr size_t kWindow = 4;
  for (auto &[block, reads] : blocks) {
    llvm::sort(reads, [](ReadOp a, ReadOp b) {
      return getKernel(b)->isBeforeInBlock(getKernel(a));
    });
    SmallVector<ReadOp> later;
    for (ReadOp read : reads) {
      bool isMerged =
          llvm::any_of(llvm::reverse(MutableArrayRef(later).take_back(kWindow)),
                       [&](ReadOp &other) {
                         ReadOp left = merge(read, other, origins);
                         if (left)
                           other = left;
                         return left != nullptr;
                       });
      if (!isMerged)
        later.push_back(read);
    }
  }
}
