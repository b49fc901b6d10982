//===- Builtins.h - Helpers that LLVM's code calls --------------*- C++ -*-===//
//
// LLVM turns some operations into calls to its compiler runtime. A process need
// not have that, and libgcc's versions differ by release, so we bring our own.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_BUILTINS_H
#define ACCDIALECT_LIB_RUNTIME_BUILTINS_H

#include "AccDialect/Runtime/Abi.h"

namespace acc::rt {

std::vector<Symbol> getBuiltinSymbols();

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_BUILTINS_H
