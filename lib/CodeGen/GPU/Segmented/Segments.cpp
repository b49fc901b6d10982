//===- Segments.cpp - The skeleton of segmented folds ---------------------===//
//
// Each warp finds its span of the merge path (Merrill and Garland, 2016), and
// streams through the span's elements in aligned tiles. For each tile:
//
//   read:    each lane gets adjacent elements, if need be via shared memory;
//   mark:    lanes take the segments that end in it, and flag what follows;
//   scan:    each lane scans its elements into shared memory, afresh at each
//            flag, and the lanes scan what is left open at their ends;
//   finish:  lanes take those segments again, and read each one's last total.
//
// So elements, offsets and results all move with adjacent lanes on adjacent
// addresses. The segment that is open at the span's end counts as ending there.
// These tails are scanned across spans through the tile tree, and each span
// then finishes its first segment.
//
//   shared, for each warp:  | a word of flags for each lane | a tile's totals |
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/GpuVariant.h"
#include "CodeGen/GPU/Scan/TileTree.h"

#include "CodeGen/Common/MergePath.h"

#include "llvm/Support/SaveAndRestore.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("segment-threads", {128, 64}, kBlockSizes);
static const Knob kItems("segment-items", {16, 2}, {1, 32, true});
/// Ends of segments in flight for each thread.
static const Knob kEnds("segment-ends", {2, 2}, {1, 16});
/// From so many in a tile, a warp asks the cache for those of the next.
static const Knob kCrowd("segment-crowd", {96, 32}, kAnyCount);
/// The most adjacent bytes that a thread reads. With more, or if the reader
/// gathers, adjacent threads read adjacent elements.
static const Knob kRun("segment-run", {32, 8}, {0, 256});
/// Blocks for each multiprocessor: over all rows, and at once.
static const Knob kBlocks("segment-blocks", {8, 4}, kWaveCounts);
static const Knob kResident("segment-resident", {8, 1}, kResidentCounts);
/// Fewer if the reader gathers, which leaves more of the cache to it.
static const Knob kGatherResident("gather-resident", {4, 1}, kResidentCounts);

/// Within a span, positions and segments are counted in 32 bits.
constexpr int64_t kLongestSpan = 1 << 30;

/// The operator on whether a segment ends in a stretch, and the partial total
/// of what follows the last end.
static Combiner segmented(Gpu &g, const Combiner &plain) {
  SmallVector<Type> fields(2, g.getI1Type());
  llvm::append_range(fields, plain.getFields());
  auto combine = [&g, &plain](ValueRange left, ValueRange right) {
    Partial open = Partial::unpack(left.drop_front());
    open.exists = ~g(right[0]) & open.exists;
    Value either = g(left[0]) | right[0];
    return join(either,
                plain.merge(open, Partial::unpack(right.drop_front())).pack());
  };
  return {g, fields, combine, plain.isHarmless()};
}

namespace {
class Span {
public:
  Span(const Team &warp, const Row &row, SegmentsOp op, Int firstStep,
       Int lastStep);

  /// Finishes the segments within the span.
  void run();

  MergePath path;
  Combiner combiner;
  /// Its first segment and the one that it leaves open, and its part of each.
  Int firstSegment, lastSegment;
  Partial head, tail;

private:
  /// One lane's segment. Its number counts from the span's first, and its ends
  /// from the tile's start.
  struct Segment {
    Int number, start, end;
    Int endsHere;
  };
  /// Where a tile starts, and the positions in it that the span's ends can
  /// have. Those that are not in the tile become the position next to it.
  struct Tile {
    Int begin, low, high;
  };
  /// The next segment, and its start.
  struct Cursor {
    Int segment, start;
  };
  Int search(Int steps) const;
  Values readEnds(const Tile &tile, Int segment) const;
  Cursor forEachEnd(const Tile &tile, Cursor first, ValueRange firstEnds,
                    function_ref<void(const Segment &)> visit) const;
  Int mark(const Tile &tile, Cursor first, ValueRange firstEnds) const;
  Values scanItems(ArrayRef<Values> items, Int flags) const;
  Values scanOpenTotals(ValueRange own, Int flags, ValueRange carry) const;
  void finish(const Segment &segment, ValueRange entering) const;
  void prefetchEnds(Int segment, Int ended) const;
  SmallVector<Values> readItems(Int tile) const;
  /// The gaps put both adjacent places and those of one item on all banks.
  Value locateTotal(Int place) const {
    return g.advance(totals, g.getI32Type(),
                     (place + place / kWarpSize) * words);
  }
  Values runTile(Int place, ValueRange state) const;

