//===- CodeGen.cpp - What both targets ask of LLVM ------------------------===//

#include "CodeGen.h"

#include "MultiplyAdd.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Target/TargetMachine.h"

#include <mutex>

using namespace mlir;

namespace {
/// Without a handler, LLVM exits the process on an error.
struct ErrorForwarder : llvm::DiagnosticHandler {
  explicit ErrorForwarder(MLIRContext *context) : context(context) {}

  bool handleDiagnostics(const llvm::DiagnosticInfo &info) override {
    if (info.getSeverity() == llvm::DS_Error) {
      std::string message;
      llvm::raw_string_ostream stream(message);
      llvm::DiagnosticPrinterRawOStream printer(stream);
      info.print(printer);
      // Kernels are compiled on several threads.
      static std::mutex mutex;
      std::scoped_lock lock(mutex);
      emitError(UnknownLoc::get(context), message);
    }
    return true;
  }

  MLIRContext *context;
};
} // namespace

std::unique_ptr<llvm::Module> accel::translate(Operation *module,
                                               llvm::LLVMContext &context,
                                               llvm::TargetMachine &machine) {
  context.setDiagnosticHandler(
      std::make_unique<ErrorForwarder>(module->getContext()));
  std::unique_ptr<llvm::Module> result =
      translateModuleToLLVMIR(module, context, "acc");
  if (result) {
    result->setTargetTriple(machine.getTargetTriple());
    result->setDataLayout(machine.createDataLayout());
  }
  return result;
}

/// Leaves out the passes whose time would grow much faster than the code.
static bool isAffordable(StringRef pass, const llvm::Any &unit) {
  constexpr size_t kMostVectorized = 2048;
  // It expands each sum anew, so sums of sums take exponential time.
  if (pass == "ConstraintEliminationPass")
    return false;
  const auto *const *function = llvm::any_cast<const llvm::Function *>(&unit);
  if (!function) {
    const auto *const *loop = llvm::any_cast<const llvm::Loop *>(&unit);
    return !loop || !(*loop)->getHeader()->getParent()->hasOptNone();
  }
  if (pass == "LoopVectorizePass" || pass == "SLPVectorizerPass")
    for (const llvm::BasicBlock &block : **function)
      if (block.size() > kMostVectorized)
        return false;
  return !(*function)->hasOptNone();
}

void accel::optimize(llvm::Module &module, llvm::TargetMachine &machine,
                     bool vectorize) {
  fuseMultiplyAdds(module, machine);

  llvm::PipelineTuningOptions tuning;
  tuning.LoopVectorization = vectorize;
  tuning.LoopInterleaving = vectorize;
  tuning.SLPVectorization = vectorize;
  llvm::PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(isAffordable);
  llvm::PassBuilder builder(&machine, tuning, std::nullopt, &callbacks);

  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O2)
      .run(module, modules);
}

FailureOr<std::string> accel::emit(llvm::Module &module,
                                   llvm::TargetMachine &machine,
                                   llvm::CodeGenFileType type) {
  SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  llvm::legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, stream, nullptr, type);
  passes.run(module);
  if (module.getContext().getDiagHandlerPtr()->HasErrors)
    return failure();
  return std::string(code);
}
