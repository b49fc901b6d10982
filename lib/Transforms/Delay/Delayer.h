//===- Delayer.h - Rewrites one op on arrays --------------------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_DELAY_DELAYER_H
#define ACC_LIB_TRANSFORMS_DELAY_DELAYER_H

#include "AccDialect/IR/ArrayEmitter.h"

namespace mlir::accel {

/// Emits before an op its size checks and what replaces it, at a location that
/// bears the op's name, by which kernels later tell what fused into them.
class Delayer : public ArrayEmitter {
public:
  explicit Delayer(Operation *op);

  /// The extents of a tuple's fields, which are required to be equal.
  Values getTupleExtents(ValueRange arrays);
  /// The least of the arrays' extents on each axis.
  Values getCommonExtents(ValueRange arrays);
  /// The entries of a bracketed list, with null for `all`.
  Values getEntries(ArrayRef<int64_t> list, ValueRange values);

  /// Requires that an array can have these extents.
  void requireValid(ValueRange extents);
  /// Requires the extents to be those that the types state.
  void requireTyped(TypeRange types, ValueRange extents);

  /// Runs `body` if the index is in bounds.
  Values guardIndex(ValueRange indices, ValueRange extents,
                    function_ref<Values()> body, unsigned axis = 0);
  static Complaint describeIndex(Value index, Value extent, size_t axis);

  /// The op's results as a delayed array.
  Values produce(ValueRange extents, function_ref<Values(ValueRange)> body);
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

private:
  Operation *op;
};

/// A combiner that takes its operands in the order in which a scan meets them.
inline auto inScanOrder(Emitter &e, Region &combiner, Direction direction) {
  return [&e, &combiner, direction](ValueRange earlier, ValueRange later) {
    return e.apply(combiner, direction == Direction::Left
                                 ? join(earlier, later)
                                 : join(later, earlier));
  };
}

// Each of these returns what replaces the op's results.
Values delay(Delayer &e, GenerateOp op);
Values delay(Delayer &e, MapOp op);
Values delay(Delayer &e, ZipWithOp op);
Values delay(Delayer &e, BackpermuteOp op);
Values delay(Delayer &e, ReplicateOp op);
Values delay(Delayer &e, SliceOp op);
Values delay(Delayer &e, ReshapeOp op);
Values delay(Delayer &e, IndexOp op);
Values delay(Delayer &e, LinearIndexOp op);
Values delay(Delayer &e, StencilOp op);
Values delay(Delayer &e, FoldOp op);
Values delay(Delayer &e, ScanOp op);
Values delay(Delayer &e, PermuteOp op);
Values delay(Delayer &e, FilterOp op);
Values delay(Delayer &e, FoldSegOp op);
Values delay(Delayer &e, ScanSegOp op);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_DELAY_DELAYER_H
