//===- Islands.h - The acc ops among a host's own ---------------*- C++ -*-===//

#ifndef ACC_LIB_IMPORT_ISLANDS_H
#define ACC_LIB_IMPORT_ISLANDS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::accel {

/// The nested module that outlined islands are kept in.
inline constexpr StringLiteral kProgramsName = "acc_programs";

/// Ops of one block, in order, that acc compiles together. They can all move
/// down to the last of them.
using Island = SmallVector<Operation *>;

/// Every acc op of the module is in an island, or nested in an op that is.
/// Nested symbol tables are left out.
SmallVector<Island> findIslands(ModuleOp module);

/// The names of the functions that `op` and the ops in it refer to.
SmallVector<StringAttr> getCalleeNames(Operation *op);

} // namespace mlir::accel

#endif // ACC_LIB_IMPORT_ISLANDS_H
