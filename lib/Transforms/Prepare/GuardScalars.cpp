//===- GuardScalars.cpp - Give every scalar op a defined result -----------===//
//
// Rewrites the ops whose edge cases upstream leaves undefined, and expands the
// dialect's own scalar ops, into code that any pass may fold or move. A select
// costs nothing once LLVM knows the operand that it tests.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Simplify/Neighbours.h"

#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::accel {
#define GEN_PASS_DEF_GUARDSCALARS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;
using FloatPredicate = arith::CmpFPredicate;

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

static Value divideUnsigned(Operation *op, Int a, Int b) {
  if (isa<arith::RemUIOp>(op))
    return a % b;
  Int quotient = a / b;
  if (isa<arith::DivUIOp>(op))
    return quotient;
  return quotient + (a % b).ne(0).to(a.getType());
}

static Value divideSigned(Emitter &e, Operation *op, Int a, Int b) {
  // MIN / -1 traps, so divide by 1 and negate.
  Int isMinusOne = b.eq(-1);
  Int divisor = (~isMinusOne).select(b, 1);
  Int remainder = e(e.createOrFold<arith::RemSIOp>(a, divisor));
  if (isa<arith::RemSIOp>(op))
    return remainder;

  Int isInexact = remainder.ne(0);
  Int isNegative = (remainder ^ b) < 0;
  if (isa<ModOp>(op)) {
    auto sum = arith::AddIOp::create(e, remainder,
                                     (isInexact & isNegative).select(b, 0));
    if (sum.getType().isIndex() && getEnclosingArrayOp(op))
      sum->setAttr(kModulo, e.getUnitAttr());
    return sum;
  }

  Int negated = e.constant(a.getType(), 0) - a;
  Int quotient =
      isMinusOne.select(negated, e.createOrFold<arith::DivSIOp>(a, divisor));
  if (isa<arith::FloorDivSIOp>(op))
    return quotient - (isInexact & isNegative).to(a.getType());
  if (isa<arith::CeilDivSIOp>(op))
    return quotient + (isInexact & ~isNegative).to(a.getType());
  return quotient;
}

static Values guardDivision(ArrayEmitter &e, Operation *op) {
  Int a = e(op->getOperand(0));
  Int b = e(op->getOperand(1));
  return e.guard(
      b.ne(0), {Fault::Division, "integer division by zero"}, [&]() -> Values {
        if (isa<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(op))
          return {divideUnsigned(op, a, b)};
        // An i1 cannot tell 1 from -1.
        Type wide = a.getType().isInteger(1) ? e.getI8Type() : a.getType();
        Int dividend = a.toSigned(wide);
        return {
            e(divideSigned(e, op, dividend, b.toSigned(wide))).to(a.getType())};
      });
}

static Value guardShift(Emitter &e, Operation *op) {
  Int bits = e(op->getOperand(0));
  Int count = e(op->getOperand(1));
  unsigned width = getBitWidth(bits.getType());
  Int isWithin = count.below(width);
  auto shift = [&](Int value, Int by) {
    return isa<arith::ShLIOp>(op) ? value << by : value >> by;
  };
  Int bounded = isWithin.select(count, width - 1);
  if (isa<arith::ShRSIOp>(op))
    return e.createOrFold<arith::ShRSIOp>(bits, bounded);
  if (width < 64)
    return isWithin.select(shift(bits, bounded), 0);
  // NVPTX would match that select, and then look at only 32 bits of the count.
  return shift(shift(bits, bounded), (~isWithin).to(bits.getType()));
}

static Value expandRotation(Emitter &e, Operation *op) {
  Int bits = e(op->getOperand(0));
  unsigned mask = getBitWidth(bits.getType()) - 1;
  Int left = e(op->getOperand(1)) & mask;
  Int right = (~left + 1) & mask;
  if (isa<RotrOp>(op))
    std::swap(left, right);
  Int high = bits << left;
  return high | (bits >> right);
}

