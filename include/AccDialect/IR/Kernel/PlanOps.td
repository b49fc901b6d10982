//===- PlanOps.td - How a kernel is to run -----------------*- tablegen -*-===//

#ifndef ACC_PLAN_OPS_TD
#define ACC_PLAN_OPS_TD

include "AccDialect/IR/Kernel/KernelOps.td"

def Acc_VariantOp : Acc_Op<"variant", [HasParent<"KernelOp">]> {
  let summary = "One way to run a kernel";
  let description = [{
    A planned kernel starts with its variants, and the host runs the first whose
    condition holds. Each has the name of its code, as a profiler shows it, a
    skeleton of the target, and that skeleton's parameters.
  }];
  let arguments = (ins SymbolNameAttr:$label, StrAttr:$skeleton,
                       Optional<I1>:$condition, DictionaryAttr:$parameters);
  let assemblyFormat =
    "$skeleton $parameters (`if` $condition^)? `as` $label attr-dict";
  let hasVerifier = 1;
}

def Acc_DeviceLimit : I32EnumAttr<"DeviceLimit", "a property of a device", [
  I32EnumAttrCase<"Processors", 0, "processors">,
  I32EnumAttrCase<"SharedBytes", 1, "shared_bytes">,
  I32EnumAttrCase<"HasBlas", 2, "has_blas">,
  I32EnumAttrCase<"HasFft", 3, "has_fft">
]> {
  let cppNamespace = "::mlir::accel";
}

def Acc_QueryOp : Acc_Op<"query", [Pure]> {
  let summary = "Asks the device that the program runs on";
  let description = [{
    Gives the number of its `processors`, or the `shared_bytes` that a block can
    have. `has_blas` and `has_fft` are 1 if cuBLAS or cuFFT is installed, and
    else 0.
  }];
  let arguments = (ins Acc_DeviceLimit:$limit);
  let results = (outs Index:$result);
  let assemblyFormat = "$limit attr-dict";
}

def Acc_LibraryFftOp
    : Acc_Op<"library_fft", [NoMemoryEffect, SameOperandsAndResultType]> {
  let summary = "Has cuFFT transform an array along its last axis of points";
  let description = [{
    An axis of the two parts follows that one. The array is not empty, and
    `has_fft` holds. `returned` is as for `acc.alloc`.
  }];
  let arguments = (ins Acc_Array:$array, UnitAttr:$inverse,
                       OptionalAttr<I32Attr>:$returned);
  let results = (outs Acc_Array:$result);
  let assemblyFormat = "$array attr-dict `:` type($array)";
}

def Acc_IsAlignedOp : Acc_Op<"is_aligned", [Pure]> {
  let summary = "Whether an array starts at a multiple of 16 bytes";
  let arguments = (ins Acc_Array:$array);
  let results = (outs I1:$result);
  let assemblyFormat = "$array attr-dict `:` type($array)";
}

def Acc_KnownOp : Acc_Op<"known", [Pure]> {
  let summary = "An index that became known after its kernels were planned";
  let description = [{
    Only the code that is emitted sees it as a constant. So a kernel has the
    same plan, and gives the same bits, as one that takes any extents.
  }];
  let arguments = (ins I64Attr:$value);
  let results = (outs Index:$result);
  let assemblyFormat = "$value attr-dict";
}

#endif // ACC_PLAN_OPS_TD
