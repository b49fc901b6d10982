//===- Associativity.cpp - Whether an operator can be regrouped -----------===//
//
// A trial combines a few elements as the loop does, and again under random
// brackets. Many sound operators pass only on the values that they are meant
// for, so elements come from three sources in turn:
//
//   1. any numbers at all;
//   2. the maps that produce the arrays, which give Welford's operator its
//      counts of one;
//   3. the widest domain for each field that passes, which must then be checked
//      when the program runs.
//
// Trials are seeded, so a program always gets the same verdict.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Analysis/Associativity.h"

#include "AccDialect/Analysis/Interpreter.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/IR/Emitter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <random>

using namespace mlir;
using namespace mlir::accel;
using Tuple = Interpreter::Tuple;

constexpr int kMaxTrials = 192;
/// A verdict needs this many trials that stayed finite and failed no check.
constexpr int kMinTrials = 16;
/// A large operator gets fewer trials: those that fit in this many ops.
constexpr int64_t kStepsForTrials = 60'000;
constexpr int64_t kMaxSteps = 2'000'000;

//===----------------------------------------------------------------------===//
// Numbers
//===----------------------------------------------------------------------===//

namespace {
/// Holds every `f64` and every `i64`.
using Number = long double;

/// Makes up the numbers of a trial. Floats are multiples of a power of two, so
/// that sums are exact and ties stay ties.
// NOLINTNEXTLINE(bugprone-random-generator-seed): a verdict must repeat.
class Sampler final : public Interpreter::Oracle {
public:
  enum class Style : uint8_t {
    Flags,
    Ties,
    Positive,
    Signed,
    Large,
    /// At and around the operator's own constants.
    Landmarks,
    /// Totals of many elements.
    Long
  };

  void beginTrial(int number) {
    constexpr std::array kStyles{
        Style::Signed, Style::Landmarks, Style::Ties, Style::Positive,
        Style::Large,  Style::Landmarks, Style::Long, Style::Flags};
    style = kStyles[number % kStyles.size()];
    extent = 16 + below(int64_t{1} << below(24));
    scale = below(24);
  }
  int64_t below(int64_t bound) {
    return static_cast<int64_t>(random() % bound);
  }

  Attribute getNumber(Type type) override { return draw(type, Domain::Any); }
  int64_t getExtent() override { return extent; }
  int64_t getOrigin() override { return below(2) * below(extent - 8); }
  Attribute draw(Type type, Domain domain);

  Style style = Style::Signed;
  SmallVector<Number> landmarks;

private:
  Number draw(Type type);

  std::mt19937_64 random;
  int64_t extent = 0, scale = 0;
};
} // namespace

static Number toNumber(Attribute number) {
  if (auto real = dyn_cast<FloatAttr>(number))
    return real.getValueAsDouble();
  return cast<IntegerAttr>(number).getValue().getSExtValue();
}

/// By how many bits small numbers of a type can grow before a few overflow it.
static int64_t getHeadroom(Type type) {
  if (isa<FloatType>(type))
    return 24;
  return std::clamp<int64_t>(int64_t{getBitWidth(type)} - 10, 0, 24);
}

Number Sampler::draw(Type type) {
  Number unit = isa<FloatType>(type) ? 0.25 : 1;
  Number small = unit * (below(17) - 8);
  switch (style) {
  case Style::Flags:
    return below(2);
  case Style::Ties:
    return below(4) - 1;
  case Style::Positive:
    return unit * (below(8) + 1);
  case Style::Large: {
    int64_t bits = std::min(scale, getHeadroom(type));
    return std::ldexp(small, static_cast<int>(bits)) + below(3);
  }
  case Style::Landmarks: {
    if (landmarks.empty() || below(2))
      return small;
    Number mark = landmarks[below(std::ssize(landmarks))];
    std::array near{mark, mark, mark + 1, mark - 1, -mark, mark * 2, mark / 2};
    return near[below(near.size())];
  }
  default:
    return small;
  }
}

Attribute Sampler::draw(Type type, Domain domain) {
  if (type.isInteger(1))
    return IntegerAttr::get(type, APInt(1, below(2)));
  Number x = domain == Domain::Flags ? below(2) : draw(type);
  bool isFloat = isa<FloatType>(type);
  if (std::isnan(x) && (!isFloat || domain < Domain::Any))
    x = 0;
  if (domain <= Domain::NotNegative)
    x = std::abs(x);
  if (domain <= Domain::Counts)
    x = std::ceil(x);
  if (isFloat)
    return FloatAttr::get(Interpreter::getHeldType(type),
                          static_cast<double>(x));
  unsigned width = getBitWidth(type);
  x = std::clamp<Number>(x, llvm::minIntN(width), llvm::maxIntN(width));
  return IntegerAttr::get(type, static_cast<int64_t>(x));
}

