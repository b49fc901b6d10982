//===- TeamFold.cpp - Folds by a team, and by several blocks --------------===//
//
// With a commutative operator, a team's warps take stretches in turn, each
// thread keeps its own total, and the lanes meet once at the end. Otherwise
// each warp takes a contiguous share, and its lanes meet after every run.
//
// Several blocks fold one row in one kernel. Each publishes the total of its
// span as a node with a ready flag, and leaves without a fence. The last to
// have started can wait for all the others. It folds their totals in span
// order, so the grouping does not depend on which block that is.
//
//===----------------------------------------------------------------------===//

#include "TeamFold.h"

#include "CodeGen/GPU/Scan/TileTree.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

/// Those of the spans' totals that a thread of the last block has in flight.
constexpr int kWordsInFlight = 4;

TeamFold::TeamFold(const Team &team, Region &region, const IRMapping &scope,
                   bool isPromisedCommutative)
    : combiner(team.g, region, scope), g(team.g), team(team),
      commutes(isPromisedCommutative || isCommutative(region)) {}

/// In a chain, which holds few registers and lets a product fuse with each sum.
Partial TeamFold::foldItems(const Batch &batch, ArrayRef<Values> elements,
                            int first, int count) const {
  Values total = elements[first];
  for (int item : llvm::seq(first + 1, first + count))
    total = combiner.applyIf(batch.exists(item), total, elements[item], total);
  return {batch.exists(first), total};
}

Partial TeamFold::foldInAnyOrder(Int begin, Int end, Int step,
                                 Reader read) const {
  Int start = begin + team.getStretchOffset();
  Values own = forEachBatch(
      g, team.lanes, start, end, step, combiner.getNothing().pack(),
      [&](const Batch &batch, ValueRange total) {
        Partial next = foldItems(batch, read(batch), 0, batch.size());
        return combiner.merge(Partial::unpack(total), next).pack();
      });
  return team.foldLanes(combiner, Partial::unpack(own).fields,
                        Batch(g, team.lanes, start, end).countLanes(0));
}

Partial TeamFold::foldStretch(const Batch &batch,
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

Partial TeamFold::foldInOrder(Int begin, Int end, Reader read) const {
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

Partial TeamFold::foldRange(Int begin, Int end, Reader read) const {
  Partial own = commutes ? foldInAnyOrder(begin, end, team.getTileSize(), read)
                         : foldInOrder(begin, end, read);
  return team.scanWarps(combiner, own).all;
}

/// Blocks that take tiles in turn read memory in fewer places at a time.
Partial TeamFold::foldPart(const Share &share, Int length, Int partSize,
                           Reader read) const {
  if (!commutes) {
    Int begin = share.part * partSize;
    return foldRange(begin, length.min(begin + partSize), read);
  }
  Int tile = team.getTileSize();
  Partial own =
      foldInAnyOrder(share.part * tile, length, share.parts * tile, read);
  return team.scanWarps(combiner, own).all;
}

Partial TeamFold::foldTile(const Batch &batch,
                           ArrayRef<Values> elements) const {
  return team.scanWarps(combiner, foldStretch(batch, elements)).all;
}

Int TeamFold::getBytes(Int rows, Int parts, TypeRange fields) {
  return rows * parts * getNodeBytes(fields);
}

Partial TeamFold::foldTotals(const Share &share, Value totals) const {
  TeamFold last = *this;
  int words = static_cast<int>(Gpu::countWords(combiner.getFields()));
  last.team.lanes.runs =
      std::clamp(commutes ? kWordsInFlight / words : 2, 1, g.tiling.getItems());
  last.team.lanes.width = 1;
  return last.foldRange(g.index(0), share.parts, [&](const Batch &batch) {
    auto wanted = llvm::map_to_vector(llvm::seq(batch.size()), [&](int item) {
      Int part = batch.getPosition(item).min(share.parts - 1);
      return Node{part * share.rows + share.row, g.boolean(true)};
    });
    return await(g, totals, wanted, combiner.getFields());
  });
}

void TeamFold::foldParts(const Share &share, Value totals, const Partial &own,
                         Value isLast,
                         function_ref<void(const Partial &)> finish) const {
  Int isShared = share.parts > 1;
  g.when(isShared & team.isLeader(), [&] {
    publish(g, totals, share.part * share.rows + share.row, own.fields);
  });
  g.when(isLast, [&] {
    auto foldAll = [&] { return foldTotals(share, totals).pack(); };
    Values total = g.choose(isShared, foldAll, own.pack());
    g.when(team.isLeader(), [&] { finish(Partial::unpack(total)); });
  });
}
