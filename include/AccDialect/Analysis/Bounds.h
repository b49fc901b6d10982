//===- Bounds.h - Proofs that an index is in bounds -------------*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_BOUNDS_H
#define ACCDIALECT_ANALYSIS_BOUNDS_H

#include "mlir/IR/Value.h"

namespace mlir::accel {

/// Whether `0 <= index < extent` wherever `index` is defined, given that
/// `extent` is one of an array.
bool isProvenInBounds(Value index, Value extent);

/// A value that sums and differences of indices come to, as `n - (n - i)` does
/// to `i`; or null.
Value cancelIndexTerms(Value index);

/// How much greater one index is than another, if that is a constant.
std::optional<int64_t> getDistance(Value from, Value to);

/// Whether `size` falls short of `extent` by no more than a stencil's border.
bool isNearlyAll(Value size, Value extent);

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_BOUNDS_H
