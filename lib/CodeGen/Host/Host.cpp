//===- Host.cpp - Calls to the runtime ------------------------------------===//

#include "Host.h"

#include "AccDialect/CodeGen/Plan.h"
#include "AccDialect/Runtime/Abi.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;
using namespace mlir::accel;

Value Host::call(StringRef name, Type result, ValueRange arguments) {
  Values operands{currentCall};
  for (Value argument : arguments) {
    if (isArrayType(argument.getType()))
      argument = getPointer(argument);
    else if (argument.getType().isIndex())
      argument = Int(*this, argument).toI64();
    operands.push_back(argument);
  }

  std::string symbol = ("acc_rt_" + name).str();
  auto callee = program.symbols.lookup<LLVM::LLVMFuncOp>(symbol);
  if (!callee) {
    auto type = LLVM::LLVMFunctionType::get(
        result ? result : getType<LLVM::LLVMVoidType>(),
        llvm::to_vector(ValueRange(operands).getTypes()));
    OpBuilder detached(getContext());
    callee = LLVM::LLVMFuncOp::create(detached, getUnknownLoc(), symbol, type);
    program.symbols.insert(callee);
  }
  auto op = LLVM::CallOp::create(*this, callee, operands);
  return result ? op.getResult() : Value();
}

Value Host::callOrReturn(StringRef name, Type result, ValueRange arguments) {
  Value value = call(name, result, arguments);
  returnUnless(
      (result.isInteger() ? Int(*this, value) : getAddress(value)).ne(0));
  return value;
}

void Host::returnUnless(Value condition) {
  // Becomes a branch to a return once control flow is no longer structured.
  cf::AssertOp::create(*this, condition, "the call has failed");
}

Int Host::getSite(Fault fault, StringRef message) {
  return i32(program.tables.addSite(getLoc(), fault, message));
}

Value Host::getData(Value array) {
  static_assert(offsetof(rt::ArrayHeader, data) == 0);
  return load(getPointerType(), getPointer(array));
}

Int Host::getExtent(Value array, int64_t axis) {
  int64_t offset = int64_t{offsetof(rt::ArrayHeader, extents)} + 8 * axis;
  return {*this, load(getIndexType(), advanceBytes(getPointer(array), offset))};
}

Value Host::toSlot(Value value) {
  if (isElementType(value.getType()))
    return toBits(value).toI64();
  return getAddress(getPointer(value));
}

Value Host::loadSlot(Value slots, int64_t position, Type type) {
  Value slot = advance(slots, getI64Type(), position);
  if (isElementType(type))
    return load(type, slot);
  return view(load(getPointerType(), slot), type);
}

Value Host::storeSlots(ValueRange values) {
  Value slots = allocateOnStack(getI64Type(), std::ssize(values));
  for (auto [position, value] : llvm::enumerate(values)) {
    Value bits = toSlot(value);
    store(bits, advance(slots, getI64Type(), position));
  }
  return slots;
}

Value Host::allocate(Type element, ValueRange extents, int32_t returned,
                     Value donor) {
  return callOrReturn(
      "allocate", getPointerType(),
      {getSite(), i32(static_cast<int>(getRuntimeElement(element))),
       i32(std::ssize(extents)), storeSlots(extents), i32(returned),
       donor ? donor : LLVM::ZeroOp::create(*this, getPointerType())});
}

void Host::withScratch(Value bytes, Value zeroed,
                       function_ref<void(Value)> body) {
  Value scratch = allocate(getI8Type(), bytes);
  when(Int(*this, zeroed) > 0,
       [&] { callOrReturn("clear", getI32Type(), {scratch, zeroed}); });
  body(getData(scratch));
  call("release", {}, scratch);
}

void Host::startVariant(StringRef given) {
  label = given;
  names = 0;
}

std::string Host::takeName() {
  return ++names == 1 ? label : (label + kLaterLaunch + Twine(names)).str();
}
