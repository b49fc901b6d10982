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

void accel::addDelayPasses(OpPassManager &pm, const CompileOptions &options) {
  pm.addPass(createInlineCalls());
  pm.addNestedPass<func::FuncOp>(createCheckSupported());
  pm.addNestedPass<func::FuncOp>(createGuardScalars(
      {.contract = options.contract, .fastMath = options.fastMath}));
  pm.addNestedPass<func::FuncOp>(createProbeOperators());
  pm.addPass(createDelayArrays());
  pm.addNestedPass<func::FuncOp>(createSimplify());
  pm.addNestedPass<func::FuncOp>(createResolveBroadcasts());
}

void accel::addFusionPasses(OpPassManager &pm, const CompileOptions &options) {
  OpPassManager &functions = pm.nest<func::FuncOp>();
  functions.addPass(createHoistInvariants());
  functions.addPass(createSimplify());
  functions.addPass(createReadBeforeUpdating());
  functions.addPass(createSinkScalars());
  functions.addPass(createFuseArrays({.fuse = options.fuse}));
  functions.addPass(createSimplify());
  functions.addPass(createFuseByShape({.fuse = options.fuse}));
  // Guards stay until now, so that fusion moves no read past one.
  functions.addPass(createSimplify({.checked = options.checked}));
  functions.addPass(createLimitContraction());
}

void accel::addBufferPasses(OpPassManager &pm, const CompileOptions &options) {
  OpPassManager &functions = pm.nest<func::FuncOp>();
  if (!options.layouts.empty()) {
    functions.addPass(createReadStrided({llvm::to_vector(options.layouts)}));
    functions.addPass(createSimplify());
  }
  // A GPU adds in trees, where a CPU's thread adds long runs of elements.
  functions.addPass(
      createWidenSums({.toDouble = options.target == Target::Cpu}));
  functions.addPass(createFlattenKernels());
  functions.addPass(createSimplify());
  functions.addPass(createAssignBuffers());
}

void accel::addBackEndPasses(OpPassManager &pm, const CompileOptions &options) {
  if (options.target == Target::Cpu)
    pm.addPass(createConvertAccToCPU({.tuning = options.tuning}));
  else
    pm.addPass(createConvertAccToGPU({.tuning = options.tuning}));
}

void accel::addLLVMPasses(OpPassManager &pm, const CompileOptions &options) {
  if (options.target == Target::Simulator)
    pm.addPass(createSimulateGPU());
  pm.addPass(createSCFToControlFlowPass({.allowPatternRollback = false}));
  pm.addPass(createLowerToLLVM());
  pm.addPass(createReconcileUnrealizedCastsPass());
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
      *this, "tuning", llvm::cl::desc("Overrides of the planner's table")};
  ListOption<std::string> layouts{
      *this, "layouts", llvm::cl::desc("The layouts of strided arguments")};
};
} // namespace

/// Registers a pipeline of the first `count` phases.
static void registerPipeline(StringRef name, StringRef description,
                             size_t count, Target target) {
  static constexpr std::array kPhases{addDelayPasses, addFusionPasses,
                                      addBufferPasses, addBackEndPasses,
                                      addLLVMPasses};
  PassPipelineRegistration<PipelineOptions>(
      name, description, [=](OpPassManager &pm, const PipelineOptions &given) {
        CompileOptions options{
            .target = target,
            .checked = given.checked,
            .contract = given.contract,
            .fastMath = given.fastMath,
            .fuse = given.fuse,
            .tuning = given.tuning,
            .layouts = {given.layouts.begin(), given.layouts.end()}};
        // Up to fusion arrays are tensors, which a host's own ops can use.
        bool keepsTensors = count <= 2;
        OpPassManager islands(ModuleOp::getOperationName());
        for (auto addPhase : ArrayRef(kPhases).take_front(count))
          addPhase(keepsTensors ? islands : pm, options);
        if (keepsTensors)
          pm.addPass(createOnIslands(std::move(islands)));
      });
}

void accel::registerAccPasses() {
  registerAccTransformsPasses();
  registerAccCodeGenPasses();
  registerAccImportPasses();
}

void accel::registerAccPipelines() {
  registerPipeline("acc-delay", "Lower to delayed arrays", 1, Target::Cuda);
  registerPipeline("acc-fuse", "Lower to fused kernels", 2, Target::Cuda);
  registerPipeline("acc-to-buffers", "Lower to kernels on buffers", 3,
                   Target::Cuda);
  registerPipeline("acc-to-gpu", "Lower to the gpu dialect", 4, Target::Cuda);
  registerPipeline("acc-to-nvvm", "Lower to the LLVM and NVVM dialects", 5,
                   Target::Cuda);
  registerPipeline("acc-to-cpu", "Lower to the LLVM dialect for the CPU", 5,
                   Target::Cpu);
}
