//===- Fft.cpp - The discrete Fourier transform ---------------------------===//
//
// Stockham's algorithm, which needs no reordering: each pass is a kernel, whose
// rows each do a small transform in registers. A length with a large prime
// factor becomes a convolution, by Bluestein's algorithm. See Van Loan,
// "Computational Frameworks for the Fast Fourier Transform", 1992.
//
//===----------------------------------------------------------------------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <bit>
#include <complex>
#include <numbers>

using namespace mlir;
using namespace mlir::accel;

constexpr int64_t kMaxLength = int64_t{1} << 30;
/// The most points that a row holds in registers.
constexpr int64_t kMaxRadix = 16;
/// More roots of unity than this are products of two from smaller tables.
constexpr int64_t kMaxRoots = 4096;

/// The number of axes, without the one for the parts.
static int64_t countAxes(FftOp op) {
  RankedTensorType type = getArrayType(op.getArray());
  return type.getRank() - !isa<ComplexType>(type.getElementType());
}

unsigned FftOp::getTransformedAxis() {
  return getAxis().value_or(countAxes(*this) - 1);
}

LogicalResult FftOp::verify() {
  RankedTensorType type = getArrayType(getArray());
  Type element = type.getElementType();
  if (countAxes(*this) < 1 ||
      !isa<ComplexType, Float32Type, Float64Type>(element))
    return emitOpError("expects complex numbers along an axis, but has ")
           << type;
  if (getLength() > kMaxLength)
    return emitOpError("has a length past the limit of 2^30");
  if (failed(verifyAxis(*this, getAxisAttr(),
                        type.getShape().take_front(countAxes(*this)))))
    return failure();
  return verifyResults(*this, getResultTypes(), type.getShape(), element);
}

Values FftOp::inferExtents(Delayer &e) {
  Values extents = e.getExtents(getArray());
  auto fix = [&](Value &extent, int64_t wanted, const char *message) {
    e.require(e(extent).eq(wanted),
              {Fault::Size, message, {extent, e.index(wanted)}});
    extent = e.index(wanted);
  };
  fix(extents[getTransformedAxis()], static_cast<int64_t>(getLength()),
      "the axis has the extent {0}, but the length is {1}");
  if (countAxes(*this) < std::ssize(extents))
    fix(extents.back(), 2,
        "the last axis has {0} parts, but a complex number has {1}");
  return extents;
}

static int64_t findLeastFactor(int64_t number) {
  for (int64_t factor = 2; factor <= kMaxRadix; ++factor)
    if (number % factor == 0)
      return factor;
  return number;
}

/// As few as can be, and of like sizes. None if a prime factor is too large.
static SmallVector<int64_t> findRadices(int64_t length) {
  SmallVector<int64_t> primes;
  for (; length > 1; length /= primes.back())
    if (primes.emplace_back(findLeastFactor(length)) > kMaxRadix)
      return {};
  for (size_t count = 1;; ++count) {
    SmallVector<int64_t> radices(count, 1);
    for (int64_t prime : llvm::reverse(primes))
      *llvm::min_element(radices) *= prime;
    if (*llvm::max_element(radices) <= kMaxRadix)
      return radices;
  }
}

namespace {
struct Point {
  Value re, im;
};

/// Transforms all the rows of a layout, whose extents leave out the parts.
class Transform {
public:
  using Reader = function_ref<Point(ValueRange row, Int position)>;

  Transform(Delayer &e, Type type, RowLayout rows, int64_t length,
            bool isInverse)
      : e(e), type(type), rows(std::move(rows)), length(length),
        sign(isInverse ? 1 : -1) {
    this->rows.extents[this->rows.axis] = e.index(length);
  }

  Value run(Reader reader) const;
  Point load(Value array, ValueRange row, Value position) const;

private:
  Point add(Point a, Point b) const { return combine<arith::AddFOp>(a, b); }
  template <typename Op>
  Point combine(Point a, Point b) const {
    return {Op::create(e, a.re, b.re), Op::create(e, a.im, b.im)};
  }
  Point multiply(Point a, Point b) const;
  Point conjugate(Point a) const {
    return {a.re, arith::NegFOp::create(e, a.im)};
  }
  std::complex<long double> getRoot(int64_t power, int64_t order) const;
  Point rotate(Point a, int64_t power, int64_t order) const;
  SmallVector<Point> transformPoints(ArrayRef<Point> points) const;

  Value tabulateRoots(int64_t count, int64_t step, int64_t order) const;
  Value locate(ValueRange row, Value position, int64_t part) const;
  using Writer = function_ref<void(Int position, Point point)>;
  /// A kernel with `count` rows for each of the layout's.
  Value fill(int64_t count,
             function_ref<void(ValueRange, Int, Writer)> body) const;
  Value pass(Reader reader, int64_t radix, int64_t done) const;
  Value convolve(Reader reader) const;

