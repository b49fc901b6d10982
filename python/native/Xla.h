//===- Xla.h - Running programs as custom calls of XLA ----------*- C++ -*-===//

#ifndef ACC_PYTHON_XLA_H
#define ACC_PYTHON_XLA_H

#include "AccDialect/acc.h"

#include <string>

namespace acc::python {

/// Serves the custom calls that name this program and run on this device, which
/// is a GPU's ordinal or -1 for the host. The handles must never be freed.
void offerToXla(const std::string &name, int32_t device, acc_context *context,
                const acc_program *program);

/// An `XLA_FFI_Handler`, or null if the module was built without XLA's header.
void *getXlaHandler(bool isForGpu);

} // namespace acc::python

#endif // ACC_PYTHON_XLA_H
