//===- Profile.cpp - How many elements a thread can take ------------------===//

#include "Profile.h"

#include "CodeGen/Common/Updates.h"
#include "CodeGen/GPU/Device/Lines.h"
#include "CodeGen/Plan/Planner.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int64_t kLongRunBytes = 64;
constexpr int kMostNarrowItems = 32;

Int accel::updatesWholeLines(Planner &p) {
  constexpr int64_t kShortestLine = 8;
  DelinearizeOp split = p.pattern.getSplit();
  if (!split || !canPrivatizeUpdates(p.kernel))
    return p.boolean(false);
  Strides strides(*split->getBlock(), split.getIndices().back());
  for (auto update : p.kernel.getOps<UpdateOp>())
    if (!getNativeKind(update) || !strides[update.getOffset()].isUnit())
      return p.boolean(false);
  return p(split.getExtents().back()) >= kShortestLine;
}

int64_t accel::countHeldBytes(TypeRange types) {
  int64_t bytes = 0;
  for (Type type : llvm::make_filter_range(types, isElementType))
    bytes += std::max(getStorageSize(type), kWordBytes);
  return bytes;
}

/// An operator that may fail or loop needs a branch around it.
int64_t accel::estimateBranching(Region &combiner) {
  constexpr int64_t kBranchingWork = 128;
  return isSafeToSpeculate(combiner) ? 0 : kBranchingWork;
}

Profile::Profile(const Planner &p) : unrollBudget(p.tuning[kUnrollBudget]) {
  if (p.stages.empty())
    addAccesses(KernelOp(p.kernel).getBody().front());
  for (Operation *stage : p.stages)
    addStage(stage);
}

Profile::Profile(const Planner &p, Region &function)
    : unrollBudget(p.tuning[kUnrollBudget]) {
  addAccesses(function.front());
}

void Profile::addAccesses(Block &block) {
  Strides strides(block);
  int64_t loaded = 0;
  int64_t repeated = 0;
  SmallPtrSet<Value, 4> arrays;
  std::optional<Lines> lines = Lines::find(block);
  auto addStream = [&](Type element) {
    narrowest = std::min(narrowest, getStorageSize(element));
    widest = std::max(widest, getStorageSize(element));
  };
  for (auto read : block.getOps<ReadOp>()) {
    if (strides.isInvariant(read) || (lines && lines->isInvariant(read)))
      continue;
    if (strides[read.getOffset()].isUnit() || (lines && lines->isStream(read)))
      addStream(read.getType());
    else
      hasScatteredReads = true;
    if (lines && !strides[read.getOffset()].isUnit() &&
        readsEachElementOnce(read, &block))
      lineLength = lines->getLength();
    // What is read again and again is in the cache, and need not be in flight.
    if (readsEachElementOnce(read, &block)) {
      int64_t bytes = getStorageSize(read.getType());
      loaded += bytes;
      repeated += arrays.insert(read.getArray()).second ? 0 : bytes;
    }
  }
  // So is most of what a map reads of further slices of one array.
  if (lines && !hasScatteredReads && isa<KernelOp>(block.getParentOp()))
    loaded -= repeated;
  for (Operation &op : block) {
    auto write = dyn_cast<WriteOp>(op);
    bool isFlat = write && strides[write.getOffset()].isUnit();
    if (!isFlat && !(lines && lines->isLineStore(&op)))
      continue;
    addStream(op.getOperand(0).getType());
    if (!isFlat)
      lineLength = lines->getLength();
  }
  streamsMemory |= loaded > 0;
  work += estimateWork(*block.getParent());
  // Loads are in flight together, but need not outlast their arrival.
  heldBytes = std::max(heldBytes, loaded / 2);
}

void Profile::addStage(Operation *stage) {
  addAccesses(getReader(stage).front());
  if (isa<MapStageOp>(stage))
    return;
  Region &combiner = getCombiner(stage);
  work += 2 * estimateWork(combiner) + estimateBranching(combiner);
  int64_t held = countHeldBytes(getYielded(getReader(stage)).getTypes());
  if (auto fold = dyn_cast<FoldStageOp>(stage)) {
    keepsOrder |= !fold.getCommutative() && !isCommutative(combiner);
    // A fold uses its elements up as they arrive.
    held /= 4;
  }
  // A writer needs room too, for what it loads, scatters and yields.
  if (auto scan = dyn_cast<ScanStageOp>(stage)) {
    Block &writer = scan.getWriter().front();
    Strides strides(writer);
    for (Operation &op : writer)
      if (!strides.isInvariant(&op) &&
          isa<ReadOp, ReloadOp, UpdateOp, YieldOp>(op))
        held += countHeldBytes(op.getNumResults() > 0
                                   ? TypeRange(op.getResultTypes())
                                   : TypeRange(op.getOperandTypes()));
  }
  heldBytes = std::max(heldBytes, held);
  if (auto scan = dyn_cast<ScanStageOp>(stage)) {
    hasScan = true;
    addAccesses(scan.getWriter().front());
    work += estimateWork(scan.getReducer());
  }
}

Tiling Profile::fit(int threads, int items) const {
  int64_t affordable =
      std::min(items * kWordBytes / std::max<int64_t>(heldBytes, 1),
               unrollBudget / work);
  // Narrow elements still take a register each once they are unpacked.
  int64_t wanted =
      std::min<int64_t>(items * std::max<int64_t>(kWordBytes / narrowest, 1),
                        std::max(items, kMostNarrowItems));
  int64_t count = std::clamp<int64_t>(affordable, 1, wanted);
  count = static_cast<int64_t>(llvm::bit_floor<uint64_t>(count));

  // Wide accesses leave the lanes of a scattered read far apart. A scan needs
  // runs regardless, as each costs a scan of the warp.
  int64_t width = hasScan ? kVectorBytes / kWordBytes : 1;
  if (widest > 0 && (hasScan || !hasScatteredReads))
    width = std::min(kVectorBytes / narrowest, 2 * kVectorBytes / widest);
  if (keepsOrder && widest > 0 && !hasScatteredReads)
    width = std::max(width, kLongRunBytes / widest);
  width = std::min(width, count);
  return {.threads = threads,
          .runs = static_cast<int>(count / width),
          .width = static_cast<int>(width)};
}

int accel::fitItems(int items, int64_t bytes, int64_t work,
                    const Tuning &tuning) {
  int64_t count = std::min(items * kWordBytes / std::max(bytes, kWordBytes),
                           tuning[kUnrollBudget] / std::max<int64_t>(work, 1));
  return static_cast<int>(
      llvm::bit_floor<uint64_t>(std::max<int64_t>(count, 1)));
}
