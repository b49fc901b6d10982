//===- Pipelines.cpp - The way down, as pass pipelines --------------------===//

#include "AccDialect/Compiler/Pipelines.h"

#include "AccDialect/CodeGen/Passes.h"
#include "AccDialect/Import/Passes.h"
#include "AccDialect/Registration.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Conversion/ReconcileUnrealizedCasts/ReconcileUnrealizedCasts.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace mlir;
using namespace mlir::accel;
using acc::CompileOptions;
using acc::rt::Target;

std::string accel::getTargetName(const CompileOptions &options) {
  return options.target == Target::Cpu ? "cpu" : options.chip;
}

void accel::addDelayPasses(OpPassManager &pm, const CompileOptions &options) {
  pm.addPass(createInlineCalls());
  pm.addNestedPass<func::FuncOp>(createImportProgram());
  pm.addNestedPass<func::FuncOp>(createCheckSupported());
  pm.addNestedPass<func::FuncOp>(createExpandFunctions());
  pm.addNestedPass<func::FuncOp>(createGuardScalars(
      {.contract = options.contract, .fastMath = options.fastMath}));
  pm.addNestedPass<func::FuncOp>(createProbeOperators());
  pm.addPass(createDelayArrays({.gpu = options.target != Target::Cpu}));
  pm.addNestedPass<func::FuncOp>(createSimplify());
  pm.addNestedPass<func::FuncOp>(createResolveBroadcasts());
}

void accel::addFusionPasses(OpPassManager &pm, const CompileOptions &options) {
  OpPassManager &functions = pm.nest<func::FuncOp>();
  std::string target = getTargetName(options);
  functions.addPass(createHoistScalars());
  functions.addPass(createHoistInvariants());
  functions.addPass(createSimplify());
  functions.addPass(createDelayInteriors());
  functions.addPass(createReadBeforeUpdating());
  functions.addPass(createSinkScalars());
  functions.addPass(createFuseArrays({.fuse = options.fuse, .target = target}));
  functions.addPass(createSimplify());
  functions.addPass(
      createFuseByShape({.fuse = options.fuse, .target = target}));
  if (!options.layouts.empty()) {
    functions.addPass(createReadStrided({llvm::to_vector(options.layouts)}));
    functions.addPass(createSimplify());
  }
  functions.addPass(createAddFallbacks({.target = target}));
  // Guards stay until now, so that fusion moves no read past one.
  functions.addPass(createSimplify({.checked = options.checked}));
  functions.addPass(createLimitContraction());
}

void accel::addBufferPasses(OpPassManager &pm, const CompileOptions &options) {
  OpPassManager &functions = pm.nest<func::FuncOp>();
  // A GPU adds in trees, where a CPU's thread adds long runs of elements.
  functions.addPass(
      createWidenSums({.toDouble = options.target == Target::Cpu}));
  functions.addPass(createFlattenKernels());
  functions.addPass(createSimplify());
  functions.addPass(createCheckAhead({.target = getTargetName(options)}));
  functions.addPass(createAssignBuffers());
}

void accel::addPlanPasses(OpPassManager &pm, const CompileOptions &options) {
  pm.addPass(createPlanKernels(
      {.target = getTargetName(options), .tuning = options.tuning}));
  pm.addNestedPass<func::FuncOp>(createBindExtents());
}

void accel::addBackEndPasses(OpPassManager &pm, const CompileOptions &options) {
  if (options.target == Target::Cpu)
    pm.addPass(createConvertAccToCPU({.tuning = options.tuning}));
  else
    pm.addPass(createConvertAccToGPU(
        {.tuning = options.tuning, .chip = options.chip}));
}

void accel::addLLVMPasses(OpPassManager &pm, const CompileOptions &options) {
  if (options.target == Target::Simulator)
    pm.addPass(createSimulateGPU());
  pm.addPass(createSCFToControlFlowPass({.allowPatternRollback = false}));
  pm.addPass(createLowerToLLVM());
  pm.addPass(createReconcileUnrealizedCastsPass());
}

