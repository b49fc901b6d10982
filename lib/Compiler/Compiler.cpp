//===- Compiler.cpp - From source text to an executable -------------------===//

#include "AccDialect/Compiler/Compiler.h"

#include "CodeGen.h"
#include "Explain.h"
#include "Source.h"

#include "AccDialect/Compiler/Pipelines.h"
#include "AccDialect/Conversion/Tables.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::accel;
using acc::CompileOptions;

/// Leaves the entry as the only public function.
static FailureOr<func::FuncOp> selectEntry(ModuleOp module, StringRef name) {
  func::FuncOp entry;
  SmallVector<StringRef> others;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (function.isExternal())
      continue;
    bool isEntry = function.getName() == name;
    isEntry ? function.setPublic() : function.setPrivate();
    if (isEntry)
      entry = function;
    else
      others.push_back(function.getName());
  }
  if (!entry) {
    InFlightDiagnostic error = emitError(module.getLoc())
                               << "there is no function '" << name << "'";
    if (!others.empty())
      error << "; the entry can be one of: " << others;
    return error;
  }
  for (Operation &op : module)
    if (!isa<func::FuncOp>(op))
      return emitError(op.getLoc(), "only functions can stand in a program");
  return entry;
}

static rt::Signature getSignature(func::FuncOp entry) {
  rt::Signature signature = getRuntimeSignature(entry.getFunctionType());
  std::string name = AccDialect::getUnsignedAttrName();
  for (auto [position, type] : llvm::enumerate(signature.arguments))
    type.isUnsigned = entry.getArgAttr(position, name) != nullptr;
  for (auto [position, type] : llvm::enumerate(signature.results))
    type.isUnsigned = entry.getResultAttr(position, name) != nullptr;
  return signature;
}

using Phase = void(OpPassManager &, const CompileOptions &);

static LogicalResult run(ModuleOp module, const CompileOptions &options,
                         ArrayRef<Phase *> phases) {
  PassManager pm(module.getContext());
#ifdef NDEBUG
  pm.enableVerifier(false);
#endif
  for (Phase *addPhase : phases)
    addPhase(pm, options);
  return pm.run(module);
}

static FailureOr<rt::Executable> build(ModuleOp module,
                                       const CompileOptions &options,
                                       std::string &explanation) {
  llvm::Expected<Tuning> tuning = Tuning::parse(options.tuning);
  if (!tuning)
    return emitError(UnknownLoc::get(module.getContext()),
                     llvm::toString(tuning.takeError()));
  FailureOr<func::FuncOp> entry = selectEntry(module, options.entry);
  FailureOr<ForeignFunctions> foreign =
      ForeignFunctions::load(module, options.bitcodeFiles);
  if (failed(entry) || failed(foreign) ||
      failed(run(module, options,
                 {addDelayPasses, addFusionPasses, addBufferPasses})))
    return failure();

  rt::Executable executable{.target = options.target,
                            .signature = getSignature(*entry)};
  explanation = explain(*entry, options.target, *tuning);
  entry->setName(kEntryName);
  if (failed(run(module, options, {addBackEndPasses, addLLVMPasses})))
    return failure();

  Tables::read(module, executable);
  if (options.target == rt::Target::Cuda &&
      failed(generatePtx(module, options.chip, *foreign, executable)))
    return failure();
  if (failed(generateHostCode(module, *foreign, executable)))
    return failure();
  return executable;
}

acc::Compilation acc::compile(std::string_view source, std::string_view name,
                              const CompileOptions &options) {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);

  Compilation result;
  llvm::SourceMgr files;
  llvm::raw_string_ostream diagnostics(result.diagnostics);
  SourceMgrDiagnosticHandler handler(files, &context, diagnostics);
  if (OwningOpRef<ModuleOp> module = parseSource(source, name, files, context))
    result.executable = build(*module, options, result.explanation);
  return result;
}
