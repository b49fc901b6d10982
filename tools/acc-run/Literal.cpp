//===- Literal.cpp - Arrays written on the command line -------------------===//
//
// Reads whatever acc-run, Python, NumPy and PyTorch print. The type drives the
// parse, so nesting is bounded by its rank, and a number that it cannot hold is
// an error instead of wrapping or becoming infinite.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/HalfFloat.h"
#include "Inputs.h"
#include "Scanner.h"

#include <array>
#include <bit>
#include <cerrno>
#include <cmath>

namespace acc::tool {
namespace {

/// Each parser gives an element's bits, or nothing if the word is not one.
using Bits = std::optional<uint64_t>;

Bits parseBool(std::string_view word) {
  if (word == "true" || word == "True" || word == "TRUE" || word == "1")
    return 1;
  if (word == "false" || word == "False" || word == "FALSE" || word == "0")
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

/// Takes any spelling of a whole number, such as `+1`, `2.` or `1e3`.
Bits parseIntegral(const std::string &word, acc_dtype dtype) {
  static_assert(std::numeric_limits<long double>::digits >= 64);
  char *end = nullptr;
  errno = 0;
  long double value = std::strtold(word.c_str(), &end);
  Range range = getRange(dtype);
  if (end != word.c_str() + word.size() || errno != 0 ||
      value != std::trunc(value) || value < range.low || value > range.high)
    return std::nullopt;
  return value < 0 ? static_cast<int64_t>(value) : static_cast<uint64_t>(value);
}

Bits parseFloat(const std::string &text, acc_dtype dtype) {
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
      std::isinf(value) && text.find_first_of("iI") == std::string::npos;
  return hasOverflowed ? std::nullopt : Bits(bits);
}

std::string describeElement(acc_dtype dtype) {
  if (dtype == ACC_BOOL)
    return "true or false";
  if (rt::isFloat(rt::getPart(dtype)))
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
    bool isCall = std::ranges::any_of(
        kCalls, [&](std::string_view call) { return scanner.consume(call); });
    parseItem(0);
    if (isCall) {
      // The program's signature has the last word on `dtype=` and the like.
      while (scanner.consume(','))
        if (std::string_view word = scanner.takeWord("a keyword");
            word.find('=') == std::string_view::npos)
          throw rt::invalidArgument("expected a keyword, found ", quote(word));
      scanner.expect(')');
    }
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
  static constexpr std::array kCalls{"array(", "np.array(", "tensor(",
                                     "torch.tensor("};

  /// Parses the items of a list. Commas or spaces part them, but not a mixture,
  /// which might be numbers with decimal commas.
  int64_t parseItems(int32_t depth, char closer) {
    int64_t length = 0;
    for (bool hasCommas = false; !scanner.consume(closer); ++length) {
      if (length == 1)
        hasCommas = scanner.consume(',');
      else if (length > 1 && scanner.consume(',') != hasCommas)
        throw scanner.expected(rt::concat(hasCommas ? "','" : "no comma",
                                          " or '", std::string(1, closer),
                                          "'"));
      if (hasCommas && scanner.consume(closer))
        break;
      if (scanner.consume("..."))
        throw rt::invalidArgument(
            "the array was shortened with '...'; save it as a .npy file");
      parseItem(depth + 1);
    }
    return length;
  }

  void parseItem(int32_t depth) {
    if (depth == type.rank) {
      rt::isComplex(type.dtype) ? parseComplex() : parseElement();
      return;
    }
    bool isList = scanner.consume('[');
    if (!isList && !scanner.consume('('))
      throw scanner.expected(rt::describe(type) + ", with a list in [ ] here");
    int64_t length = parseItems(depth, isList ? ']' : ')');
    if (extents[depth] != kUnseen && extents[depth] != length)
      throw rt::invalidArgument("ragged lists: expected ", extents[depth],
                                " items along axis ", depth, ", found ",
                                length);
    extents[depth] = length;
  }

  /// Takes `[1, 2]`, as acc-run prints it, or Python's `(1+2j)`, `2j` or `1`.
  void parseComplex() {
    if (scanner.consume('[')) {
      parseElement();
      scanner.expect(',');
      parseElement();
      return scanner.expect(']');
    }
    bool isEnclosed = scanner.consume('(');
    std::string word(scanner.takeWord(element));
    char *end = word.data();
    std::strtod(word.c_str(), &end);
    std::string real = word;
    std::string imaginary = "0";
    if (word.ends_with('j')) {
      size_t length = *end == 'j' ? 0 : end - word.data();
      real = length ? word.substr(0, length) : "0";
      imaginary = word.substr(length, word.size() - 1 - length);
    }
    for (const std::string &part : {real, imaginary})
      addElement(part.empty() ? word : part);
    if (isEnclosed)
      scanner.expect(')');
  }

  void parseElement() {
    if (scanner.consume('['))
      throw rt::invalidArgument("expected ", rt::describe(type),
                                ", found a list of rank above ", type.rank);
    // Documents and spreadsheets have a minus sign of their own.
    std::string word = scanner.consume("\xE2\x88\x92") ? "-" : "";
    addElement(word.append(scanner.takeWord(element)));
  }

  void addElement(const std::string &word) {
    Bits bits;
    if (type.dtype == ACC_BOOL)
      bits = parseBool(word);
    else if (rt::isFloat(rt::getPart(type.dtype)))
      bits = parseFloat(word, rt::getPart(type.dtype));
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
