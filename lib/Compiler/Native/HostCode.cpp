//===- HostCode.cpp - From the LLVM dialect to code for the host ----------===//

#include "CodeGen.h"
#include "VectorMath.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/SubtargetFeature.h"

using namespace mlir;
using namespace mlir::accel;

const Cpu &Cpu::getNative() {
  static const Cpu native = [] {
    llvm::SubtargetFeatures features;
    for (const auto &feature : llvm::sys::getHostCPUFeatures())
      features.AddFeature(feature.getKey(), feature.getValue());
    return Cpu{llvm::sys::getHostCPUName().str(), features.getString()};
  }();
  return native;
}

const llvm::Target &accel::getHostTarget() {
  static const llvm::Target *target = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    std::string unused;
    return llvm::TargetRegistry::lookupTarget(
        llvm::Triple(llvm::sys::getProcessTriple()), unused);
  }();
  return *target;
}

std::unique_ptr<llvm::TargetMachine> Cpu::createMachine() const {
  llvm::Triple triple(llvm::sys::getProcessTriple());
  const llvm::Target &target = getHostTarget();
  // LLVM aborts on a 32-bit processor.
  auto describe = [&](StringRef cpu) {
    return std::unique_ptr<llvm::MCSubtargetInfo>(
        target.createMCSubtargetInfo(triple, cpu, features));
  };
  if (!describe("")->isCPUStringValid(name) ||
      (triple.isX86() && !describe(name)->checkFeatures("+64bit")))
    return nullptr;

  // The instructions that round to bf16 flush subnormals.
  llvm::SubtargetFeatures usable(features);
  if (triple.isX86())
    for (StringRef feature : {"avx512bf16", "avxneconvert"})
      usable.AddFeature(feature, /*Enable=*/false);

  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(
      target.createTargetMachine(triple, name, usable.getString(), options,
                                 llvm::Reloc::PIC_, llvm::CodeModel::Small));
}

/// LLVM narrows a remainder between conversions, and if they are from f16 and
/// to bf16, it takes the bits of the one for the other.
static void fenceRemainders(llvm::Module &module) {
  for (llvm::Function &function : module) {
    for (llvm::Instruction &each : llvm::instructions(function)) {
      if (each.getOpcode() != llvm::Instruction::FRem ||
          each.getType()->is16bitFPTy())
        continue;
      llvm::IRBuilder<> builder(each.getNextNode());
      llvm::CallInst *fence =
          builder.CreateArithmeticFence(&each, each.getType());
      each.replaceAllUsesWith(fence);
      fence->setArgOperand(0, &each);
    }
  }
}

/// LLVM crashes on some vectors of bf16, a type that is left only in the host's
/// scalars and for foreign functions. It does so too on `minnum` and `maxnum`
/// of f16, which it may make from wider ones.
static bool canVectorize(llvm::Module &module) {
  bool hasHalf = false;
  bool hasMinOrMax = false;
  for (llvm::Function &function : module) {
    hasMinOrMax |= function.getIntrinsicID() == llvm::Intrinsic::minnum ||
                   function.getIntrinsicID() == llvm::Intrinsic::maxnum;
    for (llvm::Instruction &each : llvm::instructions(function)) {
      if (each.getType()->isBFloatTy())
        return false;
      hasHalf |= each.getType()->isHalfTy();
    }
  }
  return !hasHalf || !hasMinOrMax;
}

/// The time to optimise a function grows with the square of its size, and
/// exponentially with the depth of its loops.
static bool isHuge(llvm::Function &function) {
  constexpr unsigned kMostInstructions = 12'000, kDeepestLoop = 20;
  if (function.isDeclaration())
    return false;
  llvm::LoopInfo loops{llvm::DominatorTree(function)};
  return function.getInstructionCount() > kMostInstructions ||
         llvm::any_of(function, [&](llvm::BasicBlock &block) {
           return loops.getLoopDepth(&block) > kDeepestLoop;
         });
}

static void leaveHugeFunctions(llvm::Module &module) {
  for (llvm::Function &function : module) {
    if (!isHuge(function))
      continue;
    function.removeFnAttr(llvm::Attribute::AlwaysInline);
    function.addFnAttr(llvm::Attribute::NoInline);
    function.addFnAttr(llvm::Attribute::OptimizeNone);
  }
}

std::unique_ptr<llvm::Module>
accel::generateHostCode(ModuleOp module, const ForeignFunctions &foreign,
                        ::acc::rt::Target target, llvm::LLVMContext &context,
                        llvm::TargetMachine &machine) {
  std::unique_ptr<llvm::Module> code = translate(module, context, machine);
  if (!code || failed(foreign.linkForHost(*code)))
    return nullptr;
  fenceRemainders(*code);
  leaveHugeFunctions(*code);
  bool vectorize = target == ::acc::rt::Target::Cpu && canVectorize(*code);
  if (vectorize)
    offerVectorMath(*code, machine);
  if (machine.getOptLevel() != llvm::CodeGenOptLevel::None)
    optimize(*code, machine, vectorize);
  lowerVectorMath(*code);
  return code;
}