static bool looksForNaN(Operation *op) {
  if (auto test = dyn_cast<arith::CmpFOp>(op))
    return test.getLhs() == test.getRhs() ||
           test.getPredicate() == arith::CmpFPredicate::UNO ||
           test.getPredicate() == arith::CmpFPredicate::ORD;
  return isa<math::IsNaNOp, math::IsFiniteOp, math::IsNormalOp>(op);
}

/// The values at which an operator is likely to change its ways.
static SmallVector<Number> findLandmarks(Region &combiner) {
  SmallVector<Number> landmarks;
  // One passes NaN on and the other does not, so they part ways there.
  if (!combiner.getOps<arith::CmpFOp>().empty() &&
      llvm::any_of(combiner.getOps(),
                   llvm::IsaPred<arith::MaximumFOp, arith::MinimumFOp>))
    landmarks.push_back(NAN);
  combiner.walk([&](Operation *op) {
    for (Value operand : op->getOperands())
      if (Attribute number; matchPattern(operand, m_Constant(&number)) &&
                            isa<IntegerAttr, FloatAttr>(number))
        landmarks.push_back(toNumber(number));
    if (looksForNaN(op))
      landmarks.push_back(NAN);
    if (isa<math::IsFiniteOp>(op))
      landmarks.push_back(INFINITY);
  });
  return landmarks;
}

//===----------------------------------------------------------------------===//
// Trials
//===----------------------------------------------------------------------===//

/// Rounding to a field's own type is no reason to keep the order.
static unsigned getNarrowestFloat(Region &combiner) {
  unsigned width = 64;
  for (Type field : combiner.getArgumentTypes())
    if (isa<FloatType>(field))
      width = std::min(width, getBitWidth(field));
  return width;
}

namespace {
class Probe {
public:
  explicit Probe(const CombiningLoop &loop)
      : loop(loop), interpreter(sampler, getNarrowestFloat(loop.combiner)) {
    sampler.landmarks = findLandmarks(loop.combiner);
  }

  /// Takes elements from the domains, or from their producers if there are
  /// none.
  bool passes(ArrayRef<Domain> domains);

private:
  enum class Outcome : uint8_t { Same, Different, Void };

  Outcome runTrial(ArrayRef<Domain> domains);
  Tuple getElement(int64_t position, ArrayRef<Domain> domains);
  Tuple combine(const Tuple &earlier, const Tuple &later);
  Tuple combineAtRandom(ArrayRef<Tuple> operands);
  bool agree(const Tuple &expected, const Tuple &found) const;

  const CombiningLoop &loop;
  Sampler sampler;
  Interpreter interpreter;
  /// The greatest finite float of this trial, which bounds its rounding errors.
  double magnitude = 0;
  bool hasOverflowed = false;
  /// Whether each result so far was one of the two operands.
  bool onlySelects = true;
};
} // namespace

static bool isFinite(Attribute number) {
  return std::isfinite(toNumber(number));
}

Tuple Probe::combine(const Tuple &earlier, const Tuple &later) {
  Tuple both = loop.isFlipped ? later : earlier;
  both.append(loop.isFlipped ? earlier : later);
  Tuple total = interpreter.call(loop.combiner, both);
  hasOverflowed |=
      llvm::all_of(both, isFinite) && !llvm::all_of(total, isFinite);
  onlySelects &= total == earlier || total == later || interpreter.hasFailed();
  for (Attribute number : llvm::concat<Attribute>(both, total))
    if (auto real = dyn_cast<FloatAttr>(number); real && isFinite(real))
      magnitude = std::max(magnitude, std::abs(real.getValueAsDouble()));
  return total;
}

Tuple Probe::combineAtRandom(ArrayRef<Tuple> operands) {
  if (operands.size() == 1)
    return operands[0];
  // The later part has several operands if it can, unlike in the loop.
  size_t split =
      1 + sampler.below(std::max<int64_t>(std::ssize(operands) - 2, 1));
  Tuple earlier = combineAtRandom(operands.take_front(split));
  return combine(earlier, combineAtRandom(operands.drop_front(split)));
}

Tuple Probe::getElement(int64_t position, ArrayRef<Domain> domains) {
  Tuple element;
  if (domains.empty()) {
    for (Value array : loop.arrays)
      element.push_back(interpreter.getElement(array, position));
    if (loop.elementFunction)
      element = interpreter.call(*loop.elementFunction, element);
  }
  int64_t headroom = INT64_MAX;
  for (auto [field, type] :
       llvm::enumerate(getYielded(loop.combiner).getTypes())) {
    if (!domains.empty())
      element.push_back(sampler.draw(type, domains[field]));
    if (!type.isInteger(1))
      headroom = std::min(headroom, getHeadroom(type));
  }
  if (sampler.style == Sampler::Style::Long && position % 2 == 0)
    for (int64_t doublings = sampler.below(std::min<int64_t>(headroom, 24) + 1);
         doublings > 0; --doublings)
      element = combine(element, element);
  return element;
}

