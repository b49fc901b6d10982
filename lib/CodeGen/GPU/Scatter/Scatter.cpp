//===- Scatter.cpp - Updates from the lanes of a warp ---------------------===//
//
// Many threads on one element would crawl: a retry loop or a lock serves one at
// a time, and so does the cache for an atomic instruction. The lanes that aim
// at the same element therefore form a list, fold it by pointer jumping, and
// leave the update to the first of them.
//
// Finding those lanes costs more than an instruction that meets no rival. So
// for cheap updates, each item first just compares with the next one. If that
// shows the offsets to be sorted, the lists are runs, and need no search.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Device/Batch.h"

#include "CodeGen/Common/Updates.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::accel;

/// Each lane's tuple combined with those of the later lanes in its mask.
static Values foldPeers(Gpu &g, const Combiner &combiner, ValueRange tuple,
                        Int peers) {
  // The lane after the last is 32, which is also what no bits give.
  Int later = peers & (g.i32(-2) << g.getLane());
  Value next = later.countTrailingZeros();
  Values last = g.repeat(
      join(next, tuple),
      [&](ValueRange own) { return g.ballot(g(own[0]) < kWarpSize).ne(0); },
      [&](ValueRange own) {
        Int hasNext = g(own[0]) < kWarpSize;
        Values other = g.shuffle(own, own[0]);
        Values total =
            combiner.applyIf(hasNext, own.drop_front(),
                             ArrayRef(other).drop_front(), own.drop_front());
        return join(hasNext.select(other[0], own[0]), total);
      });
  return Values(ArrayRef(last).drop_front());
}

/// Whether combining the tuples of the warp is likely to pay.
static Int isCrowded(Gpu &g, UpdateOp op, Int key, bool isForTable) {
  // Shared memory takes a few rivals in its stride, and adds integers for a
  // whole warp at once.
  constexpr int kPairsInTable = 4;
  UpdateMethod method = chooseUpdateMethod(op);
  bool isNative = method == UpdateMethod::Native;
  if (method == UpdateMethod::Plain ||
      (g.isTableWhole && isNative &&
       op.getValues()[0].getType().isIntOrIndex()))
    return g.boolean(false);
  if (!isForTable && !isNative && !isFloatExtremum(op))
    return g.boolean(true);
  Int low = key.toI32();
  Int pairs = g.ballot(low.eq(g.shuffle(low, g.getLane() + 1)[0]));
  return isForTable ? pairs.countOnes() >= kPairsInTable : pairs.ne(0);
}

/// What is left for each lane to do, once those with one offset have met.
static Partial combinePeers(Gpu &g, UpdateOp op, const IRMapping &scope,
                            const Partial &own, bool isForTable) {
  Int lane = g.getLane();
  Int key = g(own.exists)
                .select(scope.lookupOrDefault(op.getOffset()), ~lane.toIndex());
  auto meet = [&] {
    Int peers = g.match(key);
    Values total = own.fields;
    if (!op.getCombiner().empty())
      total = foldPeers(g, Combiner(g, op.getCombiner(), scope), total, peers);
    Int isFirst = (peers & ((g.i32(1) << lane) - 1)).eq(0);
    return join(isFirst & own.exists, total);
  };
  return Partial::unpack(
      g.choose(isCrowded(g, op, key, isForTable), meet, own.pack()));
}

/// Leaves each run of lanes to its first. `ends` has their last ones.
static Partial foldRuns(Gpu &g, UpdateOp op, const IRMapping &scope,
                        const Partial &own, Int ends) {
  Combiner combiner(g, op.getCombiner(), scope);
  Int lane = g.getLane();
  Int later = (ends >> lane).countTrailingZeros();
  Value identity = arith::ConstantOp::create(g, getIdentity(op));
  Values total = g.select(own.exists, own.fields, identity);
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    Values next = g.shuffleDown(total, g.i32(distance));
    total = combiner.applyIf(later >= distance, total, next, total);
  }
  Int existing = (g.ballot(own.exists) >> lane) & ((g.i32(2) << later) - 1);
  Int isFirst = (((ends << 1 | 1) >> lane) & 1).ne(0);
  return {isFirst & existing.ne(0), total};
}

/// What is left for each lane to do, once neighbours with one offset have met.
static Partial combineRuns(Gpu &g, UpdateOp op, const IRMapping &scope,
                           const Partial &own) {
  Int offset = g(scope.lookupOrDefault(op.getOffset()));
  Int ends =
      g.ballot(offset.ne(g.shuffleDown(offset, g.i32(1))[0])) | INT32_MIN;
  return Partial::unpack(g.choose(
      ends.ne(-1), [&] { return foldRuns(g, op, scope, own, ends).pack(); },
      own.pack()));
}

