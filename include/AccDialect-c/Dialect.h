/*===- Dialect.h - The dialect, for MLIR's C API ------------------*- C -*-===*/

#ifndef ACCDIALECT_C_DIALECT_H
#define ACCDIALECT_C_DIALECT_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(*-reserved-identifier,readability-identifier-naming,modernize-*)
 */

/** Declares `mlirGetDialectHandle__accel__`, whatever the dialect is named. */
MLIR_DECLARE_CAPI_DIALECT_REGISTRATION(Accel, accel);

/** Registers the passes and the pipelines. */
MLIR_CAPI_EXPORTED void mlirRegisterAccelPasses(void);

/* NOLINTEND(*-reserved-identifier,readability-identifier-naming,modernize-*) */

#ifdef __cplusplus
}
#endif

#endif /* ACCDIALECT_C_DIALECT_H */