  Gpu &g;
  const Team &warp;
  const Row &row;
  SegmentsOp op;
  int width, tileSize;
  int64_t words;
  Int lane;
  /// Where the first tile starts. All else is an `i32` that counts from there,
  /// or from the first segment.
  Int origin, begin, end;
  Int openSegment;
  Value flagWords, totals, ends;
};
} // namespace

Span::Span(const Team &warp, const Row &row, SegmentsOp op, Int firstStep,
           Int lastStep)
    : path(warp.g, row, op), combiner(warp.g, op.getCombiner(), row.scope),
      g(warp.g), warp(warp), row(row), op(op), width(warp.g.tiling.getItems()),
      tileSize(width * kWarpSize), words(Gpu::countWords(combiner.getFields())),
      lane(warp.lanes.number) {
  firstSegment = search(firstStep);
  lastSegment = search(lastStep).max(firstSegment);
  openSegment = (lastSegment - firstSegment).min(kLongestSpan).toI32();
  Int first = path.getPosition(firstStep, firstSegment);
  Int last = path.getPosition(lastStep, lastSegment).max(first);
  origin = first - first % kWarpSize;
  begin = (first - origin).toI32();
  end = begin + (last - first).min(kLongestSpan).toI32();

  flagWords = g.allocateShared(g.getI32Type(), g.tiling.threads);
  flagWords = g.advance(flagWords, g.getI32Type(), g.getWarp() * kWarpSize);
  totals = g.allocateTuples(combiner.getFields(),
                            int64_t{tileSize + width} * g.getWarpCount());
  totals = g.advance(totals, g.getI32Type(),
                     g.getWarp() * ((tileSize + width) * words));
  ends = g.allocateTuples(ValueRange(combiner.getNothing().pack()).getTypes(),
                          int64_t{2} * g.getWarpCount());
}

/// How many segments have ended after so many steps. Each lane probes one.
Int Span::search(Int steps) const {
  Values bounds = g.repeat(
      {path.getFewestEnded(steps), path.getMostEnded(steps)},
      [&](ValueRange bounds) { return g(bounds[0]) < bounds[1]; },
      [&](ValueRange bounds) -> Values {
        Int low = g(bounds[0]);
        Int high = g(bounds[1]);
        Int gap = (high - low).ceilDiv(kWarpSize);
        Int probe = low + gap * (lane + 1).toIndex() - 1;
        Int isWithin = probe < high;
        Int passes = isWithin & path.hasEnded(probe, steps);
        low = low + gap * (~g.ballot(passes)).countTrailingZeros().toIndex();
        return {low, (low + gap - 1).min(high)};
      });
  return g(bounds[0]);
}

/// Returns the ends of a segment and of some that follow. Those within the span
/// need only their low bits.
Values Span::readEnds(const Tile &tile, Int segment) const {
  return llvm::map_to_vector(
      llvm::seq(g.tuning[kEnds]), [&](int round) -> Value {
        Int own = segment + (lane + round * kWarpSize);
        Int number = firstSegment + (own + 1).min(openSegment).toIndex();
        Int position = path.readBoundary(number).toI32() - tile.begin;
        position = position.clamp(tile.low, tile.high);
        return (own >= openSegment).select(tile.high, position);
      });
}