/// What is left of a lane's update once its block's table has taken its part.
static Partial offerToTable(Gpu &g, UpdateOp op, const IRMapping &scope,
                            const Partial &own) {
  auto offer = [&]() -> Values {
    Combiner combiner(g, op.getCombiner(), scope);
    Int offset = g(scope.lookupOrDefault(op.getOffset()));
    return {~g(g.updateTable(op, combiner, own.fields, offset))};
  };
  return {g.choose(own.exists, offer, g.boolean(false))[0], own.fields};
}

static void update(Gpu &g, UpdateOp op, IRMapping scope, const Partial &own) {
  auto copy = cast<UpdateOp>(g.clone(*op, scope));
  copy.getValuesMutable().assign(own.fields);
  copy.getConditionMutable().assign(own.exists);
}

namespace {
/// What the offsets of a warp do, from each adjacent item to the next.
struct Trend {
  Int rises, falls;
};
} // namespace

/// It only chooses between correct ways, so the low bits serve.
static Trend findTrend(Gpu &g, ValueRange offsets) {
  Values keys = llvm::map_to_vector(
      offsets, [&](Value offset) -> Value { return g(offset).toI32(); });
  Value next = g.shuffleDown(keys.front(), g.i32(1))[0];
  keys.push_back(g.getLane().eq(kWarpSize - 1).select(keys.back(), next));
  Int rises = g.boolean(false);
  Int falls = g.boolean(false);
  for (auto [key, later] : llvm::zip(keys, llvm::drop_begin(keys))) {
    rises = rises | (g(key) < later);
    falls = falls | (g(key) > later);
  }
  return {g.ballot(rises).ne(0), g.ballot(falls).ne(0)};
}

/// For a thread's adjacent items, of an update that is one instruction. Each is
/// left to the next if that has its offset, so if the offsets are sorted, only
/// the last can have rivals.
static void updateNatively(Gpu &g, UpdateOp op, ArrayRef<IRMapping> scopes,
                           MutableArrayRef<Partial> items) {
  Values offsets = llvm::map_to_vector(scopes, [&](const IRMapping &scope) {
    return scope.lookupOrDefault(op.getOffset());
  });
  Trend trend = findTrend(g, offsets);
  Int isMixed = trend.rises & trend.falls;
  for (size_t item : llvm::seq(items.size())) {
    const IRMapping &scope = scopes[item];
    Partial own = items[item];
    auto stepIf = [&](Int condition, function_ref<Partial()> step) {
      own = Partial::unpack(
          g.choose(condition, [&] { return step().pack(); }, own.pack()));
    };
    auto meet = [&](bool isForTable) {
      stepIf(isMixed,
             [&] { return combinePeers(g, op, scope, own, isForTable); });
    };

    if (item + 1 < items.size()) {
      Int isSame = g(offsets[item]).eq(offsets[item + 1]);
      items[item + 1] =
          Combiner(g, op.getCombiner(), scope)
              .merge({isSame & own.exists, own.fields}, items[item + 1]);
      own.exists = ~isSame & own.exists;
    } else {
      stepIf(~isMixed, [&] { return combineRuns(g, op, scope, own); });
    }
    if (g.updateTable) {
      meet(/*isForTable=*/true);
      // Sorted offsets that change will not come again, and need no cache.
      stepIf(trend.rises.eq(trend.falls),
             [&] { return offerToTable(g, op, scope, own); });
    }
    meet(/*isForTable=*/false);
    update(g, op, scope, own);
  }
}

void accel::emitConvergedUpdates(Gpu &g, UpdateOp op,
                                 ArrayRef<IRMapping> scopes,
                                 ValueRange conditions, int width) {
  SmallVector<Partial> items;
  for (auto [scope, condition] : llvm::zip(scopes, conditions)) {
    Partial &own = items.emplace_back(g(condition) &
                                      scope.lookupOrDefault(op.getCondition()));
    for (Value value : op.getValues())
      own.fields.push_back(scope.lookupOrDefault(value));
  }
  if (g.updatesLines) {
    for (auto [scope, own] : llvm::zip(scopes, items))
      update(g, op, scope, own);
    return;
  }
  bool isForTable = g.isTableWhole;
  if (!isForTable && chooseUpdateMethod(op) == UpdateMethod::Native) {
    for (size_t first = 0; first < items.size(); first += width)
      updateNatively(g, op, scopes.slice(first, width),
                     MutableArrayRef(items).slice(first, width));
    return;
  }
  for (auto [scope, own] : llvm::zip(scopes, items)) {
    Partial left = combinePeers(g, op, scope, own, isForTable);
    if (isForTable)
      offerToTable(g, op, scope, left);
    else
      update(g, op, scope, left);
  }
}
