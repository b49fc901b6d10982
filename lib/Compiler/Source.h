//===- Source.h - From a file's bytes to a module ---------------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_SOURCE_H
#define ACC_LIB_COMPILER_SOURCE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/SourceMgr.h"

namespace mlir::accel {

/// Parses and verifies text or bytecode, which `files` then holds so that
/// diagnostics can quote it.
OwningOpRef<ModuleOp> parseSource(StringRef source, StringRef name,
                                  llvm::SourceMgr &files, MLIRContext &context);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_SOURCE_H
