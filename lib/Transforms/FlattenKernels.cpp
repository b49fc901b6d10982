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

/// Where an offset has all of a row's indices side by side, puts the row in
/// their place.
static void collapse(LinearizeOp op, DelinearizeOp split, Value rows) {
  Values indices = op.getIndices();
  Values extents = op.getExtents();
  size_t count = split.getNumResults();
  size_t first = llvm::find(indices, split.getResult(0)) - indices.begin();
  if (first + count > indices.size() ||
      !llvm::equal(ArrayRef(indices).slice(first, count), split.getIndices()) ||
      !llvm::equal(ArrayRef(extents).slice(first, count), split.getExtents()))
    return;
  auto splice = [&](ArrayRef<Value> list, Value middle) {
    return join(list.take_front(first), middle, list.drop_front(first + count));
  };
  op.replaceAllUsesWith(ArrayEmitter(op).linearize(
      splice(indices, split.getOffset()), splice(extents, rows)));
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

  if (!indices.empty())
    body.walk([&](LinearizeOp op) {
      collapse(op, indices[0].getDefiningOp<DelinearizeOp>(), rows);
    });
}

namespace {
struct FlattenKernels : accel::impl::FlattenKernelsBase<FlattenKernels> {
  void runOnOperation() override { getOperation().walk(flatten); }
};
} // namespace
