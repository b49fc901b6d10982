//===- Ptx.cpp - From GPU modules to PTX ----------------------------------===//

#include "CodeGen.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm-c/Target.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::accel;

/// The skeletons wait for other threads of their own warp, and use `nanosleep`
/// and `match`. Older chips can do none of that.
constexpr int kOldestChip = 70;

/// LLVM picks the oldest version of PTX that the chip allows, so that older
/// drivers can load it.
static std::unique_ptr<llvm::TargetMachine> createMachine(StringRef chip) {
  static const llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *target = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string unused;
    return llvm::TargetRegistry::lookupTarget(triple, unused);
  }();

  StringRef digits = chip;
  int generation = 0;
  std::unique_ptr<llvm::MCSubtargetInfo> known(
      target->createMCSubtargetInfo(triple, "", ""));
  if (!known->isCPUStringValid(chip) || !digits.consume_front("sm_") ||
      digits.consumeInteger(10, generation) || generation < kOldestChip)
    return nullptr;

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, chip, "", options, std::nullopt, std::nullopt,
      llvm::CodeGenOptLevel::Aggressive));
}

static FailureOr<std::string> compileKernel(Operation *gpuModule,
                                            llvm::TargetMachine &machine,
                                            const ForeignFunctions &foreign) {
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module = translate(gpuModule, context, machine);
  if (!module || failed(foreign.linkForGpu(*module)))
    return failure();
  optimize(*module, machine, /*vectorize=*/false);
  return emit(*module, machine, llvm::CodeGenFileType::AssemblyFile);
}

LogicalResult accel::generatePtx(ModuleOp module, StringRef chip,
                                 const ForeignFunctions &foreign,
                                 acc::rt::Executable &executable) {
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(chip);
  if (!machine)
    return emitError(UnknownLoc::get(module.getContext()), "unsupported chip '")
           << chip << "'; expected one such as sm_90, from sm_" << kOldestChip;

  SymbolTable symbols(module);
  for (acc::rt::KernelImage &kernel : executable.kernels) {
    Operation *gpuModule = symbols.lookup(kernel.name);
    FailureOr<std::string> ptx = compileKernel(gpuModule, *machine, foreign);
    if (failed(ptx))
      return failure();
    kernel.ptx = std::move(*ptx);
    symbols.erase(gpuModule);
  }
  return success();
}
