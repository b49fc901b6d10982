//===- Fold.cpp - The fold skeleton ---------------------------------------===//
//
// TeamFold.cpp has the algorithm. A long row is cut into as many spans as fill
// the device, which depends only on the device and the extents.
//
//   scratch:  | a count of started blocks for each group | the spans' totals |
//
//===----------------------------------------------------------------------===//

#include "TeamFold.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("fold-threads", {512, 64}, kBlockSizes);
static const Knob kItems("fold-items", {16, 4}, kItemCounts);
/// Blocks for each multiprocessor, over all rows: whole waves of 1 to 4.
static const Knob kBlocks("fold-blocks", {12, 4}, kWaveCounts);
/// The same for rows that lie side by side.
static const Knob kColumnBlocks("column-blocks", {64, 4}, kWaveCounts);

namespace {
struct SplitFold final : SplitVariant {
  using SplitVariant::SplitVariant;

  static void match(Planner &p) {
    if (!isa_and_present<FoldStageOp>(p.splittable))
      return;
    Profile profile(p);
    if (p.pattern.runsAcrossRows())
      return offerColumns<SplitFold>(p, profile);
    p.offer(SplitFold(profile.fit(p.tuning[kThreads], p.tuning[kItems])));
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
};

struct Fold : TeamFold {
  Fold(const Team &team, const Row &row, FoldStageOp stage)
      : TeamFold(team, stage.getCombiner(), row.scope, stage.getCommutative()),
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

static void foldSpan(Gpu &g, const Frame &frame, FoldStageOp stage,
                     int columns) {
  Int spanSize = g(frame.extras[1]);
  Share share =
      Share::of(g, frame, columns, g(frame.extras[0]), g.getBlockNumber());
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

void SplitFold::launch(Host &h, Gpu &g,
                       const KernelInterface &interface) const {
  // The last block of a column has few threads to fold the spans' totals with.
  constexpr int kColumnSpansPerProcessor = 4;
  auto stage = cast<FoldStageOp>(getSplittableStage(interface.kernel));
  Int rows = h(interface.getRows());
  Grouping grouping(h, tiling, columns, rows);
  Int processors = h.countProcessors();
  int blocks = g.tuning[grouping.bits ? kColumnBlocks : kBlocks];
  Int wanted = (processors * blocks / grouping.groups.max(1)).max(1);
  if (grouping.bits)
    wanted = wanted.min(processors * kColumnSpansPerProcessor);

  Int tiles = h(stage.getLength()).ceilDiv(grouping.tileSize).max(1);
  Int tilesPerSpan = tiles.ceilDiv(wanted);
  Int spans = tiles.ceilDiv(tilesPerSpan);
  Int spanSize = tilesPerSpan * grouping.tileSize;

  Int bytes = TeamFold::getBytes(rows, spans, stage.getResultTypes());
  bytes = (spans > 1).select(bytes + grouping.groups * sizeof(int64_t), 0);
  h.withScratch(bytes, bytes, [&](Value scratch) {
    g.launch(h, interface, grouping.groups * spans, {spans, spanSize, scratch},
             [&](Frame &frame) { foldSpan(g, frame, stage, columns); });
  });
}

const Skeleton accel::kSplitFold = Skeleton::of<SplitFold>("split-fold");
