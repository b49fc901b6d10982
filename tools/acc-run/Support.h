//===- Support.h - What the parts of acc-run share --------------*- C++ -*-===//
//
// Ownership of the C API's handles, of files, and of arrays on the host. Every
// failure is an exception, which `main` prints.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TOOLS_ACC_RUN_SUPPORT_H
#define ACCDIALECT_TOOLS_ACC_RUN_SUPPORT_H

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Values.h"

#include <cstdlib>
#include <memory>
#include <vector>

namespace acc::tool {

template <auto Free>
struct Deleter {
  void operator()(auto *pointer) const { Free(pointer); }
};

using Context = std::unique_ptr<acc_context, Deleter<acc_context_free>>;
using Program = std::unique_ptr<acc_program, Deleter<acc_program_free>>;
using Buffer = std::unique_ptr<acc_buffer, Deleter<acc_buffer_free>>;
using Event = std::unique_ptr<acc_event, Deleter<acc_event_free>>;
using File = std::unique_ptr<std::FILE, Deleter<std::fclose>>;

/// Throws the library's last error unless the status is success.
void check(acc_status status);
/// "cannot <action> <path>: <what errno says>".
rt::Error fileError(std::string_view action, std::string_view path);
/// Quotes what the user gave, shortened and with no control characters.
std::string quote(std::string_view text);

/// In lower case, with its dot. Empty unless it starts with a letter.
std::string getExtension(const std::string &path);

/// A dense array on the host.
class HostArray {
public:
  /// The elements are undefined. Throws if the extents are too large.
  HostArray(acc_dtype dtype, std::span<const int64_t> extents);
  /// A copy of a buffer.
  explicit HostArray(const acc_buffer &buffer);

  const acc_array &getView() const { return view; }
  int64_t countBytes() const { return rt::countBytes(view); }

  /// The memory, as elements of any type.
  template <typename T>
  std::span<T> as() const {
    return {static_cast<T *>(view.data), countBytes() / sizeof(T)};
  }

private:
  acc_array view;
  std::unique_ptr<void, Deleter<std::free>> memory;
};

/// Runs a program on the default stream, into buffers.
std::vector<Buffer> run(acc_context &context, const acc_program &program,
                        std::span<const acc_array> inputs);

/// Calls `body` with a zero of the unsigned type that is as wide as a dtype, or
/// as one part of a complex one.
void withBitsOf(acc_dtype dtype, const auto &body) {
  switch (rt::getElementSize(rt::getPart(dtype))) {
  case 1:
    return body(uint8_t{});
  case 2:
    return body(uint16_t{});
  case 4:
    return body(uint32_t{});
  default:
    return body(uint64_t{});
  }
}

} // namespace acc::tool

#endif // ACCDIALECT_TOOLS_ACC_RUN_SUPPORT_H
