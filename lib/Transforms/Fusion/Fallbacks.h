//===- Fallbacks.h - Several passes, where one would be slower --*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_FALLBACKS_H
#define ACC_LIB_TRANSFORMS_FUSION_FALLBACKS_H

#include "Kernels.h"

namespace mlir::accel {

/// Moves a stage to a kernel of its own, ahead of the one it was in, which then
/// reads its results from memory.
void extractStage(Operation *stage);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_FALLBACKS_H
