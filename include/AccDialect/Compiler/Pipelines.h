//===- Pipelines.h - The way down, as pass pipelines ------------*- C++ -*-===//

#ifndef ACCDIALECT_COMPILER_PIPELINES_H
#define ACCDIALECT_COMPILER_PIPELINES_H

#include "AccDialect/Compiler/Compiler.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::accel {

/// Registers `acc`, and only those upstream dialects that it uses. Upstream's
/// OpenACC dialect has the same name, so it cannot be among them.
void registerDialects(DialectRegistry &registry);

/// What `TargetInfo::get` and the passes call the device.
std::string getTargetName(const ::acc::CompileOptions &options);

// The phases, in order. Each expects a module that the one before has left.
// They take a whole program; among a host's ops, use `createOnIslands`.

/// To delayed arrays, with every check explicit.
void addDelayPasses(OpPassManager &pm, const ::acc::CompileOptions &options);
/// To kernels.
void addFusionPasses(OpPassManager &pm, const ::acc::CompileOptions &options);
/// To flat kernels on reference-counted buffers.
void addBufferPasses(OpPassManager &pm, const ::acc::CompileOptions &options);
/// To kernels that list their variants, for the extents that are known.
void addPlanPasses(OpPassManager &pm, const ::acc::CompileOptions &options);
/// To host functions, and GPU modules or CPU tasks.
void addBackEndPasses(OpPassManager &pm, const ::acc::CompileOptions &options);
/// To the LLVM and NVVM dialects.
void addLLVMPasses(OpPassManager &pm, const ::acc::CompileOptions &options);

using Phase = void (*)(OpPassManager &, const ::acc::CompileOptions &);
inline constexpr std::array kPhases{addDelayPasses,   addFusionPasses,
                                    addBufferPasses,  addPlanPasses,
                                    addBackEndPasses, addLLVMPasses};

/// Makes one pass that runs a pipeline.
using Wrapper = std::unique_ptr<Pass> (*)(OpPassManager,
                                          const ::acc::CompileOptions &);
/// Without a `target`, the pipeline takes one as an option.
void registerPipeline(StringRef name, StringRef description,
                      ArrayRef<Phase> phases,
                      std::optional<::acc::rt::Target> target = {},
                      Wrapper wrap = nullptr);

} // namespace mlir::accel

#endif // ACCDIALECT_COMPILER_PIPELINES_H
