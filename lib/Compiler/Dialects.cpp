//===- Dialects.cpp - The dialects on the way down ------------------------===//

#include "AccDialect/Compiler/Pipelines.h"
#include "AccDialect/IR/Ops.h"
#include "AccDialect/Registration.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

using namespace mlir;

void accel::registerDialects(DialectRegistry &registry) {
  registry.insert<AccDialect, affine::AffineDialect, arith::ArithDialect,
                  cf::ControlFlowDialect, func::FuncDialect, gpu::GPUDialect,
                  LLVM::LLVMDialect, math::MathDialect, NVVM::NVVMDialect,
                  scf::SCFDialect, tensor::TensorDialect>();

  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

llvm::Error accel::registerAccDialect(DialectRegistry &registry) {
  // A registry tells whose a name is only by making the dialect.
  StringRef name = AccDialect::getDialectNamespace();
  if (DialectAllocatorFunctionRef allocate =
          registry.getDialectAllocator(name)) {
    MLIRContext scratch(MLIRContext::Threading::DISABLED);
    if (!isa_and_present<AccDialect>(allocate(&scratch)))
      return llvm::createStringError(
          "another dialect is registered as '" + name +
          "', as upstream's OpenACC is by registerAllDialects; leave that one "
          "out, or build "
          "acc with -DACC_DIALECT_NAME=accel");
  }
  registerDialects(registry);
  return llvm::Error::success();
}
