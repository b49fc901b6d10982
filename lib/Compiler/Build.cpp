//===- Build.cpp - From source text to an artifact ------------------------===//

#include "Build.h"

#include "Explain.h"
#include "Source.h"

#include "AccDialect/CodeGen/Passes.h"
#include "AccDialect/CodeGen/Plan.h"
#include "AccDialect/CodeGen/Tables.h"
#include "AccDialect/Compiler/Pipelines.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Pass/PassManager.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace mlir;
using namespace mlir::accel;
using acc::CompileOptions;

/// Leaves the entry as the only public function.
static FailureOr<func::FuncOp> selectEntry(ModuleOp module, StringRef name) {
  auto offered = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(), [](func::FuncOp function) {
        return function.isPublic() && !function.isExternal();
      });
  // Front ends have names of their own for the one function.
  if (name == CompileOptions().entry && !module.lookupSymbol(name) &&
      offered.size() == 1)
    name = offered[0].getName();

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
  bool isRefused = false;
  for (Operation &op : llvm::make_early_inc_range(module)) {
    auto symbol = dyn_cast<SymbolOpInterface>(op);
    if (isa<func::FuncOp>(op))
      continue;
    if (symbol && symbol.isPrivate() &&
        SymbolTable::symbolKnownUseEmpty(&op, module)) {
      op.erase();
      continue;
    }
    emitError(op.getLoc(), "only functions can stand in a program");
    isRefused = true;
  }
  return isRefused ? FailureOr<func::FuncOp>() : entry;
}

static rt::Signature getSignature(func::FuncOp entry) {
  rt::Signature signature = getRuntimeSignature(entry.getFunctionType());
  auto applyMarks = [](rt::ValueType &type, DictionaryAttr marks) {
    type.isUnsigned =
        marks && marks.contains(AccDialect::getUnsignedAttrName());
    if (!marks || !marks.contains(AccDialect::getComplexAttrName()))
      return;
    type.extents.pop_back();
    type.element =
        type.element == rt::Element::F32 ? rt::Element::C64 : rt::Element::C128;
  };
  for (auto [position, type] : llvm::enumerate(signature.arguments)) {
    applyMarks(type, entry.getArgAttrDict(position));
    if (auto bound = entry.getArgAttrOfType<DenseI64ArrayAttr>(
            position, AccDialect::getExtentsAttrName()))
      for (auto [extent, given] : llvm::zip(type.extents, bound.asArrayRef()))
        extent = std::max(extent, given);
  }
  for (auto [position, type] : llvm::enumerate(signature.results))
    applyMarks(type, entry.getResultAttrDict(position));
  return signature;
}

using AddPasses = function_ref<void(OpPassManager &, const CompileOptions &)>;

static LogicalResult run(ModuleOp module, const CompileOptions &options,
                         ArrayRef<AddPasses> phases) {
  PassManager pm(module.getContext());
#ifdef NDEBUG
  pm.enableVerifier(false);
#endif
  for (AddPasses addPhase : phases)
    addPhase(pm, options);
  return pm.run(module);
}

static void addHostPasses(OpPassManager &pm, const CompileOptions &options) {
  if (options.target == rt::Target::Cpu)
    pm.addPass(
        createConvertAccToCPU({.tuning = options.tuning, .hostOnly = true}));
  else
    pm.addPass(createConvertAccToGPU(
        {.tuning = options.tuning, .hostOnly = true, .chip = options.chip}));
}

/// Whether each variant is best compiled when it is first launched. That cannot
/// report a missing function early, and reads the whole plan again for each
/// kernel. On the CPU it pays only if many variants never run.
static bool defersKernels(func::FuncOp entry, const ForeignFunctions &foreign,
                          rt::Target target, size_t likelyVariants) {
  constexpr size_t kKernelsReadPerCompile = 128;
  size_t kernels = 0, variants = 0;
  entry.walk([&](KernelOp kernel) {
    ++kernels;
    variants += llvm::range_size(kernel.getOps<VariantOp>());
  });
  return !foreign.areDeclared() &&
         kernels * kernels <= kKernelsReadPerCompile * variants &&
         (target != rt::Target::Cpu || 2 * variants > 3 * likelyVariants);
}

