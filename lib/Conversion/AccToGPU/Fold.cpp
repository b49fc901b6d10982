//===- Fold.cpp - The fold skeleton ---------------------------------------===//
//
// Reduction.cpp has the algorithm. A long row is cut into as many spans as fill
// the device, which depends only on the device and the extents.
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

  Int isShared = spans > 1;
  Int bytes = isShared.select(
      Reduction::getBytes(rows, spans, stage.getResultTypes()), 0);
  Int zeroed = isShared.select(Reduction::getCounterBytes(rows), 0);
  h.withScratch(bytes, zeroed, [&](Value scratch) {
    g.launch(h, interface, rows * spans, {spans, spanSize, scratch},
             [&](Frame &frame) { foldSpan(g, frame, stage); });
  });
}
