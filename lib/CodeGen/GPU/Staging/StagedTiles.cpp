//===- StagedTiles.cpp - Pieces of long rows, in shared memory ------------===//
//
// Registers suit neither narrow elements, of which each would take a whole one,
// nor columns that are few or short, nor rows at odd addresses. For those, a
// block copies a tile of each array that the stage goes through to shared
// memory. A tile is a piece of one row, or of several that lie side by side.
//
//   thread:  folds a chunk of one row;
//   block:   scans the totals of each row's chunks;
//   row:     asks the column tree for the total of the earlier tiles;
//   thread:  for a scan, goes over its chunk again from the total before it.
//
// A chunk is an odd number of words long, which spreads the threads over the
// banks. If whole rows fit in a chunk, each thread just runs some of them.
//
//   scratch:  | the counter of tiles | a column tree for each group of rows |
//
//===----------------------------------------------------------------------===//

#include "Chunk.h"
#include "CodeGen/GPU/Scan/ColumnTree.h"
#include "CodeGen/GPU/Scan/TileTree.h"
#include "CodeGen/GPU/Skeletons.h"
#include "Copy.h"

#include "CodeGen/Common/Patterns.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

constexpr StringLiteral kStaged = "staged";
/// Positions are `i32`, even those of a chunk that is past the end.
constexpr int64_t kLongestRow = INT32_MAX - (1 << 20);

namespace {
/// Some positions of some rows.
struct Bounds {
  Int firstRow, rows, begin, length;
};

class Tile {
public:
  /// Starts to load it. The frame's last extras are what `getSizes` gives.
  Tile(Gpu &g, const Frame &frame, const Bounds &bounds, int64_t mostLines);
  void await() const {
    g.awaitCopies();
    g.barrier();
  }
  /// Turns the accesses that were emitted since to the copies, and stores
  /// those.
  void finish();

private:
  void redirect(Operation *op, size_t number);

  Gpu &g;
  SmallVector<Sweep> sweeps;
  SmallVector<Copy, 2> copies;
  /// For each: the array that stands for the copy, and its pitch.
  Values arrays, pitches;
};
} // namespace

/// Those of the arrays that are read, on the host.
static Values getSizes(Host &h, KernelOp kernel) {
  return llvm::map_to_vector(
      findSweeps(kernel), [&](const Sweep &sweep) -> Value {
        return sweep.isRead() ? countElements(h, sweep.getArray()) : h.index(0);
      });
}

/// Leaves the indices of its first element in `scope`.
static Area getArea(Gpu &g, KernelOp kernel, const Sweep &sweep,
                    const Bounds &bounds, IRMapping &scope) {
  scope.map(kernel.getIndices()[0], Value(bounds.firstRow));
  scope.map(sweep.op->getBlock()->getArgument(0),
            Value(sweep.isReversed ? bounds.begin + bounds.length - 1
                                   : bounds.begin));
  Int first = g(recompute(g, sweep.getOffset(), scope));
  if (!sweep.pitch)
    return {first, g.index(1), bounds.length, bounds.length};
  return {first, bounds.length, bounds.rows, g(scope.lookup(sweep.pitch))};
}

Tile::Tile(Gpu &g, const Frame &frame, const Bounds &bounds, int64_t mostLines)
    : g(g), sweeps(findSweeps(frame.kernel)) {
  ArrayRef<Value> sizes = ArrayRef(frame.extras).take_back(sweeps.size());
  for (auto [number, sweep] : llvm::enumerate(sweeps)) {
    IRMapping scope = frame.scope;
    Area area = getArea(g, frame.kernel, sweep, bounds, scope);
    Value array = frame.lookup(sweep.getArray());
    Copy copy = sweep.follows ? Copy(copies[*sweep.follows], array, area)
                              : Copy(g, array, sweep.element, area, mostLines);
    copies.push_back(copy);
    Int first = area.first;
    if (sweep.isRead())
      copy.startLoading(g(sizes[number]));
    pitches.push_back(copy.getPitch());
    if (sweep.pitch) {
      Values index = getIndices(sweep.getOffset());
      first =
          g(scope.lookup(index[0])) * pitches.back() + scope.lookup(index[1]);
    }
    arrays.push_back(copy.getArray(first));
    sweep.op->setAttr(kStaged, g.getIndexAttr(static_cast<int64_t>(number)));
  }
}

