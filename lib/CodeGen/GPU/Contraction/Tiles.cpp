//===- Tiles.cpp - A block for each tile of a contraction -----------------===//
//
// However a tile was folded, its totals then pass through shared memory, a few
// of each thread's rows at a time. Adjacent threads so finish adjacent results,
// and the rest of the kernel is emitted once.
//
// Under an outer fold, a block goes through its columns a tile at a time. Each
// thread folds its own pairs of each row, and they meet only at the end.
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"

#include "AccDialect/Analysis/Operator.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::accel;

/// The fewest pairs of a batch that are worth a block.
static const Knob kPairs("tile-pairs", {256, 16}, kPositive);
/// The fewest positions of a span.
static const Knob kSpan("tile-span", {256, 32}, kPositive);
/// The blocks for each multiprocessor, below which a fold is cut into spans.
static const Knob kBlocks("tile-blocks", {2, 1}, kWaveCounts);

constexpr int64_t kExchangedBytes = 36 << 10;
/// Spare cells after each row of totals keep the rows off each other's banks.
constexpr int kPadding = 8;

void TileVariant::mapParameters(Parameters &parameters) {
  GpuVariant::mapParameters(parameters);
  parameters.map("rows", shape.rows);
  parameters.map("columns", shape.columns);
  parameters.map("depth", shape.depth);
  parameters.map("own_rows", ownRows);
  parameters.map("own_columns", ownColumns);
  parameters.map("adjacent", adjacent);
  parameters.map("large", isLarge);
}

std::string TileVariant::describeTile() const {
  return llvm::formatv("a contraction in tiles of {0} by {1}", shape.rows,
                       shape.columns);
}

Int TileVariant::hasPairs(Planner &p, const Contraction &c) {
  Int rows = c.count(p, c.sides[Contraction::kRows]);
  Int columns = c.count(p, c.sides[Contraction::kColumns]);
  Int suits = (rows.min(columns) > 2) & (p(c.getDepth()) > 0);
  return suits & (rows * columns >= p.tuning[kPairs]);
}

Int TileVariant::fillsDevice(Planner &p, const Contraction &c,
                             TileShape shape) {
  Int rows = c.count(p, c.sides[Contraction::kRows]);
  Int columns = c.count(p, c.sides[Contraction::kColumns]);
  Int tiles = rows.ceilDiv(shape.rows) * columns.ceilDiv(shape.columns);
  Int spans = c.outer ? p.index(1) : p(c.getDepth()) / (4 * p.tuning[kSpan]);
  Int suits = (rows > shape.rows / 2) & (columns > shape.columns / 2);
  Int blocks = c.count(p, c.batch) * tiles * spans.max(1);
  return suits &
         (blocks >= p.target.processors * (p.tuning[kBlocks] - 1) * 3 / 4);
}

namespace mlir::accel {
class TileEmitter {
public:
  TileEmitter(Gpu &g, const Frame &frame, const TileVariant &v,
              const Contraction &c)
      : g(g), v(v), pairs(g, frame, c, v.shape, g.getBlockNumber()),
        memory(g.allocateShared(g.getI8Type(), v.countSharedBytes(c))) {
    std::tie(down, across) = v.getPlace(g);
  }

  /// The rows of each thread that pass through shared memory at once, and the
  /// cells of a field there.
  static std::pair<int, int> getExchange(const TileVariant &v,
                                         const Contraction &c) {
    int64_t bytes = getStorageSize(c.getStage().getResultTypes());
    int cells = v.countDown() * getPitch(v, c);
    int rows = v.ownRows;
    while (rows > 1 && bytes * cells * rows > kExchangedBytes)
      rows /= 2;
    return {rows, static_cast<int>(llvm::alignTo(cells * rows, 16))};
  }

  void finishPairs();
  void foldColumns();

private:
  static int getPitch(const TileVariant &v, const Contraction &c) {
    return c.outer ? v.countAcross() + 1 : v.shape.columns + kPadding;
  }
  Value locate(size_t field, Int line, Int cell);
  Values load(Int line, Int cell);
  /// Each thread stores some of its rows, and `finish` takes each line of
  /// memory with its row.
  void exchange(function_ref<void(int own, Int line)> store, int threadsPerLine,
                function_ref<void(Int line, Int row)> finish);
  Partial foldOwnColumns(int own, Int first, ArrayRef<Values> totals);

  Gpu &g;
  const TileVariant &v;
  Pairs pairs;
  Value memory;
  Int down, across;
};
} // namespace mlir::accel

Value TileEmitter::locate(size_t field, Int line, Int cell) {
  TypeRange fields = pairs.c.getStage().getResultTypes();
  int64_t start =
      getStorageSize(fields.take_front(field)) * getExchange(v, pairs.c).second;
  return g.advance(g.advanceBytes(memory, start), fields[field],
                   line * getPitch(v, pairs.c) + cell);
}

Values TileEmitter::load(Int line, Int cell) {
  Values tuple;
  for (auto [field, type] :
       llvm::enumerate(pairs.c.getStage().getResultTypes()))
    tuple.push_back(g.load(type, locate(field, line, cell)));
  return tuple;
}

