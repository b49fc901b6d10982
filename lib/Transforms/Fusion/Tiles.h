//===- Tiles.h - Several stencil steps in one pass over memory --*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_TILES_H
#define ACC_LIB_TRANSFORMS_FUSION_TILES_H

#include "Kernels.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::accel {

using Distances = SmallVector<int64_t, 3>;

/// Elementwise kernels over the same extents, each of which reads the results
/// of the earlier ones only near its own index.
struct StencilChain {
  SmallVector<KernelOp> kernels;
  /// If the chain is the body of a counted loop.
  scf::ForOp loop;

  ValueRange getExtents() const {
    return kernels[0]->getOperands().take_front(getRank());
  }
  size_t getRank() const { return KernelOp(kernels[0]).getExtents().size(); }
  /// The arrays that come from outside and are worth a copy in each tile.
  SetVector<Value> getInputs() const;
  /// The arrays that outlast it: for a loop, those that it carries.
  Values getOutputs() const;
  /// Whether the array is made or carried by the chain.
  bool owns(Value array) const;
};

/// If a read is at a constant distance from its kernel's index: the neighbour
/// op on each axis, or null where the distance is zero.
std::optional<SmallVector<NeighbourOp>> matchTap(ReadOp read);
/// How far a kernel's taps reach on each axis.
Distances getRadius(KernelOp kernel);

struct Tiling {
  /// The cells of a tile with its halo, and the halo on each side.
  Distances box, halo;
  /// The turns of a loop that one pass takes.
  int64_t turns = 1;

  int64_t getCellCount() const { return llvm::product_of(box); }
  int64_t getInnerExtent(size_t axis) const {
    return box[axis] - 2 * halo[axis];
  }
  Values countTiles(Emitter &e, ValueRange extents) const;
};

/// Emits one kernel that runs the chain tile by tile, and returns its outputs.
/// For a loop, it starts from `carried`, and takes `turns` turns from `first`.
Values emitTiled(ArrayEmitter &e, const StencilChain &chain,
                 const Tiling &tiling, ValueRange carried = {},
                 Value first = {}, Value turns = {});

/// Each adds a tiled fast path, if the cost model favours one.
void tileThroughTime(scf::ForOp loop);
/// Returns the kernels of the chain that ends in `last`.
SmallVector<KernelOp> tileChain(KernelOp last);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_TILES_H
