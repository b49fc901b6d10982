//===- InlinePtx.cpp - Instructions that NVVM has no op for ---------------===//
//
// LLVM emits `atom` even if nobody wants the old value, and the L2 cache then
// sends a reply that `red` does without. Approximate functions skip the steps
// that subnormal numbers would need.
//
//===----------------------------------------------------------------------===//

#include "InlinePtx.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

#include <numbers>

using namespace mlir;
using Kind = LLVM::AtomicBinOp;

constexpr unsigned kGlobalSpace = 1;

static Operation *emit(ImplicitLocOpBuilder &b, TypeRange results,
                       ValueRange operands, StringRef text,
                       StringRef constraints) {
  return LLVM::InlineAsmOp::create(
      b, results, operands, text, constraints,
      /*has_side_effects=*/results.empty(), /*is_align_stack=*/false,
      LLVM::TailCallKind::None, LLVM::AsmDialectAttr(), ArrayAttr());
}

static Value toGlobal(ImplicitLocOpBuilder &b, Value pointer) {
  return LLVM::AddrSpaceCastOp::create(
      b, b.getType<LLVM::LLVMPointerType>(kGlobalSpace), pointer);
}

/// The operation of a `red`, up to the width of its type.
static StringRef getMnemonic(Kind kind) {
  static const DenseMap<Kind, StringRef> kMnemonics{
      {Kind::add, "add.u"}, {Kind::fadd, "add.f"}, {Kind::_and, "and.b"},
      {Kind::_or, "or.b"},  {Kind::_xor, "xor.b"}, {Kind::min, "min.s"},
      {Kind::max, "max.s"}, {Kind::umin, "min.u"}, {Kind::umax, "max.u"}};
  return kMnemonics.lookup(kind);
}

static void dropReply(LLVM::AtomicRMWOp op) {
  StringRef mnemonic = getMnemonic(op.getBinOp());
  if (!op->use_empty() || op.getSyncscope() != "device" || mnemonic.empty())
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  unsigned width = op.getType().getIntOrFloatBitWidth();
  StringRef registers = op.getType().isInteger() ? "rl" : "fd";
  emit(b, {}, {toGlobal(b, op.getPtr()), op.getVal()},
       llvm::formatv("red.relaxed.gpu.global.{0}{1} [$0], $1;", mnemonic, width)
           .str(),
       ("l," + registers.substr(width / 64, 1)).str());
  op.erase();
}

static void prefetch(LLVM::Prefetch op) {
  ImplicitLocOpBuilder b(op.getLoc(), op);
  emit(b, {}, toGlobal(b, op.getAddr()), "prefetch.global.L2 [$0];", "l");
  op.erase();
}

static void approximate(arith::ArithFastMathInterface op) {
  StringRef name =
      llvm::TypeSwitch<Operation *, StringRef>(op)
          .Case([](math::SqrtOp) { return "sqrt"; })
          .Case([](math::RsqrtOp) { return "rsqrt"; })
          .Case<math::ExpOp, math::Exp2Op>([](Operation *) { return "ex2"; })
          .Default(StringRef());
  if (name.empty() || !op->getResult(0).getType().isF32() ||
      !bitEnumContainsAll(op.getFastMathFlagsAttr().getValue(),
                          arith::FastMathFlags::afn))
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  Value x = op->getOperand(0);
  if (isa<math::ExpOp>(op)) {
    Value scale = arith::ConstantOp::create(
        b, b.getF32FloatAttr(std::numbers::log2e_v<float>));
    x = arith::MulFOp::create(b, x, scale);
  }
  op->replaceAllUsesWith(emit(
      b, x.getType(), x, (name + ".approx.ftz.f32 $0, $1;").str(), "=f,f"));
  op->erase();
}

/// `match` takes a turn for each distinct key. LLVM would spell these ballots
/// with twice the instructions.
static void matchByBallots(NVVM::MatchSyncOp op) {
  if (!op->hasAttr(accel::kMatchesByte))
    return;
  std::string text =
      "{ .reg .pred p; .reg .b32 peers, each; mov.b32 peers, -1;";
  for (int bit = 1; bit < 256; bit *= 2)
    text += " and.b32 each, $1, " + std::to_string(bit) +
            "; setp.ne.u32 p, each, 0; vote.sync.ballot.b32 each, p, -1;"
            " @!p not.b32 each, each; and.b32 peers, peers, each;";
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto ballots = cast<LLVM::InlineAsmOp>(emit(
      b, op.getType(), op.getVal(), text + " mov.b32 $0, peers; }", "=r,r"));
  ballots.setHasSideEffects(true);
  op->replaceAllUsesWith(ballots);
  op.erase();
}

/// The instruction for two numbers has four times the rate of that for one, and
/// leaves the first where an `f32` has it.
static void roundInPlace(arith::ExtFOp op) {
  auto rounded = op.getIn().getDefiningOp<arith::TruncFOp>();
  if (!rounded || !rounded.getType().isBF16() || rounded.getRoundingmode() ||
      !rounded.getIn().getType().isF32() || !op.getType().isF32())
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  op->replaceAllUsesWith(emit(b, op.getType(), rounded.getIn(),
                              "cvt.rn.bf16x2.f32 $0, $1, 0f00000000;", "=f,f"));
  op.erase();
}

void accel::useInlinePtx(Operation *gpuModule) {
  gpuModule->walk(dropReply);
  gpuModule->walk(prefetch);
  gpuModule->walk(approximate);
  gpuModule->walk(matchByBallots);
  if (gpuModule->removeAttr(kHasBFloat))
    gpuModule->walk(roundInPlace);
}
