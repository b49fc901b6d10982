//===- MultiplyAdd.h - Which products fuse with sums ------------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_NATIVE_MULTIPLYADD_H
#define ACC_LIB_COMPILER_NATIVE_MULTIPLYADD_H

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace mlir::accel {

/// Makes a fused multiply-add of each sum of a product that allows it, and lets
/// nothing else contract. It must come before any optimisation.
void fuseMultiplyAdds(llvm::Module &module, const llvm::TargetMachine &machine);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_NATIVE_MULTIPLYADD_H
