//===- OptMain.cpp - The whole of acc-opt ---------------------------------===//

#include "AccDialect/Compiler/Pipelines.h"
#include "AccDialect/Registration.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

int acc::optMain(int argc, char **argv) {
  DialectRegistry registry;
  accel::registerDialects(registry);
  registry.insert<linalg::LinalgDialect, memref::MemRefDialect>();
  accel::registerAccPasses();
  accel::registerAccPipelines();
  registerCanonicalizerPass();
  registerCSEPass();
  return asMainReturnCode(
      MlirOptMain(argc, argv, "The acc optimizer\n", registry));
}
