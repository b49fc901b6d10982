//===- Literal.cpp - Arrays written on the command line -------------------===//
//
// Reads whatever acc-run prints. The type drives the parse, so nesting is
// bounded by its rank, and a number that it cannot hold is an error instead of
// wrapping or becoming infinite.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/HalfFloat.h"
#include "Inputs.h"
#include "Scanner.h"

#include <bit>
#include <cmath>

namespace acc::tool {
namespace {

/// Each parser gives an element's bits, or nothing if the word is not one.
using Bits = std::optional<uint64_t>;

Bits parseBool(std::string_view word) {
  if (word == "true" || word == "True" || word == "1")
    return 1;
  if (word == "false" || word == "False" || word == "0")
    return 0;
  return std::nullopt;
}

struct Range {
  int64_t low;
  uint64_t high;
};

Range getRange(acc_dtype dtype) {
  uint64_t ones = UINT64_MAX >> (64 - (8 * rt::getElementSize(dtype)));
  if (rt::isUnsigned(dtype))
    return {.low = 0, .high = ones};
  return {.low = -static_cast<int64_t>(ones / 2) - 1, .high = ones / 2};
}

Bits parseIntegral(std::string_view word, acc_dtype dtype) {
  Range range = getRange(dtype);
  if (word.starts_with('-')) {
    std::optional<int64_t> value = parseInteger<int64_t>(word);
    return value && *value >= range.low ? Bits(*value) : std::nullopt;
  }
  Bits value = parseInteger<uint64_t>(word);
  return value && *value <= range.high ? value : std::nullopt;
}

Bits parseFloat(std::string_view word, acc_dtype dtype) {
  std::string text(word);
  char *end = nullptr;
  double value = std::strtod(text.c_str(), &end);
  if (end != text.c_str() + text.size())
    return std::nullopt;

  auto bits = std::bit_cast<uint64_t>(value);
  if (dtype == ACC_F32) {
    // Going through the double would round twice.
    float narrow = std::strtof(text.c_str(), nullptr);
    bits = std::bit_cast<uint32_t>(narrow);
    value = narrow;
  } else if (dtype == ACC_F16) {
    bits = rt::roundToF16(value);
    value = rt::widenF16(bits);
  } else if (dtype == ACC_BF16) {
    bits = rt::roundToBF16(value);
    value = rt::widenBF16(bits);
  }
  bool hasOverflowed =
      std::isinf(value) && word.find_first_of("iI") == std::string_view::npos;
  return hasOverflowed ? std::nullopt : Bits(bits);
}

std::string describeElement(acc_dtype dtype) {
  if (dtype == ACC_BOOL)
    return "true or false";
  if (rt::isFloat(dtype))
    return rt::concat("a number in the range of ", rt::getName(dtype));
  Range range = getRange(dtype);
  return rt::concat("an integer from ", range.low, " to ", range.high, " (",
                    rt::getName(dtype), ")");
}

class LiteralParser {
public:
  LiteralParser(std::string_view text, const acc_type &type)
      : scanner(text), type(type), element(describeElement(type.dtype)),
        extents(type.rank, kUnseen) {}

  HostArray parse() {
    parseItem(0);
    scanner.expectEnd();
    // Inside an empty list there is nothing to measure.
    for (int32_t axis = 0; axis < type.rank; ++axis)
      if (extents[axis] == kUnseen)
        extents[axis] = std::max<int64_t>(type.extents[axis], 0);
    if (!rt::admits(type, extents))
      throw rt::invalidArgument("expected ", rt::describe(type), ", found ",
                                rt::describe(rt::getName(type.dtype), extents));

    HostArray array(type.dtype, extents);
    withBitsOf(type.dtype, [&]<typename Element>(Element) {
      std::ranges::copy(elements, array.as<Element>().begin());
    });
    return array;
  }

private:
  static constexpr int64_t kUnseen = -1;

  void parseItem(int32_t depth) {
    if (depth == type.rank) {
      parseElement();
      return;
    }
    if (!scanner.consume('['))
      throw scanner.expected(rt::describe(type) + ", with a list here");
    int64_t length = 0;
    if (!scanner.consume(']')) {
      do {
        parseItem(depth + 1);
        ++length;
      } while (scanner.consume(','));
      if (!scanner.consume(']'))
        throw scanner.expected("',' or ']'");
    }
    if (extents[depth] != kUnseen && extents[depth] != length)
      throw rt::invalidArgument("ragged lists: expected ", extents[depth],
                                " items along axis ", depth, ", found ",
                                length);
    extents[depth] = length;
  }

  void parseElement() {
    if (scanner.consume('['))
      throw rt::invalidArgument("expected ", rt::describe(type),
                                ", found a list of rank above ", type.rank);
    std::string_view word = scanner.takeWord(element);
    Bits bits;
    if (type.dtype == ACC_BOOL)
      bits = parseBool(word);
    else if (rt::isFloat(type.dtype))
      bits = parseFloat(word, type.dtype);
    else
      bits = parseIntegral(word, type.dtype);
    if (!bits)
      throw rt::invalidArgument("expected ", element, ", found ", quote(word));
    elements.push_back(*bits);
  }

  Scanner scanner;
  const acc_type &type;
  std::string element;
  std::vector<int64_t> extents;
  std::vector<uint64_t> elements;
};

} // namespace

HostArray parseLiteral(std::string_view text, const acc_type &type) {
  return LiteralParser(text, type).parse();
}

} // namespace acc::tool