bool Probe::agree(const Tuple &expected, const Tuple &found) const {
  for (auto [a, b, type] :
       llvm::zip_equal(expected, found, getYielded(loop.combiner).getTypes())) {
    if (a == b || (!isFinite(a) && !isFinite(b)))
      continue;
    // The operator's constants are rounded to its own type.
    double precision = type.isF64() ? 1e-10 : 0x1p-22;
    Number bound = precision * std::abs(toNumber(a)) + 1e-12 * magnitude;
    bool isClose = isa<FloatType>(type) && isFinite(a) &&
                   std::abs(toNumber(a) - toNumber(b)) <= bound;
    if (!isClose)
      return false;
  }
  return true;
}

Probe::Outcome Probe::runTrial(ArrayRef<Domain> domains) {
  interpreter.restart();
  magnitude = 0;
  hasOverflowed = false;

  SmallVector<Tuple> operands;
  if (!loop.init.empty())
    operands.push_back(llvm::map_to_vector(loop.init, [&](Value value) {
      return isArrayType(value.getType()) ? interpreter.getElement(value, 0)
                                          : interpreter.getScalar(value);
    }));
  int64_t count = 3 + sampler.below(2);
  for (int64_t turn : llvm::seq(count))
    operands.push_back(
        getElement(loop.isFlipped ? count - 1 - turn : turn, domains));

  Tuple expected = operands[0];
  for (const Tuple &element : ArrayRef(operands).drop_front())
    expected = combine(expected, element);
  if (interpreter.hasFailed() || hasOverflowed)
    return Outcome::Void;

  // Which of several writes wins is left open.
  if (loop.isUnordered && !onlySelects)
    std::swap(operands.back(),
              operands[operands.size() - 1 - sampler.below(count)]);
  Tuple found = combineAtRandom(operands);
  if (interpreter.hasFailed() || hasOverflowed)
    return Outcome::Void;
  return agree(expected, found) ? Outcome::Same : Outcome::Different;
}

bool Probe::passes(ArrayRef<Domain> domains) {
  int64_t start = interpreter.getSteps();
  int passed = 0;
  for (int trial = 0; trial < kMaxTrials; ++trial) {
    if (interpreter.getSteps() > kMaxSteps ||
        (passed >= kMinTrials &&
         interpreter.getSteps() - start > kStepsForTrials))
      break;
    sampler.beginTrial(trial);
    Outcome outcome = runTrial(domains);
    if (outcome == Outcome::Different)
      return false;
    passed += outcome == Outcome::Same;
  }
  return passed >= kMinTrials;
}

//===----------------------------------------------------------------------===//
// Verdicts
//===----------------------------------------------------------------------===//

static bool isKnownToRegroup(Region &combiner, unsigned field) {
  return isa_and_present<arith::AddIOp, arith::AddFOp, arith::MulIOp,
                         arith::MulFOp, arith::AndIOp, arith::OrIOp,
                         arith::XOrIOp, arith::MinSIOp, arith::MaxSIOp,
                         arith::MinUIOp, arith::MaxUIOp, arith::MinimumFOp,
                         arith::MaximumFOp, arith::MinNumFOp, arith::MaxNumFOp>(
      getFieldOperator(combiner, field));
}

std::optional<SmallVector<Domain>>
accel::findAssociativeDomain(const CombiningLoop &loop) {
  unsigned fields = getYielded(loop.combiner).size();
  SmallVector<Domain> domains(fields, Domain::Any);
  if (llvm::all_of(llvm::seq(fields), [&](unsigned field) {
        return isKnownToRegroup(loop.combiner, field);
      }))
    return domains;

  Probe probe(loop);
  if (probe.passes(domains) || probe.passes({}))
    return domains;

  domains.assign(fields, Domain::Flags);
  if (!probe.passes(domains))
    return std::nullopt;
  for (Domain &domain : domains) {
    domain = Domain::Any;
    while (domain != Domain::Flags && !probe.passes(domains))
      domain = static_cast<Domain>(llvm::to_underlying(domain) - 1);
  }
  // Some trial has failed, so numbers that all pass here have been lucky.
  if (llvm::all_of(domains, [](Domain each) { return each == Domain::Any; }))
    return std::nullopt;
  return domains;
}
