//===- Validation.cpp - Checking a caller's arrays ------------------------===//
//
// These run on every call, so no text is built until a check has failed.
//
//===----------------------------------------------------------------------===//

#include "Validation.h"

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Values.h"

#include <algorithm>

namespace acc::rt {
namespace {

Error mismatch(Subject subject, std::string_view expected,
               std::string_view found) {
  return invalidArgument(subject.noun,
                         subject.index ? concat(" ", *subject.index) : "",
                         ": expected ", expected, ", found ", found);
}

} // namespace

void validateShape(const acc_array &array, Subject subject) {
  if (getElementSize(array.dtype) == 0)
    throw mismatch(subject, "an acc_dtype",
                   concat(static_cast<int>(array.dtype)));
  if (array.rank < 0 || array.rank > kMaxRank)
    throw mismatch(subject, concat("a rank from 0 to ", kMaxRank),
                   concat(array.rank));
  for (int64_t extent : getExtents(array))
    if (extent < 0)
      throw mismatch(subject, "no negative extent", concat(extent));
  if (!countElements(getExtents(array)))
    throw mismatch(subject, "at most 2^48 elements", describe(array));
}

void validateType(const acc_array &array, const acc_type &type,
                  Subject subject) {
  validateShape(array, subject);
  if (array.dtype == type.dtype && admits(type, getExtents(array)))
    return;
  bool isScalar = type.is_scalar && array.rank == 0;
  throw mismatch(subject, describe(type),
                 isScalar ? getName(array.dtype) : describe(array));
}

void validateData(const acc_array &array, Subject subject, Device &device) {
  if (array.memory != ACC_MEMORY_HOST && array.memory != ACC_MEMORY_DEVICE)
    throw mismatch(subject, "an acc_memory",
                   concat(static_cast<int>(array.memory)));
  if (countBytes(array) == 0)
    return;
  if (!array.data)
    throw mismatch(subject, "the elements of a " + describe(array),
                   "a null pointer");
  int64_t alignment = getElementSize(array.dtype);
  if (size_t excess = reinterpret_cast<uintptr_t>(array.data) % alignment)
    throw mismatch(subject, concat("data aligned to ", alignment, " bytes"),
                   concat("an address ", pluralize(excess, "byte"), " off"));
  if (array.memory == ACC_MEMORY_DEVICE && !device.canAccess(array.data))
    throw mismatch(subject, "device memory",
                   "an address that the device does not know");
}

bool overlap(const acc_array &first, const acc_array &second) {
  auto firstBegin = reinterpret_cast<uintptr_t>(first.data);
  auto secondBegin = reinterpret_cast<uintptr_t>(second.data);
  return std::max(firstBegin, secondBegin) <
         std::min(firstBegin + countBytes(first),
                  secondBegin + countBytes(second));
}

} // namespace acc::rt
