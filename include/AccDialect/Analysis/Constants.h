//===- Constants.h - Integers that follow from known extents ----*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_CONSTANTS_H
#define ACCDIALECT_ANALYSIS_CONSTANTS_H

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// Evaluates the host's integer arithmetic as far as it depends on constants,
/// on `acc.known` and on what is assumed. It adds no op and removes none.
class Constants {
public:
  void assume(Value value, IntegerAttr constant) { known[value] = constant; }
  /// Null if the value is not known.
  IntegerAttr get(Value value);
  /// Whether a condition holds, if that is known.
  std::optional<bool> holds(Value condition);

private:
  IntegerAttr fold(Operation *op);

  DenseMap<Value, IntegerAttr> known;
};

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_CONSTANTS_H
