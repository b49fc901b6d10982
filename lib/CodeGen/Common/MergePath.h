//===- MergePath.h - Equal shares of a segmented fold -----------*- C++ -*-===//
//
// Merging a row's elements with the ends of its segments gives a path of at
// most n + k steps (Merrill and Garland's merge-based decomposition). Cutting
// it into spans of equal length makes skew cost nothing.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CODEGEN_COMMON_MERGEPATH_H
#define ACC_LIB_CODEGEN_COMMON_MERGEPATH_H

#include "Stages.h"

namespace mlir::accel {

class MergePath {
public:
  /// For a row that has been emitted up to `op`.
  MergePath(Emitter &e, const Row &row, SegmentsOp op)
      : count(e, row.scope.lookupOrDefault(op.getCount())),
        length(e, row.scope.lookupOrDefault(op.getLength())), e(e), row(row),
        op(op), first(getBoundary(e.index(0))), last(getBoundary(count)) {}

  /// What the descriptor has for one of `count + 1` boundaries.
  Int readBoundary(Int number) const {
    return e(e.apply(SegmentsOp(op).getBoundary(), number, row.scope)[0]);
  }
  /// Where a segment starts. Those past the last start where it ends.
  Int getBoundary(Int segment) const {
    return readBoundary(segment.min(count)).clamp(0, length);
  }
  /// Whether one of the `count` segments ends within so many steps.
  Int hasEnded(Int segment, Int steps) const {
    Int end = getBoundary(segment + 1) - first;
    return end + segment < steps;
  }
  /// The position after so many steps, given how many segments have ended.
  Int getPosition(Int steps, Int ended) const {
    return (first + steps - ended).min(last).max(0);
  }
  /// The bounds of that number. A bad descriptor gives one within them too, so
  /// that spans from 0 to `count` take each segment, whose writer checks it.
  Int getFewestEnded(Int steps) const {
    return (steps - length).clamp(0, count);
  }
  Int getMostEnded(Int steps) const { return steps.min(count); }

  void finish(Int segment, const Partial &total) const {
    e.apply(SegmentsOp(op).getWriter(), join(segment, total.pack()), row.scope);
  }

  const Int count, length;

private:
  Emitter &e;
  const Row &row;
  SegmentsOp op;
  Int first, last;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_COMMON_MERGEPATH_H
