//===- Reduction.cpp - Folds by a team, and by several blocks -------------===//
//
// With a commutative operator, a team's warps take stretches in turn, each
// thread keeps its own total, and the lanes meet once at the end. Otherwise
// each warp takes a contiguous share, and its lanes meet after every run.
//
// Several blocks fold one row in one kernel. Each stores the total of its span
// and counts itself; the last to arrive folds those totals in span order, so
// the grouping does not depend on which block that is.
//
//   scratch:  | a zeroed counter for each row | a total for each part |
//
// After the stores, a block's thread 0 fences, counts and fences again. The
// last block's other threads follow it through a barrier, and load past their
// L1 cache.
//
//===----------------------------------------------------------------------===//

#include "Reduction.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

/// The spans' totals that a thread of the last block has in flight.
constexpr int kTotalsInFlight = 8;

Reduction::Reduction(const Team &team, Region &region, const IRMapping &scope,
                     bool isPromisedCommutative)
    : combiner(team.g, region, scope), g(team.g), team(team),
      commutes(isPromisedCommutative || isCommutative(region)) {}

/// In a chain, which holds few registers and lets a product fuse with each sum.
Partial Reduction::foldItems(const Batch &batch, ArrayRef<Values> elements,
                             int first, int count) const {
  Values total = elements[first];
  for (int item : llvm::seq(first + 1, first + count))
    total = combiner.applyIf(batch.exists(item), total, elements[item], total);
  return {batch.exists(first), total};
}

Partial Reduction::foldInAnyOrder(Int begin, Int end, Reader read) const {
  Int start = begin + team.getStretchOffset();
  Int step = team.getTileSize();
  Values own = forEachBatch(
      g, team.lanes, start, end, step, combiner.getNothing().pack(),
      [&](const Batch &batch, ValueRange total) {
        Partial next = foldItems(batch, read(batch), 0, batch.size());
        return combiner.merge(Partial::unpack(total), next).pack();
      });
  return team.foldLanes(combiner, Partial::unpack(own).fields,
                        Batch(g, team.lanes, start, end).countLanes(0));
}

Partial Reduction::foldStretch(const Batch &batch,
                               ArrayRef<Values> elements) const {
  int turn = commutes ? batch.size() : batch.lanes.width;
  Partial total = combiner.getNothing();
  for (int first = 0; first < batch.size(); first += turn) {
    Partial own = foldItems(batch, elements, first, turn);
    Int lanes = batch.countLanes(first / batch.lanes.width);
    Partial next = team.foldLanes(combiner, own.fields, lanes);
    total = first == 0 ? next : combiner.merge(total, next);
  }
  return total;
}

Partial Reduction::foldInOrder(Int begin, Int end, Reader read) const {
  Int step = team.getStretchSize();
  if (team.warps > 1) {
    Int share = (end - begin).ceilDiv(step * team.warps) * step;
    begin = begin + team.warp.toIndex() * share;
    end = end.min(begin + share);
  }
  return Partial::unpack(forEachBatch(
      g, team.lanes, begin, end, step, combiner.getNothing().pack(),
      [&](const Batch &batch, ValueRange total) {
        Partial next = foldStretch(batch, read(batch));
        return combiner.merge(Partial::unpack(total), next).pack();
      }));
}

Partial Reduction::foldRange(Int begin, Int end, Reader read) const {
  Partial own = commutes ? foldInAnyOrder(begin, end, read)
                         : foldInOrder(begin, end, read);
  return team.scanWarps(combiner, own).all;
}

Partial Reduction::foldTile(const Batch &batch,
                            ArrayRef<Values> elements) const {
  return team.scanWarps(combiner, foldStretch(batch, elements)).all;
}

/// Counts a block in. Returns whether it is the last, which may then load what
/// all of them stored.
static Value countArrival(Gpu &g, Value counters, const Share &share) {
  Value place = g.advance(counters, g.getI32Type(), share.group);
  g.fence();
  Int earlier = g(g.modifyAtomic(LLVM::AtomicBinOp::add, place, g.i32(1)));
  g.fence();
  return (earlier.toIndex() + 1).eq(share.parts);
}

Partial Reduction::foldTotals(const Share &share, Value totals) const {
  Reduction last = *this;
  last.team.lanes.runs =
      std::min(commutes ? kTotalsInFlight : 2, g.variant.getItems());
  last.team.lanes.width = 1;
  return last.foldRange(g.index(0), share.parts, [&](const Batch &batch) {
    return llvm::map_to_vector(llvm::seq(batch.size()), [&](int item) {
      Int part = batch.getPosition(item).min(share.parts - 1);
      return g.loadTuple(totals, part * share.rows + share.row,
                         combiner.getFields(), /*isCoherent=*/true);
    });
  });
}

void Reduction::foldParts(const Share &share, Value scratch, const Partial &own,
                          function_ref<void(const Partial &)> finish) const {
  Value totals = g.advanceBytes(scratch, getCounterBytes(share.rows));
  auto arrive = [&] {
    g.when(team.isLeader(), [&] {
      g.storeTuple(own.fields, totals, share.part * share.rows + share.row);
    });
    if (team.columnBits)
      g.barrier();
    return g.broadcast(g.getI1Type(), [&]() -> Values {
      return {countArrival(g, scratch, share)};
    });
  };
  auto foldAll = [&] { return foldTotals(share, totals).pack(); };

  Int isShared = share.parts > 1;
  g.when(g.choose(isShared, arrive, g.boolean(true))[0], [&] {
    Values total = g.choose(isShared, foldAll, own.pack());
    g.when(team.isLeader(), [&] { finish(Partial::unpack(total)); });
  });
}
