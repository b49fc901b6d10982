//===- Associativity.h - Whether an operator can be regrouped ---*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_ASSOCIATIVITY_H
#define ACCDIALECT_ANALYSIS_ASSOCIATIVITY_H

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// A set of numbers. Each holds those before it.
enum class Domain : uint8_t { Flags, Counts, NotNegative, NotNaN, Any };

/// For each field, the numbers on which threads that share the loop get its
/// result. Nothing if there are none.
std::optional<SmallVector<Domain>>
findAssociativeDomain(const CombiningLoop &loop);

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_ASSOCIATIVITY_H
