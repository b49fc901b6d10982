//===- SmallIntegers.h - Floats that are made from bytes --------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_DEVICE_SMALLINTEGERS_H
#define ACC_LIB_CODEGEN_GPU_DEVICE_SMALLINTEGERS_H

#include "mlir/IR/Operation.h"

namespace mlir::accel {

/// Replaces the slow instructions on them in a device function, bit for bit.
void cheapenSmallIntegers(Operation *function);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_DEVICE_SMALLINTEGERS_H
