//===- Scan.cpp - The scan skeleton ---------------------------------------===//
//
// A tile stays in registers while its prefix is found, so each element is read
// once and written once. Each warp scans its own contiguous stretch, run by
// run, and needs no transpose through shared memory:
//
//   thread:  scans the items of each run;
//   warp:    scans the runs' totals across its lanes, with a carry;
//   block:   scans the warps' totals;
//   row:     a team with a row to itself carries a total from tile to tile.
//            Otherwise each block takes one tile, and asks the tile tree.
//
// Blocks may start in any order, so they draw their tiles from a counter. A
// tile then waits only for tiles that are already running. Memory would idle
// while tiles wait, so each has the cache fetch one that comes later.
//
//   scratch:  | the counter | a tile tree for each row | a reduction's |
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Device/Stretch.h"
#include "CodeGen/GPU/Fold/Reduction.h"
#include "CodeGen/GPU/Skeletons.h"
#include "ColumnTree.h"
#include "TileTree.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
class ScannedStretch final : public Stretch {
public:
  ScannedStretch(const Team &team, const Row &row, ScanStageOp stage,
                 Int tileBegin, const Function &reader, Function writer);
  SmallVector<Values> write(const Partial &prefix) override;

private:
  void read(const Function &reader);
  /// Returns the total's fields, and then those of each item.
  Values scan(const Batch &shape) const;

  Function writer;
  int runs, width;
  /// Once scanned, the last item of a run holds the total from the start of the
  /// stretch, and the others the total from the start of their run.
  SmallVector<Values> items;
};
} // namespace

ScannedStretch::ScannedStretch(const Team &team, const Row &row,
                               ScanStageOp stage, Int tileBegin,
                               const Function &reader, Function writer)
    : Stretch(team, row, stage, tileBegin), writer(std::move(writer)),
      runs(team.lanes.runs), width(team.lanes.width) {
  read(reader);

  // Garbage past the end flows only into more garbage, and into the total. So
  // an operator that is harmless on it needs no tests, unless that total
  // counts.
  auto scanWhole = [&] { return scan(batch.asWhole()); };
  auto scanExactly = [&] { return scan(batch); };
  Int isWhole = g.boolean(combiner.isHarmless());
  if (stage.needsTotal())
    isWhole = isWhole & batch.isWhole();
  Values scanned = g.choose(isWhole, scanWhole, scanExactly);

  ArrayRef<Value> rest = scanned;
  total = {batch.length > 0, Values(rest.take_front(stage.getNumFields()))};
  for (Values &item : items) {
    rest = rest.drop_front(item.size());
    item.assign(rest.take_front(item.size()));
  }
}

void ScannedStretch::read(const Function &reader) {
  for (ArrayRef<Value> yielded : batch.apply(
           *reader.region, row.scope, team.hasOwnRow, reader.arguments)) {
    items.emplace_back(yielded.take_front(stage.getNumFields()));
    passed.emplace_back(yielded.drop_front(stage.getNumFields()));
  }
}

Values ScannedStretch::scan(const Batch &shape) const {
  Values carry, scanned;
  for (int run : llvm::seq(runs)) {
    int first = run * width;
    Values own = items[first];
    for (int item : llvm::seq(first + 1, first + width)) {
      scanned.append(own);
      own = combiner.applyIf(shape.exists(item), own, items[item], own);
    }
    Int count = shape.countLanes(run);
    own = team.scanLanes(combiner, own, count);
    if (run > 0)
      own = combiner.applyIf(shape.exists(first), carry, own, carry);
    scanned.append(own);
    carry = team.readLane(own, (count - 1).max(0));
  }
  return join(carry, scanned);
}

SmallVector<Values> ScannedStretch::write(const Partial &prefix) {
  Batch shape = combiner.isHarmless() ? batch.asWhole() : batch;
  Int lane = team.lanes.number;
  Int lastLane = team.lanes.count - 1;
  Int isLastLane = lane.eq(lastLane);
  Int previousLane = (lane - 1) & lastLane;

  SmallVector<Values> arguments;
  Values previousRun = prefix.fields;
  for (int run : llvm::seq(runs)) {
    int first = run * width;
    int last = first + width - 1;
    Values end = combiner.applyIf(shape.exists(first) & prefix.exists,
                                  prefix.fields, items[last], items[last]);
    // Lane 0 continues from where the last lane ended the run before.
    Values start =
        team.readLane(g.select(isLastLane, previousRun, end), previousLane);
    Value hasStart = run > 0 ? g.boolean(true) : lane.ne(0) | prefix.exists;
    previousRun = end;

    Values before = start;
    for (int item : llvm::seq(first, first + width)) {
      Values after = item == last
                         ? end
                         : combiner.applyIf(shape.exists(item) & hasStart,
                                            start, items[item], items[item]);
      arguments.push_back(join(before, after, passed[item]));
      before = after;
    }
  }
  for (auto [own, further] : llvm::zip(arguments, writer.arguments))
    own.append(further);
  return batch.apply(*writer.region, row.scope, team.hasOwnRow, arguments);
}

