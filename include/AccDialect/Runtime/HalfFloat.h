//===- HalfFloat.h - 16-bit floats ------------------------------*- C++ -*-===//
//
// Conversions between doubles and the bits of f16 and bf16. A double holds
// every float exactly, so these serve floats too, with a single rounding.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_HALFFLOAT_H
#define ACCDIALECT_RUNTIME_HALFFLOAT_H

#include <cstdint>

namespace acc::rt {

/// These round to nearest, with ties to even. A NaN becomes a quiet one.
uint16_t roundToF16(double value);
uint16_t roundToBF16(double value);

/// These are exact.
double widenF16(uint16_t bits);
double widenBF16(uint16_t bits);

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_HALFFLOAT_H
