//===- Dialect.cpp - Registration, and the generated definitions ----------===//

#include "Bytecode.h"
#include "Inlining.h"
#include "Syntax.h"
#include "Tensor/Models.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

#include "AccDialect/IR/Array/Interfaces.cpp.inc"
#include "AccDialect/IR/Dialect.cpp.inc"
#include "AccDialect/IR/Enums.cpp.inc"
#include "AccDialect/IR/Kernel/Interfaces.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "AccDialect/IR/Types.cpp.inc"

#define GET_OP_CLASSES
#include "AccDialect/IR/Ops.cpp.inc"

namespace {
/// Registers as `Op` does, but its syntax errors show its form if it has one.
template <typename Op>
struct WithForm : Op {
  using Op::Op;
  static TypeID resolveTypeID() { return TypeID::get<Op>(); }
  static ParseResult parse(OpAsmParser &parser, OperationState &state) {
    std::string note;
    if constexpr (requires { Op::kForm; })
      note =
          ("\nthe form is: " + Op::getOperationName() + " " + Op::kForm).str();
    SyntaxNote scope(parser, note);
    return Op::parse(parser, state);
  }
};
} // namespace

void AccDialect::initialize() {
  addInterfaces<AccBytecodeInterface, AccInlinerInterface>();
  addTypes<WindowType, OutType>();
  [this]<typename... Ops>() { addOperations<WithForm<Ops>...>(); }
      .operator()<
#define GET_OP_LIST
#include "AccDialect/IR/Ops.cpp.inc"
          >();
  attachSliceModels(*getContext());
  attachConcatModels(*getContext());
}

Operation *AccDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                           Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

static LogicalResult verifySignatureAttribute(Operation *op, Type type,
                                              NamedAttribute attribute) {
  if (attribute.getName() == AccDialect::getComplexAttrName()) {
    auto array = dyn_cast_if_present<RankedTensorType>(type);
    if (array && array.getRank() > 0 && array.getShape().back() == 2 &&
        isa<Float32Type, Float64Type>(array.getElementType()))
      return success();
    return op->emitError()
           << attribute.getName()
           << " needs an array of f32 or f64 with a last axis of 2";
  }
  std::string expected = AccDialect::getUnsignedAttrName();
  if (attribute.getName() == expected && isa<UnitAttr>(attribute.getValue()))
    return success();
  return op->emitError() << "unknown attribute " << attribute.getName()
                         << "; there is the bare '" << expected
                         << "', and for an argument '"
                         << AccDialect::getExtentsAttrName() << "'";
}

static LogicalResult verifyExtents(Operation *op, Type type,
                                   NamedAttribute attribute) {
  auto extents = dyn_cast<DenseI64ArrayAttr>(attribute.getValue());
  auto agrees = [](int64_t extent, int64_t stated) {
    return extent == -1 ||
           (extent >= 0 && extent <= kMaxElements &&
            (extent == stated || ShapedType::isDynamic(stated)));
  };
  if (extents && isArrayType(type) &&
      llvm::all_of_zip(extents.asArrayRef(), cast<ShapedType>(type).getShape(),
                       agrees))
    return success();
  return op->emitError() << attribute.getName()
                         << " must be an array<i64: ...> "
                         << "with an extent or -1 for each axis of " << type;
}

LogicalResult AccDialect::verifyRegionArgAttribute(Operation *op, unsigned,
                                                   unsigned position,
                                                   NamedAttribute attribute) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (function && attribute.getName() == getExtentsAttrName())
    return verifyExtents(op, function.getArgumentTypes()[position], attribute);
  return verifySignatureAttribute(
      op, function ? function.getArgumentTypes()[position] : Type(), attribute);
}

LogicalResult AccDialect::verifyRegionResultAttribute(
    Operation *op, unsigned, unsigned position, NamedAttribute attribute) {
  auto function = dyn_cast<FunctionOpInterface>(op);
  return verifySignatureAttribute(
      op, function ? function.getResultTypes()[position] : Type(), attribute);
}

bool accel::isElementType(Type type) {
  if (auto pair = dyn_cast<ComplexType>(type))
    return isa<Float32Type, Float64Type>(pair.getElementType());
  if (type.isSignlessInteger())
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U},
                              type.getIntOrFloatBitWidth());
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
      type);
}

bool accel::isArrayType(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  return tensor && tensor.getRank() <= kMaxRank && !tensor.getEncoding() &&
         isElementType(tensor.getElementType());
}

SmallVector<Type> accel::getElementTypes(TypeRange arrays) {
  return llvm::map_to_vector(
      arrays, [](Type type) { return getElementTypeOrSelf(type); });
}

bool accel::isCollective(Operation *op) {
  return op->hasTrait<Collective>() ||
         (isa_and_present<tensor::TensorDialect>(op->getDialect()) &&
          isa<DelayOpInterface>(op));
}

Operation *accel::getEnclosingArrayOp(Operation *op) {
  do
    op = op->getParentOp();
  while (op && !isCollective(op) && !isa<DelayOp, KernelOp>(op));
  return op;
}
