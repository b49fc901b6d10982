//===- Scan.cpp - A scan in one pass, by several blocks -------------------===//
//
// Each block scans one tile, as Stretch.cpp describes, and asks a tree of the
// tiles' totals for its prefix. This is the single pass of Merrill and Garland
// (2016), with a fixed tree in place of their look-back so that floats repeat.
//
// Blocks may start in any order, so they draw their tiles from a counter. A
// tile then waits only for tiles that are already running. Memory would idle
// while tiles wait, so each has the cache fetch one that comes later.
//
//   scratch:  | the counter | a tile tree for each row | a reduction's |
//
//===----------------------------------------------------------------------===//

#include "ColumnTree.h"
#include "Stretch.h"
#include "TileTree.h"

#include "CodeGen/GPU/Fold/TeamFold.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("scan-threads", {128, 64}, kBlockSizes);
static const Knob kItems("scan-items", {128, 4}, kItemCounts);
/// Blocks on a multiprocessor at once, which bounds a thread's registers.
static const Knob kBlocks("scan-blocks", {3, 1}, kResidentCounts);
/// How many elements ahead of its own a tile asks the cache for.
static const Knob kAhead("scan-ahead", {1 << 19, 512}, kAnyCount);

// For a scan that counts flags.
static const Knob kCountThreads("count-threads", {512, 64}, kBlockSizes);
static const Knob kCountItems("count-items", {32, 4}, kItemCounts);
static const Knob kCountBlocks("count-blocks", {2, 1}, kResidentCounts);
// For one that writes only where they are set.
static const Knob kCompactThreads("compact-threads", {256, 64}, kBlockSizes);
static const Knob kCompactItems("compact-items", {32, 4}, kItemCounts);
static const Knob kCompactBlocks("compact-blocks", {6, 1}, kResidentCounts);

namespace {
class SplitScan final : public SplitVariant {
public:
  enum class Method : uint8_t { Shuffles, Ballots, Compaction };
  explicit SplitScan(Tiling tiling = {}, Method method = {})
      : SplitVariant(tiling), method(method) {}

  static void match(Planner &p);

  void mapParameters(Parameters &parameters) override {
    SplitVariant::mapParameters(parameters);
    parameters.map("by", method, {"shuffles", "ballots", "compaction"});
  }

private:
  static SplitScan planCounting(ScanStageOp scan, int64_t work,
                                const Tuning &tuning);

