//===- Inlining.h - What upstream's inliner may move ------------*- C++ -*-===//

#ifndef ACC_LIB_IR_INLINING_H
#define ACC_LIB_IR_INLINING_H

#include "AccDialect/IR/Ops.h"
#include "mlir/Transforms/InliningUtils.h"

namespace mlir::accel {

/// Anything can be inlined, except the host's work into a kernel.
struct AccInlinerInterface : DialectInlinerInterface {
  explicit AccInlinerInterface(Dialect *dialect)
      : DialectInlinerInterface(dialect) {}

  bool isLegalToInline(Region *, Region *, bool, IRMapping &) const override {
    return true;
  }

  bool isLegalToInline(Operation *op, Region *destination, bool,
                       IRMapping &) const override {
    Operation *owner = destination->getParentOp();
    if (!isa<DelayOp, KernelOp>(owner) && !isCollective(owner))
      owner = getEnclosingArrayOp(owner);
    if (isa<DelayOp, KernelOp, AllocOp>(op))
      return !owner;
    return !isa_and_present<DelayOp, KernelOp>(owner) ||
           !(isCollective(op) || isa<AssertOp>(op));
  }
};

} // namespace mlir::accel

#endif // ACC_LIB_IR_INLINING_H