  Delayer &e;
  Type type;
  RowLayout rows;
  int64_t length;
  int sign;
};
} // namespace

//===----------------------------------------------------------------------===//
// In registers
//===----------------------------------------------------------------------===//

Point Transform::multiply(Point a, Point b) const {
  Point along = combine<arith::MulFOp>(a, b);
  Point across = combine<arith::MulFOp>(a, {b.im, b.re});
  return {arith::SubFOp::create(e, along.re, along.im),
          arith::AddFOp::create(e, across.re, across.im)};
}

std::complex<long double> Transform::getRoot(int64_t power,
                                             int64_t order) const {
  return std::polar(1.0L, sign * 2 * std::numbers::pi_v<long double> *
                              (power % order) / order);
}

/// Multiplies by a root of unity. A quarter turn takes no arithmetic.
Point Transform::rotate(Point a, int64_t power, int64_t order) const {
  if (4 * power % order != 0) {
    std::complex<double> root(getRoot(power, order));
    return multiply(a, {e.real(type, root.real()), e.real(type, root.imag())});
  }
  for (int64_t turns = (sign * 4 * power / order) & 3; turns > 0; --turns)
    a = {arith::NegFOp::create(e, a.im), a.re};
  return a;
}

/// Cooley and Tukey's recursion, unrolled.
SmallVector<Point> Transform::transformPoints(ArrayRef<Point> points) const {
  int64_t size = std::ssize(points);
  SmallVector<Point> results(points);
  if (size == 1)
    return results;
  int64_t ways = findLeastFactor(size);
  int64_t rest = size / ways;
  for (int64_t way : llvm::seq(ways)) {
    SmallVector<Point> part = transformPoints(llvm::map_to_vector(
        llvm::seq(rest), [&](int64_t k) { return points[(k * ways) + way]; }));
    for (int64_t k : llvm::seq(rest)) {
      Point turned = rotate(part[k], way * k, size);
      for (int64_t block : llvm::seq(ways)) {
        Point &total = results[(block * rest) + k];
        total =
            way == 0 ? turned : add(total, rotate(turned, way * block, ways));
      }
    }
  }
  return results;
}

//===----------------------------------------------------------------------===//
// Passes
//===----------------------------------------------------------------------===//

/// The real parts, and then the imaginary ones.
Value Transform::tabulateRoots(int64_t count, int64_t step,
                               int64_t order) const {
  SmallVector<APFloat> parts(2 * count, APFloat(0.0));
  for (int64_t k : llvm::seq(count)) {
    std::complex<double> root(getRoot(k * step, order));
    for (auto [place, part] :
         {std::pair(k, root.real()), {count + k, root.imag()}})
      parts[place] =
          type.isF64() ? APFloat(part) : APFloat(static_cast<float>(part));
  }
  return arith::ConstantOp::create(
      e, DenseElementsAttr::get(RankedTensorType::get(2 * count, type), parts));
}

Value Transform::locate(ValueRange row, Value position, int64_t part) const {
  Values index = join(rows.getIndex(row, position), e.index(part));
  return e.linearize(index, join(rows.extents, e.index(2)));
}

Point Transform::load(Value array, ValueRange row, Value position) const {
  return {e.read(array, locate(row, position, 0))[0],
          e.read(array, locate(row, position, 1))[0]};
}

Value Transform::fill(int64_t count,
                      function_ref<void(ValueRange, Int, Writer)> body) const {
  Values extents = join(rows.extents, e.index(2));
  Values array = e.allocate(
      RankedTensorType::get(Shape(extents.size(), ShapedType::kDynamic), type),
      extents, "a pass of an fft writes it");
  auto each = [&](ValueRange index, ValueRange outs) {
    Values row = rows.dropAxis(index);
    body(row, e(index[rows.axis]), [&](Int position, Point point) {
      e.write(point.re, outs, locate(row, position, 0));
      e.write(point.im, outs, locate(row, position, 1));
    });
  };
  return e
      .kernel(rows.getIndex(rows.getOuterExtents(), e.index(count)), array,
              each)
      .getResult(0);
}

