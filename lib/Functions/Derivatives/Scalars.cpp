//===- Scalars.cpp - Derivatives of scalar ops ----------------------------===//
//
// At kinks they are JAX's: a tie shares equally, and `abs` rises at zero.
//
//===----------------------------------------------------------------------===//

#include "Reverser.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numbers>

using namespace mlir;
using namespace mlir::accel;
using enum arith::CmpFPredicate;

namespace {
/// A float in the code being emitted.
struct Real : Value {
  Real(Emitter &e, Value value) : Value(value), e(&e) {}

  Real like(double number) const { return {*e, e->real(getType(), number)}; }
  template <typename Op, typename... Others>
  Real apply(Others... others) const {
    return {*e, Op::create(*e, Value(*this), Value(others)...)};
  }
  Real operator+(Real other) const { return apply<arith::AddFOp>(other); }
  Real operator-(Real other) const { return apply<arith::SubFOp>(other); }
  Real operator*(Real other) const { return apply<arith::MulFOp>(other); }
  Real operator/(Real other) const { return apply<arith::DivFOp>(other); }
  Real operator-() const { return apply<arith::NegFOp>(); }
  Real operator*(double other) const { return *this * like(other); }
  Int is(arith::CmpFPredicate predicate, Real other) const {
    return {*e, arith::CmpFOp::create(*e, predicate, *this, other)};
  }
  /// This where a condition holds.
  Real onlyIf(Value condition, Real otherwise) const {
    return {*e, arith::SelectOp::create(*e, condition, *this, otherwise)};
  }
  Real onlyIf(Value condition) const { return onlyIf(condition, like(0)); }

  Emitter *e;
};
} // namespace

/// The slope of `y = op(x)`, or null for another op.
static Value getSlope(Operation *op, Real x, Real y) {
  using std::numbers::ln2;
  Real one = x.like(1);
  auto bell = [&] {
    return (-x * x).apply<math::ExpOp>() * (2 * std::numbers::inv_sqrtpi);
  };
  auto arc = [&] { return ((one - x) * (one + x)).apply<math::RsqrtOp>(); };
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case([&](math::SqrtOp) { return x.like(0.5) / y; })
      .Case([&](math::RsqrtOp) { return y / x * -0.5; })
      .Case([&](math::CbrtOp) { return one / (y * y * 3); })
      .Case([&](math::ExpOp) { return y; })
      .Case([&](math::Exp2Op) { return y * ln2; })
      .Case([&](math::ExpM1Op) { return y + one; })
      .Case([&](math::LogOp) { return one / x; })
      .Case([&](math::Log2Op) { return one / (x * ln2); })
      .Case([&](math::Log10Op) { return one / (x * std::numbers::ln10); })
      .Case([&](math::Log1pOp) { return one / (x + one); })
      .Case([&](math::SinOp) { return x.apply<math::CosOp>(); })
      .Case([&](math::CosOp) { return -x.apply<math::SinOp>(); })
      .Case([&](math::TanOp) { return one + y * y; })
      .Case([&](math::AsinOp) { return arc(); })
      .Case([&](math::AcosOp) { return -arc(); })
      .Case([&](math::AtanOp) { return one / (one + x * x); })
      .Case([&](math::SinhOp) { return x.apply<math::CoshOp>(); })
      .Case([&](math::CoshOp) { return x.apply<math::SinhOp>(); })
      .Case([&](math::TanhOp) { return (one - y) * (one + y); })
      .Case([&](math::AsinhOp) { return (x * x + one).apply<math::RsqrtOp>(); })
      .Case([&](math::AcoshOp) {
        return ((x - one) * (x + one)).apply<math::RsqrtOp>();
      })
      .Case([&](math::AtanhOp) { return one / ((one - x) * (one + x)); })
      .Case([&](math::ErfOp) { return bell(); })
      .Case([&](math::ErfcOp) { return -bell(); })
      .Default(Value());
}

