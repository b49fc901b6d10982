//===- Indexing.cpp - Ops that read one element ---------------------------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"

using namespace mlir;
using namespace mlir::accel;

template <typename Op>
static LogicalResult verifyIndexCount(Op op, size_t count) {
  if (op.getList().size() != count)
    return op.emitOpError("expects ")
           << count << " indices, but has " << op.getList().size();
  return verifyList(op, op.getList(), op.getListValues());
}

LogicalResult IndexOp::verify() {
  return verifyIndexCount(*this, getArray().getType().getRank());
}

LogicalResult LinearIndexOp::verify() { return verifyIndexCount(*this, 1); }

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
  if (getEnclosingArrayOp(op) ||
      !isa_and_present<DelayOp, StretchOp>(array.getDefiningOp()) ||
      getArrayType(array).getRank() == 0)
    return read();
  Type unit = RankedTensorType::get({}, op->getResult(0).getType());
  Values element = e.delay(unit, {}, [&](ValueRange) { return read(); });
  return e.read(element, e.index(0));
}

Values IndexOp::delay(Delayer &e) {
  Values index = e.getEntries(getList(), getListValues());
  return readElement(e, *this, index, e.getExtents(getArray()));
}

Values LinearIndexOp::delay(Delayer &e) {
  Values index = e.getEntries(getList(), getListValues());
  Value size = e.product(e.getExtents(getArray()));
  return readElement(e, *this, index, size);
}
