//===- Fields.h - How a combiner treats its fields --------------*- C++ -*-===//

#ifndef ACCDIALECT_IR_FIELDS_H
#define ACCDIALECT_IR_FIELDS_H

#include "mlir/IR/Region.h"

namespace mlir::accel {

/// If a field of the combiner's result is one binary op on that field of its
/// two tuples: that op.
Operation *getFieldOperator(Region &combiner, unsigned field);

/// The fields of a combiner in groups, none of which depends on another.
SmallVector<SmallVector<unsigned>> groupFields(Region &combiner);

} // namespace mlir::accel

#endif // ACCDIALECT_IR_FIELDS_H
