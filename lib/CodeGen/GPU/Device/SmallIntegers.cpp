//===- SmallIntegers.cpp - Floats that are made from bytes ----------------===//
//
// `x / 255` on an image has more elements for each byte of memory than a GPU
// can convert and divide. Its conversions of narrow integers run at an eighth
// of the rate of additions, and a division needs a branch for extreme operands.
//
//===----------------------------------------------------------------------===//

#include "SmallIntegers.h"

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
/// underflows.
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
  Value guess = arith::MulFOp::create(e, op.getLhs(), reciprocal);
  Value rest = math::FmaOp::create(e, guess, e.real(op.getType(), -divisor),
                                   op.getLhs());
  op->replaceAllUsesWith(math::FmaOp::create(e, rest, reciprocal, guess));
  op.erase();
}

/// The last place of 2^23 is 1, so an integer can be put in its mantissa.
static void subtractInstead(arith::UIToFPOp op) {
  if (!isSmallInteger(op) || !op.getType().isF32())
    return;
  Emitter e(op);
  Value base = e.real(op.getType(), 1 << 23);
  Value sum = e.fromBits(e(op.getIn()).toI32() | e.toBits(base), op.getType());
  op->replaceAllUsesWith(arith::SubFOp::create(e, sum, base));
  op.erase();
}

void accel::cheapenSmallIntegers(Operation *function) {
  function->walk(multiplyInstead);
  function->walk(subtractInstead);
}
