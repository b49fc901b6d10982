//===- Slices.cpp - Reading and updating strided slices -------------------===//
//
// The host checks both ends of a slice, so its kernel needs no check. Upstream
// leaves a slice that is out of bounds undefined, and its folders rely on that,
// so none of them may see the op before it has been lowered.
//
//===----------------------------------------------------------------------===//

#include "Models.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// A slice of an array, which has been checked.
class Slice {
public:
  template <typename Op>
  Slice(Delayer &e, Op op, Value array);

  /// The offset in the array of an index of the slice.
  Int locate(ValueRange index) const;

  Values sizes, strides;
  /// The sizes of the axes that are not dropped.
  Values extents;

private:
  void requireWithin(unsigned axis, Int isExempt) const;

  Delayer &e;
  Values whole, starts;
  llvm::SmallBitVector dropped;
};
} // namespace

template <typename Op>
Slice::Slice(Delayer &e, Op op, Value array)
    : e(e), whole(e.getExtents(array)), dropped(op.getDroppedDims()) {
  starts = e.getEntries(op.getStaticOffsets(), op.getOffsets());
  sizes = e.getEntries(op.getStaticSizes(), op.getSizes());
  strides = e.getEntries(op.getStaticStrides(), op.getStrides());
  Int isEmpty = e.boolean(false);
  for (auto [axis, size] : llvm::enumerate(sizes))
    if (!dropped[axis]) {
      extents.push_back(size);
      isEmpty = isEmpty | e(size).eq(0);
    }
  e.requireValid(extents);
  for (unsigned axis : llvm::seq(whole.size()))
    requireWithin(axis, dropped[axis] ? e.boolean(false) : isEmpty);
}

/// The terms are arranged to fold away if the slice takes the whole axis.
void Slice::requireWithin(unsigned axis, Int isExempt) const {
  Int start = e(starts[axis]);
  if (isOneInteger(sizes[axis]))
    return e.require(isExempt | start.below(whole[axis]),
                     Delayer::describeIndex(start, whole[axis], axis));
  Int stride = e(strides[axis]);
  Int steps = e(sizes[axis]) - 1;
  Int isBackward = stride < 0;
  Int distance = isBackward.select(stride * -1, stride);
  Int reach = steps * distance;

  // With up to 2^48 steps, only a longer stride than this can overflow.
  Int isShort = distance.below(int64_t{1} << 14);
  Int mostSteps = e.index(kMaxElements) / (~isShort).select(distance, 1);
  Int isExact = isShort | (steps <= mostSteps);

  Int lowest = isBackward.select(start - reach, start);
  Int fits = (lowest >= 0) & (lowest <= e(whole[axis]) - (reach + 1));
  Int last = start + steps * stride;
  Int culprit = start.below(whole[axis]).select(last, start);
  e.require(isExempt | isExact,
            {Fault::Index,
             "{0} elements with the stride {1} are out of bounds for axis " +
                 std::to_string(axis),
             {sizes[axis], stride}});
  e.require(isExempt | fits,
            Delayer::describeIndex(culprit, whole[axis], axis));
}

Int Slice::locate(ValueRange index) const {
  Values within = starts;
  auto next = index.begin();
  for (auto [axis, position, stride] : llvm::enumerate(within, strides)) {
    if (dropped[axis])
      continue;
    Int step = e(*next++);
    position = getConstantIntValue(stride) == -1 ? e(position) - step
                                                 : step * stride + position;
  }
  return e.linearize(within, whole);
}

static Values delayExtract(Delayer &e, tensor::ExtractSliceOp op) {
  Slice slice(e, op, op.getSource());
  return e.produce(slice.extents, [&](ValueRange index) {
    return e.read(op.getSource(), slice.locate(index));
  });
}

/// A scatter whose targets all differ, and are all in bounds.
static Values delayInsert(Delayer &e, tensor::InsertSliceOp op) {
  Slice slice(e, op, op.getDest());
  Values given = e.getExtents(op.getSource());
  for (auto [axis, extent, size] : llvm::enumerate(given, slice.extents))
    e.require(e(extent).eq(size),
              {Fault::Size,
               "cannot insert the extent {0} into a slice of extent {1}, on "
               "axis " +
                   std::to_string(axis),
               {extent, size}});
  for (auto [size, stride] : llvm::zip_equal(slice.sizes, slice.strides)) {
    Int advances = e(stride).ne(0);
    e.require(
        advances | (e(size) <= 1),
        {Fault::Size, "cannot insert {0} elements with the stride 0", {size}});
  }

  auto update = [&](ValueRange index, ValueRange outs) {
    Values element = e.read(op.getSource(), e.linearize(index, given));
    Int target = slice.locate(index);
    UpdateOp::create(e, element, outs, target, e.boolean(true),
                     /*unique=*/true);
  };
  return e.kernel(given, op.getDest(), update).getResults();
}

void accel::attachSliceModels(MLIRContext &context) {
  DelayModel<tensor::ExtractSliceOp, delayExtract>::attach(context);
  DelayModel<tensor::InsertSliceOp, delayInsert>::attach(context);
}
