//===- BufferOps.td - Arrays in memory ---------------------*- tablegen -*-===//

#ifndef ACC_BUFFER_OPS_TD
#define ACC_BUFFER_OPS_TD

include "AccDialect/IR/Base.td"

def Acc_AllocOp : Acc_Op<"alloc", [AttrSizedOperandSegments, NoMemoryEffect]> {
  let summary = "An array with no contents yet, for a kernel to fill";
  let description = [{
    `reason` says why the array is stored. Buffer assignment adds two hints: a
    dead array whose storage it may `reuse`, and the position at which it is
    `returned`, so that it may live in the caller's buffer.
  }];
  let arguments = (ins Variadic<Index>:$extents, Optional<Acc_Array>:$donor,
                       OptionalAttr<StrAttr>:$reason,
                       OptionalAttr<I32Attr>:$returned);
  let results = (outs Acc_Array:$result);
  let assemblyFormat = [{
    ` ` `[` $extents `]` (`reuse` `(` $donor^ `:` type($donor) `)`)? attr-dict
    `:` type($result)
  }];
  let hasVerifier = 1;
}

def Acc_TruncateOp : Acc_Op<"truncate", [NoMemoryEffect]> {
  let summary = "The first elements of a vector, in the same storage";
  let arguments = (ins Acc_Array:$array, Index:$length);
  let results = (outs Acc_Array:$result);
  let assemblyFormat =
    "$array `to` $length attr-dict `:` type($array) `->` type($result)";
}

def Acc_RetainOp : Acc_Op<"retain"> {
  let summary = "Adds a reference to an array's buffer";
  let arguments = (ins Acc_Array:$array);
  let assemblyFormat = "$array attr-dict `:` type($array)";
}

def Acc_ReleaseOp : Acc_Op<"release"> {
  let summary = "Drops a reference to an array's buffer";
  let arguments = (ins Acc_Array:$array);
  let assemblyFormat = "$array attr-dict `:` type($array)";
}

def Acc_HasRoutineOp : Acc_Op<"has_routine", [Pure]> {
  let summary = "Whether a native routine is registered";
  let arguments = (ins StrAttr:$routine);
  let results = (outs I1:$result);
  let assemblyFormat = "$routine attr-dict";
}

def Acc_CallRoutineOp : Acc_Op<"call_routine", [NoMemoryEffect]> {
  let summary = "Calls a registered native routine";
  let arguments = (ins StrAttr:$routine, Variadic<Acc_Value>:$inputs);
  let results = (outs Variadic<Acc_Array>:$results);
  let assemblyFormat =
    "$routine `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)";
}

#endif // ACC_BUFFER_OPS_TD
