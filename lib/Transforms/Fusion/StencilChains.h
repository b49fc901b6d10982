//===- StencilChains.h - Several stencil steps in one pass ------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_STENCILCHAINS_H
#define ACC_LIB_TRANSFORMS_FUSION_STENCILCHAINS_H

#include "Kernels.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::accel {

/// If a read is at a constant distance from its kernel's index: the neighbour
/// op on each axis, or null where the distance is zero.
std::optional<SmallVector<NeighbourOp>> matchTap(ReadOp read);

/// Elementwise kernels of one rank, each of which reads the results of the
/// earlier ones only by taps.
struct StencilChain {
  SmallVector<KernelOp> kernels;
  /// If the chain is the body of a counted loop.
  scf::ForOp loop;

  ValueRange getExtents() const {
    return kernels[0]->getOperands().take_front(getRank());
  }
  size_t getRank() const { return KernelOp(kernels[0]).getExtents().size(); }
  /// Whether the array is made or carried by the chain.
  bool owns(Value array) const;
  /// The arrays from outside whose neighbours it reads.
  SetVector<Value> getInputs() const;
  /// The arrays that outlast it: for a loop, those that it carries.
  Values getOutputs() const;
  /// The reads that shifts can replace.
  SmallVector<ReadOp> getTaps() const;
  /// They can if each of these values equals the chain's extent on an axis.
  SetVector<std::pair<Value, unsigned>> getAssumedExtents() const;
};

/// Emits the chain as one kernel with shifts, and returns its outputs. For a
/// loop, it starts from `carried`, and takes `turns` turns from `first`.
Values emitShifted(ArrayEmitter &e, const StencilChain &chain,
                   ValueRange carried = {}, Value first = {},
                   int64_t turns = 1);

/// Runs as many turns as it can several to a pass, if the cost model agrees.
void fuseThroughTime(scf::ForOp loop);
/// Adds a fast path for the chain that ends in `last`, and returns its kernels.
SmallVector<KernelOp> fuseChain(KernelOp last);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_STENCILCHAINS_H
