//===- Passes.td - From ops on arrays to kernels -----------*- tablegen -*-===//

#ifndef ACC_TRANSFORMS_PASSES_TD
#define ACC_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

class Acc_Pass<string name, string anchor> : Pass<name, anchor> {
  let dependentDialects = ["::mlir::accel::AccDialect"];
}
class Acc_ModulePass<string name> : Acc_Pass<name, "::mlir::ModuleOp">;
class Acc_FunctionPass<string name> : Acc_Pass<name, "::mlir::func::FuncOp">;

def InlineCalls : Acc_ModulePass<"acc-inline-calls"> {
  let summary = "Inline every call, without folding anything";
  let description = [{
    Turns `acc.foreign` into a choice between the routine and a call of its
    fallback. Reports recursion, and programs past the limits on size and
    nesting. Of the private functions, only declarations and stencils'
    boundaries remain.
  }];
}

def CheckSupported : Acc_FunctionPass<"acc-check-supported"> {
  let summary = "Report ops and types that the back ends cannot compile";
}

def GuardScalars : Acc_FunctionPass<"acc-guard"> {
  let summary = "Give every scalar op a defined result, or a check";
  let description = [{
    Upstream treats division by zero, wide shifts and out-of-range conversions
    as undefined, so this pass must run before anything is folded or hoisted.
  }];
  let options = [
    Option<"contract", "contract", "bool", "false", "Allow fused multiply-add">,
    Option<"fastMath", "fast-math", "bool", "false",
           "Also allow approximate functions and reciprocals">
  ];
}

def ProbeOperators : Acc_FunctionPass<"acc-probe-operators"> {
  let summary = "Mark the ops whose operator is not associative";
  let description = [{
    Tries each operator on small numbers. One that fails is marked `in_order`.
    If it passes on some numbers only, the data choose between the two forms.
  }];
}

def DelayArrays : Acc_ModulePass<"acc-delay-arrays"> {
  let summary = "Rewrite collective ops to delayed arrays and kernels";
  let description = [{
    Producers and folds become `acc.delay`; scans, permutes, filters and
    segmented ops become `acc.kernel`. Size checks become `acc.assert`.
  }];
  let options = [
    Option<"gpu", "gpu", "bool", "false",
           "Use cuFFT where it is installed, and no loop for an overwrite">
  ];
}

def Simplify : Acc_FunctionPass<"acc-simplify"> {
  let summary = "Fold, merge equal ops and extents, and drop proven checks";
  let options = [
    Option<"checked", "checked", "bool", "true",
           "Keep the checks in kernels that cannot be proven">
  ];
}

def ResolveBroadcasts : Acc_FunctionPass<"acc-resolve-broadcasts"> {
  let summary = "Give a function a version in which no extent stretches";
  let description = [{
    Where the arguments tell whether two extents that meet are equal, an `scf.if`
    chooses between a version that requires so and a general one. Every
    `acc.stretch` and `acc.broadcast_extent` that is left then becomes plain
    arithmetic.
  }];
}

def HoistInvariants : Acc_FunctionPass<"acc-hoist-invariants"> {
  let summary = "Move extents and arrays that do not change out of loops";
}

def HoistScalars : Acc_FunctionPass<"acc-hoist-scalars"> {
  let summary = "Compute on the host the arrays that are just its scalars";
}

def SinkScalars : Acc_FunctionPass<"acc-sink-scalars"> {
  let summary = "Keep elements that only kernels use off the host";
}

def DelayInteriors : Acc_FunctionPass<"acc-delay-interiors"> {
  let summary = "Make a delayed array of an update of all but an array's border";
}

def ReadBeforeUpdating : Acc_FunctionPass<"acc-read-before-updating"> {
  let summary = "Finish reading an array before it is updated in place";
  let description = [{
    An update of an array that is still being read has to copy it. So what the
    update takes from that array is stored first.
  }];
}

defvar targetOption =
  Option<"target", "target", "std::string", [{"sm_90"}], "cpu, or a GPU">;

def FuseArrays : Acc_FunctionPass<"acc-fuse-arrays"> {
  let summary = "Decide which arrays are stored, and leave only kernels";
  let options = [
    Option<"fuse", "fuse", "bool", "true", "If false, store every array">,
    targetOption
  ];
}

def FuseByShape : Acc_FunctionPass<"acc-fuse-by-shape"> {
  let summary = "Fuse what pays only for some extents, and keep a way back";
  let description = [{
    Each such kernel stands in the first branch of an `scf.if` on the extents,
    and the second does the same in several passes.
  }];
  let options = [
    Option<"fuse", "fuse", "bool", "true", "If false, only drop the barriers">,
    targetOption
  ];
}

def AddFallbacks : Acc_FunctionPass<"acc-add-fallbacks"> {
  let summary = "Order each kernel's axes, and part its stages where that pays";
  let description = [{
    A kernel with several stages then stands in the first branch of an `scf.if`
    on the extents, and the second runs them one by one.
  }];
  let options = [targetOption];
}

def LimitContraction : Acc_FunctionPass<"acc-limit-contraction"> {
  let summary = "Contract only the products that nothing sees rounded";
}

def ReadStrided : Acc_FunctionPass<"acc-read-strided"> {
  let summary = "Read arguments that are not dense where they lie";
  let description = [{
    A strided argument stays, but only to give its extents. The function gains
    an argument for the span of memory from its lowest element to its highest,
    and then one for each stride that is not known. Reads go to the span, and
    any other use gets a dense copy. So does a read that reshapes permuted axes.

    A layout is `dense`, or the offset of an element in the span, as a sum of
    terms. The axes are named `i` to `p`, and a capital counts from the far end.
    Several letters stand for the row-major offset of those axes. A term may be
    multiplied by a number, or by `s` for a stride that is an argument.

    | View of a dense matrix | Layout |
    | --- | --- |
    | transposed | `ji` |
    | some of its columns | `i*s+j` |
    | every other one of those | `i*s+j*2` |
    | with the order of its rows reversed | `Ij` |
    | one row, or one element, broadcast | `j`, `0` |
  }];
  let options = [
    ListOption<"layouts", "layouts", "std::string",
               "The layouts of the first arguments; the rest are dense">
  ];
}

def WidenSums : Acc_FunctionPass<"acc-widen-sums"> {
  let summary = "Keep the running sums of folds and scans in a wider type";
  let options = [
    Option<"toDouble", "to-double", "bool", "false", "Use f64 rather than f32">
  ];
}

def FlattenKernels : Acc_FunctionPass<"acc-flatten-kernels"> {
  let summary = "Give each kernel one outer axis, and plain index arithmetic";
}

def CheckAhead : Acc_FunctionPass<"acc-check-ahead"> {
  let summary = "Move the checks that a whole row shares to a kernel before it";
  let description = [{
    That kernel has no result, so nothing may simplify the function afterwards.
  }];
  let options = [targetOption];
}

def AssignBuffers : Acc_FunctionPass<"acc-assign-buffers"> {
  let summary = "Count references to arrays, and reuse dead ones";
}

#endif // ACC_TRANSFORMS_PASSES_TD
