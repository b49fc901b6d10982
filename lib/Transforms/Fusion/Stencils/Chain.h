//===- Chain.h - Several stencil steps in one pass --------------*- C++ -*-===//
//
// A stencil is a kernel that reads an array at several constant distances from
// its own index, whether it was written with `acc.stencil` or with slices.
//
// All the kernels of a chain are placed on one grid. One that was written with
// slices has fewer elements than the array that it reads, and lies inside it:
//
//   grid         | 0 1 2 3 4 5 |     u
//   kernel         | 0 1 2 3 |       u[:-2] + u[2:], at the origin 1
//
// An array with one more axis has a plane of the grid at each index of its
// first. A chain can read such planes, and a loop can write one in each turn to
// keep a history.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_STENCILS_CHAIN_H
#define ACC_LIB_TRANSFORMS_FUSION_STENCILS_CHAIN_H

#include "Transforms/Fusion/Kernels.h"

#include "AccDialect/Analysis/AccessPattern.h"
#include "AccDialect/Analysis/Shifts.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"

namespace mlir::accel {

bool isStencil(KernelOp kernel);

/// An array, and the index of a plane if it has one more axis than the grid.
using Source = std::pair<Value, Value>;
/// For a read that has taps.
Source getSource(ReadOp read);

/// Elementwise kernels of one rank, each of which reads the results of the
/// earlier ones only by taps.
class StencilChain {
public:
  /// Gives nothing unless they are such. `loop` is given if they are its body.
  static std::optional<StencilChain> get(ArrayRef<KernelOp> kernels,
                                         scf::ForOp loop = nullptr);

  size_t getRank() const { return grid.size(); }
  /// Whether the array is made or carried by the chain.
  bool owns(Value array) const;
  /// The arrays that outlast it: for a loop, those that it carries, less the
  /// histories.
  Values getOutputs() const;
  /// Where a kernel starts on the grid, if it may be smaller than that.
  std::optional<Reach> getInset(Operation *kernel) const;

  SmallVector<KernelOp> kernels;
  mutable scf::ForOp loop;
  /// The extents of the grid.
  Values grid;
  /// What is loaded from outside, once for each cell.
  SetVector<Source> inputs;
  /// For each of those that is a plane, the number of its array's planes.
  llvm::MapVector<Source, Value> planeCounts;
  /// The carried arrays that are only written, with the update of each.
  llvm::MapVector<Value, UpdateOp> histories;
  /// The reads that shifts can replace, with their distances on the grid.
  llvm::MapVector<Operation *, SmallVector<Tap>> taps;
  /// They can if each of these values equals the grid's extent on an axis.
  SetVector<std::pair<Value, unsigned>> assumedExtents;

private:
  LogicalResult add(KernelOp kernel);
  LogicalResult addHistory(KernelOp kernel, unsigned result);
  LogicalResult addTap(ReadOp read, SmallVector<Tap> found);

  DenseMap<Operation *, Reach> insets;
};

/// Emits the chain as one kernel with shifts, and returns its outputs. For a
/// loop, it takes `turns` turns from `first`, with what the loop has `carried`
/// so far, and returns what it carries then.
Values emitShifted(ArrayEmitter &e, const StencilChain &chain,
                   ValueRange carried = {}, Value first = {},
                   int64_t turns = 1);

/// Runs as many turns as it can several to a pass, if the cost model agrees.
void fuseThroughTime(scf::ForOp loop, const TargetInfo &target);
/// Adds a fast path for the chain that ends in `last`, and returns its kernels.
SmallVector<KernelOp> fuseChain(KernelOp last, const TargetInfo &target);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_STENCILS_CHAIN_H
