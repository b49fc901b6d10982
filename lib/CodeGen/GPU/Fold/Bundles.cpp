//===- Bundles.cpp - Folds along an outer axis, with wide loads -----------===//
//
// Where rows lie side by side, a wide load has an element of each of several.
// So a thread folds a bundle of adjacent rows, with a total for each. The last
// bundle overlaps the one before it, so that all are whole.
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

#include "CodeGen/GPU/Scan/ColumnTree.h"
#include "CodeGen/GPU/Scan/Packing.h"
#include "CodeGen/GPU/Skeletons.h"

#include "CodeGen/Common/Patterns.h"

#include "AccDialect/Analysis/Operator.h"

#include <numeric>

using namespace mlir;
using namespace mlir::accel;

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
    for (int run : llvm::seq(g.variant.runs)) {
      Int place = first + step * run;
      exists.push_back(place < end);
      places.push_back(g(exists.back()).select(place, first));
    }
    Elements elements = read(places);
    Values total =
        combiner.applyIf(first.ne(begin), earlier, elements[0], elements[0]);
    for (int run : llvm::seq(1, g.variant.runs))
      total = combiner.applyIf(exists[run], total, elements[run], total);
    return total;
  };
  Values own =
      g.loop(begin, columns.isActive.select(end, 0), step * g.variant.runs,
             g.zeros(combiner.getFields()), foldRuns);
  return columns.fold(own, length.ceilDiv(chunk).min(columns.members));
}

static bool commutes(FoldStageOp stage) {
  return stage.getCommutative() || isCommutative(stage.getCombiner());
}

namespace {
/// The variant's `width` adjacent rows. Its tuple is theirs, one after another.
class Bundle {
public:
  Bundle(Gpu &g, const Frame &frame, FoldStageOp stage, Int firstRow);

  Combiner getCombiner() const;
  Elements read(Int begin, ValueRange places) const;

private:
  Values load(ValueRange positions) const;

  Gpu &g;
  FoldStageOp stage;
  SmallVector<Sweep> sweeps;
  SmallVector<Row, 0> rows;
};
} // namespace

Bundle::Bundle(Gpu &g, const Frame &frame, FoldStageOp stage, Int firstRow)
    : g(g), stage(stage), sweeps(findSweeps(frame.kernel)) {
  for (int number : llvm::seq(g.variant.width))
    rows.emplace_back(g, frame, firstRow + number).advance(g.boolean(false));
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

/// Returns each sweep's packed elements, for one position after another.
Values Bundle::load(ValueRange positions) const {
  int width = g.variant.width;
  SmallVector<std::pair<Packing, Value>> runs;
  Int misfit = g.i32(0);
  for (Value position : positions)
    for (const Sweep &sweep : sweeps) {
      IRMapping scope = rows[0].scope;
      scope.map(getReader(stage).getArgument(0), position);
      Value offset = recompute(g, sweep.getOffset(), scope);
      Value address = g.advance(g.getPointer(scope.lookup(sweep.getArray())),
                                sweep.element, offset);
      runs.emplace_back(Packing(g, sweep.element, width), address);
      misfit = misfit | g.getAddress(address).toI32() %
                            Gpu::getAlignment(sweep.element, width);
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
    for (const Sweep &sweep : sweeps) {
      Packing packing(g, sweep.element, g.variant.width);
      loaded.push_back(packing.unpack(rest.take_front(packing.size())));
      rest = rest.drop_front(packing.size());
    }
    Values tuple;
    for (auto [number, row] : llvm::enumerate(rows)) {
      IRMapping scope = row.scope;
      scope.map(reader.getArgument(0), position);
      for (auto [sweep, run] : llvm::zip(sweeps, loaded))
        scope.map(sweep.op->getResult(0), run[number]);
      for (Operation &op : reader.front().without_terminator())
        if (!isa<ReadOp>(op) || !scope.contains(op.getResult(0)))
          g.clone(op, scope);
      for (Value field : getYielded(reader))
        tuple.push_back(scope.lookupOrDefault(field));
    }
    return tuple;
  });
}

