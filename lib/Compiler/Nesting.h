//===- Nesting.h - Text that is too deep to parse ---------------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_NESTING_H
#define ACC_LIB_COMPILER_NESTING_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <string>

namespace mlir::accel {

struct Excess {
  const char *place;
  std::string message;
};

/// The first place at which MLIR's text passes a limit on nesting.
std::optional<Excess> findExcessiveNesting(llvm::StringRef text);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_NESTING_H
