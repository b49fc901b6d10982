//===- Passes.h - From kernels to the LLVM dialect --------------*- C++ -*-===//

#ifndef ACCDIALECT_CONVERSION_PASSES_H
#define ACCDIALECT_CONVERSION_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::accel {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "AccDialect/Conversion/Passes.h.inc"

} // namespace mlir::accel

#endif // ACCDIALECT_CONVERSION_PASSES_H
