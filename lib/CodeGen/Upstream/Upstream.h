//===- Upstream.h - From acc's ops to upstream's ----------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_UPSTREAM_UPSTREAM_H
#define ACC_LIB_CODEGEN_UPSTREAM_UPSTREAM_H

#include "AccDialect/IR/ArrayEmitter.h"
#include "mlir/IR/Dominance.h"

namespace mlir::accel {

/// What is known of arrays' extents. It needs an array's producer as acc has
/// it, so consumers are converted first.
class Shapes {
public:
  /// Whether an axis is known to have an extent where `user` stands.
  bool hasExtent(Value array, unsigned axis, Value extent, Operation *user);
  /// The index of an offset into an array.
  Values locate(ArrayEmitter &e, Value array, Value offset, Operation *user);

private:
  DominanceInfo dominance;
};

/// A `tensor.empty`.
Value createEmpty(Emitter &e, Type type, ValueRange extents);

/// Replaces each stage, update and guard in `root` by plain loops and branches.
void expandStages(Operation *root);

/// These return what replaces the results. The reads must be `tensor.extract`s.
Values convertToLinalg(DelayOp op, Shapes &shapes);
Values convertToLoops(KernelOp op, Shapes &shapes);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_UPSTREAM_UPSTREAM_H
