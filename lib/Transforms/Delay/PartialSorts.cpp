//===- PartialSorts.cpp - Sorts of which little is used -------------------===//
//
// The slices are taken again, from a delayed array that is right wherever they
// read it. The last elements of a stable sort are the first of one that starts
// from the reversed row and has the opposite directions.
//
//===----------------------------------------------------------------------===//

#include "PartialSorts.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// Slices of slices of one result, each the only use of the one before.
struct Chain {
  Chain(Value array, unsigned axis);
  bool isLike(const Chain &other) const;

  SmallVector<tensor::ExtractSliceOp> slices;
  /// The offset, size and stride of each on the sorted axis.
  SmallVector<OpFoldResult> bounds;
};
} // namespace

static SmallVector<Operation *> getReaders(Value array) {
  return llvm::filter_to_vector(array.getUsers(),
                                std::not_fn(llvm::IsaPred<tensor::DimOp>));
}

Chain::Chain(Value array, unsigned axis) {
  while (getReaders(array).size() == 1) {
    auto slice = dyn_cast<tensor::ExtractSliceOp>(getReaders(array)[0]);
    if (!slice || slice->getBlock() != array.getParentBlock())
      return;
    slices.push_back(slice);
    bounds.append({slice.getMixedOffsets()[axis], slice.getMixedSizes()[axis],
                   slice.getMixedStrides()[axis]});
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    if (dropped[axis])
      return;
    dropped.resize(axis);
    axis -= dropped.count();
    array = slice;
  }
}

bool Chain::isLike(const Chain &other) const {
  return llvm::equal(bounds, other.bounds, [](OpFoldResult a, OpFoldResult b) {
    return isEqualConstantIntOrValue(a, b) ||
           (isa<Value>(a) && isa<Value>(b) &&
            areEquivalent(cast<Value>(a), cast<Value>(b)));
  });
}

void accel::shortenSort(SortOp op) {
  unsigned axis = getCombinedAxis(op);
  SmallVector<std::pair<unsigned, Chain>> chains;
  for (OpResult result : op.getResults())
    if (!getReaders(result).empty())
      chains.emplace_back(result.getResultNumber(), Chain(result, axis));
  if (op.getCount() || chains.empty() ||
      !llvm::all_of(chains, [&](const auto &each) {
        return !each.second.slices.empty() &&
               each.second.isLike(chains[0].second);
      }))
    return;
  llvm::sort(chains, [](const auto &a, const auto &b) {
    return a.second.slices.back()->isBeforeInBlock(b.second.slices.back());
  });

  const Chain &earliest = chains[0].second;
  Delayer e(op);
  e.setInsertionPointAfter(earliest.slices.back());
  RowLayout rows{e.getTupleExtents(op.getArrays()), axis};
  Int length = e(rows.getLength());
  Int start = e.index(0);
  Int step = e.index(1);
  Int size = length;
  for (ArrayRef rest = earliest.bounds; !rest.empty();
       rest = rest.drop_front(3)) {
    Values own =
        getValueOrCreateConstantIndexOp(e, e.getLoc(), rest.take_front(3));
    start = start + step * own[0];
    size = e(own[1]);
    step = step * own[2];
  }
  if (areEquivalent(size, length))
    return;
  Int last = start + (size - 1) * step;
  bool isFromEnd = !getConstantIntValue(start);
  if (std::optional<int64_t> known = getConstantIntValue(length);
      known && !isFromEnd)
    isFromEnd = getConstantIntValue(start) > *known / 2;
  Int count = isFromEnd ? length - start.min(last) : start.max(last) + 1;
  count = count.max(1).min(length);

  auto view = [&](TypeRange types, ValueRange arrays, Int available) {
    return e.delay(types, rows.extents, [&](ValueRange index) {
      Int position = isFromEnd ? length - 1 - index[axis] : e(index[axis]);
      RowLayout own{rows.getIndex(rows.getOuterExtents(), available), axis};
      if (available != length)
        position = position.min(available - 1);
      return e.read(arrays, own.getOffset(e, rows.dropAxis(index), position));
    });
  };
  Values arrays = op.getArrays();
  SmallVector<bool> descending(op.getDescending());
  if (isFromEnd) {
    arrays = view(op.getArrays().getTypes(), arrays, length);
    for (bool &each : descending)
      each = !each;
  }
  auto types = llvm::map_to_vector(op.getResultTypes(), [&](Type type) -> Type {
    auto whole = cast<RankedTensorType>(type);
    SmallVector<int64_t> shape(whole.getShape());
    shape[axis] = ShapedType::kDynamic;
    return whole.clone(shape);
  });
  auto partial = SortOp::create(e, types, arrays, count,
                                e.getDenseBoolArrayAttr(descending),
                                op.getUnsignedKeysAttr(), op.getAxisAttr());
  partial->setLoc(op.getLoc());

  for (auto &[number, chain] : chains) {
    if (&chain != &earliest)
      e.setInsertionPointAfter(chain.slices.back());
    Value array = view(op.getType(number), partial.getResult(number), count)[0];
    for (Operation *slice : chain.slices) {
      Operation *copy = e.clone(*slice);
      copy->setOperand(0, array);
      array = copy->getResult(0);
    }
    chain.slices.back().replaceAllUsesWith(array);
  }
}
