//===- Updates.h - Combining into an array from many threads ----*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_COMMON_UPDATES_H
#define ACC_LIB_CODEGEN_COMMON_UPDATES_H

#include "Memory.h"

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// In order of preference.
enum class UpdateMethod : uint8_t {
  /// No other thread can interfere, or any one store may win.
  Plain,
  /// It is one field, and has an atomic instruction.
  Native,
  /// It is one field, and retries.
  CompareAndSwap,
  Lock,
};

UpdateMethod chooseUpdateMethod(UpdateOp op);
/// The instruction of an update that has one.
std::optional<LLVM::AtomicBinOp> getNativeKind(UpdateOp op);
/// Whether it takes the minimum or maximum of floats, which needs no retries.
bool isFloatExtremum(UpdateOp op);
/// Whether it only stores one field, and so is a write under a condition.
bool isStore(Operation *op);

/// The identity of an update's operator, if it is known and has 32 or 64 bits.
TypedAttr getIdentity(UpdateOp op);
/// The bytes that a block's tables take for one element of each destination, or
/// zero if a kernel's updates cannot go through tables.
int64_t getTableEntryBytes(KernelOp kernel);

/// Emits `op` for an entry of a table, which ends in the tuple, unless its
/// first value is still `blank`.
void flushEntry(Emitter &e, UpdateOp op, IRMapping scope, Value offset,
                ValueRange entry, Value blank);

/// A tuple in memory, and the word that guards it, which starts as 0.
struct Locked {
  Value lock;
  function_ref<Int()> look;
  function_ref<Values()> read;
  /// Gives the next tuple from the old one, if that exists.
  function_ref<Values(Value exists, ValueRange old)> combine;
  function_ref<void(ValueRange)> write;
  /// Whether there is no tuple until the first update.
  bool startsEmpty = false;
};
void updateLocked(MemoryEmitter &e, const Locked &tuple);

/// Elements share locks, by the low bits of their offsets.
inline constexpr int64_t kLockCount = 1 << 14;
bool needsLocks(KernelOp kernel);

/// `locks` points to `kLockCount` zeros of 32 bits, if the op needs them.
void lowerUpdate(MemoryEmitter &e, UpdateOp op, Value locks);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_COMMON_UPDATES_H
