//===- Coordinates.cpp - Pairs of points that are never stored ------------===//
//
// The distances of all pairs of points are a fold over their coordinates, and a
// fold's result is stored unless it is read just once. In a plane or in space
// that fold is a few instructions, and the pairs far outnumber the points.
//
// So where the fold is that short, it is unrolled into each fold that reads it.
// If such a reader gives a value for each coordinate, as a sum of forces does,
// its coordinates become the fields of one tuple, which share the distance.
//
// The count of coordinates is not known yet. Those past it repeat the last one
// and are masked, so they fold away when extents are bound.
//
//===----------------------------------------------------------------------===//

#include "Fuser.h"
#include "Pairs.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Analysis/SliceAnalysis.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int kMostCoordinates = 4;

/// The folds in a kernel that a value is computed from.
static SmallVector<FoldStageOp> findFolds(Value value, KernelOp kernel) {
  BackwardSliceOptions options(
      [&](Operation *op) { return kernel->isProperAncestor(op); });
  options.inclusive = options.omitBlockArguments = true;
  options.omitUsesFromAbove = false;
  SetVector<Operation *> slice;
  SmallVector<FoldStageOp> folds;
  if (succeeded(getBackwardSlice(value, &slice, options)))
    for (Operation *op : slice)
      op->walk([&](FoldStageOp fold) { folds.push_back(fold); });
  return folds;
}

/// A sum of narrow floats stays a fold, which will be widened.
static bool combinesPoints(FoldStageOp fold) {
  auto isFresh = [](ReadOp read) {
    return readsEachElementOnce(read, read->getBlock());
  };
  return isFromHost(fold.getLength(), getKernel(fold)) &&
         getConstantIntValue(fold.getLength()).value_or(1) <=
             kMostCoordinates &&
         holds<ReadOp>(fold) && !holds<ReadOp>(fold, isFresh) &&
         !writesArrays(fold) && isSafeToSpeculate(fold.getCombiner()) &&
         estimateWork(fold.getReader()) * kMostCoordinates <= kMostPairWork &&
         llvm::none_of(fold.getResultTypes(), [](Type field) {
           return field.isF16() || field.isBF16();
         });
}

static void unroll(FoldStageOp fold) {
  Emitter e(fold);
  Int count = e(fold.getLength());
  Values total = fold.getInit();
  for (int coordinate : llvm::seq(kMostCoordinates)) {
    Values next = e.apply(fold.getReader(), (count - 1).min(coordinate));
    if (!total.empty())
      next = e.apply(fold.getCombiner(), join(total, next));
    total = coordinate == 0 ? next : e.select(count > coordinate, next, total);
  }
  fold->replaceAllUsesWith(total);
  fold.erase();
}

/// Replaces a kernel by one that does all of an axis in each row.
static KernelOp unroll(KernelOp kernel, unsigned axis) {
  ArrayEmitter e(kernel);
  Values extents = kernel.getExtents();
  Int count = e(extents[axis]);
  extents.erase(extents.begin() + axis);
  auto body = [&](ValueRange index, ValueRange outs) {
    for (int coordinate : llvm::seq(kMostCoordinates)) {
      IRMapping scope;
      scope.map(kernel.getBody().getArguments(),
                join(index.take_front(axis), (count - 1).min(coordinate),
                     index.drop_front(axis), outs));
      for (Operation &op : kernel.getBody().front().without_terminator()) {
        if (isa<WriteOp>(op))
          e.when(count > coordinate, [&] { e.clone(op, scope); });
        else
          e.clone(op, scope);
      }
    }
  };
  KernelOp unrolled = e.kernel(extents, kernel.getDestinations(), body);
  kernel.erase();
  mergeStages(unrolled);
  return unrolled;
}

namespace {
/// The results of a kernel that are pairs, and what reads them.
class PointPairs {
public:
  explicit PointPairs(KernelOp source) : source(source) {
    for (OpResult result : source->getResults())
      add(result);
  }
  void addFastPaths();

private:
  void add(OpResult result);
  /// The axis of coordinates along which a read repeats, if any. Fails if it
  /// repeats along another, or is not a fold's.
  FailureOr<Value> findRepeats(Operation *user, Value length) const;
  Int isShort(Emitter &e) const {
    return (e(count) - 1).below(kMostCoordinates);
  }
  /// The `model` is a copy of the source with its folds unrolled.
  scf::IfOp addFastReader(KernelOp reader, Value axis, KernelOp model);
  scf::IfOp addFastSource(KernelOp model);

  KernelOp source;
  Value count;
  SetVector<OpResult> pairs;
  SetVector<FoldStageOp> folds;
  llvm::MapVector<KernelOp, Value> readers;
  int64_t reads = 0;
};
} // namespace

