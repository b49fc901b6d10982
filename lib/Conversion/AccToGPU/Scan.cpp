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
// tile then waits only for tiles that are already running.
//
//   scratch:  | the counter | a tile tree for each row | a reduction's |
//
//===----------------------------------------------------------------------===//

#include "Reduction.h"
#include "Skeletons.h"
#include "TileTree.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int64_t kCounterBytes = 8;

namespace {
/// One warp's stretch of a tile, read and scanned but not yet written.
class Stretch {
public:
  Stretch(const Team &team, const Row &row, ScanStageOp stage, Int tileBegin);

  /// Runs the writer, given the total of all that comes before the stretch.
  /// Returns what it yields for each item.
  SmallVector<Values> write(const Partial &prefix);

  Combiner combiner;
  Partial total;
  Batch batch;

private:
  void read();
  /// Returns the total's fields, and then those of each item.
  Values scan(const Batch &shape) const;

  Gpu &g;
  const Team &team;
  const Row &row;
  ScanStageOp stage;
  int runs, width;
  /// Once scanned, the last item of a run holds the total from the start of the
  /// stretch, and the others the total from the start of their run.
  SmallVector<Values> items;
  SmallVector<Values> passed;
};
} // namespace

static Batch getBatch(const Team &team, Int tileBegin, Int end) {
  Int begin = tileBegin + team.warp.toIndex() * team.getStretchSize();
  return {team.g, team.lanes, begin, end};
}

Stretch::Stretch(const Team &team, const Row &row, ScanStageOp stage,
                 Int tileBegin)
    : combiner(team.g, stage.getCombiner(), row.scope),
      batch(getBatch(team, tileBegin, row.getLength(stage))), g(team.g),
      team(team), row(row), stage(stage), runs(team.lanes.runs),
      width(team.lanes.width) {
  read();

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

void Stretch::read() {
  for (ArrayRef<Value> yielded :
       batch.apply(stage.getReader(), row.scope, team.hasOwnRow)) {
    items.emplace_back(yielded.take_front(stage.getNumFields()));
    passed.emplace_back(yielded.drop_front(stage.getNumFields()));
  }
}

Values Stretch::scan(const Batch &shape) const {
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

SmallVector<Values> Stretch::write(const Partial &prefix) {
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
  return batch.apply(stage.getWriter(), row.scope, team.hasOwnRow, arguments);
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
    Stretch stretch(team, row, stage, begin);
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

  Values state = combiner.getInit(stage).pack();
  if (reduction)
    state.append(reduction->combiner.getNothing().pack());
  Value first = g.index(0);
  state =
      g.loop(first, row.getLength(stage), team.getTileSize(), state, scanTile);
  return Values(ArrayRef(state).take_back(stage.getNumResults()));
}

/// The bytes of scratch memory that the scan itself takes.
static Int getScanBytes(ScanStageOp stage, Int rows, Int tiles) {
  TypeRange fields = getYielded(stage.getCombiner()).getTypes();
  return TileTree::getBytes(tiles, fields) * rows + kCounterBytes;
}

static void scanTile(Gpu &g, const Frame &frame, ScanStageOp stage) {
  Int tiles = g(frame.extras[0]);
  Value counter = frame.extras[1];
  auto draw = [&] {
    return g.broadcast(g.getI32Type(), [&]() -> Values {
      return {g.modifyAtomic(LLVM::AtomicBinOp::add, counter, g.i32(1))};
    });
  };
  Value blockNumber = g.getBlockNumber().toI32();
  Int ticket = g(g.choose(tiles > 1, draw, blockNumber)[0]);
  Int number = matchPattern(frame.rows, m_One())
                   ? g.index(0)
                   : (ticket / tiles.toI32()).toIndex();
  Int tile = ticket.toIndex() - number * tiles;

  Team team = Team::ofBlock(g);
  Int isLeader = team.isLeader();
  Row row(g, frame, number);
  row.advance(isLeader & tile.eq(0));

  Stretch stretch(team, row, stage, tile * g.variant.getTileSize());
  const Combiner &combiner = stretch.combiner;
  Team::WarpTotals warps = team.scanWarps(combiner, stretch.total);

  TileTree tree(team, combiner,
                g.advanceBytes(counter, getScanBytes(stage, number, tiles)),
                tiles);
  Partial earlier = tree.exchange(tile.toI32(), warps.all.fields);
  Partial prefix = combiner.merge(combiner.getInit(stage), earlier);
  SmallVector<Values> written =
      stretch.write(combiner.merge(prefix, warps.before));

  auto finish = [&](const Partial &results) {
    row.setResults(stage, results.fields);
    row.finishAlone();
  };
  if (!stage.isReducing())
    return g.when(isLeader & tile.eq(tiles - 1),
                  [&] { finish(combiner.merge(prefix, warps.all)); });
  Reduction reduction(team, stage.getReducer(), row.scope);
  Value scratch =
      g.advanceBytes(counter, getScanBytes(stage, frame.rows, tiles));
  reduction.foldSpans({frame.rows, number, tiles, tile, scratch},
                      reduction.foldTile(stretch.batch, written), finish);
}

void accel::launchBlocksPerRow(Host &h, Gpu &g,
                               const KernelInterface &interface,
                               ScanStageOp stage) {
  Int rows = h(interface.getRows());
  Int tiles = h(stage.getLength()).ceilDiv(g.variant.getTileSize()).max(1);
  Int bytes = getScanBytes(stage, rows, tiles);
  if (stage.isReducing())
    bytes = bytes + Reduction::getBytes(rows, tiles, stage.getResultTypes());
  bytes = (tiles > 1).select(bytes, 0);
  h.withScratch(bytes, bytes, [&](Value scratch) {
    g.launch(h, interface, rows * tiles, {tiles, scratch},
             [&](Frame &frame) { scanTile(g, frame, stage); });
  });
}
