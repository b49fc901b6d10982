//===- Fold.cpp - Folds, scans and filters --------------------------------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"

using namespace mlir;
using namespace mlir::accel;

template <typename Op>
static FailureOr<Shape> verifyAlongAxis(Op op) {
  FailureOr<Shape> shape =
      verifyCombining(op, op.getArrays(), op.getInit(), op.getCombiner());
  if (failed(shape) || failed(verifyAxis(op, op.getAxisAttr(), *shape)))
    return failure();
  return shape;
}

static Shape dropAxis(Shape shape, unsigned axis) {
  shape.erase(shape.begin() + axis);
  return shape;
}

//===----------------------------------------------------------------------===//
// acc.fold
//===----------------------------------------------------------------------===//

LogicalResult FoldOp::verify() {
  FailureOr<Shape> shape = verifyAlongAxis(*this);
  if (failed(shape))
    return failure();
  return verifySameFields(*this, dropAxis(*shape, getCombinedAxis(*this)));
}

std::optional<CombiningLoop> FoldOp::getCombiningLoop() {
  return CombiningLoop{getCombiner(), getArrays(), getInit()};
}

Values FoldOp::inferExtents(Delayer &e) {
  return RowLayout{e.getTupleExtents(getArrays()), getCombinedAxis(*this)}
      .getOuterExtents();
}

Values FoldOp::delay(Delayer &e) {
  Values outer = inferExtents(e);
  RowLayout rows{e.getExtents(getArrays()[0]), getCombinedAxis(*this)};
  if (getInit().empty())
    e.requireElements(outer, rows.getLength());
  return e.produce(outer, [&](ValueRange row) {
    auto read = [&](Int position) {
      return e.read(getArrays(), rows.getOffset(e, row, position));
    };
    return e.fold(rows.getLength(), getInit(), read, getCombiner(),
                  getCommutative());
  });
}

//===----------------------------------------------------------------------===//
// acc.scan
//===----------------------------------------------------------------------===//

static bool appendsTotal(ScanOp op) {
  return !op.getInit().empty() && !op.getExclusive();
}

LogicalResult ScanOp::verify() {
  FailureOr<Shape> shape = verifyAlongAxis(*this);
  if (failed(shape))
    return failure();
  unsigned axis = getCombinedAxis(*this);
  SmallVector<Type> fields = getFields(*this);
  TypeRange results = getResultTypes();

  if (!getExclusive()) {
    int64_t &length = (*shape)[axis];
    if (appendsTotal(*this) && ShapedType::isStatic(length))
      length = std::min(length, kMaxElements) + 1;
    return verifyResults(*this, results, *shape, fields);
  }
  if (getInit().empty())
    return emitOpError("needs an init to be exclusive");
  if (results.size() != 2 * fields.size())
    return emitOpError("expects the scanned fields and then their totals, ")
           << 2 * fields.size() << " results, but has " << results.size();
  if (failed(verifyResults(*this, results.take_front(fields.size()), *shape,
                           fields)))
    return failure();
  return verifyResults(*this, results.drop_front(fields.size()),
                       dropAxis(*shape, axis), fields);
}

std::optional<CombiningLoop> ScanOp::getCombiningLoop() {
  return CombiningLoop{getCombiner(), getArrays(), getInit(),
                       getDirection() == Direction::Right};
}

Values ScanOp::inferExtents(Delayer &e) {
  Values extents = e.getTupleExtents(getArrays());
  Value &length = extents[getCombinedAxis(*this)];
  if (appendsTotal(*this))
    length = e(length) + 1;
  return extents;
}

LogicalResult ScanOp::reifyResultShapes(OpBuilder &builder,
                                        ReifiedRankedShapedTypeDims &shapes) {
  Delayer e(*this, builder);
  RowLayout rows{inferExtents(e), getCombinedAxis(*this)};
  TypeRange types = getResultTypes();
  e.reify(types.take_front(getArrays().size()), rows.extents, shapes);
  e.reify(types.drop_front(getArrays().size()), rows.getOuterExtents(), shapes);
  return success();
}

