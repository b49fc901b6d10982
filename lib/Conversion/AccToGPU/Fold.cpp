//===- Fold.cpp - The fold skeleton ---------------------------------------===//
//
// Reduction.cpp has the algorithm. A long row is cut into as many spans as fill
// the device, which depends only on the device and the extents.
//
// Along an outer axis, it is neighbouring rows that lie side by side. A block
// then takes one span of as many rows as it has threads, and the last block of
// those rows folds their spans' totals, again with a thread for each row.
//
//===----------------------------------------------------------------------===//

#include "Reduction.h"
#include "Skeletons.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
struct Fold : Reduction {
  Fold(const Team &team, const Row &row, FoldStageOp stage)
      : Reduction(team, stage.getCombiner(), row.scope, stage.getCommutative()),
        row(row), stage(stage), mayWrite(team.hasOwnRow) {}

  Partial foldElements(Int begin, Int end) {
    return foldRange(begin, end, [&](const Batch &batch) {
      return batch.apply(stage.getReader(), row.scope, mayWrite);
    });
  }
  Values addInit(const Partial &total) const {
    return combiner.merge(combiner.getInit(stage), total).fields;
  }

  const Row &row;
  FoldStageOp stage;
  Value mayWrite;
};
} // namespace

Values accel::runStage(const Team &team, const Row &row, FoldStageOp stage) {
  Fold fold(team, row, stage);
  return fold.addInit(fold.foldElements(team.g.index(0), row.getLength(stage)));
}

static void foldSpan(Gpu &g, const Frame &frame, FoldStageOp stage) {
  Int count = g(frame.extras[0]);
  Int spanSize = g(frame.extras[1]);
  Int block = g.getBlockNumber();
  Reduction::Spans spans{.rows = frame.rows,
                         .row = block / count,
                         .count = count,
                         .own = block % count,
                         .scratch = frame.extras[2]};

  Team team = Team::ofBlock(g);
  Row row(g, frame, spans.row);
  Int isLeader = team.isLeader();
  row.advance(isLeader & spans.own.eq(0));

  Fold fold(team, row, stage);
  Int begin = spans.own * spanSize;
  Partial own =
      fold.foldElements(begin, row.getLength(stage).min(begin + spanSize));
  fold.foldSpans(spans, own, [&](const Partial &total) {
    row.setResults(stage, fold.addInit(total));
    row.finishAlone();
  });
}

static void foldColumnSpan(Gpu &g, const Frame &frame, FoldStageOp stage) {
  Int count = g(frame.extras[0]);
  Int spanSize = g(frame.extras[1]);
  Value counters = frame.extras[2];
  Int groups = frame.rows.ceilDiv(g.variant.threads);
  Int span = g.getBlockNumber() / groups;
  Int group = g.getBlockNumber() % groups;
  Int thread = g.getThread().toIndex();
  Int wanted = group * g.variant.threads + thread;
  Int number = wanted.min(frame.rows - 1);

  Team team = Team::ofLanes(g, g.i32(1), wanted < frame.rows);
  Row row(g, frame, number);
  row.advance(span.eq(0) & team.hasOwnRow);
  Fold fold(team, row, stage);
  Int begin = span * spanSize;
  Partial own =
      fold.foldElements(begin, row.getLength(stage).min(begin + spanSize));

  Value totals =
      g.advanceBytes(counters, Reduction::getCounterBytes(frame.rows));
  auto arrive = [&] {
    g.when(team.hasOwnRow, [&] {
      g.storeTuple(own.fields, totals, span * frame.rows + number);
    });
    g.barrier();
    return g.broadcast(g.getI1Type(), [&]() -> Values {
      return {countArrival(g, counters, group, count)};
    });
  };
  Int isShared = count > 1;
  g.when(g.choose(isShared, arrive, g.boolean(true))[0], [&] {
    auto foldAll = [&] {
      return fold.foldTotals(totals, number, frame.rows, count).pack();
    };
    Partial total = Partial::unpack(g.choose(isShared, foldAll, own.pack()));
    g.when(team.hasOwnRow, [&] {
      row.setResults(stage, fold.addInit(total));
      row.finishAlone();
    });
  });
}

namespace {
/// How a launch is cut: the blocks for each span, the multiple of positions
/// that a span is, and the most spans.
struct Cut {
  Int blocksPerSpan;
  int granule, maxSpans;
};
} // namespace

static void launchSpans(Host &h, Gpu &g, const KernelInterface &interface,
                        FoldStageOp stage, const Cut &cut,
                        void (*skeleton)(Gpu &, const Frame &, FoldStageOp)) {
  Int wanted = (h.countProcessors() * g.tuning.foldBlocks)
                   .ceilDiv(cut.blocksPerSpan.max(1))
                   .min(cut.maxSpans);
  Int granules = h(stage.getLength()).ceilDiv(cut.granule).max(1);
  Int granulesPerSpan = granules.ceilDiv(wanted);
  Int spans = granules.ceilDiv(granulesPerSpan);
  Int spanSize = granulesPerSpan * cut.granule;

  Int rows = h(interface.getRows());
  Int isShared = spans > 1;
  Int bytes = isShared.select(
      Reduction::getBytes(rows, spans, stage.getResultTypes()), 0);
  Int zeroed =
      isShared.select(Reduction::getCounterBytes(cut.blocksPerSpan), 0);
  h.withScratch(bytes, zeroed, [&](Value scratch) {
    g.launch(h, interface, cut.blocksPerSpan * spans,
             {spans, spanSize, scratch},
             [&](Frame &frame) { skeleton(g, frame, stage); });
  });
}

void accel::launchBlocksPerRow(Host &h, Gpu &g,
                               const KernelInterface &interface,
                               FoldStageOp stage) {
  Int rows = h(interface.getRows());
  launchSpans(h, g, interface, stage,
              {rows, g.variant.getTileSize(), INT32_MAX}, foldSpan);
}

void accel::launchThreadsPerColumn(Host &h, Gpu &g,
                                   const KernelInterface &interface,
                                   FoldStageOp stage) {
  // A span's total costs about as much as a few rounds of its elements.
  constexpr int kLeastRounds = 4;
  Int groups = h(interface.getRows()).ceilDiv(g.variant.threads);
  launchSpans(
      h, g, interface, stage,
      {groups, g.variant.getItems() * kLeastRounds, g.tuning.columnSpans},
      foldColumnSpan);
}
