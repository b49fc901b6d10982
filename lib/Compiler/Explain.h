//===- Explain.h - What a program will do, in words -------------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_EXPLAIN_H
#define ACC_LIB_COMPILER_EXPLAIN_H

#include "AccDialect/Target/TargetInfo.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::accel {

/// Describes a function of planned kernels.
std::string explain(func::FuncOp function, const TargetInfo &target);

/// The labels of the variants that its known extents lead to.
std::vector<std::string> findLikelyVariants(func::FuncOp function,
                                            const TargetInfo &target);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_EXPLAIN_H
