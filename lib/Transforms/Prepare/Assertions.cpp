//===- Assertions.cpp - Assertions in scalar code -------------------------===//

#include "Assertions.h"

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/IR/Ops.h"

using namespace mlir;
using namespace mlir::accel;

static void guardRest(AssertOp op) {
  Block &block = *op->getBlock();
  Operation *end = block.getTerminator();
  Emitter e(op);
  // A guard has at least one result.
  Values values = end->getNumOperands() ? Values(end->getOperands())
                                        : Values{op.getCondition()};
  auto guard =
      GuardOp::create(e, ValueRange(values).getTypes(), op.getCondition(),
                      op.getFault(), op.getMessage(), op.getValues());
  Block *body = e.createBlock(&guard.getBody());
  body->getOperations().splice(body->end(), block.getOperations(),
                               std::next(op->getIterator()),
                               end->getIterator());
  YieldOp::create(e, values);
  end->setOperands(guard.getResults().take_front(end->getNumOperands()));
  op.erase();
}

void accel::turnAssertionsIntoGuards(Operation *root) {
  SmallVector<AssertOp> assertions;
  root->walk([&](AssertOp op) { assertions.push_back(op); });
  llvm::for_each(llvm::reverse(assertions), guardRest);
}
