//===- AccToCPU.cpp - Kernels as tasks for the thread pool ----------------===//

#include "Cpu.h"

#include "../Common/Patterns.h"

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Conversion/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CONVERTACCTOCPU
#include "AccDialect/Conversion/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// With this many rows, the threads are busy without cutting any.
constexpr int64_t kManyRows = 64;

/// Where a branch only writes, as a filter's does, it is hard to predict. The
/// writes then go to a spare place instead of being skipped.
static void writeRegardless(MemoryEmitter &e, scf::IfOp op) {
  auto writes = op.thenBlock()->without_terminator();
  if (op.elseBlock() || !llvm::all_of(writes, llvm::IsaPred<WriteOp>))
    return;
  OpBuilder::InsertionGuard restore(e);
  e.setInsertionPoint(op);
  for (auto write : op.thenBlock()->getOps<WriteOp>()) {
    Type type = write.getValue().getType();
    Value place =
        e.advance(e.getPointer(write.getOut()), type, write.getOffset());
    Value spare = e.allocateOnStack(type);
    e.store(write.getValue(),
            LLVM::SelectOp::create(e, op.getCondition(), place, spare));
  }
  op.erase();
}

void accel::runInParallel(
    Host &h, const KernelInterface &interface, Value count, Int work,
    ValueRange extras,
    function_ref<void(MemoryEmitter &, Frame &, Int, Int)> body) {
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
    body(e, frame, e(begin), e(end));
    function.walk([&](scf::IfOp op) { writeRegardless(e, op); });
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

int64_t accel::estimateStep(Operation *stage) {
  int64_t work = 1;
  for (Region &region : stage->getRegions())
    work += estimateWork(region);
  return work;
}

static bool suitsColumns(KernelOp kernel, Operation *stage) {
  // What comes before the stage runs again at each position.
  return readsAcrossRows(kernel) && !getReducer(stage) &&
         std::all_of(stage->getBlock()->begin(), stage->getIterator(),
                     [](Operation &op) { return op.getNumRegions() == 0; });
}

static void lowerKernel(Host &h, const KernelInterface &interface) {
  KernelOp kernel = interface.kernel;
  if (kernel.hasShifts())
    return runTiles(h, interface);
  for (auto segments : kernel.getOps<SegmentsOp>())
    return runSegments(h, interface, segments);
  Operation *stage = getSplittableStage(kernel);
  if (!stage) {
    Int isFew = suitsTables(h, interface);
    h.when(isFew, [&] { runThroughTables(h, interface); });
    return h.when(~isFew, [&] { runRows(h, interface); });
  }

  Int isMany = h(interface.getRows()) >= kManyRows;
  Int isLong = h(getStageLength(stage)) > h.program.tuning.cpuChunk;
  if (suitsColumns(kernel, stage)) {
    isLong = isLong & ~isMany;
    h.when(~isLong, [&] { runColumns(h, interface, stage); });
  } else {
    isLong = isa<ScanStageOp>(stage) ? isLong & ~isMany : isLong;
    h.when(~isLong, [&] { runRows(h, interface); });
  }
  h.when(isLong, [&] { runChunks(h, interface, stage); });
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
