//===- FunctionOps.cpp - Derivatives and batches of functions -------------===//

#include "IR/Verification.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::accel;

static bool isDifferentiable(Type type) {
  return isa<FloatType, ComplexType>(getElementTypeOrSelf(type));
}

static bool areAlike(TypeRange left, TypeRange right) {
  return llvm::equal(left, right, [](Type a, Type b) {
    return getElementTypeOrSelf(a) == getElementTypeOrSelf(b) &&
           succeeded(verifyCompatibleShape(a, b));
  });
}

static FailureOr<SmallVector<Type>> getYieldedTypes(Operation *op) {
  Block &body = op->getRegion(0).front();
  if (body.empty() || !isa<YieldOp>(body.back()))
    return op->emitOpError("expects its function to end with ")
           << YieldOp::getOperationName();
  return SmallVector<Type>(body.back().getOperandTypes());
}

static LogicalResult verifyAlike(Operation *op, StringRef what, TypeRange given,
                                 TypeRange wanted) {
  if (areAlike(given, wanted))
    return success();
  return op->emitOpError("expects ")
         << what << " of the types (" << wanted << "), not (" << given << ")";
}

static LogicalResult verifyFloats(Operation *op, TypeRange types) {
  if (auto other = llvm::find_if_not(types, isDifferentiable);
      other != types.end())
    return op->emitOpError("can differentiate only floats, not ") << *other;
  return success();
}

/// The function takes exactly these types.
static FailureOr<SmallVector<Type>> verifyDerivative(Operation *op,
                                                     TypeRange arguments) {
  if (failed(verifyFloats(op, op->getOperandTypes())))
    return failure();
  if (!llvm::equal(op->getRegion(0).getArgumentTypes(), arguments))
    return op->emitOpError("expects a function that takes (")
           << arguments << ")";
  return getYieldedTypes(op);
}

LogicalResult VjpOp::verify() {
  FailureOr<SmallVector<Type>> types =
      verifyDerivative(*this, getInputs().getTypes());
  if (failed(types) ||
      failed(verifyAlike(*this, "cotangents", getSeeds().getTypes(),
                         ArrayRef(*types).take_front(getSeeds().size()))))
    return failure();
  llvm::append_range(*types, getInputs().getTypes());
  return verifyAlike(*this, "results", getResultTypes(), *types);
}

LogicalResult JvpOp::verify() {
  FailureOr<SmallVector<Type>> types =
      verifyDerivative(*this, getInputs().getTypes());
  if (failed(types) ||
      failed(verifyAlike(*this, "tangents", getSeeds().getTypes(),
                         getInputs().getTypes())))
    return failure();
  types->append(llvm::filter_to_vector(*types, isDifferentiable));
  return verifyAlike(*this, "results", getResultTypes(), *types);
}

LogicalResult CustomVjpOp::verify() {
  FailureOr<SmallVector<Type>> types =
      verifyDerivative(*this, getOutputs().getTypes());
  return failure(failed(types) ||
                 failed(verifyAlike(*this, "cotangents", *types,
                                    getInputs().getTypes())) ||
                 failed(verifyAlike(*this, "results", getResultTypes(),
                                    getOutputs().getTypes())));
}

LogicalResult VmapOp::verify() {
  if (getArrays().empty())
    return emitOpError("expects at least one array");
  SmallVector<Type> slices;
  for (Value array : getArrays()) {
    RankedTensorType type = getArrayType(array);
    if (type.getRank() == 0)
      return emitOpError("expects arrays of rank 1 or more");
    slices.push_back(type.getRank() == 1
                         ? type.getElementType()
                         : type.clone(type.getShape().drop_front()));
  }
  FailureOr<SmallVector<Type>> types = getYieldedTypes(*this);
  if (failed(types) ||
      failed(verifyAlike(*this, "arguments", getBody().getArgumentTypes(),
                         slices)))
    return failure();
  for (Type &type : *types) {
    SmallVector<int64_t> shape{ShapedType::kDynamic};
    if (auto array = dyn_cast<RankedTensorType>(type))
      llvm::append_range(shape, array.getShape());
    type = RankedTensorType::get(shape, getElementTypeOrSelf(type));
  }
  return verifyAlike(*this, "results", getResultTypes(), *types);
}
