//===- MultiplyAdd.cpp - Which products fuse with sums --------------------===//
//
// LLVM and `ptxas` contract what ends up side by side, and that depends on what
// they have unrolled, vectorised or hoisted. A kernel would then round in one
// way for known extents and in another for unknown ones. So the choice is made
// here, on the code as it was emitted.
//
//===----------------------------------------------------------------------===//

#include "MultiplyAdd.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {
/// One operand of a sum, with its sign.
struct Term {
  Value *value;
  bool isNegated;

  Value *applySign(IRBuilder<> &b, Value *to) const {
    return isNegated ? b.CreateFNeg(to) : to;
  }
};
} // namespace

/// Looks through what rounds nothing.
static Term simplify(Term term) {
  Value *inner = nullptr;
  if (match(term.value, m_FNeg(m_Value(inner))))
    return simplify({inner, !term.isNegated});
  if (match(term.value, m_FPTrunc(m_FPExt(m_Value(inner)))) &&
      inner->getType() == term.value->getType())
    return simplify({inner, term.isNegated});
  return term;
}

static void fuse(Instruction &sum) {
  Term first{sum.getOperand(0), false};
  Term second{sum.getOperand(1), sum.getOpcode() == Instruction::FSub};
  for (auto [term, other] : {std::pair(first, second), {second, first}}) {
    term = simplify(term);
    auto *product = dyn_cast<Instruction>(term.value);
    if (!product || product->getOpcode() != Instruction::FMul ||
        !product->hasAllowContract())
      continue;
    IRBuilder<> b(&sum);
    Value *factor = term.applySign(b, product->getOperand(0));
    Value *addend = other.applySign(b, other.value);
    sum.replaceAllUsesWith(b.CreateFMA(factor, product->getOperand(1), addend));
    return;
  }
}

void mlir::accel::fuseMultiplyAdds(Module &module,
                                   const TargetMachine &machine) {
  const Triple &triple = machine.getTargetTriple();
  bool hasInstruction =
      !triple.isX86() || machine.getMCSubtargetInfo()->checkFeatures("+fma");
  for (Function &function : module) {
    SmallVector<Instruction *> allowed;
    for (Instruction &each : instructions(function))
      if (isa<FPMathOperator>(each) && each.hasAllowContract())
        allowed.push_back(&each);
    for (Instruction *each : allowed)
      if ((each->getOpcode() == Instruction::FAdd ||
           each->getOpcode() == Instruction::FSub) &&
          hasInstruction &&
          (triple.isNVPTX() || each->getType()->getScalarSizeInBits() >= 32))
        fuse(*each);
    for (Instruction *each : allowed)
      each->setHasAllowContract(false);
  }
}
