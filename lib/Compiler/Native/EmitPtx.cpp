//===- EmitPtx.cpp - PTX as the result of a pipeline ----------------------===//

#include "CodeGen.h"

#include "AccDialect/CodeGen/Tables.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
struct EmitPtx : PassWrapper<EmitPtx, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(EmitPtx)

  EmitPtx(OpPassManager lowering, std::string chip)
      : lowering(std::move(lowering)), chip(std::move(chip)) {}

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<gpu::GPUDialect, NVVM::NVVMDialect>();
    lowering.getDependentDialects(registry);
  }

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<ForeignFunctions> foreign = ForeignFunctions::load(module, {});
    if (failed(foreign) || failed(runPipeline(lowering, module)))
      return signalPassFailure();
    rt::Executable executable;
    Tables::read(module, executable);
    if (failed(generatePtx(module, chip, *foreign, executable)))
      return signalPassFailure();

    auto b =
        ImplicitLocOpBuilder::atBlockEnd(module.getLoc(), module.getBody());
    auto target =
        b.getAttr<NVVM::NVVMTargetAttr>(2, "nvptx64-nvidia-cuda", chip);
    for (const rt::KernelImage &kernel : executable.kernels) {
      Attribute object =
          gpu::ObjectAttr::get(target, gpu::CompilationTarget::Assembly,
                               b.getStringAttr(kernel.code));
      gpu::BinaryOp::create(b, kernel.name, Attribute(), ArrayRef(object));
    }
  }

  OpPassManager lowering;
  std::string chip;
};
} // namespace

std::unique_ptr<Pass>
accel::createEmitPtx(OpPassManager lowering,
                     const ::acc::CompileOptions &options) {
  return std::make_unique<EmitPtx>(std::move(lowering), options.chip);
}
