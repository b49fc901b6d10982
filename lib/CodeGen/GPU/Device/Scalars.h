//===- Scalars.h - Cheaper spellings of scalar ops --------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_DEVICE_SCALARS_H
#define ACC_LIB_CODEGEN_GPU_DEVICE_SCALARS_H

#include "mlir/IR/Operation.h"

namespace mlir::accel {

/// Replaces slow instructions in a device function, bit for bit.
void cheapenScalars(Operation *function);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_DEVICE_SCALARS_H
