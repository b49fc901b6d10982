//===- ScalarLoops.h - Loops over single elements, as kernels ---*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_SCALARLOOPS_SCALARLOOPS_H
#define ACC_LIB_TRANSFORMS_FUSION_SCALARLOOPS_SCALARLOOPS_H

#include "Transforms/Fusion/Kernels.h"

namespace mlir::accel {

/// What the turns of a nest work on.
enum class Grain : uint8_t { Elements, Slices };

/// Replaces such loops of the host's in `root` by kernels.
void fuseScalarLoops(Operation *root, Grain grain, const TargetInfo &target);

/// A loop as a kernel of one row, which is left with the loop's assertions.
struct Translation {
  KernelOp kernel;
  /// What stands for the loop's results.
  Values results;
  /// Whether the arrays that the loop replaces keep their extents.
  Value fits;
  /// The handles of the flat arrays that stand for those which a turn fills.
  Values scratch;
};
/// Gives nothing if an old version of an array is needed, or if a turn fills an
/// array of its own extents.
std::optional<Translation> translateLoop(ArrayEmitter &e, Operation *loop);

/// Replaces the stages in `root` by plain loops, and its writes by updates.
void replaceStages(Operation *root);

/// Whether the turns of a loop in such a kernel can run in any order, if each
/// has the `scratch` arrays to itself.
bool hasIndependentTurns(scf::ForOp loop, ValueRange scratch);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_SCALARLOOPS_SCALARLOOPS_H
