//===- Producers.cpp - Ops that compute or rearrange elements -------------===//

#include "Delayer.h"

using namespace mlir;
using namespace mlir::accel;

template <typename Op>
static Values getEntries(Delayer &e, Op op) {
  return e.getEntries(op.getList(), op.getListValues());
}

Values accel::delay(Delayer &e, GenerateOp op) {
  Values extents = getEntries(e, op);
  e.requireValid(extents);
  return e.produce(
      extents, [&](ValueRange index) { return e.apply(op.getBody(), index); });
}

Values accel::delay(Delayer &e, MapOp op) {
  Values extents = e.getTupleExtents(op.getArrays());
  return e.produce(extents, [&](ValueRange index) {
    return e.apply(op.getBody(),
                   e.read(op.getArrays(), e.linearize(index, extents)));
  });
}

Values accel::delay(Delayer &e, ZipWithOp op) {
  return e.produce(e.getCommonExtents(op.getArrays()), [&](ValueRange index) {
    Values elements;
    for (Value array : op.getArrays())
      elements.append(e.read(array, e.linearize(index, e.getExtents(array))));
    return e.apply(op.getBody(), elements);
  });
}

Values accel::delay(Delayer &e, BackpermuteOp op) {
  Values source = e.getTupleExtents(op.getArrays());
  Values extents = getEntries(e, op);
  e.requireValid(extents);
  return e.produce(extents, [&](ValueRange index) {
    Values from = e.apply(op.getBody(), index);
    return e.guardIndex(from, source, [&] {
      return e.read(op.getArrays(), e.linearize(from, source));
    });
  });
}

Values accel::delay(Delayer &e, ReplicateOp op) {
  Values source = e.getTupleExtents(op.getArrays());
  Values extents = getEntries(e, op);
  SmallVector<size_t> keptAxes;
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    if (extent)
      continue;
    extent = source[keptAxes.size()];
    keptAxes.push_back(axis);
  }
  e.requireValid(extents);
  return e.produce(extents, [&](ValueRange index) {
    Values from = llvm::map_to_vector(
        keptAxes, [&](size_t axis) -> Value { return index[axis]; });
    return e.read(op.getArrays(), e.linearize(from, source));
  });
}

Values accel::delay(Delayer &e, SliceOp op) {
  Values source = e.getTupleExtents(op.getArrays());
  Values from = getEntries(e, op);
  Values extents;
  for (auto [axis, fixed, extent] : llvm::enumerate(from, source)) {
    if (fixed)
      e.require(e(fixed).below(extent),
                Delayer::describeIndex(fixed, extent, axis));
    else
      extents.push_back(extent);
  }
  return e.produce(extents, [&](ValueRange index) {
    auto next = index.begin();
    for (Value &entry : from)
      if (!entry)
        entry = *next++;
    return e.read(op.getArrays(), e.linearize(from, source));
  });
}

Values accel::delay(Delayer &e, ReshapeOp op) {
  Int before = e.product(e.getTupleExtents(op.getArrays()));
  Values extents = getEntries(e, op);
  e.requireValid(extents);
  Int after = e.product(extents);
  e.require(
      before.eq(after),
      {Fault::Size, "cannot reshape {0} elements to {1}", {before, after}});
  return e.produce(extents, [&](ValueRange index) {
    return e.read(op.getArrays(), e.linearize(index, extents));
  });
}

/// Reads an element, which on the host is computed without the rest of a
/// delayed array.
static Values readElement(Delayer &e, Operation *op, ValueRange index,
                          ValueRange extents) {
  Value array = op->getOperand(0);
  auto read = [&] {
    return e.guardIndex(index, extents, [&] {
      return e.read(array, e.linearize(index, extents));
    });
  };
  if (getEnclosingArrayOp(op) || !array.getDefiningOp<DelayOp>() ||
      getArrayType(array).getRank() == 0)
    return read();
  Type unit = RankedTensorType::get({}, op->getResult(0).getType());
  Values element = e.delay(unit, {}, [&](ValueRange) { return read(); });
  return e.read(element, e.index(0));
}

Values accel::delay(Delayer &e, IndexOp op) {
  Values index = getEntries(e, op);
  return readElement(e, op, index, e.getExtents(op.getArray()));
}

Values accel::delay(Delayer &e, LinearIndexOp op) {
  Values index = getEntries(e, op);
  Value size = e.product(e.getExtents(op.getArray()));
  return readElement(e, op, index, size);
}
