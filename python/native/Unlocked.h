//===- Unlocked.h - Calling the C API without the GIL -----------*- C++ -*-===//

#ifndef ACC_PYTHON_UNLOCKED_H
#define ACC_PYTHON_UNLOCKED_H

#include "AccDialect/acc.h"

#include <nanobind/nanobind.h>

#include <atomic>

namespace acc::python {

namespace nb = nanobind;

/// Raises the Python exception that goes with a failure.
void check(acc_status status);

/// Lets other Python threads run while it lives. If it is interruptible, Ctrl-C
/// and the end of the interpreter interrupt this thread's calls.
class Unlocked {
public:
  explicit Unlocked(bool isInterruptible);
  Unlocked(const Unlocked &) = delete;
  Unlocked &operator=(const Unlocked &) = delete;
  ~Unlocked();

  /// For the module's initialisation.
  static void install();

private:
  static void finishAll();

  acc_interrupter *interrupter = nullptr;
  bool hearsSignal = false;
  std::atomic<bool> isDone = false;
  PyThreadState *thread;
};

/// Calls the C API while other Python threads run. An interrupted call has had
/// no effect, so it starts again if the signal's handler raises nothing.
void checkUnlocked(const auto &call, bool isInterruptible = false) {
  acc_status status = ACC_OK;
  do {
    if (isInterruptible && PyErr_CheckSignals() != 0)
      throw nb::python_error();
    Unlocked unlocked(isInterruptible);
    status = call();
  } while (status == ACC_ERROR_INTERRUPTED);
  check(status);
}

} // namespace acc::python

#endif // ACC_PYTHON_UNLOCKED_H
