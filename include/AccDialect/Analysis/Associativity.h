//===- Associativity.h - Whether an operator can be regrouped ---*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_ASSOCIATIVITY_H
#define ACCDIALECT_ANALYSIS_ASSOCIATIVITY_H

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// A set of numbers. Each holds those before it.
enum class Domain : uint8_t { Flags, Counts, NotNegative, NotNaN, Any };

/// A loop `total = combiner(total, element)`.
struct Reduction {
  Region &combiner;
  ValueRange arrays;
  /// The first total, if any: scalars, or arrays with one in each element.
  ValueRange init;
  /// Whether the combiner takes the total last.
  bool isFlipped = false;
  /// Whether threads would also change the order of the elements.
  bool isUnordered = false;
};

/// For each field, the numbers on which threads that share the loop get its
/// result. Nothing if there are none.
std::optional<SmallVector<Domain>> findAssociativeDomain(const Reduction &loop);

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_ASSOCIATIVITY_H
