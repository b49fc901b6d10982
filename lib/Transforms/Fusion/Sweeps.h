//===- Sweeps.h - A loop that leaves each column to itself ------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_SWEEPS_H
#define ACC_LIB_TRANSFORMS_FUSION_SWEEPS_H

#include "Kernels.h"

namespace mlir::accel {

/// Adds a fast path of one kernel, if the loop's body is elementwise kernels in
/// which no index meets the elements of another.
void fuseSweep(scf::ForOp loop);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_SWEEPS_H
