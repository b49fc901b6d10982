//===- VectorMath.h - Elementary functions on whole vectors -----*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_NATIVE_VECTORMATH_H
#define ACC_LIB_COMPILER_NATIVE_VECTORMATH_H

#include "llvm/IR/Module.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace mlir::accel {

/// Whether this machine has libmvec at all.
bool hasVectorMath();
/// Lets LLVM's vectorisers widen the module's calls of `exp` and its kin, if
/// libmvec has them for the machine.
void offerVectorMath(llvm::Module &module, const llvm::TargetMachine &machine);
/// Turns those calls into libmvec's, whatever width they have by now.
void lowerVectorMath(llvm::Module &module);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_NATIVE_VECTORMATH_H
