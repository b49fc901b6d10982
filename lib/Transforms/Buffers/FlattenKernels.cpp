//===- FlattenKernels.cpp - Give each kernel one outer axis ---------------===//
//
// The back ends number rows with one integer, and an `acc.delinearize` of that
// gives the kernel's axes. An array that is accessed at the kernel's own index
// then needs no division. Neighbouring axes become one if they are contiguous
// in every access, so those that are left are those that matter to a planner.
//
// A kernel with shifts keeps its axes, as they say which rows are neighbours.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Axes.h"

#include "AccDialect/Transforms/Passes.h"

namespace mlir::accel {
#define GEN_PASS_DEF_FLATTENKERNELS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// The product of some extents, on the host if they are all known there.
static Value multiplyEarly(ValueRange extents, Operation *user) {
  auto kernel = user->getParentOfType<KernelOp>();
  bool isKnown = kernel && llvm::all_of(extents, [&](Value extent) {
                   return isFromHost(extent, kernel);
                 });
  return Emitter(isKnown ? kernel : user).product(extents);
}

/// Where an offset has all the indices of a smaller one side by side, puts that
/// one in their place. Axes of extent 1 are left out.
static void collapse(LinearizeOp op) {
  ArrayEmitter e(op);
  Values given, sizes;
  for (auto [index, extent] : llvm::zip(op.getIndices(), op.getExtents()))
    if (!isOneInteger(extent)) {
      given.push_back(index);
      sizes.push_back(extent);
    }

  Values indices, extents;
  for (size_t axis = 0; axis < given.size();) {
    auto split = given[axis].getDefiningOp<DelinearizeOp>();
    size_t count = split ? split.getNumResults() : 0;
    auto getNext = [&](ValueRange all) {
      return all.drop_front(axis).take_front(count);
    };
    if (split && llvm::equal(getNext(given), split.getIndices()) &&
        llvm::equal(getNext(sizes), split.getExtents())) {
      indices.push_back(split.getOffset());
      extents.push_back(multiplyEarly(split.getExtents(), op));
      axis += count;
    } else {
      indices.push_back(given[axis]);
      extents.push_back(sizes[axis++]);
    }
  }
  op.replaceAllUsesWith(Value(e.linearize(indices, extents)));
  op.erase();
}

/// The index on an axis of extent 1 is always 0.
static void dropUnitAxes(DelinearizeOp op) {
  ArrayEmitter e(op);
  Values extents = llvm::filter_to_vector(
      op.getExtents(), [](Value extent) { return !isOneInteger(extent); });
  if (extents.size() == op.getNumResults())
    return;
  Values kept = e.delinearize(op.getOffset(), extents);
  Value *next = kept.begin();
  for (auto [index, extent] : llvm::zip(op.getIndices(), op.getExtents()))
    index.replaceAllUsesWith(isOneInteger(extent) ? e.index(0) : *next++);
  op.erase();
}

/// Whether a use is an index of an offset, whose next is `inner` in its extent.
static bool precedes(OpOperand &use, Value inner, Value extent) {
  auto op = dyn_cast<LinearizeOp>(use.getOwner());
  size_t next = use.getOperandNumber() + 1;
  return op && next < op.getIndices().size() &&
         op.getIndices()[next] == inner &&
         llvm::count(op->getOperands(), inner) == 1 &&
         haveSameExtents(op.getExtents()[next], extent);
}

/// Whether two neighbouring indices are only ever used together, as one.
static bool areContiguous(Value outer, Value inner, Value innerExtent) {
  return outer.getNumUses() == inner.getNumUses() &&
         llvm::all_of(outer.getUses(), [&](OpOperand &use) {
           return precedes(use, inner, innerExtent);
         });
}

/// Makes one of the entries at `axis` and after it.
static Values mergeExtents(ValueRange extents, size_t axis, Operation *user) {
  return join(extents.take_front(axis),
              multiplyEarly(extents.slice(axis, 2), user),
              extents.drop_front(axis + 2));
}

/// A slice of one axis with all of the next is contiguous too, and only starts
/// later. If no other access keeps the two axes apart, its start is taken out.
static void moveStartsOut(DelinearizeOp split, size_t axis) {
  Value outer = split.getResult(axis);
  Value inner = split.getResult(axis + 1);
  ValueRange extents = split.getExtents().slice(axis, 2);
  auto kernel = split->getParentOfType<KernelOp>();
  SmallVector<std::pair<LinearizeOp, unsigned>> slices;
  for (OpOperand &use : outer.getUses()) {
    auto sum = dyn_cast<arith::AddIOp>(use.getOwner());
    if (!sum || !isFromHost(sum.getRhs(), kernel)) {
      if (!precedes(use, inner, extents[1]))
        return;
      continue;
    }
    for (OpOperand &moved : sum->getUses()) {
      if (!precedes(moved, inner, extents[1]))
        return;
      slices.emplace_back(moved.getOwner(), moved.getOperandNumber());
    }
  }
  if (!llvm::all_of(inner.getUsers(), [&](Operation *user) {
        return llvm::is_contained(outer.getUsers(), user) ||
               llvm::is_contained(llvm::make_first_range(slices), user);
      }))
    return;

  for (auto [op, place] : slices) {
    ArrayEmitter e(op);
    Values indices = op.getIndices();
    auto sum = indices[place].getDefiningOp<arith::AddIOp>();
    indices[place] = e.linearize({outer, inner}, extents) +
                     multiplyEarly({sum.getRhs(), extents[1]}, op);
    indices.erase(indices.begin() + place + 1);
    op->setOperands(join(indices, mergeExtents(op.getExtents(), place, op)));
    if (sum->use_empty())
      sum.erase();
  }
}

/// Merges the first pair of axes that it can, and returns the op that is left.
static DelinearizeOp mergeTwoAxes(DelinearizeOp op) {
  for (size_t axis = 0; axis + 1 < op.getNumResults(); ++axis) {
    Value inner = op.getResult(axis + 1);
    moveStartsOut(op, axis);
    if (!areContiguous(op.getResult(axis), inner, op.getExtents()[axis + 1]))
      continue;
    while (!inner.use_empty()) {
      auto user = cast<LinearizeOp>(inner.use_begin()->getOwner());
      unsigned place = inner.use_begin()->getOperandNumber();
      Values indices = user.getIndices();
      indices.erase(indices.begin() + place);
      user->setOperands(
          join(indices, mergeExtents(user.getExtents(), place - 1, user)));
    }
    Values extents = mergeExtents(op.getExtents(), axis, op);
    Emitter e(op);
    auto merged = DelinearizeOp::create(e, ValueRange(extents).getTypes(),
                                        op.getOffset(), extents);
    ValueRange indices = merged.getIndices();
    op->replaceAllUsesWith(
        join(indices.take_front(axis + 1), indices.drop_front(axis)));
    op.erase();
    return merged;
  }
  return nullptr;
}

static void flatten(KernelOp kernel) {
  Values extents = kernel.getExtents();
  ArrayEmitter e(kernel);
  if (kernel.hasShifts()) {
    for (Value extent : extents)
      e.require(e(extent) <= kMaxShiftedExtent,
                {Fault::Size,
                 "a kernel with shifts cannot have the extent {0}",
                 {extent}});
    return;
  }
  if (extents.size() == 1)
    return;
  Value rows = e.product(extents);
  kernel.getExtentsMutable().assign(rows);

  Block &body = kernel.getBody().front();
  Value row = body.insertArgument(0U, e.getIndexType(), e.getLoc());
  e.setInsertionPointToStart(&body);
  Values indices = e.delinearize(row, extents);
  for (auto [axis, index] : llvm::enumerate(indices))
    body.getArgument(1 + axis).replaceAllUsesWith(index);
  body.eraseArguments(1, extents.size());
}

namespace {
struct FlattenKernels : accel::impl::FlattenKernelsBase<FlattenKernels> {
  void runOnOperation() override {
    getOperation().walk(flatten);
    joinSplits(getOperation());
    getOperation().walk(dropUnitAxes);
    getOperation().walk(collapse);
    SmallVector<DelinearizeOp> splits;
    getOperation().walk([&](DelinearizeOp op) { splits.push_back(op); });
    for (DelinearizeOp split : splits)
      while (split && split->getParentOfType<KernelOp>())
        split = mergeTwoAxes(split);
  }
};
} // namespace