/// Visits the segments that end in the tile, 32 at a time, and returns the
/// next.
Span::Cursor Span::forEachEnd(const Tile &tile, Cursor first,
                              ValueRange firstEnds,
                              function_ref<void(const Segment &)> visit) const {
  auto takeRound = [&](Int segment, Value start, Int end) -> Values {
    Int own = segment + lane;
    Int endsHere = own <= openSegment;
    endsHere = endsHere & (end <= tileSize);
    Int count = (~g.ballot(endsHere)).countTrailingZeros();
    Value before = g.shuffleUp(end, g.i32(1))[0];
    visit({own, lane.eq(0).select(start, before), end, lane < count});
    Value last = g.shuffle(end, count - 1)[0];
    return {count.eq(kWarpSize), segment + count,
            count.eq(0).select(start, last)};
  };
  auto takeRounds = [&](ValueRange state) {
    Values now{g.boolean(true), state[0], state[1]};
    ValueRange ends = state.drop_front(2);
    for (Value end : ends)
      now = g.choose(
          now[0], [&] { return takeRound(g(now[1]), now[2], g(end)); }, now);
    return join(
        now, g.choose(now[0], [&] { return readEnds(tile, g(now[1])); }, ends));
  };
  Values last =
      g.repeat(join(first.segment, first.start, firstEnds), takeRounds);
  return {g(last[0]), g(last[1])};
}

/// Returns a bit for each of the lane's items at which a total starts afresh.
/// So does each that is not the span's.
Int Span::mark(const Tile &tile, Cursor first, ValueRange firstEnds) const {
  llvm::SaveAndRestore<StringRef> scope(g.atomicScope, "block");
  Value own = g.advance(flagWords, g.getI32Type(), lane);
  g.store(g.i32(0), own);
  g.syncWarp();
  forEachEnd(tile, first, firstEnds, [&](const Segment &each) {
    Int isNew = each.end.below(tileSize);
    isNew = isNew & each.start.ne(each.end);
    g.when(each.endsHere & isNew, [&] {
      Value word = g.advance(flagWords, g.getI32Type(), each.end / width);
      g.modifyAtomic(LLVM::AtomicBinOp::_or, word,
                     g.i32(1) << each.end % width);
    });
  });
  g.syncWarp();

  auto getItemsBefore = [&](Int position) {
    Int count = (position - lane * width).clamp(0, width);
    return ((g.i64(1) << count.toI64()) - 1).toI32();
  };
  // The first segment's start is no end that is in the tile.
  Int flags = g(g.load(g.getI32Type(), own)) | getItemsBefore(first.start + 1);
  Int all = g.i32(llvm::maskTrailingOnes<uint32_t>(width));
  return flags | (all ^ getItemsBefore(tile.high));
}

/// A warp waits for each round of ends in turn, so it has the cache fetch those
/// from `segment` on if many have just `ended`.
void Span::prefetchEnds(Int segment, Int ended) const {
  g.when(ended >= g.tuning[kCrowd], [&] {
    warp.getBatch(firstSegment + segment.toIndex(), lastSegment)
        .prefetch(SegmentsOp(op).getBoundary(), row.scope);
  });
}

/// Returns the lane's adjacent elements. Several runs are read by adjacent
/// lanes, and change hands in shared memory.
SmallVector<Values> Span::readItems(Int tile) const {
  Batch batch = warp.getBatch(tile, path.length);
  SmallVector<Values> items =
      batch.apply(getReader(op), row.scope, g.boolean(true));
  if (batch.lanes.runs == 1)
    return items;
  Value first = locateTotal(lane * batch.lanes.width);
  for (int item : llvm::seq(width)) {
    Int distance = batch.getDistance(item);
    g.storeTuple(items[item], first, distance + distance / kWarpSize);
  }
  g.syncWarp();
  Value own = locateTotal(lane * width);
  for (int item : llvm::seq(width))
    items[item] = g.loadTuple(own, g.i32(item), combiner.getFields());
  return items;
}

/// Returns the total that is open at the lane's end.
Values Span::scanItems(ArrayRef<Values> items, Int flags) const {
  Value own = locateTotal(lane * width);
  Values total = items[0];
  for (int item : llvm::seq(width)) {
    Int continues = (flags & (int64_t{1} << item)).eq(0);
    if (item > 0)
      total = combiner.applyIf(continues, total, items[item], items[item]);
    g.storeTuple(total, own, g.i32(item));
  }
  return total;
}

