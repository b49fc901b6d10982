//===- TargetInfo.cpp - The device that a program is compiled for ---------===//

#include "AccDialect/Target/TargetInfo.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
struct Chip {
  int version;
  int64_t processors, sharedKiB, threadsPerProcessor;
};
} // namespace

/// From the table of compute capabilities in CUDA's programming guide.
constexpr auto kChips = std::to_array<Chip>({{75, 72, 64, 1024},
                                             {80, 108, 163, 2048},
                                             {86, 84, 99, 1536},
                                             {89, 142, 99, 1536},
                                             {90, 132, 227, 2048},
                                             {100, 148, 227, 2048},
                                             {120, 188, 99, 1536}});

TargetInfo TargetInfo::get(StringRef name) {
  TargetInfo target;
  target.workPerByte = 6;
  if (name == "cpu") {
    target.processors = 16;
    target.manyBlocks = 64;
    // A task keeps its rows on the stack, where the first-level cache has them.
    target.windows = {{{{1024}, 0}, {{256, 1024}, 24}, {{64, 16, 256}, 6}}};
    return target;
  }

  int version = 0;
  name.drop_until(llvm::isDigit)
      .take_while(llvm::isDigit)
      .getAsInteger(10, version);
  Chip chip = kChips.front();
  for (const Chip &each : kChips)
    chip = each.version <= version ? each : chip;
  target.isGpu = true;
  target.processors = chip.processors;
  target.sharedBytes = chip.sharedKiB << 10;
  target.threadsPerProcessor = chip.threadsPerProcessor;
  target.registersPerProcessor = 1 << 16;
  target.hasAsyncCopies = chip.version >= 80;
  target.hasTensorCores = chip.version >= 80;
  target.manyBlocks = 256;
  target.windows = {{{{128}, 0}, {{256, 128}, 24}, {{64, 12, 64}, 6}}};
  return target;
}

/// What a block gets through in the time of a few launches.
constexpr int64_t kShortRow = 1 << 14;
/// Enough runs of a stage to fill a GPU, and to repay a CPU for the vectors
/// that it could have had along the stage.
constexpr int64_t kManyThreads = 1 << 16;
/// A row so short that one thread reads it with little waste.
constexpr int64_t kTinyRow = 16;

Int TargetInfo::suitsWholeRows(Int rows, Int length) const {
  Int isMany = rows >= manyBlocks;
  return isMany | (length <= kShortRow);
}

/// A GPU gives each such row a thread. A CPU would take them one at a time, and
/// use one element of each cache line.
Int TargetInfo::suitsWholeColumns(Int rows, Int length) const {
  Int isSmall = rows * length <= kShortRow;
  if (!isGpu)
    return isSmall | (length <= kTinyRow);
  Int isMany = rows >= kManyThreads;
  return isSmall | isMany | (length <= 4 * kTinyRow);
}

Int TargetInfo::suitsOneThread(Int threads, Int length, bool isCached) const {
  Int isTiny = length <= kTinyRow;
  return isCached ? isTiny | (threads >= kManyThreads) : isTiny;
}