/// Makes transforms of `done * radix` points from those of `done`. Only the
/// twiddle factors of the powers of two come from tables.
Value Transform::pass(Reader reader, int64_t radix, int64_t done) const {
  int64_t fine = done <= kMaxRoots
                     ? done
                     : int64_t{1} << (std::bit_width<uint64_t>(done) / 2);
  int64_t coarse = llvm::divideCeilSigned(done, fine);
  SmallVector<std::pair<Value, Value>> tables;
  for (int64_t power = 1; power < radix && done > 1; power *= 2)
    tables.emplace_back(tabulateRoots(fine, power, done * radix),
                        tabulateRoots(coarse, power * fine, done * radix));
  auto lookUp = [&](Value table, Int place, int64_t count) -> Point {
    return {e.read(table, place)[0], e.read(table, place + count)[0]};
  };

  return fill(length / radix, [&](ValueRange row, Int number, Writer write) {
    Int within = number % done;
    SmallVector<Point> points, twiddles(radix);
    for (int64_t k : llvm::seq(radix)) {
      points.push_back(reader(row, number + (k * length / radix)));
      if (k == 0 || done == 1)
        continue;
      if (int64_t lowest = k & -k; lowest != k) {
        twiddles[k] = multiply(twiddles[lowest], twiddles[k - lowest]);
      } else {
        auto [near, far] = tables[std::countr_zero<uint64_t>(k)];
        twiddles[k] = lookUp(near, coarse > 1 ? within % fine : within, fine);
        if (coarse > 1)
          twiddles[k] =
              multiply(twiddles[k], lookUp(far, within / fine, coarse));
      }
      points.back() = multiply(points.back(), twiddles[k]);
    }
    Int first =
        done * radix == length ? number : ((number - within) * radix) + within;
    for (auto [k, point] : llvm::enumerate(transformPoints(points)))
      write(first + (k * done), point);
  });
}

/// As `2jk = j² + k² - (k - j)²`, the transform is a convolution with a chirp.
Value Transform::convolve(Reader reader) const {
  auto padded = static_cast<int64_t>(std::bit_ceil<uint64_t>((2 * length) - 1));
  RowLayout lone{{e.index(0)}, 0};
  Transform line(e, type, lone, length, false);
  Value chirp = line.fill(length, [&](ValueRange, Int k, Writer write) {
    Type wide = e.getF64Type();
    Value steps =
        arith::SIToFPOp::create(e, wide, (k * k % (2 * length)).toI64());
    Value angle = arith::MulFOp::create(
        e, steps,
        e.real(wide, sign * std::numbers::pi / static_cast<double>(length)));
    auto narrow = [&](Value x) -> Value {
      return type == wide ? x : arith::TruncFOp::create(e, type, x);
    };
    write(k, {narrow(math::CosOp::create(e, angle)),
              narrow(math::SinOp::create(e, angle))});
  });
  auto orZero = [&](Int position, function_ref<Point()> read) -> Point {
    auto both = [&] {
      Point point = read();
      return Values{point.re, point.im};
    };
    Values found = e.choose(position < length, both, e.zeros({type, type}));
    return {found[0], found[1]};
  };

  Transform filter(e, type, lone, padded, false);
  Value weights = filter.run([&](ValueRange, Int k) {
    Int distance = k.min(e.index(padded) - k);
    return orZero(distance,
                  [&] { return conjugate(line.load(chirp, {}, distance)); });
  });
  Transform forth(e, type, rows, padded, false);
  Value spectrum = forth.run([&](ValueRange row, Int k) {
    return orZero(k, [&] {
      Point point = reader(row, k);
      return multiply(point, line.load(chirp, {}, k));
    });
  });
  Value sums =
      Transform(e, type, rows, padded, true).run([&](ValueRange row, Int k) {
        Point point = forth.load(spectrum, row, k);
        return multiply(point, filter.load(weights, {}, k));
      });
  return fill(length, [&](ValueRange row, Int k, Writer write) {
    Value scale = e.real(type, 1 / static_cast<double>(padded));
    Point point =
        combine<arith::MulFOp>(forth.load(sums, row, k), {scale, scale});
    write(k, multiply(point, line.load(chirp, {}, k)));
  });
}

Value Transform::run(Reader reader) const {
  Value array;
  auto reload = [&](ValueRange row, Int position) {
    return load(array, row, position);
  };
  int64_t done = 1;
  for (int64_t radix : findRadices(length)) {
    array = pass(array ? Reader(reload) : reader, radix, done);
    done *= radix;
  }
  return array ? array : convolve(reader);
}

Values FftOp::delay(Delayer &e) {
  Values extents = inferExtents(e);
  e.requireTyped(getResultTypes(), extents);
  Transform transform(
      e, getArrayType(getArray()).getElementType(),
      {Values(ArrayRef(extents).drop_back()), getTransformedAxis()},
      static_cast<int64_t>(getLength()), getInverse());
  return e.castToResults(transform.run([&](ValueRange row, Int position) {
    return transform.load(getArray(), row, position);
  }));
}
