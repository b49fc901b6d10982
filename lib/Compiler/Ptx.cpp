//===- Ptx.cpp - From GPU modules to PTX ----------------------------------===//

#include "CodeGen.h"

#include "mlir/IR/SymbolTable.h"
#include "llvm-c/Target.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/ThreadPool.h"
#include "llvm/Target/TargetMachine.h"

#include <list>

using namespace mlir;
using namespace mlir::accel;

/// The oldest that CUDA 13 knows, and that the runtime's own kernel is for.
constexpr int kOldestChip = 75;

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
      llvm::CodeGenOptLevel::Default));
}

/// Asked to store the low part of a register that a floating-point instruction
/// wrote, `ptxas` 13.0 stores the number converted to an integer. A move in
/// between, which it then removes, keeps it to the bits.
static void moveFloatBits(llvm::Module &module) {
  SmallVector<llvm::Instruction *> casts;
  for (llvm::Function &function : module)
    for (llvm::Instruction &each : llvm::instructions(function))
      if (isa<llvm::BitCastInst>(each) && each.getType()->isIntegerTy() &&
          each.getType()->getIntegerBitWidth() <= 64 &&
          each.getOperand(0)->getType()->isFPOrFPVectorTy())
        casts.push_back(&each);
  for (llvm::Instruction *cast : casts) {
    llvm::Type *type = cast->getType();
    unsigned width = type->getIntegerBitWidth();
    constexpr std::array kConstraints{"=h,h", "=r,r", "=l,l"};
    auto *move = llvm::InlineAsm::get(
        llvm::FunctionType::get(type, type, /*isVarArg=*/false),
        ("mov.b" + Twine(width) + " $0, $1;").str(), kConstraints[width / 32],
        /*hasSideEffects=*/false);
    llvm::CallInst *moved = llvm::CallInst::Create(
        move, {cast}, "", std::next(cast->getIterator()));
    cast->replaceUsesWithIf(
        moved, [&](llvm::Use &use) { return use.getUser() != moved; });
  }
}

/// For chips before sm_80, which have no `cp.async`.
static void copyThroughRegisters(llvm::Module &module) {
  for (llvm::Function &function : module) {
    if (!function.getName().starts_with("llvm.nvvm.cp.async."))
      continue;
    for (llvm::User *user : llvm::make_early_inc_range(function.users())) {
      auto *call = cast<llvm::CallInst>(user);
      if (call->getIntrinsicID() ==
          llvm::Intrinsic::nvvm_cp_async_cg_shared_global_16) {
        llvm::IRBuilder<> b(call);
        auto *type = llvm::FixedVectorType::get(b.getInt32Ty(), 4);
        b.CreateStore(b.CreateLoad(type, call->getArgOperand(1)),
                      call->getArgOperand(0));
      }
      call->eraseFromParent();
    }
  }
}

namespace {
/// A kernel in LLVM's IR, which shares nothing with any other.
struct Job {
  acc::rt::KernelImage *kernel = nullptr;
  std::unique_ptr<llvm::TargetMachine> machine;
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  FailureOr<std::string> ptx;
};
} // namespace

LogicalResult accel::generatePtx(ModuleOp module, StringRef chip,
                                 const ForeignFunctions &foreign,
                                 acc::rt::Executable &executable) {
  if (!createMachine(chip))
    return emitError(UnknownLoc::get(module.getContext()), "unsupported chip '")
           << chip << "'; expected one such as sm_90, from sm_" << kOldestChip;

  // MLIR's context is for one thread, so only LLVM's part runs on several.
  SymbolTable symbols(module);
  std::list<Job> jobs;
  for (acc::rt::KernelImage &kernel : executable.kernels) {
    Operation *gpuModule = symbols.lookup(kernel.name);
    if (!gpuModule)
      continue;
    Job &job = jobs.emplace_back();
    job.kernel = &kernel;
    job.machine = createMachine(chip);
    job.module = translate(gpuModule, job.context, *job.machine);
    if (!job.module || failed(foreign.linkForGpu(*job.module)))
      return failure();
    symbols.erase(gpuModule);
    if (chip == "sm_75")
      copyThroughRegisters(*job.module);
  }
  llvm::DefaultThreadPool threads;
  for (Job &job : jobs)
    threads.async([&job] {
      optimize(*job.module, *job.machine, /*vectorize=*/false);
      moveFloatBits(*job.module);
      job.ptx =
          emit(*job.module, *job.machine, llvm::CodeGenFileType::AssemblyFile);
    });
  threads.wait();

  for (Job &job : jobs) {
    if (failed(job.ptx))
      return failure();
    job.kernel->ptx = std::move(*job.ptx);
  }
  return success();
}