/// A byte for each kernel, which says whether it is one of some variants'.
static std::string markKernels(const rt::Executable &executable,
                               ArrayRef<std::string> labels) {
  std::string marks;
  for (const rt::KernelImage &kernel : executable.kernels)
    marks += static_cast<char>(llvm::any_of(labels, [&](StringRef label) {
      return isKernelOf(kernel.name, label);
    }));
  return marks;
}

static FailureOr<std::string> compileHost(ModuleOp module,
                                          const ForeignFunctions &foreign,
                                          rt::Target target, const Cpu &cpu,
                                          HostCode form, bool onlyLaunches) {
  std::unique_ptr<llvm::TargetMachine> machine = cpu.createMachine();
  if (!machine)
    return emitError(UnknownLoc::get(module.getContext()), "unsupported CPU '")
           << cpu.name << "'";
  // For a GPU the host only picks variants and launches them, which takes far
  // less time than optimising it would.
  if (onlyLaunches && form == HostCode::Object) {
    machine->setOptLevel(llvm::CodeGenOptLevel::None);
    machine->setFastISel(true);
  }
  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> code =
      generateHostCode(module, foreign, target, context, *machine);
  if (!code)
    return failure();
  if (form == HostCode::Object)
    return emit(*code, *machine, llvm::CodeGenFileType::ObjectFile);
  std::string bitcode;
  llvm::raw_string_ostream stream(bitcode);
  llvm::WriteBitcodeToFile(*code, stream);
  return bitcode;
}

static FailureOr<rt::Artifact> lower(ModuleOp module,
                                     const CompileOptions &options,
                                     const Cpu &cpu, HostCode form) {
  FailureOr<func::FuncOp> entry = selectEntry(module, options.entry);
  FailureOr<ForeignFunctions> foreign =
      ForeignFunctions::load(module, options.bitcodeFiles);
  if (failed(entry) || failed(foreign) ||
      failed(run(
          module, options,
          {addDelayPasses, addFusionPasses, addBufferPasses, addPlanPasses})))
    return failure();

  rt::Executable executable{.target = options.target,
                            .signature = getSignature(*entry)};
  TargetInfo target = TargetInfo::get(getTargetName(options));
  std::string explanation = explain(*entry, target);
  std::vector<std::string> likely = findLikelyVariants(*entry, target);
  entry->setName(kEntryName);
  std::string kernelSource;
  llvm::raw_string_ostream stream(kernelSource);
  bool defers =
      form == HostCode::Object &&
      defersKernels(*entry, *foreign, options.target, likely.size()) &&
      succeeded(writeBytecodeToFile(module, stream));
  if (failed(
          run(module, options, {defers ? addHostPasses : addBackEndPasses})) ||
      failed(run(module, options, {addLLVMPasses})))
    return failure();

  Tables::read(module, executable);
  if (defers)
    kernelSource.insert(0, markKernels(executable, likely));
  if (options.target == rt::Target::Cuda &&
      failed(generatePtx(module, options.chip, *foreign, executable)))
    return failure();
  bool onlyLaunches = options.target == rt::Target::Cuda ||
                      (options.target == rt::Target::Simulator && defers);
  FailureOr<std::string> code =
      compileHost(module, *foreign, options.target, cpu, form, onlyLaunches);
  if (failed(code))
    return failure();
  return rt::Artifact{.executable = std::move(executable),
                      .hostCode = std::move(*code),
                      .kernelSource = std::move(kernelSource),
                      .explanation = std::move(explanation)};
}

