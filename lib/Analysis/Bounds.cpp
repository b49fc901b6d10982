//===- Bounds.cpp - Proofs that an index is in bounds ---------------------===//
//
// To show that a linear form is not negative, replace each variable by the
// bound that makes the form least, until only arrays' extents are left.
//
// Index arithmetic wraps, so a form equals its value only modulo 2^64. That is
// enough: a proof writes the value as a sum of a few small multiples of
// distances to bounds, each distance is small too, and so the sum cannot wrap.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Analysis/Bounds.h"

#include "AccDialect/Analysis/Access.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int kMaxDepth = 6;
constexpr int64_t kMaxCoefficient = 32;

static std::optional<int64_t> getSmallConstant(Value value) {
  std::optional<int64_t> constant = getConstantIntValue(value);
  if (constant && (*constant < -kMaxElements || *constant > kMaxElements))
    return std::nullopt;
  return constant;
}

/// Whether a value is within a few times `kMaxElements` of zero.
static bool isSmall(Value value, int depth = 3) {
  if (getSmallConstant(value) || getAxisExtent(value))
    return true;
  Operation *op = value.getDefiningOp();
  if (isa_and_present<tensor::DimOp>(op))
    return true;
  return depth > 0 &&
         isa_and_present<arith::AddIOp, arith::SubIOp, arith::MinSIOp,
                         arith::MaxSIOp>(op) &&
         isSmall(op->getOperand(0), depth - 1) &&
         isSmall(op->getOperand(1), depth - 1);
}

namespace {

struct LinearForm {
  int64_t constant = 0;
  llvm::SmallMapVector<Value, int64_t, 4> terms;

  void add(Value value, int64_t scale, int depth = kMaxDepth);
  bool isNonNegative(int depth = kMaxDepth) const;
};

/// A variable lies in [begin, end), where a null `begin` is zero.
struct Interval {
  Value begin, end;
};

} // namespace

static std::optional<Interval> getInterval(Value value) {
  if (Value extent = getAxisExtent(value))
    return Interval{{}, extent};
  if (auto op = value.getDefiningOp<DelinearizeOp>())
    return Interval{{},
                    op.getExtents()[cast<OpResult>(value).getResultNumber()]};
  if (auto op = value.getDefiningOp<NeighbourOp>())
    return Interval{{}, op.getExtent()};
  scf::ForOp loop = scf::getForInductionVarOwner(value);
  if (loop && !loop.getUnsignedCmp() && isSmall(loop.getLowerBound()) &&
      isSmall(loop.getUpperBound()))
    return Interval{loop.getLowerBound(), loop.getUpperBound()};
  return std::nullopt;
}

void LinearForm::add(Value value, int64_t scale, int depth) {
  if (std::optional<int64_t> known = getSmallConstant(value)) {
    constant += scale * *known;
    return;
  }
  Operation *op = depth > 0 ? value.getDefiningOp() : nullptr;
  if (isa_and_present<arith::AddIOp, arith::SubIOp>(op)) {
    add(op->getOperand(0), scale, depth - 1);
    add(op->getOperand(1), isa<arith::AddIOp>(op) ? scale : -scale, depth - 1);
    return;
  }
  if (isa_and_present<arith::MulIOp>(op)) {
    std::optional<int64_t> factor = getSmallConstant(op->getOperand(1));
    if (factor && std::abs(*factor * scale) <= kMaxCoefficient)
      return add(op->getOperand(0), scale * *factor, depth - 1);
  }
  // An array may have several `tensor.dim`s for one axis until they are merged.
  if (isa_and_present<tensor::DimOp>(op))
    for (Value term : terms.keys())
      value = areEquivalent(term, value) ? term : value;
  terms[value] += scale;
  if (terms[value] == 0)
    terms.erase(value);
}

bool LinearForm::isNonNegative(int depth) const {
  if (depth == 0 || llvm::any_of(terms, [](const auto &term) {
        return std::abs(term.second) > kMaxCoefficient;
      }))
    return false;

  auto holdsWith = [&](Value variable, Value bound, int64_t offset) {
    LinearForm next = *this;
    int64_t scale = terms.lookup(variable);
    next.terms.erase(variable);
    next.constant += scale * offset;
    if (bound)
      next.add(bound, scale);
    return next.isNonNegative(depth - 1);
  };

  for (auto [value, scale] : terms)
    if (std::optional<Interval> interval = getInterval(value))
      return scale > 0 ? holdsWith(value, interval->begin, 0)
                       : holdsWith(value, interval->end, -1);

  for (auto [value, scale] : terms) {
    Operation *op = value.getDefiningOp();
    if (isa_and_present<tensor::DimOp>(op))
      continue;
    if (!isa_and_present<arith::MinSIOp, arith::MaxSIOp>(op) || !isSmall(value))
      return false;
    auto holds = [&](Value operand) { return holdsWith(value, operand, 0); };
    // The form is at least what either operand gives, or else equal to one.
    if (isa<arith::MaxSIOp>(op) == (scale > 0))
      return llvm::any_of(op->getOperands(), holds);
    return llvm::all_of(op->getOperands(), holds);
  }

  return constant >= 0 &&
         llvm::all_of(terms, [](const auto &term) { return term.second > 0; });
}

bool accel::isProvenInBounds(Value index, Value extent) {
  LinearForm aboveZero;
  aboveZero.add(index, 1);
  LinearForm belowExtent{.constant = -1};
  belowExtent.add(extent, 1);
  belowExtent.add(index, -1);
  return aboveZero.isNonNegative() && belowExtent.isNonNegative();
}

Value accel::cancelIndexTerms(Value index) {
  LinearForm form;
  form.add(index, 1);
  if (form.constant != 0 || form.terms.size() != 1)
    return {};
  auto [term, scale] = form.terms.front();
  return scale == 1 && term != index ? term : Value();
}

std::optional<int64_t> accel::getDistance(Value from, Value to) {
  LinearForm form;
  form.add(to, 1);
  form.add(from, -1);
  return form.terms.empty() ? std::optional(form.constant) : std::nullopt;
}

bool accel::isNearlyAll(Value size, Value extent) {
  if (auto clamped = size.getDefiningOp<arith::MaxSIOp>();
      clamped && isZeroInteger(clamped.getRhs()))
    size = clamped.getLhs();
  std::optional<int64_t> border = getDistance(size, extent);
  int64_t whole = getConstantIntValue(extent).value_or(kMaxElements);
  return border && *border <= 2 * kMaxShift && 4 * *border <= whole;
}
