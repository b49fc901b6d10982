//===- AccToCPU.cpp - Kernels as tasks for the thread pool ----------------===//
//
// Rows are shared out among the threads, and each runs its stages in order. A
// long fold or scan is cut into chunks of a fixed size instead, in phases:
//
//   1. each chunk is reduced to its total;
//   2. each row turns its chunks' totals into running totals;
//   3. for a scan, each chunk runs again from the total before it.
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

static void runRows(Host &h, const KernelInterface &interface) {
  KernelOp kernel = interface.kernel;
  Int work = h.index(1);
  for (Operation &op : kernel.getBody().getOps()) {
    if (isSharedStage(&op))
      work = work + h(getStageLength(&op)).min(INT32_MAX) * estimateStep(&op);
    else
      work = work + estimateWork(&op);
  }
  runInParallel(h, interface, kernel.getExtents()[0], work, {},
                [](MemoryEmitter &e, Frame &frame, Int number) {
                  Row row(e, frame, number);
                  while (Operation *stage = row.advance(e.boolean(true)))
                    row.setResults(stage, runSequentially(e, stage, row.scope));
                });
}

namespace {
/// The chunks of all rows in order, and a total for each, a slot to a field.
class Chunks {
public:
  Chunks(MemoryEmitter &e, const Frame &frame, Operation *stage, int64_t size)
      : e(e), frame(frame), stage(stage), size(size),
        perRow(e, frame.extras[0]), totals(frame.extras[1]),
        fields(getYielded(stage->getRegion(1)).getTypes()) {}

  void reduce(Int chunk) {
    Row row(e, frame, chunk / perRow);
    row.advance(e.boolean(false));
    Partial nothing = getCombiner(row).getNothing();
    store(chunk, run(row, chunk, nothing, /*writes=*/false).fields);
  }

  /// Replaces each total by that of all before it, and finishes the row.
  void accumulate(Int number) {
    Row row(e, frame, number);
    row.advance(e.boolean(true));
    Combiner combiner = getCombiner(row);
    Int first = number * perRow;
    Int end = first + perRow;
    Values total = e.loop(first, end, 1, combiner.getInit(stage).pack(),
                          [&](Int chunk, ValueRange state) {
                            Partial before = Partial::unpack(state);
                            Partial own{e.boolean(true), load(chunk)};
                            store(chunk, before.fields);
                            return combiner.merge(before, own).pack();
                          });
    row.setResults(stage, Partial::unpack(total).fields);
    row.advance(e.boolean(true));
  }

  void scan(Int chunk) {
    Row row(e, frame, chunk / perRow);
    row.advance(e.boolean(false));
    Value hasInit = getCombiner(row).getInit(stage).exists;
    Partial before{(chunk % perRow).ne(0) | hasInit, load(chunk)};
    run(row, chunk, before, /*writes=*/true);
  }

private:
  Combiner getCombiner(const Row &row) {
    return {e, stage->getRegion(1), row.scope};
  }
  Partial run(const Row &row, Int chunk, const Partial &carry, bool writes) {
    Int begin = chunk % perRow * size;
    Int end = (begin + size).min(row.getLength(stage));
    return runRange(e, stage, row.scope, begin, end, carry, writes);
  }
  Value locate(Int chunk, size_t field) {
    return e.advance(totals, e.getI64Type(), chunk * fields.size() + field);
  }
  Values load(Int chunk) {
    Values total;
    for (auto [field, type] : llvm::enumerate(fields))
      total.push_back(e.load(type, locate(chunk, field)));
    return total;
  }
  void store(Int chunk, ValueRange total) {
    for (auto [field, value] : llvm::enumerate(total))
      e.store(value, locate(chunk, field));
  }

  MemoryEmitter &e;
  const Frame &frame;
  Operation *stage;
  int64_t size;
  Int perRow;
  Value totals;
  TypeRange fields;
};
} // namespace

static void runChunks(Host &h, const KernelInterface &interface,
                      Operation *stage, Int rows) {
  int64_t size = h.program.tuning.cpuChunk;
  Int perRow = h(getStageLength(stage)).ceilDiv(size);
  Int count = rows * perRow;
  Int bytes = count * (8 * getYielded(stage->getRegion(1)).size());
  h.withScratch(bytes, h.index(0), [&](Value totals) {
    auto run = [&](Value items, Int work, void (Chunks::*phase)(Int)) {
      runInParallel(h, interface, items, work, {perRow, totals},
                    [&](MemoryEmitter &e, Frame &frame, Int item) {
                      std::invoke(phase, Chunks(e, frame, stage, size), item);
                    });
    };
    Int work = h.index(size * estimateStep(stage));
    run(count, work, &Chunks::reduce);
    run(rows, perRow, &Chunks::accumulate);
    if (isa<ScanStageOp>(stage))
      run(count, work, &Chunks::scan);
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
