//===- ComplexMath.cpp - Functions of complex numbers ---------------------===//
//
// Upstream's expansions answer a zero imaginary part with a constant, whose
// derivative is wrong. These choose only between formulas that agree wherever
// the function is smooth.
//
//===----------------------------------------------------------------------===//

#include "Complex.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;
using enum arith::CmpFPredicate;

namespace {
/// A float in the code being emitted.
struct Real {
  template <typename Op>
  Real apply(auto... others) const {
    return {e, Op::create(*e, value, others.value...)};
  }
  Real like(double number) const {
    return {e, e->real(value.getType(), number)};
  }
  Real operator+(Real rhs) const { return apply<arith::AddFOp>(rhs); }
  Real operator-(Real rhs) const { return apply<arith::SubFOp>(rhs); }
  Real operator*(Real rhs) const { return apply<arith::MulFOp>(rhs); }
  Real operator/(Real rhs) const { return apply<arith::DivFOp>(rhs); }
  Real operator+(double rhs) const { return *this + like(rhs); }
  Real operator*(double rhs) const { return *this * like(rhs); }
  Real operator-() const { return apply<arith::NegFOp>(); }
  Real abs() const { return apply<math::AbsFOp>(); }
  Int is(arith::CmpFPredicate predicate, Real rhs) const {
    return {*e, arith::CmpFOp::create(*e, predicate, value, rhs.value)};
  }
  Int is(double number) const { return is(OEQ, like(number)); }
  /// This, or another where a condition holds.
  Real unless(Value condition, Real other) const {
    return {e, arith::SelectOp::create(*e, condition, other.value, value)};
  }

  Emitter *e;
  Value value;
};

struct Complex {
  Complex operator+(Complex w) const { return {re + w.re, im + w.im}; }
  Complex operator-(Complex w) const { return {re - w.re, im - w.im}; }
  Complex operator*(Complex w) const {
    return {(re * w.re) - (im * w.im), (re * w.im) + (im * w.re)};
  }
  Complex operator/(Real x) const { return {re / x, im / x}; }
  Complex like(double number) const { return {re.like(number), re.like(0)}; }
  Int isZero() const { return re.is(0) & im.is(0); }
  Complex unless(Value condition, Complex w) const {
    return {re.unless(condition, w.re), im.unless(condition, w.im)};
  }
  Complex timesI() const { return {-im, re}; }
  Complex overI() const { return {im, -re}; }

  Real re, im;
};
} // namespace

/// Smith's algorithm, which squares nothing.
static Complex divide(Complex z, Complex w) {
  Int isSteep = w.re.abs().is(OLT, w.im.abs());
  Complex top = z.unless(isSteep, z.overI());
  Complex bottom = w.unless(isSteep, w.overI());
  Real ratio = (bottom.im / bottom.re).unless(w.isZero(), w.re.like(0));
  Real scale = (bottom.re + (bottom.im * ratio)).unless(w.isZero(), w.re.abs());
  return Complex{top.re + (top.im * ratio), top.im - (top.re * ratio)} / scale;
}

/// Any scale gives the same function, so that has no derivative to add.
static Real modulus(Complex z) {
  Real scale =
      z.re.abs().apply<arith::MaxNumFOp>(z.im.abs()).apply<StopGradientOp>();
  Complex unit = z / scale;
  Real length =
      ((unit.re * unit.re) + (unit.im * unit.im)).apply<math::SqrtOp>();
  return (scale * length).unless(z.isZero() | scale.is(INFINITY), scale);
}

static Real angle(Complex z) { return z.im.apply<math::Atan2Op>(z.re); }

/// `scale * factor`, in which a zero factor outweighs an overflow.
static Real stretch(Real scale, Real factor) {
  return (scale * factor)
      .unless(scale.abs().is(INFINITY) & factor.is(0), factor);
}

static Complex exponential(Complex z) {
  Real scale = z.re.apply<math::ExpOp>();
  return {scale * z.im.apply<math::CosOp>(),
          stretch(scale, z.im.apply<math::SinOp>())};
}

static Complex exponentialLessOne(Complex z) {
  Real half = (z.im * 0.5).apply<math::SinOp>();
  return {(z.re.apply<math::ExpM1Op>() * z.im.apply<math::CosOp>()) -
              (half * half * 2),
          exponential(z).im};
}

static Complex logarithm(Complex z) {
  return {modulus(z).apply<math::LogOp>(), angle(z)};
}

static Complex logarithmOfOnePlus(Complex z) {
  Complex far = logarithm({z.re + 1, z.im});
  Real excess = (z.re * (z.re + 2)) + (z.im * z.im);
  return {far.re.unless(excess.abs().is(OLT, excess.like(0.5)),
                        excess.apply<math::Log1pOp>() * 0.5),
          far.im};
}

