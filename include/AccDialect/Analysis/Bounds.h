//===- Bounds.h - Proofs that an index is in bounds -------------*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_BOUNDS_H
#define ACCDIALECT_ANALYSIS_BOUNDS_H

#include "mlir/IR/Value.h"

namespace mlir::accel {

/// Whether `0 <= index < extent` wherever `index` is defined, given that
/// `extent` is one of an array.
bool isProvenInBounds(Value index, Value extent);

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_BOUNDS_H
