//===- Bundles.cpp - Folds along an outer axis, with wide loads -----------===//
//
// Where rows lie side by side, a wide load has an element of each of several.
// So a thread folds a bundle of adjacent rows, with a total for each. The last
// bundle of a slab overlaps the one before it, so that all are whole.
//
//   thread:  folds some positions of a bundle, several loads at a time;
//   block:   folds its threads' totals, and leaves them in scratch memory.
//
// A block has totals for hundreds of rows, which are too many for the last one
// to gather from all the others. A second kernel folds those and finishes the
// rows. In return no block waits, and nothing has to be cleared.
//
//   scratch:  | for each span of positions: the totals of each bundle |
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Device/Packing.h"
#include "CodeGen/GPU/Rows/Teams.h"
#include "CodeGen/GPU/Scan/ColumnTree.h"
#include "CodeGen/GPU/Staging/Streams.h"

#include "AccDialect/Analysis/Operator.h"

#include <numeric>

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("bundle-threads", {256, 64}, kBlockSizes);
/// What a thread has in flight.
static const Knob kBytes("bundle-bytes", {128, 32}, {1, 1024});
/// The fewest bundles that a block takes, and positions that a thread does.
static const Knob kLanes("bundle-lanes", {32, 8}, {1, 1024, true});
static const Knob kShare("bundle-share", {16, 2}, kWaveCounts);
/// Blocks for each multiprocessor, over all rows.
static const Knob kBlocks("bundle-blocks", {16, 4}, kWaveCounts);
/// The fewest elements that are worth the second kernel.
static const Knob kElements("bundle-elements", {1 << 21, 1000}, kAnyCount);

using Elements = SmallVector<Values>;

/// The total of `length` elements of the caller's column, in its first member.
/// `read` gives those at the variant's `runs` places, which count from 0.
static Values foldColumn(Gpu &g, const Columns &columns, bool commutes,
                         Int length, function_ref<Elements(ValueRange)> read) {
  const Combiner &combiner = columns.combiner;
  Int chunk = commutes ? g.i32(1) : length.ceilDiv(columns.members);
  Int step = commutes ? columns.members : g.i32(1);
  Int begin = columns.member * chunk;
  Int end = commutes ? length : length.min(begin + chunk);

  auto foldRuns = [&](Int first, ValueRange earlier) {
    Values exists, places;
    for (int run : llvm::seq(g.tiling.runs)) {
      Int place = first + step * run;
      exists.push_back(place < end);
      places.push_back(g(exists.back()).select(place, first));
    }
    Elements elements = read(places);
    Values total =
        combiner.applyIf(first.ne(begin), earlier, elements[0], elements[0]);
    for (int run : llvm::seq(1, g.tiling.runs))
      total = combiner.applyIf(exists[run], total, elements[run], total);
    return total;
  };
  Values own =
      g.loop(begin, columns.isActive.select(end, 0), step * g.tiling.runs,
             g.zeros(combiner.getFields()), foldRuns);
  return columns.fold(own, length.ceilDiv(chunk).min(columns.members));
}

static bool commutes(FoldStageOp stage) {
  return stage.getCommutative() || isCommutative(stage.getCombiner());
}

namespace {
struct VectorColumns final : GpuVariant {
  using GpuVariant::GpuVariant;

  static void match(Planner &p);
  Twins getTwins() const override { return {.wide = false, .aligned = false}; }
  int64_t countExchangedTuples() const override { return 0; }
  std::string describeMethod() const override {
    return "several blocks for rows side by side, some for each thread";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
};

/// How the rows are cut into bundles, on the host or the device.
struct Slabs {
  Slabs(Emitter &e, const TileStreams &streams, Int rows, int width,
        const IRMapping &scope = {})
      : columns(e, scope.lookupOrDefault(streams.getColumnCount())),
        perSlab(columns.ceilDiv(width)), width(width),
        areSeveral(streams.hasSlabs()),
        bundles(areSeveral ? rows / columns * perSlab : perSlab) {}

