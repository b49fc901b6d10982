//===- Memory.h - Loads, stores and atomics ---------------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_COMMON_MEMORY_H
#define ACC_LIB_CODEGEN_COMMON_MEMORY_H

#include "AccDialect/IR/Emitter.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::accel {

/// An emitter with pointers. Elements lie in memory as the runtime expects: an
/// `i1` is a byte, and an index is an `i64`.
class MemoryEmitter : public Emitter {
public:
  using Emitter::Emitter;

  Type getPointerType() { return getType<LLVM::LLVMPointerType>(); }
  /// Views a value as another type until both have been lowered to one.
  Value view(Value value, Type type);
  /// The pointer that stands for an array or a kernel's destination.
  Value getPointer(Value array) { return view(array, getPointerType()); }

  /// `pointer + offset`, counted in elements.
  Value advance(Value pointer, Type element, Int::Operand offset);
  Value advanceBytes(Value pointer, Int::Operand offset) {
    return advance(pointer, getI8Type(), offset);
  }
  Int getAddress(Value pointer);

  Value load(Type element, Value pointer);
  void store(Value element, Value pointer);
  /// Asks the cache for what is at an address, which need not be valid.
  void prefetch(Value pointer);
  /// One access to `count` adjacent elements, at `getAlignment`.
  Values loadVector(Type element, int count, Value pointer);
  void storeVector(ValueRange elements, Value pointer);
  static constexpr int64_t kWidestAccess = 16;
  static int64_t getAlignment(Type element, int count);

  /// Memory for `count` elements in the frame of the function being emitted.
  Value allocateOnStack(Type element, int64_t count = 1);

  // Atomics are relaxed, and seen by all threads of `atomicScope`.
  Value loadAtomic(Type element, Value pointer);
  void storeAtomic(Value element, Value pointer);
  Value modifyAtomic(LLVM::AtomicBinOp kind, Value pointer, Value operand);
  /// Returns whether it swapped, then the element that was there. Compares
  /// bits.
  Values compareAndSwap(Value pointer, Value expected, Value desired);
  /// Orders this thread's accesses, for the device or for the host too.
  void fence(bool forHost = false);

  /// Gives way to other threads in a loop that waits for one.
  virtual void pause(Value nanoseconds) {}
  virtual bool predictsBranches() const { return true; }
  virtual ~MemoryEmitter() = default;

  /// One of LLVM's names for a set of threads, or empty for all.
  StringRef atomicScope;

private:
  Type getStorageType(Type element);
  IntegerType getStorageBits(Type element);
  Value toStorage(Value element);
  Value fromStorage(Value stored, Type element);
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_COMMON_MEMORY_H
