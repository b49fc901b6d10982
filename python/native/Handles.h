//===- Handles.h - The C API's handles, with owners -------------*- C++ -*-===//

#ifndef ACC_PYTHON_HANDLES_H
#define ACC_PYTHON_HANDLES_H

#include "Unlocked.h"

#include <memory>
#include <vector>

namespace acc::python {

template <auto Free>
struct Deleter {
  void operator()(auto *handle) const { Free(handle); }
};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;

/// Contexts last as long as the process, since any library may hold an array.
struct Context {
  acc_context *handle = nullptr;
  /// Its twin, for calls on PyTorch's tensors. Null until there are any.
  mutable acc_context *forTorch = nullptr;
  acc_device_info info{.size = sizeof(acc_device_info)};
};

constexpr int32_t kHost = -1;

/// Where the elements of an array lie.
struct Elements {
  acc_array array{};
  int32_t device = kHost;
  /// In elements. Empty if the array is dense and row-major.
  std::vector<int64_t> strides;
  /// Whether its library wants gradients for it.
  bool isTracked = false;
};

/// An array, and whatever keeps its memory alive.
struct View : Elements {
  /// These are set for a result.
  const Context *context = nullptr;
  acc_stream stream = nullptr;
  /// Python objects that must outlast the buffer, such as a stream's owner.
  nb::object keep = nb::none();
  Owned<acc_buffer, acc_buffer_free> buffer;

  /// This is set for another library's array.
  std::shared_ptr<void> lender;
};

/// Takes over a DLPack capsule.
View importCapsule(nb::handle capsule);
/// Makes a DLPack capsule that keeps the view alive.
nb::object exportCapsule(nb::handle view, bool isVersioned, bool isCopy);

/// Describes an array of NumPy's, or of a library with DLPack's C exchange
/// API, whose current stream it also gives. Fails for any other object.
bool borrowDirectly(nb::handle object, Elements &elements, acc_stream &stream);

} // namespace acc::python

#endif // ACC_PYTHON_HANDLES_H