  /// The first row of a bundle.
  Int getFirstRow(Int bundle) const {
    if (!areSeveral)
      return (bundle * width).min(columns - width);
    Int slab = (bundle.toI32() / perSlab.toI32()).toIndex();
    Int first = slab * columns;
    return first + ((bundle - slab * perSlab) * width).min(columns - width);
  }
  /// Where a row's total is among those of all bundles.
  Int locate(Int row) const {
    Int pitch = perSlab * width;
    Int column = areSeveral ? row % columns : row;
    Int place = areSeveral ? row / columns * pitch + column : column;
    return place + (column >= pitch - width).select(pitch - columns, 0);
  }

  Int columns, perSlab;
  int width;
  bool areSeveral;
  Int bundles;
};

/// The variant's `width` adjacent rows. Its tuple is theirs, one after another.
class Bundle {
public:
  Bundle(Gpu &g, const Frame &frame, FoldStageOp stage,
         const TileStreams &streams, Int firstRow);

  Combiner getCombiner() const;
  Elements read(Int begin, ValueRange places) const;

private:
  Values load(ValueRange positions) const;

  Gpu &g;
  FoldStageOp stage;
  const TileStreams &streams;
  SmallVector<Row, 0> rows;
};
} // namespace

Bundle::Bundle(Gpu &g, const Frame &frame, FoldStageOp stage,
               const TileStreams &streams, Int firstRow)
    : g(g), stage(stage), streams(streams) {
  for (int number : llvm::seq(g.tiling.width))
    rows.emplace_back(g, frame,
                      streams.getRow(g, frame.scope, firstRow, number))
        .advance(g.boolean(false));
}

Combiner Bundle::getCombiner() const {
  Region &region = accel::getCombiner(stage);
  size_t size = stage->getNumResults();
  auto combine = [this, &region, size](ValueRange left, ValueRange right) {
    Values totals;
    for (auto [number, row] : llvm::enumerate(rows))
      totals.append(Combiner(g, region, row.scope)(
          left.slice(number * size, size), right.slice(number * size, size)));
    return totals;
  };
  SmallVector<Type> fields;
  for (size_t count = 0; count < rows.size(); ++count)
    llvm::append_range(fields, stage->getResultTypes());
  return {g, fields, combine, isSafeToSpeculate(region)};
}

/// Returns each stream's packed elements, for one position after another.
Values Bundle::load(ValueRange positions) const {
  int width = g.tiling.width;
  SmallVector<std::pair<Packing, Value>> runs;
  Int misfit = g.i32(0);
  for (Value position : positions)
    for (const TileStream &stream : streams.all) {
      IRMapping scope = rows[0].scope;
      scope.map(getReader(stage).getArgument(0), position);
      Value offset = recompute(g, stream.op.getOffset(), scope);
      Value address =
          g.advance(g.getPointer(scope.lookup(stream.op.getArray())),
                    stream.getElementType(), offset);
      runs.emplace_back(Packing(g, stream.getElementType(), width), address);
      misfit = misfit | g.getAddress(address).toI32() %
                            Gpu::getAlignment(stream.getElementType(), width);
    }
  auto loadAll = [&](bool isAligned) {
    Values words;
    for (const auto &[packing, address] : runs)
      words.append(isAligned ? packing.loadAligned(address)
                             : packing.loadMisaligned(address));
    return words;
  };
  return g.choose(
      misfit.eq(0), [&] { return loadAll(true); },
      [&] { return loadAll(false); });
}

Elements Bundle::read(Int begin, ValueRange places) const {
  Region &reader = getReader(stage);
  Values positions = llvm::map_to_vector(
      places, [&](Value place) -> Value { return begin + g(place).toIndex(); });
  Values words = load(positions);

  ArrayRef<Value> rest = words;
  return llvm::map_to_vector(positions, [&](Value position) {
    Elements loaded;
    for (const TileStream &stream : streams.all) {
      Packing packing(g, stream.getElementType(), g.tiling.width);
      loaded.push_back(packing.unpack(rest.take_front(packing.size())));
      rest = rest.drop_front(packing.size());
    }
    Values tuple;
    for (auto [number, row] : llvm::enumerate(rows)) {
      IRMapping scope = row.scope;
      scope.map(reader.getArgument(0), position);
      for (auto [stream, run] : llvm::zip(streams.all, loaded))
        scope.map(stream.op.getElement(), run[number]);
      for (Operation &op : reader.front().without_terminator())
        if (!isa<ReadOp>(op) || !scope.contains(op.getResult(0)))
          g.clone(op, scope);
      for (Value field : getYielded(reader))
        tuple.push_back(scope.lookupOrDefault(field));
    }
    return tuple;
  });
}

static void foldSpan(Gpu &g, const Frame &frame, FoldStageOp stage,
                     const TileStreams &streams) {
  Int count = g(frame.extras[0]);
  Int spanSize = g(frame.extras[1]);
  Value totals = frame.extras[2];
  Slabs slabs(g, streams, frame.rows, g.tiling.width, frame.scope);
  Int bundles = slabs.bundles.toI32();
  Int groups = bundles.ceilDiv(count);
  Int span = g.getBlockNumber().toI32() / groups;
  Int first = (g.getBlockNumber().toI32() - span * groups) * count;
  Int own = (first + g.getThread() % count).min(bundles - 1).toIndex();

  Bundle bundle(g, frame, stage, streams, slabs.getFirstRow(own));
  Combiner combiner = bundle.getCombiner();
  Columns columns(g, combiner, count, bundles - first);
  Int begin = span.toIndex() * spanSize;
  Int length = (g(frame.lookup(stage.getLength())) - begin).min(spanSize);
  Values total =
      foldColumn(g, columns, commutes(stage), length.toI32(),
                 [&](ValueRange places) { return bundle.read(begin, places); });

  g.when(columns.isActive & columns.member.eq(0), [&] {
    Values words = g.toWords(total);
    Int place = (span.toIndex() * bundles.toIndex() + own) * words.size();
    size_t size = std::gcd(words.size(), Gpu::kWidestAccess / sizeof(int32_t));
    for (size_t done = 0; done < words.size(); done += size)
      g.storeVector(ArrayRef(words).slice(done, size),
                    g.advance(totals, g.getI32Type(), place + done));
  });
}

static void foldSpanTotals(Gpu &g, const Frame &frame, FoldStageOp stage,
                           const TileStreams &streams) {
  Int count = g(frame.extras[0]);
  Int spans = g(frame.extras[1]).toI32();
  Value totals = frame.extras[2];
  Int first = g.getBlockNumber() * count.toIndex();
  Int existing = (frame.rows - first).min(count.toIndex()).toI32();
  Int own = first + (g.getThread() % count).min(existing - 1).toIndex();
  Int isLeader = g.getThread() < existing;
  Row row(g, frame, own);
  row.advance(isLeader);

  Slabs slabs(g, streams, frame.rows, g.tiling.width, frame.scope);
  Int pitch = slabs.bundles * slabs.width;
  Int place = slabs.locate(own);
  Combiner combiner(g, stage.getCombiner(), row.scope);
  Columns columns(g, combiner, count, existing);
  Values total =
      foldColumn(g, columns, commutes(stage), spans, [&](ValueRange numbers) {
        return llvm::map_to_vector(numbers, [&](Value span) {
          return g.loadTuple(totals, g(span).toIndex() * pitch + place,
                             combiner.getFields());
        });
      });

  g.when(isLeader, [&] {
    Partial all{g.boolean(true), total};
    row.setResults(stage, combiner.merge(row.getInit(stage), all).fields);
    row.finishAlone();
  });
}

void VectorColumns::match(Planner &p) {
  constexpr int64_t kMostHeldBytes = 64, kMostItems = 64, kMostItemBytes = 256;
  if (!isa_and_present<FoldStageOp>(p.splittable) ||
      !p.pattern.runsAcrossRows() || !canStage(p.kernel) ||
      writesArrays(p.splittable))
    return;
  TileStreams streams(p.pattern, TileStreams::Positions::Anywhere);
  int64_t bytes = 0;
  int64_t width = 0;
  for (const TileStream &stream : streams.all) {
    bytes += stream.getElementBytes();
    width = std::max(width, kVectorBytes / stream.getElementBytes());
  }
  int64_t held = countHeldBytes(p.splittable->getResultTypes());
  int64_t items = std::min({kMostItems, kMostItemBytes / held,
                            p.tuning[kUnrollBudget] / Profile(p).work});
  width = std::min({width, items, kMostHeldBytes / held});
  if (width < 2)
    return;
  width = static_cast<int64_t>(llvm::bit_floor<uint64_t>(width));
  int64_t runs =
      std::clamp<int64_t>(p.tuning[kBytes] / (bytes * width), 1, items / width);

  Int suits = p(streams.getColumnCount()) >= width;
  suits = suits & (p.rows * p.longest >= p.tuning[kElements]);
  p.offer(VectorColumns({.threads = p.tuning[kThreads],
                         .runs = static_cast<int>(runs),
                         .width = static_cast<int>(width)}),
          suits & (p.longest > p.tuning[kShortColumn]));
}

/// How many columns a block takes, if each member should have `share` of a
/// column's `length` elements.
static Int countColumns(Host &h, const Tiling &tiling, Int length, int share,
                        int fewest) {
  Int members = (length / share).clamp(1, std::max(tiling.threads / fewest, 1));
  return h.i32(tiling.threads) >> members.toI32().ceilLog2();
}

void VectorColumns::launch(Host &h, Gpu &g,
                           const KernelInterface &interface) const {
  // The second kernel has few threads for each row.
  constexpr int kSpansPerProcessor = 4;
  constexpr int kTotalsInFlight = 8;
  TileStreams streams(*interface.pattern, TileStreams::Positions::Anywhere);
  auto stage = cast<FoldStageOp>(getSplittableStage(interface.kernel));
  Int rows = h(interface.getRows());
  Int length = h(stage.getLength());
  Int bundles = Slabs(h, streams, rows, tiling.width).bundles;
  Int count =
      countColumns(h, tiling, length, g.tuning[kShare], g.tuning[kLanes])
          .toIndex()
          .min(bundles);
  Int groups = bundles.ceilDiv(count);

  Int processors = h.countProcessors();
  Int wanted = (processors * g.tuning[kBlocks])
                   .ceilDiv(groups)
                   .min(processors * kSpansPerProcessor);
  Int members = h.index(tiling.threads) / count;
  Int turn = members * tiling.runs;
  Int spanSize = length.ceilDiv(wanted).max(members * g.tuning[kShare]);
  spanSize = spanSize.ceilDiv(turn) * turn;
  Int spans = length.ceilDiv(spanSize);

  Int words =
      spans * bundles * tiling.width * Gpu::countWords(stage.getResultTypes());
  h.withScratch(words * sizeof(int32_t), h.index(0), [&](Value totals) {
    g.launch(h, interface, groups * spans, {count.toI32(), spanSize, totals},
             [&](Frame &frame) { foldSpan(g, frame, stage, streams); });

    Tiling second = tiling;
    second.runs = std::min(kTotalsInFlight, tiling.getItems());
    Gpu last(h, second);
    Int taken =
        countColumns(h, second, spans, kTotalsInFlight / 2, kTotalsInFlight);
    last.launch(
        h, interface, rows.ceilDiv(taken.toIndex()), {taken, spans, totals},
        [&](Frame &frame) { foldSpanTotals(last, frame, stage, streams); });
  });
}

const Skeleton accel::kVectorColumns =
    Skeleton::of<VectorColumns>("vector-columns");
