//===- InlinePtx.h - Instructions that NVVM has no op for -------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_LLVM_INLINEPTX_H
#define ACC_LIB_CODEGEN_LLVM_INLINEPTX_H

#include "mlir/IR/Operation.h"

namespace mlir::accel {

/// On a `gpu.module`, says that its chip has instructions for bf16.
inline constexpr StringLiteral kHasBFloat = "acc.bf16";
/// On an `nvvm.match.sync` of a whole warp, says that its keys are below 256.
inline constexpr StringLiteral kMatchesByte = "acc.byte";

void useInlinePtx(Operation *gpuModule);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_LLVM_INLINEPTX_H
