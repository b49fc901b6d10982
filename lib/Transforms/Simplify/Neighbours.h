//===- Neighbours.h - Index arithmetic that stays on an axis ----*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_SIMPLIFY_NEIGHBOURS_H
#define ACC_LIB_TRANSFORMS_SIMPLIFY_NEIGHBOURS_H

#include "mlir/IR/PatternMatch.h"

namespace mlir::accel {

/// On the `arith.addi` that ends the expansion of an `acc.mod`.
inline constexpr StringLiteral kModulo = "modulo";

void addNeighbourPatterns(RewritePatternSet &patterns);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_SIMPLIFY_NEIGHBOURS_H
