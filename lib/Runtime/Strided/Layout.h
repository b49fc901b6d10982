//===- Layout.h - Where the elements of a strided array lie -----*- C++ -*-===//

#ifndef ACCDIALECT_LIB_RUNTIME_LAYOUT_H
#define ACCDIALECT_LIB_RUNTIME_LAYOUT_H

#include "Runtime/Values/Validation.h"

namespace acc::rt {

/// Whether an array with a valid shape is dense and row-major all the same.
bool isDense(const acc_array &array, const int64_t *strides);

/// The part of an array's strides that code is compiled for, and the rest.
class Layout {
public:
  /// The array has a valid shape, and is not dense. Throws if it spans too
  /// much.
  Layout(const acc_array &array, const int64_t *strides, Target target,
         Subject subject);

  /// As the pass `acc-read-strided` spells it.
  const std::string &getName() const { return name; }
  /// The value of each `s` in the name.
  std::span<const int64_t> getFreeStrides() const { return freeStrides; }
  int64_t countSpannedBytes() const;

  /// Throws if the span of an array with data would leave the address space.
  void validateAddresses() const;
  /// The memory from the array's lowest element to its highest, as a vector.
  acc_array getSpan() const;
  /// A dense copy of an array that the host can read.
  std::shared_ptr<void> pack() const;

private:
  void measure();
  void classify(Target target);
  Error refuse(std::string_view expected) const;

  const acc_array &array;
  std::span<const int64_t> strides;
  Subject subject;
  /// How many elements the span has below `array.data`, and how many in all.
  int64_t below = 0, length = 1;
  std::string name;
  std::vector<int64_t> freeStrides;
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_LAYOUT_H