/// Combines each lane's open total with those since the last flag, or with the
/// tile's carry too if there is none.
Values Span::scanOpenTotals(ValueRange open, Int flags,
                            ValueRange carry) const {
  Int upToOwn = (g.i32(2) << lane) - 1;
  Int flagged = g.ballot(flags.ne(0)) & upToOwn;
  Values own = open;
  for (int distance = 1; distance < kWarpSize; distance *= 2) {
    Values earlier = g.shuffleUp(own, g.i32(distance));
    Int reaches = lane >= distance;
    reaches = reaches & (flagged >> (lane + 1 - distance).max(0)).eq(0);
    own = combiner.applyIf(reaches, earlier, own, own);
  }
  return combiner.applyIf(flagged.eq(0), carry, own, own);
}

void Span::finish(const Segment &segment, ValueRange entering) const {
  Int last = (segment.end - 1).clamp(0, tileSize - 1);
  Int owner = last / width;
  Values earlier = g.shuffle(entering, owner);
  g.when(segment.endsHere, [&] {
    Int exists = segment.start < segment.end;
    Values own = g.loadTuple(locateTotal(last), g.i32(0), combiner.getFields());
    Int isLonger = segment.start < owner * width;
    Partial total{exists,
                  combiner.applyIf(exists & isLonger, earlier, own, own)};

    Int isTail = segment.number.eq(openSegment);
    Int isShared = isTail | segment.number.eq(0);
    g.when(~isShared, [&] {
      path.finish(firstSegment + segment.number.toIndex(), total);
    });
    g.when(isShared, [&] {
      Int first = g.getWarp() * 2;
      g.storeTuple(total.pack(), ends, first + isTail.toI32());
    });
  });
}

/// The state is a cursor, and the total that is open.
Values Span::runTile(Int place, ValueRange state) const {
  Cursor first{g(state[0]), g(state[1])};
  ValueRange carry = state.drop_front(2);
  Int position = origin + place.toIndex();
  Tile tile{position.toI32(), (begin - place).max(-1),
            (end - place).min(tileSize + 1)};
  Values firstEnds = readEnds(tile, first.segment);
  SmallVector<Values> items = readItems(position);
  Int flags = mark(tile, first, firstEnds);

  Values open = scanOpenTotals(scanItems(items, flags), flags, carry);
  Values entering = g.shuffleUp(open, g.i32(1));
  entering = g.select(lane.eq(0), carry, entering);
  g.syncWarp();
  Cursor next = forEachEnd(tile, first, firstEnds, [&](const Segment &each) {
    finish(each, entering);
  });
  prefetchEnds(next.segment, next.segment - first.segment);
  g.syncWarp();
  Int start = (next.start - tileSize).max(-1);
  return join(next.segment, start, g.shuffle(open, g.i32(kWarpSize - 1)));
}

void Span::run() {
  Int zero = g.i32(0);
  g.loop(zero, end.max(1), tileSize,
         join(zero, begin, g.zeros(combiner.getFields())),
         [&](Int place, ValueRange state) { return runTile(place, state); });

  // Only a bad descriptor gives a span more segments, whose writer reports it.
  Int skipped = firstSegment + (openSegment + lane).toIndex();
  g.loop(skipped, lastSegment, kWarpSize, [&](Int segment) {
    path.finish(segment, {g.boolean(true), g.zeros(combiner.getFields())});
  });

  Values nothing = combiner.getNothing().pack();
  TypeRange types = ValueRange(nothing).getTypes();
  head = Partial::unpack(g.loadTuple(ends, g.getWarp() * 2, types));
  tail = Partial::unpack(g.loadTuple(ends, g.getWarp() * 2 + 1, types));
}

