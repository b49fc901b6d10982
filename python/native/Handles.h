//===- Handles.h - The C API's handles, with owners -------------*- C++ -*-===//

#ifndef ACC_PYTHON_HANDLES_H
#define ACC_PYTHON_HANDLES_H

#include "AccDialect/acc.h"

#include <nanobind/nanobind.h>

#include <memory>
#include <vector>

namespace acc::python {

namespace nb = nanobind;

/// Raises the Python exception that goes with a failure.
void check(acc_status status);

/// Calls the C API while other Python threads run.
void checkUnlocked(const auto &call) {
  acc_status status = ACC_OK;
  {
    nb::gil_scoped_release unlocked;
    status = call();
  }
  check(status);
}

template <auto Free>
struct Deleter {
  void operator()(auto *handle) const { Free(handle); }
};

template <typename T, auto Free>
using Owned = std::unique_ptr<T, Deleter<Free>>;

/// Contexts last as long as the process, since any library may hold an array.
struct Context {
  acc_context *handle = nullptr;
  acc_device_info info{.size = sizeof(acc_device_info)};

  /// Holds back later work on `stream` until what is now on `other` is done.
  acc_status order(acc_stream stream, acc_stream other) const;
};

constexpr int32_t kHost = -1;

/// An array, and whatever keeps its memory alive.
struct View {
  View() = default;
  View(View &&) = default;
  ~View();

  acc_array array{};
  int32_t device = kHost;
  /// In elements. Empty if the array is dense and row-major.
  std::vector<int64_t> strides;

  /// These are set for a result.
  const Context *context = nullptr;
  acc_stream stream = nullptr;
  /// Other streams that read it, whose work its memory must outlast.
  std::vector<acc_stream> readers;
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

/// Describes a dense array of NumPy's, or of a library with DLPack's C exchange
/// API, whose current stream it also gives. Fails for any other object.
bool borrowDirectly(nb::handle object, acc_array &array, int32_t &device,
                    acc_stream &stream);

} // namespace acc::python

#endif // ACC_PYTHON_HANDLES_H