void Tile::redirect(Operation *op, size_t number) {
  MutableArrayRef<OpOperand> place = op->getOpOperands().take_back(2);
  place[0].set(arrays[number]);
  if (!sweeps[number].pitch)
    return;
  Emitter before(op);
  Values index = getIndices(place[1].get());
  place[1].set(before(index[0]) * pitches[number] + index[1]);
}

void Tile::finish() {
  g.getBlock()->walk([&](Operation *op) {
    if (Attribute number = op->removeAttr(kStaged))
      redirect(op, cast<IntegerAttr>(number).getInt());
  });
  g.barrier();
  for (auto [sweep, copy] : llvm::zip(sweeps, copies)) {
    sweep.op->removeAttr(kStaged);
    if (!sweep.isRead())
      copy.store();
  }
}

//===----------------------------------------------------------------------===//
// Whole columns
//===----------------------------------------------------------------------===//

static void runColumns(Gpu &g, const Frame &frame, Operation *stage) {
  Int rowsPerBlock = g(frame.extras[0]);
  Int firstRow = g.getBlockNumber() * rowsPerBlock;
  Int rows = rowsPerBlock.min(frame.rows - firstRow);
  Int length = g(frame.lookup(getStageLength(stage)));
  Tile tile(g, frame, {firstRow, rows, g.index(0), length},
            g.variant.getItems());
  tile.await();
  g.loop(g.getThread(), rows.toI32(), g.variant.threads, [&](Int own) {
    Row(g, frame, firstRow + own.toIndex()).finishAlone();
  });
  tile.finish();
}

void accel::launchStagedColumns(Host &h, Gpu &g,
                                const KernelInterface &interface) {
  Operation *stage = getSplittableStage(interface.kernel);
  Int rowsPerBlock = h.index(g.variant.getItems()) /
                     h(getStageLength(stage)).max(1) * g.variant.threads;
  Int blocks = h(interface.getRows()).ceilDiv(rowsPerBlock);
  g.launch(h, interface, blocks,
           join(rowsPerBlock, getSizes(h, interface.kernel)),
           [&](Frame &frame) { runColumns(g, frame, stage); });
}

//===----------------------------------------------------------------------===//
// Tiles of long rows
//===----------------------------------------------------------------------===//

/// Whether one group takes all the rows, so that a tile is one range of memory.
static Int takesAllRows(Int rows, const Variant &variant) {
  return rows <= std::min(variant.columns.value_or(0) * 3 / 2, variant.threads);
}

/// The rows in a group, as an `i32`.
static Int countColumns(Emitter &e, Int rows, const Variant &variant) {
  if (!variant.columns)
    return e.i32(1);
  // Lines that cut the cache's sectors are longer, so that fewer do.
  int columns = *variant.columns;
  Int uneven = rows.min(std::min(2 * columns, variant.threads));
  Int some = (rows % (columns / 4)).ne(0).select(uneven, columns);
  return takesAllRows(rows, variant).select(rows.max(1), some).toI32();
}

static Int getTileLength(Emitter &e, Int columns, const Variant &variant) {
  return (e.i32(variant.threads) / columns * variant.getItems()).toIndex();
}

/// Neighbouring tickets take the same part of neighbouring groups.
static Bounds getBounds(Gpu &g, const Frame &frame, Operation *stage, Int group,
                        Int part) {
  Int count = countColumns(g, frame.rows, g.variant);
  Int tileLength = getTileLength(g, count, g.variant);
  Bounds bounds{.firstRow = group.toIndex() * count.toIndex()};
  bounds.rows = (frame.rows - bounds.firstRow).min(count.toIndex());
  bounds.begin = part.toIndex() * tileLength;
  Int length = g(frame.lookup(getStageLength(stage)));
  bounds.length = (length - bounds.begin).clamp(0, tileLength);
  return bounds;
}

static void prefetch(Gpu &g, const Frame &frame, const Bounds &bounds) {
  for (const Sweep &sweep : findSweeps(frame.kernel)) {
    IRMapping scope = frame.scope;
    if (sweep.isRead())
      Copy::prefetch(g, frame.lookup(sweep.getArray()), sweep.element,
                     getArea(g, frame.kernel, sweep, bounds, scope));
  }
}