static FailureOr<rt::KernelImage> lowerKernel(ModuleOp module, StringRef name,
                                              const CompileOptions &options) {
  auto addEmitter = [&](OpPassManager &pm, const CompileOptions &) {
    pm.addPass(createEmitVariant({.kernel = name.str(),
                                  .chip = getTargetName(options),
                                  .tuning = options.tuning}));
  };
  FailureOr<ForeignFunctions> none = ForeignFunctions::load(module, {});
  if (failed(none) || failed(run(module, options, {addEmitter})))
    return failure();
  rt::Executable executable;
  Tables::read(module, executable);
  llvm::erase_if(executable.kernels, [&](const rt::KernelImage &each) {
    return each.name != name;
  });
  if (failed(run(module, options, {addLLVMPasses})))
    return failure();
  if (options.target == rt::Target::Cuda) {
    if (failed(generatePtx(module, options.chip, *none, executable)))
      return failure();
    return executable.kernels.front();
  }
  FailureOr<std::string> object =
      compileHost(module, *none, options.target, Cpu::getNative(),
                  HostCode::Object, /*onlyLaunches=*/false);
  if (failed(object))
    return failure();
  // A task has no more to say of itself, and so is in no table.
  rt::KernelImage image = executable.kernels.empty()
                              ? rt::KernelImage{.name = name.str()}
                              : executable.kernels.front();
  image.code = std::move(*object);
  return image;
}

static CompileOptions tuneFor(const Cpu &cpu, CompileOptions options) {
  std::unique_ptr<llvm::TargetMachine> machine =
      options.target == rt::Target::Cpu ? cpu.createMachine() : nullptr;
  if (machine && machine->getTargetTriple().isX86() &&
      machine->getMCSubtargetInfo()->checkFeatures("+avx512f"))
    options.tuning.insert(0, options.tuning.empty() ? "cpu-vector-bytes=64"
                                                    : "cpu-vector-bytes=64,");
  return options;
}

/// Parses a module in a context of its own, and returns what `use` makes of it.
template <typename T>
static std::optional<T> withModule(StringRef source, StringRef name,
                                   std::string &diagnostics,
                                   function_ref<FailureOr<T>(ModuleOp)> use) {
  DialectRegistry registry;
  registerDialects(registry);
  registerInputDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.printOpOnDiagnostic(false);

  llvm::SourceMgr files;
  llvm::raw_string_ostream stream(diagnostics);
  SourceMgrDiagnosticHandler handler(files, &context, stream);
  OwningOpRef<ModuleOp> module = parseSource(source, name, files, context);
  if (!module)
    return std::nullopt;
  return use(*module);
}

std::optional<rt::Artifact> accel::build(StringRef source, StringRef name,
                                         const CompileOptions &options,
                                         const Cpu &cpu, HostCode form,
                                         std::string &diagnostics) {
  std::optional<rt::Artifact> artifact =
      withModule<rt::Artifact>(source, name, diagnostics, [&](ModuleOp module) {
        return lower(module, tuneFor(cpu, options), cpu, form);
      });
  if (artifact)
    artifact->warnings = diagnostics;
  return artifact;
}

std::optional<std::vector<bool>>
accel::findReadArguments(StringRef source, StringRef name, StringRef entry,
                         std::string &diagnostics) {
  auto inspect = [&](ModuleOp module) -> FailureOr<std::vector<bool>> {
    FailureOr<func::FuncOp> function = selectEntry(module, entry);
    if (failed(function) || failed(run(module, {}, {addDelayPasses})))
      return failure();
    std::vector<bool> flags;
    for (Value argument : function->getArguments())
      flags.push_back(
          !llvm::all_of(argument.getUsers(), llvm::IsaPred<tensor::DimOp>));
    return flags;
  };
  return withModule<std::vector<bool>>(source, name, diagnostics, inspect);
}

std::optional<rt::KernelImage> accel::buildKernel(StringRef source,
                                                  StringRef name,
                                                  const CompileOptions &options,
                                                  std::string &diagnostics) {
  return withModule<rt::KernelImage>(
      source, "kernels", diagnostics, [&](ModuleOp module) {
        return lowerKernel(module, name, tuneFor(Cpu::getNative(), options));
      });
}
