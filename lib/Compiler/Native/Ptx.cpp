//===- Ptx.cpp - From GPU modules to PTX ----------------------------------===//

#include "CodeGen.h"

#include "AccDialect/Runtime/Device.h"
#include "AccDialect/Target/TargetInfo.h"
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
namespace rt = acc::rt;

/// Beyond this, a number is a mistake rather than a chip of the future.
constexpr int kNewestChip = 999;

/// The chip itself, or for one that LLVM does not know, the nearest older one.
/// The driver compiles PTX for any later chip, unless it has a suffix such as
/// that of sm_90a. Empty if there is none.
static std::string findKnownChip(StringRef chip,
                                 const llvm::MCSubtargetInfo &known) {
  StringRef suffix = chip;
  int generation = 0;
  if (!suffix.consume_front("sm_") || suffix.consumeInteger(10, generation) ||
      generation < rt::kOldestChip || generation > kNewestChip)
    return "";
  if (!suffix.empty())
    return known.isCPUStringValid(chip) ? chip.str() : "";
  while (!known.isCPUStringValid("sm_" + std::to_string(generation)))
    --generation;
  return "sm_" + std::to_string(generation);
}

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

  std::unique_ptr<llvm::MCSubtargetInfo> known(
      target->createMCSubtargetInfo(triple, "", ""));
  std::string nearest = findKnownChip(chip, *known);
  if (nearest.empty())
    return nullptr;

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, nearest, "", options, std::nullopt, std::nullopt,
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

/// The modules of a program can then be joined into one.
static void qualifyLocalNames(llvm::Module &module, StringRef kernel) {
  for (llvm::GlobalValue &value : module.global_values())
    if (value.hasLocalLinkage())
      value.setName(kernel + "_" + value.getName().str());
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
           << chip << "'; expected one such as sm_90, from sm_"
           << rt::kOldestChip;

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
    if (!TargetInfo::get(chip).hasAsyncCopies)
      copyThroughRegisters(*job.module);
  }
  llvm::DefaultThreadPool threads(
      llvm::hardware_concurrency(rt::countUsableProcessors()));
  for (Job &job : jobs)
    threads.async([&job] {
      optimize(*job.module, *job.machine, /*vectorize=*/false);
      moveFloatBits(*job.module);
      qualifyLocalNames(*job.module, job.kernel->name);
      job.ptx =
          emit(*job.module, *job.machine, llvm::CodeGenFileType::AssemblyFile);
    });
  threads.wait();

  for (Job &job : jobs) {
    if (failed(job.ptx))
      return failure();
    job.kernel->code = std::move(*job.ptx);
  }
  return success();
}