static void foldSpans(Gpu &g, const Frame &frame, SegmentsOp op) {
  Int tiles = g(frame.extras[0]);
  Int spanSteps = g(frame.extras[1]);
  Value scratch = frame.extras[2];
  Share share =
      Share::of(g, frame, /*columns=*/1, tiles, drawTicket(g, scratch, tiles));
  const Team &block = share.team;
  Row row = share.enter(frame);

  Team warp = Team::ofLanes(g, g.i32(kWarpSize), g.boolean(true));
  Int firstSpan = share.part * block.warps;
  Int firstStep = (firstSpan + block.warp.toIndex()) * spanSteps;
  Span span(warp, row, op, firstStep, firstStep + spanSteps);
  span.run();

  Combiner link = segmented(g, span.combiner);
  Int hasEnd = span.firstSegment < span.lastSegment;
  Team::WarpTotals warps =
      block.scanWarps(link, {g.boolean(true), join(hasEnd, span.tail.pack())});
  Int bytes = TileTree::getBytes(tiles, link.getFields());
  TileTree tree(block, link,
                g.advanceBytes(scratch, bytes * share.row + kTicketBytes),
                tiles);
  Partial before = link.merge(
      tree.exchange(share.part.toI32(), warps.all.fields), warps.before);

  g.when(warp.isLeader() & hasEnd, [&] {
    Partial open = Partial::unpack(ArrayRef(before.fields).drop_front());
    open.exists = g(open.exists) & before.exists;
    span.path.finish(span.firstSegment, span.combiner.merge(open, span.head));
  });
  Int isFirst = share.part.eq(0);
  g.when(block.isLeader() & isFirst, [&] { row.finishAlone(); });
}

namespace {
struct SegmentSpans final : GpuVariant {
  using GpuVariant::GpuVariant;

  static void match(Planner &p);
  Twins getTwins() const override { return {false, false, false}; }
  int64_t countExchangedTuples() const override {
    int warps = tiling.threads / kWarpSize;
    return tiling.getTileSize() + (warps * (tiling.width + kTreeLevels));
  }
  std::string describeMethod() const override {
    return "an equal span of elements and segments for each warp";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
};
} // namespace

void SegmentSpans::match(Planner &p) {
  for (auto op : p.kernel.getOps<SegmentsOp>()) {
    Region &combiner = op.getCombiner();
    int64_t work = estimateWork(op.getReader()) + estimateWork(combiner) +
                   estimateBranching(combiner);
    int64_t bytes = countHeldBytes(getYielded(combiner).getTypes());
    Strides strides(op.getReader().front());
    bool gathers = holds<ReadOp>(op, [&](ReadOp read) {
      return op.getReader().isAncestor(read->getParentRegion()) &&
             strides[read.getOffset()].estimateTraffic() > 1;
    });
    // Bytes are bound by what a tile costs. A lane's flags must fit in a word.
    int64_t widest = Profile(p, op.getReader()).widest;
    int wanted = p.tuning[kItems] * (widest == 1 && !gathers ? 2 : 1);
    int items = fitItems(std::min(wanted, 32), bytes, work, p.tuning);
    int width = gathers || items * widest > p.tuning[kRun] ? 1 : items;
    p.offer(SegmentSpans(
        {.threads = p.tuning[kThreads],
         .runs = items / width,
         .width = width,
         .residentBlocks = p.tuning[gathers ? kGatherResident : kResident]}));
  }
}

void SegmentSpans::launch(Host &h, Gpu &g,
                          const KernelInterface &interface) const {
  SegmentsOp op = *interface.getBody().getOps<SegmentsOp>().begin();
  Int rows = h(interface.getRows());
  Int steps = h(op.getLength()) + op.getCount();
  Int wanted = (h.countProcessors() * g.tuning[kBlocks]).ceilDiv(rows.max(1));
  Int spanSteps = steps.ceilDiv(wanted * g.getWarpCount())
                      .clamp(g.tiling.getItems() * kWarpSize, kLongestSpan);
  Int tiles = steps.ceilDiv(spanSteps * g.getWarpCount()).max(1);

  SmallVector<Type> fields(2, h.getI1Type());
  llvm::append_range(fields, getYielded(op.getCombiner()).getTypes());
  Int bytes = TileTree::getBytes(tiles, fields) * rows + kTicketBytes;
  bytes = (tiles > 1).select(bytes, 0);
  h.withScratch(bytes, bytes, [&](Value scratch) {
    g.launch(h, interface, rows * tiles, {tiles, spanSteps, scratch},
             [&](Frame &frame) { foldSpans(g, frame, op); });
  });
}

const Skeleton accel::kMergePath = Skeleton::of<SegmentSpans>("merge-path");