/// Squares and multiplies. A negative power is 1 / base^-power, truncated.
static Values expandPower(ArrayEmitter &e, math::IPowIOp op) {
  Int base = e(op.getLhs());
  Int power = e(op.getRhs());
  Int isNegative = power < 0;
  Int one = e.constant(base.getType(), 1);
  Values state = e.repeat(
      {one, base, isNegative.select(power & 1, power)},
      [&](ValueRange state) { return e(state[2]) > 0; },
      [&](ValueRange state) -> Values {
        Int isOdd = (e(state[2]) & 1).ne(0);
        return {e(state[0]) * isOdd.select(state[1], 1), e(state[1]) * state[1],
                e(state[2]) >> 1};
      });
  Int isUnit = (base + 1).below(3);
  Int isNonZero = base.ne(0);
  return e.guard(
      ~isNegative | isNonZero, {Fault::Division, "integer division by zero"},
      [&]() -> Values { return {(~isNegative | isUnit).select(state[0], 0)}; });
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

static Value widen(Emitter &e, Value x, FloatType least) {
  if (getBitWidth(x.getType()) >= least.getWidth())
    return x;
  return arith::ExtFOp::create(e, least, x);
}

static Value saturate(Emitter &e, Operation *op) {
  bool isSigned = isa<arith::FPToSIOp>(op);
  Type type = op->getResult(0).getType();
  int width = static_cast<int>(getBitWidth(type));
  // The limits are powers of two, which f32 holds exactly.
  Value x = widen(e, op->getOperand(0), e.getF32Type());
  double limit = std::ldexp(1.0, isSigned ? width - 1 : width);
  auto compare = [&](FloatPredicate predicate, double bound) {
    return e(
        arith::CmpFOp::create(e, predicate, x, e.real(x.getType(), bound)));
  };

  int64_t least = isSigned ? llvm::minIntN(width) : 0;
  Int result = isSigned ? e(arith::FPToSIOp::create(e, type, x))
                        : e(arith::FPToUIOp::create(e, type, x));
  result =
      compare(FloatPredicate::OGT, isSigned ? -limit : 0).select(result, least);
  result = compare(FloatPredicate::OLT, limit).select(result, ~least);
  return compare(FloatPredicate::ORD, 0).select(result, 0);
}

static Value expandSignum(Emitter &e, SignumOp op) {
  Value x = op.getOperand();
  Type type = x.getType();
  if (type.isInteger(1))
    return x;
  if (type.isIntOrIndex())
    return e(x).clamp(-1, 1);
  Value hasSign =
      arith::CmpFOp::create(e, FloatPredicate::ONE, x, e.zero(type));
  Value unit = math::CopySignOp::create(e, e.real(type, 1), x);
  return arith::SelectOp::create(e, hasSign, unit, x);
}

static Value narrow(Emitter &e, Value x, Type type) {
  return x.getType() == type ? x : arith::TruncFOp::create(e, type, x);
}

static Value expandLogBase(Emitter &e, LogBaseOp op) {
  Value base = math::LogOp::create(e, widen(e, op.getLhs(), e.getF32Type()));
  Value x = math::LogOp::create(e, widen(e, op.getRhs(), e.getF32Type()));
  return narrow(e, arith::DivFOp::create(e, x, base), op.getType());
}

static Value expandIsInf(Emitter &e, math::IsInfOp op) {
  Value magnitude = math::AbsFOp::create(e, op.getOperand());
  return arith::CmpFOp::create(e, FloatPredicate::OEQ, magnitude,
                               e.real(magnitude.getType(), INFINITY));
}

/// Upstream folds the angle of two zeros to NaN.
static Value guardAngle(Emitter &e, math::Atan2Op op) {
  Type type = op.getType();
  auto isZero = [&](Value x) {
    return e(arith::CmpFOp::create(e, FloatPredicate::OEQ, x, e.zero(type)));
  };
  Int isFlat = isZero(op.getLhs());
  isFlat = isFlat & isZero(op.getRhs());
  Value unit = math::CopySignOp::create(e, e.real(type, 1), op.getRhs());
  return math::Atan2Op::create(e, op.getLhs(), isFlat.select(unit, op.getRhs()),
                               op.getFastmath());
}

/// LLVM reaches bf16 through f32, and would round twice. Folding the bits that
/// f32 cannot hold into its last one makes the first step exact.
static Values guardToBFloat(Emitter &e, Operation *op) {
  Type type = op->getResult(0).getType();
  if (!type.isBF16())
    return {};
  Int x = e(op->getOperand(0));
  bool isSigned = isa<arith::SIToFPOp>(op);
  if (getBitWidth(x.getType()) <= 16) {
    x = isSigned ? x.toSigned(e.getI32Type()) : x.toI32();
    return {narrow(e, arith::SIToFPOp::create(e, e.getF32Type(), x), type)};
  }
  x = isSigned ? x.toSigned(e.getI64Type()) : x.toI64();
  Int isNegative = isSigned ? x < 0 : e.boolean(false);
  Int magnitude = isNegative.select(x * -1, x);
  Int zeros = e(math::CountLeadingZerosOp::create(e, magnitude));
  Int excess = (e.i64(64 - 24) - zeros).max(0);
  Int lost = (e.i64(1) << excess) - 1;
  Int sticky = (magnitude & lost) + lost;
  Value exact =
      arith::UIToFPOp::create(e, e.getF32Type(), (magnitude | sticky) & ~lost);
  return {narrow(e, isNegative.select(arith::NegFOp::create(e, exact), exact),
                 type)};
}

/// Through f64, whose exponent keeps the parity of any likely integer.
static Value expandIntegerExponent(Emitter &e, math::FPowIOp op) {
  Value base = widen(e, op.getLhs(), e.getF64Type());
  Value exponent = arith::SIToFPOp::create(e, e.getF64Type(), op.getRhs());
  return narrow(e, math::PowFOp::create(e, base, exponent), op.getType());
}

//===----------------------------------------------------------------------===//
// Indices and loops
//===----------------------------------------------------------------------===//

static Int getValue(Emitter &e, OpFoldResult extent) {
  return e(getValueOrCreateConstantIndexOp(e, e.getLoc(), extent));
}

static Value expandLinearize(Emitter &e, affine::AffineLinearizeIndexOp op) {
  Int offset = e.index(0);
  for (auto [index, extent] :
       llvm::zip_equal(op.getMultiIndex(), op.getPaddedBasis()))
    offset = (extent ? offset * getValue(e, extent) : offset) + index;
  return offset;
}

static Values expandDelinearize(ArrayEmitter &e,
                                affine::AffineDelinearizeIndexOp op) {
  SmallVector<OpFoldResult> basis = op.getPaddedBasis();
  Values indices(basis.size());
  Int rest = e(op.getLinearIndex());
  for (size_t axis = basis.size(); axis-- > 1;) {
    Int extent = getValue(e, basis[axis]);
    Values parts = e.guard(extent > 0,
                           {Fault::Division,
                            "division by zero or by a negative extent, {0}",
                            {extent}},
                           [&]() -> Values {
                             // Rounds down, as ~x is -x - 1.
                             Int sign = (rest < 0).toSigned(e.getIndexType());
                             Int quotient = ((rest ^ sign) / extent) ^ sign;
                             return {quotient, rest - quotient * extent};
                           });
    rest = e(parts[0]);
    indices[axis] = parts[1];
  }
  if (!indices.empty())
    indices[0] = rest;
  return indices;
}

/// Makes a loop count its iterations, so that its step can neither stall the
/// counter nor wrap it.
static void guardLoop(scf::ForOp loop) {
  if (isOneInteger(loop.getStep()))
    return;
  ArrayEmitter e(loop);
  Int begin = e(loop.getLowerBound());
  Int end = e(loop.getUpperBound());
  Int step = e(loop.getStep());
  bool isUnsigned = loop.getUnsignedCmp();
  Int isPositive = isUnsigned ? step.ne(0) : step > 0;
  Values count =
      e.guard(isPositive,
              {Fault::Size,
               "the step of a loop must be positive, but is {0}",
               {step.toSigned(e.getIndexType())}},
              [&]() -> Values {
                Int runs = isUnsigned ? begin.below(end) : begin < end;
                return {runs.select((end - begin - 1) / step + 1, 0)};
              });
  loop.setLowerBound(e.zero(step.getType()));
  loop.setUpperBound(count[0]);
  loop.setStep(e.constant(step.getType(), 1));
  loop.setUnsignedCmp(true);

  Value counter = loop.getInductionVar();
  e.setInsertionPointToStart(loop.getBody());
  auto distance = arith::MulIOp::create(e, counter, step);
  counter.replaceAllUsesExcept(arith::AddIOp::create(e, begin, distance),
                               distance);
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// What replaces `op`, or nothing if it is safe as it stands.
static Values expand(ArrayEmitter &e, Operation *op) {
  auto one = [&](auto expander) {
    return [&e, expander](auto each) { return Values{expander(e, each)}; };
  };
  return llvm::TypeSwitch<Operation *, Values>(op)
      .Case<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp, arith::DivSIOp,
            arith::RemSIOp, arith::FloorDivSIOp, arith::CeilDivSIOp, ModOp>(
          [&](auto) { return guardDivision(e, op); })
      .Case<arith::ShLIOp, arith::ShRUIOp, arith::ShRSIOp>(one(guardShift))
      .Case<RotlOp, RotrOp>(one(expandRotation))
      .Case<arith::FPToSIOp, arith::FPToUIOp>(one(saturate))
      .Case<arith::SIToFPOp, arith::UIToFPOp>(
          [&](auto) { return guardToBFloat(e, op); })
      .Case<math::IsInfOp>(one(expandIsInf))
      .Case<math::Atan2Op>(one(guardAngle))
      .Case<SignumOp>(one(expandSignum))
      .Case<LogBaseOp>(one(expandLogBase))
      .Case<math::FPowIOp>(one(expandIntegerExponent))
      .Case<affine::AffineLinearizeIndexOp>(one(expandLinearize))
      .Case([&](math::IPowIOp power) { return expandPower(e, power); })
      .Case([&](affine::AffineDelinearizeIndexOp split) {
        return expandDelinearize(e, split);
      })
      .Case([&](math::ClampFOp clamp) {
        Value capped =
            arith::MinimumFOp::create(e, clamp.getValue(), clamp.getMax());
        return Values{arith::MaximumFOp::create(e, capped, clamp.getMin())};
      })
      .Case([&](tensor::ExtractOp extract) {
        SmallVector<int64_t> list(extract.getIndices().size(),
                                  ShapedType::kDynamic);
        return Values{accel::IndexOp::create(e, extract.getTensor(),
                                             extract.getIndices(), list)};
      })
      .Default(Values());
}

namespace {
struct GuardScalars : accel::impl::GuardScalarsBase<GuardScalars> {
  using Base::Base;

  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      // What these hold has been through this pass.
      if (isa<DelayOp, KernelOp>(op))
        return WalkResult::skip();
      ops.push_back(op);
      return WalkResult::advance();
    });
    for (Operation *op : ops) {
      ArrayEmitter e(op);
      if (auto loop = dyn_cast<scf::ForOp>(op)) {
        guardLoop(loop);
      } else if (Values safe = expand(e, op); !safe.empty()) {
        op->replaceAllUsesWith(safe);
        op->erase();
      } else if (auto wrapping =
                     dyn_cast<arith::ArithIntegerOverflowFlagsInterface>(op)) {
        op->setAttr(wrapping.getIntegerOverflowAttrName(),
                    e.getAttr<arith::IntegerOverflowFlagsAttr>(
                        arith::IntegerOverflowFlags::none));
      }
    }
    if (contract || fastMath)
      getOperation().walk([&](arith::ArithFastMathInterface op) { relax(op); });
  }

  void relax(arith::ArithFastMathInterface op) {
    // With `contract`, upstream drops a rounding that the user asked for.
    if (isa<arith::ExtFOp, arith::TruncFOp>(op))
      return;
    using Flags = arith::FastMathFlags;
    Flags flags = op.getFastMathFlagsAttr().getValue() | Flags::contract;
    if (fastMath)
      flags = flags | Flags::afn | Flags::arcp;
    op->setAttr(op.getFastMathAttrName(),
                arith::FastMathFlagsAttr::get(&getContext(), flags));
  }
};
} // namespace
