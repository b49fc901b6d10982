//===- Compile.h - From a host's module to a program ------------*- C++ -*-===//
//
// libacc has an MLIR of its own, so the module goes there as bytecode. Link
// `acc::acc` for this header.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_COMPILE_H
#define ACCDIALECT_COMPILE_H

#include "AccDialect/acc.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/IR/BuiltinOps.h"

namespace mlir::accel {

using CompiledProgram = std::unique_ptr<acc_program, void (*)(acc_program *)>;

/// As `acc_compile`, and leaves the module as it is. On a failure, this emits
/// an error and returns null.
inline CompiledProgram compile(ModuleOp module, const acc_context *context,
                               const acc_compile_options *options = nullptr) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  acc_program *program = nullptr;
  if (succeeded(writeBytecodeToFile(module, stream)) &&
      acc_compile(context, bytes.data(), bytes.size(), nullptr, options,
                  &program) != ACC_OK)
    emitError(module.getLoc(), "acc cannot compile this module:\n")
        << std::string(acc_last_error());
  return {program, acc_program_free};
}

} // namespace mlir::accel

#endif // ACCDIALECT_COMPILE_H
