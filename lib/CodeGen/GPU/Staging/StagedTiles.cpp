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
#include "Tile.h"

#include "CodeGen/GPU/Scan/ColumnTree.h"
#include "CodeGen/GPU/Scan/Stretch.h"
#include "CodeGen/GPU/Scan/TileTree.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("box-threads", {256, 64}, kBlockSizes);
/// The shared memory for a tile.
static const Knob kBytes("box-bytes", {45056, 2560}, {0, 1 << 17});
/// The same for elements of 8 bytes or more, of which it would have too few.
static const Knob kWideBytes("wide-box-bytes", {55296, 2560}, {0, 1 << 17});
/// How wide it is across rows that lie side by side, unless it has them all.
static const Knob kWidth("box-width", {128, 32}, kBlockSizes);
/// How many tiles ahead of its own a block asks the cache for.
static const Knob kAhead("box-ahead", {128, 2}, {0, 1 << 16});
/// The widest elements for which it beats registers on any number of columns.
static const Knob kNarrowBytes("narrow-bytes", {2, 2}, {0, 8});
/// For wider ones it does in a scan of up to so many.
static const Knob kFewColumns("few-columns", {4096, 16}, kAnyCount);

namespace {
/// What both skeletons need of a kernel.
struct Staging {
  static std::optional<Staging> find(Planner &p);

  TileStreams streams;
  Tiling tiling;
  int64_t narrowest = kVectorBytes, widest = 0;
  /// Whether the device and the extents allow it.
  Int fits;
};

/// Which rows a block takes: a slab is cut into groups of `size` of them.
struct Groups {
  Groups(Emitter &e, const TileStreams &streams, Int rows, Int size,
         const IRMapping &scope = {})
      : columns(e, scope.lookupOrDefault(streams.getColumnCount())), size(size),
        perSlab(columns.ceilDiv(size)), hasSlabs(streams.hasSlabs()),
        count(hasSlabs ? rows / columns.max(1) * perSlab : perSlab) {}

  Bounds getBounds(Int group, Int begin, Int length) const {
    Int slab = hasSlabs ? (group.toI32() / perSlab.toI32()).toIndex() : Int();
    Int first = (slab ? group - slab * perSlab : group) * size;
    Int rows = size.min(columns - first);
    return {slab ? slab * columns + first : first, rows, begin, length};
  }

  Int columns, size, perSlab;
  bool hasSlabs;
  Int count;
};

struct StagedColumns final : StagedVariant {
  using StagedVariant::StagedVariant;

  static void match(Planner &p);
  std::string describeMethod() const override {
    return "short rows side by side in shared memory, a thread for each";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
};

class StagedTiles final : public StagedVariant {
public:
  using StagedVariant::StagedVariant;

  static void match(Planner &p);
  void mapParameters(Parameters &parameters) override {
    GpuVariant::mapParameters(parameters);
    parameters.map("columns", columns, 1);
  }

private:
  static Int suitsRows(Planner &p, const Staging &staging);
  Int suitsColumns(Planner &p, const Staging &staging) const;

