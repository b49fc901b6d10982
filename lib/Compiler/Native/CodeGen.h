//===- CodeGen.h - From the LLVM dialect to code that runs ------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_NATIVE_CODEGEN_H
#define ACC_LIB_COMPILER_NATIVE_CODEGEN_H

#include "Foreign.h"

#include "AccDialect/Runtime/Executable.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Support/CodeGen.h"
#include "llvm/Support/Error.h"

namespace llvm {
class Target;
class TargetMachine;
namespace orc {
class LLJIT;
} // namespace orc
} // namespace llvm

namespace mlir::accel {

/// The name of the host function that becomes the executable's entry.
inline constexpr StringLiteral kEntryName = "acc_entry";

/// Gives each of the executable's kernels that has a GPU module the PTX of that
/// module, which is then erased.
LogicalResult generatePtx(ModuleOp module, StringRef chip,
                          const ForeignFunctions &foreign,
                          ::acc::rt::Executable &executable);

/// A pass that runs `lowering`, and turns each GPU module into a `gpu.binary`.
std::unique_ptr<Pass> createEmitPtx(OpPassManager lowering,
                                    const ::acc::CompileOptions &options);

/// Initialises LLVM's back end for this machine's architecture.
const llvm::Target &getHostTarget();

/// A processor that host code is compiled for, in LLVM's words.
struct Cpu {
  std::string name, features;

  static const Cpu &getNative();
  /// Null if LLVM knows no such processor.
  std::unique_ptr<llvm::TargetMachine> createMachine() const;
};

/// Optimised LLVM IR for what is left of the module without its GPU modules.
std::unique_ptr<llvm::Module> generateHostCode(ModuleOp module,
                                               const ForeignFunctions &foreign,
                                               ::acc::rt::Target target,
                                               llvm::LLVMContext &context,
                                               llvm::TargetMachine &machine);

/// Assembly or an object file. Fails if LLVM has reported an error.
FailureOr<std::string> emit(llvm::Module &module, llvm::TargetMachine &machine,
                            llvm::CodeGenFileType type);

/// An object file that is linked into this process.
class LinkedObject {
public:
  static llvm::Expected<LinkedObject> link(StringRef object);
  /// The result keeps the whole object loaded.
  llvm::Expected<std::shared_ptr<void>> lookUp(StringRef function) const;

private:
  std::shared_ptr<llvm::orc::LLJIT> jit;
};

/// Translates a module for a machine. LLVM's own errors become diagnostics.
std::unique_ptr<llvm::Module> translate(Operation *module,
                                        llvm::LLVMContext &context,
                                        llvm::TargetMachine &machine);
void optimize(llvm::Module &module, llvm::TargetMachine &machine,
              bool vectorize);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_NATIVE_CODEGEN_H
