//===- Plan.h - How a kernel is spread over threads -------------*- C++ -*-===//
//
// Planning is a pure function of a flat kernel and the table of tunings.
// Extents are only known at run time, so a plan lists a few variants, and the
// host function picks the first whose limits the extents meet.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_CONVERSION_PLAN_H
#define ACCDIALECT_CONVERSION_PLAN_H

#include "AccDialect/IR/Ops.h"
#include "llvm/Support/Error.h"

namespace mlir::accel {

inline constexpr int kWarpSize = 32;

/// The GPU figures were chosen on an H100 with 2^28 f32.
struct Tuning {
  int mapThreads = 256;
  /// Elements in flight for each thread, of 4 bytes.
  int mapItems = 4;

  int foldThreads = 512;
  int foldItems = 16;
  /// Blocks for each multiprocessor, over all rows.
  int foldBlocks = 64;

  int scanThreads = 128;
  int scanItems = 128;
  /// Blocks on a multiprocessor at once, which bounds a thread's registers.
  int scanBlocks = 3;
  /// The tile tree has 2^n children to a node.
  int scanRadixBits = 5;
  /// Nanoseconds between two looks at a total that is not there yet.
  int scanSleep = 100;

  /// For rows that share a warp, or have one each.
  int rowThreads = 128;
  int rowItems = 16;
  /// For rows that have a block each, and for segmented ops.
  int blockThreads = 256;
  /// For the cells of a tile in local arrays.
  int tileItems = 4;
  /// For the runs that a warp fetches for a segmented op.
  int fetchItems = 8;
  /// The longest row that always gets no more than a warp.
  int warpRow = 1024;
  /// With this many rows, a warp each fills the device.
  int manyRows = 16384;
  /// With this many rows side by side in memory, a thread each is best.
  int manyColumns = 512;
  /// The same for a fold, whose rows are also cut into at most `columnSpans`.
  int foldColumns = 32;
  int columnSpans = 1024;

  /// The shared memory for a block's copy of a scatter's destinations.
  int tableBytes = 32768;
  int tableThreads = 1024;

  /// The most instructions that unrolling may give a thread.
  int unrollBudget = 2048;

  /// The elements of a long row that one CPU task takes.
  int cpuChunk = 16384;
  /// The instructions that make it worth waking another CPU thread.
  int cpuGrain = 65536;

  /// Applies overrides such as `scan-items=32,scan-threads=256`. With
  /// `small-tiles=1`, small arrays reach every path.
  static llvm::Expected<Tuning> parse(StringRef overrides);
};

enum class Strategy : uint8_t {
  /// A thread runs a few rows, and any stages in them by itself.
  ThreadPerRow,
  /// From 1 to 32 lanes of a warp share a row, by its length.
  LanesPerRow,
  BlockPerRow,
  /// As many blocks share a row as fill the device. It has one stage.
  BlocksPerRow,
  /// A thread folds a span of one row, beside threads on the rows next to it.
  ThreadsPerColumn,
  /// A thread runs many rows, whose updates go to its block's own table first.
  TablePerBlock,
};

struct Variant {
  Strategy strategy = Strategy::ThreadPerRow;
  int threads = 0;
  /// A thread takes `runs` runs of `width` adjacent elements at a time.
  int runs = 1;
  int width = 1;
  /// How many blocks must fit on a multiprocessor, if that is worth spills.
  std::optional<int> residentBlocks;
  /// The variant is taken if no stage, or for a table no destination, is longer
  /// than `maxLength`, or if there are `minRows` rows. The last variant is
  /// taken regardless.
  int64_t maxLength = 0;
  std::optional<int64_t> minRows;

  int getItems() const { return runs * width; }
  int getTileSize() const { return threads * getItems(); }
  std::string describe() const;
};

/// Whether threads can share a stage: it stands directly in a kernel or in a
/// shared loop stage, and its length is known on the host.
bool isSharedStage(Operation *op);
/// Those that run over elements, which leaves out the loop stages.
SmallVector<Operation *> getSharedStages(KernelOp kernel);
/// The only shared stage, if there is just one and it is a fold or a scan.
Operation *getSplittableStage(KernelOp kernel);

SmallVector<Variant> planForGpu(KernelOp kernel, const Tuning &tuning);

} // namespace mlir::accel

#endif // ACCDIALECT_CONVERSION_PLAN_H
