//===- Segments.cpp - Segmented folds on the CPU --------------------------===//
//
// Each span of the merge path finishes the segments that lie within it, and
// leaves a record of its parts of the first and of the one still open. Each row
// then goes through its spans' records in order.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "CodeGen/Common/MergePath.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
class Spans {
public:
  Spans(MemoryEmitter &e, const Frame &frame, SegmentsOp op, int64_t size)
      : e(e), frame(frame), op(op), size(size), perRow(e, frame.extras[0]),
        records{e, frame.extras[1], countSlots(op)} {}

  /// A span has two records, each a segment and a partial total.
  static size_t countSlots(SegmentsOp op) {
    return 2 + getYielded(op.getCombiner()).size();
  }

  void fold(Int span);
  void link(Int number);

private:
  Int search(const MergePath &path, Int steps);

  MemoryEmitter &e;
  const Frame &frame;
  SegmentsOp op;
  int64_t size;
  Int perRow;
  Tuples records;
};
} // namespace

/// How many segments have ended after so many steps.
Int Spans::search(const MergePath &path, Int steps) {
  Values bounds = e.repeat(
      {path.getFewestEnded(steps), path.getMostEnded(steps)},
      [&](ValueRange bounds) { return e(bounds[0]) < bounds[1]; },
      [&](ValueRange bounds) -> Values {
        Int middle = (e(bounds[0]) + bounds[1]) >> 1;
        Int hasEnded = path.hasEnded(middle, steps);
        return {hasEnded.select(middle + 1, bounds[0]),
                hasEnded.select(bounds[1], middle)};
      });
  return e(bounds[0]);
}

void Spans::fold(Int span) {
  Row row(e, frame, span / perRow);
  row.advance(e.boolean(false));
  MergePath path(e, row, op);
  Int firstStep = span % perRow * size;
  Int lastStep = firstStep + size;
  Int first = search(path, firstStep);
  Int last = search(path, lastStep).max(first);
  Int begin = path.getPosition(firstStep, first);
  Int end = path.getPosition(lastStep, last).max(begin);

  Partial nothing = Combiner(e, op.getCombiner(), row.scope).getNothing();
  e.loop(first, last + 1, 1, [&](Int segment) {
    Int from = path.getBoundary(segment).clamp(begin, end);
    Int to = path.getBoundary(segment + 1).clamp(from, end);
    Partial total = runInLanes(e, op, row.scope, from, to, nothing,
                               /*writes=*/false)
                        .total;
    Int isHead = segment.eq(first);
    Int isTail = segment.eq(last);
    e.when(isHead,
           [&] { records.store(span * 2, join(segment, total.pack())); });
    e.when(isTail,
           [&] { records.store(span * 2 + 1, join(segment, total.pack())); });
    e.when(~(isHead | isTail), [&] { path.finish(segment, total); });
  });
}

void Spans::link(Int number) {
  Row row(e, frame, number);
  row.advance(e.boolean(true));
  MergePath path(e, row, op);
  Combiner combiner(e, op.getCombiner(), row.scope);
  Values blank = join(number, combiner.getNothing().pack());
  auto step = [&](Int span, ValueRange open) {
    Values head = records.load(span * 2, ValueRange(blank).getTypes());
    Values tail = records.load(span * 2 + 1, ValueRange(blank).getTypes());
    Partial total = combiner.merge(
        Partial::unpack(open), Partial::unpack(ArrayRef(head).drop_front()));
    Int hasEnd = e(head[0]) < tail[0];
    e.when(hasEnd, [&] { path.finish(e(head[0]), total); });
    return e.select(hasEnd, ArrayRef(tail).drop_front(), total.pack());
  };
  Int first = number * perRow;
  e.loop(first, first + perRow, 1, ArrayRef(blank).drop_front(), step);
  row.finishAlone();
}

namespace {
struct SegmentSpans final : Variant {
  static void match(Planner &p) {
    if (holds<SegmentsOp>(p.kernel))
      p.offer(SegmentSpans());
  }
  std::string describe() const override {
    return "an equal span of elements and segments for each task";
  }
  void emit(Host &h, const KernelInterface &interface) const override;
};
} // namespace

void SegmentSpans::emit(Host &h, const KernelInterface &interface) const {
  SegmentsOp op = *interface.getBody().getOps<SegmentsOp>().begin();
  int64_t size = h.program.tuning[kCpuChunk];
  Int steps = h(op.getLength()) + op.getCount();
  Int perRow = steps.ceilDiv(size);
  Int rows = h(interface.getRows());
  Int count = rows * perRow;
  Int bytes = count * (2 * sizeof(rt::Slot) * Spans::countSlots(op));
  h.withScratch(bytes, h.index(0), [&](Value records) {
    auto run = [&](Value items, Int work, void (Spans::*phase)(Int)) {
      runInParallel(h, interface, items, work + 1, {perRow, records},
                    [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
                      Spans spans(e, frame, op, size);
                      e.loop(begin, end, 1, [&](Int item) {
                        std::invoke(phase, spans, item);
                      });
                    });
    };
    run(count, steps.min(size) * estimateStep(op), &Spans::fold);
    run(rows, perRow, &Spans::link);
  });
}

const Skeleton cpu::kSegmentSpans = Skeleton::of<SegmentSpans>("merge-path");
