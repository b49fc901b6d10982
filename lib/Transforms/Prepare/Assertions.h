//===- Assertions.h - Assertions in scalar code -----------------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_PREPARE_ASSERTIONS_H
#define ACC_LIB_TRANSFORMS_PREPARE_ASSERTIONS_H

#include "mlir/IR/Operation.h"

namespace mlir::accel {

/// Has each `acc.assert` in `root` guard the rest of its block, which must hold
/// only scalar code.
void turnAssertionsIntoGuards(Operation *root);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_PREPARE_ASSERTIONS_H
