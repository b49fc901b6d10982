//===- Passes.h - Passes for other compilers --------------------*- C++ -*-===//

#ifndef ACCDIALECT_IMPORT_PASSES_H
#define ACCDIALECT_IMPORT_PASSES_H

#include "AccDialect/acc.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::accel {

/// A module pass that runs `pipeline` on the islands of acc ops, as if each
/// were a program, and puts what comes out in their place. The pipeline must
/// keep each function's type, so it can go as far as fusion.
std::unique_ptr<Pass> createOnIslands(OpPassManager pipeline);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "AccDialect/Import/Passes.h.inc"

} // namespace mlir::accel

#endif // ACCDIALECT_IMPORT_PASSES_H
