//===- Plan.h - How a kernel is spread over threads -------------*- C++ -*-===//
//
// Planning is a pure function of a flat kernel and the table of tunings.
// Extents are only known at run time, so a plan lists a few variants, and the
// host function picks the first whose limits the extents meet.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_CODEGEN_PLAN_H
#define ACCDIALECT_CODEGEN_PLAN_H

#include "AccDialect/IR/Ops.h"
#include "llvm/Support/Error.h"

namespace mlir::accel {

inline constexpr int kWarpSize = 32;

/// The GPU figures were chosen on an H100 with 2^28 f32.
struct Tuning {
  int mapThreads = 256;
  /// Elements in flight for each thread, of 4 bytes.
  int mapItems = 4;
  /// From so much work for each element, twice as many hide a warp's waiting.
  int heavyWork = 48;
  /// The most elements of an array whose offsets are computed in 32 bits.
  int narrowElements = 1 << 30;

  int transposeThreads = 256;
  int transposeItems = 16;

  /// A thread's cells on the last axis of a window, and in all for 3 axes.
  int windowWidth = 4;
  int windowCells = 12;
  int windowThreads = 128;
  /// The steps along the first axis whose loads are in flight together.
  int windowSteps = 4;
  /// The most steps that a warp takes for each step of its halo, if that leaves
  /// `windowWarps` for each multiprocessor.
  int windowSpan = 6;
  int windowWarps = 16;
  /// The registers that a thread needs besides those of its planes.
  int windowRegisters = 64;
  /// Up to so many elements, a thread has one cell, so that more can run.
  int smallWindow = 1 << 19;

  int foldThreads = 512;
  int foldItems = 16;
  /// Blocks for each multiprocessor, over all rows: whole waves of 1 to 4.
  int foldBlocks = 12;

  int scanThreads = 128;
  int scanItems = 128;
  /// Blocks on a multiprocessor at once, which bounds a thread's registers.
  int scanBlocks = 3;
  /// The tile tree has 2^n children to a node.
  int scanRadixBits = 5;
  /// Nanoseconds between two looks at a total that is not there yet.
  int scanSleep = 100;
  /// How many elements ahead of its own a tile asks the cache for.
  int scanAhead = 1 << 19;

  /// For a scan that counts flags.
  int countThreads = 512;
  int countItems = 32;
  int countBlocks = 2;
  /// For one that writes only where they are set.
  int compactThreads = 256;
  int compactItems = 32;
  int compactBlocks = 6;

  int segmentThreads = 128;
  int segmentItems = 16;
  /// Ends of segments in flight for each thread.
  int segmentEnds = 2;
  /// From so many in a tile, a warp asks the cache for those of the next.
  int segmentCrowd = 96;
  /// The most adjacent bytes that a thread reads. With more, or if the reader
  /// gathers, adjacent threads read adjacent elements.
  int segmentRun = 32;
  /// Blocks for each multiprocessor: over all rows, and at once.
  int segmentBlocks = 8;
  int segmentResident = 8;
  /// Fewer if the reader gathers, which leaves more of the cache to it.
  int gatherResident = 4;

  /// For rows that share a warp, or have one each.
  int rowThreads = 128;
  int rowItems = 16;
  /// For rows that have a block each.
  int blockThreads = 256;
  /// The longest row that always gets no more than a warp.
  int warpRow = 1024;
  /// With this many rows, a warp each fills the device.
  int manyRows = 16384;

  /// For short or uneven rows, which a block copies to shared memory.
  int stagedThreads = 256;
  int stagedBytes = 17408;

  /// For a tile of one fold or scan, which a block copies to shared memory.
  int boxThreads = 256;
  int boxBytes = 45056;
  /// The same for elements of 8 bytes or more, of which it would have too few.
  int wideBoxBytes = 55296;
  /// How wide it is across rows that lie side by side, unless it has them all.
  int boxWidth = 128;
  /// How many tiles ahead of its own a block asks the cache for.
  int boxAhead = 128;
  /// The widest elements for which it beats registers on any number of those.
  int narrowBytes = 2;
  /// For wider ones it does in a scan of up to so many.
  int fewColumns = 4096;

  /// For rows that lie side by side in memory.
  int columnThreads = 256;
  int columnItems = 32;
  /// How many of them a block of a fold takes, if they are many.
  int columnGroup = 128;
  /// Blocks of a fold for each multiprocessor, over all rows.
  int columnBlocks = 64;
  /// A thread each is best if they are so short, or so many.
  int shortColumn = 64;
  int manyColumns = 1 << 18;

  /// For a fold of those in which a thread takes a bundle of rows.
  int bundleThreads = 256;
  int bundleBytes = 128;
  /// The fewest bundles that a block takes, and positions that a thread does.
  int bundleLanes = 32;
  int bundleShare = 16;
  /// Blocks for each multiprocessor, over all rows.
  int bundleBlocks = 16;
  /// The fewest elements that are worth its second kernel.
  int bundleElements = 1 << 21;

