//===- HalfFloat.cpp - 16-bit floats --------------------------------------===//
//
// Both formats are IEEE binary floats that differ only in how they divide 15
// bits between exponent and fraction. Integer arithmetic keeps the results
// independent of the thread's rounding mode.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/HalfFloat.h"

#include <algorithm>
#include <bit>

namespace acc::rt {
namespace {

constexpr int kDoubleFractionBits = 52;
constexpr int kDoubleBias = 1023;
constexpr uint64_t kDoubleImplicitOne = uint64_t{1} << kDoubleFractionBits;
constexpr uint64_t kDoubleInfinity = uint64_t{0x7ff} << kDoubleFractionBits;

double getPowerOfTwo(int exponent) {
  int biased = exponent + kDoubleBias;
  return std::bit_cast<double>(static_cast<uint64_t>(biased)
                               << kDoubleFractionBits);
}

/// Divides by 2^shift, for a shift of 1 to 63, rounding ties to even.
uint64_t shiftRounding(uint64_t value, int shift) {
  uint64_t isOdd = (value >> shift) & 1;
  uint64_t half = uint64_t{1} << (shift - 1);
  return (value + half - 1 + isOdd) >> shift;
}

template <int FractionBits>
struct Format {
  static constexpr int kBias = (1 << (14 - FractionBits)) - 1;
  static constexpr int kMinExponent = 1 - kBias;
  static constexpr int kDroppedBits = kDoubleFractionBits - FractionBits;
  static constexpr uint64_t kSign = 0x8000;
  static constexpr uint64_t kImplicitOne = uint64_t{1} << FractionBits;
  static constexpr uint64_t kInfinity = kSign - kImplicitOne;

  static uint16_t round(double value) {
    auto bits = std::bit_cast<uint64_t>(value);
    uint64_t sign = (bits >> 48) & kSign;
    uint64_t magnitude = bits & (kDoubleInfinity | (kDoubleImplicitOne - 1));
    uint64_t fraction = bits & (kDoubleImplicitOne - 1);
    if (magnitude > kDoubleInfinity)
      return sign | kInfinity | (kImplicitOne / 2) | (fraction >> kDroppedBits);

    int exponent =
        static_cast<int>(magnitude >> kDoubleFractionBits) - kDoubleBias;
    int subnormalBits = std::max(kMinExponent - exponent, 0);
    uint64_t significand =
        shiftRounding(kDoubleImplicitOne | fraction,
                      std::min(kDroppedBits + subnormalBits, 63));
    // The significand's leading one, and any carry out of it, add to the field.
    uint64_t field = std::max(exponent - kMinExponent, 0);
    return sign | std::min((field << FractionBits) + significand, kInfinity);
  }

  static double widen(uint16_t bits) {
    uint64_t sign = bits & kSign;
    uint64_t fraction = bits & (kImplicitOne - 1);
    if ((bits & kInfinity) == kInfinity)
      return std::bit_cast<double>((sign << 48) | kDoubleInfinity |
                                   (fraction << kDroppedBits));

    int field = static_cast<int>((bits & kInfinity) >> FractionBits);
    uint64_t significand = field == 0 ? fraction : kImplicitOne | fraction;
    double magnitude = static_cast<double>(significand) *
                       getPowerOfTwo(std::max(field, 1) - kBias - FractionBits);
    return sign ? -magnitude : magnitude;
  }
};

using F16 = Format<10>;
using BF16 = Format<7>;

} // namespace

uint16_t roundToF16(double value) { return F16::round(value); }
uint16_t roundToBF16(double value) { return BF16::round(value); }
double widenF16(uint16_t bits) { return F16::widen(bits); }
double widenBF16(uint16_t bits) { return BF16::widen(bits); }

} // namespace acc::rt
