//===- FlattenKernels.cpp - Give each kernel one outer axis ---------------===//
//
// The back ends number rows with one integer. An array that is accessed at the
// kernel's own index then needs no division, as the offset is that integer. A
// kernel with shifts keeps its axes, as they say which rows are neighbours.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/IR/ArrayEmitter.h"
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
/// one in their place.
static void collapse(LinearizeOp op) {
  ArrayEmitter e(op);
  Values indices, extents;
  for (size_t axis = 0; axis < op.getIndices().size();) {
    ValueRange restIndices = op.getIndices().drop_front(axis);
    ValueRange restExtents = op.getExtents().drop_front(axis);
    auto split = restIndices[0].getDefiningOp<DelinearizeOp>();
    size_t count = split ? split.getNumResults() : 0;
    if (split &&
        llvm::equal(restIndices.take_front(count), split.getIndices()) &&
        llvm::equal(restExtents.take_front(count), split.getExtents())) {
      indices.push_back(split.getOffset());
      extents.push_back(multiplyEarly(split.getExtents(), op));
      axis += count;
    } else {
      indices.push_back(restIndices[0]);
      extents.push_back(restExtents[0]);
      ++axis;
    }
  }
  op.replaceAllUsesWith(Value(e.linearize(indices, extents)));
  op.erase();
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
    getOperation().walk(collapse);
  }
};
} // namespace
