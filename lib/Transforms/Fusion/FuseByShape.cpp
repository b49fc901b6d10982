//===- FuseByShape.cpp - Fusion that pays only for some extents -----------===//

#include "InPlace.h"
#include "Pairs.h"
#include "ScalarLoops/ScalarLoops.h"
#include "ScanConsumers.h"
#include "Stencils/Chain.h"
#include "Strips.h"
#include "Sweeps.h"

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

static void applyRules(func::FuncOp function, const TargetInfo &target) {
  if (target.hasTensorCores)
    fusePairs(function);
  fusePointPairs(function);
  SmallVector<KernelOp> kernels = collect<KernelOp>(function);
  for (KernelOp kernel : kernels)
    accumulateAcrossRows(kernel, target);
  for (scf::ForOp loop : collect<scf::ForOp>(function))
    fuseThroughTime(loop, target);

  DenseSet<Operation *> chained;
  for (KernelOp kernel : llvm::reverse(kernels))
    if (!chained.contains(kernel))
      chained.insert_range(fuseChain(kernel, target));
}

namespace {
struct FuseByShape : accel::impl::FuseByShapeBase<FuseByShape> {
  using Base::Base;

  void runOnOperation() override {
    TargetInfo info = TargetInfo::get(target);
    if (fuse)
      applyRules(getOperation(), info);
    for (ComputeOp barrier : collect<ComputeOp>(getOperation())) {
      barrier->replaceAllUsesWith(barrier.getArrays());
      barrier.erase();
    }
    if (!fuse)
      return;
    fuseScalarLoops(getOperation(), Grain::Elements, info);
    // A CPU starts a task about as quickly as a loop.
    if (info.isGpu)
      llvm::for_each(collect<scf::ForOp>(getOperation()), fuseSweep);
    llvm::for_each(collect<KernelOp>(getOperation()), updateInPlace);
    fuseScalarLoops(getOperation(), Grain::Slices, info);
    cutIntoStrips(getOperation(), info);
  }
};
} // namespace
