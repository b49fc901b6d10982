/* Runs acc's passes through MLIR's C API, and prints the result.
 *
 * usage: fuse-from-c "$(cat ../dot.mlir)" [PIPELINE] */

#include "AccDialect-c/Dialect.h"
#include "mlir-c/Dialect/Func.h"
#include "mlir-c/Pass.h"

#include <stdio.h>

static void print(MlirStringRef text, void *file) {
  fwrite(text.data, 1, text.length, file);
}

static bool runPasses(MlirModule module, const char *pipeline) {
  MlirPassManager pm = mlirPassManagerCreate(mlirModuleGetContext(module));
  MlirOperation op = mlirModuleGetOperation(module);
  bool hasRun = mlirLogicalResultIsSuccess(mlirOpPassManagerAddPipeline(
                    mlirPassManagerGetAsOpPassManager(pm),
                    mlirStringRefCreateFromCString(pipeline), print, stderr)) &&
                mlirLogicalResultIsSuccess(mlirPassManagerRunOnOp(pm, op));
  if (hasRun)
    mlirOperationPrint(op, print, stdout);
  mlirPassManagerDestroy(pm);
  return hasRun;
}

int main(int argc, char **argv) {
  if (argc != 2 && argc != 3) {
    fputs("usage: fuse-from-c TEXT [PIPELINE]\n", stderr);
    return 1;
  }
  MlirContext context = mlirContextCreate();
  mlirDialectHandleRegisterDialect(mlirGetDialectHandle__func__(), context);
  mlirDialectHandleLoadDialect(mlirGetDialectHandle__accel__(), context);
  mlirRegisterAccelPasses();

  MlirModule module =
      mlirModuleCreateParse(context, mlirStringRefCreateFromCString(argv[1]));
  if (mlirModuleIsNull(module))
    return 1;
  bool hasRun = runPasses(module, argc == 3 ? argv[2] : "acc-fuse");
  mlirModuleDestroy(module);
  mlirContextDestroy(context);
  return hasRun ? 0 : 1;
}
