//===- Support.h - What the C API's functions share -------------*- C++ -*-===//
//
// The handles, and the border at which exceptions become a status.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_CAPI_SUPPORT_H
#define ACCDIALECT_LIB_CAPI_SUPPORT_H

#include "AccDialect/Runtime/Buffer.h"
#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Versions.h"

#include <algorithm>
#include <cstring>
#include <optional>

struct acc_context {
  std::shared_ptr<acc::rt::Context> context;
};

struct acc_program {
  explicit acc_program(std::shared_ptr<const acc::rt::Program> dense,
                       acc::rt::Versions::Compiler compiler = {})
      : versions(
            std::make_shared<acc::rt::Versions>(dense, std::move(compiler))),
        described(std::move(dense)) {}

  std::shared_ptr<acc::rt::Versions> versions;
  /// The version whose report and kernels the handle gives.
  std::shared_ptr<const acc::rt::Program> described;
  /// Its kernels in one module, once someone has asked for that.
  mutable std::optional<std::string> ptx;
};

namespace acc::capi {

/// An `acc_buffer` is never defined: it is a runtime buffer under a C name.
inline acc_buffer *wrap(std::unique_ptr<rt::Buffer> buffer) {
  return reinterpret_cast<acc_buffer *>(buffer.release());
}
inline rt::Buffer *unwrap(acc_buffer *buffer) {
  return reinterpret_cast<rt::Buffer *>(buffer);
}
inline const rt::Buffer *unwrap(const acc_buffer *buffer) {
  return reinterpret_cast<const rt::Buffer *>(buffer);
}

/// Makes the exception that is being handled this thread's last error.
acc_status recordCurrentError() noexcept;

/// Runs the body of a function that returns a status.
acc_status guard(const auto &body) noexcept {
  try {
    body();
    return ACC_OK;
  } catch (...) {
    return recordCurrentError();
  }
}

/// What a parameter points to, which must be something.
template <typename T>
T &require(T *pointer, const char *parameter) {
  if (!pointer)
    throw rt::invalidArgument("`", parameter, "` is null");
  return *pointer;
}

inline void checkStructSize(size_t size, const char *parameter) {
  // No struct will outgrow this, so a larger size was never initialised.
  constexpr size_t kMaxSize = 4096;
  if (size <= sizeof(size) || size > kMaxSize)
    throw rt::invalidArgument("`", parameter, "->size` is ", size,
                              "; set it to the size of the struct");
}

/// Reads a struct from a caller whose header may be older or newer than ours.
template <typename T>
T readVersioned(const T *source, const char *parameter) {
  T result{};
  if (!source)
    return result;
  checkStructSize(source->size, parameter);
  size_t known = std::min(source->size, sizeof(T));
  std::span bytes(reinterpret_cast<const char *>(source), source->size);
  if (std::ranges::any_of(bytes.subspan(known), std::identity()))
    throw rt::invalidArgument("`", parameter,
                              "` sets fields that need a newer libacc");
  std::memcpy(&result, source, known);
  return result;
}

/// Writes as much of a struct as the caller has room for.
template <typename T>
void writeVersioned(T value, T *target, const char *parameter) {
  value.size = require(target, parameter).size;
  checkStructSize(value.size, parameter);
  std::memcpy(target, &value, std::min(value.size, sizeof(T)));
}

} // namespace acc::capi

#endif // ACCDIALECT_LIB_CAPI_SUPPORT_H
