//===- Chunks.cpp - Long folds and scans on the CPU -----------------------===//
//
// A long row is cut into chunks of a fixed size, and runs in phases:
//
//   1. each chunk is reduced to its total;
//   2. each row folds those in pairs, or for a scan makes running totals;
//   3. for a scan, each chunk runs again from the total before it;
//   4. if the scan reduces what it writes, each row folds its chunks' results.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// The chunks of all rows in order. Each has room for a tuple.
class Chunks {
public:
  Chunks(MemoryEmitter &e, const Frame &frame, Operation *stage, int64_t size)
      : e(e), frame(frame), stage(stage), size(size),
        perRow(e, frame.extras[0]),
        tuples{e, frame.extras[1], countSlots(stage)} {}

  static size_t countSlots(Operation *stage) {
    return std::max<size_t>(getYielded(accel::getCombiner(stage)).size(),
                            stage->getNumResults());
  }

  void reduce(Int chunk) {
    Row row = enter(chunk / perRow, /*writes=*/false);
    Partial nothing = getCombiner(row).getNothing();
    tuples.store(chunk,
                 run(row, chunk, nothing, /*writes=*/false).total.fields);
  }

  void accumulate(Int number) {
    Row row = enter(number, /*writes=*/true);
    Combiner combiner = getCombiner(row);
    Values total = isa<ScanStageOp>(stage)
                       ? scanChunks(number, combiner, row.getInit(stage))
                       : foldChunks(number, combiner, row.getInit(stage));
    if (!getReducer(stage))
      leave(row, total);
  }

  void scan(Int chunk) {
    Row row = enter(chunk / perRow, /*writes=*/false);
    Combiner combiner = getCombiner(row);
    Value hasInit = row.getInit(stage).exists;
    Partial before{(chunk % perRow).ne(0) | hasInit,
                   tuples.load(chunk, combiner.getFields())};
    tuples.store(chunk, run(row, chunk, before, /*writes=*/true).reduced);
  }

  void gather(Int number) {
    Row row = enter(number, /*writes=*/false);
    Combiner reducer(e, *getReducer(stage), row.scope);
    leave(row, foldChunks(number, reducer, reducer.getNothing()));
  }

private:
  Row enter(Int number, bool writes) {
    Row row(e, frame, number);
    row.advance(e.boolean(writes));
    return row;
  }
  void leave(Row &row, ValueRange results) {
    row.setResults(stage, results);
    row.finishAlone();
  }
  Combiner getCombiner(const Row &row) {
    return {e, accel::getCombiner(stage), row.scope};
  }
  RangeTotals run(const Row &row, Int chunk, const Partial &carry,
                  bool writes) {
    Int begin = chunk % perRow * size;
    Int end = (begin + size).min(row.getLength(stage));
    return runInLanes(e, stage, row.scope, begin, end, carry, writes);
  }
  Values foldChunks(Int number, const Combiner &combiner, const Partial &init) {
    Int first = number * perRow;
    Int end = first + perRow;
    auto load = [&](Int chunk) {
      return tuples.load(chunk, combiner.getFields());
    };
    e.loop(e.index(0), perRow.ceilLog2(), 1, [&](Int level) {
      Int distance = e.index(1) << level;
      Int last = end - distance;
      e.loop(first, last, distance * 2, [&](Int chunk) {
        Values left = load(chunk);
        tuples.store(chunk, combiner(left, load(chunk + distance)));
      });
    });
    return combiner.merge(init, {e.boolean(true), load(first)}).fields;
  }
  /// Replaces each total by that of all before it.
  Values scanChunks(Int number, const Combiner &combiner, const Partial &init) {
    Int first = number * perRow;
    Int end = first + perRow;
    Values total =
        e.loop(first, end, 1, init.pack(), [&](Int chunk, ValueRange state) {
          Partial before = Partial::unpack(state);
          Partial own{e.boolean(true),
                      tuples.load(chunk, combiner.getFields())};
          tuples.store(chunk, before.fields);
          return combiner.merge(before, own).pack();
        });
    return Partial::unpack(total).fields;
  }

  MemoryEmitter &e;
  const Frame &frame;
  Operation *stage;
  int64_t size;
  Int perRow;
  Tuples tuples;
};
} // namespace

namespace {
struct InChunks final : Variant {
  static void match(Planner &p) {
    // With this many rows, the threads are busy without cutting any.
    constexpr int64_t kManyRows = 64;
    if (!p.splittable)
      return;
    Int suits = p.longest > p.tuning[kCpuChunk];
    if (isa<ScanStageOp>(p.splittable) || canRunInColumns(p))
      suits = suits & (p.rows < kManyRows);
    p.offer(InChunks(), suits);
  }
  std::string describe() const override {
    return "long rows in chunks, which threads share";
  }
  void emit(Host &h, const KernelInterface &interface) const override;
};
} // namespace

void InChunks::emit(Host &h, const KernelInterface &interface) const {
  Operation *stage = getSplittableStage(interface.kernel);
  Int rows = h(interface.getRows());
  int64_t size = h.program.tuning[kCpuChunk];
  Int perRow = h(getStageLength(stage)).ceilDiv(size);
  Int count = rows * perRow;
  Int bytes = count * (sizeof(rt::Slot) * Chunks::countSlots(stage));
  h.withScratch(bytes, h.index(0), [&](Value tuples) {
    auto run = [&](Value items, Int work, void (Chunks::*phase)(Int)) {
      runInParallel(h, interface, items, work, {perRow, tuples},
                    [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
                      Chunks chunks(e, frame, stage, size);
                      e.loop(begin, end, 1, [&](Int item) {
                        std::invoke(phase, chunks, item);
                      });
                    });
    };
    Int work = h.index(size * estimateStep(stage));
    run(count, work, &Chunks::reduce);
    run(rows, perRow, &Chunks::accumulate);
    if (isa<ScanStageOp>(stage))
      run(count, work, &Chunks::scan);
    if (getReducer(stage))
      run(rows, perRow, &Chunks::gather);
  });
}

const Skeleton cpu::kChunks = Skeleton::of<InChunks>("chunks");
