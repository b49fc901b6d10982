//===- Foreign.h - Scalar functions that the program declares ---*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_NATIVE_FOREIGN_H
#define ACC_LIB_COMPILER_NATIVE_FOREIGN_H

#include "AccDialect/Compiler/Compiler.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/MemoryBuffer.h"

namespace mlir::accel {

/// Resolves declarations from the user's bitcode files, else from libdevice on
/// a GPU and libm on the host. `cbrtf` and `__nv_cbrtf` name the same function
/// in both.
class ForeignFunctions {
public:
  /// Notes where the module declares each function, and checks the files.
  static FailureOr<ForeignFunctions>
  load(ModuleOp module, ArrayRef<::acc::BitcodeFile> bitcodeFiles);

  bool areDeclared() const { return !declarations.empty() || !files.empty(); }

  LogicalResult linkForGpu(llvm::Module &module) const;
  /// Leaves the functions of libm as declarations.
  LogicalResult linkForHost(llvm::Module &module) const;

  /// A function of libm, libmvec or the C library, or null.
  static void *findInSystem(StringRef name);

private:
  explicit ForeignFunctions(MLIRContext *context) : context(context) {}

  InFlightDiagnostic complain(StringRef name) const;
  LogicalResult checkType(const llvm::Function &declaration,
                          const llvm::Function *definition) const;
  LogicalResult link(llvm::Module &module, llvm::MemoryBufferRef bitcode) const;
  LogicalResult linkFiles(llvm::Module &module) const;

  MLIRContext *context;
  llvm::StringMap<LocationAttr> declarations;
  std::vector<std::shared_ptr<llvm::MemoryBuffer>> files;
};

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_NATIVE_FOREIGN_H
