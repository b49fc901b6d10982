//===- Stretch.cpp - A warp scans its share of a tile ---------------------===//
//
// A tile stays in registers while its prefix is found, so each element is read
// once and written once. Each warp scans its own contiguous stretch, run by
// run, and needs no transpose through shared memory:
//
//   thread:  scans the items of each run;
//   warp:    scans the runs' totals across its lanes, with a carry;
//   block:   scans the warps' totals;
//   row:     a team with a row to itself carries a total from tile to tile.
//            Scan.cpp has rows that several blocks share.
//
//===----------------------------------------------------------------------===//

#include "Stretch.h"
#include "CodeGen/GPU/Fold/TeamFold.h"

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
  std::optional<TeamFold> reduction;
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
