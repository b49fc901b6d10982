//===- PlanStages.cpp - Variants of kernels with folds and scans ----------===//

#include "Planner.h"

#include "CodeGen/Common/Patterns.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

static void planColumns(SmallVector<Variant> &variants, const Profile &profile,
                        bool isSplittable, const Tuning &tuning) {
  auto add = [&](Strategy strategy, int items) -> Variant & {
    Variant &variant = variants.emplace_back(
        profile.fit(strategy, tuning.columnThreads, items, tuning));
    variant.runs *= std::exchange(variant.width, 1);
    return variant;
  };
  // Short columns would not fill more items, but wide tuples need as many.
  int fewest = std::max(tuning.columnItems / 4, 1);
  Variant &threads = add(Strategy::ThreadPerColumn, fewest);
  int most =
      profile.fit(threads.strategy, threads.threads, tuning.columnItems, tuning)
          .getItems();
  threads.runs = std::max(threads.runs, std::min(most, fewest));
  threads.maxLength = tuning.shortColumn;
  threads.minRows = isSplittable ? tuning.manyColumns : tuning.manyRows / 2;
  if (!isSplittable)
    return;
  // Memory is read faster in wider pieces, for which a scan has no registers.
  if (!profile.hasScan && tuning.columnGroup > kWarpSize) {
    Variant &wide = add(Strategy::BlocksPerColumns, tuning.columnItems);
    wide.columns = std::min(tuning.columnGroup, tuning.columnThreads);
    wide.minRows = tuning.manyRows / 4;
  }
  // With one lane for each column there are no shuffles.
  Variant &many = add(Strategy::BlocksPerColumns, tuning.columnItems);
  many.columns = kWarpSize;
  many.minRows = (kWarpSize / 2) + 1;
  add(Strategy::BlocksPerColumns, std::max(tuning.columnItems / 2, 1));
}

static bool canStage(KernelOp kernel) {
  return !holds<UpdateOp, LoopStageOp>(kernel) &&
         !holds<ScanStageOp>(
             kernel, [](ScanStageOp scan) { return scan.isReducing(); });
}

/// A thread's chunk of shared memory is an odd number of words of the narrowest
/// array.
static int countInWord(int64_t narrowest) {
  return static_cast<int>(std::max<int64_t>(kWordBytes / narrowest, 1));
}

static SmallVector<Variant> planStaging(KernelOp kernel, const Profile &profile,
                                        const Tuning &tuning) {
  int64_t bytes = 0;
  for (const RowArray &matrix : findRowArrays(kernel))
    bytes += getStorageSize(matrix.element);
  if (bytes == 0 || bytes > tuning.stagedBytes || !canStage(kernel))
    return {};
  Variant teams{.strategy = Strategy::StagedRows,
                .threads = tuning.stagedThreads,
                .width = countInWord(profile.narrowest),
                .capacity = tuning.stagedBytes / bytes,
                .evenLength = kVectorBytes / profile.narrowest,
                .shortLength = kVectorBytes / profile.narrowest};
  // Bytes a whole vector apart share banks, which costs a scan twice.
  if (profile.hasScan)
    teams.shortLength = std::min<int64_t>(teams.shortLength, kVectorBytes / 2);
  teams.maxLength = teams.capacity;
  Variant threads = teams;
  threads.strategy = Strategy::StagedShortRows;
  threads.maxLength = teams.capacity / teams.threads;
  return {threads, teams};
}