std::unique_ptr<Stretch> accel::scanStretch(const Team &team, const Row &row,
                                            ScanStageOp stage, Int tileBegin,
                                            const Function &reader,
                                            Function writer) {
  return std::make_unique<ScannedStretch>(team, row, stage, tileBegin, reader,
                                          std::move(writer));
}

Values accel::runStage(const Team &team, const Row &row, ScanStageOp stage) {
  Gpu &g = team.g;
  Combiner combiner(g, stage.getCombiner(), row.scope);
  std::optional<Reduction> reduction;
  if (stage.isReducing())
    reduction.emplace(team, stage.getReducer(), row.scope);
  size_t carried = 1 + stage.getNumFields();

  auto scanTile = [&](Int begin, ValueRange state) {
    Partial carry = Partial::unpack(state.take_front(carried));
    ScannedStretch stretch(team, row, stage, begin, {&stage.getReader()},
                           {&stage.getWriter()});
    Team::WarpTotals warps = team.scanWarps(combiner, stretch.total);
    SmallVector<Values> written =
        stretch.write(combiner.merge(carry, warps.before));
    Values next = combiner.merge(carry, warps.all).pack();
    if (reduction)
      next.append(reduction->combiner
                      .merge(Partial::unpack(state.drop_front(carried)),
                             reduction->foldTile(stretch.batch, written))
                      .pack());
    if (team.warps > 1)
      g.barrier();
    return next;
  };

  Values state = row.getInit(stage).pack();
  if (reduction)
    state.append(reduction->combiner.getNothing().pack());
  Value first = g.index(0);
  state =
      g.loop(first, row.getLength(stage), team.getTileSize(), state, scanTile);
  return Values(ArrayRef(state).take_back(stage.getNumResults()));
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

static std::unique_ptr<Stretch> readStretch(const Team &team, const Row &row,
                                            ScanStageOp stage, Int begin) {
  if (team.g.variant.strategy == Strategy::Counting)
    return countStretch(team, row, stage, begin);
  if (team.g.variant.strategy == Strategy::Compacting)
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
static void prefetchColumns(Gpu &g, const Frame &frame, ScanStageOp stage,
                            Int tiles, Int ticket) {
  Share later = Share::of(
      g, frame, tiles, ticket + g.tuning.scanAhead / g.variant.getTileSize());
  Int length = g(frame.lookup(stage.getLength()));
  Batch batch =
      later.team.getBatch(later.part * later.team.getTileSize(), length);
  Int distance = batch.lanes.count * (g.getLane() % g.variant.runs);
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

static void scanTile(Gpu &g, const Frame &frame, ScanStageOp stage) {
  Int tiles = g(frame.extras[0]);
  Value scratch = frame.extras[1];
  Int ticket = drawTicket(g, scratch, tiles);
  Share share = Share::of(g, frame, tiles, ticket);
  const Team &team = share.team;
  Row row = share.enter(frame);

  Int begin = share.part * team.getTileSize();
  if (team.columnBits)
    prefetchColumns(g, frame, stage, tiles, ticket);
  else
    team.getBatch(begin + g.tuning.scanAhead, row.getLength(stage))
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
  Reduction reduction(team, stage.getReducer(), row.scope);
  Partial own = reduction.foldTile(stretch->batch, written);
  reduction.foldParts(share, skipTrees(share.groups), own, isLast, finish);
}

void accel::launchBlocksPerRow(Host &h, Gpu &g,
                               const KernelInterface &interface,
                               ScanStageOp stage) {
  Int rows = h(interface.getRows());
  Grouping grouping(h, g.variant, rows);
  Int tiles = h(stage.getLength()).ceilDiv(grouping.tileSize).max(1);
  Int bytes = getScanBytes(h, stage, grouping.bits, grouping.groups, tiles);
  if (stage.isReducing())
    bytes = bytes + Reduction::getBytes(rows, tiles, stage.getResultTypes());
  bytes = (tiles > 1).select(bytes, 0);
  h.withScratch(bytes, bytes, [&](Value scratch) {
    g.launch(h, interface, grouping.groups * tiles, {tiles, scratch},
             [&](Frame &frame) { scanTile(g, frame, stage); });
  });
}
