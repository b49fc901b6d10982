//===- DialectHandle.cpp - The dialect, for MLIR's C API ------------------===//

#include "AccDialect-c/Dialect.h"
#include "AccDialect/IR/Ops.h"
#include "AccDialect/Registration.h"
#include "mlir/CAPI/Registration.h"

MLIR_DEFINE_CAPI_DIALECT_REGISTRATION(Accel, accel, mlir::accel::AccDialect)

void mlirRegisterAccelPasses() {
  mlir::accel::registerAccPasses();
  mlir::accel::registerAccPipelines();
}
