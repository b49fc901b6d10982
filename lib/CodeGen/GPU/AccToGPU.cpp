//===- AccToGPU.cpp - Pick a variant of each kernel, and launch it --------===//

#include "Skeletons.h"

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

static void launch(Host &h, const KernelInterface &interface,
                   const Variant &variant, Int longest) {
  Gpu g(h, variant);
  switch (variant.strategy) {
  case Strategy::ThreadPerRow:
    return launchThreadPerRow(h, g, interface);
  case Strategy::Transposing:
    return launchTransposing(h, g, interface);
  case Strategy::Window:
    return launchWindow(h, g, interface);
  case Strategy::TablePerBlock:
  case Strategy::CachePerBlock:
    return launchTablePerBlock(h, g, interface);
  case Strategy::StagedRows:
  case Strategy::StagedShortRows:
    return launchStagedRows(h, g, interface);
  case Strategy::StagedColumns:
    return launchStagedColumns(h, g, interface);
  case Strategy::StagedTiles:
    return launchStagedTiles(h, g, interface);
  case Strategy::LanesPerRow:
  case Strategy::WarpPerRow:
  case Strategy::ThreadPerColumn:
    return launchLanesPerRow(h, g, interface, longest);
  case Strategy::BlockPerRow:
    return launchBlockPerRow(h, g, interface);
  case Strategy::Bundles:
    return launchBundles(h, g, interface);
  case Strategy::MergePath:
    return launchMergePath(h, g, interface);
  case Strategy::BlocksPerRow:
  case Strategy::Counting:
  case Strategy::Compacting:
  case Strategy::BlocksPerColumns:
    Operation *stage = getSplittableStage(interface.kernel);
    if (auto fold = dyn_cast<FoldStageOp>(stage))
      return launchBlocksPerRow(h, g, interface, fold);
    return launchBlocksPerRow(h, g, interface, cast<ScanStageOp>(stage));
  }
}

static Int meetsLimits(Host &h, const Variant &variant, Int rows, Int longest) {
  auto isAtMost = [&](Int extent, std::optional<int64_t> limit) {
    return limit ? extent <= *limit : h.boolean(true);
  };
  Int fits = h.boolean(!variant.maxLength && !variant.minRows);
  if (variant.maxLength)
    fits = longest <= *variant.maxLength;
  if (variant.minRows) {
    Int isMany = rows >= *variant.minRows;
    fits = fits | (isMany & isAtMost(longest, variant.maxLengthOfMany));
  }
  if (variant.sharedBytes)
    fits = fits &
           (h(h.call("shared_bytes", h.getI64Type())) >= *variant.sharedBytes);
  return fits & isAtMost(rows, variant.maxRows);
}

/// What a skeleton asks beyond the variant's limits.
static Int suitsSkeleton(Host &h, const KernelInterface &interface,
                         const Variant &variant, Int longest) {
  switch (variant.strategy) {
  case Strategy::Transposing:
    return suitsTransposing(h, interface, variant);
  case Strategy::TablePerBlock:
  case Strategy::CachePerBlock:
    return suitsTable(h, interface, variant);
  case Strategy::StagedRows:
  case Strategy::StagedShortRows:
    return suitsStaging(h, interface, variant, longest);
  case Strategy::StagedColumns:
  case Strategy::StagedTiles:
    return suitsStagedTiles(h, interface, variant, longest);
  case Strategy::Bundles:
    return suitsBundles(h, interface, variant, longest);
  default:
    return h.boolean(true);
  }
}

static void lowerKernel(Host &h, const KernelInterface &interface) {
  KernelOp kernel = interface.kernel;
  Int longest =
      kernel.hasShifts() ? h.product(kernel.getExtents()) : h.index(0);
  for (Operation *stage : getSharedStages(interface.kernel))
    longest = longest.max(getStageLength(stage));
  SmallVector<Variant> variants =
      planForGpu(interface.kernel, h.program.tuning);
  Int canBeNarrow =
      variants.front().isNarrow ? interface.canBeNarrow(h) : h.boolean(false);

  Int isPending = h.boolean(true);
  for (const Variant &variant : variants) {
    Int fits = meetsLimits(h, variant, h(interface.getRows()), longest);
    fits = fits & suitsSkeleton(h, interface, variant, longest);
    if (variant.isAligned)
      fits = fits & suitsAligned(h, interface, variant);
    if (variant.isNarrow)
      fits = fits & canBeNarrow;
    h.when(isPending & fits, [&] {
      launch(h, variant.isNarrow ? interface.asNarrow(h) : interface, variant,
             longest);
    });
    isPending = isPending & ~fits;
  }
}

namespace {
struct ConvertAccToGPU : accel::impl::ConvertAccToGPUBase<ConvertAccToGPU> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<AccDialect, cf::ControlFlowDialect, gpu::GPUDialect,
                    LLVM::LLVMDialect, NVVM::NVVMDialect>();
  }

  void runOnOperation() override {
    if (failed(lowerProgram(getOperation(), tuning, lowerKernel, only)))
      return signalPassFailure();
    // These only held the names of the other variants.
    for (auto module :
         llvm::make_early_inc_range(getOperation().getOps<gpu::GPUModuleOp>()))
      if (module.getBody()->empty())
        module.erase();
  }
};
} // namespace
