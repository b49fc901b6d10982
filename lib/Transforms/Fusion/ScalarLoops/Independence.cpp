//===- Independence.cpp - Turns that share no element ---------------------===//

#include "ScalarLoops.h"

#include "AccDialect/Analysis/Bounds.h"

using namespace mlir;
using namespace mlir::accel;

/// Whether an index is another in each turn, and the same throughout one.
static bool followsCounter(Value index, scf::ForOp loop) {
  if (index == loop.getInductionVar())
    return true;
  Operation *op = index.getDefiningOp();
  if (!isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return false;
  Value moving = op->getOperand(0);
  Value fixed = op->getOperand(1);
  if (loop.isDefinedOutsideOfLoop(moving))
    std::swap(moving, fixed);
  constexpr int64_t kMostStep = 1 << 14;
  int64_t step =
      isa<arith::MulIOp>(op) ? getConstantIntValue(fixed).value_or(0) : 1;
  return step != 0 && step > -kMostStep && step < kMostStep &&
         loop.isDefinedOutsideOfLoop(fixed) && followsCounter(moving, loop);
}

/// Whether on some axis all these offsets have one index, which follows the
/// counter.
static bool areApart(ValueRange offsets, scf::ForOp loop) {
  auto getStrides = [](Value offset) {
    auto op = offset.getDefiningOp<LinearizeOp>();
    return op ? ValueRange(op.getExtents().drop_front()) : ValueRange();
  };
  Values first = getIndices(offsets[0]);
  ValueRange strides = getStrides(offsets[0]);
  if (!llvm::all_of(
          strides,
          [&](Value each) { return loop.isDefinedOutsideOfLoop(each); }) ||
      !llvm::all_of(offsets, [&](Value offset) {
        return haveSameExtents(getStrides(offset), strides);
      }))
    return false;
  return llvm::any_of(llvm::seq(first.size()), [&](size_t axis) {
    return followsCounter(first[axis], loop) &&
           llvm::all_of(offsets, [&](Value offset) {
             return getDistance(first[axis], getIndices(offset)[axis]) == 0;
           });
  });
}

bool accel::hasIndependentTurns(scf::ForOp loop, ValueRange scratch) {
  if (loop.getNumResults() > 0 || !isOneInteger(loop.getStep()))
    return false;
  DenseMap<Value, Values> offsets;
  loop.walk([&](UpdateOp store) {
    offsets[store.getOuts()[0]].push_back(store.getOffset());
  });
  loop.walk([&](ReloadOp load) {
    if (offsets.contains(load.getOut()))
      offsets[load.getOut()].push_back(load.getOffset());
  });
  for (Value out : scratch)
    if (llvm::all_of(out.getUsers(),
                     [&](Operation *user) { return loop->isAncestor(user); }))
      offsets.erase(out);
  return !offsets.empty() &&
         llvm::all_of(offsets.values(),
                      [&](const Values &each) { return areApart(each, loop); });
}
