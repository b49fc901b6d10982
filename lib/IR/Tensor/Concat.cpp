//===- Concat.cpp - Concatenation and padding -----------------------------===//
//
// Both are delayed arrays that branch on the index. A concatenation finds the
// array that holds an element by a binary search.
//
//===----------------------------------------------------------------------===//

#include "Models.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

/// A GPU's compiler takes quadratic time on a kernel that reads more arrays.
constexpr size_t kMaxJoined = 128;

namespace {
/// One array of a concatenation.
struct Part {
  Value array;
  Values extents;
  /// Where it starts along the axis.
  Value start;
};
} // namespace

static Values readAmong(Delayer &e, ArrayRef<Part> parts, ValueRange index,
                        unsigned axis) {
  if (parts.size() == 1) {
    Values within = index;
    within[axis] = e(index[axis]) - parts[0].start;
    return e.read(parts[0].array, e.linearize(within, parts[0].extents));
  }
  size_t half = parts.size() / 2;
  return e.choose(
      e(index[axis]) < parts[half].start,
      [&] { return readAmong(e, parts.take_front(half), index, axis); },
      [&] { return readAmong(e, parts.drop_front(half), index, axis); });
}

static Value concatenate(Delayer &e, ValueRange arrays, unsigned axis,
                         RankedTensorType type) {
  SmallVector<Part> parts;
  Values extents = e.getExtents(arrays[0]);
  extents[axis] = e.index(0);
  for (Value array : arrays) {
    Part &part =
        parts.emplace_back(Part{array, e.getExtents(array), extents[axis]});
    for (auto [other, first, own] : llvm::enumerate(extents, part.extents))
      if (other != axis)
        e.require(e(first).eq(own),
                  {Fault::Size,
                   "cannot concatenate: axis " + std::to_string(other) +
                       " has extents {0} and {1}",
                   {first, own}});
    extents[axis] = e(part.start) + part.extents[axis];
  }
  e.requireValid(extents);
  e.requireTyped(type, extents);
  return e.delay(type, extents, [&](ValueRange index) {
    return readAmong(e, parts, index, axis);
  })[0];
}

/// Many arrays are joined in groups, which are stored and then joined in turn.
static Values delayConcat(Delayer &e, tensor::ConcatOp op) {
  RankedTensorType type = op.getResultType();
  RankedTensorType groupType =
      type.clone(SmallVector<int64_t>(type.getRank(), ShapedType::kDynamic));
  Values arrays = op.getInputs();
  while (arrays.size() > kMaxJoined) {
    Values groups;
    for (ArrayRef<Value> rest = arrays; !rest.empty();) {
      ArrayRef<Value> group = rest.take_front(kMaxJoined);
      rest = rest.drop_front(group.size());
      Value joined = concatenate(e, group, op.getDim(), groupType);
      groups.push_back(ComputeOp::create(e, groupType, joined).getResult(0));
    }
    arrays = std::move(groups);
  }
  return {concatenate(e, arrays, op.getDim(), type)};
}

static Values delayPad(Delayer &e, tensor::PadOp op) {
  Values source = e.getExtents(op.getSource());
  Values low = e.getEntries(op.getStaticLow(), op.getLow());
  Values high = e.getEntries(op.getStaticHigh(), op.getHigh());
  for (Value width : join(low, high))
    e.require(
        e(width).below(kMaxElements + 1),
        {Fault::Size, "the padding {0} is not within 0 and 2^48", {width}});
  Values extents;
  for (auto [before, extent, after] : llvm::zip_equal(low, source, high))
    extents.push_back(e(extent) + before + after);
  e.requireValid(extents);

  return e.produce(extents, [&](ValueRange index) {
    Values within;
    Int isInside = e.boolean(true);
    for (auto [axis, extent] : llvm::enumerate(source)) {
      within.push_back(e(index[axis]) - low[axis]);
      if (extents[axis] != extent)
        isInside = isInside & e(within.back()).below(extent);
    }
    return e.choose(
        isInside,
        [&] { return e.read(op.getSource(), e.linearize(within, source)); },
        [&] { return e.apply(op.getRegion(), index); });
  });
}

void accel::attachConcatModels(MLIRContext &context) {
  DelayModel<tensor::ConcatOp, delayConcat>::attach(context);
  DelayModel<tensor::PadOp, delayPad>::attach(context);
}
