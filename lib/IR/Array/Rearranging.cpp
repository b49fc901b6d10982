//===- Rearranging.cpp - Ops that move elements to other indices ----------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// acc.backpermute
//===----------------------------------------------------------------------===//

LogicalResult BackpermuteOp::verify() {
  FailureOr<Shape> source = verifySource(*this);
  if (failed(source) || failed(verifySameFields(*this, getList())))
    return failure();
  return verifyFunction(*this, getBody(), "body",
                        getIndexTypes(*this, getList().size()),
                        getIndexTypes(*this, source->size()));
}

Values BackpermuteOp::inferExtents(Delayer &e) {
  return e.getEntries(getList(), getListValues());
}

Values BackpermuteOp::delay(Delayer &e) {
  Values source = e.getTupleExtents(getArrays());
  Values extents = inferExtents(e);
  e.requireValid(extents);
  return e.produce(extents, [&](ValueRange index) {
    Values from = e.apply(getBody(), index);
    return e.guardIndex(from, source, [&] {
      return e.read(getArrays(), e.linearize(from, source));
    });
  });
}

//===----------------------------------------------------------------------===//
// acc.replicate and acc.slice
//===----------------------------------------------------------------------===//

/// The values that stand where the list says `all`.
static Values pickAll(ArrayRef<int64_t> list, ValueRange values) {
  Values picked;
  for (auto [entry, value] : llvm::zip_equal(list, values))
    if (entry == kAll)
      picked.push_back(value);
  return picked;
}

/// Puts the values where the entries of a list stand for `all`.
static Values fillAll(Values entries, ValueRange values) {
  auto next = values.begin();
  for (Value &entry : entries)
    if (!entry)
      entry = *next++;
  return entries;
}

LogicalResult ReplicateOp::verify() {
  FailureOr<Shape> source = verifySource(*this, /*allowAll=*/true);
  if (failed(source))
    return failure();
  if (llvm::count(getList(), kAll) != std::ssize(*source))
    return emitOpError("expects 'all' once for each of the source's ")
           << source->size() << " axes";
  Shape shape;
  const int64_t *next = source->begin();
  for (int64_t entry : getList())
    shape.push_back(entry == kAll ? *next++ : entry);
  return verifySameFields(*this, shape);
}

Values ReplicateOp::inferExtents(Delayer &e) {
  Values source = e.getTupleExtents(getArrays());
  return fillAll(e.getEntries(getList(), getListValues()), source);
}

Values ReplicateOp::delay(Delayer &e) {
  Values extents = inferExtents(e);
  e.requireValid(extents);
  return e.produce(extents, [&](ValueRange index) {
    return e.read(getArrays(), e.linearize(pickAll(getList(), index),
                                           pickAll(getList(), extents)));
  });
}

LogicalResult SliceOp::verify() {
  FailureOr<Shape> source = verifySource(*this, /*allowAll=*/true);
  if (failed(source))
    return failure();
  if (getList().size() != source->size())
    return emitOpError("expects an entry for each of the source's ")
           << source->size() << " axes, but has " << getList().size();
  Shape shape;
  for (auto [entry, extent] : llvm::zip(getList(), *source))
    if (entry == kAll)
      shape.push_back(extent);
  return verifySameFields(*this, shape);
}

Values SliceOp::inferExtents(Delayer &e) {
  return pickAll(getList(), e.getTupleExtents(getArrays()));
}

Values SliceOp::delay(Delayer &e) {
  Values extents = inferExtents(e);
  Values source = e.getExtents(getArrays()[0]);
  Values entries = e.getEntries(getList(), getListValues());
  for (auto [axis, fixed, extent] : llvm::enumerate(entries, source))
    if (fixed)
      e.require(e(fixed).below(extent),
                Delayer::describeIndex(fixed, extent, axis));
  return e.produce(extents, [&](ValueRange index) {
    return e.read(getArrays(), e.linearize(fillAll(entries, index), source));
  });
}

//===----------------------------------------------------------------------===//
// acc.reshape
//===----------------------------------------------------------------------===//

LogicalResult ReshapeOp::verify() {
  if (failed(verifySource(*this)))
    return failure();
  return verifySameFields(*this, getList());
}

Values ReshapeOp::inferExtents(Delayer &e) {
  return e.getEntries(getList(), getListValues());
}

Values ReshapeOp::delay(Delayer &e) {
  Int before = e.product(e.getTupleExtents(getArrays()));
  Values extents = inferExtents(e);
  e.requireValid(extents);
  Int after = e.product(extents);
  e.require(
      before.eq(after),
      {Fault::Size, "cannot reshape {0} elements to {1}", {before, after}});
  Values results = e.produce(extents, [&](ValueRange index) {
    return e.read(getArrays(), e.linearize(index, extents));
  });
  results[0].getDefiningOp()->setAttr(kReshapes, e.getUnitAttr());
  return results;
}

//===----------------------------------------------------------------------===//
// acc.transpose
//===----------------------------------------------------------------------===//

LogicalResult TransposeOp::verify() {
  FailureOr<Shape> source = verifyTuple(*this, getOperandTypes(), "array");
  if (failed(source))
    return failure();
  if (!std::ranges::is_permutation(
          getAxes(), llvm::to_vector(llvm::seq(std::ssize(*source)))))
    return emitOpError("expects each of the source's ")
           << source->size() << " axes once, but has [" << getAxes() << "]";
  return verifySameFields(*this, applyPermutation(*source, getAxes()));
}

Values TransposeOp::inferExtents(Delayer &e) {
  return applyPermutation(e.getTupleExtents(getArrays()), getAxes());
}

Values TransposeOp::delay(Delayer &e) {
  Values extents = inferExtents(e);
  SmallVector<int64_t> inverse = invertPermutationVector(getAxes());
  return e.produce(extents, [&](ValueRange index) {
    return e.read(getArrays(),
                  e.linearize(applyPermutation(Values(index), inverse),
                              applyPermutation(extents, inverse)));
  });
}
