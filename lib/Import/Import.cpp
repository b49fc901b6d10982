//===- Import.cpp - The passes that take linalg in ------------------------===//
//
// Consumers are converted before their producers, while a fill can still be
// seen for what it is, and an array that only gives a shape is then found
// unused.
//
//===----------------------------------------------------------------------===//

#include "Complex.h"

#include "AccDialect/Import/Passes.h"
#include "AccDialect/Transforms/Supported.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CONVERTLINALGTOACC
#define GEN_PASS_DEF_IMPORTPROGRAM
#include "AccDialect/Import/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;
using linalg::LinalgOp;

static void decompose(linalg::SoftmaxOp op) {
  if (op->getNumResults() == 0 || !isArrayType(op.getInput().getType()))
    return;
  OpBuilder builder(op);
  if (FailureOr<Values> results = op.decomposeOperation(builder);
      succeeded(results)) {
    op->replaceAllUsesWith(*results);
    op.erase();
  }
}

/// Converts the structured ops that it can, and those other ops on tensors that
/// are wanted.
static void importArrays(Operation *root,
                         function_ref<bool(Operation *)> isWanted) {
  root->walk(decompose);
  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (llvm::any_of(op->getResultTypes(), isArrayType))
      ops.push_back(op);
    return isa<LinalgOp, tensor::GenerateOp>(op) ? WalkResult::skip()
                                                 : WalkResult::advance();
  });
  for (Operation *op : llvm::reverse(ops)) {
    if (auto structured = dyn_cast<LinalgOp>(op)) {
      if (!findObstacle(structured).empty())
        continue;
      importStructured(structured);
    } else if (!(isa<tensor::EmptyOp>(op) && op->use_empty()) &&
               (!isWanted(op) || failed(importTensorOp(op)))) {
      continue;
    }
    op->erase();
  }
}

static bool isAccOp(Operation *op) {
  return op && isa_and_present<AccDialect>(op->getDialect());
}

/// Whether an op of a host's lies among those that acc takes.
static bool isAmongAccOps(Operation *op) {
  auto isFromOurs = [](Value operand) {
    auto structured = operand.getDefiningOp<LinalgOp>();
    return structured ? findObstacle(structured).empty()
                      : isAccOp(operand.getDefiningOp());
  };
  auto users = llvm::make_filter_range(op->getUsers(), [](Operation *user) {
    return !isa<tensor::DimOp>(user);
  });
  return llvm::any_of(op->getOperands(), isFromOurs) ||
         (!users.empty() && llvm::all_of(users, isAccOp));
}

static std::string explainRefusal(Operation *op) {
  if (auto structured = dyn_cast<LinalgOp>(op))
    return findObstacle(structured);
  auto constant = dyn_cast<arith::ConstantOp>(op);
  if (constant && isa<DenseResourceElementsAttr>(constant.getValue()) &&
      isArrayType(constant.getType()))
    return "the file lacks its resource, or has one of another size";
  return {};
}

namespace {
struct ConvertLinalgToAcc
    : accel::impl::ConvertLinalgToAccBase<ConvertLinalgToAcc> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<AccDialect, complex::ComplexDialect>();
  }

  void runOnOperation() override {
    importArrays(getOperation(), isAmongAccOps);
    getOperation()->walk<WalkOrder::PreOrder>([](Operation *op) {
      if (auto structured = dyn_cast<LinalgOp>(op))
        emitRemark(op->getLoc())
            << "'" << op->getName() << "' is not converted to acc, as "
            << findObstacle(structured);
      if (!isAccOp(op))
        return WalkResult::advance();
      importScalars(op);
      return WalkResult::skip();
    });
  }
};

struct ImportProgram : accel::impl::ImportProgramBase<ImportProgram> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<AccDialect, complex::ComplexDialect>();
  }

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (!holds(function, [](Operation *op) { return !isSupported(op); }))
      return markAllAnalysesPreserved();
    dropSigns(function);
    shortenIdioms(function);
    importArrays(function, [](Operation *) { return true; });
    importScalars(function);
    if (failed(splitComplex(function)) ||
        failed(checkSupported(function, explainRefusal)))
      signalPassFailure();
  }
};
} // namespace
