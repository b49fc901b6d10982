//===- Source.h - From a file's bytes to a module ---------------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_SOURCE_H
#define ACC_LIB_COMPILER_SOURCE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::accel {

/// Registers those that front ends emit. What acc cannot import of them is then
/// refused by name, and not as a syntax error.
void registerInputDialects(DialectRegistry &registry);

/// A copy of text or bytecode that is safe to parse, with no byte-order mark.
/// Null, after an error in `context`, if it is not.
std::unique_ptr<llvm::MemoryBuffer>
screenSource(StringRef source, StringRef name, MLIRContext &context);

/// Parses and verifies text or bytecode, which `files` then holds so that
/// diagnostics can quote it.
OwningOpRef<ModuleOp> parseSource(StringRef source, StringRef name,
                                  llvm::SourceMgr &files, MLIRContext &context);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_SOURCE_H
