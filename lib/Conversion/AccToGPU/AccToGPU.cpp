//===- AccToGPU.cpp - Pick a variant of each kernel, and launch it --------===//

#include "Skeletons.h"

#include "AccDialect/Conversion/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CONVERTACCTOGPU
#include "AccDialect/Conversion/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

static void launch(Host &h, const KernelInterface &interface,
                   const Variant &variant, Int longestStage) {
  Gpu g(h, variant);
  switch (variant.strategy) {
  case Strategy::ThreadPerRow:
    return launchThreadPerRow(h, g, interface);
  case Strategy::LanesPerRow:
    return launchLanesPerRow(h, g, interface, longestStage);
  case Strategy::BlockPerRow:
    return launchBlockPerRow(h, g, interface);
  case Strategy::BlocksPerRow:
    Operation *stage = getSplittableStage(interface.kernel);
    if (auto fold = dyn_cast<FoldStageOp>(stage))
      return launchBlocksPerRow(h, g, interface, fold);
    return launchBlocksPerRow(h, g, interface, cast<ScanStageOp>(stage));
  }
}

static void lowerKernel(Host &h, const KernelInterface &interface) {
  Int longestStage = h.index(0);
  for (Operation *stage : getSharedStages(interface.kernel))
    longestStage = longestStage.max(getStageLength(stage));

  SmallVector<Variant> variants =
      planForGpu(interface.kernel, h.program.tuning);
  Int isPending = h.boolean(true);
  for (const Variant &variant : ArrayRef(variants).drop_back()) {
    Int fits = longestStage <= variant.maxLength;
    if (variant.minRows)
      fits = fits | (h(interface.getRows()) >= *variant.minRows);
    h.when(isPending & fits,
           [&] { launch(h, interface, variant, longestStage); });
    isPending = isPending & ~fits;
  }
  h.when(isPending,
         [&] { launch(h, interface, variants.back(), longestStage); });
}

namespace {
struct ConvertAccToGPU : accel::impl::ConvertAccToGPUBase<ConvertAccToGPU> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<AccDialect, cf::ControlFlowDialect, gpu::GPUDialect,
                    LLVM::LLVMDialect, NVVM::NVVMDialect>();
  }

  void runOnOperation() override {
    if (failed(lowerProgram(getOperation(), tuning, lowerKernel)))
      signalPassFailure();
  }
};
} // namespace
