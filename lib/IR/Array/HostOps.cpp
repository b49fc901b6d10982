//===- HostOps.cpp - Verifiers of the terminator and of host ops ----------===//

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
