//===- Export.h - Programs for C to link ------------------------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_EXPORT_EXPORT_H
#define ACC_LIB_COMPILER_EXPORT_EXPORT_H

#include "../CodeGen.h"

#include "AccDialect/Runtime/Artifact.h"

namespace mlir::accel {

/// An object file with one global symbol, the function `<name>_image`. Each
/// variant's host code is bitcode for `cpu`.
FailureOr<std::string> writeObject(StringRef name,
                                   std::vector<::acc::rt::Artifact> variants,
                                   const Cpu &cpu);

/// A C header with typed functions that load and run that object's program.
/// `name` is an identifier; `origin`, any text, goes into a comment.
std::string writeHeader(StringRef name, StringRef origin,
                        const ::acc::rt::Signature &signature);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_EXPORT_EXPORT_H
