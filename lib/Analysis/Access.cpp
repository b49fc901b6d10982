//===- Access.cpp - Which elements an offset stands for -------------------===//

#include "AccDialect/Analysis/Access.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::accel;

/// How far back a question about an offset follows its computation.
constexpr int kMaxDepth = 8;

static Value getRowExtent(RowOpInterface op, BlockArgument argument) {
  if (argument == op.getReader().getArgument(0))
    return op.getLength();
  return argument == op.getWriter().getArgument(0) ? op.getCount() : Value();
}

Value accel::getAxisExtent(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *owner = argument ? argument.getOwner()->getParentOp() : nullptr;
  if (!owner)
    return {};
  // These ops all start their operands with their extents.
  size_t axes = 0;
  if (auto delay = dyn_cast<DelayOp>(owner))
    axes = delay.getExtents().size();
  else if (auto kernel = dyn_cast<KernelOp>(owner))
    axes = kernel.getExtents().size();
  else if (isStage(owner))
    axes = isCombiner(argument.getParentRegion()) ? 0 : 1;
  else if (auto whole = dyn_cast<RowOpInterface>(owner))
    return getRowExtent(whole, argument);
  unsigned position = argument.getArgNumber();
  return position < axes ? owner->getOperand(position) : Value();
}

bool accel::haveSameExtents(ValueRange lhs, ValueRange rhs) {
  return llvm::equal(lhs, rhs, [](Value a, Value b) {
    return isEqualConstantIntOrValue(a, b);
  });
}

Values accel::getIndices(Value offset) {
  auto op = offset.getDefiningOp<LinearizeOp>();
  return op ? Values(op.getIndices()) : Values{offset};
}

bool accel::isOwnOffset(Value offset, KernelOp kernel) {
  if (kernel.getExtents().empty())
    return isZeroInteger(offset);
  auto op = offset.getDefiningOp<LinearizeOp>();
  return llvm::equal(getIndices(offset), kernel.getIndices()) &&
         (!op || haveSameExtents(op.getExtents(), kernel.getExtents()));
}

//===----------------------------------------------------------------------===//
// Reuse
//===----------------------------------------------------------------------===//

/// Whether a value is the same throughout one run of a kernel.
static bool isUniform(Value value, int depth = kMaxDepth) {
  Operation *op = value.getDefiningOp();
  if (!op) {
    Operation *owner = value.getParentBlock()->getParentOp();
    return !isa<DelayOp, KernelOp>(owner) && !getEnclosingArrayOp(owner);
  }
  if (!getEnclosingArrayOp(op))
    return true;
  return depth > 0 && op->getNumRegions() == 0 &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isUniform(operand, depth - 1);
         });
}

static void determine(Value value, SmallPtrSetImpl<Value> &known, bool isExact,
                      int depth) {
  Operation *op = value.getDefiningOp();
  if (!known.insert(value).second || !op || depth == 0)
    return;
  if (auto linearize = dyn_cast<LinearizeOp>(op)) {
    for (Value index : linearize.getIndices())
      determine(index, known, isExact, depth - 1);
  } else if (auto delinearize = dyn_cast<DelinearizeOp>(op)) {
    if (llvm::all_of(op->getResults(),
                     [&](Value index) { return known.contains(index); }))
      determine(delinearize.getOffset(), known, isExact, depth - 1);
  } else if (isa<arith::AddIOp, arith::SubIOp>(op)) {
    for (unsigned side : {0, 1})
      if (isUniform(op->getOperand(side)))
        determine(op->getOperand(1 - side), known, isExact, depth - 1);
  } else if (auto neighbour = dyn_cast<NeighbourOp>(op);
             neighbour && !isExact) {
    determine(neighbour.getIndex(), known, isExact, depth - 1);
  } else if (isa<arith::MulIOp>(op)) {
    if (getConstantIntValue(op->getOperand(1)).value_or(0) != 0)
      determine(op->getOperand(0), known, isExact, depth - 1);
  }
}

SmallPtrSet<Value, 8> accel::getDeterminedBy(Value offset, bool isExact) {
  SmallPtrSet<Value, 8> known;
  determine(offset, known, isExact, 4 * kMaxDepth);
  return known;
}

/// Whether a value is an index that may take more than one value.
static bool isLongAxis(Value value) {
  Value extent = getAxisExtent(value);
  return extent && !isOneInteger(extent);
}

/// The constant extent of an index along which arrays may be stacked, or zero.
/// Neighbouring lanes take all the branches on a last axis, so it must be
/// short.
static int64_t getStackedExtent(Value index) {
  constexpr int64_t kMostInterleaved = 4;
  Value extent = getAxisExtent(index);
  bool isLast = false;
  if (auto split = index.getDefiningOp<DelinearizeOp>()) {
    extent = split.getExtents()[cast<OpResult>(index).getResultNumber()];
    isLast = index == split.getIndices().back();
  } else if (extent) {
    auto later = index.getParentBlock()->getArguments().drop_front(
        cast<BlockArgument>(index).getArgNumber() + 1);
    isLast = llvm::none_of(later, isLongAxis);
  }
  int64_t count = extent ? getConstantIntValue(extent).value_or(0) : 0;
  return isLast && count > kMostInterleaved ? 0 : count;
}

