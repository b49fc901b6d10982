//===- PlanMaps.cpp - Variants of kernels without stages ------------------===//

#include "Planner.h"

#include "CodeGen/Common/Patterns.h"
#include "CodeGen/Common/Updates.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Analysis/Shifts.h"

using namespace mlir;
using namespace mlir::accel;

/// Those of a multiprocessor.
constexpr int64_t kRegisters = 1 << 16;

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

SmallVector<Variant> accel::planWindows(KernelOp op, const Tuning &tuning) {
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
  int64_t entry = getTableEntryBytes(kernel);
  if (entry == 0)
    return {};
  SmallVector<Variant> variants;
  auto add = [&](int64_t bytes, int64_t slots) {
    Variant &variant = variants.emplace_back(profile.fit(
        slots > 0 ? Strategy::CachePerBlock : Strategy::TablePerBlock,
        tuning.tableThreads, tuning.mapItems * (slots > 0 ? 1 : 2), tuning));
    // A slot's tag is no larger than an entry.
    variant.capacity = (bytes / entry) - (2 * slots);
    variant.slots = slots;
    variant.sharedBytes = bytes;
  };
  for (int bytes : {tuning.tableBytes, tuning.largeTableBytes})
    if (bytes >= entry)
      add(bytes, 0);
  auto slots = static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(tuning.cacheBytes / (2 * entry)));
  if (slots < 4 || !llvm::all_of(kernel.getOps<UpdateOp>(), getNativeKind))
    return variants;
  // Beside entries for the first elements, fewer slots do.
  if (tuning.largeTableBytes > tuning.cacheBytes)
    add(tuning.largeTableBytes, slots / 2);
  add(2 * slots * entry, slots);
  return variants;
}

SmallVector<Variant> accel::planMap(KernelOp kernel, const Tuning &tuning) {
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

Variant accel::planSegments(SegmentsOp op, const Tuning &tuning) {
  Region &combiner = op.getCombiner();
  int64_t work = estimateWork(op.getReader()) + estimateWork(combiner) +
                 estimateBranching(combiner);
  int64_t bytes = countHeldBytes(getYielded(combiner).getTypes());
  Strides strides(op.getReader().front());
  bool gathers = holds<ReadOp>(op, [&](ReadOp read) {
    return op.getReader().isAncestor(read->getParentRegion()) &&
           !strides.get(read.getOffset());
  });
  Profile profile;
  profile.addAccesses(op.getReader().front());
  // Bytes are bound by what a tile costs. A lane's flags must fit in a word.
  int wanted = tuning.segmentItems * (profile.widest == 1 && !gathers ? 2 : 1);
  int items = fitItems(std::min(wanted, 32), bytes, work, tuning);
  int width = gathers || items * profile.widest > tuning.segmentRun ? 1 : items;
  return {.strategy = Strategy::MergePath,
          .threads = tuning.segmentThreads,
          .runs = items / width,
          .width = width,
          .residentBlocks =
              gathers ? tuning.gatherResident : tuning.segmentResident};
}
