//===- Memory.cpp - Loads, stores and atomics -----------------------------===//

#include "Memory.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::accel;

constexpr auto kRelaxed = LLVM::AtomicOrdering::monotonic;

Value MemoryEmitter::view(Value value, Type type) {
  if (value.getType() == type)
    return value;
  Values results;
  createOrFold<UnrealizedConversionCastOp>(results, type, value);
  return results[0];
}

IntegerType MemoryEmitter::getStorageBits(Type element) {
  return getIntegerType(8 * getStorageSize(element));
}

Type MemoryEmitter::getStorageType(Type element) {
  return element.isIntOrIndex() ? getStorageBits(element) : element;
}

Value MemoryEmitter::toStorage(Value element) {
  Type type = element.getType();
  return type.isIntOrIndex() ? Int(*this, element).to(getStorageBits(type))
                             : element;
}

Value MemoryEmitter::fromStorage(Value stored, Type element) {
  if (element.isInteger(1))
    return Int(*this, stored).ne(0);
  return element.isIndex() ? Int(*this, stored).toIndex() : stored;
}

Value MemoryEmitter::advance(Value pointer, Type element, Int::Operand offset) {
  Value count =
      Int(*this, offset.get(*this, getI64Type())).toSigned(getI64Type());
  return LLVM::GEPOp::create(*this, getPointerType(), getStorageType(element),
                             pointer, count);
}

Int MemoryEmitter::getAddress(Value pointer) {
  return {*this, LLVM::PtrToIntOp::create(*this, getI64Type(), pointer)};
}

Value MemoryEmitter::load(Type element, Value pointer) {
  return fromStorage(
      LLVM::LoadOp::create(*this, getStorageType(element), pointer), element);
}

void MemoryEmitter::store(Value element, Value pointer) {
  LLVM::StoreOp::create(*this, toStorage(element), pointer);
}

void MemoryEmitter::prefetch(Value pointer) {
  LLVM::Prefetch::create(*this, pointer, /*rw=*/0, /*hint=*/2, /*cache=*/1);
}

int64_t MemoryEmitter::getAlignment(Type element, int count) {
  return std::min(count * getStorageSize(element), kWidestAccess);
}

Values MemoryEmitter::loadVector(Type element, int count, Value pointer) {
  if (count == 1)
    return {load(element, pointer)};
  Value vector = LLVM::LoadOp::create(
      *this, VectorType::get(count, getStorageType(element)), pointer,
      getAlignment(element, count));
  // Keeps LLVM from taking the load apart, and merging it with unaligned ones.
  vector = LLVM::FreezeOp::create(*this, vector);
  Values elements;
  for (int position : llvm::seq(count))
    elements.push_back(fromStorage(
        LLVM::ExtractElementOp::create(*this, vector, i32(position)), element));
  return elements;
}

void MemoryEmitter::storeVector(ValueRange elements, Value pointer) {
  if (elements.size() == 1)
    return store(elements[0], pointer);
  Type element = elements[0].getType();
  int count = static_cast<int>(elements.size());
  Value vector = LLVM::PoisonOp::create(
      *this, VectorType::get(count, getStorageType(element)));
  for (int position : llvm::seq(count)) {
    Value stored = toStorage(elements[position]);
    vector =
        LLVM::InsertElementOp::create(*this, vector, stored, i32(position));
  }
  LLVM::StoreOp::create(*this, vector, pointer, getAlignment(element, count));
}

Value MemoryEmitter::allocateOnStack(Type element, int64_t count) {
  Region *region = getBlock()->getParent();
  while (!isa<FunctionOpInterface>(region->getParentOp()))
    region = region->getParentRegion();
  InsertionGuard restore(*this);
  setInsertionPointToStart(&region->front());
  return LLVM::AllocaOp::create(*this, getPointerType(),
                                getStorageType(element), i64(count));
}

Value MemoryEmitter::loadAtomic(Type element, Value pointer) {
  Value bits = LLVM::LoadOp::create(
      *this, getStorageBits(element), pointer, getStorageSize(element),
      /*isVolatile=*/false, /*isNonTemporal=*/false, /*isInvariant=*/false,
      /*isInvariantGroup=*/false, kRelaxed, atomicScope);
  return fromBits(bits, element);
}

void MemoryEmitter::storeAtomic(Value element, Value pointer) {
  Type type = element.getType();
  LLVM::StoreOp::create(*this, toBits(element).to(getStorageBits(type)),
                        pointer, getStorageSize(type), /*isVolatile=*/false,
                        /*isNonTemporal=*/false, /*isInvariantGroup=*/false,
                        kRelaxed, atomicScope);
}

Value MemoryEmitter::modifyAtomic(LLVM::AtomicBinOp kind, Value pointer,
                                  Value operand) {
  Value old = LLVM::AtomicRMWOp::create(
      *this, kind, pointer, toStorage(operand), kRelaxed, atomicScope);
  return fromStorage(old, operand.getType());
}

Values MemoryEmitter::compareAndSwap(Value pointer, Value expected,
                                     Value desired) {
  Type element = expected.getType();
  Value from = toBits(expected).to(getStorageBits(element));
  Value to = toBits(desired).to(getStorageBits(element));
  Value pair = LLVM::AtomicCmpXchgOp::create(*this, pointer, from, to, kRelaxed,
                                             kRelaxed, atomicScope);
  auto extract = [&](int64_t field) -> Value {
    return LLVM::ExtractValueOp::create(*this, pair, field);
  };
  return {extract(1), fromBits(extract(0), element)};
}

void MemoryEmitter::fence(bool forHost) {
  LLVM::FenceOp::create(*this, LLVM::AtomicOrdering::acq_rel,
                        forHost ? StringRef() : atomicScope);
}
