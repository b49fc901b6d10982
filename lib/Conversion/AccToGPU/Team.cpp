//===- Team.cpp - Collectives of a warp and of a block --------------------===//

#include "Team.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::accel;

Team Team::ofLanes(Gpu &g, Int count, Value hasOwnRow) {
  Int mask = count - 1;
  return {g,
          {g.getLane() & mask, count, g.variant.runs, g.variant.width},
          1,
          g.i32(0),
          hasOwnRow};
}

Team Team::ofBlock(Gpu &g) {
  return {g,
          {g.getLane(), g.i32(kWarpSize), g.variant.runs, g.variant.width},
          g.getWarpCount(),
          g.getWarp(),
          g.boolean(true)};
}

Int Team::isLeader() const { return (lanes.number | warp).eq(0) & hasOwnRow; }

Values Team::readLane(ValueRange tuple, Int source) const {
  if (isOneInteger(Value(lanes.count)))
    return tuple;
  return g.shuffle(tuple, g.getLane() - lanes.number + source);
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

static Values scanFirstLanes(Gpu &g, const Combiner &combiner, ValueRange tuple,
                             Int lane, Int count, Int limit) {
  Int exists = lane < count;
  return forEachDoubling(g, limit, tuple, [&](Int distance, ValueRange own) {
    Values earlier = g.shuffleUp(own, distance);
    return combiner.applyIf((lane >= distance) & exists, earlier, own, own);
  });
}

Values Team::scanLanes(const Combiner &combiner, ValueRange tuple,
                       Int count) const {
  return scanFirstLanes(g, combiner, tuple, lanes.number, count, lanes.count);
}

Partial Team::foldLanes(const Combiner &combiner, ValueRange tuple,
                        Int count) const {
  Values total =
      forEachDoubling(g, lanes.count, tuple, [&](Int distance, ValueRange own) {
        Values later = g.shuffleDown(own, distance);
        return combiner.applyIf(lanes.number + distance < count, own, later,
                                own);
      });
  return {count > 0, readLane(total, g.i32(0))};
}

Team::WarpTotals Team::scanWarps(const Combiner &combiner,
                                 const Partial &own) const {
  if (warps == 1)
    return {combiner.getNothing(), own};

  // Each warp scans all the totals, which saves a second exchange.
  Values packed = own.pack();
  TypeRange types = ValueRange(packed).getTypes();
  Value totals = g.allocateShared(types, warps);
  g.when(lanes.number.eq(0), [&] { g.storeTuple(packed, totals, warp); });
  g.barrier();
  Partial each =
      Partial::unpack(g.loadTuple(totals, lanes.number % warps, types));

  Int present = g.ballot((lanes.number < warps) & each.exists);
  Int count = g(math::CtPopOp::create(g, present));
  Values scanned = scanFirstLanes(g, combiner, each.fields, lanes.number, count,
                                  g.i32(warps));
  Int earlier = warp.min(count);
  return {.before = {earlier > 0, g.shuffle(scanned, earlier - 1)},
          .all = {count > 0, g.shuffle(scanned, count - 1)}};
}
