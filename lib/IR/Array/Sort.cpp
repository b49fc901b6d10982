//===- Sort.cpp - A stable sort -------------------------------------------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::accel;

/// More keys are sorted by a few at a time, from the least significant.
constexpr unsigned kMostKeyBits = 256;

LogicalResult SortOp::verify() {
  FailureOr<Shape> shape = verifyTuple(*this, getArrays().getTypes(), "array");
  if (failed(shape))
    return failure();
  if (shape->empty())
    return emitOpError("expects arrays of rank 1 or more");
  size_t keys = getDescending().size();
  if (keys == 0 || keys > getArrays().size() ||
      keys != getUnsignedKeys().size())
    return emitOpError("expects from 1 to ")
           << getArrays().size() << " keys, but has " << keys;
  for (auto [isUnsigned, field] :
       llvm::zip(getUnsignedKeys(), getFields(*this)))
    if (isUnsigned && !field.isIntOrIndex())
      return emitOpError("cannot take a key of type ")
             << field << " as unsigned";
  if (failed(verifyAxis(*this, getAxisAttr(), *shape)))
    return failure();
  if (getCount())
    (*shape)[getCombinedAxis(*this)] = ShapedType::kDynamic;
  return verifySameFields(*this, *shape);
}

Values SortOp::inferExtents(Delayer &e) {
  Values extents = e.getTupleExtents(getArrays());
  if (Value count = getCount()) {
    Value &length = extents[getCombinedAxis(*this)];
    e.require(e(count).below(e(length) + 1),
              {Fault::Size,
               "cannot take the first {0} of {1} elements",
               {count, length}});
    length = count;
  }
  return extents;
}

/// An unsigned integer of a byte or more, which rises in the wanted order.
static Value encode(Emitter &e, Value x, bool isUnsigned, bool isDescending) {
  Int bits = e.toBits(x);
  int64_t sign = llvm::minIntN(getBitWidth(x.getType()));
  if (isa<FloatType>(x.getType())) {
    auto compare = [&](arith::CmpFPredicate predicate) {
      return e(arith::CmpFOp::create(e, predicate, x, e.zero(x.getType())));
    };
    Int ifNegative = ~bits;
    Int ifPositive = bits | sign;
    bits = compare(arith::CmpFPredicate::OLT).select(ifNegative, ifPositive);
    bits = compare(arith::CmpFPredicate::ORD).select(bits, -1);
  } else if (x.getType().isInteger(1)) {
    bits = bits.to(e.getI8Type());
  } else if (!isUnsigned) {
    bits = bits ^ sign;
  }
  return isDescending ? ~bits : bits;
}

/// Sorts by the arrays in [firstKey, endKey).
static Values sortBy(Delayer &e, SortOp op, ValueRange arrays, size_t firstKey,
                     size_t endKey, const RowLayout &rows,
                     const RowLayout &sorted, ValueRange destinations) {
  SmallVector<Type> fields = getElementTypes(arrays.getTypes());
  SmallVector<Type> written{e.getIndexType()};
  written.append(fields);
  auto body = [&](ValueRange row, ValueRange outs) {
    auto sort = SortStageOp::create(e, rows.getLength(), sorted.getLength());
    e.define(sort.getReader(), e.getIndexType(), [&](ValueRange position) {
      return e.read(arrays, rows.getOffset(e, row, position[0]));
    });
    e.define(sort.getKey(), fields, [&](ValueRange element) -> Values {
      return llvm::map_to_vector(llvm::seq(firstKey, endKey), [&](size_t key) {
        return encode(e, element[key], op.getUnsignedKeys()[key],
                      op.getDescending()[key]);
      });
    });
    e.define(sort.getWriter(), written, [&](ValueRange given) {
      e.write(given.drop_front(), outs, sorted.getOffset(e, row, given[0]));
      return Values();
    });
  };
  return e.kernel(rows.getOuterExtents(), destinations, body).getResults();
}

Values SortOp::delay(Delayer &e) {
  RowLayout sorted{inferExtents(e), getCombinedAxis(*this)};
  RowLayout rows{e.getExtents(getArrays()[0]), sorted.axis};
  rows.extents = sorted.getIndex(sorted.getOuterExtents(), rows.getLength());
  SmallVector<Type> fields = getFields(*this);
  Values arrays = getArrays();
  for (size_t end = getDescending().size();;) {
    size_t first = end;
    for (unsigned bits = 0; first > 0 && bits + 64 <= kMostKeyBits;)
      bits += std::max(getBitWidth(fields[--first]), 8U);
    if (first == 0)
      return sortBy(e, *this, arrays, first, end, rows, sorted,
                    e.allocateResults(getResultTypes(), sorted.extents));
    arrays =
        sortBy(e, *this, arrays, first, std::exchange(end, first), rows, rows,
               e.allocate(ValueRange(arrays).getTypes(), rows.extents,
                          "a sort has many keys"));
  }
}
