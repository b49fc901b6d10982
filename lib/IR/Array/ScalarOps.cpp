//===- ScalarOps.cpp - Verifiers of element access and host ops -----------===//

#include "IR/Verification.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::accel;

LogicalResult YieldOp::verify() {
  Operation *parent = (*this)->getParentOp();
  if (!parent || parent->getDialect() != (*this)->getDialect())
    return emitOpError("can only end a region of an op of its own dialect");
  return success();
}

template <typename Op>
static LogicalResult verifyIndexCount(Op op, size_t count) {
  if (op.getList().size() != count)
    return op.emitOpError("expects ")
           << count << " indices, but has " << op.getList().size();
  return verifyList(op, op.getList(), op.getListValues());
}

LogicalResult IndexOp::verify() {
  return verifyIndexCount(*this, getArray().getType().getRank());
}

LogicalResult LinearIndexOp::verify() { return verifyIndexCount(*this, 1); }

LogicalResult ForeignOp::verifySymbolUses(SymbolTableCollection &symbols) {
  auto fallback = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
      *this, getFallbackAttr());
  if (!fallback || fallback.isExternal())
    return emitOpError("expects its fallback ")
           << getFallbackAttr() << " to be a function with a body";
  auto type =
      FunctionType::get(getContext(), getOperandTypes(), getResultTypes());
  if (fallback.getFunctionType() != type)
    return emitOpError("expects a fallback of type ")
           << type << ", but it has " << fallback.getFunctionType();
  return success();
}

LogicalResult TraceOp::verify() {
  if (getArrays().empty())
    return emitOpError("expects at least one array");
  return success();
}
