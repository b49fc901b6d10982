//===- AccToCPU.cpp - Kernels as tasks for the thread pool ----------------===//

#include "Cpu.h"

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/CodeGen/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CONVERTACCTOCPU
#include "AccDialect/CodeGen/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// With this many rows, the threads are busy without cutting any.
constexpr int64_t kManyRows = 64;

void accel::runInParallel(Host &h, const KernelInterface &interface,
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
    body(e, frame, e(begin), e(end));
    shapeBranches(e, function);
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

static Int suitsChunks(Host &h, const KernelInterface &interface,
                       Operation *stage) {
  Int isLong = h(getStageLength(stage)) > h.program.tuning.cpuChunk;
  if (isa<ScanStageOp>(stage) || suitsColumns(interface.kernel, stage))
    return isLong & (h(interface.getRows()) < kManyRows);
  return isLong;
}

static void lowerKernel(Host &h, const KernelInterface &interface) {
  KernelOp kernel = interface.kernel;
  markErraticBranches(kernel);
  if (kernel.hasShifts())
    return runTiles(h, interface);
  for (auto segments : kernel.getOps<SegmentsOp>())
    return runSegments(h, interface, segments);

  // The host takes the first way that suits the extents.
  Int isOpen = h.boolean(true);
  auto offer = [&](Int suits, auto run, auto... arguments) {
    h.when(isOpen & suits, [&] { run(h, interface, arguments...); });
    isOpen = isOpen & ~suits;
  };
  Operation *stage = getSplittableStage(kernel);
  if (stage) {
    offer(suitsChunks(h, interface, stage), runChunks, stage);
    if (suitsColumns(kernel, stage))
      return offer(isOpen, runColumns, stage);
  }
  offer(suitsTables(h, interface), runThroughTables);
  if (std::optional<Crossing> crossing = findCrossing(kernel))
    offer(suitsSquares(h, *crossing), runSquares, *crossing);
  offer(suitsUnrolling(h, interface), runUnrolled);
  if (stage)
    offer(suitsAbreast(h, interface, stage), runAbreast, stage);
  offer(isOpen, runRows);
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
