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
                   const Variant &variant, Int longest) {
  Gpu g(h, variant);
  switch (variant.strategy) {
  case Strategy::ThreadPerRow:
    return launchThreadPerRow(h, g, interface);
  case Strategy::LanesPerRow:
    return launchLanesPerRow(h, g, interface, longest);
  case Strategy::TablePerBlock:
    return launchTablePerBlock(h, g, interface);
  case Strategy::ThreadsPerColumn:
    return launchThreadsPerColumn(
        h, g, interface,
        cast<FoldStageOp>(getSplittableStage(interface.kernel)));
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
  Int longest = h.index(0);
  for (Operation *stage : getSharedStages(interface.kernel))
    longest = longest.max(getStageLength(stage));

  SmallVector<Variant> variants =
      planForGpu(interface.kernel, h.program.tuning);
  if (variants.front().strategy == Strategy::TablePerBlock)
    for (auto update : interface.kernel->getRegion(0).getOps<UpdateOp>())
      longest = longest.max(interface.getLength(h, update.getOuts()[0]));

  Int isPending = h.boolean(true);
  for (const Variant &variant : ArrayRef(variants).drop_back()) {
    Int fits = longest <= variant.maxLength;
    if (variant.minRows)
      fits = fits | (h(interface.getRows()) >= *variant.minRows);
    h.when(isPending & fits, [&] { launch(h, interface, variant, longest); });
    isPending = isPending & ~fits;
  }
  h.when(isPending, [&] { launch(h, interface, variants.back(), longest); });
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
