//===- Sharing.h - Which work of a kernel threads can share -----*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_SHARING_H
#define ACCDIALECT_ANALYSIS_SHARING_H

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// Whether threads can share a stage: it stands directly in a kernel or in a
/// shared loop stage, and its length is known on the host.
bool isSharedStage(Operation *op);
/// Those that run over elements, which leaves out the loop stages.
SmallVector<Operation *> getSharedStages(KernelOp kernel);
/// The only shared stage, if there is just one and it is a fold or a scan.
Operation *getSplittableStage(KernelOp kernel);
/// Emits, on the host, the length of the longest shared stage.
Int getLongestStage(Emitter &e, KernelOp kernel);
/// The functions whose first argument threads share out: those of the shared
/// stages, or else the kernel's body.
SmallVector<Region *> getSharedFunctions(KernelOp kernel);

/// Whether a kernel has updates, and each thread or block could combine them in
/// a private table first, as for a histogram.
bool canPrivatizeUpdates(KernelOp kernel);

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_SHARING_H
