//===- Complex.h - Complex numbers as pairs of floats -----------*- C++ -*-===//

#ifndef ACC_LIB_IMPORT_COMPLEX_H
#define ACC_LIB_IMPORT_COMPLEX_H

#include "Importer.h"

#include "mlir/IR/TypeUtilities.h"

namespace mlir::accel {

/// A complex number, an array of them, or a window on one.
inline bool isComplex(Type type) {
  auto window = dyn_cast<WindowType>(type);
  return isa<ComplexType>(window ? window.getElementType()
                                 : getElementTypeOrSelf(type));
}
/// Whether an op itself takes, gives or binds a complex value.
bool touchesComplex(Operation *op);
/// Whether it does, and can work on the parts instead.
bool canSplitComplex(Operation *op);

bool hasComplexFormula(Operation *op);
/// Computes such an op of the dialect `complex` from its operands' parts. Gives
/// the parts of the result.
Values expandComplex(Emitter &e, Operation *op, ValueRange parts);

/// Leaves no complex value in a function, or reports the ops that are in the
/// way. An argument or a result stays one array, with a last axis of 2.
LogicalResult splitComplex(func::FuncOp function);

/// Converts to or from such an array, with upstream's ops alone.
Value convertParts(Importer &e, Value value, Type type);

} // namespace mlir::accel

#endif // ACC_LIB_IMPORT_COMPLEX_H
