//===- Team.cpp - Collectives of a warp and of a block --------------------===//

#include "Team.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::accel;

Team Team::ofLanes(Gpu &g, Int count, Value hasOwnRow) {
  Int mask = count - 1;
  return {g,
          {g.getLane() & mask, count, g.tiling.runs, g.tiling.width},
          1,
          g.i32(0),
          hasOwnRow};
}

Team Team::ofBlock(Gpu &g) {
  return {g,
          {g.getLane(), g.i32(kWarpSize), g.tiling.runs, g.tiling.width},
          g.getWarpCount(),
          g.getWarp(),
          g.boolean(true)};
}

Team Team::ofColumn(Gpu &g, Int bits, int sideBySide, Value hasOwnRow) {
  Team team = ofBlock(g);
  team.warps /= sideBySide;
  team.warp = team.warp / sideBySide;
  team.lanes.number = team.lanes.number >> bits;
  team.lanes.count = (team.lanes.count >> bits).max(1);
  team.hasOwnRow = hasOwnRow;
  team.columnBits = bits;
  return team;
}

Int Team::isLeader() const { return (lanes.number | warp).eq(0) & hasOwnRow; }

Values Team::readLane(ValueRange tuple, Int source) const {
  if (isOneInteger(Value(lanes.count)))
    return tuple;
  Int distance = spread(source - lanes.number);
  return g.shuffle(tuple, g.getLane() + distance);
}

/// Runs `step` for each distance 1, 2, 4, … below `limit`.
static Values forEachDoubling(Gpu &g, Int limit, ValueRange initial,
                              function_ref<Values(Int, ValueRange)> step) {
  if (std::optional<int64_t> known = getConstantIntValue(Value(limit))) {
    Values state = initial;
    for (int64_t distance = 1; distance < *known; distance *= 2)
      state = step(g.i32(distance), state);
    return state;
  }
  Values last = g.repeat(
      join(g.i32(1), initial),
      [&](ValueRange state) { return g(state[0]) < limit; },
      [&](ValueRange state) {
        Values next = step(g(state[0]), state.drop_front());
        return join(g(state[0]) * 2, next);
      });
  return Values(ArrayRef(last).drop_front());
}

Values Team::scanLanes(const Combiner &combiner, ValueRange tuple,
                       Int count) const {
  Int exists = lanes.number < count;
  return forEachDoubling(
      g, lanes.count, tuple, [&](Int distance, ValueRange own) {
        Values earlier = g.shuffleUp(own, spread(distance));
        return combiner.applyIf((lanes.number >= distance) & exists, earlier,
                                own, own);
      });
}

Partial Team::foldLanes(const Combiner &combiner, ValueRange tuple,
                        Int count) const {
  Values total =
      forEachDoubling(g, lanes.count, tuple, [&](Int distance, ValueRange own) {
        Values later = g.shuffleDown(own, spread(distance));
        return combiner.applyIf(lanes.number + distance < count, own, later,
                                own);
      });
  return {count > 0, readLane(total, g.i32(0))};
}

Team::WarpTotals Team::scanWarps(const Combiner &combiner,
                                 const Partial &own) const {
  if (warps == 1)
    return {combiner.getNothing(), own};
  if (columnBits)
    return scanWarpsOfColumn(combiner, own);

  // Each warp scans all the totals, which saves a second exchange.
  Values packed = own.pack();
  TypeRange types = ValueRange(packed).getTypes();
  Value totals = g.allocateTuples(types, warps);
  g.when(lanes.number.eq(0), [&] { g.storeTuple(packed, totals, warp); });
  g.barrier();
  Partial each =
      Partial::unpack(g.loadTuple(totals, lanes.number % warps, types));

  Int present = g.ballot((lanes.number < warps) & each.exists);
  Int count = present.countOnes();
  Team first = *this;
  first.lanes.count = g.i32(warps);
  Values scanned = first.scanLanes(combiner, each.fields, count);
  Int earlier = warp.min(count);
  return {.before = {earlier > 0, g.shuffle(scanned, earlier - 1)},
          .all = {count > 0, g.shuffle(scanned, count - 1)}};
}

/// A column has too few lanes to scan with, so each thread goes through all.
Team::WarpTotals Team::scanWarpsOfColumn(const Combiner &combiner,
                                         const Partial &own) const {
  Values packed = own.pack();
  TypeRange types = ValueRange(packed).getTypes();
  Value totals = g.allocateTuples(types, g.tiling.threads);
  g.storeTuple(packed, totals, g.getThread());
  g.barrier();

  WarpTotals sums{combiner.getNothing(), combiner.getNothing()};
  for (int other : llvm::seq(warps)) {
    Values before = sums.before.pack();
    sums.before =
        Partial::unpack(g.select(warp.eq(other), sums.all.pack(), before));
    int apart = g.tiling.threads / warps;
    Values each =
        g.loadTuple(totals, g.getThread() % apart + other * apart, types);
    sums.all = combiner.merge(sums.all, Partial::unpack(each));
  }
  return sums;
}
