//===- Plan.cpp - How a kernel is spread over a GPU's threads -------------===//

#include "AccDialect/Conversion/Plan.h"

#include "../Common/Patterns.h"
#include "../Common/Updates.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Analysis/Shifts.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int64_t kWordBytes = 4;
constexpr int64_t kVectorBytes = 16;
constexpr int64_t kLongRunBytes = 64;
/// Those of a multiprocessor.
constexpr int64_t kRegisters = 1 << 16;
constexpr int64_t kBranchingWork = 128;
constexpr int kMostNarrowItems = 32;

namespace {

/// What the code at one position of a loop does, which sizes a thread's share.
struct Profile {
  /// The sizes of the elements that are accessed in order.
  int64_t narrowest = kVectorBytes, widest = 0;
  bool hasScatteredReads = false;
  /// Whether anything is read just once, and so not from the cache.
  bool streamsMemory = false;
  int64_t work = 1;
  /// The bytes of registers that an element occupies while it waits.
  int64_t heldBytes = 0;
  bool hasScan = false;
  /// Whether the lanes meet after each run, which long runs make rare.
  bool keepsOrder = false;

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
    // What is read again and again is in the cache, and need not be in flight.
    if (readsEachElementOnce(read, &block))
      loaded += getStorageSize(read.getType());
  }
  for (auto write : block.getOps<WriteOp>())
    add(write.getValue(), write.getOffset());
  streamsMemory |= loaded > 0;
  work += estimateWork(*block.getParent());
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

/// `items` is for elements of one word and little work.
Variant Profile::fit(Strategy strategy, int threads, int items,
                     const Tuning &tuning) const {
  int64_t affordable =
      std::min(items * kWordBytes / std::max<int64_t>(heldBytes, 1),
               tuning.unrollBudget / work);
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
  return {.strategy = strategy,
          .threads = threads,
          .runs = static_cast<int>(count / width),
          .width = static_cast<int>(width)};
}

/// The most items of `bytes` each, given how many of one word there could be.
static int fitItems(int items, int64_t bytes, int64_t work,
                    const Tuning &tuning) {
  int64_t count = std::min(items * kWordBytes / std::max(bytes, kWordBytes),
                           tuning.unrollBudget / std::max<int64_t>(work, 1));
  return static_cast<int>(
      llvm::bit_floor<uint64_t>(std::max<int64_t>(count, 1)));
}

//===----------------------------------------------------------------------===//
// Kernels without stages
//===----------------------------------------------------------------------===//

static Variant planWindow(KernelOp op, const ShiftedKernel &kernel, int width,
                          const Tuning &tuning) {
  size_t rank = kernel.getRank();
  Variant variant{.strategy = Strategy::Window,
                  .threads = tuning.windowThreads,
                  .width = std::max(width / (rank == 3 ? 2 : 1), 1)};
  // Half of the box at least is written.
  while (kernel.halo.back() > int64_t{variant.width} * kWarpSize / 4)
    variant.width *= 2;
  if (rank == 3)
    variant.runs = std::max({tuning.windowCells / variant.width,
                             static_cast<int>(4 * kernel.halo[1]), 1});
  int64_t affordable = int64_t{2} * tuning.unrollBudget /
                       (estimateWork(op.getBody()) * variant.getItems());
  int wanted = tuning.windowSteps / (rank == 3 ? 4 : 1);
  if (rank > 1)
    variant.steps = static_cast<int>(
        std::max<int64_t>(std::min<int64_t>(affordable, wanted), 1));

  // Left alone, `ptxas` would take all the registers to overlap the steps.
  int64_t words = 0;
  for (Operation &each : kernel.getOps())
    for (Value result : each.getResults())
      words +=
          countHeldBytes(result.getType()) / kWordBytes *
          (kernel.getAge(result) + (isa<ReadOp>(each) ? variant.steps : 0));
  int64_t registers = (words * variant.getItems()) + tuning.windowRegisters;
  variant.residentBlocks =
      std::max<int64_t>(kRegisters / (registers * variant.threads), 1);
  return variant;
}

static SmallVector<Variant> planWindows(KernelOp op, const Tuning &tuning) {
  // With less of a halo, a warp's steps are few enough at any width.
  constexpr int64_t kDeepHalo = 4;
  ShiftedKernel kernel(op);
  SmallVector<Variant> variants;
  if (kernel.getRank() == 2 && kernel.halo[0] >= kDeepHalo)
    variants.emplace_back(planWindow(op, kernel, 1, tuning)).maxLength =
        tuning.smallWindow;
  variants.push_back(planWindow(op, kernel, tuning.windowWidth, tuning));
  return variants;
}

static Variant planTransposing(const Crossing &crossing, int64_t work,
                               const Tuning &tuning) {
  int64_t bytes = 0;
  for (ReadOp read : crossing.reads)
    bytes += getStorageSize(read.getType());
  return {.strategy = Strategy::Transposing,
          .threads = tuning.transposeThreads,
          .runs = fitItems(tuning.transposeItems, bytes, work, tuning)};
}

static SmallVector<Variant> planTables(KernelOp kernel, const Profile &profile,
                                       const Tuning &tuning) {
  constexpr int kMostThreads = 1024;
  int64_t entry = getTableEntryBytes(kernel);
  if (entry == 0)
    return {};
  SmallVector<Variant> variants;
  // A large table's block has a multiprocessor to itself.
  auto add = [&](int64_t bytes, int64_t slots) {
    Variant &variant = variants.emplace_back(profile.fit(
        slots > 0 ? Strategy::CachePerBlock : Strategy::TablePerBlock,
        bytes > tuning.tableBytes ? kMostThreads : tuning.tableThreads,
        tuning.mapItems * (slots > 0 ? 1 : 2), tuning));
    variant.capacity = (bytes / entry) - (2 * slots);
    variant.slots = slots;
  };
  for (int bytes : {tuning.tableBytes, tuning.largeTableBytes})
    if (bytes >= entry)
      add(bytes, 0);
  auto slots = static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(tuning.cacheBytes / (2 * entry)));
  if (slots < 2 || !llvm::all_of(kernel.getOps<UpdateOp>(), getNativeKind))
    return variants;
  if (tuning.largeTableBytes > tuning.cacheBytes)
    add(tuning.largeTableBytes, slots);
  add(2 * slots * entry, slots);
  return variants;
}

