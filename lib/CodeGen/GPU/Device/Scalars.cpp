//===- Scalars.cpp - Cheaper spellings of scalar ops ----------------------===//
//
// `x / 255` on an image has more elements for each byte of memory than a GPU
// can convert and divide. Its conversions of narrow types run at an eighth of
// the rate of additions, and a division needs a branch for extreme operands.
//
//===----------------------------------------------------------------------===//

#include "Scalars.h"

#include "AccDialect/IR/Emitter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::accel;

static bool isSmallInteger(Value value) {
  Operation *op = value.getDefiningOp();
  return isa_and_present<arith::UIToFPOp, arith::SIToFPOp>(op) &&
         getBitWidth(op->getOperand(0).getType()) <= 16 &&
         isa<Float32Type, Float64Type>(value.getType());
}

/// With a reciprocal that is rounded correctly, one step of refinement gives
/// the exact quotient (Brisebarre, Muller and Raina, 2004), if nothing
/// underflows or overflows. A positive divisor keeps the sign of a zero.
static Value divide(Emitter &e, Value dividend, Value divisor,
                    Value reciprocal) {
  Value guess = arith::MulFOp::create(e, dividend, reciprocal);
  Value excess = math::FmaOp::create(e, guess, divisor,
                                     arith::NegFOp::create(e, dividend));
  return math::FmaOp::create(e, arith::NegFOp::create(e, excess), reciprocal,
                             guess);
}

static void multiplyInstead(arith::DivFOp op) {
  constexpr double kMostDivisor = 1 << 30;
  APFloat constant(0.0);
  if (!isSmallInteger(op.getLhs()) ||
      !matchPattern(op.getRhs(), m_ConstantFloat(&constant)))
    return;
  double divisor = constant.convertToDouble();
  if (!(divisor >= 1 / kMostDivisor && divisor <= kMostDivisor))
    return;
  Emitter e(op);
  APFloat one = APFloat::getOne(constant.getSemantics());
  Value reciprocal = e.real(op.getType(), (one / constant).convertToDouble());
  op.replaceAllUsesWith(divide(e, op.getLhs(), op.getRhs(), reciprocal));
  op.erase();
}

/// Whether `divide` is exact for all the dividends, which are `f32`.
static Int areModerate(Emitter &e, ValueRange dividends, Value divisor) {
  auto getPower = [](int exponent) { return (127 + exponent) << 23; };
  Int least = e.i32(-1);
  Int most = e.i32(0);
  for (Value dividend : dividends) {
    Int magnitude = e.toBits(dividend) & INT32_MAX;
    // Zero wraps around, and so passes.
    least = e(arith::MinUIOp::create(e, least, magnitude - 1));
    most = most.max(magnitude);
  }
  Int holds =
      (e.toBits(divisor) - getPower(-24)).below(getPower(40) - getPower(-24));
  holds = holds & ~least.below(getPower(-80));
  return holds & (most < getPower(100));
}

/// A thread's items lie op by op, so their divisions by one number are
/// adjacent. These share its reciprocal, and one branch for extreme operands.
static void shareReciprocals(Block *block) {
  constexpr size_t kFewest = 4;
  SmallVector<SmallVector<arith::DivFOp>> runs;
  for (auto op : block->getOps<arith::DivFOp>()) {
    if (!op.getType().isF32() ||
        bitEnumContainsAny(op.getFastmath(), arith::FastMathFlags::afn))
      continue;
    arith::DivFOp last = runs.empty() ? nullptr : runs.back().back();
    if (!last || last->getNextNode() != op || last.getRhs() != op.getRhs() ||
        llvm::is_contained(runs.back(), op.getLhs().getDefiningOp()))
      runs.emplace_back();
    runs.back().push_back(op);
  }
  for (SmallVector<arith::DivFOp> &run : runs) {
    if (run.size() < kFewest)
      continue;
    Emitter e(run[0]);
    Value divisor = run[0].getRhs();
    Values dividends = llvm::map_to_vector(
        run, [](arith::DivFOp op) -> Value { return op.getLhs(); });
    Value reciprocal =
        arith::DivFOp::create(e, e.real(divisor.getType(), 1), divisor);
    Values quotients = e.choose(
        areModerate(e, dividends, divisor),
        [&] {
          return llvm::map_to_vector(dividends, [&](Value dividend) {
            return divide(e, dividend, divisor, reciprocal);
          });
        },
        [&] {
          return llvm::map_to_vector(run, [&](arith::DivFOp op) -> Value {
            return e.clone(*op)->getResult(0);
          });
        });
    for (auto [op, quotient] : llvm::zip_equal(run, quotients)) {
      op.replaceAllUsesWith(quotient);
      op.erase();
    }
  }
}

/// The last place of 2^23 is 1, so an integer can be put in its mantissa. The
/// same holds for 2^10 in `f16`, and a byte in `f32` needs no rounding to
/// `bf16`.
static void subtractInstead(arith::UIToFPOp op) {
  Type type = op.getType();
  bool isByte = getBitWidth(op.getIn().getType()) <= 8;
  if (type.isF64() || !(isByte || isSmallInteger(op)))
    return;
  Emitter e(op);
  Type via = type.isF16() ? type : e.getF32Type();
  Value base = e.real(via, type.isF16() ? 1 << 10 : 1 << 23);
  Int bits = e.toBits(base);
  Value sum = e.fromBits(e(op.getIn()).to(bits.getType()) | bits, via);
  Value result = arith::SubFOp::create(e, sum, base);
  op.replaceAllUsesWith(via == type ? result
                                    : e.fromBits(e.toBits(result) >> 16, type));
  op.erase();
}

/// Upstream would go through `f32`.
static void maskInstead(math::AbsFOp op) {
  if (getBitWidth(op.getType()) != 16)
    return;
  Emitter e(op);
  op.replaceAllUsesWith(
      e.fromBits(e.toBits(op.getOperand()) & INT16_MAX, op.getType()));
  op.erase();
}

/// No instruction has the rules for NaN and zeros in `f64`, and LLVM's
/// expansion takes three times as many.
static void compareInstead(Operation *op) {
  using enum arith::CmpFPredicate;
  if (!isa<arith::MaximumFOp, arith::MinimumFOp>(op) ||
      !op->getResult(0).getType().isF64())
    return;
  Emitter e(op);
  auto test = [&](arith::CmpFPredicate predicate, Value left, Value right) {
    return e(arith::CmpFOp::create(e, predicate, left, right));
  };
  Value first = op->getOperand(0);
  Value second = op->getOperand(1);
  bool isMaximum = isa<arith::MaximumFOp>(op);
  Int sign = (e.toBits(first) >> 32).toI32();
  Int winsTie = isMaximum ? sign >= 0 : sign < 0;
  Int wins = test(isMaximum ? OGT : OLT, first, second) |
             (test(OEQ, first, second) & winsTie) | test(UNO, first, first);
  op->replaceAllUsesWith(e.select(wins, first, second));
  op->erase();
}

void accel::cheapenScalars(Operation *function) {
  function->walk(multiplyInstead);
  function->walk(shareReciprocals);
  function->walk(subtractInstead);
  function->walk(maskInstead);
  function->walk(compareInstead);
}
