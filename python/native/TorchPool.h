//===- TorchPool.h - A context that allocates from PyTorch ------*- C++ -*-===//

#ifndef ACC_PYTHON_TORCHPOOL_H
#define ACC_PYTHON_TORCHPOOL_H

#include "Handles.h"

namespace acc::python {

/// A context on the same device, whose memory is PyTorch's. Its calls must be
/// on PyTorch's current stream, and their buffers be freed by the same thread.
acc_context *getTorchContext(const Context &context);

/// Takes over the tensor of bytes in which such a context has put a result, as
/// an `AtenTensorHandle`. Null if there is none, as for an empty array.
void *takeTensor(const acc_array &result);

} // namespace acc::python

#endif // ACC_PYTHON_TORCHPOOL_H
