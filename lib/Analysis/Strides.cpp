//===- Strides.cpp - How values change as an index grows ------------------===//

#include "AccDialect/Analysis/Strides.h"

#include "AccDialect/Analysis/Access.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::accel;
using Kind = Stride::Kind;

std::optional<int64_t> Stride::getConstant() const {
  if (kind != Kind::Exact || !factors.empty())
    return std::nullopt;
  return constant;
}

int64_t Stride::estimateTraffic() const {
  if (kind == Kind::Irregular || !factors.empty())
    return kWorstTraffic;
  return std::min(std::abs(constant), kWorstTraffic);
}

Int Stride::emitMagnitude(Emitter &e, const IRMapping &scope) const {
  Int product = e.index(std::abs(constant));
  for (Value factor : factors)
    product = product * scope.lookupOrDefault(factor);
  return product;
}

/// A value that depends on the index never has the stride zero, as in `i - i`:
/// only what is invariant can be computed once for all positions.
static Stride checked(const Stride &stride, bool hasOverflowed = false) {
  constexpr size_t kMostFactors = size_t{2} * kMaxRank;
  bool isUsable = !hasOverflowed && stride.constant != 0 &&
                  stride.constant >= -kMaxElements &&
                  stride.constant <= kMaxElements &&
                  stride.factors.size() <= kMostFactors;
  return isUsable ? stride : Stride::getIrregular();
}

static Stride add(Stride lhs, const Stride &rhs) {
  if (lhs.isZero() || rhs.isZero())
    return lhs.isZero() ? rhs : lhs;
  lhs.kind = std::max(lhs.kind, rhs.kind);
  if (lhs.kind == Kind::Irregular ||
      !std::ranges::is_permutation(lhs.factors, rhs.factors))
    return Stride::getIrregular();
  lhs.constant += rhs.constant;
  return checked(lhs);
}

static Stride scale(Stride stride, Value factor) {
  if (stride.isZero() || stride.kind == Kind::Irregular)
    return stride;
  std::optional<int64_t> known = getConstantIntValue(factor);
  if (!known)
    stride.factors.push_back(factor);
  bool overflows =
      llvm::MulOverflow(stride.constant, known.value_or(1), stride.constant);
  return checked(stride, overflows);
}

Strides::Strides(Block &block, Value index) {
  for (BlockArgument argument : block.getArguments())
    if (!getAxisExtent(argument) && !isa<OutType>(argument.getType()))
      strides[argument] = Stride::getIrregular();
  strides[index] = {.constant = 1};

  auto split = index.getDefiningOp<DelinearizeOp>();
  if (split) {
    Stride whole{.constant = 1};
    unsigned axis = cast<OpResult>(index).getResultNumber();
    for (Value extent : split.getExtents().drop_front(axis + 1))
      whole = scale(whole, extent);
    strides[split.getOffset()] = whole;
    varying.insert(split);
  }
  for (Operation &op : block)
    if (&op != split)
      visit(&op);
}

void Strides::visit(Operation *op) {
  // What a reload gives may change with a write, wherever it is.
  bool varies =
      isa<ReloadOp>(op) || llvm::any_of(op->getOperands(), [&](Value operand) {
        return !(*this)[operand].isZero();
      });
  for (Region &region : op->getRegions()) {
    for (BlockArgument argument : region.getArguments())
      if (!getAxisExtent(argument))
        strides[argument] = Stride::getIrregular();
    for (Operation &nested : region.getOps()) {
      visit(&nested);
      varies |= varying.contains(&nested);
    }
  }
  if (!varies)
    return;
  varying.insert(op);
  Stride stride = derive(op);
  for (Value result : op->getResults())
    strides[result] = stride;
}

Stride Strides::derive(Operation *op) const {
  auto isFixed = [&](Value value) { return (*this)[value].isZero(); };
  if (auto linearize = dyn_cast<LinearizeOp>(op);
      linearize && llvm::all_of(linearize.getExtents(), isFixed)) {
    Stride stride;
    for (auto [index, extent] :
         llvm::zip(linearize.getIndices(), linearize.getExtents()))
      stride = add(scale(stride, extent), (*this)[index]);
    return stride;
  }
  if (auto neighbour = dyn_cast<NeighbourOp>(op);
      neighbour && isFixed(neighbour.getExtent())) {
    Stride stride = (*this)[neighbour.getIndex()];
    stride.kind = std::max(stride.kind, Kind::AwayFromEdges);
    return stride;
  }
  if (!isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
    return Stride::getIrregular();

  Value lhs = op->getOperand(0);
  Value rhs = op->getOperand(1);
  if (isa<arith::MulIOp>(op)) {
    if (isFixed(lhs))
      std::swap(lhs, rhs);
    return isFixed(rhs) ? scale((*this)[lhs], rhs) : Stride::getIrregular();
  }
  Stride second = (*this)[rhs];
  second.constant *= isa<arith::SubIOp>(op) ? -1 : 1;
  return add((*this)[lhs], second);
}
