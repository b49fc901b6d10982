//===- Inlining.h - What upstream's inliner may move ------------*- C++ -*-===//

#ifndef ACC_LIB_IR_INLINING_H
#define ACC_LIB_IR_INLINING_H

#include "AccDialect/IR/Ops.h"
#include "mlir/Transforms/InliningUtils.h"

namespace mlir::accel {

/// Anything can be inlined, except the host's work into a scalar function.
struct AccInlinerInterface : DialectInlinerInterface {
  explicit AccInlinerInterface(Dialect *dialect)
      : DialectInlinerInterface(dialect) {}

  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const override {
    return true;
  }

  bool isLegalToInline(Operation *op, Region *destination, bool,
                       IRMapping &) const override {
    Operation *owner = destination->getParentOp();
    bool isScalarFunction = isArrayOp(owner) || getEnclosingArrayOp(owner);
    return !isScalarFunction || !(isArrayOp(op) || isa<AssertOp, AllocOp>(op));
  }

private:
  static bool isArrayOp(Operation *op) {
    return isCollective(op) || isa<DelayOp, KernelOp>(op);
  }
};

} // namespace mlir::accel

#endif // ACC_LIB_IR_INLINING_H