/// A right scan is a left scan of the reversed rows. With an init, each element
/// gives the total before it, and the total of the row comes last or apart.
Values ScanOp::delay(Delayer &e) {
  RowLayout result{inferExtents(e), getCombinedAxis(*this)};
  RowLayout source{e.getExtents(getArrays()[0]), result.axis};
  Values outer = source.getOuterExtents();
  size_t fields = getArrays().size();
  TypeRange types = getResultTypes();
  bool hasInit = !getInit().empty();

  if (appendsTotal(*this))
    e.requireValid(result.extents);
  Values arrays = e.allocateResults(types.take_front(fields), result.extents);
  arrays.append(e.allocateResults(types.drop_front(fields), outer));

  auto kernel = e.kernel(outer, arrays, [&](ValueRange row, ValueRange outs) {
    auto locate = [&](const RowLayout &rows, Value position) {
      if (getDirection() == Direction::Right)
        position = e(rows.getLength()) - 1 - position;
      return rows.getOffset(e, row, position);
    };
    auto scan = e.isInOrder() ? &Delayer::scanInOrder : &Delayer::scanStage;
    Values totals = (e.*scan)(
        source.getLength(), getElementTypes(types.take_front(fields)),
        getInit(),
        [&](Int position) {
          return e.read(getArrays(), locate(source, position));
        },
        inScanOrder(e, getCombiner(), getDirection()),
        [&](const ArrayEmitter::Scanned &at) {
          e.write(hasInit ? at.before : at.after, outs.take_front(fields),
                  locate(result, at.position));
        });
    if (appendsTotal(*this))
      e.write(totals, outs, locate(result, source.getLength()));
    else if (hasInit)
      e.write(totals, outs.drop_front(fields), e.linearize(row, outer));
  });
  return kernel.getResults();
}

//===----------------------------------------------------------------------===//
// acc.filter
//===----------------------------------------------------------------------===//

LogicalResult FilterOp::verify() {
  FailureOr<Shape> shape = verifyTuple(*this, getOperandTypes(), "array");
  if (failed(shape))
    return failure();
  if (shape->size() != 1)
    return emitOpError("expects vectors, but has rank ") << shape->size();
  SmallVector<Type> fields = getFields(*this);
  if (failed(
          verifyResults(*this, getResultTypes(), ShapedType::kDynamic, fields)))
    return failure();
  return verifyFunction(*this, getBody(), "body", fields,
                        IntegerType::get(getContext(), 1));
}

/// Scans the count of kept elements, which is where each one goes.
Values FilterOp::delay(Delayer &e) {
  Values extents = e.getTupleExtents(getArrays());
  Values arrays =
      e.allocate(getArrays().getTypes(), extents, "a filter writes it");
  arrays.append(e.allocate(RankedTensorType::get({}, e.getIndexType()), {},
                           "the host needs a filter's count"));

  auto kernel = e.kernel({}, arrays, [&](ValueRange, ValueRange outs) {
    Values total = e.scanStage(
        extents[0], e.getIndexType(), e.index(0),
        [&](Int position) {
          Values element = e.read(getArrays(), position);
          Value keep = e.apply(getBody(), element)[0];
          return join(e(keep).toIndex(), keep, element);
        },
        [&](ValueRange left, ValueRange right) -> Values {
          return {e(left[0]) + right[0]};
        },
        [&](const ArrayEmitter::Scanned &at) {
          e.when(at.passed[0], [&] {
            e.write(at.passed.drop_front(), outs.drop_back(), at.before[0]);
          });
        });
    e.write(total, outs.back(), e.index(0));
  });

  Values count = e.read(kernel.getResults().back(), e.index(0));
  e.requireTyped(getResultTypes(), count);
  Values results;
  for (auto [full, type] : llvm::zip(kernel.getResults(), getResultTypes()))
    results.push_back(TruncateOp::create(e, type, full, count[0]));
  return results;
}
