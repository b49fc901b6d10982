//===- Fold.cpp - The fold skeleton ---------------------------------------===//
//
// With a commutative operator, a team's warps take stretches in turn, each
// thread keeps its own total, and the lanes meet once at the end. Otherwise
// each warp takes a contiguous share, and its lanes meet after every run.
//
// Several blocks fold one row in one kernel. Each stores the total of its span
// and counts itself; the last to arrive folds those totals in span order, so
// the grouping does not depend on which block that is.
//
//   scratch:  | a counter for each row, zeroed | a total for each block |
//
// A block's thread 0 stores, fences, counts and fences again. The last block's
// other threads follow it through a barrier, and load past their L1 cache.
//
//===----------------------------------------------------------------------===//

#include "Skeletons.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
class Fold {
public:
  using Reader = function_ref<SmallVector<Values>(const Batch &)>;

  Fold(const Team &team, const Row &row, FoldStageOp stage)
      : g(team.g), team(team), row(row), stage(stage),
        combiner(g, stage.getCombiner(), row.scope),
        commutes(stage.getCommutative() || isCommutative(stage.getCombiner())) {
  }

  /// The total of positions [begin, end), in every thread of the team.
  Partial foldRange(Int begin, Int end, Reader read) const {
    Partial own = commutes ? foldInAnyOrder(begin, end, read)
                           : foldInOrder(begin, end, read);
    return team.scanWarps(combiner, own).all;
  }
  Partial foldElements(Int begin, Int end) {
    return foldRange(begin, end, [&](const Batch &batch) {
      return batch.apply(stage.getReader(), row.scope, team.hasOwnRow);
    });
  }
  Values addInit(const Partial &total) const {
    return combiner.merge(combiner.getInit(stage), total).fields;
  }

private:
  Partial foldItems(const Batch &batch, ArrayRef<Values> elements, int first,
                    int count) const;
  Partial foldInAnyOrder(Int begin, Int end, Reader read) const;
  Partial foldInOrder(Int begin, Int end, Reader read) const;

  Gpu &g;
  Team team;
  const Row &row;
  FoldStageOp stage;
  Combiner combiner;
  bool commutes;
};
} // namespace

/// Folds some of a thread's items as a tree, whose chains are short.
Partial Fold::foldItems(const Batch &batch, ArrayRef<Values> elements,
                        int first, int count) const {
  if (count == 1)
    return {batch.exists(first), elements[first]};
  Partial left = foldItems(batch, elements, first, count / 2);
  Partial right = foldItems(batch, elements, first + count / 2, count / 2);
  return {left.exists, combiner.applyIf(right.exists, left.fields, right.fields,
                                        left.fields)};
}

Partial Fold::foldInAnyOrder(Int begin, Int end, Reader read) const {
  Int start = begin + team.warp.toIndex() * team.getStretchSize();
  Int step = team.getTileSize();
  Values own =
      g.loop(start, end, step, combiner.getNothing().pack(),
             [&](Int position, ValueRange total) {
               Batch batch(g, team.lanes, position, end);
               Partial next = foldItems(batch, read(batch), 0, batch.size());
               return combiner.merge(Partial::unpack(total), next).pack();
             });
  return team.foldLanes(combiner, Partial::unpack(own).fields,
                        Batch(g, team.lanes, start, end).countLanes(0));
}

Partial Fold::foldInOrder(Int begin, Int end, Reader read) const {
  Int step = team.getStretchSize();
  if (team.warps > 1) {
    Int share = (end - begin).ceilDiv(step * team.warps) * step;
    begin = begin + team.warp.toIndex() * share;
    end = end.min(begin + share);
  }
  return Partial::unpack(g.loop(
      begin, end, step, combiner.getNothing().pack(),
      [&](Int position, ValueRange state) {
        Batch batch(g, team.lanes, position, end);
        SmallVector<Values> elements = read(batch);
        Partial total = Partial::unpack(state);
        int width = team.lanes.width;
        for (int run : llvm::seq(team.lanes.runs)) {
          Partial own = foldItems(batch, elements, run * width, width);
          total = combiner.merge(total, team.foldLanes(combiner, own.fields,
                                                       batch.countLanes(run)));
        }
        return total.pack();
      }));
}

Values accel::runStage(const Team &team, const Row &row, FoldStageOp stage) {
  Fold fold(team, row, stage);
  return fold.addInit(fold.foldElements(team.g.index(0), row.getLength(stage)));
}

static void foldSpan(Gpu &g, const Frame &frame, FoldStageOp stage) {
  Int spans = g(frame.extras[0]);
  Int spanSize = g(frame.extras[1]);
  Value counters = frame.extras[2];
  Value totals = g.advance(counters, g.getI32Type(), frame.rows);
  TypeRange fields = stage.getResultTypes();

  Int block = g.getBlockNumber();
  Int number = block / spans;
  Int span = block % spans;
  Team team = Team::ofBlock(g);
  Row row(g, frame, number);
  Int isLeader = team.isLeader();
  row.advance(isLeader & span.eq(0));

  Fold fold(team, row, stage);
  Int begin = span * spanSize;
  Partial own =
      fold.foldElements(begin, row.getLength(stage).min(begin + spanSize));

  auto arrive = [&]() -> Values {
    g.storeTuple(own.fields, totals, block);
    g.fence();
    Value counter = g.advance(counters, g.getI32Type(), number);
    Int earlier = g(g.modifyAtomic(LLVM::AtomicBinOp::add, counter, g.i32(1)));
    g.fence();
    return {(earlier.toIndex() + 1).eq(spans)};
  };
  auto readTotals = [&](const Batch &batch) {
    return llvm::map_to_vector(llvm::seq(batch.size()), [&](int item) {
      Int position = batch.getPosition(item).min(spans - 1);
      return g.loadTuple(totals, number * spans + position, fields,
                         /*isCoherent=*/true);
    });
  };

  Int isShared = spans > 1;
  Value isLast = g.choose(
      isShared, [&] { return g.broadcast(g.getI1Type(), arrive); },
      g.boolean(true))[0];
  g.when(isLast, [&] {
    Team narrow = team;
    narrow.lanes.width = 1;
    Values total = g.choose(
        isShared,
        [&] {
          return Fold(narrow, row, stage)
              .foldRange(g.index(0), spans, readTotals)
              .pack();
        },
        own.pack());
    g.when(isLeader, [&] {
      row.setResults(stage, fold.addInit(Partial::unpack(total)));
      row.advance(g.boolean(true));
    });
  });
}

void accel::launchBlocksPerRow(Host &h, Gpu &g,
                               const KernelInterface &interface,
                               FoldStageOp stage) {
  Int rows = h(interface.getRows());
  Int processors = h(h.call("processors", h.getI64Type())).toIndex();
  Int wanted = (processors * g.tuning.foldBlocks).ceilDiv(rows.max(1));
  int tileSize = g.variant.getTileSize();
  Int tiles = h(stage.getLength()).ceilDiv(tileSize).max(1);
  Int tilesPerSpan = tiles.ceilDiv(wanted);
  Int spans = tiles.ceilDiv(tilesPerSpan);
  Int spanSize = tilesPerSpan * tileSize;

  Int counterBytes = (spans > 1).select(rows * 4, 0);
  Int bytes =
      counterBytes * (spans * Gpu::countWords(stage.getResultTypes()) + 1);
  h.withScratch(bytes, counterBytes, [&](Value scratch) {
    g.launch(h, interface, rows * spans, {spans, spanSize, scratch},
             [&](Frame &frame) { foldSpan(g, frame, stage); });
  });
}
