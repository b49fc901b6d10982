//===- FuseArrays.cpp - Decide which arrays are stored --------------------===//

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Transforms/Passes.h"

namespace mlir::accel {
#define GEN_PASS_DEF_FUSEARRAYS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

static bool hasStage(Operation *op) {
  return op
      ->walk([](Operation *each) {
        return isStage(each) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

namespace {
struct FuseArrays : accel::impl::FuseArraysBase<FuseArrays> {
  using Base::Base;
  void runOnOperation() override {
    SmallVector<DelayOp> delays;
    getOperation().walk([&](DelayOp op) { delays.push_back(op); });
    for (DelayOp op : llvm::reverse(delays)) {
      auto read =
          op->hasOneUse() ? dyn_cast<ReadOp>(*op->user_begin()) : nullptr;
      if (fuse && read && getEnclosingArrayOp(read) && !hasStage(op) &&
          readsEachElementOnce(read, read->getBlock())) {
        ArrayEmitter e(read);
        Values v = e.apply(op.getBody(),
                           e.delinearize(read.getOffset(), op.getExtents()));
        read.replaceAllUsesWith(
            v[cast<OpResult>(read.getArray()).getResultNumber()]);
        read.erase();
      } else {
        ArrayEmitter e(op);
        op->replaceAllUsesWith(
            e.kernel(op.getExtents(),
                     e.allocate(op.getResultTypes(), op.getExtents(), "x"),
                     [&](ValueRange index, ValueRange outs) {
                       Values v = e.apply(op.getBody(), index);
                       e.write(v, outs, e.linearize(index, op.getExtents()));
                     })
                .getResults());
      }
      op.erase();
    }
    getOperation().walk([&](ComputeOp op) {
      op->replaceAllUsesWith(op.getArrays());
      op.erase();
    });
  }
};
} // namespace
