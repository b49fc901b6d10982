//===- VectorMath.cpp - Elementary functions on whole vectors -------------===//
//
// glibc's libmvec does not round as libm does, and which elements a vectorised
// loop leaves to its scalar remainder depends on the threads. So every element
// goes through the same function of libmvec, even one that is alone.
//
// While LLVM optimises, a call is to a placeholder, which has a variant of each
// width. Afterwards each such call is padded or cut to libmvec's width.
//
//===----------------------------------------------------------------------===//

#include "VectorMath.h"

#include "CodeGen.h"

#include "llvm/Analysis/VectorUtils.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/VFABIDemangler.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;
namespace accel = mlir::accel;

/// The attribute of a placeholder that names the function of libmvec.
constexpr StringLiteral kSymbol = "acc-libmvec";
/// Those of AVX2, which processors with wider registers mostly prefer too.
constexpr unsigned kVectorBits = 256;
constexpr unsigned kMostLanes = 16;

/// What libmvec has in glibc 2.34, the oldest that we run on.
constexpr auto kOldFunctions =
    std::to_array<StringLiteral>({"cos", "exp", "log", "pow", "sin"});
/// Its `cbrt` and `log10` are left out: they miss at cubes and powers of ten.
constexpr auto kNewFunctions = std::to_array<StringLiteral>(
    {"acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cosh", "erf",
     "erfc", "exp2", "expm1", "log1p", "log2", "sinh", "tan", "tanh"});

static unsigned countLanes(Type *element) {
  return kVectorBits / element->getScalarSizeInBits();
}

/// The type of a function on so many lanes.
static FunctionType *widen(FunctionType *type, unsigned lanes) {
  Type *vector =
      FixedVectorType::get(type->getReturnType()->getScalarType(), lanes);
  return FunctionType::get(vector,
                           SmallVector<Type *>(type->getNumParams(), vector),
                           /*isVarArg=*/false);
}

/// The vector ABI's name for a variant of a function.
static std::string mangle(StringRef isa, unsigned lanes, size_t arguments,
                          StringRef name) {
  return formatv("_ZGV{0}N{1}{2}_{3}", isa, lanes, std::string(arguments, 'v'),
                 name);
}

/// What libmvec has for an intrinsic or a function of libm, if anything.
static std::optional<std::string> findInLibmvec(const Function &function,
                                                bool runsHere) {
  Type *type = function.getReturnType();
  if (!function.isDeclaration() || !(type->isFloatTy() || type->isDoubleTy()))
    return std::nullopt;
  StringRef suffix = type->isFloatTy() ? "f" : "";
  StringRef name = function.getName();
  if (name.consume_front("llvm."))
    name = name.split('.').first;
  else if (!name.consume_back(suffix))
    return std::nullopt;
  std::string symbol =
      mangle("d", countLanes(type), function.arg_size(), (name + suffix).str());
  bool isUsable = is_contained(kOldFunctions, name) ||
                  (runsHere && is_contained(kNewFunctions, name));
  if (!isUsable || !accel::ForeignFunctions::findInSystem(symbol))
    return std::nullopt;
  return symbol;
}

