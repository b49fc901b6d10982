//===- EmitVariant.cpp - The code of one launch, alone --------------------===//

#include "Host.h"

#include "AccDialect/CodeGen/Passes.h"
#include "AccDialect/CodeGen/Plan.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace mlir::accel {
#define GEN_PASS_DEF_EMITVARIANT
#include "AccDialect/CodeGen/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

namespace {
struct EmitVariant : accel::impl::EmitVariantBase<EmitVariant> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<AccDialect, cf::ControlFlowDialect, gpu::GPUDialect,
                    LLVM::LLVMDialect, NVVM::NVVMDialect>();
  }

  VariantOp findVariant() {
    VariantOp found;
    getOperation().walk([&](VariantOp op) {
      if (isKernelOf(kernel, op.getLabel()))
        found = op;
    });
    if (!found)
      getOperation().emitError("no variant has the kernel '") << kernel << "'";
    return found;
  }

  void runOnOperation() override {
    VariantOp variant = findVariant();
    FailureOr<Program> program = Program::open(getOperation(), chip, tuning);
    if (!variant || failed(program) || failed(emitAlone(*program, variant)))
      return signalPassFailure();
    for (Operation &op : llvm::make_early_inc_range(getOperation())) {
      // A task calls a function whose name is its own with a suffix.
      auto symbol = dyn_cast<SymbolOpInterface>(op);
      if (!symbol || (!symbol.isDeclaration() &&
                      symbol.getName().split('.').first != kernel))
        op.erase();
    }
  }
};
} // namespace