/// The greater part comes from a sum, and the other from that.
static Complex root(Complex z) {
  Int isLeft = z.re.is(OLT, z.re.like(0));
  Real large = ((z.re.unless(isLeft, -z.re) * 0.5) + (modulus(z) * 0.5))
                   .apply<math::SqrtOp>();
  Real small = (z.im * 0.5 / large).unless(z.isZero(), z.im);
  Real side = z.re.like(1).apply<math::CopySignOp>(z.im);
  return Complex{large, small}
      .unless(isLeft, {small * side, large * side})
      .unless(z.im.abs().is(INFINITY), {z.im.abs(), z.im});
}

static Complex power(Complex z, Complex w) {
  Complex ofZero = z.like(NAN)
                       .unless(w.re.is(OGT, w.re.like(0)), z.like(0))
                       .unless(w.isZero(), z.like(1));
  return exponential(w * logarithm(z)).unless(z.isZero(), ofZero);
}

static Complex sine(Complex z) {
  return {stretch(z.im.apply<math::CoshOp>(), z.re.apply<math::SinOp>()),
          z.im.apply<math::SinhOp>() * z.re.apply<math::CosOp>()};
}

static Complex cosine(Complex z) {
  return {z.im.apply<math::CoshOp>() * z.re.apply<math::CosOp>(),
          -stretch(z.im.apply<math::SinhOp>(), z.re.apply<math::SinOp>())};
}

static Complex hyperbolicTangent(Complex z) {
  Real t = z.re.apply<math::TanhOp>();
  Real s = z.im.apply<math::TanOp>();
  Real c = z.re.apply<math::CoshOp>();
  return Complex{t * ((s * s) + 1), s / c / c} / ((t * s * t * s) + 1);
}

bool accel::hasComplexFormula(Operation *op) {
  return isa_and_present<complex::ComplexDialect>(op->getDialect()) &&
         !isa<complex::Atan2Op, complex::BitcastOp, complex::PowiOp>(op);
}

Values accel::expandComplex(Emitter &e, Operation *op, ValueRange parts) {
  if (auto constant = dyn_cast<complex::ConstantOp>(op))
    return llvm::map_to_vector(
        constant.getValue(), [&](Attribute part) -> Value {
          return arith::ConstantOp::create(e, cast<TypedAttr>(part));
        });
  Complex z{{&e, parts[0]}, {&e, parts[1]}};
  Complex w{{&e, parts.end()[-2]}, {&e, parts.back()}};
  auto both = [](Complex result) {
    return Values{result.re.value, result.im.value};
  };
  auto isEqual = [&] { return z.re.is(OEQ, w.re) & z.im.is(OEQ, w.im); };
  return llvm::TypeSwitch<Operation *, Values>(op)
      .Case([&](complex::CreateOp) { return both(z); })
      .Case([&](complex::ReOp) { return Values{z.re.value}; })
      .Case([&](complex::ImOp) { return Values{z.im.value}; })
      .Case([&](complex::AbsOp) { return Values{modulus(z).value}; })
      .Case([&](complex::AngleOp) { return Values{angle(z).value}; })
      .Case([&](complex::EqualOp) { return Values{isEqual()}; })
      .Case([&](complex::NotEqualOp) { return Values{~isEqual()}; })
      .Case([&](complex::NegOp) { return both({-z.re, -z.im}); })
      .Case([&](complex::ConjOp) { return both({z.re, -z.im}); })
      .Case([&](complex::AddOp) { return both(z + w); })
      .Case([&](complex::SubOp) { return both(z - w); })
      .Case([&](complex::MulOp) { return both(z * w); })
      .Case([&](complex::DivOp) { return both(divide(z, w)); })
      .Case([&](complex::PowOp) { return both(power(z, w)); })
      .Case([&](complex::ExpOp) { return both(exponential(z)); })
      .Case([&](complex::Expm1Op) { return both(exponentialLessOne(z)); })
      .Case([&](complex::LogOp) { return both(logarithm(z)); })
      .Case([&](complex::Log1pOp) { return both(logarithmOfOnePlus(z)); })
      .Case([&](complex::SqrtOp) { return both(root(z)); })
      .Case([&](complex::RsqrtOp) { return both(divide(z.like(1), root(z))); })
      .Case([&](complex::SinOp) { return both(sine(z)); })
      .Case([&](complex::CosOp) { return both(cosine(z)); })
      .Case([&](complex::TanhOp) { return both(hyperbolicTangent(z)); })
      .Case([&](complex::TanOp) {
        return both(hyperbolicTangent(z.timesI()).overI());
      })
      .Case([&](complex::SignOp) {
        return both((z / modulus(z)).unless(z.isZero(), z));
      });
}
