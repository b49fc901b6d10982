//===- Passes.h - From ops on arrays to kernels -----------------*- C++ -*-===//

#ifndef ACCDIALECT_TRANSFORMS_PASSES_H
#define ACCDIALECT_TRANSFORMS_PASSES_H

#include "AccDialect/IR/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::accel {

/// The deepest that regions and calls may nest, taken together.
inline constexpr int64_t kMaxNesting = 64;
/// The most ops that a function may have once its calls are inlined.
inline constexpr int64_t kMaxOps = 1'000'000;

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "AccDialect/Transforms/Passes.h.inc"

} // namespace mlir::accel

#endif // ACCDIALECT_TRANSFORMS_PASSES_H
