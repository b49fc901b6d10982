//===- Axes.h - Choosing the axes of a kernel -------------------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_AXES_H
#define ACC_LIB_TRANSFORMS_FUSION_AXES_H

#include "Kernels.h"

namespace mlir::accel {

/// The indices at an offset. If that was made with other extents, the axes on
/// which the two agree still cancel.
Values splitOffset(ArrayEmitter &e, Value offset, ValueRange extents);

/// Makes one split of two, where the second takes an index of the first.
void joinSplits(Operation *root);

/// Gives an elementwise kernel other extents of the same product.
void reshapeKernel(KernelOp kernel, ValueRange extents);

/// Takes away a kernel's first axis, whose extent is 1.
void dropFirstAxis(KernelOp kernel);

/// Has the rows of a kernel with stages, and the positions of its commutative
/// folds, go through memory in order.
void orderAxes(KernelOp kernel);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_AXES_H