  std::string describeMethod() const override {
    return "tiles of long rows in shared memory";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
  void runTile(Gpu &g, const Frame &frame, const TileStreams &streams) const;
  Int takesWholeSlab(Int slab) const;
  Int countColumns(Emitter &e, Int slab) const;
  Int getTileLength(Emitter &e, Int count) const;

  /// The rows side by side in a tile, unless the extents suggest otherwise.
  int columns = 1;
};
} // namespace

std::optional<Staging> Staging::find(Planner &p) {
  // A scan runs its reader twice.
  constexpr int64_t kMostWork = 64, kMostHeldBytes = 32;
  // Positions are `i32`, even those of a chunk that is past the end.
  constexpr int64_t kLongestRow = INT32_MAX - (1 << 20);
  Operation *stage = p.splittable;
  auto scan = dyn_cast_if_present<ScanStageOp>(stage);
  if (!stage || !canStage(p.kernel) || (scan && getCountedFlag(scan)) ||
      estimateWork(getReader(stage)) > kMostWork ||
      countHeldBytes(getYielded(getCombiner(stage)).getTypes()) >
          kMostHeldBytes)
    return std::nullopt;

  Staging staging{TileStreams(p.pattern)};
  int64_t bytes = 0;
  for (const TileStream &stream : staging.streams.all) {
    bytes += stream.follows ? 0 : stream.getElementBytes();
    staging.narrowest = std::min(staging.narrowest, stream.getElementBytes());
    staging.widest = std::max(staging.widest, stream.getElementBytes());
  }
  int64_t room = p.tuning[bytes >= 2 * kWordBytes ? kWideBytes : kBytes];
  Tiling &tiling = staging.tiling;
  tiling.threads = p.tuning[kThreads];
  tiling.width = countInWord(staging.narrowest);
  int64_t words = bytes > 0 ? room / (bytes * tiling.getTileSize()) : 0;
  if (words == 0)
    return std::nullopt;
  tiling.runs = static_cast<int>((words - 1) | 1);

  // Gaps between lines, and the threads' totals, take less than the elements.
  staging.fits = p.hasSharedBytes(2 * room);
  staging.fits = staging.fits & (p.longest <= kLongestRow);
  // The lines of a strided view may overlap.
  for (const TileStream &stream : staging.streams.all)
    if (staging.streams.isAcross)
      staging.fits = staging.fits & (stream.byPosition.emitMagnitude(p) >=
                                     staging.streams.getColumnCount());
  return staging;
}

/// Whether a slab fills a good part of a tile, or is the only one.
static Int fillsTiles(Planner &p, const Staging &staging) {
  if (!staging.streams.hasSlabs())
    return p.boolean(true);
  Int columns = p(staging.streams.getColumnCount());
  Int isAlone = columns.eq(p.rows);
  return isAlone | (columns * p.longest >= staging.tiling.getTileSize() / 2);
}

//===----------------------------------------------------------------------===//
// Whole columns
//===----------------------------------------------------------------------===//

void StagedColumns::match(Planner &p) {
  constexpr int kShortColumn = 4;
  std::optional<Staging> staging =
      p.pattern.runsAcrossRows() ? Staging::find(p) : std::nullopt;
  if (!staging)
    return;
  int longest = staging->tiling.getItems();
  if (staging->narrowest > p.tuning[kNarrowBytes])
    longest = std::min(longest, kShortColumn);
  Int suits = staging->fits & p.hasShortRows(longest);
  p.offer(StagedColumns(staging->tiling), suits & fillsTiles(p, *staging));
}

void StagedColumns::launch(Host &h, Gpu &g,
                           const KernelInterface &interface) const {
  TileStreams streams(*interface.pattern);
  Value length = getStageLength(getSplittableStage(interface.kernel));
  Int size = h.index(tiling.getItems()) / h(length).max(1) * tiling.threads;
  Int blocks = Groups(h, streams, h(interface.getRows()), size).count;

  auto run = [&](Frame &frame) {
    Groups groups(g, streams, frame.rows, g(frame.extras[0]), frame.scope);
    Bounds bounds = groups.getBounds(g.getBlockNumber(), g.index(0),
                                     g(frame.lookup(length)));
    StagedTile tile(g, frame, streams, bounds, tiling.getItems());
    tile.await();
    g.loop(g.getThread(), bounds.rows.toI32(), tiling.threads, [&](Int own) {
      Row(g, tile.frame, bounds.firstRow + own.toIndex()).finishAlone();
    });
    tile.finish();
  };
  g.launch(h, interface, blocks, join(size, StagedTile::getSizes(h, streams)),
           run);
}

const Skeleton accel::kStagedColumns =
    Skeleton::of<StagedColumns>("staged-columns");

//===----------------------------------------------------------------------===//
// Tiles of long rows
//===----------------------------------------------------------------------===//

/// Whether one group takes a whole slab, so that a tile is one range of memory.
Int StagedTiles::takesWholeSlab(Int slab) const {
  return slab <= std::min(columns * 3 / 2, tiling.threads);
}

/// The rows in a group, as an `i32`.
Int StagedTiles::countColumns(Emitter &e, Int slab) const {
  if (columns == 1)
    return e.i32(1);
  // Lines that cut the cache's sectors are longer, so that fewer do.
  Int uneven = slab.min(std::min(2 * columns, tiling.threads));
  Int some = (slab % (columns / 4)).ne(0).select(uneven, columns);
  return takesWholeSlab(slab).select(slab.max(1), some).toI32();
}

Int StagedTiles::getTileLength(Emitter &e, Int count) const {
  return (e.i32(tiling.threads) / count * tiling.getItems()).toIndex();
}

/// Along rows, it is for scans of narrow elements or at odd addresses.
Int StagedTiles::suitsRows(Planner &p, const Staging &staging) {
  int size = staging.tiling.getTileSize();
  Int isUneven = (p.longest % (kVectorBytes / staging.narrowest)).ne(0);
  isUneven = isUneven & (p.rows > 1);
  isUneven = isUneven & (p.longest >= size / 8);
  // A flag beside each element leaves registers no room for long runs.
  bool hasFlag =
      llvm::any_of(getYielded(getCombiner(p.splittable)),
                   [](Value field) { return field.getType().isInteger(1); });
  bool isNarrow = 2 * staging.widest <= p.tuning[kNarrowBytes];
  return isNarrow || hasFlag ? isUneven | (p.longest >= size / 2) : isUneven;
}

Int StagedTiles::suitsColumns(Planner &p, const Staging &staging) const {
  Int suits = fillsTiles(p, staging);
  if (staging.narrowest > p.tuning[kNarrowBytes])
    suits = suits & (p.rows <= p.tuning[kFewColumns]);
  // There is no room for gaps between many short lines.
  Int slab = p(staging.streams.getColumnCount());
  for (const TileStream &stream : staging.streams.all) {
    Int isDense = slab.eq(stream.byPosition.emitMagnitude(p));
    suits = suits & (~takesWholeSlab(slab) | isDense);
  }
  return suits;
}

void StagedTiles::match(Planner &p) {
  bool isScan = isa_and_present<ScanStageOp>(p.splittable);
  bool isAcross = p.pattern.runsAcrossRows();
  std::optional<Staging> staging =
      isScan || isAcross ? Staging::find(p) : std::nullopt;
  if (!staging || (!isScan && staging->narrowest > p.tuning[kNarrowBytes]))
    return;
  StagedTiles variant(staging->tiling);
  if (!isAcross)
    return p.offer(variant, staging->fits & suitsRows(p, *staging));
  variant.columns = std::clamp<int>(p.tuning[kWidth] / staging->narrowest,
                                    kWarpSize, variant.tiling.threads);
  p.offer(variant, staging->fits & variant.suitsColumns(p, *staging));
}

void StagedTiles::runTile(Gpu &g, const Frame &frame,
                          const TileStreams &streams) const {
  Int tiles = g(frame.extras[0]);
  Int groupCount = g(frame.extras[1]).toI32();
  Int treeBytes = g(frame.extras[2]);
  Value scratch = frame.extras[3];
  Int count = countColumns(g, g(frame.lookup(streams.getColumnCount())));
  Groups groups(g, streams, frame.rows, count.toIndex(), frame.scope);
  Int tileLength = getTileLength(g, count);
  Int rowLength =
      g(frame.lookup(getStageLength(getSplittableStage(frame.kernel))));
  // Neighbouring tickets take the same part of neighbouring groups.
  auto getBounds = [&](Int ticket, Int part) {
    Int begin = part.toIndex() * tileLength;
    Int length = (rowLength - begin).clamp(0, tileLength);
    return groups.getBounds((ticket - part * groupCount).toIndex(), begin,
                            length);
  };

  Int ticket = drawTicket(g, scratch, tiles).toI32();
  Int part = ticket / groupCount;
  Bounds bounds = getBounds(ticket, part);
  StagedTile tile(g, frame, streams, bounds,
                  columns > 1 ? tiling.getTileSize() / columns : 0);
  if (int ahead = g.tuning[kAhead]; ahead > 0) {
    Int later = ticket + ahead;
    StagedTile::prefetch(g, frame, streams,
                         getBounds(later, later / groupCount));
  }
  tile.await();

  Operation *stage = tile.stage;
  Int thread = g.getThread();
  Int own = (thread % count).toIndex().min(bounds.rows - 1);
  Int isLeader = thread < bounds.rows.toI32();
  Row row(g, tile.frame, bounds.firstRow + own);
  row.advance(isLeader & part.eq(0));
  Combiner combiner(g, getCombiner(stage), row.scope);
  Columns team(g, combiner, count, bounds.rows.toI32());

  Int length = bounds.length.toI32();
  Int size = sizeChunk(length.ceilDiv(team.members), tiling);
  Int start = bounds.begin.toI32();
  Int first = team.member * size;
  Int last = team.isActive.select((first + size).min(length), 0);
  Chunk chunk{g, stage, row.scope, start + first, start + last};
  Values total = chunk.run(combiner.getNothing(), /*writes=*/false).fields;
  Columns::Totals totals = team.scan(total, length.ceilDiv(size));

  bool isScan = isa<ScanStageOp>(stage);
  Int isLast = (part + 1).eq(tiles.toI32());
  Int group = (ticket - part * groupCount).toIndex();
  Value tree = g.advanceBytes(scratch, group * treeBytes + kTicketBytes);
  Partial earlier = team.exchange(tree, part, tiles.toI32(), totals.all.fields,
                                  isLast | g.boolean(isScan));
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

void StagedTiles::launch(Host &h, Gpu &g,
                         const KernelInterface &interface) const {
  TileStreams streams(*interface.pattern);
  Operation *stage = getSplittableStage(interface.kernel);
  Int count = countColumns(h, h(streams.getColumnCount()));
  Int groups =
      Groups(h, streams, h(interface.getRows()), count.toIndex()).count;
  Int tiles = h(getStageLength(stage)).ceilDiv(getTileLength(h, count)).max(1);
  Int treeBytes = Columns::getBytes(count, tiles,
                                    getYielded(getCombiner(stage)).getTypes());
  Int bytes = (tiles > 1).select(treeBytes * groups + kTicketBytes, 0);
  h.withScratch(bytes, bytes, [&](Value scratch) {
    Values extras{tiles, groups, treeBytes, scratch};
    extras.append(StagedTile::getSizes(h, streams));
    g.launch(h, interface, groups * tiles, extras,
             [&](Frame &frame) { runTile(g, frame, streams); });
  });
}

const Skeleton accel::kStagedTiles = Skeleton::of<StagedTiles>("staged-tiles");