void TileEmitter::exchange(function_ref<void(int, Int)> store,
                           int threadsPerLine,
                           function_ref<void(Int, Int)> finish) {
  int together = getExchange(v, pairs.c).first;
  for (int first = 0; first < v.ownRows; first += together) {
    g.barrier();
    for (int own : llvm::seq(together))
      store(first + own, down + own * v.countDown());
    g.barrier();
    g.loop(g.getThread() / threadsPerLine,
           g.i32(int64_t{together} * v.countDown()),
           v.tiling.threads / threadsPerLine, [&](Int line) {
             Int within =
                 v.getRow(line % v.countDown(), line / v.countDown() + first);
             Int row = pairs.firstRow + within.toIndex();
             g.when(row < pairs.counts[Contraction::kRows],
                    [&] { finish(line, row); });
           });
  }
}

void TileEmitter::finishPairs() {
  SmallVector<Values> totals = v.foldTile(g, pairs, memory, pairs.firstColumn);
  auto store = [&](int own, Int line) {
    for (int first = 0; first < v.ownColumns; first += v.adjacent)
      for (size_t field : llvm::seq(totals[0].size()))
        g.storeVector(llvm::map_to_vector(
                          ArrayRef(totals).slice((own * v.ownColumns) + first,
                                                 v.adjacent),
                          [&](const Values &tuple) { return tuple[field]; }),
                      locate(field, line, v.getColumn(across, first)));
  };
  int threadsPerLine = std::min(v.shape.columns, v.tiling.threads);
  exchange(store, threadsPerLine, [&](Int line, Int row) {
    for (int first = 0; first < v.shape.columns; first += threadsPerLine) {
      Int cell = g.getThread() % threadsPerLine + first;
      Int column = pairs.firstColumn + cell.toIndex();
      g.when(column < pairs.endColumn,
             [&] { pairs.finish(row, column, load(line, cell)); });
    }
  });
}

Partial TileEmitter::foldOwnColumns(int own, Int first,
                                    ArrayRef<Values> totals) {
  Combiner combiner = pairs.getOuterCombiner();
  IRMapping scope =
      pairs.enter(Contraction::kRows,
                  pairs.firstRow + v.getRow(down, g.i32(own)).toIndex());
  Int left = (pairs.endColumn - first).min(v.shape.columns).toI32();
  Partial total;
  for (int column : llvm::seq(v.ownColumns)) {
    Int within = v.getColumn(across, column);
    Values element =
        pairs.getOuterElement(scope, first + within.min(left - 1).toIndex(),
                              totals[(own * v.ownColumns) + column]);
    if (column == 0)
      total = {within < left, element};
    else
      total.fields =
          combiner.applyIf(within < left, total.fields, element, total.fields);
  }
  return total;
}

void TileEmitter::foldColumns() {
  Combiner combiner = pairs.getOuterCombiner();
  size_t count = combiner.getFields().size();
  Int length =
      (pairs.endColumn - pairs.firstColumn).min(v.shape.columns).toI32();
  Values blank;
  for (int own = 0; own < v.ownRows; ++own)
    blank.append(g.zeros(combiner.getFields()));
  Values all =
      g.loop(pairs.firstColumn, pairs.endColumn, v.shape.columns, blank,
             [&](Int first, ValueRange before) {
               g.barrier();
               SmallVector<Values> totals = v.foldTile(g, pairs, memory, first);
               Values after;
               for (int own : llvm::seq(v.ownRows)) {
                 Partial earlier{first > pairs.firstColumn,
                                 before.slice(own * count, count)};
                 after.append(
                     combiner.merge(earlier, foldOwnColumns(own, first, totals))
                         .fields);
               }
               return after;
             });

  auto store = [&](int own, Int line) {
    for (size_t field : llvm::seq(count))
      g.store(all[(own * count) + field], locate(field, line, across));
  };
  exchange(store, 1, [&](Int line, Int row) {
    Values first = load(line, g.i32(0));
    Values total =
        g.loop(g.i32(1), g.i32(v.countAcross()), 1, first,
               [&](Int other, ValueRange sum) {
                 return combiner.applyIf(v.getColumn(other, 0) < length, sum,
                                         load(line, other), sum);
               });
    pairs.finish(row, {}, total);
  });
}

int64_t TileVariant::countSharedBytes(const Contraction &c) const {
  return std::max(countStagedBytes(c),
                  getStorageSize(c.getStage().getResultTypes()) *
                      TileEmitter::getExchange(*this, c).second);
}

void TileVariant::launch(Host &h, Gpu &g,
                         const KernelInterface &interface) const {
  constexpr int kMergingThreads = 128;
  Contraction c = *Contraction::find(interface.kernel);
  auto tiles = [&](Int count, ValueRange extras) {
    g.launch(h, interface, count, extras, [&](Frame &frame) {
      TileEmitter tile(g, frame, *this, c);
      c.outer ? tile.foldColumns() : tile.finishPairs();
    });
  };
  auto merge = [&](ValueRange extras) {
    Gpu last(h, {.threads = kMergingThreads});
    Int blocks = h(interface.getRows()).ceilDiv(kMergingThreads);
    last.launch(h, interface, blocks, extras, [&](Frame &frame) {
      Int number =
          last.getBlockNumber() * kMergingThreads + last.getThread().toIndex();
      last.when(number < frame.rows,
                [&] { mergeSpans(last, frame, c, number); });
    });
  };
  partitionPairs(h, c, shape, h.program.target.processors * g.tuning[kBlocks],
                 g.tuning[kSpan], tiles, merge);
}
