//===- Delayer.h - Rewrites one op on arrays --------------------*- C++ -*-===//

#ifndef ACCDIALECT_IR_ARRAY_DELAYER_H
#define ACCDIALECT_IR_ARRAY_DELAYER_H

#include "AccDialect/IR/ArrayEmitter.h"

namespace mlir::accel {

/// On a delayed array, says that it has all the elements of the arrays that it
/// reads, in their order.
inline constexpr StringLiteral kReshapes = "reshapes";
/// On an `scf.for`, says that it runs over a part of an axis, and that the
/// loops with this mark cover that axis once between them, over all the rows.
inline constexpr StringLiteral kSpans = "spans";

/// Emits before an op its size checks and what replaces it, at a location that
/// bears the op's name, by which kernels later tell what fused into them.
class Delayer : public ArrayEmitter {
public:
  explicit Delayer(Operation *op);
  /// For shape reification: emits where `builder` does, and checks nothing.
  Delayer(Operation *op, const OpBuilder &builder);

  /// Adds a shape for each of the types, which have these extents.
  void reify(TypeRange types, ValueRange extents,
             ReifiedRankedShapedTypeDims &shapes);

  /// The extents of a tuple's fields, which are required to be equal.
  Values getTupleExtents(ValueRange arrays);
  /// The least of the arrays' extents on each axis.
  Values getCommonExtents(ValueRange arrays);
  /// The entries of a bracketed list, with null for `all`.
  Values getEntries(ArrayRef<int64_t> list, ValueRange values);

  void require(Value condition, const Complaint &complaint);
  /// Requires that an array can have these extents, unless a condition holds.
  void requireValid(ValueRange extents, Value isExempt = {});
  /// Requires the extents to be those that the types state.
  void requireTyped(TypeRange types, ValueRange extents);

  /// Runs `body` if the index is in bounds.
  Values guardIndex(ValueRange indices, ValueRange extents,
                    function_ref<Values()> body, unsigned axis = 0);
  static Complaint describeIndex(Value index, Value extent, size_t axis);

  /// The op's results as a delayed array.
  Values produce(ValueRange extents, function_ref<Values(ValueRange)> body);
  /// The op's results, from arrays whose types may state other extents.
  Values castToResults(ValueRange arrays);
  /// Storage for some of the op's results.
  Values allocateResults(TypeRange types, ValueRange extents);

  /// Whether the op's operator must take one element after another.
  bool isInOrder() const { return op->hasAttr(kInOrder); }
  /// A loop that no threads share.
  Values loopInOrder(Value length, ValueRange state,
                     function_ref<Values(Int, ValueRange)> body);
  /// What a scan stage does, by such a loop. Gives the last total.
  Values scanInOrder(Value length, TypeRange fields, ValueRange init,
                     Reader reader, Combiner combiner,
                     function_ref<void(const Scanned &)> writer = {});
  /// Folds what a reader gives, in order if the op's operator needs that.
  Values fold(Value length, ValueRange init, Reader reader, Region &combiner,
              bool isCommutative);
  /// Requires that no row is empty, as a fold with no init does.
  void requireElements(ValueRange rows, Value length);

private:
  Operation *op;
  bool checksSizes = true;
};

/// Extents seen as rows along one axis.
struct RowLayout {
  Values extents;
  unsigned axis;

  Value getLength() const { return extents[axis]; }
  Values dropAxis(ValueRange index) const {
    return join(index.take_front(axis), index.drop_front(axis + 1));
  }
  Values getOuterExtents() const { return dropAxis(extents); }
  Values getIndex(ValueRange row, Value position) const {
    return join(row.take_front(axis), position, row.drop_front(axis));
  }
  Int getOffset(ArrayEmitter &e, ValueRange row, Value position) const {
    return e.linearize(getIndex(row, position), extents);
  }
};

/// A combiner that takes its operands in the order in which a scan meets them.
inline auto inScanOrder(Emitter &e, Region &combiner, Direction direction) {
  return [&e, &combiner, direction](ValueRange earlier, ValueRange later) {
    return e.apply(combiner, direction == Direction::Left
                                 ? join(earlier, later)
                                 : join(later, earlier));
  };
}

} // namespace mlir::accel

#endif // ACCDIALECT_IR_ARRAY_DELAYER_H
