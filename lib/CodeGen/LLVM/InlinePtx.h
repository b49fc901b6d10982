//===- InlinePtx.h - Instructions that NVVM has no op for -------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_LLVM_INLINEPTX_H
#define ACC_LIB_CODEGEN_LLVM_INLINEPTX_H

#include "mlir/IR/Operation.h"

namespace mlir::accel {

void useInlinePtx(Operation *gpuModule);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_LLVM_INLINEPTX_H
