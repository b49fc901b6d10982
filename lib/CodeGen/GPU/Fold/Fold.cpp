//===- Fold.cpp - The fold skeleton ---------------------------------------===//
//
// Reduction.cpp has the algorithm. A long row is cut into as many spans as fill
// the device, which depends only on the device and the extents.
//
//   scratch:  | a count of started blocks for each group | the spans' totals |
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Skeletons.h"
#include "Reduction.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
struct Fold : Reduction {
  Fold(const Team &team, const Row &row, FoldStageOp stage)
      : Reduction(team, stage.getCombiner(), row.scope, stage.getCommutative()),
        row(row), stage(stage), mayWrite(team.hasOwnRow) {}

  auto getReader() const {
    return [this](const Batch &batch) {
      return batch.apply(accel::getReader(stage), row.scope, mayWrite);
    };
  }
  Values addInit(const Partial &total) const {
    return combiner.merge(row.getInit(stage), total).fields;
  }

  const Row &row;
  FoldStageOp stage;
  Value mayWrite;
};
} // namespace

Values accel::runStage(const Team &team, const Row &row, FoldStageOp stage) {
  Fold fold(team, row, stage);
  return fold.addInit(
      fold.foldRange(team.g.index(0), row.getLength(stage), fold.getReader()));
}

static void foldSpan(Gpu &g, const Frame &frame, FoldStageOp stage) {
  Int spanSize = g(frame.extras[1]);
  Share share = Share::of(g, frame, g(frame.extras[0]), g.getBlockNumber());
  Row row = share.enter(frame);

  // Nothing waits for the count until the span is folded.
  Value scratch = frame.extras[2];
  auto countIn = [&]() -> Values {
    Value counter = g.advance(scratch, g.getI64Type(), share.group);
    return {g.modifyAtomic(LLVM::AtomicBinOp::add, counter, g.i32(1))};
  };
  Int isShared = share.parts > 1;
  Values earlier = g.choose(isShared & g.getThread().eq(0), countIn, g.i32(0));

  Fold fold(share.team, row, stage);
  Partial own =
      fold.foldPart(share, row.getLength(stage), spanSize, fold.getReader());
  earlier = g.broadcast(g.getI32Type(), [&] { return earlier; });
  Int isLast = (g(earlier[0]).toIndex() + 1).eq(share.parts);
  Value totals = g.advance(scratch, g.getI64Type(), share.groups);
  fold.foldParts(share, totals, own, isLast, [&](const Partial &total) {
    row.setResults(stage, fold.addInit(total));
    row.finishAlone();
  });
}

void accel::launchBlocksPerRow(Host &h, Gpu &g,
                               const KernelInterface &interface,
                               FoldStageOp stage) {
  // The last block of a column has few threads to fold the spans' totals with.
  constexpr int kColumnSpansPerProcessor = 4;
  Int rows = h(interface.getRows());
  Grouping grouping(h, g.variant, rows);
  Int processors = h.countProcessors();
  int blocks = grouping.bits ? g.tuning.columnBlocks : g.tuning.foldBlocks;
  Int wanted = (processors * blocks / grouping.groups.max(1)).max(1);
  if (grouping.bits)
    wanted = wanted.min(processors * kColumnSpansPerProcessor);

  Int tiles = h(stage.getLength()).ceilDiv(grouping.tileSize).max(1);
  Int tilesPerSpan = tiles.ceilDiv(wanted);
  Int spans = tiles.ceilDiv(tilesPerSpan);
  Int spanSize = tilesPerSpan * grouping.tileSize;

  Int bytes = Reduction::getBytes(rows, spans, stage.getResultTypes());
  bytes = (spans > 1).select(bytes + grouping.groups * sizeof(int64_t), 0);
  h.withScratch(bytes, bytes, [&](Value scratch) {
    g.launch(h, interface, grouping.groups * spans, {spans, spanSize, scratch},
             [&](Frame &frame) { foldSpan(g, frame, stage); });
  });
}
