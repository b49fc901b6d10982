//===- Values.h - Sizes, names and text of arrays ---------------*- C++ -*-===//
//
// Questions about the value types of acc.h that need no device.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_VALUES_H
#define ACCDIALECT_RUNTIME_VALUES_H

#include "AccDialect/acc.h"

#include <cstdio>
#include <optional>
#include <span>
#include <string>

namespace acc::rt {

/// Zero or null if the dtype is not one.
int64_t getElementSize(acc_dtype dtype);
const char *getName(acc_dtype dtype);

constexpr bool isFloat(acc_dtype dtype) {
  return dtype >= ACC_F16 && dtype <= ACC_F64;
}
constexpr bool isUnsigned(acc_dtype dtype) {
  return dtype >= ACC_U8 && dtype <= ACC_U64;
}
constexpr bool isComplex(acc_dtype dtype) { return dtype >= ACC_C64; }
/// The dtype of a complex number's parts, and any other dtype itself.
constexpr acc_dtype getPart(acc_dtype dtype) {
  if (!isComplex(dtype))
    return dtype;
  return dtype == ACC_C64 ? ACC_F32 : ACC_F64;
}

/// The extents of an `acc_array` or an `acc_type`.
std::span<const int64_t> getExtents(const auto &shaped) {
  return {shaped.extents, static_cast<size_t>(shaped.rank)};
}

/// An array on the host with no data yet. There are at most `ACC_MAX_RANK`
/// extents.
acc_array makeArray(acc_dtype dtype, std::span<const int64_t> extents);

/// An array as compiled code sees it: if it is complex, with a last axis for
/// the parts.
acc_array viewParts(acc_array array);
/// The reverse, given the dtype of the signature.
acc_array viewWhole(acc_array parts, acc_dtype dtype);

/// Empty if an extent is negative, or they exceed `ACC_MAX_ELEMENTS`.
std::optional<int64_t> countElements(std::span<const int64_t> extents);
/// The size of an array whose extents are valid.
int64_t countBytes(const acc_array &array);

/// Whether the rank and the static extents of a type admit these extents.
bool admits(const acc_type &type, std::span<const int64_t> extents);

/// As MLIR spells types, but with unsigned dtypes: `tensor<?x3xu8>`, or `f32`.
std::string describe(const acc_type &type);
std::string describe(std::string_view dtype, std::span<const int64_t> extents);
std::string describe(const acc_array &array);

/// Writes an array on the host as a nested list that Python's `json.loads`
/// reads, and a newline. Floats get the fewest digits that read back as the
/// same value. `shorten` leaves out the middle of a long array. Stops at the
/// first error, which it leaves in the file's state.
void print(std::FILE *file, const acc_array &array, bool shorten);

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_VALUES_H
