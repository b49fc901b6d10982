//===- Marks.h - What a location says about an op ---------------*- C++ -*-===//

#ifndef ACCDIALECT_IR_MARKS_H
#define ACCDIALECT_IR_MARKS_H

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Location.h"

namespace mlir::accel {

/// These name the ops that pull cotangents back, and the arrays in which a loop
/// keeps its states for them.
inline constexpr StringLiteral kGradientMark = "gradient";
inline constexpr StringLiteral kStatesMark = "states";

inline bool hasMark(Location loc, StringRef mark) {
  return loc
      ->walk([&](Location each) {
        auto named = dyn_cast<NameLoc>(each);
        return named && named.getName() == mark ? WalkResult::interrupt()
                                                : WalkResult::advance();
      })
      .wasInterrupted();
}

} // namespace mlir::accel

#endif // ACCDIALECT_IR_MARKS_H
