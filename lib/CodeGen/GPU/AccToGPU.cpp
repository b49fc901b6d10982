//===- AccToGPU.cpp - The GPU's back end ----------------------------------===//

#include "GpuVariant.h"

#include "AccDialect/CodeGen/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CONVERTACCTOGPU
#include "AccDialect/CodeGen/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

const BackEnd &accel::getGpuBackEnd() {
  static constexpr std::array kSkeletons{
#define SKELETON(name) &(name),
#include "Skeletons.def"
  };
  static const BackEnd backEnd{kSkeletons, addTwins};
  return backEnd;
}

namespace {
struct ConvertAccToGPU : accel::impl::ConvertAccToGPUBase<ConvertAccToGPU> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<AccDialect, cf::ControlFlowDialect, gpu::GPUDialect,
                    LLVM::LLVMDialect, NVVM::NVVMDialect>();
  }

  void runOnOperation() override {
    FailureOr<Program> program = Program::open(getOperation(), chip, tuning);
    if (failed(program))
      return signalPassFailure();
    program->definesKernels = !hostOnly;
    if (failed(lowerProgram(*program)))
      signalPassFailure();
  }
};
} // namespace
