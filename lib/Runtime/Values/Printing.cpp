//===- Printing.cpp - Arrays as JSON --------------------------------------===//
//
// Python reads every number with a fraction or an exponent as a double, and any
// other as an integer. So a float always gets one or the other, which keeps the
// sign of zero, and its digits are chosen to survive the detour through a
// double.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/HalfFloat.h"
#include "AccDialect/Runtime/Values.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

namespace acc::rt {
namespace {

/// An array is shortened if it has more items than this, and then keeps
/// `kEdgeItems` at each end of each axis.
constexpr int64_t kLongArray = 1000;
constexpr int64_t kEdgeItems = 3;
constexpr size_t kFlushBytes = size_t{1} << 16;

/// The text of a number, as `std::to_chars` writes it.
class Digits {
public:
  explicit Digits(auto... arguments) {
    char *begin = text.data();
    size = std::to_chars(begin, begin + text.size(), arguments...).ptr - begin;
  }

  std::string_view get() const { return {text.data(), size}; }

  double parse() const {
    double value = 0;
    std::from_chars(text.data(), text.data() + size, value);
    return value;
  }

private:
  std::array<char, 32> text;
  size_t size;
};

/// The double with the shortest text that still rounds to this float.
double shortenF32(float value) {
  double candidate = Digits(value).parse();
  return static_cast<float>(candidate) == value ? candidate : value;
}

double shortenHalf(uint16_t bits, double (*widen)(uint16_t),
                   uint16_t (*round)(double)) {
  double value = widen(bits);
  for (int precision = 0; precision < 5; ++precision) {
    double candidate =
        Digits(value, std::chars_format::scientific, precision).parse();
    if (round(candidate) == bits)
      return candidate;
  }
  return value;
}

class Printer {
public:
  Printer(std::FILE *file, const acc_array &array, bool shorten)
      : file(file), array(array), shorten(shorten) {}

  void printLine() {
    printItem(0, 0);
    text += '\n';
    flush();
  }

private:
  /// Prints the item at a row-major position among those of this depth.
  void printItem(int32_t depth, int64_t position) {
    if (depth == array.rank) {
      printElement(position);
      return;
    }
    int64_t extent = array.extents[depth];
    text += '[';
    for (int64_t i = 0; i < extent && !hasFailed; ++i) {
      if (i > 0)
        text += ", ";
      if (shorten && i == kEdgeItems && extent > 2 * kEdgeItems) {
        text += "..., ";
        i = extent - kEdgeItems;
      }
      printItem(depth + 1, (position * extent) + i);
      if (text.size() >= kFlushBytes)
        flush();
    }
    text += ']';
  }

  void printElement(int64_t at) {
    switch (array.dtype) {
    case ACC_BOOL:
      text += load<uint8_t>(at) ? "true" : "false";
      break;
    case ACC_I8:
      printInteger<int8_t>(at);
      break;
    case ACC_I16:
      printInteger<int16_t>(at);
      break;
    case ACC_I32:
      printInteger<int32_t>(at);
      break;
    case ACC_I64:
      printInteger<int64_t>(at);
      break;
    case ACC_U8:
      printInteger<uint8_t>(at);
      break;
    case ACC_U16:
      printInteger<uint16_t>(at);
      break;
    case ACC_U32:
      printInteger<uint32_t>(at);
      break;
    case ACC_U64:
      printInteger<uint64_t>(at);
      break;
    case ACC_F16:
      printFloat(shortenHalf(load<uint16_t>(at), widenF16, roundToF16));
      break;
    case ACC_BF16:
      printFloat(shortenHalf(load<uint16_t>(at), widenBF16, roundToBF16));
      break;
    case ACC_F32:
      printFloat(shortenF32(load<float>(at)));
      break;
    case ACC_F64:
      printFloat(load<double>(at));
      break;
    case ACC_C64:
      printComplex(shortenF32(load<float>(2 * at)),
                   shortenF32(load<float>((2 * at) + 1)));
      break;
    case ACC_C128:
      printComplex(load<double>(2 * at), load<double>((2 * at) + 1));
      break;
    }
  }

  template <typename T>
  T load(int64_t position) const {
    T value;
    std::memcpy(&value, static_cast<const T *>(array.data) + position,
                sizeof(T));
    return value;
  }

  template <typename T>
  void printInteger(int64_t position) {
    text += Digits(load<T>(position)).get();
  }

  void printFloat(double value) {
    if (std::isnan(value)) {
      text += "NaN";
    } else if (std::isinf(value)) {
      text += value < 0 ? "-Infinity" : "Infinity";
    } else {
      double magnitude = std::abs(value);
      bool isFixed = value == 0 || (magnitude >= 1e-4 && magnitude < 1e16);
      Digits digits(value, isFixed ? std::chars_format::fixed
                                   : std::chars_format::scientific);
      text += digits.get();
      if (isFixed && value == std::trunc(value))
        text += ".0";
    }
  }

  void printComplex(double real, double imaginary) {
    text += '[';
    printFloat(real);
    text += ", ";
    printFloat(imaginary);
    text += ']';
  }

  void flush() {
    if (std::fwrite(text.data(), 1, text.size(), file) != text.size())
      hasFailed = true;
    text.clear();
  }

  std::FILE *file;
  const acc_array &array;
  bool shorten;
  bool hasFailed = false;
  std::string text;
};

} // namespace

void print(std::FILE *file, const acc_array &array, bool shorten) {
  // Empty lists take room too.
  int64_t items = 1;
  for (int32_t axis = 0; axis < array.rank && array.extents[axis] > 0; ++axis)
    items *= array.extents[axis];
  Printer(file, array, shorten && items > kLongArray).printLine();
}

} // namespace acc::rt