/// The slope of `y = op(a, b)` along one operand, or null for another op.
static Value getSlope(Operation *op, bool isSecond, Real a, Real b, Real y) {
  Real zero = a.like(0);
  Real one = a.like(1);
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<arith::MulFOp, math::FmaOp>(
          [&](Operation *) { return isSecond ? a : b; })
      .Case([&](arith::DivFOp) {
        // A divisor is often the same along a row, and its inverse then is too.
        Real inverse = one / b;
        return isSecond ? -(a * inverse) * inverse : inverse;
      })
      .Case([&](arith::RemFOp) {
        return isSecond ? -(a / b).apply<math::TruncOp>() : one;
      })
      .Case<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
            arith::MinNumFOp>([&](Operation *) {
        return a.like(0.5)
            .onlyIf(a.is(OEQ, b), one)
            .onlyIf((isSecond ? b : a).is(OEQ, y));
      })
      .Case([&](math::CopySignOp) {
        return isSecond ? zero
                        : one.apply<math::CopySignOp>(a) *
                              one.apply<math::CopySignOp>(b);
      })
      .Case(
          [&](math::Atan2Op) { return (isSecond ? -a : b) / (a * a + b * b); })
      .Case<math::PowFOp, math::FPowIOp>([&](Operation *) {
        if (isSecond)
          return a.onlyIf(a.is(UNE, zero), one).apply<math::LogOp>() * y;
        Int isFlat = b.is(OEQ, zero) & a.is(OEQ, zero);
        return b * a.apply<math::PowFOp>(one.onlyIf(isFlat, b - one));
      })
      .Case([&](LogBaseOp) {
        return (isSecond ? one / b : -y / a) / a.apply<math::LogOp>();
      })
      .Default(Value());
}

LogicalResult Reverser::pullArithmetic(Operation *op, Value seed) {
  if (isa<math::FloorOp, math::CeilOp, math::RoundOp, math::RoundEvenOp,
          math::TruncOp, SignumOp>(op))
    return success();
  if (op->getNumResults() != 1 || isArray(seed) || op->getNumRegions() > 0)
    return failure();
  Real g(e, seed);
  auto get = [&](Value value) -> Real {
    if (!isFloat(value))
      return {e, arith::SIToFPOp::create(e, g.getType(), primal(value))};
    return {e, e.convert(primal(value), g.getType())};
  };
  auto scale = [&](Value slope, unsigned number) {
    Real product = g * Real(e, slope);
    unsigned isOtherStrong = (getStrongZeros(op) >> (number ^ 1)) & 1;
    if (unsigned bits =
            static_cast<unsigned>(setting.hasChoices) | (isOtherStrong << 1))
      product.getDefiningOp()->setAttr(kStrongZeros, e.getI64IntegerAttr(bits));
    return product;
  };

  if (isa<arith::MulFOp>(op) && llvm::all_equal(op->getOperands()) &&
      !getStrongZeros(op)) {
    g = g + g;
    add(op->getOperand(0), scale(get(op->getOperand(0)), 0));
    return success();
  }
  for (OpOperand &use : op->getOpOperands()) {
    unsigned number = use.getOperandNumber();
    if (!varies(use.get()))
      continue;
    Value share;
    if (isa<arith::AddFOp, arith::ExtFOp, arith::TruncFOp>(op) ||
        (isa<math::FmaOp>(op) && number == 2)) {
      share = g;
    } else if (isa<arith::SubFOp, arith::NegFOp>(op)) {
      share = number + 1 == op->getNumOperands() ? -g : g;
    } else if (auto select = dyn_cast<arith::SelectOp>(op)) {
      Int holds = e(primal(select.getCondition()));
      share = g.onlyIf(number == 1 ? holds : ~holds);
    } else if (isa<math::AbsFOp>(op)) {
      share = g.onlyIf(get(use.get()).is(OGE, g.like(0)), -g);
    } else if (auto clamp = dyn_cast<math::ClampFOp>(op)) {
      pullThrough(seed, [&] {
        Real x(e, clamp.getValue());
        return Values{x.apply<arith::MaximumFOp>(clamp.getMin())
                          .apply<arith::MinimumFOp>(clamp.getMax())};
      });
      return success();
    } else {
      Real a = get(op->getOperand(0));
      Real y = get(op->getResult(0));
      Value slope =
          op->getNumOperands() == 1
              ? getSlope(op, a, y)
              : getSlope(op, number == 1, a, get(op->getOperand(1)), y);
      if (!slope)
        return failure();
      share = scale(slope, number);
    }
    add(use.get(), share);
  }
  return success();
}

void Reverser::pullScalar(Operation *op, ValueRange seeds) {
  if (failed(pullArithmetic(op, seeds[0])))
    refuse(op);
}