FailureOr<Value> PointPairs::findRepeats(Operation *user, Value length) const {
  auto read = dyn_cast<ReadOp>(user);
  KernelOp kernel = getKernel(user);
  if (!read || !kernel || kernel->getBlock() != source->getBlock() ||
      !isa<FoldStageOp>(read->getParentOp()) ||
      !llvm::all_of(getAllStages(kernel), llvm::IsaPred<FoldStageOp>))
    return failure();
  SmallPtrSet<Value, 8> known = getDeterminedBy(read.getOffset());
  Values ignored = llvm::filter_to_vector(getEnclosingAxes(read), [&](Value x) {
    return !known.contains(x) && getConstantIntValue(getAxisExtent(x)) != 1;
  });
  if (ignored.empty())
    return Value();
  bool writesLast = llvm::all_of(kernel.getOps(), [](Operation &op) {
    return isa<WriteOp>(op) || !writesArrays(&op);
  });
  if (ignored.size() > 1 || !writesLast ||
      !llvm::is_contained(kernel.getIndices(), ignored[0]) ||
      !haveSameExtents(getAxisExtent(ignored[0]), length))
    return failure();
  return ignored[0];
}

void PointPairs::add(OpResult result) {
  WriteOp write = findWrite(result);
  SmallVector<FoldStageOp> own;
  if (write && source.getDestinations()[result.getResultNumber()]
                   .getDefiningOp<AllocOp>())
    own = findFolds(write.getValue(), source);
  if (own.empty() || reads + result.getNumUses() >= kAssumedReuse)
    return;
  Value length = count ? count : own[0].getLength();
  if (!llvm::all_of(own, [&](FoldStageOp fold) {
        return combinesPoints(fold) &&
               haveSameExtents(fold.getLength(), length);
      }))
    return;

  llvm::MapVector<KernelOp, Value> all = readers;
  for (Operation *user : result.getUsers()) {
    FailureOr<Value> axis = findRepeats(user, length);
    if (failed(axis))
      return;
    Value &unrolled = all[getKernel(user)];
    unrolled = unrolled ? unrolled : *axis;
  }
  count = length;
  readers = all;
  reads += result.getNumUses();
  pairs.insert(result);
  folds.insert_range(own);
}

scf::IfOp PointPairs::addFastReader(KernelOp reader, Value axis,
                                    KernelOp model) {
  Emitter e(reader);
  return addFastPath(
      e, isShort(e), reader.getOperation(), reader.getResults(), [&] {
        auto copy = cast<KernelOp>(e.clone(*reader));
        e.setLoc(fuseOrigins({source.getLoc(), reader.getLoc()}));
        copy->setLoc(e.getLoc());
        SmallVector<ReadOp> own;
        copy.walk([&](ReadOp read) { own.push_back(read); });
        for (ReadOp read : own)
          if (auto array = dyn_cast<OpResult>(read.getArray());
              array && pairs.contains(array))
            recompute(read,
                      findWrite(model->getResult(array.getResultNumber())));
        if (axis)
          copy = unroll(copy, cast<BlockArgument>(axis).getArgNumber());
        return Values(copy.getResults());
      });
}

/// It leaves the pairs empty.
scf::IfOp PointPairs::addFastSource(KernelOp model) {
  ArrayEmitter e(source);
  SmallVector<Operation *> slow;
  for (OpResult result : pairs) {
    OpOperand &destination =
        source.getDestinationsMutable()[result.getResultNumber()];
    slow.push_back(e.clone(*destination.get().getDefiningOp()));
    destination.set(slow.back()->getResult(0));
  }
  slow.push_back(source);
  return addFastPath(e, isShort(e), slow, source.getResults(), [&] {
    Values arrays = model.getDestinations();
    for (OpResult result : pairs) {
      auto type = cast<RankedTensorType>(result.getType());
      auto extents = llvm::map_to_vector(type.getShape(), [&](int64_t extent) {
        return Value(e.index(std::max<int64_t>(extent, 0)));
      });
      unsigned number = result.getResultNumber();
      arrays[number] = e.allocate(type, extents, "it stands in for pairs")[0];
      getOnlyWrite(model.getOuts()[number]).erase();
    }
    if (pairs.size() == arrays.size())
      return arrays;
    model.getDestinationsMutable().assign(arrays);
    return Values(e.clone(*model)->getResults());
  });
}

void PointPairs::addFastPaths() {
  if (readers.empty())
    return;
  IRMapping scope;
  OwningOpRef<KernelOp> model =
      cast<KernelOp>(Emitter(source).clone(*source, scope));
  for (FoldStageOp fold : folds)
    unroll(cast<FoldStageOp>(scope.lookup(fold.getOperation())));
  // A minimum must find itself among the distances that are computed again.
  if (reads > 1 || pairs.size() < source.getNumResults())
    roundStrictly(*model);
  SmallVector<scf::IfOp> branches;
  for (auto [reader, axis] : readers)
    branches.push_back(addFastReader(reader, axis, *model));
  llvm::sort(branches,
             [](scf::IfOp a, scf::IfOp b) { return a->isBeforeInBlock(b); });
  // Where the pairs are stored, later rules can then see all who use them.
  scf::IfOp joined = addFastSource(*model);
  for (scf::IfOp next : branches)
    joined = joinBranches(joined, next);
}

void accel::fusePointPairs(Operation *root) {
  SmallVector<KernelOp> kernels;
  root->walk([&](KernelOp kernel) { kernels.push_back(kernel); });
  for (KernelOp kernel : kernels)
    PointPairs(kernel).addFastPaths();
}
