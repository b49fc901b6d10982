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

const BackEnd &accel::getCpuBackEnd() {
  static constexpr std::array kSkeletons{
#define SKELETON(name) &cpu::name,
#include "Skeletons.def"
  };
  static const BackEnd backEnd{kSkeletons};
  return backEnd;
}

static Value defineTask(Host &h, StringRef name,
                        const KernelInterface &interface, ValueRange extras,
                        TaskBody body) {
  markErraticBranches(interface.kernel);
  MemoryEmitter e(interface.kernel->getLoc(), h.getContext());
  // Only the pool knows these.
  Values bounds(2, LLVM::PoisonOp::create(h, h.getI64Type()));
  Values parameters = join(extras, bounds);
  auto function = func::FuncOp::create(
      e, (name + ".range").str(),
      e.getFunctionType(interface.getParameters(parameters, SIZE_MAX), {}));
  function.setPrivate();
  function->setAttr("llvm.linkage",
                    e.getAttr<LLVM::LinkageAttr>(LLVM::Linkage::Internal));
  h.program.symbols.insert(function);
  function.addEntryBlock();
  interface.define(e, function, parameters, [&](Frame &frame) {
    Value end = frame.extras.pop_back_val();
    Value begin = frame.extras.pop_back_val();
    body(e, frame, e(begin).toIndex(), e(end).toIndex());
    shapeBranches(e, function);
  });
  func::ReturnOp::create(e);
  splitLoops(function);
  holdBFloatsAsIntegers(function);

  Type i64 = e.getI64Type();
  defineSlotWrapper(e, name, function, {i64, i64});
  return h.getPointer(func::ConstantOp::create(
      h, h.getFunctionType({h.getPointerType(), i64, i64}, {}), name));
}

void accel::runInParallel(Host &h, const KernelInterface &interface,
                          Value count, Int work, ValueRange extras,
                          TaskBody body) {
  StringAttr name = h.getStringAttr(h.takeName());
  Value task =
      h.program.definesKernels
          ? defineTask(h, name, interface, extras, body)
          : h.callOrReturn("task", h.getPointerType(),
                           h.i32(h.program.tables.addKernel(name, 0, 0)));
  h.callOrReturn("parallel", h.getI32Type(),
                 {task, h.storeSlots(interface.getSlots(extras)), count,
                  h.index(h.program.tuning[kCpuGrain]) / work + 1});
}

int64_t accel::estimateStep(Operation *stage) {
  int64_t work = 1;
  for (Region &region : stage->getRegions())
    work += estimateWork(region);
  return work;
}

namespace {
struct ConvertAccToCPU : accel::impl::ConvertAccToCPUBase<ConvertAccToCPU> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<AccDialect, cf::ControlFlowDialect, LLVM::LLVMDialect>();
  }

  void runOnOperation() override {
    FailureOr<Program> program = Program::open(getOperation(), "cpu", tuning);
    if (failed(program))
      return signalPassFailure();
    program->definesKernels = !hostOnly;
    if (failed(lowerProgram(*program)))
      signalPassFailure();
  }
};
} // namespace
