//===- LowerHostToLLVM.cpp - Host code to the LLVM dialect ----------------===//

#include "AccDialect/Conversion/Passes.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::accel {
#define GEN_PASS_DEF_LOWERHOSTTOLLVM
#include "AccDialect/Conversion/Passes.h.inc"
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
  exit->moveBefore(&function.getBody(), function.getBody().end());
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

namespace {
struct LowerHostToLLVM : accel::impl::LowerHostToLLVMBase<LowerHostToLLVM> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<cf::ControlFlowDialect, LLVM::LLVMDialect>();
  }

  SmallVector<Operation *> getFunctions() {
    return llvm::to_vector_of<Operation *>(
        getOperation().getOps<func::FuncOp>());
  }

  void runOnOperation() override {
    MLIRContext *context = &getContext();
    llvm::for_each(getOperation().getOps<func::FuncOp>(), lowerEarlyReturns);
    if (failed(callLibm(getFunctions(), context)))
      return signalPassFailure();

    LLVMTypeConverter converter(context);
    converter.addConversion(
        [&](RankedTensorType) { return LLVM::LLVMPointerType::get(context); });
    RewritePatternSet patterns(context);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    populateFuncToLLVMConversionPatterns(converter, patterns);
    populateMathToLLVMConversionPatterns(converter, patterns);
    ConversionConfig config;
    config.allowPatternRollback = false;
    if (failed(applyFullConversion(getFunctions(),
                                   LLVMConversionTarget(*context),
                                   std::move(patterns), config)))
      signalPassFailure();
  }
};
} // namespace
