//===- Build.h - From source text to an artifact ----------------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_BUILD_H
#define ACC_LIB_COMPILER_BUILD_H

#include "Compiler/Native/CodeGen.h"

#include "AccDialect/Compiler/Compiler.h"
#include "AccDialect/Runtime/Artifact.h"

namespace mlir::accel {

enum class HostCode : uint8_t { Object, Bitcode };

/// Runs the compiler. Errors and warnings go to `diagnostics`. Beside an object
/// file, which is for this process, kernels may be left to `buildKernel`.
std::optional<::acc::rt::Artifact> build(StringRef source, StringRef name,
                                         const ::acc::CompileOptions &options,
                                         const Cpu &cpu, HostCode form,
                                         std::string &diagnostics);

/// For each argument, whether the program needs more of it than its extents.
std::optional<std::vector<bool>> findReadArguments(StringRef source,
                                                   StringRef name,
                                                   StringRef entry,
                                                   std::string &diagnostics);

/// Compiles the kernel of that name from an artifact's `kernelSource`.
std::optional<::acc::rt::KernelImage>
buildKernel(StringRef source, StringRef name,
            const ::acc::CompileOptions &options, std::string &diagnostics);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_BUILD_H
