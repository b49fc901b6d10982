//===- Explain.h - What a program will do, in words -------------*- C++ -*-===//

#ifndef ACC_LIB_COMPILER_EXPLAIN_H
#define ACC_LIB_COMPILER_EXPLAIN_H

#include "AccDialect/CodeGen/Plan.h"
#include "AccDialect/Runtime/Executable.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::accel {

/// Describes a function of flat kernels on buffers.
std::string explain(func::FuncOp function, ::acc::rt::Target target,
                    const Tuning &tuning);

} // namespace mlir::accel

#endif // ACC_LIB_COMPILER_EXPLAIN_H
