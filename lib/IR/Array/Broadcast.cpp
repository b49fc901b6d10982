//===- Broadcast.cpp - Extents of 1 that stretch --------------------------===//
//
// Whether an axis stretches often shows only once extents have been folded and
// merged. So a broadcast is checked at once, but then waits as `acc.stretch`.
// That op dissolves as soon as all its axes are settled, and
// `--acc-resolve-broadcasts` sees to those that remain.
//
//===----------------------------------------------------------------------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// acc.broadcast_extent
//===----------------------------------------------------------------------===//

/// Whether `extent` is made from `other`, and so is what the two broadcast to.
static bool includes(Value extent, Value other) {
  constexpr size_t kMaxSearched = 32;
  llvm::SmallSetVector<Value, 8> parts;
  parts.insert(extent);
  for (size_t next = 0; next < std::min(parts.size(), kMaxSearched); ++next)
    if (auto earlier = parts[next].getDefiningOp<BroadcastExtentOp>())
      parts.insert_range(earlier->getOperands());
  return parts.contains(other);
}

OpFoldResult BroadcastExtentOp::fold(FoldAdaptor adaptor) {
  auto isOne = [](Attribute extent) { return extent && isOneInteger(extent); };
  if (isOne(adaptor.getRhs()) || includes(getLhs(), getRhs()) ||
      (adaptor.getLhs() && adaptor.getLhs() == adaptor.getRhs()))
    return getLhs();
  if (isOne(adaptor.getLhs()) || includes(getRhs(), getLhs()))
    return getRhs();
  return {};
}

Values BroadcastExtentOp::delay(Delayer &e) {
  Int lhs = e(getLhs());
  Int rhs = e(getRhs());
  e.requireValid(lhs);
  e.requireValid(rhs);
  Int fits = lhs.eq(rhs);
  for (Int extent : {lhs, rhs})
    fits = fits | extent.eq(1);
  e.require(fits, {Fault::Size,
                   "cannot broadcast the extents {0} and {1} together",
                   {lhs, rhs}});
  return {getResult()};
}

//===----------------------------------------------------------------------===//
// acc.broadcast
//===----------------------------------------------------------------------===//

LogicalResult BroadcastOp::verify() {
  FailureOr<Shape> source = verifySource(*this);
  if (failed(source))
    return failure();
  if (source->size() > getList().size())
    return emitOpError("cannot broadcast rank ")
           << source->size() << " to rank " << getList().size();
  for (auto [from, to] :
       llvm::zip(*source, getList().take_back(source->size())))
    if (ShapedType::isStatic(from) && ShapedType::isStatic(to) && from != to &&
        from != 1)
      return emitOpError("cannot broadcast the extent ")
             << from << " to " << to;
  return verifySameFields(*this, getList());
}

Values BroadcastOp::inferExtents(Delayer &e) {
  return e.getEntries(getList(), getListValues());
}

Values BroadcastOp::delay(Delayer &e) {
  Values source = e.getTupleExtents(getArrays());
  Values extents = inferExtents(e);
  Int isSame = e.boolean(source.size() == extents.size());
  for (auto [from, to] :
       llvm::zip(source, ArrayRef(extents).take_back(source.size()))) {
    Int isEqual = e(from).eq(to);
    // In `x[a:b] = x[a:b] + y`, the sum has the extent 1 only if the slice has.
    e.require(
        from != to && includes(from, to) ? isEqual : isEqual | e(from).eq(1),
        {Fault::Size, "cannot broadcast the extent {0} to {1}", {from, to}});
    bool stretches = isOneInteger(from) && !isOneInteger(to);
    isSame = stretches ? e.boolean(false) : isSame & isEqual;
  }
  // Where nothing turns out to stretch, no check is left.
  e.requireValid(extents, /*isExempt=*/isSame);
  e.requireTyped(getResultTypes(), extents);
  return StretchOp::create(e, getResultTypes(), getArrays(), source, extents)
      .getResults();
}

//===----------------------------------------------------------------------===//
// acc.stretch
//===----------------------------------------------------------------------===//

LogicalResult StretchOp::verify() {
  FailureOr<Shape> source = verifyTuple(*this, getArrays().getTypes(), "array");
  if (failed(source))
    return failure();
  if (getFrom().size() != source->size() || getTo().size() < source->size())
    return emitOpError("expects an extent for each axis, from and to");
  return verifySameFields(*this, Shape(getTo().size(), ShapedType::kDynamic));
}

/// Whether an axis is known to keep its extent, given that the check has
/// passed.
static bool keepsExtent(Value from, Value to) {
  return from == to || isOneInteger(to) ||
         getConstantIntValue(from).value_or(1) != 1;
}

bool StretchOp::isSettled(unsigned axis) {
  Value from = getFrom()[axis];
  return isOneInteger(from) || keepsExtent(from, getMatched()[axis]);
}

/// An axis has the stride 1 if it keeps its extent, and otherwise 0.
void StretchOp::expand(RewriterBase &rewriter) {
  rewriter.setInsertionPoint(*this);
  ArrayEmitter e(getLoc(), rewriter);
  if (llvm::all_of_zip(getFrom(), getTo(), keepsExtent)) {
    Values results;
    for (auto [array, type] : llvm::zip_equal(getArrays(), getResultTypes()))
      results.push_back(e.createOrFold<tensor::CastOp>(type, array));
    return rewriter.replaceOp(*this, results);
  }

  Values strides;
  for (auto [from, to] : llvm::zip_equal(getFrom(), getMatched()))
    strides.push_back(keepsExtent(from, to) ? e.index(1)
                      : isOneInteger(from)  ? e.index(0)
                                            : e(from).eq(to).toIndex());
  auto read = [&](ValueRange index) {
    Values within = index.take_back(strides.size());
    for (auto [position, stride] : llvm::zip_equal(within, strides))
      position = e(position) * stride;
    return e.read(getArrays(), e.linearize(within, getFrom()));
  };
  rewriter.replaceOp(*this, e.delay(getResultTypes(), getTo(), read));
}

LogicalResult StretchOp::canonicalize(StretchOp op, PatternRewriter &rewriter) {
  if (!llvm::all_of(llvm::seq(op.getFrom().size()),
                    [&](unsigned axis) { return op.isSettled(axis); }))
    return failure();
  op.expand(rewriter);
  return success();
}
