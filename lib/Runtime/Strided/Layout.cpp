//===- Layout.cpp - Where the elements of a strided array lie -------------===//
//
// An axis of extent 1 or stride 0 never moves through memory, and is left out.
// An axis with a negative stride is counted from its far end, so that offsets
// start at the lowest element. The axes are then sorted by stride, and one that
// continues where the axes before it end joins their term. So any permutation
// of a dense array is one term, which is as plain to the planner as a transpose
// that the program spells out.
//
//===----------------------------------------------------------------------===//

#include "Layout.h"

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Values.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace acc::rt {
namespace {

/// On a GPU, the least stride is part of the layout up to this size. The
/// planner then sees along which axis reads nearly coalesce, as in one colour
/// of an image. A CPU's loops came out slower with such a constant than
/// without.
constexpr int64_t kMaxKnownStride = 4;

/// Axes that together step through memory evenly.
struct Term {
  std::string axes;
  /// That of the innermost axis, and that which one more axis would need.
  int64_t stride, reach;
};

/// Copies elements in row-major order, and returns the end of the copies.
template <typename Element>
Element *gather(Element *to, const Element *from,
                std::span<const int64_t> extents, const int64_t *strides) {
  int64_t extent = extents[0];
  int64_t stride = strides[0];
  if (extents.size() == 1 && stride == 1)
    return std::copy_n(from, extent, to);
  for (int64_t i = 0; i < extent; ++i) {
    if (extents.size() == 1)
      *to++ = from[i * stride];
    else
      to = gather(to, from + (i * stride), extents.subspan(1), strides + 1);
  }
  return to;
}

template <typename Element>
std::shared_ptr<void> packAs(const acc_array &array, const int64_t *strides) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  std::shared_ptr<Element[]> dense(
      new Element[countBytes(array) / sizeof(Element)]);
  gather(dense.get(), static_cast<const Element *>(array.data),
         getExtents(array), strides);
  return dense;
}

} // namespace

bool isDense(const acc_array &array, const int64_t *strides) {
  if (!strides || countBytes(array) == 0)
    return true;
  int64_t expected = 1;
  for (int32_t axis = array.rank; axis-- > 0; expected *= array.extents[axis])
    if (array.extents[axis] != 1 && strides[axis] != expected)
      return false;
  return true;
}

Layout::Layout(const acc_array &array, const int64_t *strides, Target target,
               Subject subject)
    : array(array), strides(strides, array.rank), subject(subject) {
  measure();
  classify(target);
}

Error Layout::refuse(std::string_view expected) const {
  std::string list;
  for (int64_t stride : strides)
    list += concat(list.empty() ? "" : ", ", stride);
  return mismatch(subject, expected,
                  concat("[", list, "] for a ", describe(array)));
}

void Layout::measure() {
  for (int32_t axis = 0; axis < array.rank; ++axis) {
    int64_t steps = array.extents[axis] - 1;
    if (steps == 0)
      continue;
    int64_t limit = (kMaxElements - length) / steps;
    if (strides[axis] > limit || strides[axis] < -limit)
      throw refuse("strides that span at most 2^48 elements");
    int64_t distance = steps * strides[axis];
    length += std::abs(distance);
    below -= std::min<int64_t>(distance, 0);
  }
}

void Layout::classify(Target target) {
  std::vector<int32_t> axes;
  for (int32_t axis = 0; axis < array.rank; ++axis)
    if (array.extents[axis] > 1 && strides[axis] != 0)
      axes.push_back(axis);
  auto getStep = [&](int32_t axis) { return std::abs(strides[axis]); };
  std::ranges::sort(
      axes, {}, [&](int32_t axis) { return std::pair(getStep(axis), -axis); });

  std::vector<Term> terms;
  for (int32_t axis : axes) {
    if (terms.empty() || terms.back().reach != getStep(axis))
      terms.push_back({.stride = getStep(axis), .reach = getStep(axis)});
    char first = strides[axis] < 0 ? 'I' : 'i';
    terms.back().axes.insert(0, 1, static_cast<char>(first + axis));
    terms.back().reach *= array.extents[axis];
  }

  for (const Term &term : std::views::reverse(terms)) {
    name += concat(name.empty() ? "" : "+", term.axes);
    if (term.stride == 1)
      continue;
    bool isKnown = target != Target::Cpu && &term == terms.data() &&
                   term.stride <= kMaxKnownStride;
    name += isKnown ? concat("*", term.stride) : "*s";
    if (!isKnown)
      freeStrides.push_back(term.stride);
  }
  if (terms.empty())
    name = "0";
}

int64_t Layout::countSpannedBytes() const {
  return length * getElementSize(array.dtype);
}

void Layout::validateAddresses() const {
  auto address = reinterpret_cast<uintptr_t>(array.data);
  uintptr_t bytesBelow = below * getElementSize(array.dtype);
  if (address <= bytesBelow ||
      address - bytesBelow > UINTPTR_MAX - countSpannedBytes())
    throw refuse("strides that stay within the address space");
}

acc_array Layout::getSpan() const {
  acc_array span = makeArray(array.dtype, {&length, 1});
  span.data =
      static_cast<char *>(array.data) - (below * getElementSize(array.dtype));
  span.memory = array.memory;
  return span;
}

std::shared_ptr<void> Layout::pack() const {
  switch (getElementSize(array.dtype)) {
  case 1:
    return packAs<uint8_t>(array, strides.data());
  case 2:
    return packAs<uint16_t>(array, strides.data());
  case 4:
    return packAs<uint32_t>(array, strides.data());
  case 8:
    return packAs<std::array<uint32_t, 2>>(array, strides.data());
  default:
    return packAs<std::array<uint64_t, 2>>(array, strides.data());
  }
}

} // namespace acc::rt
