//===- Plan.cpp - How a kernel is spread over a GPU's threads -------------===//

#include "AccDialect/Conversion/Plan.h"

#include "../Common/Updates.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int64_t kWordBytes = 4;
constexpr int64_t kVectorBytes = 16;
constexpr int64_t kBranchingWork = 128;

bool accel::isSharedStage(Operation *op) {
  Operation *parent = op->getParentOp();
  if (!isStage(op) || !(isa<KernelOp>(parent) ||
                        (isa<LoopStageOp>(parent) && isSharedStage(parent))))
    return false;
  return !op->getParentOfType<KernelOp>().getBody().isAncestor(
      getStageLength(op).getParentRegion());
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

namespace {

/// What the code at one position of a loop does, which sizes a thread's share.
struct Profile {
  /// The sizes of the elements that are accessed in order.
  int64_t narrowest = kVectorBytes, widest = 0;
  bool hasScatteredReads = false;
  int64_t work = 1;
  /// The bytes of registers that an element occupies while it waits.
  int64_t heldBytes = 0;
  bool hasScan = false;
  /// A fetch needs neighbouring lanes at neighbouring positions.
  bool hasFetch = false;

  void addAccesses(Block &block);
  void addStage(Operation *stage);
  Variant fit(Strategy strategy, int threads, int items,
              const Tuning &tuning) const;
};

} // namespace

static int64_t countHeldBytes(TypeRange types) {
  int64_t bytes = 0;
  for (Type type : llvm::make_filter_range(types, isElementType))
    bytes += std::max(getStorageSize(type), kWordBytes);
  return bytes;
}

void Profile::addAccesses(Block &block) {
  Strides strides(block);
  int64_t loaded = 0;
  auto add = [&](Value element, Value offset) {
    if (std::abs(strides.get(offset).value_or(0)) != 1)
      return false;
    narrowest = std::min(narrowest, getStorageSize(element.getType()));
    widest = std::max(widest, getStorageSize(element.getType()));
    return true;
  };
  for (auto read : block.getOps<ReadOp>()) {
    if (strides.isInvariant(read))
      continue;
    hasScatteredReads |= !add(read, read.getOffset());
    loaded += getStorageSize(read.getType());
  }
  for (auto write : block.getOps<WriteOp>())
    add(write.getValue(), write.getOffset());
  work += estimateWork(*block.getParent());
  hasFetch |= !block.getOps<FetchOp>().empty();
  // Loads are in flight together, but need not outlast their arrival.
  heldBytes = std::max(heldBytes, loaded / 2);
}

void Profile::addStage(Operation *stage) {
  addAccesses(stage->getRegion(0).front());
  if (isa<MapStageOp>(stage))
    return;
  // Each use of an operator that may fail or loop is a branch as well.
  Region &combiner = stage->getRegion(1);
  work += 2 * estimateWork(combiner) +
          (isSafeToSpeculate(combiner) ? 0 : kBranchingWork);
  int64_t held = countHeldBytes(getYielded(stage->getRegion(0)).getTypes());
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

/// `items` is for elements of one word and little work.
Variant Profile::fit(Strategy strategy, int threads, int items,
                     const Tuning &tuning) const {
  int64_t affordable =
      std::min(items * kWordBytes / std::max<int64_t>(heldBytes, 1),
               tuning.unrollBudget / work);
  int64_t wanted = items * std::max<int64_t>(kWordBytes / narrowest, 1);
  int64_t count = hasFetch ? 1 : std::clamp<int64_t>(affordable, 1, wanted);
  count = static_cast<int64_t>(llvm::bit_floor<uint64_t>(count));

  // Wide accesses leave the lanes of a scattered read far apart. A scan needs
  // runs regardless, as each costs a scan of the warp.
  int64_t width = hasScan ? kVectorBytes / kWordBytes : 1;
  if (widest > 0 && (hasScan || !hasScatteredReads))
    width = std::min(kVectorBytes / narrowest, 2 * kVectorBytes / widest);
  width = std::min(width, count);
  return {.strategy = strategy,
          .threads = threads,
          .runs = static_cast<int>(count / width),
          .width = static_cast<int>(width)};
}

/// Whether the stages read neighbouring elements in neighbouring rows rather
/// than at neighbouring positions, as a fold along an outer axis does.
static bool readsAcrossRows(KernelOp kernel) {
  Strides byRow(kernel.getBody().front());
  int votes = 0;
  for (Operation *stage : getSharedStages(kernel)) {
    Strides byPosition(stage->getRegion(0).front());
    stage->getRegion(0).walk([&](ReadOp read) {
      if (byPosition.get(read.getOffset()) != 0 && !byRow.isInvariant(read))
        votes += byPosition.get(read.getOffset()) || read.getOnce() ? -1 : 1;
    });
  }
  return votes > 0;
}

/// How many elements of each destination a block could hold, if all of a
/// kernel's updates have instructions; else zero.
static int64_t getTableLength(KernelOp kernel, const Tuning &tuning) {
  int64_t bytes = 0;
  WalkResult result = kernel.walk([&](UpdateOp update) {
    bytes += getStorageSize(update.getValues().getTypes());
    bool isNative = update->getParentOp() == kernel &&
                    chooseUpdateMethod(update) == UpdateMethod::Native;
    return isNative ? WalkResult::advance() : WalkResult::interrupt();
  });
  return result.wasInterrupted() || bytes == 0 ? 0 : tuning.tableBytes / bytes;
}

/// Drops the variants that static extents rule out.
static void prune(SmallVector<Variant> &variants, KernelOp kernel) {
  std::optional<int64_t> rows = getConstantIntValue(kernel.getExtents()[0]);
  std::optional<int64_t> length = 0;
  for (Operation *stage : getSharedStages(kernel)) {
    std::optional<int64_t> own = getConstantIntValue(getStageLength(stage));
    length = length && own ? std::max(length, own) : std::nullopt;
  }
  SmallVector<Variant> kept;
  for (const Variant &variant : variants) {
    bool isLast = &variant == &variants.back();
    bool isShort = length && *length <= variant.maxLength;
    bool isMany = rows && variant.minRows && *rows >= *variant.minRows;
    // A single row of any length is not worth a second variant.
    bool isRuledOut = rows && (length || rows == 1);
    if (isLast || isShort || isMany || !isRuledOut)
      kept.push_back(variant);
    if (isShort || isMany)
      break;
  }
  variants = kept;
}

SmallVector<Variant> accel::planForGpu(KernelOp kernel, const Tuning &tuning) {
  Profile profile;
  SmallVector<Operation *> stages = getSharedStages(kernel);
  if (stages.empty()) {
    profile.addAccesses(kernel.getBody().front());
    SmallVector<Variant> variants;
    if (int64_t length = getTableLength(kernel, tuning)) {
      variants.push_back(profile.fit(Strategy::TablePerBlock,
                                     tuning.tableThreads, 2 * tuning.mapItems,
                                     tuning));
      variants.back().maxLength = length;
    }
    variants.push_back(profile.fit(Strategy::ThreadPerRow, tuning.mapThreads,
                                   tuning.mapItems, tuning));
    return variants;
  }
  // Local arrays lie in shared memory, which belongs to a block.
  if (!kernel.getOps<LocalOp>().empty())
    return {{.strategy = Strategy::BlockPerRow,
             .threads = tuning.blockThreads,
             .runs = tuning.tileItems}};
  for (Operation *stage : stages)
    profile.addStage(stage);

  SmallVector<Variant> variants;
  bool isAcross = !profile.hasFetch && readsAcrossRows(kernel);
  if (isAcross && isa_and_present<FoldStageOp>(getSplittableStage(kernel))) {
    Variant &columns = variants.emplace_back(
        profile.fit(Strategy::ThreadsPerColumn, tuning.rowThreads,
                    tuning.rowItems / 2 + 1, tuning));
    columns.runs *= std::exchange(columns.width, 1);
    columns.maxLength = tuning.rowItems;
    columns.minRows = tuning.foldColumns;
  } else if (isAcross)
    variants.push_back({.strategy = Strategy::ThreadPerRow,
                        .threads = tuning.rowThreads,
                        .maxLength = tuning.rowItems,
                        .minRows = tuning.manyColumns});

  Variant &lanes = variants.emplace_back(profile.fit(
      Strategy::LanesPerRow, tuning.rowThreads, tuning.rowItems, tuning));
  lanes.maxLength = tuning.warpRow;
  // Stages after the first find a long row in the cache only if a block has it.
  if (stages.size() == 1)
    lanes.minRows = tuning.manyRows;

  if (!getSplittableStage(kernel))
    variants.push_back(profile.fit(Strategy::BlockPerRow, tuning.blockThreads,
                                   tuning.rowItems, tuning));
  else if (profile.hasScan)
    variants.push_back(
        profile.fit(Strategy::BlocksPerRow,
                    profile.hasFetch ? tuning.blockThreads : tuning.scanThreads,
                    tuning.scanItems, tuning));
  else
    variants.push_back(profile.fit(Strategy::BlocksPerRow, tuning.foldThreads,
                                   tuning.foldItems, tuning));
  Variant &last = variants.back();
  if (profile.hasScan && last.strategy == Strategy::BlocksPerRow &&
      last.runs > 1)
    last.residentBlocks = tuning.scanBlocks;
  prune(variants, kernel);
  return variants;
}

std::string Variant::describe() const {
  constexpr std::array kStrategies{
      "a thread for each row",
      "part of a warp for each row",
      "a block for each row",
      "several blocks for each row",
      "threads side by side, each on a span of a row",
      "a table in each block's shared memory"};
  return llvm::formatv(
      "{0}; blocks of {1} threads, each taking {2} x {3} elements",
      kStrategies[static_cast<size_t>(strategy)], threads, runs, width);
}
