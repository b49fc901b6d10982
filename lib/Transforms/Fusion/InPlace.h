//===- InPlace.h - Updates that read what they replace ----------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_INPLACE_H
#define ACC_LIB_TRANSFORMS_FUSION_INPLACE_H

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// If a kernel stores to elements of an array what earlier kernels computed
/// from those very elements, as in `x[a:b] += y`, takes those kernels in.
void updateInPlace(KernelOp kernel);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_INPLACE_H
