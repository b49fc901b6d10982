//===- Builder.h - Whole-array steps that the rules share -------*- C++ -*-===//

#ifndef ACC_LIB_FUNCTIONS_BUILDER_H
#define ACC_LIB_FUNCTIONS_BUILDER_H

#include "Import/Importer.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::accel {

inline bool isArray(Value value) {
  return isa<RankedTensorType>(value.getType());
}
inline unsigned getRank(Value value) {
  return isArray(value) ? getArrayType(value).getRank() : 0;
}
inline Type getElement(Value value) { return getElementTypeOrSelf(value); }
inline bool isFloat(Value value) { return isa<FloatType>(getElement(value)); }
/// What a region uses from outside, even if that is not in scope, as in a
/// draft.
SetVector<Value> getCaptures(Region &region);
/// That, and the operands.
SetVector<Value> getSources(Operation *op);

/// A region to build in and copy from, which goes when this does.
class Draft {
public:
  explicit Draft(Emitter &e)
      : holder(scf::ExecuteRegionOp::create(e, TypeRange())) {}
  Region &get() const { return holder.get().getRegion(); }

private:
  OwningOpRef<scf::ExecuteRegionOp> holder;
};

class ArrayBuilder : public Importer {
public:
  using Importer::Importer;
  using Binary = function_ref<Value(Value, Value)>;

  Values measure(Value array);
  Values getValues(ArrayRef<OpFoldResult> mixed);
  Values getValues(ArrayRef<int64_t> list, ValueRange values);
  /// The same value with a type that may state other extents.
  Value recast(Value value, Type type);
  /// With a type that states none.
  Value loosen(Value value);
  /// Gives floats, or an array of them, another width.
  Value convert(Value value, Type element);
  /// The type that cotangents are computed in.
  Type widen(Type element) {
    return getBitWidth(element) < 32 ? getF32Type() : element;
  }

  Value fill(ValueRange extents, Value scalar);
  Value zerosLike(Value value);
  /// An array of the index on each axis.
  Values enumerate(ValueRange extents);
  Value map(Type element, ValueRange arrays,
            function_ref<Value(ValueRange)> body);
  /// Of two scalars or two arrays.
  Value add(Value left, Value right);

  Value fold(Value array, unsigned axis, Value init, Binary combine);
  /// The axes are in rising order.
  Value sum(Value array, ArrayRef<unsigned> axes);
  /// As a scalar.
  Value sumAll(Value array);
  Value scatter(Value array, Value into, Function target, Binary combine = {});
  Value transpose(Value array, ArrayRef<int64_t> order);
  /// Repeats an array along a new axis.
  Value spread(Value array, unsigned axis, Value extent);
  Value concat(ValueRange arrays, unsigned axis);
  Value padWithZeros(Value array, ValueRange starts, ValueRange extents);

  struct Part {
    Values starts, sizes, strides;
  };
  /// A range of one axis, and all of the others.
  Part getPart(Value array, unsigned axis, Value start, Value size);
  Value extract(Value array, const Part &part);
  Value insert(Value source, Value array, const Part &part);
  /// Without that axis.
  Value pick(Value array, unsigned axis, Value position);

  // A stack has a scalar or an array at each index of its first axis.
  Value makeStack(Value count, Value model);
  Value push(Value stack, Value position, Value item);
  Value peek(Value stack, Value position, Type type);
};

} // namespace mlir::accel

#endif // ACC_LIB_FUNCTIONS_BUILDER_H