/// The indices that the branches around a block leave a single value.
static SmallPtrSet<Value, 8> getPinnedIndices(Block *block) {
  SmallPtrSet<Value, 8> pinned;
  llvm::SmallDenseMap<Value, std::pair<int64_t, int64_t>> ranges;
  for (; !isa<DelayOp, KernelOp>(block->getParentOp());
       block = block->getParentOp()->getBlock()) {
    auto branch = dyn_cast<scf::IfOp>(block->getParentOp());
    auto test =
        branch ? branch.getCondition().getDefiningOp<arith::CmpIOp>() : nullptr;
    std::optional<int64_t> bound =
        test ? getConstantIntValue(test.getRhs()) : std::nullopt;
    if (!bound || test.getPredicate() != arith::CmpIPredicate::slt)
      continue;
    Value index = test.getLhs();
    auto &[begin, end] =
        ranges.try_emplace(index, 0, getStackedExtent(index)).first->second;
    if (block == branch.thenBlock())
      end = std::min(end, *bound);
    else
      begin = std::max(begin, *bound);
    if (end > 0 && begin == end - 1)
      pinned.insert(index);
  }
  return pinned;
}

bool accel::readsEachElementOnce(ReadOp read, Block *block) {
  SmallPtrSet<Value, 8> known = getPinnedIndices(block);
  determine(read.getOffset(), known, /*isExact=*/false, 4 * kMaxDepth);
  // Within a span, the position also tells the loops around it, and one axis.
  bool isInSpan = false;
  int told = 0;
  for (;; block = block->getParentOp()->getBlock()) {
    Operation *owner = block->getParentOp();
    if (isInSpan && isa<scf::ForOp>(owner))
      continue;
    if (isa<UpdateOp, scf::WhileOp>(owner) || isCombiner(block->getParent()) ||
        (isa<RowOpInterface>(owner) && block->getParent() != &getReader(owner)))
      return false;
    auto loop = dyn_cast<scf::ForOp>(owner);
    for (BlockArgument argument : block->getArguments())
      if ((isLongAxis(argument) ||
           (loop && argument == loop.getInductionVar())) &&
          !known.contains(argument) && (!isInSpan || told++ > 0))
        return false;
    isInSpan |= owner->hasAttr(kSpans);
    if (isa<DelayOp, KernelOp>(owner))
      return true;
  }
}

namespace {
/// A product of extents, with the products among them taken apart.
struct Product {
  APInt constant{64, 1};
  SmallVector<Value> factors;

  void multiply(Value value, int depth = kMaxDepth) {
    auto product = value.getDefiningOp<arith::MulIOp>();
    if (std::optional<int64_t> known = getConstantIntValue(value))
      constant *= *known;
    else if (!product || depth == 0)
      factors.push_back(value);
    else
      for (Value factor : product->getOperands())
        multiply(factor, depth - 1);
  }
  bool operator==(const Product &other) const {
    return constant == other.constant &&
           std::ranges::is_permutation(factors, other.factors);
  }
};
} // namespace

bool accel::haveSameProduct(ValueRange lhs, ValueRange rhs) {
  std::array<Product, 2> products;
  for (auto [product, factors] : llvm::zip(products, std::array{lhs, rhs}))
    for (Value factor : factors)
      product.multiply(factor);
  return products[0] == products[1];
}

bool accel::enumerates(Value offset, Block *block, ValueRange extents) {
  // Offsets that all differ and are in bounds cover the array if they are as
  // many as its elements.
  SmallPtrSet<Value, 8> known = getDeterminedBy(offset, /*isExact=*/true);
  Values runs;
  for (;; block = block->getParentOp()->getBlock()) {
    Operation *owner = block->getParentOp();
    auto whole = dyn_cast<RowOpInterface>(owner);
    bool isRowWriter = whole && block == &whole.getWriter().front();
    if (!isa<KernelOp>(owner) && !isRowWriter &&
        (!isStage(owner) || isCombiner(block->getParent())))
      return false;
    for (BlockArgument argument : block->getArguments()) {
      Value extent = getAxisExtent(argument);
      if (isLongAxis(argument) && !known.contains(argument))
        return false;
      if (extent)
        runs.push_back(extent);
    }
    if (isa<KernelOp>(owner))
      return haveSameProduct(runs, extents);
  }
}

SetVector<Value> accel::getInputs(Operation *op) {
  SetVector<Value> inputs(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

static bool areEquivalent(Value lhs, Value rhs, int depth) {
  if (lhs == rhs)
    return true;
  auto left = dyn_cast<OpResult>(lhs);
  auto right = dyn_cast<OpResult>(rhs);
  if (depth == 0 || !left || !right ||
      left.getResultNumber() != right.getResultNumber())
    return false;
  Operation *a = left.getOwner();
  Operation *b = right.getOwner();
  return a->getName() == b->getName() && a->getNumRegions() == 0 &&
         isMemoryEffectFree(a) && lhs.getType() == rhs.getType() &&
         a->getAttrDictionary() == b->getAttrDictionary() &&
         llvm::equal(a->getOperands(), b->getOperands(), [&](Value x, Value y) {
           return areEquivalent(x, y, depth - 1);
         });
}

bool accel::areEquivalent(Value lhs, Value rhs) {
  return ::areEquivalent(lhs, rhs, kMaxDepth);
}
