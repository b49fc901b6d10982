// Compiles a module that is in memory, and runs it on two vectors. The module's
// entry takes two tensor<?xf32>, and returns a tensor<f32>.
//
// usage: run-module ../dot.mlir

#include "AccDialect/Compile.h"
#include "AccDialect/Registration.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Parser/Parser.h"

#include <cstdio>
#include <cstdlib>

static void check(acc_status status) {
  if (status == ACC_OK)
    return;
  std::fprintf(stderr, "%s\n", acc_last_error());
  std::exit(1);
}

static bool run(mlir::ModuleOp module, acc_context *context) {
  mlir::accel::CompiledProgram program = mlir::accel::compile(module, context);
  if (!program)
    return false;

  float xs[] = {1, 2, 3}, ys[] = {4, 5, 6}, total = 0;
  acc_array inputs[] = {{xs, ACC_F32, ACC_MEMORY_HOST, 1, {3}},
                        {ys, ACC_F32, ACC_MEMORY_HOST, 1, {3}}};
  acc_array output = {&total, ACC_F32, ACC_MEMORY_HOST, 0, {}};
  check(
      acc_run(context, program.get(), nullptr, inputs, 2, &output, nullptr, 1));
  std::printf("%g\n", total);
  return true;
}

int main(int argc, char **argv) {
  if (argc != 2) {
    std::fputs("usage: run-module FILE.mlir\n", stderr);
    return 1;
  }
  mlir::DialectRegistry registry;
  registry.insert<mlir::linalg::LinalgDialect>();
  llvm::ExitOnError("run-module: ")(mlir::accel::registerAccDialect(registry));
  mlir::MLIRContext mlirContext(registry);
  auto module = mlir::parseSourceFile<mlir::ModuleOp>(argv[1], &mlirContext);
  if (!module)
    return 1;

  acc_context *context = nullptr;
  check(acc_context_create(nullptr, &context));
  bool hasRun = run(*module, context);
  acc_context_free(context);
  return hasRun ? 0 : 1;
}