  std::string describeMethod() const override {
    constexpr std::array kWords{"", ", counting by ballot",
                                ", compacting in shared memory"};
    return SplitVariant::describeMethod() + kWords[static_cast<size_t>(method)];
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
  void scanTile(Gpu &g, const Frame &frame, ScanStageOp stage) const;
  std::unique_ptr<Stretch> readStretch(const Team &team, const Row &row,
                                       ScanStageOp stage, Int begin) const;
  void prefetchColumns(Gpu &g, const Frame &frame, ScanStageOp stage, Int tiles,
                       Int ticket) const;

  Method method;
};
} // namespace

SplitScan SplitScan::planCounting(ScanStageOp scan, int64_t work,
                                  const Tuning &tuning) {
  Value flag = getCountedFlag(scan);
  int64_t held = 0;
  for (Value passed : getYielded(scan.getReader()).drop_front())
    held += passed == flag ? 0 : countHeldBytes(passed.getType());
  held = std::max(held,
                  2 * countHeldBytes(getYielded(scan.getWriter()).getTypes()));
  if (writesOnlyFlagged(scan)) {
    held += scan.getWriter().getArgument(0).use_empty() ? 0 : kWordBytes;
    if (held <= tuning[kCompactItems] * kWordBytes)
      return SplitScan(
          {.threads = tuning[kCompactThreads],
           .runs = fitItems(tuning[kCompactItems], held, work, tuning),
           .residentBlocks = tuning[kCompactBlocks]},
          Method::Compaction);
  }
  return SplitScan({.threads = tuning[kCountThreads],
                    .runs = fitItems(tuning[kCountItems], held, work, tuning),
                    .residentBlocks = tuning[kCountBlocks]},
                   Method::Ballots);
}

void SplitScan::match(Planner &p) {
  auto scan = dyn_cast_if_present<ScanStageOp>(p.splittable);
  if (!scan)
    return;
  Profile profile(p);
  if (p.pattern.runsAcrossRows())
    return offerColumns<SplitScan>(p, profile);
  if (getCountedFlag(scan))
    return p.offer(planCounting(scan, profile.work, p.tuning));
  Tiling tiling = profile.fit(p.tuning[kThreads], p.tuning[kItems]);
  tiling.residentBlocks = tiling.runs > 1 ? p.tuning[kBlocks] : 0;
  p.offer(SplitScan(tiling));
}

/// The bytes of scratch memory that the counter and the trees of some groups
/// take.
static Int getScanBytes(Emitter &e, ScanStageOp stage, Int columnBits,
                        Int groups, Int tiles) {
  TypeRange fields = getYielded(stage.getCombiner()).getTypes();
  Int tree = columnBits
                 ? Columns::getBytes(e.i32(1) << columnBits, tiles, fields)
                 : TileTree::getBytes(tiles, fields);
  return tree * groups + kTicketBytes;
}

std::unique_ptr<Stretch> SplitScan::readStretch(const Team &team,
                                                const Row &row,
                                                ScanStageOp stage,
                                                Int begin) const {
  if (method == Method::Ballots)
    return countStretch(team, row, stage, begin);
  if (method == Method::Compaction)
    return compactStretch(team, row, stage, begin);
  return scanStretch(team, row, stage, begin, {&stage.getReader()},
                     {&stage.getWriter()});
}

/// Publishes a tile's total, and returns that of the earlier tiles.
static Partial exchange(const Share &share, const Combiner &combiner,
                        Value tree, ValueRange total) {
  const Team &team = share.team;
  Gpu &g = team.g;
  if (!team.columnBits)
    return TileTree(team, combiner, tree, share.parts)
        .exchange(share.part.toI32(), total);
  Int count = g.i32(1) << team.columnBits;
  Int tile = share.part.toI32();
  return Columns(g, combiner, count, count)
      .exchange(tree, tile, share.parts.toI32(), total, g.boolean(true));
}

/// The lanes of one run read about one line of the cache. So for a later tile,
/// lane k asks for what it would read in run k.
void SplitScan::prefetchColumns(Gpu &g, const Frame &frame, ScanStageOp stage,
                                Int tiles, Int ticket) const {
  Share later = Share::of(g, frame, columns, tiles,
                          ticket + g.tuning[kAhead] / g.tiling.getTileSize());
  Int length = g(frame.lookup(stage.getLength()));
  Batch batch =
      later.team.getBatch(later.part * later.team.getTileSize(), length);
  Int distance = batch.lanes.count * (g.getLane() % g.tiling.runs);
  g.when(distance < batch.remaining, [&] {
    IRMapping scope = frame.scope;
    scope.map(frame.getBody().getArgument(0), Value(later.row));
    scope.map(stage.getReader().getArgument(0),
              Value(batch.first + distance.toIndex()));
    for (Region *region : {stage->getParentRegion(), &stage.getReader()})
      for (Operation &op : region->front().without_terminator()) {
        if (!llvm::all_of(op.getOperands(),
                          [&](Value each) { return scope.contains(each); }))
          continue;
        if (auto read = dyn_cast<ReadOp>(op))
          g.prefetch(g.advance(g.getPointer(scope.lookup(read.getArray())),
                               read.getType(), scope.lookup(read.getOffset())));
        else if (isa<DelinearizeOp>(op) ||
                 (op.getNumRegions() == 0 && isSafeToSpeculate(&op)))
          g.clone(op, scope);
      }
  });
}

void SplitScan::scanTile(Gpu &g, const Frame &frame, ScanStageOp stage) const {
  Int tiles = g(frame.extras[0]);
  Value scratch = frame.extras[1];
  Int ticket = drawTicket(g, scratch, tiles);
  Share share = Share::of(g, frame, columns, tiles, ticket);
  const Team &team = share.team;
  Row row = share.enter(frame);

  Int begin = share.part * team.getTileSize();
  if (team.columnBits)
    prefetchColumns(g, frame, stage, tiles, ticket);
  else
    team.getBatch(begin + g.tuning[kAhead], row.getLength(stage))
        .prefetch(stage.getReader(), row.scope);
  std::unique_ptr<Stretch> stretch = readStretch(team, row, stage, begin);
  const Combiner &combiner = stretch->combiner;
  Team::WarpTotals warps = team.scanWarps(combiner, stretch->total);

  auto skipTrees = [&](Int count) {
    return g.advanceBytes(
        scratch, getScanBytes(g, stage, team.columnBits, count, tiles));
  };
  Partial earlier =
      exchange(share, combiner, skipTrees(share.group), warps.all.fields);
  Partial prefix = combiner.merge(row.getInit(stage), earlier);
  SmallVector<Values> written =
      stretch->write(combiner.merge(prefix, warps.before));

  auto finish = [&](const Partial &results) {
    row.setResults(stage, results.fields);
    row.finishAlone();
  };
  Int isLast = share.part.eq(tiles - 1);
  if (!stage.isReducing())
    return g.when(team.isLeader() & isLast,
                  [&] { finish(combiner.merge(prefix, warps.all)); });
  TeamFold reduction(team, stage.getReducer(), row.scope);
  Partial own = reduction.foldTile(stretch->batch, written);
  reduction.foldParts(share, skipTrees(share.groups), own, isLast, finish);
}

void SplitScan::launch(Host &h, Gpu &g,
                       const KernelInterface &interface) const {
  auto stage = cast<ScanStageOp>(getSplittableStage(interface.kernel));
  Int rows = h(interface.getRows());
  Grouping grouping(h, tiling, columns, rows);
  Int tiles = h(stage.getLength()).ceilDiv(grouping.tileSize).max(1);
  Int bytes = getScanBytes(h, stage, grouping.bits, grouping.groups, tiles);
  if (stage.isReducing())
    bytes = bytes + TeamFold::getBytes(rows, tiles, stage.getResultTypes());
  bytes = (tiles > 1).select(bytes, 0);
  h.withScratch(bytes, bytes, [&](Value scratch) {
    g.launch(h, interface, grouping.groups * tiles, {tiles, scratch},
             [&](Frame &frame) { scanTile(g, frame, stage); });
  });
}

const Skeleton accel::kSplitScan = Skeleton::of<SplitScan>("split-scan");
