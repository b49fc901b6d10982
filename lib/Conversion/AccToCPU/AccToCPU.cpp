//===- AccToCPU.cpp - Kernels as tasks for the thread pool ----------------===//
//
// Rows are shared out among the threads, and each runs its stages in order. A
// long fold or scan is cut into chunks of a fixed size instead, in phases:
//
//   1. each chunk is reduced to its total;
//   2. each row turns its chunks' totals into running totals;
//   3. for a scan, each chunk runs again from the total before it;
//   4. if the scan reduces what it writes, each row folds its chunks' results.
//
// How operands are grouped thus depends on the extents, never on the threads.
//
//===----------------------------------------------------------------------===//

#include "../Common/Stages.h"

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Conversion/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CONVERTACCTOCPU
#include "AccDialect/Conversion/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// With this many rows, a scan keeps the threads busy in one pass.
constexpr int64_t kManyRows = 64;

using TaskBody = function_ref<void(MemoryEmitter &, Frame &, Int item)>;

/// Runs `body` for `count` items, each of which takes about `work`.
static void runInParallel(Host &h, const KernelInterface &interface,
                          Value count, Int work, ValueRange extras,
                          TaskBody body) {
  MemoryEmitter e(interface.kernel->getLoc(), h.getContext());
  Values bounds(2, count);
  Values parameters = join(extras, bounds);
  auto function = func::FuncOp::create(
      e, interface.getName(),
      e.getFunctionType(interface.getParameters(parameters, SIZE_MAX), {}));
  function.setPrivate();
  function->setAttr("llvm.linkage",
                    e.getAttr<LLVM::LinkageAttr>(LLVM::Linkage::Internal));
  h.program.symbols.insert(function);
  function.addEntryBlock();
  interface.define(e, function, parameters, [&](Frame &frame) {
    Value end = frame.extras.pop_back_val();
    Value begin = frame.extras.pop_back_val();
    e.loop(begin, end, 1, [&](Int item) { body(e, frame, item); });
  });
  func::ReturnOp::create(e);

  std::string name = (function.getName() + ".task").str();
  Type i64 = e.getI64Type();
  defineSlotWrapper(e, name, function, {i64, i64});
  Value task = func::ConstantOp::create(
      h, h.getFunctionType({h.getPointerType(), i64, i64}, {}), name);
  h.callOrReturn("parallel", h.getI32Type(),
                 {h.getPointer(task), h.storeSlots(interface.getSlots(extras)),
                  count, h.index(h.program.tuning.cpuGrain) / work + 1});
}

/// The work at one position of a stage.
static int64_t estimateStep(Operation *stage) {
  int64_t work = 1;
  for (Region &region : stage->getRegions())
    work += estimateWork(region);
  return work;
}

/// Runs a stage over [begin, end). A commutative fold first keeps a total for
/// each of several lanes, in a loop that LLVM can vectorise.
static RangeTotals runInLanes(MemoryEmitter &e, Operation *stage,
                              const IRMapping &scope, Int begin, Int end,
                              Partial carry, bool writes) {
  constexpr int64_t kLanes = 32;
  auto fold = dyn_cast<FoldStageOp>(stage);
  if (!fold || !isSafeToSpeculate(fold.getCombiner()) ||
      !(fold.getCommutative() || isCommutative(fold.getCombiner())) ||
      llvm::any_of(fold.getReader().getOps(),
                   [](Operation &op) { return op.getNumRegions() > 0; }))
    return runRange(e, stage, scope, begin, end, carry, writes);

  Combiner combiner(e, fold.getCombiner(), scope);
  Values lanes = llvm::map_to_vector(fold.getResultTypes(), [&](Type field) {
    return e.allocateOnStack(field, kLanes);
  });
  auto load = [&](Int lane) {
    Values total;
    for (auto [field, column] : llvm::zip(fold.getResultTypes(), lanes))
      total.push_back(e.load(field, e.advance(column, field, lane)));
    return total;
  };
  auto runRound = [&](Int first, bool isLater) {
    Value zero = e.index(0);
    e.loop(zero, e.index(kLanes), 1, [&](Int lane) {
      Values total = e.apply(fold.getReader(), first + lane, scope);
      if (isLater)
        total = combiner(load(lane), total);
      for (auto [field, column] : llvm::zip(total, lanes))
        e.store(field, e.advance(column, field.getType(), lane));
    });
  };

  Int length = end - begin;
  Int isLong = length >= 2 * kLanes;
  Int rest = isLong.select(end - length % kLanes, begin);
  auto runRounds = [&] {
    runRound(begin, /*isLater=*/false);
    e.loop(begin + kLanes, rest, kLanes,
           [&](Int first) { runRound(first, /*isLater=*/true); });
    Value one = e.index(1);
    Values first = load(e.index(0));
    Values total =
        e.loop(one, e.index(kLanes), 1, first, [&](Int lane, ValueRange sum) {
          return combiner(sum, load(lane));
        });
    return combiner.merge(carry, {e.boolean(true), total}).pack();
  };
  carry = Partial::unpack(e.choose(isLong, runRounds, carry.pack()));
  return runRange(e, stage, scope, rest, end, carry, writes);
}

