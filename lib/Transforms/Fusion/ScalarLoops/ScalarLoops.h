//===- ScalarLoops.h - Loops over single elements, as kernels ---*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_SCALARLOOPS_SCALARLOOPS_H
#define ACC_LIB_TRANSFORMS_FUSION_SCALARLOOPS_SCALARLOOPS_H

#include "Transforms/Fusion/Kernels.h"

namespace mlir::accel {

/// Replaces the host's loops in `root` that read and update one element at a
/// time.
void fuseScalarLoops(Operation *root, const TargetInfo &target);

/// Emits a kernel of one row that runs such a loop, and gives what stands for
/// the loop's results. Gives nothing if an array is not updated in place. The
/// kernel is left with the loop's assertions.
std::optional<Values> translateLoop(ArrayEmitter &e, Operation *loop,
                                    KernelOp &kernel);

/// Whether the turns of a loop in such a kernel can run in any order.
bool hasIndependentTurns(scf::ForOp loop);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_SCALARLOOPS_SCALARLOOPS_H
