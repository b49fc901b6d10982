//===- AccToGPU.cpp - The GPU's back end ----------------------------------===//

#include "GpuVariant.h"

#include "AccDialect/CodeGen/Passes.h"
#include "AccDialect/CodeGen/Plan.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CONVERTACCTOGPU
#define GEN_PASS_DEF_EMITVARIANT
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

static void insertDialects(DialectRegistry &registry) {
  registry.insert<AccDialect, cf::ControlFlowDialect, gpu::GPUDialect,
                  LLVM::LLVMDialect, NVVM::NVVMDialect>();
}

namespace {
struct ConvertAccToGPU : accel::impl::ConvertAccToGPUBase<ConvertAccToGPU> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertDialects(registry);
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

struct EmitVariant : accel::impl::EmitVariantBase<EmitVariant> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    insertDialects(registry);
  }

  VariantOp findVariant() {
    VariantOp found;
    getOperation().walk([&](VariantOp op) {
      if (isKernelOf(kernel, op.getLabel()))
        found = op;
    });
    if (!found)
      getOperation().emitError("no variant has the kernel '") << kernel << "'";
    return found;
  }

  void runOnOperation() override {
    VariantOp variant = findVariant();
    FailureOr<Program> program = Program::open(getOperation(), chip, tuning);
    if (!variant || failed(program) || failed(emitAlone(*program, variant)))
      return signalPassFailure();
    for (Operation &op : llvm::make_early_inc_range(getOperation())) {
      auto module = dyn_cast<gpu::GPUModuleOp>(op);
      if (!module || module.getName() != kernel)
        op.erase();
    }
  }
};
} // namespace
