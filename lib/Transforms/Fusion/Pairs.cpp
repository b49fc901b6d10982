//===- Pairs.cpp - Folds that never store a contraction's pairs -----------===//
//
// A contraction's result is as a rule stored if a fold would compute it again
// for each of its own results. But tiles can share it. So this tries computing
// all that follows from the pairs in the last kernel that needs them, and keeps
// that kernel if it is a contraction itself.
//
//===----------------------------------------------------------------------===//

#include "Pairs.h"

#include "AccDialect/Analysis/Contraction.h"
#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

/// The kernels from a contraction to the last that uses its pairs.
using Group = SmallVector<KernelOp>;

static bool isIn(const Group &group, Operation *op) {
  return llvm::is_contained(group, dyn_cast_if_present<KernelOp>(op));
}

WriteOp accel::findWrite(OpResult result) {
  auto kernel = cast<KernelOp>(result.getOwner());
  WriteOp write = getOnlyWrite(kernel.getOuts()[result.getResultNumber()]);
  std::optional<ValueRange> extents = findExtents(result);
  if (!write || !extents ||
      holds<ScanStageOp, LoopStageOp, ShiftOp, ReloadOp>(kernel) ||
      holds<RowOpInterface, UpdateOp>(kernel) ||
      !enumerates(write.getOffset(), write->getBlock(), *extents))
    return nullptr;
  return std::ranges::is_permutation(getIndices(write.getOffset()),
                                     getEnclosingAxes(write))
             ? write
             : nullptr;
}

void accel::recompute(ReadOp read, WriteOp write) {
  ArrayEmitter e(read);
  Values axes = getIndices(write.getOffset());
  IRMapping scope;
  scope.map(axes, e.delinearize(read.getOffset(),
                                llvm::map_to_vector(axes, getAxisExtent)));
  read.replaceAllUsesWith(
      copyValue(e, write.getValue(), getKernel(write), scope));
  read.erase();
}

/// Computes in a kernel what it reads of a group's results.
static LogicalResult expandReads(KernelOp kernel, const Group &group) {
  constexpr int kMostReads = 32;
  for (int count = 0; count < kMostReads; ++count) {
    ReadOp read;
    holds<ReadOp>(kernel, [&](ReadOp each) {
      read = isIn(group, each.getArray().getDefiningOp()) ? each : nullptr;
      return read != nullptr;
    });
    if (!read)
      return success();
    WriteOp write = findWrite(cast<OpResult>(read.getArray()));
    if (!write)
      return failure();
    recompute(read, write);
    kernel.walk([&](WriteOp copied) {
      if (!llvm::is_contained(kernel.getOuts(), copied.getOut()))
        copied.erase();
    });
  }
  return failure();
}

/// Moves what is the same at all positions out of each fold, inner folds too.
static void hoistFromFolds(KernelOp kernel) {
  for (Operation *stage : getAllStages(kernel))
    for (Operation &op : llvm::make_early_inc_range(
             getReader(stage).front().without_terminator()))
      if (!writesArrays(&op) && llvm::none_of(getInputs(&op), [&](Value input) {
            return input.getParentBlock() == op.getBlock();
          }))
        op.moveBefore(stage);
}

static void eraseDeadCode(KernelOp kernel) {
  kernel.walk([](Block *block) { eraseDeadOps(block->begin(), block->end()); });
}

/// Whether tiles pay. A chain's keep its inner fold and its columns whole.
static Int suitsTiles(Emitter &e, const Contraction &c) {
  constexpr int64_t kFewest = 32, kFewestPairs = 1 << 12;
  Int rows = c.count(e, c.sides[Contraction::kRows]);
  Int length = e(c.getStage().getLength());
  Int depth = e((c.inner ? c.inner : c.fold).getLength());
  Int suits = (rows.min(length) >= kFewest) & (rows * length >= kFewestPairs) &
              (depth > 0);
  if (!c.inner)
    return suits;
  Int columns = c.count(e, c.sides[Contraction::kColumns]);
  return suits & (depth.max(columns) <= Contraction::kLongestInner);
}

static LogicalResult fuse(const Group &group, bool wantsSoftmax) {
  KernelOp last = group.back();
  if (!llvm::all_of(getAllStages(last), llvm::IsaPred<FoldStageOp>) ||
      llvm::any_of(last.getDestinations(), [&](Value array) {
        return isIn(group, array.getDefiningOp());
      }))
    return failure();
  Emitter e(last);
  OwningOpRef<KernelOp> trial = cast<KernelOp>(e.clone(*last));
  if (failed(expandReads(*trial, group)))
    return failure();
  hoistFromFolds(*trial);
  eraseDeadCode(*trial);
  if (wantsSoftmax && failed(mergeSoftmax(*trial)))
    return failure();
  eraseDeadCode(*trial);
  std::optional<Contraction> c = Contraction::find(*trial);
  bool isLogSum = wantsSoftmax && c && c->outer &&
                  c->outer.getNumResults() == 2 &&
                  c->fold.getResultTypes()[0].isF32();
  if (!isLogSum && !(c && c->inner))
    return failure();

  SmallVector<Operation *> slow;
  for (KernelOp kernel : group) {
    for (OpOperand &destination : kernel.getDestinationsMutable())
      if (auto alloc = destination.get().getDefiningOp<AllocOp>();
          alloc && kernel != last) {
        slow.push_back(e.clone(*alloc));
        destination.set(slow.back()->getResult(0));
      }
    slow.push_back(kernel);
  }
  KernelOp fused = trial.release();
  fused->setLoc(fuseOrigins(
      llvm::map_to_vector(group, [](KernelOp each) { return each.getLoc(); })));
  addFastPath(e, suitsTiles(e, *c), slow, last.getResults(), [&]() -> Values {
    fused->moveBefore(e.getInsertionBlock(), e.getInsertionPoint());
    return fused.getResults();
  });
  return success();
}

/// Adds the kernels that use the group's results, and tries it whenever nothing
/// else uses any but the last one's.
static Group fuseFrom(KernelOp source, bool wantsSoftmax) {
  constexpr size_t kMostKernels = 8;
  Group group{source};
  while (group.size() < kMostKernels) {
    Operation *next = nullptr;
    bool isClosed = true;
    for (KernelOp kernel : group)
      for (Operation *user : kernel->getUsers())
        if (Operation *own = source->getBlock()->findAncestorOpInBlock(*user);
            !isIn(group, own)) {
          isClosed &= kernel == group.back();
          next = !next || own->isBeforeInBlock(next) ? own : next;
        }
    if (group.size() > 1 && isClosed && succeeded(fuse(group, wantsSoftmax)))
      return group;
    if (!isa_and_present<KernelOp>(next))
      break;
    group.push_back(cast<KernelOp>(next));
  }
  return {};
}

void accel::fusePairs(Operation *root) {
  Group kernels;
  root->walk([&](KernelOp kernel) { kernels.push_back(kernel); });
  DenseSet<Operation *> taken;
  // A softmax has the most to gain, so it chooses first.
  for (bool wantsSoftmax : {true, false})
    for (KernelOp kernel : kernels)
      if (!taken.contains(kernel) && Contraction::find(kernel))
        taken.insert_range(fuseFrom(kernel, wantsSoftmax));
}
