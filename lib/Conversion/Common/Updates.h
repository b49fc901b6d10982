//===- Updates.h - Combining into an array from many threads ----*- C++ -*-===//

#ifndef ACC_LIB_CONVERSION_COMMON_UPDATES_H
#define ACC_LIB_CONVERSION_COMMON_UPDATES_H

#include "Memory.h"

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// In order of preference.
enum class UpdateMethod : uint8_t {
  /// No other thread can interfere, or any one store may win.
  Plain,
  /// Each field has an atomic instruction.
  Native,
  /// The fields are independent; those with no instruction retry.
  CompareAndSwap,
  Lock,
};

UpdateMethod chooseUpdateMethod(UpdateOp op);

/// Elements share locks, by the low bits of their offsets.
inline constexpr int64_t kLockCount = 1 << 14;
bool needsLocks(KernelOp kernel);

/// `locks` points to `kLockCount` zeros of 32 bits, if the op needs them.
void lowerUpdate(MemoryEmitter &e, UpdateOp op, Value locks);

} // namespace mlir::accel

#endif // ACC_LIB_CONVERSION_COMMON_UPDATES_H