static Function *declarePure(Module &module, StringRef name,
                             FunctionType *type) {
  auto *function =
      cast<Function>(module.getOrInsertFunction(name, type).getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setSpeculatable();
  return function;
}

static void replaceByPlaceholder(Function &function, StringRef symbol) {
  Module &module = *function.getParent();
  auto declare = [&](const Twine &name, FunctionType *type) {
    Function *placeholder = declarePure(module, name.str(), type);
    placeholder->addFnAttr(kSymbol, symbol);
    // Nothing calls a variant before the vectorisers run.
    appendToCompilerUsed(module, placeholder);
    return placeholder;
  };
  Function *scalar = declare("acc." + symbol, function.getFunctionType());
  SmallVector<std::string> variants;
  for (unsigned lanes = 2; lanes <= kMostLanes; lanes *= 2) {
    Function *wide = declare(scalar->getName() + "." + Twine(lanes),
                             widen(function.getFunctionType(), lanes));
    variants.push_back(
        formatv("{0}({1})",
                mangle("_LLVM_", lanes, function.arg_size(), scalar->getName()),
                wide->getName()));
  }
  for (User *user : make_early_inc_range(function.users()))
    if (auto *call = dyn_cast<CallInst>(user)) {
      call->setCalledFunction(scalar);
      VFABI::setVectorVariantNames(call, variants);
    }
}

void accel::offerVectorMath(Module &module, const TargetMachine &machine) {
  if (!machine.getTargetTriple().isX86() ||
      !machine.getMCSubtargetInfo()->checkFeatures("+avx2,+fma"))
    return;
  // Code for a processor that is given by name is meant for other machines.
  bool runsHere =
      machine.getTargetFeatureString().starts_with(Cpu::getNative().features);
  for (Function *function : to_vector(make_pointer_range(module)))
    if (std::optional<std::string> symbol = findInLibmvec(*function, runsHere))
      replaceByPlaceholder(*function, *symbol);
}

bool accel::hasVectorMath() {
  return ForeignFunctions::findInSystem(mangle("d", 4, 1, kOldFunctions[0]));
}

/// libmvec takes each lane on its own if an exponential is 0 or infinite, as
/// that of a masked score or of a saturated sigmoid is.
static Value *callLibmvec(IRBuilder<> &b, Function *callee,
                          ArrayRef<Value *> arguments) {
  StringRef name = callee->getName().rsplit('_').second;
  if (name != "exp" && name != "expf")
    return b.CreateCall(callee, arguments);
  Value *x = arguments[0];
  Type *type = x->getType();
  Value *zero = ConstantFP::getZero(type);
  Value *isExtreme =
      b.CreateFCmpOGT(b.CreateUnaryIntrinsic(Intrinsic::fabs, x),
                      ConstantFP::get(type, name == "expf" ? 104 : 746));
  Value *result = b.CreateCall(callee, b.CreateSelect(isExtreme, zero, x));
  Value *extreme = b.CreateSelect(b.CreateFCmpOLT(x, zero), zero,
                                  ConstantFP::getInfinity(type));
  return b.CreateSelect(isExtreme, extreme, result);
}

/// Spare lanes repeat the others, as odd values would take libmvec's slow path.
static Value *callInPieces(CallInst &call, Function *callee) {
  IRBuilder<> b(&call);
  auto *vector = dyn_cast<FixedVectorType>(call.getType());
  unsigned lanes = vector ? vector->getNumElements() : 1;
  unsigned native = countLanes(call.getType());
  SmallVector<Value *> pieces;
  for (unsigned first = 0; first < lanes; first += native) {
    SmallVector<int> mask;
    for (unsigned lane : seq(native))
      mask.push_back(static_cast<int>((first + lane) % lanes));
    SmallVector<Value *> arguments;
    for (Value *argument : call.args())
      arguments.push_back(vector ? b.CreateShuffleVector(argument, mask)
                                 : b.CreateVectorSplat(native, argument));
    pieces.push_back(callLibmvec(b, callee, arguments));
  }
  if (!vector)
    return b.CreateExtractElement(pieces[0], uint64_t{0});
  Value *all = pieces.size() > 1 ? concatenateVectors(b, pieces) : pieces[0];
  return b.CreateShuffleVector(all, createSequentialMask(0, lanes, 0));
}

void accel::lowerVectorMath(Module &module) {
  SmallVector<Function *> placeholders;
  for (Function &function : module)
    if (function.hasFnAttribute(kSymbol))
      placeholders.push_back(&function);
  removeFromUsedLists(
      module, [&](Constant *used) { return is_contained(placeholders, used); });
  for (Function *placeholder : placeholders) {
    Function *callee = declarePure(
        module, placeholder->getFnAttribute(kSymbol).getValueAsString(),
        widen(placeholder->getFunctionType(),
              countLanes(placeholder->getReturnType())));
    placeholder->removeDeadConstantUsers();
    for (User *user : make_early_inc_range(placeholder->users())) {
      auto *call = cast<CallInst>(user);
      call->replaceAllUsesWith(callInPieces(*call, callee));
      call->eraseFromParent();
    }
    placeholder->eraseFromParent();
  }
}
