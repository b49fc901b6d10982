//===- OptMain.cpp - The whole of acc-opt ---------------------------------===//

#include "Native/CodeGen.h"
#include "Source.h"

#include "AccDialect/Compiler/Pipelines.h"
#include "AccDialect/Registration.h"
#include "mlir/Dialect/Func/Extensions/InlinerExtension.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/Tensor/IR/TensorInferTypeOpInterfaceImpl.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/ToolOutputFile.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;

static LogicalResult fail(const Twine &message) {
  llvm::WithColor::error(llvm::errs(), "acc-opt") << message << '\n';
  return failure();
}

/// As upstream's, but reads as the compiler does, and leaves an output file as
/// it was if anything fails.
static LogicalResult optimize(StringRef input, StringRef output,
                              DialectRegistry &registry) {
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return MlirOptMain(llvm::outs(), nullptr, registry, config);
  if (llvm::sys::fs::is_regular_file(output) &&
      llvm::sys::fs::equivalent(input, output))
    return fail("the output would overwrite the input '" + input + "'");

  std::string error;
  auto source = openInputFile(input, &error);
  if (!source)
    return fail(error);
  MLIRContext context(MLIRContext::Threading::DISABLED);
  llvm::SourceMgr files;
  SourceMgrDiagnosticHandler handler(files, &context);
  source = accel::screenSource(source->getBuffer(),
                               source->getBufferIdentifier(), context);
  if (!source)
    return failure();
  if (output == "-")
    return MlirOptMain(llvm::outs(), std::move(source), registry, config);

  std::string result;
  llvm::raw_string_ostream stream(result);
  if (failed(MlirOptMain(stream, std::move(source), registry, config)))
    return failure();
  auto file = openOutputFile(output, &error);
  if (!file)
    return fail(error);
  file->os() << result;
  file->keep();
  return success();
}

int acc::optMain(int argc, char **argv) {
  DialectRegistry registry;
  accel::registerDialects(registry);
  accel::registerInputDialects(registry);
  func::registerInlinerExtension(registry);
  tensor::registerInferTypeOpInterfaceExternalModels(registry);
  accel::registerAccPasses();
  accel::registerAccPipelines();
  accel::registerPipeline("acc-to-ptx", "Lower to PTX and the LLVM dialect",
                          accel::kPhases, rt::Target::Cuda,
                          accel::createEmitPtx);
  registerCanonicalizerPass();
  registerCSEPass();
  registerInlinerPass();
  memref::registerResolveRankedShapeTypeResultDimsPass();
  llvm::InitLLVM initialized(argc, argv);
  auto [input, output] =
      registerAndParseCLIOptions(argc, argv, "The acc optimizer\n", registry);
  return asMainReturnCode(optimize(input, output, registry));
}