static void foldSpan(Gpu &g, const Frame &frame, FoldStageOp stage) {
  Int count = g(frame.extras[0]);
  Int spanSize = g(frame.extras[1]);
  Value totals = frame.extras[2];
  int width = g.variant.width;
  Int bundles = frame.rows.ceilDiv(width).toI32();
  Int groups = bundles.ceilDiv(count);
  Int span = g.getBlockNumber().toI32() / groups;
  Int first = (g.getBlockNumber().toI32() - span * groups) * count;
  Int own = (first + g.getThread() % count).min(bundles - 1).toIndex();

  Bundle bundle(g, frame, stage, (own * width).min(frame.rows - width));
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

static void foldSpanTotals(Gpu &g, const Frame &frame, FoldStageOp stage) {
  Int count = g(frame.extras[0]);
  Int spans = g(frame.extras[1]).toI32();
  Value totals = frame.extras[2];
  Int first = g.getBlockNumber() * count.toIndex();
  Int existing = (frame.rows - first).min(count.toIndex()).toI32();
  Int own = first + (g.getThread() % count).min(existing - 1).toIndex();
  Int isLeader = g.getThread() < existing;
  Row row(g, frame, own);
  row.advance(isLeader);

  int width = g.variant.width;
  Int pitch = frame.rows.ceilDiv(width) * width;
  Int place =
      own + (own < pitch - width).select(g.index(0), pitch - frame.rows);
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

Int accel::suitsBundles(Host &h, const KernelInterface &interface,
                        const Variant &variant, Int longestStage) {
  Int isLarge =
      h(interface.getRows()) * longestStage >= h.program.tuning.bundleElements;
  return isLarge & (longestStage > variant.shortLength);
}

/// How many columns a block takes, if each member should have `share` of a
/// column's `length` elements.
static Int countColumns(Host &h, const Variant &variant, Int length, int share,
                        int fewest) {
  Int members =
      (length / share).clamp(1, std::max(variant.threads / fewest, 1));
  return h.i32(variant.threads) >> members.toI32().ceilLog2();
}

void accel::launchBundles(Host &h, Gpu &g, const KernelInterface &interface) {
  // The second kernel has few threads for each row.
  constexpr int kSpansPerProcessor = 4;
  constexpr int kTotalsInFlight = 8;
  const Variant &variant = g.variant;
  auto stage = cast<FoldStageOp>(getSplittableStage(interface.kernel));
  Int rows = h(interface.getRows());
  Int length = h(stage.getLength());
  Int bundles = rows.ceilDiv(variant.width);
  Int count = countColumns(h, variant, length, g.tuning.bundleShare,
                           g.tuning.bundleLanes)
                  .toIndex()
                  .min(bundles);
  Int groups = bundles.ceilDiv(count);

  Int processors = h.countProcessors();
  Int wanted = (processors * g.tuning.bundleBlocks)
                   .ceilDiv(groups)
                   .min(processors * kSpansPerProcessor);
  Int members = h.index(variant.threads) / count;
  Int turn = members * variant.runs;
  Int spanSize = length.ceilDiv(wanted).max(members * g.tuning.bundleShare);
  spanSize = spanSize.ceilDiv(turn) * turn;
  Int spans = length.ceilDiv(spanSize);

  Int words =
      spans * bundles * variant.width * Gpu::countWords(stage.getResultTypes());
  h.withScratch(words * sizeof(int32_t), h.index(0), [&](Value totals) {
    g.launch(h, interface, groups * spans, {count.toI32(), spanSize, totals},
             [&](Frame &frame) { foldSpan(g, frame, stage); });

    Variant second = variant;
    second.runs = std::min(kTotalsInFlight, variant.getItems());
    Gpu last(h, second);
    Int taken =
        countColumns(h, second, spans, kTotalsInFlight / 2, kTotalsInFlight);
    last.launch(h, interface, rows.ceilDiv(taken.toIndex()),
                {taken, spans, totals},
                [&](Frame &frame) { foldSpanTotals(last, frame, stage); });
  });
}
