//===- Strips.h - Large temporaries, a part at a time -----------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_STRIPS_H
#define ACC_LIB_TRANSFORMS_FUSION_STRIPS_H

#include "Kernels.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::accel {

/// Kernels of one block, in order, that pass arrays to each other.
struct KernelGroup {
  bool makes(Value array) const {
    return llvm::is_contained(kernels, array.getDefiningOp());
  }
  bool contains(Operation *op) const {
    return llvm::is_contained(kernels, getKernel(op));
  }
  /// Whether one of its arrays is read in it, and whether only there.
  bool isPassed(Value array) const;
  bool isLocal(Value array) const;
  Values getResults() const;

  SmallVector<KernelOp> kernels;
  /// The local arrays that broadcasts may have made larger than their sources.
  Values large;
  /// The other ops between the kernels that use their results.
  SmallVector<Operation *> dependents;
};

/// Those that are joined by large arrays.
SmallVector<KernelGroup, 0> findLargeGroups(Block &block);

/// Adds a path on which each such group runs in strips along an axis.
void cutIntoStrips(func::FuncOp function, const TargetInfo &target);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_STRIPS_H
