//===- Supported.h - What the back ends can compile -------------*- C++ -*-===//

#ifndef ACCDIALECT_TRANSFORMS_SUPPORTED_H
#define ACCDIALECT_TRANSFORMS_SUPPORTED_H

#include "mlir/IR/Operation.h"

namespace mlir::accel {

/// Whether a program may hold this op and its operands. Says nothing of what
/// its regions hold, or of the functions that it calls.
bool isSupported(Operation *op);
/// Reports each op in `root` that a program may not hold, but not what is in
/// such an op. `findObstacle` may give a better reason.
LogicalResult
checkSupported(Operation *root,
               function_ref<std::string(Operation *)> findObstacle = {});

/// Marks each operator that threads may not regroup, as `--acc-probe-operators`
/// does.
void probeOperators(Operation *root);

} // namespace mlir::accel

#endif // ACCDIALECT_TRANSFORMS_SUPPORTED_H
