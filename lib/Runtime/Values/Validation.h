//===- Validation.h - Checking a caller's arrays ----------------*- C++ -*-===//
//
// Compiled code trusts its arguments, so whatever comes from outside passes
// through here. Each function throws an error that names the array, what was
// expected and what was found.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_VALIDATION_H
#define ACCDIALECT_LIB_RUNTIME_VALIDATION_H

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Program.h"

#include <optional>

namespace acc::rt {

/// What a message calls an array: "argument 2".
struct Subject {
  const char *noun;
  std::optional<size_t> index;
};

Error mismatch(Subject subject, std::string_view expected,
               std::string_view found);

/// Checks the dtype, rank and extents on their own.
void validateShape(const acc_array &array, Subject subject);
/// Checks them against a type too.
void validateType(const acc_array &array, const acc_type &type,
                  Subject subject);
/// Checks the pointer of an array whose shape is valid, and says where it lies.
Place validateData(const acc_array &array, Subject subject, Device &device);
/// Checks the count and the types of a call's inputs.
void validateTypes(std::span<const acc_array> inputs, const Program &program);
/// Checks their pointers too, and says where each lies.
std::vector<Place> validateInputs(std::span<const acc_array> inputs,
                                  const Program &program, Device &device);
/// Checks that a program can run on a device.
void validateTarget(const Program &program, const Device &device);

/// Whether two valid arrays have a byte in common.
bool overlap(const acc_array &first, const acc_array &second);

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_VALIDATION_H
