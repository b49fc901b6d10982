//===- Failures.h - Checks that fail in a kernel ----------------*- C++ -*-===//
//
// A thread that fails a check must not trap, which would spoil the context, nor
// return, as others may wait for it. It notes its first failure in registers,
// goes on with zeros, and reports when it is done. It leaves the user's loops,
// which might never end on those zeros; so do the threads of later kernels.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CONVERSION_COMMON_FAILURES_H
#define ACC_LIB_CONVERSION_COMMON_FAILURES_H

#include "Memory.h"

#include "AccDialect/Conversion/Tables.h"

namespace mlir::accel {

/// Marks the loops of a kernel that a failure ends, to tell their copies from a
/// skeleton's loops. Returns whether the kernel needs the failure record.
bool prepareForFailures(KernelOp kernel);

class FailureState {
public:
  /// Emits the start of a device function.
  FailureState(MemoryEmitter &e, KernelOp kernel, Value record);
  /// Lowers the guards and marked loops of the function, and emits its end.
  void lowerAndReport(Block &body, Tables &tables);

private:
  Int isClean();
  void lowerGuard(GuardOp guard, Tables &tables);
  void makeInterruptible(Operation *loop);
  void report();

  MemoryEmitter &e;
  Value record;
  /// Holds 0, the site plus one, or -1 for a failure in another thread.
  Value site;
  std::array<Value, 2> values;
};

} // namespace mlir::accel

#endif // ACC_LIB_CONVERSION_COMMON_FAILURES_H
