//===- Constants.cpp - Integers that follow from known extents ------------===//

#include "AccDialect/Analysis/Constants.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::accel;

static bool isIntegerArithmetic(Operation *op) {
  return op && op->getNumResults() == 1 &&
         op->getResult(0).getType().isIntOrIndex() &&
         (isa<KnownOp>(op) ||
          isa_and_present<arith::ArithDialect, math::MathDialect>(
              op->getDialect()));
}

/// Upstream's folders may rewrite an op in place, so they get a copy.
IntegerAttr Constants::fold(Operation *op) {
  if (auto bound = dyn_cast<KnownOp>(op))
    return IntegerAttr::get(bound.getType(), bound.getValue());
  OwningOpRef<Operation *> copy(op->clone());
  SmallVector<OpFoldResult, 1> results;
  // The first attempt may only move a constant to the right.
  for (int attempt = 0; attempt < 2 && results.empty(); ++attempt) {
    auto operands = llvm::map_to_vector(
        copy.get()->getOperands(),
        [&](Value operand) -> Attribute { return known.lookup(operand); });
    if (failed(copy.get()->fold(operands, results)))
      break;
  }
  if (results.empty())
    return nullptr;
  if (auto same = dyn_cast<Value>(results[0]))
    return known.lookup(same);
  return dyn_cast<IntegerAttr>(cast<Attribute>(results[0]));
}

IntegerAttr Constants::get(Value value) {
  // A depth-first search with its own stack, as a chain can be very long.
  SmallVector<Value> pending{value};
  while (!pending.empty()) {
    Value next = pending.back();
    Operation *op = next.getDefiningOp();
    if (known.contains(next) || !isIntegerArithmetic(op)) {
      known.try_emplace(pending.pop_back_val());
      continue;
    }
    llvm::copy_if(op->getOperands(), std::back_inserter(pending),
                  [&](Value operand) { return !known.contains(operand); });
    if (pending.back() == next) {
      IntegerAttr constant = fold(op);
      known[next] = constant;
    }
  }
  return known.lookup(value);
}

std::optional<bool> Constants::holds(Value condition) {
  IntegerAttr constant = get(condition);
  return constant ? std::optional(!constant.getValue().isZero()) : std::nullopt;
}
