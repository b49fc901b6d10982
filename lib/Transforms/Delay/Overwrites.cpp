//===- Overwrites.cpp - Scatters in which the last write wins -------------===//
//
// An axis that keeps its index, as the columns do in `x[keys] = rows`, causes
// no conflict. Along the others, each source index is a writer and each target
// index a slot. A scatter of maxima finds each slot's last writer, and only
// that one writes. Slots that have no writer are never touched.
//
//===----------------------------------------------------------------------===//

#include "Overwrites.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::accel;

/// Each of so many writers looks at the later ones itself.
constexpr int64_t kFewWriters = 8;

/// The target axis that alone gets this index, perhaps plus an offset.
static std::optional<unsigned> findKeptAxis(Value index, Region &target) {
  if (!index.hasOneUse())
    return std::nullopt;
  OpOperand &use = *index.use_begin();
  if (use.getOwner() == target.front().getTerminator())
    return use.getOperandNumber() - 1;
  auto sum = dyn_cast<arith::AddIOp>(use.getOwner());
  Value offset = sum ? sum->getOperand(1 - use.getOperandNumber()) : Value();
  if (offset && (matchPattern(offset, m_Constant()) ||
                 !target.isAncestor(offset.getParentRegion())))
    return findKeptAxis(sum, target);
  return std::nullopt;
}

namespace {
class Writers {
public:
  explicit Writers(PermuteOp op)
      : e(op), op(op), writers(e.getTupleExtents(op.getArrays())),
        slots(op.inferExtents(e)) {
    for (BlockArgument index : op.getTarget().getArguments())
      if (auto axis = findKeptAxis(index, op.getTarget())) {
        kept.emplace_back(index.getArgNumber(), *axis);
        writers[index.getArgNumber()] = slots[*axis] = e.index(1);
      }
    count = e.product(writers);
  }

  bool keepsAnAxis() const { return !kept.empty(); }
  PermuteOp replace();

private:
  struct Slot {
    Int offset, isWritten;
  };
  Slot findSlot(Value writer);
  Value findLastWriters();
  Int isLastOfFew(Int writer, Slot own, int64_t few);

  Delayer e;
  PermuteOp op;
  Values writers, slots;
  Int count;
  /// Each is an axis of the source and one of the target.
  SmallVector<std::pair<unsigned, unsigned>> kept;
};
} // namespace

Writers::Slot Writers::findSlot(Value writer) {
  Values yielded = e.apply(op.getTarget(), e.delinearize(writer, writers));
  Values index(ArrayRef(yielded).drop_front());
  for (unsigned axis : llvm::make_second_range(kept))
    index[axis] = e.index(0);
  auto check = [&] {
    return e.guardIndex(index, slots, [&] { return Values{e.boolean(true)}; });
  };
  Int isWritten = e(e.choose(yielded[0], check, e.boolean(false))[0]);
  return {isWritten.select(e.linearize(index, slots), 0), isWritten};
}

Value Writers::findLastWriters() {
  Int size = e.product(slots);
  Int isSparse = count < size;
  auto clear = [&](ValueRange row, ValueRange outs) {
    auto own = [&] {
      Slot slot = findSlot(row[0]);
      return Values{slot.offset, slot.isWritten};
    };
    Values slot = e.choose(isSparse, own, {row[0], e.boolean(true)});
    UpdateOp::create(e, e.index(0), outs, slot[0], slot[1], /*unique=*/false);
  };
  auto compete = [&](ValueRange row, ValueRange outs) {
    Slot slot = findSlot(row[0]);
    auto update = UpdateOp::create(e, row, outs, slot.offset, slot.isWritten,
                                   /*unique=*/false);
    e.define(update.getCombiner(), {e.getIndexType(), e.getIndexType()},
             [&](ValueRange both) { return Values{e(both[0]).max(both[1])}; });
  };
  Type type = RankedTensorType::get(ShapedType::kDynamic, e.getIndexType());
  Values last = e.allocate(type, size, "the last write to each index must win");
  last = e.kernel(count.min(size), last, clear).getResults();
  return e.kernel(count, last, compete).getResult(0);
}

Int Writers::isLastOfFew(Int writer, Slot own, int64_t few) {
  Int isLast = own.isWritten;
  for (int64_t later = 1; later < few; ++later) {
    Slot other = findSlot(e.index(later));
    isLast = isLast & ~((writer < later) & other.isWritten &
                        other.offset.eq(own.offset));
  }
  return isLast;
}

PermuteOp Writers::replace() {
  int64_t few = getConstantIntValue(count).value_or(INT64_MAX);
  Value last = few <= kFewWriters ? Value() : findLastWriters();
  auto made = PermuteOp::create(e, op.getLoc(), op.getResultTypes(),
                                op.getArrays(), op.getDefaults(), true);
  auto aim = [&](Values index) {
    Values target = e.apply(op.getTarget(), index);
    for (unsigned axis : llvm::make_first_range(kept))
      index[axis] = e.index(0);
    Int writer = e.linearize(index, writers);
    Slot own = findSlot(writer);
    auto compare = [&] {
      return Values{e(e.read(last, own.offset)[0]).eq(writer)};
    };
    target[0] = last ? e.choose(own.isWritten, compare, e.boolean(false))[0]
                     : Value(isLastOfFew(writer, own, few));
    return target;
  };
  e.define(made.getTarget(), op.getTarget().getArgumentTypes(), aim);
  op->replaceAllUsesWith(made);
  op.erase();
  return made;
}

PermuteOp accel::dropOverwritten(PermuteOp op, bool isForGpu) {
  if (!op.getCombiner().empty() || !op->hasAttr(kInOrder))
    return op;
  if (op.getUnique()) {
    op->removeAttr(kInOrder);
    return op;
  }
  Writers writers(op);
  return isForGpu || writers.keepsAnAxis() ? writers.replace() : op;
}
