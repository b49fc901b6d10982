//===- Loops.cpp - A thread's loops over rows and positions ---------------===//
//
// LLVM vectorises an innermost loop that goes through memory in order and holds
// no division. So a loop whose counter is split into indices becomes a nest,
// and stages along an outer axis take many rows at each position.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

/// The rows along an outer axis that a thread takes at once.
constexpr int64_t kMostColumns = 1024;

/// Goes through offsets in lines, given the extents that they are split by.
static Values
forEachLineOf(Emitter &e, ValueRange extents, Int begin, Int end, int64_t most,
              ValueRange state,
              function_ref<Values(const Line &, ValueRange)> body) {
  bool isSplit = extents.size() > 1;
  if (!isSplit && most == INT64_MAX)
    return body({begin, end - begin, [&](Int k) { return k + begin; }, begin},
                state);
  auto takeLine = [&](ValueRange now) {
    Int first = e(now[0]);
    Int length = (end - first).min(most);
    Values start;
    if (isSplit) {
      start = DelinearizeOp::create(e, extents.getTypes(), first, extents)
                  .getIndices();
      length = length.min(e(extents.back()) - start.back());
    }
    auto at = [&](Int k) {
      if (!isSplit)
        return k + first;
      Values index = join(ArrayRef(start).drop_back(), k + start.back());
      return e(LinearizeOp::create(e, index, extents));
    };
    Values next = body({first, length, at, isSplit ? e(start.back()) : first},
                       now.drop_front());
    return join(first + length, next);
  };
  Values last = e.repeat(
      join(begin, state), [&](ValueRange now) { return e(now[0]) < end; },
      takeLine);
  return Values(ArrayRef(last).drop_front());
}

static Values getSplitExtents(Region &function, const IRMapping &scope) {
  Values extents;
  if (DelinearizeOp split = findSplit(function))
    for (Value extent : split.getExtents())
      extents.push_back(scope.lookupOrDefault(extent));
  return extents;
}

Values accel::forEachLine(Emitter &e, Region &function, const IRMapping &scope,
                          Int begin, Int end, int64_t most, ValueRange state,
                          function_ref<Values(const Line &, ValueRange)> body) {
  return forEachLineOf(e, getSplitExtents(function, scope), begin, end, most,
                       state, body);
}

static void forEach(Emitter &e, Region &function, const IRMapping &scope,
                    Int begin, Int end, function_ref<void(Int)> body) {
  forEachLine(e, function, scope, begin, end, INT64_MAX, {},
              [&](const Line &line, ValueRange) {
                loopOverIndices(
                    e, line.origin, line.origin + line.length,
                    [&](Int index) { body(line.at(index - line.origin)); });
                return Values();
              });
}

static void runRow(MemoryEmitter &e, const Frame &frame, Int number) {
  Row row(e, frame, number);
  while (Operation *stage = row.advance(e.boolean(true))) {
    Int begin = e.index(0);
    Int end = row.getLength(stage);
    if (auto map = dyn_cast<MapStageOp>(stage))
      forEach(e, map.getBody(), row.scope, begin, end, [&](Int position) {
        e.apply(map.getBody(), position, row.scope);
      });
    else if (isa<FoldStageOp>(stage))
      row.setResults(stage, runInLanes(e, stage, row.scope, begin, end,
                                       row.getInit(stage), /*writes=*/true)
                                .total.fields);
    else
      row.setResults(stage, runSequentially(e, stage, row.scope));
  }
}

void accel::runRowRange(MemoryEmitter &e, const Frame &frame, Int begin,
                        Int end) {
  forEach(e, frame.getBody(), frame.scope, begin, end,
          [&](Int row) { runRow(e, frame, row); });
}

Int accel::estimateRow(Emitter &h, KernelOp kernel) {
  Int work = h.index(1);
  for (Operation &op : kernel.getOps()) {
    if (isSharedStage(&op))
      work = work + h(getStageLength(&op)).min(INT32_MAX) * estimateStep(&op);
    else
      work = work + estimateWork(&op);
  }
  return work;
}

void accel::runInBlocks(Host &h, const KernelInterface &interface,
                        TaskBody body) {
  Int work = estimateRow(h, interface.kernel);
  Int fewest = h.index(h.program.tuning[kCpuGrain] / 4) / work + 1;
  Int size = h.index(1) << fewest.ceilLog2();
  auto runTask = [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
    Int rows = e(frame.extras[0]);
    e.loop(begin, end, 1, [&](Int block) {
      Int first = block * rows;
      body(e, frame, first, (first + rows).min(frame.rows));
    });
  };
  Int blocks = h(interface.getRows()).ceilDiv(size);
  runInParallel(h, interface, blocks, work * size, size, runTask);
}

namespace {
struct Rows final : Variant {
  static void match(Planner &p) { p.offer(Rows()); }
  std::string describe() const override { return "rows shared among threads"; }
  void emit(Host &h, const KernelInterface &interface) const override {
    runInBlocks(h, interface, runRowRange);
  }
};
} // namespace

const Skeleton cpu::kRows = Skeleton::of<Rows>("rows");

