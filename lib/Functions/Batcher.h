//===- Batcher.h - Applies a function along a new first axis ----*- C++ -*-===//

#ifndef ACC_LIB_FUNCTIONS_BATCHER_H
#define ACC_LIB_FUNCTIONS_BATCHER_H

#include "Builder.h"

namespace mlir::accel {

/// Emits what stands for the op's results.
Values expandBatch(ArrayBuilder &e, VmapOp op);

} // namespace mlir::accel

#endif // ACC_LIB_FUNCTIONS_BATCHER_H
