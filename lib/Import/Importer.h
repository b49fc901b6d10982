//===- Importer.h - What front ends emit, as acc's ops ----------*- C++ -*-===//

#ifndef ACC_LIB_IMPORT_IMPORTER_H
#define ACC_LIB_IMPORT_IMPORTER_H

#include "AccDialect/IR/ArrayEmitter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace mlir::accel {

/// Builds the ops that users write. Their types state no extents.
class Importer : public ArrayEmitter {
public:
  using ArrayEmitter::ArrayEmitter;
  using Function = function_ref<Values(ValueRange)>;

  /// A bracketed list of values.
  static SmallVector<int64_t> getDynamic(size_t count) {
    return SmallVector<int64_t>(count, ShapedType::kDynamic);
  }
  /// Arrays of these elements, or of the elements of these arrays.
  static SmallVector<Type> getArrayTypes(size_t rank, TypeRange elements);

  /// Also of a complex type.
  Value zero(Type type);
  Value getExtent(Value array, unsigned axis);
  Value readAt(Value array, ValueRange index);
  Values generate(TypeRange elements, ValueRange extents, Function body);
  Values map(TypeRange elements, ValueRange arrays, Function body);
  Values reshape(ValueRange arrays, ValueRange extents);
  /// Has an entry for each axis of the result: an extent, or null for the
  /// array's next axis.
  Value replicate(Value array, ArrayRef<Value> extents);
  /// Has an entry for each axis of the array: an index, or `kAll`.
  Value slice(Value array, ArrayRef<int64_t> picks);

  /// Lets an array that nothing uses yet stand for `old`.
  void replace(Value old, Value array);
};

/// Why a structured op cannot be converted, or nothing if it can.
std::string findObstacle(linalg::LinalgOp op);
/// Replaces its uses.
void importStructured(linalg::LinalgOp op);

/// Replaces the uses of any other op on tensors that a program cannot hold as
/// it is. Fails for those that it does not know.
LogicalResult importTensorOp(Operation *op);

bool isImportableScalar(Operation *op);
/// Replaces all such ops in `root`.
void importScalars(Operation *root);

/// Finds the extents, broadcasts, joins and scans that front ends spell at
/// length.
void shortenIdioms(Operation *root);

/// Takes the signs off all integer types, and marks the arguments and results
/// that were unsigned.
void dropSigns(func::FuncOp function);

} // namespace mlir::accel

#endif // ACC_LIB_IMPORT_IMPORTER_H
