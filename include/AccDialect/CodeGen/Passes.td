//===- Passes.td - From kernels to the LLVM dialect --------*- tablegen -*-===//

#ifndef ACC_CODEGEN_PASSES_TD
#define ACC_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar tuningOption = Option<"tuning", "tuning", "std::string", "",
    "Overrides of the skeletons' tunings, as name=value,name=value">;

def PlanKernels : Pass<"acc-plan-kernels", "::mlir::ModuleOp"> {
  let summary = "Write the ways to run each kernel into it";
  let description = [{
    Expects flat kernels and assigned buffers. Each skeleton that matches a
    kernel adds `acc.variant` ops to it, and their conditions ahead of it.
  }];
  let options = [
    Option<"target", "target", "std::string", [{"sm_90"}], "cpu, or a GPU">,
    tuningOption
  ];
  let dependentDialects = ["::mlir::accel::AccDialect"];
}

def BindExtents : Pass<"acc-bind-extents", "::mlir::func::FuncOp"> {
  let summary = "Specialise a planned function for its arguments' acc.extents";
  let description = [{
    Its caller must then check that the arguments have those extents, as it does
    for the extents in their types.
  }];
  let dependentDialects = ["::mlir::accel::AccDialect"];
}

class Acc_BackEnd<string name, list<Option> further = []>
    : Pass<name, "::mlir::ModuleOp"> {
  let description = [{
    Expects planned kernels. Each public function becomes a host function that
    calls the runtime, and the tables that it refers to become attributes of the
    module.
  }];
  let options = [
    tuningOption,
    Option<"hostOnly", "host-only", "bool", "false",
           "Emit the launches, and leave the kernels to acc-emit-variant">
  ] # further;
}

defvar chipOption = Option<"chip", "chip", "std::string", [{"sm_90"}],
                           "The GPU that was planned for">;

def ConvertAccToGPU : Acc_BackEnd<"convert-acc-to-gpu", [chipOption]> {
  let summary = "Emit a GPU module for each variant of each kernel";
}

def EmitVariant : Pass<"acc-emit-variant", "::mlir::ModuleOp"> {
  let summary = "Replace a planned program by one of its GPU modules or tasks";
  let options = [
    Option<"kernel", "kernel", "std::string", "", "Its name">,
    Option<"chip", "chip", "std::string", [{"sm_90"}],
           "The GPU that was planned for, or cpu">,
    tuningOption
  ];
}

def ConvertAccToCPU : Acc_BackEnd<"convert-acc-to-cpu"> {
  let summary = "Emit tasks for the thread pool for each variant of each kernel";
}

def ConvertAccToUpstream : Pass<"convert-acc-to-upstream", "::mlir::func::FuncOp"> {
  let summary = "Rewrite delayed arrays and kernels to linalg and scf on tensors";
  let description = [{
    Expects arrays that have not been fused. Each check becomes a `cf.assert`.
  }];
}

def SimulateGPU : Pass<"acc-simulate-gpu", "::mlir::ModuleOp"> {
  let summary = "Turn GPU kernels into host functions that call the simulator";
}

def LowerToLLVM : Pass<"acc-lower-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lower unstructured code to the LLVM and NVVM dialects";
}

#endif // ACC_CODEGEN_PASSES_TD
