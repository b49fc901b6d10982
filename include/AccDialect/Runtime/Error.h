//===- Error.h - How the runtime fails --------------------------*- C++ -*-===//
//
// The runtime throws. Exceptions stop at its two borders, the C API and the
// ABI, so none ever passes through compiled code or a caller's.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_ERROR_H
#define ACCDIALECT_RUNTIME_ERROR_H

#include "AccDialect/acc.h"

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

namespace acc::rt {

inline void append(std::string &text, std::string_view part) { text += part; }
void append(std::string &text, std::integral auto part) {
  text += std::to_string(part);
}

/// Joins strings and integers.
std::string concat(const auto &...parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

/// "1 input", "2 inputs".
inline std::string pluralize(size_t count, std::string_view noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

class Error : public std::runtime_error {
public:
  Error(acc_status status, const auto &...parts)
      : std::runtime_error(concat(parts...)), status(status) {}

  acc_status getStatus() const { return status; }

  /// The same error, blamed on a place in the source.
  Error at(std::string_view location) const {
    return {status, location, ": error: ", what()};
  }

private:
  acc_status status;
};

Error invalidArgument(const auto &...parts) {
  return {ACC_ERROR_INVALID_ARGUMENT, parts...};
}

/// The exception that is being handled, whatever its type, as an `Error`.
inline Error getCurrentError() {
  try {
    throw;
  } catch (const Error &error) {
    return error;
  } catch (const std::bad_alloc &) {
    return {ACC_ERROR_OUT_OF_MEMORY, "out of memory on the host"};
  } catch (const std::exception &error) {
    return {ACC_ERROR_INTERNAL, "internal error: ", error.what()};
  } catch (...) {
    return {ACC_ERROR_INTERNAL, "internal error: unknown exception"};
  }
}

/// Runs a step of cleaning up, whose failure there is nobody to tell about. A
/// device that is broken says so again when it is next used.
void cleanUp(const auto &step) noexcept {
  try {
    step();
  } catch (...) { // NOLINT(bugprone-empty-catch)
  }
}

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_ERROR_H
