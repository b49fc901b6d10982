//===- Plan.cpp - How a kernel is spread over a GPU's threads -------------===//

#include "Planner.h"

#include "CodeGen/Common/Patterns.h"
#include "CodeGen/Common/Stages.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::accel;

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

/// A bound on the shared memory through which a block's threads pass tuples.
static int64_t boundExchange(const Variant &variant, KernelOp kernel) {
  int64_t bytes = 0;
  kernel.walk([&](Operation *op) {
    if (isSharedStage(op) || isa<SegmentsOp>(op))
      for (Region &region : op->getRegions())
        if (region.getRegionNumber() == 1 || &region == getReducer(op))
          bytes += countHeldBytes(getYielded(region).getTypes()) + kWordBytes;
  });
  // A tuple goes through once within a block, and once between blocks.
  constexpr int kExchanges = 2, kTreeLevels = 8;
  int warps = variant.threads / kWarpSize;
  switch (variant.strategy) {
  case Strategy::BlocksPerColumns:
    return bytes * ((kExchanges * variant.threads) + kTreeLevels);
  case Strategy::MergePath:
    return bytes * (variant.getTileSize() + (warps * (variant.width + 8)));
  default:
    return bytes * ((kExchanges * warps) + kTreeLevels);
  }
}

/// Wide tuples get smaller blocks, so that they run on every supported chip.
static void fitSharedMemory(Variant &variant, KernelOp kernel) {
  constexpr int64_t kLeastSharedBytes = 64 << 10;
  while (!variant.isChoosy() && variant.threads % (2 * kWarpSize) == 0 &&
         boundExchange(variant, kernel) > kLeastSharedBytes)
    variant.threads /= 2;
  if (variant.strategy == Strategy::BlocksPerColumns && variant.columns)
    variant.columns = std::min(*variant.columns, variant.threads);
}

SmallVector<Variant> accel::planForGpu(KernelOp kernel, const Tuning &tuning) {
  if (kernel.hasShifts())
    return planWindows(kernel, tuning);
  for (auto segments : kernel.getOps<SegmentsOp>()) {
    Variant variant = planSegments(segments, tuning);
    fitSharedMemory(variant, kernel);
    return {variant};
  }

  SmallVector<Operation *> stages = getSharedStages(kernel);
  SmallVector<Variant> variants = stages.empty()
                                      ? planMap(kernel, tuning)
                                      : planStages(kernel, stages, tuning);
  if (!stages.empty())
    prune(variants, kernel);
  for (Variant &variant : variants)
    fitSharedMemory(variant, kernel);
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