static void runTile(Gpu &g, const Frame &frame, Operation *stage) {
  const Variant &variant = g.variant;
  Int tiles = g(frame.extras[0]);
  Int groups = g(frame.extras[1]).toI32();
  Int treeBytes = g(frame.extras[2]);
  Value scratch = frame.extras[3];
  Int ticket = drawTicket(g, scratch, tiles).toI32();
  Int part = ticket / groups;
  Int group = ticket - part * groups;
  Bounds bounds = getBounds(g, frame, stage, group, part);
  Tile tile(g, frame, bounds,
            variant.columns ? variant.capacity / *variant.columns : 0);
  if (int64_t ahead = g.tuning.boxAhead; ahead > 0) {
    Int later = ticket + ahead;
    Int laterPart = later / groups;
    prefetch(g, frame,
             getBounds(g, frame, stage, later - laterPart * groups, laterPart));
  }
  tile.await();

  Int count = countColumns(g, frame.rows, variant);
  Int thread = g.getThread();
  Int own = (thread % count).toIndex().min(bounds.rows - 1);
  Int isLeader = thread < bounds.rows.toI32();
  Row row(g, frame, bounds.firstRow + own);
  row.advance(isLeader & part.eq(0));
  Combiner combiner(g, getCombiner(stage), row.scope);
  Columns columns(g, combiner, count, bounds.rows.toI32());

  Int length = bounds.length.toI32();
  Int size = sizeChunk(length.ceilDiv(columns.members), variant);
  Int start = bounds.begin.toI32();
  Int first = columns.member * size;
  Int last = columns.isActive.select((first + size).min(length), 0);
  Chunk chunk{g, stage, row.scope, start + first, start + last};
  Values total = chunk.run(combiner.getNothing(), /*writes=*/false).fields;
  Columns::Totals totals = columns.scan(total, length.ceilDiv(size));

  bool isScan = isa<ScanStageOp>(stage);
  Int isLast = (part + 1).eq(tiles.toI32());
  Value tree =
      g.advanceBytes(scratch, group.toIndex() * treeBytes + kTicketBytes);
  Partial earlier = columns.exchange(
      tree, part, tiles.toI32(), totals.all.fields, isLast | g.boolean(isScan));
  earlier.exists = g(earlier.exists) & (isLast | g.boolean(isScan));
  Partial prefix = combiner.merge(row.getInit(stage), earlier);
  if (isScan)
    chunk.run(combiner.merge(prefix, totals.before), /*writes=*/true);
  g.when(isLeader & isLast, [&] {
    row.setResults(stage, combiner.merge(prefix, totals.all).fields);
    row.finishAlone();
  });
  tile.finish();
}

Int accel::suitsStagedTiles(Host &h, const KernelInterface &interface,
                            const Variant &variant, Int longestStage) {
  Int fits = longestStage <= kLongestRow;
  Int isLong = longestStage >= variant.shortLength;
  if (variant.evenLength) {
    Int isUneven = (longestStage % *variant.evenLength).ne(0);
    isUneven = isUneven & (h(interface.getRows()) > 1);
    isLong = isLong | (isUneven & (longestStage >= variant.capacity / 8));
  }
  fits = fits & isLong;
  if (variant.strategy != Strategy::StagedTiles || !variant.columns)
    return fits;
  // There is no room for gaps between so many short lines.
  Int rows = h(interface.getRows());
  for (const Sweep &sweep : findSweeps(interface.kernel))
    fits = fits & (~takesAllRows(rows, variant) | rows.eq(sweep.pitch));
  return fits;
}

void accel::launchStagedTiles(Host &h, Gpu &g,
                              const KernelInterface &interface) {
  Operation *stage = getSplittableStage(interface.kernel);
  Int rows = h(interface.getRows());
  Int columns = countColumns(h, rows, g.variant);
  Int groups = rows.ceilDiv(columns.toIndex());
  Int tiles = h(getStageLength(stage))
                  .ceilDiv(getTileLength(h, columns, g.variant))
                  .max(1);
  Int treeBytes = Columns::getBytes(columns, tiles,
                                    getYielded(getCombiner(stage)).getTypes());
  Int bytes = (tiles > 1).select(treeBytes * groups + kTicketBytes, 0);
  h.withScratch(bytes, bytes, [&](Value scratch) {
    Values extras{tiles, groups, treeBytes, scratch};
    extras.append(getSizes(h, interface.kernel));
    g.launch(h, interface, groups * tiles, extras,
             [&](Frame &frame) { runTile(g, frame, stage); });
  });
}