/// The variants that keep tiles of a kernel's only stage in shared memory, for
/// the extents on which registers are slower.
static SmallVector<Variant> planTiles(KernelOp kernel, Operation *stage,
                                      const Tuning &tuning) {
  // A scan runs its reader twice.
  constexpr int64_t kMostWork = 64;
  constexpr int64_t kMostHeldBytes = 32;
  constexpr int64_t kShortColumn = 4;
  int64_t bytes = 0;
  int64_t narrowest = kVectorBytes;
  int64_t widest = 0;
  for (const Sweep &sweep : findSweeps(kernel)) {
    bytes += sweep.follows ? 0 : getStorageSize(sweep.element);
    narrowest = std::min(narrowest, getStorageSize(sweep.element));
    widest = std::max(widest, getStorageSize(sweep.element));
  }
  auto scan = dyn_cast<ScanStageOp>(stage);
  if (bytes == 0 || !canStage(kernel) || (scan && getCountedFlag(scan)) ||
      estimateWork(getReader(stage)) > kMostWork ||
      countHeldBytes(getYielded(getCombiner(stage)).getTypes()) >
          kMostHeldBytes)
    return {};

  int64_t room =
      bytes >= 2 * kWordBytes ? tuning.wideBoxBytes : tuning.boxBytes;
  // Gaps between lines, and the threads' totals, take less than the elements.
  Variant tiles{.strategy = Strategy::StagedTiles,
                .threads = tuning.boxThreads,
                .width = countInWord(narrowest),
                .sharedBytes = 2 * room};
  int64_t words = room / (bytes * tiles.threads * tiles.width);
  if (words == 0)
    return {};
  tiles.runs = static_cast<int>((words - 1) | 1);
  tiles.capacity = tiles.getTileSize();

  if (!readsAcrossRows(kernel)) {
    if (!scan)
      return {};
    bool hasFlag =
        llvm::any_of(getYielded(scan.getCombiner()),
                     [](Value field) { return field.getType().isInteger(1); });
    tiles.evenLength = kVectorBytes / narrowest;
    tiles.shortLength = tiles.capacity / 2;
    // A flag beside each element leaves registers no room for long runs.
    if (2 * widest > tuning.narrowBytes && !hasFlag) {
      tiles.minRows = 2;
      tiles.shortLength = INT64_MAX;
    }
    return {tiles};
  }
  bool isNarrow = narrowest <= tuning.narrowBytes;
  Variant whole = tiles;
  whole.strategy = Strategy::StagedColumns;
  whole.maxLength =
      std::min<int64_t>(whole.getItems(), isNarrow ? INT32_MAX : kShortColumn);
  tiles.columns =
      std::clamp<int>(tuning.boxWidth / narrowest, kWarpSize, tiles.threads);
  if (!isNarrow)
    tiles.maxRows = tuning.fewColumns;
  if (!isNarrow && !scan)
    return {whole};
  return {whole, tiles};
}

static std::optional<Variant> planBundles(KernelOp kernel, Operation *stage,
                                          const Profile &profile,
                                          const Tuning &tuning) {
  constexpr int64_t kMostHeldBytes = 64;
  constexpr int64_t kMostItems = 64;
  if (!isa<FoldStageOp>(stage) || !readsAcrossRows(kernel) ||
      !canStage(kernel) || writesArrays(stage))
    return std::nullopt;
  int64_t bytes = 0;
  int64_t width = 0;
  for (const Sweep &sweep : findSweeps(kernel)) {
    bytes += getStorageSize(sweep.element);
    width = std::max(width, kVectorBytes / getStorageSize(sweep.element));
  }
  int64_t items = std::min(kMostItems, tuning.unrollBudget / profile.work);
  width = std::min(
      {width, items, kMostHeldBytes / countHeldBytes(stage->getResultTypes())});
  if (width < 2)
    return std::nullopt;
  width = static_cast<int64_t>(llvm::bit_floor<uint64_t>(width));
  int64_t runs = std::clamp<int64_t>(tuning.bundleBytes / (bytes * width), 1,
                                     items / width);
  return Variant{.strategy = Strategy::Bundles,
                 .threads = tuning.bundleThreads,
                 .runs = static_cast<int>(runs),
                 .width = static_cast<int>(width),
                 .minRows = width,
                 .shortLength = tuning.shortColumn};
}