namespace {
/// A task takes whole lines. If their length is known, LLVM unrolls them and
/// vectorises along the axis before.
struct ShortLines final : Variant {
  static void match(Planner &p) {
    constexpr int64_t kLongest = 16;
    DelinearizeOp split = p.pattern.getSplit();
    if (!split || !(p.stages.empty() || canRunInColumns(p)))
      return;
    Int isShort = (p(split.getExtents().back()) - 1).below(kLongest);
    p.offer(ShortLines(),
            p.stages.empty() ? isShort : isShort & (p.longest <= kLongest));
  }
  std::string describe() const override {
    return "short lines of rows, shared among threads";
  }
  void emit(Host &h, const KernelInterface &interface) const override;
};
} // namespace

void ShortLines::emit(Host &h, const KernelInterface &interface) const {
  auto runTask = [](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
    Values extents = getSplitExtents(frame.getBody(), frame.scope);
    ValueRange outer = ArrayRef(extents).drop_back();
    auto runLine = [&](Int number) {
      auto split = DelinearizeOp::create(e, outer.getTypes(), number, outer);
      e.loop(e.index(0), extents.back(), 1, [&](Int last) {
        runRow(
            e, frame,
            e(LinearizeOp::create(e, join(split.getIndices(), last), extents)));
      });
    };
    forEachLineOf(e, outer, begin, end, INT64_MAX, {},
                  [&](const Line &line, ValueRange) {
                    e.loop(e.index(0), line.length, 1,
                           [&](Int k) { runLine(line.at(k)); });
                    return Values();
                  });
  };
  Int length = h(interface.pattern->getSplit().getExtents().back());
  runInParallel(h, interface, h(interface.getRows()) / length,
                estimateRow(h, interface.kernel) * length, {}, runTask);
}

const Skeleton cpu::kShortLines = Skeleton::of<ShortLines>("short-lines");

bool accel::canRunInColumns(const Planner &p) {
  // What comes before the stage runs again at each position.
  Operation *stage = p.splittable;
  return stage && p.pattern.runsAcrossRows() && !getReducer(stage) &&
         std::all_of(stage->getBlock()->begin(), stage->getIterator(),
                     [](Operation &op) { return op.getNumRegions() == 0; });
}

static void runLineOfColumns(MemoryEmitter &e, const Frame &frame,
                             Operation *stage, const Line &line) {
  LaneTuples totals(e, getYielded(getCombiner(stage)).getTypes(), kMostColumns);
  auto forEachColumn = [&](bool writes, function_ref<void(Row &, Int)> body) {
    e.loop(e.index(0), line.length, 1, [&](Int lane) {
      Row row(e, frame, line.at(lane));
      row.advance(e.boolean(writes));
      body(row, lane);
    });
  };
  auto runPosition = [&](Int position, bool isLater) {
    forEachColumn(/*writes=*/false, [&](Row &row, Int lane) {
      Partial before{e.boolean(true), totals.load(lane)};
      totals.store(lane, runStep(e, stage, row.scope, position,
                                 isLater ? before : row.getInit(stage),
                                 /*writes=*/true)
                             .total.fields);
    });
  };

  forEachColumn(/*writes=*/true, [&](Row &row, Int lane) {
    totals.store(lane, row.getInit(stage).fields);
  });
  Int length = e(frame.lookup(getStageLength(stage)));
  e.when(length > 0, [&] { runPosition(e.index(0), /*isLater=*/false); });
  e.loop(e.index(1), length, 1,
         [&](Int position) { runPosition(position, /*isLater=*/true); });
  forEachColumn(/*writes=*/false, [&](Row &row, Int lane) {
    row.setResults(stage, totals.load(lane));
    row.finishAlone();
  });
}

namespace {
struct InColumns final : Variant {
  static void match(Planner &p) {
    if (canRunInColumns(p))
      p.offer(InColumns());
  }
  std::string describe() const override {
    return "many rows side by side at each position";
  }
  void emit(Host &h, const KernelInterface &interface) const override;
};
} // namespace

void InColumns::emit(Host &h, const KernelInterface &interface) const {
  Operation *stage = getSplittableStage(interface.kernel);
  // An item is as many rows as share a cache line, or more if there are many.
  constexpr int64_t kFewest = 16;
  Int rows = h(interface.getRows());
  Int size = rows.ceilDiv(h.countProcessors() * kFewest) * kFewest;
  size = size.clamp(kFewest, kMostColumns);
  Int work = h(getStageLength(stage)).clamp(1, INT32_MAX) * estimateStep(stage);
  Int items = rows.ceilDiv(size);
  runInParallel(h, interface, items, work * size, size,
                [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
                  Int first = begin * frame.extras[0];
                  forEachLine(e, frame.kernel.getBody(), frame.scope, first,
                              (end * frame.extras[0]).min(frame.rows),
                              kMostColumns, {},
                              [&](const Line &line, ValueRange) {
                                runLineOfColumns(e, frame, stage, line);
                                return Values();
                              });
                });
}

const Skeleton cpu::kColumns = Skeleton::of<InColumns>("columns");
