//===- FuseByShape.cpp - Fusion that pays only for some extents -----------===//

#include "Fallbacks.h"
#include "ScanConsumers.h"
#include "StencilChains.h"

#include "AccDialect/Transforms/Passes.h"

namespace mlir::accel {
#define GEN_PASS_DEF_FUSEBYSHAPE
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// The ops of a kind, which a rule can then move as it likes.
template <typename Op>
static SmallVector<Op> collect(func::FuncOp function) {
  SmallVector<Op> ops;
  function.walk([&](Op op) {
    if (!getEnclosingArrayOp(op))
      ops.push_back(op);
  });
  return ops;
}

static void applyRules(func::FuncOp function) {
  SmallVector<KernelOp> kernels = collect<KernelOp>(function);
  llvm::for_each(kernels, accumulateAcrossRows);
  llvm::for_each(collect<scf::ForOp>(function), fuseThroughTime);

  DenseSet<Operation *> chained;
  for (KernelOp kernel : llvm::reverse(kernels))
    if (!chained.contains(kernel))
      chained.insert_range(fuseChain(kernel));
  llvm::for_each(kernels, addFallback);
}

namespace {
struct FuseByShape : accel::impl::FuseByShapeBase<FuseByShape> {
  using Base::Base;

  void runOnOperation() override {
    if (fuse)
      applyRules(getOperation());
    for (ComputeOp barrier : collect<ComputeOp>(getOperation())) {
      barrier->replaceAllUsesWith(barrier.getArrays());
      barrier.erase();
    }
  }
};
} // namespace
