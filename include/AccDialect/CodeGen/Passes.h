//===- Passes.h - From kernels to the LLVM dialect --------------*- C++ -*-===//

#ifndef ACCDIALECT_CODEGEN_PASSES_H
#define ACCDIALECT_CODEGEN_PASSES_H

#include "AccDialect/IR/Ops.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::accel {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "AccDialect/CodeGen/Passes.h.inc"

} // namespace mlir::accel

#endif // ACCDIALECT_CODEGEN_PASSES_H
