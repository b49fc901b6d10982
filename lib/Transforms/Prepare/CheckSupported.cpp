//===- CheckSupported.cpp - Refuse what the back ends cannot compile ------===//

#include "AccDialect/Transforms/Passes.h"
#include "AccDialect/Transforms/Supported.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CHECKSUPPORTED
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

namespace {
/// Judges one op, without what its regions hold.
struct Checker {
  LogicalResult check() const;
  LogicalResult checkKind() const;
  LogicalResult checkTypes(TypeRange types) const;
  LogicalResult checkSignature(func::FuncOp function) const;
  LogicalResult checkArrayResult() const;

  InFlightDiagnostic complain() const {
    InFlightDiagnostic error = emitError(op->getLoc());
    if (isQuiet)
      error.abandon();
    return error;
  }
  InFlightDiagnostic refuse() const {
    return complain() << "'" << op->getName() << "' ";
  }

  Operation *op;
  bool isQuiet = false;
};
} // namespace

static bool isScalarOp(Operation *op) {
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
      op->getDialect());
}

LogicalResult Checker::checkKind() const {
  if (isa<RetainOp, ReleaseOp, VariantOp, QueryOp, IsAlignedOp, KnownOp,
          LibraryFftOp>(op))
    return refuse() << "is placed by the compiler, and cannot be an input";
  if (auto truncation = dyn_cast<arith::TruncFOp>(op);
      truncation && truncation.getRoundingmode())
    return refuse() << "is supported only without a rounding mode";
  if (isa<arith::ScalingExtFOp, arith::ScalingTruncFOp>(op))
    return refuse() << "is not supported";
  if (isScalarOp(op) || isa_and_present<AccDialect>(op->getDialect()) ||
      isCollective(op) ||
      isa<func::FuncOp, func::CallOp, func::ReturnOp, scf::IfOp, scf::ForOp,
          scf::WhileOp, scf::ConditionOp, scf::YieldOp, tensor::CastOp,
          tensor::DimOp, tensor::ExtractOp, tensor::YieldOp,
          affine::AffineLinearizeIndexOp, affine::AffineDelinearizeIndexOp>(op))
    return success();
  return refuse() << "is not supported";
}

static bool isTooLarge(Type type) {
  uint64_t count = 1;
  if (auto array = dyn_cast<RankedTensorType>(type))
    for (int64_t extent : array.getShape())
      count = llvm::SaturatingMultiply<uint64_t>(count,
                                                 std::max<int64_t>(extent, 1));
  return count > kMaxElements;
}

LogicalResult Checker::checkTypes(TypeRange types) const {
  if (auto large = llvm::find_if(types, isTooLarge); large != types.end())
    return refuse() << "has the type " << *large
                    << ", past the limit of 2^48 elements";
  for (Type type : types)
    if ((!isElementType(type) && !isArrayType(type) && !isa<OutType>(type)) ||
        isa<ComplexType>(getElementTypeOrSelf(type)))
      return refuse()
             << "has the unsupported type " << type
             << "; elements are i1, i8 to i64, index, f16, bf16, "
                "f32, f64 or complex, and arrays are tensors of rank 0 to "
             << kMaxRank;
  return success();
}

LogicalResult Checker::checkSignature(func::FuncOp function) const {
  FunctionType type = function.getFunctionType();
  if (failed(checkTypes(type.getInputs())) ||
      failed(checkTypes(type.getResults())))
    return failure();
  bool isScalar = llvm::all_of(type.getInputs(), isElementType) &&
                  llvm::all_of(type.getResults(), isElementType);
  if (function.isExternal() && (!isScalar || type.getNumResults() != 1))
    return complain() << "a function with no body must take "
                         "scalars and return one; for arrays, "
                         "use "
                      << ForeignOp::getOperationName();
  return success();
}

/// Checks an op that gives an array.
LogicalResult Checker::checkArrayResult() const {
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    if (!isa<DenseIntOrFPElementsAttr>(constant.getValue()))
      return refuse() << "must give an array as dense<…>";
    return success();
  }
  bool picksArray =
      isa<arith::SelectOp>(op) && isElementType(op->getOperand(0).getType());
  if (isScalarOp(op) && !picksArray)
    return refuse() << "works on scalars only; apply it with "
                    << MapOp::getOperationName();
  if (isa_and_present<DelayOp, KernelOp>(getEnclosingArrayOp(op)) ||
      (isa<DelayOp, KernelOp, AllocOp>(op) && getEnclosingArrayOp(op)))
    return refuse() << "cannot give an array inside a scalar function";
  return success();
}

LogicalResult Checker::check() const {
  if (failed(checkTypes(op->getResultTypes())) || failed(checkKind()))
    return failure();
  if (auto function = dyn_cast<func::FuncOp>(op))
    return checkSignature(function);
  // Inlining may have put it in a kernel.
  if (op->hasTrait<Collective>())
    return isQuiet ? success() : verifyCollective(op);
  if (auto assertion = dyn_cast<AssertOp>(op))
    return isQuiet ? success() : assertion.verify();
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    int64_t axis = dim.getConstantIndex().value_or(-1);
    int64_t rank = getArrayType(dim.getSource()).getRank();
    if (axis < 0 || axis >= rank)
      return refuse() << "expects a constant axis below the rank, " << rank;
  }
  if (llvm::any_of(op->getResultTypes(), isArrayType))
    return checkArrayResult();
  return success();
}

bool accel::isSupported(Operation *op) {
  Checker checker{.op = op, .isQuiet = true};
  return succeeded(checker.checkTypes(op->getOperandTypes())) &&
         succeeded(checker.check());
}

LogicalResult
accel::checkSupported(Operation *root,
                      function_ref<std::string(Operation *)> findObstacle) {
  bool isRefused = false;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    Checker checker{op};
    std::string obstacle = findObstacle ? findObstacle(op) : "";
    if (!obstacle.empty())
      checker.refuse() << "is not supported, as " << obstacle;
    else if (succeeded(checker.check()))
      return WalkResult::advance();
    isRefused = true;
    return op == root ? WalkResult::advance() : WalkResult::skip();
  });
  return failure(isRefused);
}

namespace {
struct CheckSupported : accel::impl::CheckSupportedBase<CheckSupported> {
  void runOnOperation() override {
    if (failed(checkSupported(getOperation())))
      signalPassFailure();
  }
};
} // namespace
