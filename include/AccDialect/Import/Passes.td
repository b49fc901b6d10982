//===- Passes.td - Passes for other compilers --------------*- tablegen -*-===//

#ifndef ACC_IMPORT_PASSES_TD
#define ACC_IMPORT_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertLinalgToAcc : Pass<"convert-linalg-to-acc"> {
  let summary = "Rewrite elementwise and reducing linalg ops on tensors";
  let description = [{
    Any other structured op stays, with a remark that says why.
  }];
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

#endif // ACC_IMPORT_PASSES_TD
