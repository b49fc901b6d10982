// A compiler of linalg and memref that takes acc in.
//
// usage: host-opt input.mlir --convert-linalg-to-acc --acc-fuse

#include "AccDialect/Registration.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<mlir::linalg::LinalgDialect, mlir::memref::MemRefDialect>();

  llvm::ExitOnError("host-opt: ")(mlir::accel::registerAccDialect(registry));
  mlir::accel::registerAccPasses();
  mlir::accel::registerAccPipelines();

  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "A host of acc\n", registry));
}
