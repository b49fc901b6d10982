//===- Validation.cpp - Checking a caller's arrays ------------------------===//
//
// These run on every call, so no text is built until a check has failed.
//
//===----------------------------------------------------------------------===//

#include "Validation.h"

#include "AccDialect/Runtime/Values.h"

#include <algorithm>

namespace acc::rt {
namespace {

const char *getTargetName(acc_target target) {
  if (target == ACC_TARGET_CPU)
    return "cpu";
  return target == ACC_TARGET_CUDA ? "cuda" : "sim";
}

} // namespace

Error mismatch(Subject subject, std::string_view expected,
               std::string_view found) {
  return invalidArgument(subject.noun,
                         subject.index ? concat(" ", *subject.index) : "",
                         ": expected ", expected, ", found ", found);
}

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

Place validateData(const acc_array &array, Subject subject, Device &device) {
  if (array.memory != ACC_MEMORY_HOST && array.memory != ACC_MEMORY_DEVICE)
    throw mismatch(subject, "an acc_memory",
                   concat(static_cast<int>(array.memory)));
  if (countBytes(array) == 0)
    return Place::Local;
  if (!array.data)
    throw mismatch(subject, "the elements of a " + describe(array),
                   "a null pointer");
  int64_t alignment = getElementSize(getPart(array.dtype));
  if (size_t excess = reinterpret_cast<uintptr_t>(array.data) % alignment)
    throw mismatch(subject, concat("data aligned to ", alignment, " bytes"),
                   concat("an address ", pluralize(excess, "byte"), " off"));
  if (array.memory == ACC_MEMORY_HOST)
    return device.sharesHostMemory() ? Place::Local : Place::Host;
  if (std::optional<Place> place = device.locate(array.data))
    return *place;
  throw mismatch(subject, "device memory",
                 "an address that the device does not know");
}

void validateTypes(std::span<const acc_array> inputs, const Program &program) {
  const std::vector<acc_type> &types = program.getTypes().arguments;
  if (inputs.size() != types.size())
    throw invalidArgument("expected ", pluralize(types.size(), "input"),
                          ", found ", inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i)
    validateType(inputs[i], types[i], {.noun = "argument", .index = i});
}

std::vector<Place> validateInputs(std::span<const acc_array> inputs,
                                  const Program &program, Device &device) {
  validateTypes(inputs, program);
  std::vector<Place> places(inputs.size(), Place::Local);
  for (size_t i = 0; i < inputs.size(); ++i)
    if (!program.isStrided(i))
      places[i] =
          validateData(inputs[i], {.noun = "argument", .index = i}, device);
  return places;
}

void validateTarget(const Program &program, const Device &device) {
  acc_target target = toTarget(program.getExecutable().target);
  if (target != device.getInfo().target)
    throw invalidArgument("expected a program for the target ",
                          getTargetName(device.getInfo().target),
                          ", found one for ", getTargetName(target));
}

bool overlap(const acc_array &first, const acc_array &second) {
  auto firstBegin = reinterpret_cast<uintptr_t>(first.data);
  auto secondBegin = reinterpret_cast<uintptr_t>(second.data);
  return std::max(firstBegin, secondBegin) <
         std::min(firstBegin + countBytes(first),
                  secondBegin + countBytes(second));
}

} // namespace acc::rt