static SmallVector<Variant> planMap(KernelOp kernel, const Tuning &tuning) {
  constexpr size_t kMaxCrossingReads = 16;
  Profile profile;
  profile.addAccesses(kernel.getBody().front());
  SmallVector<Variant> variants = planTables(kernel, profile, tuning);
  if (std::optional<Crossing> crossing = findCrossing(kernel);
      crossing && crossing->reads.size() <= kMaxCrossingReads)
    variants.push_back(planTransposing(*crossing, profile.work, tuning));
  int items = tuning.mapItems * (profile.work >= tuning.heavyWork ? 2 : 1);
  variants.push_back(
      profile.fit(Strategy::ThreadPerRow, tuning.mapThreads, items, tuning));
  return variants;
}

static Variant planSegments(SegmentsOp op, const Tuning &tuning) {
  Region &combiner = op.getCombiner();
  int64_t work = estimateWork(op.getReader()) + estimateWork(combiner) +
                 (isSafeToSpeculate(combiner) ? 0 : kBranchingWork);
  int64_t bytes = countHeldBytes(getYielded(combiner).getTypes());
  Strides strides(op.getReader().front());
  bool gathers = holds<ReadOp>(op, [&](ReadOp read) {
    return op.getReader().isAncestor(read->getParentRegion()) &&
           !strides.get(read.getOffset());
  });
  int items = fitItems(tuning.segmentItems, bytes, work, tuning);
  int width = gathers ? 1 : std::min(items, tuning.segmentWidth);
  return {.strategy = Strategy::MergePath,
          .threads = tuning.segmentThreads,
          .runs = items / width,
          .width = width,
          .residentBlocks =
              gathers ? tuning.gatherResident : tuning.segmentResident};
}