static Variant planLongScan(ScanStageOp scan, const Profile &profile,
                            const Tuning &tuning) {
  Value flag = getCountedFlag(scan);
  if (!flag) {
    Variant variant = profile.fit(Strategy::BlocksPerRow, tuning.scanThreads,
                                  tuning.scanItems, tuning);
    if (variant.runs > 1)
      variant.residentBlocks = tuning.scanBlocks;
    return variant;
  }
  int64_t held = 0;
  for (Value passed : getYielded(scan.getReader()).drop_front())
    held += passed == flag ? 0 : countHeldBytes(passed.getType());
  held = std::max(held,
                  2 * countHeldBytes(getYielded(scan.getWriter()).getTypes()));
  if (writesOnlyFlagged(scan)) {
    held += scan.getWriter().getArgument(0).use_empty() ? 0 : kWordBytes;
    if (held <= tuning.compactItems * kWordBytes)
      return {.strategy = Strategy::Compacting,
              .threads = tuning.compactThreads,
              .runs = fitItems(tuning.compactItems, held, profile.work, tuning),
              .residentBlocks = tuning.compactBlocks};
  }
  return {.strategy = Strategy::Counting,
          .threads = tuning.countThreads,
          .runs = fitItems(tuning.countItems, held, profile.work, tuning),
          .residentBlocks = tuning.countBlocks};
}

SmallVector<Variant> accel::planStages(KernelOp kernel,
                                       ArrayRef<Operation *> stages,
                                       const Tuning &tuning) {
  Profile profile;
  for (Operation *stage : stages)
    profile.addStage(stage);
  Operation *splittable = getSplittableStage(kernel);
  SmallVector<Variant> variants;
  if (splittable) {
    if (auto bundles = planBundles(kernel, splittable, profile, tuning))
      variants.push_back(*bundles);
    variants.append(planTiles(kernel, splittable, tuning));
  }
  if (readsAcrossRows(kernel)) {
    planColumns(variants, profile, splittable != nullptr, tuning);
    if (splittable)
      return variants;
  }

  SmallVector<Variant> staged = planStaging(kernel, profile, tuning);
  // Turns keep their elements in registers, so a thread can have more.
  bool hasTurns = holds<LoopStageOp>(kernel);
  profile.keepsOrder |= hasTurns;
  int items = tuning.rowItems * (hasTurns ? 2 : 1);
  Variant warp =
      profile.fit(Strategy::WarpPerRow, tuning.rowThreads, items, tuning);
  Variant lanes = warp;
  lanes.strategy = Strategy::LanesPerRow;
  // Lanes on different rows are far apart, which misaligned loads pay for.
  if (profile.narrowest < kWordBytes)
    lanes.runs = std::min(lanes.runs, 2);
  lanes.maxLength = std::min(lanes.getItems() * kWarpSize / 2, tuning.warpRow);
  warp.maxLength = tuning.warpRow;
  // Stages after the first find a long row in the cache only if a block has it.
  if (stages.size() == 1)
    warp.minRows = tuning.manyRows;
  variants.insert(variants.begin(), staged.begin(), staged.end());
  // Until a row's lanes read a whole cache line at once, more lanes are faster.
  bool isStreamingFold =
      isa_and_present<FoldStageOp>(splittable) && profile.streamsMemory;
  if (isStreamingFold && lanes.runs > 2) {
    Variant &few = variants.emplace_back(lanes);
    few.runs = 2;
    few.maxLength = few.getItems() * kWarpSize / 4;
  }
  variants.append({lanes, warp});

  Variant block =
      profile.fit(Strategy::BlockPerRow, tuning.blockThreads, items, tuning);
  // Memory is read fastest where a block takes a long piece at once.
  if (isStreamingFold) {
    variants.back().maxLengthOfMany = block.getTileSize() - 1;
    variants.emplace_back(block).minRows = tuning.manyRows / 4;
  }
  if (!splittable)
    variants.push_back(block);
  else if (auto scan = dyn_cast<ScanStageOp>(splittable))
    variants.push_back(planLongScan(scan, profile, tuning));
  else
    variants.push_back(profile.fit(Strategy::BlocksPerRow, tuning.foldThreads,
                                   tuning.foldItems, tuning));
  return variants;
}
