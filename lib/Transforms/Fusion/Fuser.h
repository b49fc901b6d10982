//===- Fuser.h - The rules that always pay ----------------------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_FUSER_H
#define ACC_LIB_TRANSFORMS_FUSION_FUSER_H

#include "Cost.h"
#include "Kernels.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::accel {

/// The source ops behind each kernel. A kernel is known by its body, which
/// outlasts changes to its results.
class Origins {
public:
  void add(KernelOp kernel, Location origin) { get(kernel).push_back(origin); }
  size_t count(KernelOp kernel) { return get(kernel).size(); }
  void merge(KernelOp host, KernelOp guest);
  /// Gives a kernel a location that lists them.
  void finish(KernelOp kernel);

private:
  SmallVector<Location, 1> &get(KernelOp kernel);

  DenseMap<Block *, SmallVector<Location, 1>> lists;
};

/// Computes a delayed array where it is read, or else stores it. All its
/// readers must be kernels by now, or be on the host.
void inlineOrStore(DelayOp op, const CostModel &costs, Origins &origins);
void store(DelayOp op, StringRef reason);

/// Merges the kernels that each make a pass over one of these arrays.
void mergeSiblings(ValueRange arrays, Origins &origins);

/// Merges the independent folds of one length that stand directly in a kernel.
void mergeStages(KernelOp kernel);

/// If a fold only combines the results of another with its own operator, makes
/// one of the two.
void mergeNest(FoldStageOp outer);
/// If such a fold has a few positions, replaces it by straight code.
void unrollWindow(FoldStageOp fold);

// These try to free a fold of the results of an earlier one. That takes more
// arithmetic, and lets the two be one pass.

/// For sums of products of distances from means.
bool trackMoments(FoldStageOp fold);
/// For sums of exponentials of distances from a maximum.
bool rescaleExponentials(FoldStageOp fold);

/// Whether a value needs the result of a stage that stands in the kernel.
bool dependsOnFold(Value value, KernelOp kernel);
/// A fold of tuples (x, w...). It gives the maximum M of the x, and for each w
/// the sum of `exp(x - M) * w`.
FoldStageOp foldRescaled(ArrayEmitter &e, Value length, Type type, size_t sums,
                         ArrayEmitter::Reader reader,
                         arith::FastMathFlags flags);

/// If a kernel is a scan, moves its consumers into its writer.
void absorbConsumers(KernelOp kernel, Origins &origins);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_FUSER_H
