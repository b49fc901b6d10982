//===- Failures.h - Checks that fail in a kernel ----------------*- C++ -*-===//
//
// A thread that fails a check must not trap, which would spoil the context, nor
// return, as others may wait for it. It notes its first failure in registers,
// takes zeros from the guard (on a GPU from all later ones too), and reports
// when it is done. It leaves the user's loops, which might never end on those
// zeros; so do the threads of later kernels.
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
  Int isClean() { return e(e.load(e.getI1Type(), clean)); }
  void lowerGuard(GuardOp guard, Tables &tables);
  void makeInterruptible(Operation *loop);
  void report();

  MemoryEmitter &e;
  Value record;
  /// Variables. The site is 0 or one more than its number, and counts only once
  /// the thread is not clean.
  Value clean, site;
  std::array<Value, 2> values;

  /// A value of a site that is a parameter, and so is not noted at each check.
  struct Fixed {
    int32_t site;
    size_t position;
    Value value;
  };
  SmallVector<Fixed> fixed;
};

} // namespace mlir::accel

#endif // ACC_LIB_CONVERSION_COMMON_FAILURES_H
