//===- Scatter.cpp - Updates from the lanes of a warp ---------------------===//
//
// A retry loop or a lock serves one thread at a time, so many threads on one
// element would crawl. The lanes that aim at the same element therefore form a
// list, fold it by pointer jumping, and leave the update to the first of them.
//
//===----------------------------------------------------------------------===//

#include "Batch.h"

#include "../Common/Updates.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::accel;

/// Each lane's tuple combined with those of the later lanes in its mask.
static Values foldPeers(Gpu &g, const Combiner &combiner, ValueRange tuple,
                        Int peers) {
  // The lane after the last is 32, which is also what no bits give.
  Int later = peers & (g.i32(-2) << g.getLane());
  Value next = math::CountTrailingZerosOp::create(g, later);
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

void accel::emitConvergedUpdate(Gpu &g, UpdateOp op, IRMapping scope,
                                Value condition) {
  Int isActive = g(condition) & scope.lookupOrDefault(op.getCondition());
  Values tuple = llvm::map_to_vector(op.getValues(), [&](Value value) {
    return scope.lookupOrDefault(value);
  });

  if (chooseUpdateMethod(op) >= UpdateMethod::CompareAndSwap) {
    Int lane = g.getLane();
    Value offset = scope.lookupOrDefault(op.getOffset());
    Int peers = g.match(isActive.select(offset, ~lane.toIndex()));
    if (!op.getCombiner().empty())
      tuple = foldPeers(g, Combiner(g, op.getCombiner(), scope), tuple, peers);
    isActive = isActive & (peers & ((g.i32(1) << lane) - 1)).eq(0);
  }

  auto copy = cast<UpdateOp>(g.clone(*op, scope));
  copy.getValuesMutable().assign(tuple);
  copy.getConditionMutable().assign(isActive);
}
