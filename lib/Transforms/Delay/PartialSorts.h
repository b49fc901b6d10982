//===- PartialSorts.h - Sorts of which little is used -----------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_DELAY_PARTIALSORTS_H
#define ACC_LIB_TRANSFORMS_DELAY_PARTIALSORTS_H

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// If only a slice of each row is used, has the sort stop after that. The sort
/// is then left without uses but for its extents.
void shortenSort(SortOp op);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_DELAY_PARTIALSORTS_H