//===----------------------------------------------------------------------===//
// Kernels with stages
//===----------------------------------------------------------------------===//

static void planColumns(SmallVector<Variant> &variants, const Profile &profile,
                        bool isSplittable, const Tuning &tuning) {
  auto add = [&](Strategy strategy, int items) -> Variant & {
    Variant &variant = variants.emplace_back(
        profile.fit(strategy, tuning.columnThreads, items, tuning));
    variant.runs *= std::exchange(variant.width, 1);
    return variant;
  };
  Variant &threads =
      add(Strategy::ThreadPerColumn, std::max(tuning.columnItems / 4, 1));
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

static SmallVector<Variant> planStaging(KernelOp kernel, const Profile &profile,
                                        const Tuning &tuning) {
  int64_t bytes = 0;
  for (const RowArray &matrix : findRowArrays(kernel))
    bytes += getStorageSize(matrix.element);
  if (bytes == 0 || bytes > tuning.stagedBytes || !canStage(kernel))
    return {};
  Variant teams{.strategy = Strategy::StagedRows,
                .threads = tuning.stagedThreads,
                .capacity = tuning.stagedBytes / bytes,
                .evenLength = kVectorBytes / profile.narrowest,
                .shortLength = kVectorBytes / profile.narrowest};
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
      estimateWork(stage->getRegion(0)) > kMostWork ||
      countHeldBytes(getYielded(stage->getRegion(1)).getTypes()) >
          kMostHeldBytes)
    return {};

  // A thread's chunk is an odd number of words of the narrowest array.
  Variant tiles{
      .strategy = Strategy::StagedTiles,
      .threads = tuning.boxThreads,
      .width = static_cast<int>(std::max<int64_t>(kWordBytes / narrowest, 1))};
  int64_t words = tuning.boxBytes / (bytes * tiles.threads * tiles.width);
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

static SmallVector<Variant> planStages(KernelOp kernel,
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
  variants.append({lanes, warp});

  Variant block =
      profile.fit(Strategy::BlockPerRow, tuning.blockThreads, items, tuning);
  // Memory is read fastest where a block takes a long piece at once.
  if (isa_and_present<FoldStageOp>(splittable) && profile.streamsMemory) {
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

/// Drops the variants that static extents rule out.
static void prune(SmallVector<Variant> &variants, KernelOp kernel) {
  std::optional<int64_t> rows = getConstantIntValue(kernel.getExtents()[0]);
  std::optional<int64_t> length = 0;
  for (Operation *stage : getSharedStages(kernel)) {
    std::optional<int64_t> own = getConstantIntValue(getStageLength(stage));
    length = length && own ? std::max(length, own) : std::nullopt;
  }
  // A single row of any length is not worth a variant for short ones.
  if (rows == 1 && !length)
    length = INT64_MAX;
  auto mayBeAtMost = [](std::optional<int64_t> low,
                        std::optional<int64_t> high) {
    return !low || !high || low <= high;
  };
  SmallVector<Variant> kept;
  for (const Variant &variant : variants) {
    bool isFree = !variant.maxLength && !variant.minRows;
    bool isShort = variant.maxLength && mayBeAtMost(length, variant.maxLength);
    bool isMany = variant.minRows && mayBeAtMost(variant.minRows, rows) &&
                  mayBeAtMost(length, variant.maxLengthOfMany);
    if ((isFree || isShort || isMany) && mayBeAtMost(rows, variant.maxRows))
      kept.push_back(variant);
    bool isSure = (isShort && length) ||
                  (isMany && rows && (length || !variant.maxLengthOfMany));
    if (isSure && !variant.isChoosy())
      break;
  }
  variants = kept;
  variants.back().maxLength = variants.back().minRows = std::nullopt;
}

/// Makes the variants narrow, and adds the wide ones that any extents need.
/// Those are for huge arrays only, and are kept small.
static void addWideVariants(SmallVector<Variant> &variants) {
  constexpr int kWideRuns = 4;
  size_t count = variants.size();
  for (size_t number : llvm::seq(count)) {
    Variant wide = variants[number];
    variants[number].isNarrow = true;
    wide.runs = std::min(wide.runs, std::max(kWideRuns / wide.width, 1));
    wide.residentBlocks = std::nullopt;
    if (number + 1 == count ||
        (!llvm::is_contained({Strategy::Transposing, Strategy::CachePerBlock,
                              Strategy::WarpPerRow},
                             wide.strategy) &&
         !wide.isChoosy()))
      variants.push_back(wide);
  }
}

/// The code for cut and misaligned runs is most of a large variant's, and so of
/// its time to compile.
static SmallVector<Variant> withAlignedVariants(ArrayRef<Variant> variants) {
  constexpr int kLargeItems = 8;
  SmallVector<Variant> all;
  for (const Variant &variant : variants) {
    if (variant.width > 1 && variant.getItems() >= kLargeItems &&
        !variant.isChoosy() && variant.isNarrow == variants.front().isNarrow)
      all.emplace_back(variant).isAligned = true;
    all.push_back(variant);
  }
  return all;
}

SmallVector<Variant> accel::planForGpu(KernelOp kernel, const Tuning &tuning) {
  if (kernel.hasShifts())
    return planWindows(kernel, tuning);
  for (auto segments : kernel.getOps<SegmentsOp>())
    return {planSegments(segments, tuning)};

  SmallVector<Operation *> stages = getSharedStages(kernel);
  SmallVector<Variant> variants = stages.empty()
                                      ? planMap(kernel, tuning)
                                      : planStages(kernel, stages, tuning);
  if (!stages.empty())
    prune(variants, kernel);
  if (computesOffsets(kernel))
    addWideVariants(variants);
  return withAlignedVariants(variants);
}

bool Variant::isChoosy() const {
  return llvm::is_contained({Strategy::StagedRows, Strategy::StagedShortRows,
                             Strategy::StagedColumns, Strategy::StagedTiles,
                             Strategy::Bundles},
                            strategy);
}

std::string Variant::describe() const {
  constexpr std::array kStrategies{
      "a thread for each row",
      "a thread for each row, with transposed reads through shared memory",
      "a window in each warp's registers",
      "a table in each block's shared memory",
      "a cache of some elements in each block's shared memory",
      "short or uneven rows in shared memory",
      "short rows in shared memory, a thread for each",
      "short rows side by side in shared memory, a thread for each",
      "tiles of long rows in shared memory",
      "part of a warp for each row",
      "a warp for each row",
      "a block for each row",
      "several blocks for each row",
      "several blocks for each row, counting by ballot",
      "several blocks for each row, compacting in shared memory",
      "threads side by side, each on a row",
      "several blocks for rows side by side",
      "several blocks for rows side by side, some for each thread",
      "an equal span of elements and segments for each warp"};
  std::string text = llvm::formatv(
      "{0}; blocks of {1} threads, each taking {2} x {3} elements",
      kStrategies[static_cast<size_t>(strategy)], threads, runs, width);
  if (maxLength || strategy == Strategy::TablePerBlock)
    text +=
        llvm::formatv(", for lengths up to {0}", maxLength.value_or(capacity));
  if (minRows)
    text +=
        llvm::formatv("{0} from {1} rows", maxLength ? " or" : ",", *minRows);
  if (maxRows)
    text += llvm::formatv(", for up to {0} rows", *maxRows);
  if (isAligned)
    text += ", if aligned";
  return isNarrow ? text + ", with 32-bit offsets" : text;
}
