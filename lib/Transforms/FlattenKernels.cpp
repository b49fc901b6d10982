//===- FlattenKernels.cpp - Give each kernel one outer axis ---------------===//
//
// The back ends number rows with one integer. An array that is accessed at the
// kernel's own index then needs no division, as the offset is that integer.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Transforms/Passes.h"

namespace mlir::accel {
#define GEN_PASS_DEF_FLATTENKERNELS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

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
      extents.push_back(e.product(split.getExtents()));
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

/// `(index + distance) mod period`, for an index within the period. The
/// division does not depend on the index, so it leaves the loops.
static Int rotate(Emitter &e, Int index, int64_t distance, Int period) {
  Int step = e.index(std::abs(distance)) % period;
  if (distance < 0) {
    Int moved = index - step;
    return moved + (moved < 0).select(period, 0);
  }
  Int moved = index + step;
  return moved - (moved >= period).select(period, 0);
}

static Int expandNeighbour(NeighbourOp op, Emitter &e) {
  Int index = e(op.getIndex());
  Int extent = e(op.getExtent()).max(1);
  int64_t distance = op.getDistance();
  if (op.getEdge() == Edge::Wrap)
    return rotate(e, index, distance, extent);
  Int last = extent - 1;
  if (op.getEdge() == Edge::Clamp)
    return distance < 0 ? (index + distance).max(0)
                        : (index + distance).min(last);
  Int period = (last * 2).max(1);
  Int phase = rotate(e, index, distance, period);
  return phase.min(period - phase);
}

static void flatten(KernelOp kernel) {
  Values extents = kernel.getExtents();
  if (extents.size() == 1)
    return;
  ArrayEmitter e(kernel);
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
    getOperation().walk([](NeighbourOp op) {
      Emitter e(op);
      op.replaceAllUsesWith(Value(expandNeighbour(op, e)));
      op.erase();
    });
  }
};
} // namespace