static void addUpstreamPasses(OpPassManager &pm, const CompileOptions &) {
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(createSimplify());
  functions.addPass(createWidenSums());
  functions.addPass(createConvertAccToUpstream());
}

namespace {
struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<bool> checked{*this, "checked", llvm::cl::init(true),
                       llvm::cl::desc("Keep the checks in kernels")};
  Option<bool> contract{*this, "contract",
                        llvm::cl::desc("Allow fused multiply-add")};
  Option<bool> fastMath{*this, "fast-math",
                        llvm::cl::desc("Also allow approximate functions")};
  Option<bool> fuse{*this, "fuse", llvm::cl::init(true),
                    llvm::cl::desc("If false, store every array")};
  Option<std::string> tuning{
      *this, "tuning", llvm::cl::desc("Overrides of the skeletons' tunings")};
  Option<Target> target{
      *this, "target", llvm::cl::desc("What to fuse and plan for"),
      llvm::cl::init(Target::Cuda),
      llvm::cl::values(clEnumValN(Target::Cuda, "cuda", "A GPU"),
                       clEnumValN(Target::Cpu, "cpu", "The CPU"))};
  Option<std::string> chip{*this, "chip", llvm::cl::init("sm_90"),
                           llvm::cl::desc("Which GPU")};
  ListOption<std::string> layouts{
      *this, "layouts", llvm::cl::desc("The layouts of strided arguments")};
};
} // namespace

void accel::registerPipeline(StringRef name, StringRef description,
                             ArrayRef<Phase> phases,
                             std::optional<Target> target, Wrapper wrap) {
  auto build = [phases = phases.vec(), target,
                wrap](OpPassManager &pm, const PipelineOptions &given) {
    CompileOptions options{
        .target = target.value_or(given.target),
        .chip = given.chip,
        .checked = given.checked,
        .contract = given.contract,
        .fastMath = given.fastMath,
        .fuse = given.fuse,
        .tuning = given.tuning,
        .layouts = {given.layouts.begin(), given.layouts.end()}};
    OpPassManager inner(ModuleOp::getOperationName());
    for (Phase addPhase : phases)
      addPhase(wrap ? inner : pm, options);
    if (wrap)
      pm.addPass(wrap(std::move(inner), options));
  };
  PassPipelineRegistration<PipelineOptions>(name, description, build);
}

void accel::registerAccPasses() {
  registerAccTransformsPasses();
  registerAccCodeGenPasses();
  registerAccImportPasses();
}

void accel::registerAccPipelines() {
  // These leave tensors, which a host's own ops can use.
  Wrapper onIslands = [](OpPassManager passes, const CompileOptions &) {
    return createOnIslands(std::move(passes));
  };
  auto first = [](size_t count) { return ArrayRef(kPhases).take_front(count); };
  registerPipeline("acc-delay", "Lower to delayed arrays", first(1), {},
                   onIslands);
  registerPipeline("acc-fuse", "Lower to fused kernels", first(2), {},
                   onIslands);
  registerPipeline("acc-to-linalg", "Lower to upstream's dialects",
                   {addDelayPasses, addUpstreamPasses}, Target::Cpu, onIslands);

  registerPipeline("acc-to-buffers", "Lower to kernels on buffers", first(3));
  registerPipeline("acc-plan", "Lower to kernels that list their variants",
                   first(4));
  registerPipeline("acc-to-gpu", "Lower to the gpu dialect", first(5),
                   Target::Cuda);
  registerPipeline("acc-to-nvvm", "Lower to the LLVM and NVVM dialects",
                   kPhases, Target::Cuda);
  registerPipeline("acc-to-cpu", "Lower to the LLVM dialect for the CPU",
                   kPhases, Target::Cpu);
}