static void runRow(MemoryEmitter &e, Frame &frame, Int number) {
  Row row(e, frame, number);
  while (Operation *stage = row.advance(e.boolean(true))) {
    if (!isa<FoldStageOp>(stage)) {
      row.setResults(stage, runSequentially(e, stage, row.scope));
      continue;
    }
    Partial init = Combiner(e, stage->getRegion(1), row.scope).getInit(stage);
    row.setResults(stage,
                   runInLanes(e, stage, row.scope, e.index(0),
                              row.getLength(stage), init, /*writes=*/true)
                       .total.fields);
  }
}

static void runRows(Host &h, const KernelInterface &interface) {
  KernelOp kernel = interface.kernel;
  Int work = h.index(1);
  for (Operation &op : kernel.getBody().getOps()) {
    if (isSharedStage(&op))
      work = work + h(getStageLength(&op)).min(INT32_MAX) * estimateStep(&op);
    else
      work = work + estimateWork(&op);
  }
  runInParallel(h, interface, kernel.getExtents()[0], work, {}, runRow);
}

namespace {
/// The chunks of all rows in order. Each has room for a tuple, a slot to a
/// field.
class Chunks {
public:
  Chunks(MemoryEmitter &e, const Frame &frame, Operation *stage, int64_t size)
      : e(e), frame(frame), stage(stage), size(size),
        perRow(e, frame.extras[0]), tuples(frame.extras[1]) {}

  static size_t countSlots(Operation *stage) {
    return std::max<size_t>(getYielded(stage->getRegion(1)).size(),
                            stage->getNumResults());
  }

  void reduce(Int chunk) {
    Row row = enter(chunk / perRow, /*writes=*/false);
    Partial nothing = getCombiner(row).getNothing();
    store(chunk, run(row, chunk, nothing, /*writes=*/false).total.fields);
  }

  /// Replaces each total by that of all before it.
  void accumulate(Int number) {
    Row row = enter(number, /*writes=*/true);
    Combiner combiner = getCombiner(row);
    Values total = foldChunks(number, combiner, combiner.getInit(stage));
    if (!getReducer(stage))
      leave(row, total);
  }

  void scan(Int chunk) {
    Row row = enter(chunk / perRow, /*writes=*/false);
    Combiner combiner = getCombiner(row);
    Value hasInit = combiner.getInit(stage).exists;
    Partial before{(chunk % perRow).ne(0) | hasInit, load(chunk, combiner)};
    store(chunk, run(row, chunk, before, /*writes=*/true).reduced);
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
    return {e, stage->getRegion(1), row.scope};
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
    Values total =
        e.loop(first, end, 1, init.pack(), [&](Int chunk, ValueRange state) {
          Partial before = Partial::unpack(state);
          Partial own{e.boolean(true), load(chunk, combiner)};
          store(chunk, before.fields);
          return combiner.merge(before, own).pack();
        });
    return Partial::unpack(total).fields;
  }

  Value locate(Int chunk, size_t field) {
    return e.advance(tuples, e.getI64Type(), chunk * countSlots(stage) + field);
  }
  Values load(Int chunk, const Combiner &combiner) {
    Values tuple;
    for (auto [field, type] : llvm::enumerate(combiner.getFields()))
      tuple.push_back(e.load(type, locate(chunk, field)));
    return tuple;
  }
  void store(Int chunk, ValueRange tuple) {
    for (auto [field, value] : llvm::enumerate(tuple))
      e.store(value, locate(chunk, field));
  }

  MemoryEmitter &e;
  const Frame &frame;
  Operation *stage;
  int64_t size;
  Int perRow;
  Value tuples;
};
} // namespace

static void runChunks(Host &h, const KernelInterface &interface,
                      Operation *stage, Int rows) {
  int64_t size = h.program.tuning.cpuChunk;
  Int perRow = h(getStageLength(stage)).ceilDiv(size);
  Int count = rows * perRow;
  Int bytes = count * (sizeof(rt::Slot) * Chunks::countSlots(stage));
  h.withScratch(bytes, h.index(0), [&](Value tuples) {
    auto run = [&](Value items, Int work, void (Chunks::*phase)(Int)) {
      runInParallel(h, interface, items, work, {perRow, tuples},
                    [&](MemoryEmitter &e, Frame &frame, Int item) {
                      std::invoke(phase, Chunks(e, frame, stage, size), item);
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

static void lowerKernel(Host &h, const KernelInterface &interface) {
  KernelOp kernel = interface.kernel;
  Operation *stage = getSplittableStage(kernel);
  if (!stage)
    return runRows(h, interface);
  Int rows = h(kernel.getExtents()[0]);
  Int isLong = h(getStageLength(stage)) > h.program.tuning.cpuChunk;
  if (isa<ScanStageOp>(stage))
    isLong = isLong & (rows < kManyRows);
  h.when(isLong, [&] { runChunks(h, interface, stage, rows); });
  h.when(~isLong, [&] { runRows(h, interface); });
}

namespace {
struct ConvertAccToCPU : accel::impl::ConvertAccToCPUBase<ConvertAccToCPU> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<AccDialect, cf::ControlFlowDialect, LLVM::LLVMDialect>();
  }

  void runOnOperation() override {
    if (failed(lowerProgram(getOperation(), tuning, lowerKernel)))
      signalPassFailure();
  }
};
} // namespace
