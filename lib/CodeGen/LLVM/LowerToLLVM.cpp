//===- LowerToLLVM.cpp - Host and device code to the LLVM dialect ---------===//

#include "InlinePtx.h"

#include "AccDialect/CodeGen/Passes.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::accel {
#define GEN_PASS_DEF_LOWERTOLLVM
#include "AccDialect/CodeGen/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// A host function's assertions say where it returns if the call has failed.
static void lowerEarlyReturns(func::FuncOp function) {
  SmallVector<cf::AssertOp> assertions(function.getOps<cf::AssertOp>());
  if (assertions.empty())
    return;
  OpBuilder b(function.getContext());
  Block *exit = b.createBlock(&function.getBody());
  func::ReturnOp::create(b, function.getLoc());
  // From the end, so that each op moves to a new block once.
  for (cf::AssertOp assertion : llvm::reverse(assertions)) {
    Block *head = assertion->getBlock();
    Block *rest = head->splitBlock(assertion);
    b.setInsertionPointToEnd(head);
    cf::CondBranchOp::create(b, assertion.getLoc(), assertion.getArg(), rest,
                             exit);
    assertion.erase();
  }
}

/// Calls libm for what LLVM has no intrinsic for, or only a rough expansion.
static LogicalResult callLibm(ArrayRef<Operation *> functions,
                              MLIRContext *context) {
  ConversionTarget target(*context);
  target.markUnknownOpDynamicallyLegal([](Operation *) { return true; });
  target
      .addIllegalOp<math::AcoshOp, math::AsinhOp, math::AtanhOp, math::CbrtOp,
                    math::ErfOp, math::ErfcOp, math::ExpM1Op, math::Log1pOp>();
  RewritePatternSet patterns(context);
  populateMathToLibmConversionPatterns(patterns);
  return applyPartialConversion(functions, target, std::move(patterns));
}

/// Converts scalar code, and whatever else the patterns take.
static LogicalResult convert(ArrayRef<Operation *> roots,
                             LLVMTypeConverter &converter,
                             const ConversionTarget &target,
                             RewritePatternSet patterns) {
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateMathToLLVMConversionPatterns(converter, patterns);
  ConversionConfig config;
  config.allowPatternRollback = false;
  return applyFullConversion(roots, target, std::move(patterns), config);
}

static LogicalResult lowerHostCode(ModuleOp module) {
  MLIRContext *context = module.getContext();
  auto getFunctions = [&] {
    return llvm::to_vector_of<Operation *>(module.getOps<func::FuncOp>());
  };
  llvm::for_each(module.getOps<func::FuncOp>(), lowerEarlyReturns);
  if (failed(callLibm(getFunctions(), context)))
    return failure();

  LLVMTypeConverter converter(context);
  converter.addConversion(
      [&](RankedTensorType) { return LLVM::LLVMPointerType::get(context); });
  return convert(getFunctions(), converter, LLVMConversionTarget(*context),
                 RewritePatternSet(context));
}

static LogicalResult lowerDeviceCode(ModuleOp module) {
  auto kernels =
      llvm::to_vector_of<Operation *>(module.getOps<gpu::GPUModuleOp>());
  if (kernels.empty())
    return success();
  llvm::for_each(kernels, useInlinePtx);
  MLIRContext *context = module.getContext();
  LLVMTypeConverter converter(context);
  configureGpuToNVVMTypeConverter(converter);
  LLVMConversionTarget target(*context);
  configureGpuToNVVMConversionLegality(target);
  RewritePatternSet patterns(context);
  // These include the calls of libdevice, which are to beat LLVM's intrinsics.
  populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/10);
  return convert(kernels, converter, target, std::move(patterns));
}

namespace {
struct LowerToLLVM : accel::impl::LowerToLLVMBase<LowerToLLVM> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<cf::ControlFlowDialect, LLVM::LLVMDialect>();
  }

  void runOnOperation() override {
    if (failed(lowerDeviceCode(getOperation())) ||
        failed(lowerHostCode(getOperation())))
      signalPassFailure();
  }
};
} // namespace
