//===- Passes.td - From kernels to the LLVM dialect --------*- tablegen -*-===//

#ifndef ACC_CODEGEN_PASSES_TD
#define ACC_CODEGEN_PASSES_TD

include "mlir/Pass/PassBase.td"

class Acc_BackEnd<string name, list<Option> further = []>
    : Pass<name, "::mlir::ModuleOp"> {
  let description = [{
    Expects flat kernels and assigned buffers. Each public function becomes a
    host function that calls the runtime, and the tables that it refers to
    become attributes of the module.
  }];
  let options = [
    Option<"tuning", "tuning", "std::string", "",
           "Overrides of the planner's table, as name=value,name=value">
  ] # further;
}

def ConvertAccToGPU : Acc_BackEnd<"convert-acc-to-gpu", [
  Option<"only", "only", "int32_t", "-1",
         "If not negative, the number of the one variant that gets a module">
]> {
  let summary = "Instantiate a GPU skeleton for each variant of each kernel";
}

def ConvertAccToCPU : Acc_BackEnd<"convert-acc-to-cpu"> {
  let summary = "Turn each kernel into tasks for the thread pool";
}

def SimulateGPU : Pass<"acc-simulate-gpu", "::mlir::ModuleOp"> {
  let summary = "Turn GPU kernels into host functions that call the simulator";
}

def LowerToLLVM : Pass<"acc-lower-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Lower unstructured code to the LLVM and NVVM dialects";
}

#endif // ACC_CODEGEN_PASSES_TD
