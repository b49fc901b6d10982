//===- Registration.h - acc in another MLIR compiler ------------*- C++ -*-===//
//
// docs/embedding.md is the guide.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_REGISTRATION_H
#define ACCDIALECT_REGISTRATION_H

#include "llvm/Support/Error.h"

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace mlir::accel {

/// Registers the dialect and those that it lowers to. Fails if another dialect
/// has its name, as upstream's OpenACC does, so call it after all others.
llvm::Error registerAccDialect(DialectRegistry &registry);
void registerAccPasses();
/// `--acc-delay`, `--acc-fuse`, and the `--acc-to-…` of each back end.
void registerAccPipelines();

} // namespace mlir::accel

#endif // ACCDIALECT_REGISTRATION_H
