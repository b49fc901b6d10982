//===- Consumers.cpp - Folds, scans and filters ---------------------------===//

#include "Delayer.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// Extents seen as rows along one axis.
struct Rows {
  Values extents;
  unsigned axis;

  Value getLength() const { return extents[axis]; }
  Values getOuterExtents() const {
    return join(ArrayRef(extents).take_front(axis),
                ArrayRef(extents).drop_front(axis + 1));
  }
  Int getOffset(ArrayEmitter &e, ValueRange row, Value position) const {
    return e.linearize(
        join(row.take_front(axis), position, row.drop_front(axis)), extents);
  }
};
} // namespace

Values accel::delay(Delayer &e, FoldOp op) {
  Rows rows{e.getTupleExtents(op.getArrays()), getCombinedAxis(op)};
  Values outer = rows.getOuterExtents();
  if (op.getInit().empty()) {
    Int hasNoRows = e.product(outer).eq(0);
    e.require(hasNoRows | e(rows.getLength()).ne(0),
              {Fault::Size, "a fold with no init cannot take an empty row"});
  }
  return e.produce(outer, [&](ValueRange row) -> Values {
    auto read = [&](Int position) {
      return e.read(op.getArrays(), rows.getOffset(e, row, position));
    };
    auto combine = inScanOrder(e, op.getCombiner(), Direction::Left);
    SmallVector<Type> fields = getElementTypes(op.getResultTypes());
    if (e.isInOrder())
      return e.scanInOrder(rows.getLength(), fields, op.getInit(), read,
                           combine);
    FoldStageOp stage =
        e.foldStage(rows.getLength(), fields, op.getInit(), read, combine);
    stage.setCommutative(op.getCommutative());
    return stage.getResults();
  });
}

/// A right scan is a left scan of the reversed rows. With an init, each element
/// gives the total before it, and the total of the row comes last or apart.
Values accel::delay(Delayer &e, ScanOp op) {
  Rows source{e.getTupleExtents(op.getArrays()), getCombinedAxis(op)};
  Values outer = source.getOuterExtents();
  size_t fields = op.getArrays().size();
  TypeRange types = op.getResultTypes();
  bool hasInit = !op.getInit().empty();
  bool appendsTotal = hasInit && !op.getExclusive();

  Rows result = source;
  if (appendsTotal) {
    result.extents[result.axis] = e(source.getLength()) + 1;
    e.requireValid(result.extents);
  }
  Values arrays = e.allocateResults(types.take_front(fields), result.extents);
  arrays.append(e.allocateResults(types.drop_front(fields), outer));

  auto kernel = e.kernel(outer, arrays, [&](ValueRange row, ValueRange outs) {
    auto locate = [&](const Rows &rows, Value position) {
      if (op.getDirection() == Direction::Right)
        position = e(rows.getLength()) - 1 - position;
      return rows.getOffset(e, row, position);
    };
    auto scan = e.isInOrder() ? &Delayer::scanInOrder : &Delayer::scanStage;
    Values totals = (e.*scan)(
        source.getLength(), getElementTypes(types.take_front(fields)),
        op.getInit(),
        [&](Int position) {
          return e.read(op.getArrays(), locate(source, position));
        },
        inScanOrder(e, op.getCombiner(), op.getDirection()),
        [&](const ArrayEmitter::Scanned &at) {
          e.write(hasInit ? at.before : at.after, outs.take_front(fields),
                  locate(result, at.position));
        });
    if (appendsTotal)
      e.write(totals, outs, locate(result, source.getLength()));
    else if (hasInit)
      e.write(totals, outs.drop_front(fields), e.linearize(row, outer));
  });
  return kernel.getResults();
}

/// Scans the count of kept elements, which is where each one goes.
Values accel::delay(Delayer &e, FilterOp op) {
  Values extents = e.getTupleExtents(op.getArrays());
  Values arrays =
      e.allocate(op.getArrays().getTypes(), extents, "a filter writes it");
  arrays.append(e.allocate(RankedTensorType::get({}, e.getIndexType()), {},
                           "the host needs a filter's count"));

  auto kernel = e.kernel({}, arrays, [&](ValueRange, ValueRange outs) {
    Values total = e.scanStage(
        extents[0], e.getIndexType(), e.index(0),
        [&](Int position) {
          Values element = e.read(op.getArrays(), position);
          Value keep = e.apply(op.getBody(), element)[0];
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
  e.requireTyped(op.getResultTypes(), count);
  Values results;
  for (auto [full, type] : llvm::zip(kernel.getResults(), op.getResultTypes()))
    results.push_back(TruncateOp::create(e, type, full, count[0]));
  return results;
}
