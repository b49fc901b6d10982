//===- CodeGen.h - From the LLVM dialect to code that runs ------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_CODEGEN_H
#define ACC_LIB_COMPILER_CODEGEN_H

#include "Foreign.h"

#include "AccDialect/Runtime/Executable.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace mlir::accel {

/// The name of the host function that becomes the executable's entry.
inline constexpr StringLiteral kEntryName = "acc_entry";

/// Gives each of the executable's kernels the PTX of its GPU module, which is
/// then erased.
LogicalResult generatePtx(ModuleOp module, StringRef chip,
                          const ForeignFunctions &foreign,
                          ::acc::rt::Executable &executable);

/// Compiles the module into this process, and points the executable to it.
LogicalResult generateHostCode(ModuleOp module, const ForeignFunctions &foreign,
                               ::acc::rt::Executable &executable);

/// Translates a module for a machine. LLVM's own errors become diagnostics.
std::unique_ptr<llvm::Module> translate(Operation *module,
                                        llvm::LLVMContext &context,
                                        llvm::TargetMachine &machine);
void optimize(llvm::Module &module, llvm::TargetMachine &machine,
              bool vectorize);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_CODEGEN_H
