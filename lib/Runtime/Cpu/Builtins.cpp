//===- Builtins.cpp - Helpers that LLVM's code calls ----------------------===//
//
// An f16 or bf16 is passed and returned in the low 16 bits of a vector
// register. So is the low half of a float, which stands in for both here: with
// the real types, the C++ compiler might call the very helpers that are being
// defined.
//
//===----------------------------------------------------------------------===//

#include "Builtins.h"

#include "AccDialect/Runtime/HalfFloat.h"

#include <bit>

namespace acc::rt {
namespace {

template <typename From, uint16_t (*Round)(double)>
float truncate(From value) {
  return std::bit_cast<float>(uint32_t{Round(value)});
}

template <typename To>
To extendF16(float half) {
  auto bits = static_cast<uint16_t>(std::bit_cast<uint32_t>(half));
  return static_cast<To>(widenF16(bits));
}

template <typename Float>
Float raise(Float base, int32_t exponent) {
  Float power = 1;
  for (int32_t rest = exponent; rest != 0; rest /= 2, base *= base)
    if (rest % 2 != 0)
      power *= base;
  return exponent < 0 ? 1 / power : power;
}

template <typename Function>
Symbol makeSymbol(const char *name, Function *function) {
  return {.name = name, .address = reinterpret_cast<void *>(function)};
}

} // namespace

std::vector<Symbol> getBuiltinSymbols() {
  return {makeSymbol("__truncsfhf2", truncate<float, roundToF16>),
          makeSymbol("__truncdfhf2", truncate<double, roundToF16>),
          makeSymbol("__truncsfbf2", truncate<float, roundToBF16>),
          makeSymbol("__truncdfbf2", truncate<double, roundToBF16>),
          makeSymbol("__extendhfsf2", extendF16<float>),
          makeSymbol("__extendhfdf2", extendF16<double>),
          makeSymbol("__powisf2", raise<float>),
          makeSymbol("__powidf2", raise<double>)};
}

} // namespace acc::rt
