//===- Values.cpp - Sizes and names of arrays -----------------------------===//
//
// The table of dtypes, and arithmetic on extents that cannot overflow.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Values.h"

#include <algorithm>
#include <array>

namespace acc::rt {
namespace {

struct DtypeInfo {
  const char *name;
  int64_t size;
};

DtypeInfo getInfo(acc_dtype dtype) {
  static constexpr auto kTable = std::to_array<DtypeInfo>({{"bool", 1},
                                                           {"i8", 1},
                                                           {"i16", 2},
                                                           {"i32", 4},
                                                           {"i64", 8},
                                                           {"f16", 2},
                                                           {"bf16", 2},
                                                           {"f32", 4},
                                                           {"f64", 8},
                                                           {"u8", 1},
                                                           {"u16", 2},
                                                           {"u32", 4},
                                                           {"u64", 8},
                                                           {"c64", 8},
                                                           {"c128", 16}});
  auto index = static_cast<size_t>(dtype);
  return index < kTable.size() ? kTable[index] : DtypeInfo{};
}

} // namespace

int64_t getElementSize(acc_dtype dtype) { return getInfo(dtype).size; }
const char *getName(acc_dtype dtype) { return getInfo(dtype).name; }

acc_array makeArray(acc_dtype dtype, std::span<const int64_t> extents) {
  acc_array array{.dtype = dtype,
                  .memory = ACC_MEMORY_HOST,
                  .rank = static_cast<int32_t>(extents.size())};
  std::ranges::copy(extents, array.extents);
  return array;
}

acc_array viewParts(acc_array array) {
  if (isComplex(array.dtype))
    array.extents[array.rank++] = 2;
  array.dtype = getPart(array.dtype);
  return array;
}

acc_array viewWhole(acc_array parts, acc_dtype dtype) {
  if (isComplex(dtype))
    parts.extents[--parts.rank] = 0;
  parts.dtype = dtype;
  return parts;
}

std::optional<int64_t> countElements(std::span<const int64_t> extents) {
  int64_t product = 1;
  bool isEmpty = false;
  for (int64_t extent : extents) {
    if (extent == 0)
      isEmpty = true;
    else if (extent < 0 || __builtin_mul_overflow(product, extent, &product) ||
             product > ACC_MAX_ELEMENTS)
      return std::nullopt;
  }
  return isEmpty ? 0 : product;
}

int64_t countBytes(const acc_array &array) {
  int64_t bytes = getElementSize(array.dtype);
  for (int64_t extent : getExtents(array))
    bytes *= extent;
  return bytes;
}

bool admits(const acc_type &type, std::span<const int64_t> extents) {
  return std::ranges::equal(
      getExtents(type), extents, [](int64_t expected, int64_t found) {
        return expected == ACC_DYNAMIC_EXTENT || expected == found;
      });
}

std::string describe(std::string_view dtype, std::span<const int64_t> extents) {
  std::string text = "tensor<";
  for (int64_t extent : extents) {
    text += extent == ACC_DYNAMIC_EXTENT ? "?" : std::to_string(extent);
    text += 'x';
  }
  return text.append(dtype).append(">");
}

std::string describe(const acc_type &type) {
  const char *dtype = getName(type.dtype);
  return type.is_scalar ? dtype : describe(dtype, getExtents(type));
}

std::string describe(const acc_array &array) {
  return describe(getName(array.dtype), getExtents(array));
}

} // namespace acc::rt
