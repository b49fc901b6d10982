//===- Passes.td - Passes for other compilers --------------*- tablegen -*-===//

#ifndef ACC_IMPORT_PASSES_TD
#define ACC_IMPORT_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertLinalgToAcc : Pass<"convert-linalg-to-acc"> {
  let summary = "Rewrite linalg on tensors, among a host's own ops";
  let description = [{
    Other ops on tensors are converted where they lie among those. A structured
    op that cannot be converted stays, with a remark that says why.
  }];
  let dependentDialects = ["::mlir::accel::AccDialect"];
}

def ImportProgram : Pass<"acc-import", "::mlir::func::FuncOp"> {
  let summary = "Rewrite all that front ends emit, or list what is in the way";
  let dependentDialects = ["::mlir::accel::AccDialect"];
}

def ExpandFunctions : Pass<"acc-expand-functions", "::mlir::func::FuncOp"> {
  let summary = "Replace derivatives and batches of functions by ordinary ops";
  let dependentDialects = ["::mlir::accel::AccDialect"];
}

def OutlinePrograms : Pass<"acc-outline", "::mlir::ModuleOp"> {
  let summary = "Move acc ops out of a host's functions, into programs";
  let description = [{
    Each island of acc ops becomes a public function of the nested module
    `@acc_programs`, which acc can compile as it stands. The host is left with a
    call of a declaration that has the function's name.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect"];
}

def LowerCalls : Pass<"acc-lower-calls", "::mlir::ModuleOp"> {
  let summary = "Turn the calls of outlined programs into calls of libacc";
  let description = [{
    The programs stay in the module as data, and are compiled when first called.
    Their arguments and results pass through `bufferization.to_buffer` and
    `to_tensor`, so this comes before the host's own bufferization.
  }];
  let options = [
    Option<"target", "target", "acc_target", "ACC_TARGET_AUTO", "Where they run", [{
      ::llvm::cl::values(
        clEnumValN(ACC_TARGET_AUTO, "auto", "A GPU if there is one"),
        clEnumValN(ACC_TARGET_CUDA, "cuda", "A GPU"),
        clEnumValN(ACC_TARGET_CPU, "cpu", "The CPU"),
        clEnumValN(ACC_TARGET_SIM, "sim", "The simulator"))
    }]>,
    Option<"checked", "checked", "bool", "true", "Keep the checks in kernels">,
    Option<"contract", "contract", "bool", "false", "Allow fused multiply-add">,
    Option<"fastMath", "fast-math", "bool", "false",
           "Also allow approximate functions and reciprocals">
  ];
}

#endif // ACC_IMPORT_PASSES_TD