  /// The shared memory for a block's copy of a scatter's destinations.
  int tableBytes = 49152;
  /// The same where a block has a multiprocessor to itself, if that has it.
  int largeTableBytes = 224 << 10;
  /// The same where a table holds only the first elements that a block meets.
  int cacheBytes = 32768;
  int tableThreads = 1024;
  /// The rows for each entry that repay a block beyond those that fit at once.
  int tableRows = 128;

  /// The most instructions that unrolling may give a thread.
  int unrollBudget = 2048;

  /// The elements of a long row that one CPU task takes.
  int cpuChunk = 16384;
  /// The instructions that make it worth waking another CPU thread.
  int cpuGrain = 65536;
  /// The cells of a CPU's tile of a kernel with shifts, without its halo.
  int cpuTile = 16384;

  /// Applies overrides such as `scan-items=32,scan-threads=256`. With
  /// `small-tiles=1`, small arrays reach every path.
  static llvm::Expected<Tuning> parse(StringRef overrides);
};

enum class Strategy : uint8_t {
  /// A thread runs a few rows, and any stages in them by itself.
  ThreadPerRow,
  /// The same, on a tile that some reads cross in shared memory.
  Transposing,
  /// A warp moves a window in registers along the first axis.
  Window,
  /// A thread runs many rows, whose updates go to its block's own table first.
  TablePerBlock,
  /// The same for longer destinations, of which a block holds some entries.
  CachePerBlock,
  /// A block copies whole rows to shared memory, and works on them there.
  StagedRows,
  /// The same with a thread for each row.
  StagedShortRows,
  /// The same for rows that lie side by side. The kernel has one stage.
  StagedColumns,
  /// A block copies a piece of one row, or of several side by side, to shared
  /// memory. The kernel has one stage.
  StagedTiles,
  /// As few lanes of a warp share a row as take it at once.
  LanesPerRow,
  WarpPerRow,
  BlockPerRow,
  /// As many blocks share a row as fill the device. It has one stage.
  BlocksPerRow,
  /// The same for a scan that counts flags, which it does by ballot.
  Counting,
  /// The same if it writes only where they are set, as a filter does.
  Compacting,
  /// Neighbouring threads run neighbouring rows, with several loads in flight.
  ThreadPerColumn,
  /// As many blocks share up to 32 neighbouring rows as fill the device.
  BlocksPerColumns,
  /// The same for a fold, with `width` of those rows for each thread.
  Bundles,
  /// Each warp takes an equal share of a row's elements and segments.
  MergePath,
};

struct Variant {
  Strategy strategy = Strategy::ThreadPerRow;
  int threads = 0;
  /// A thread takes `runs` runs of `width` adjacent elements at a time.
  int runs = 1;
  int width = 1;
  /// The steps of a window that it takes at a time.
  int steps = 1;
  /// How many blocks must fit on a multiprocessor, if that is worth spills.
  std::optional<int> residentBlocks;

  /// The elements of each array, or entries of each table, in shared memory.
  int64_t capacity = 0;
  /// The further entries of a table that stand for any later elements.
  int64_t slots = 0;
  /// How many rows that lie side by side form a group, if that is fixed.
  std::optional<int> columns;

  /// The variant is taken if no stage is longer than `maxLength`, or if there
  /// are `minRows` rows and none is longer than `maxLengthOfMany`. A window's
  /// length is its number of elements.
  std::optional<int64_t> maxLength;
  std::optional<int64_t> minRows, maxLengthOfMany;
  /// It is not taken for more rows than this.
  std::optional<int64_t> maxRows;
  /// Nor on a device that gives a block less shared memory than this.
  std::optional<int64_t> sharedBytes;
  /// Rows whose length is no multiple of `evenLength` start at odd addresses.
  /// Others are staged whole up to `shortLength`, and in tiles from there on.
  std::optional<int64_t> evenLength;
  int64_t shortLength = 0;
  /// It has no code for runs that are cut or misaligned, and is taken only if
  /// there are none. Its threads get the same elements as its successor's.
  bool isAligned = false;
  /// It computes offsets in 32 bits, and is taken only if they fit.
  bool isNarrow = false;

  int getItems() const { return runs * width; }
  int getTileSize() const { return threads * getItems(); }
  /// Whether its skeleton can decline extents that are within the limits.
  bool isChoosy() const;
  std::string describe() const;
};

/// Whether threads can share a stage: it stands directly in a kernel or in a
/// shared loop stage, and its length is known on the host.
bool isSharedStage(Operation *op);
/// Those that run over elements, which leaves out the loop stages.
SmallVector<Operation *> getSharedStages(KernelOp kernel);
/// The only shared stage, if there is just one and it is a fold or a scan.
Operation *getSplittableStage(KernelOp kernel);

/// The last variant suits any extents.
SmallVector<Variant> planForGpu(KernelOp kernel, const Tuning &tuning);

} // namespace mlir::accel

#endif // ACCDIALECT_CODEGEN_PLAN_H
