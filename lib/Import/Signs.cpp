//===- Signs.cpp - Signed and unsigned types ------------------------------===//
//
// Front ends keep such types in signatures, and cast them to signless ones to
// compute. Here the ops have the signs, so those casts do nothing.
//
//===----------------------------------------------------------------------===//

#include "Importer.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::accel;

static Type dropSign(Type type) {
  auto integer = dyn_cast<IntegerType>(getElementTypeOrSelf(type));
  if (!integer || integer.isSignless())
    return type;
  Type signless = IntegerType::get(type.getContext(), integer.getWidth());
  auto shaped = dyn_cast<ShapedType>(type);
  return shaped ? shaped.clone(signless) : signless;
}

/// IREE takes the sign off a signature itself, and notes the type that it had.
static bool isUnsigned(Type type, Attribute encoding) {
  if (auto noted = dyn_cast_if_present<TypeAttr>(encoding))
    type = noted.getValue();
  return getElementTypeOrSelf(type).isUnsignedInteger();
}

static void dropSignsOf(ValueRange values) {
  for (Value value : values)
    value.setType(dropSign(value.getType()));
}

static void dropSignOf(arith::ConstantOp op) {
  auto type = dyn_cast<ShapedType>(op.getType());
  if (auto dense = dyn_cast<DenseIntElementsAttr>(op.getValue()))
    op.setValueAttr(dense.bitcast(type.getElementType()));
  else if (auto resource = dyn_cast<DenseResourceElementsAttr>(op.getValue()))
    op.setValueAttr(
        DenseResourceElementsAttr::get(type, resource.getRawHandle()));
}

void accel::dropSigns(func::FuncOp function) {
  constexpr StringLiteral kEncoding = "iree.abi.encoding";
  std::string name = AccDialect::getUnsignedAttrName();
  Attribute mark = UnitAttr::get(function.getContext());
  SmallVector<Type> arguments, results;
  for (auto [position, type] : llvm::enumerate(function.getArgumentTypes())) {
    arguments.push_back(dropSign(type));
    if (isUnsigned(type, function.getArgAttr(position, kEncoding)))
      function.setArgAttr(position, name, mark);
  }
  for (auto [position, type] : llvm::enumerate(function.getResultTypes())) {
    results.push_back(dropSign(type));
    if (isUnsigned(type, function.getResultAttr(position, kEncoding)))
      function.setResultAttr(position, name, mark);
  }
  function.setType(
      FunctionType::get(function.getContext(), arguments, results));

  function.walk<WalkOrder::PreOrder>([](Operation *op) {
    dropSignsOf(op->getResults());
    for (Region &region : op->getRegions())
      for (Block &block : region)
        dropSignsOf(block.getArguments());
    if (auto constant = dyn_cast<arith::ConstantOp>(op))
      dropSignOf(constant);
    if (!isa<UnrealizedConversionCastOp, tensor::BitcastOp>(op) ||
        !llvm::equal(op->getOperandTypes(), op->getResultTypes()))
      return WalkResult::advance();
    op->replaceAllUsesWith(op->getOperands());
    op->erase();
    return WalkResult::skip();
  });
}
