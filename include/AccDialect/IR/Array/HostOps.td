//===- HostOps.td - Ops that call out of the program -------*- tablegen -*-===//

#ifndef ACC_HOST_OPS_TD
#define ACC_HOST_OPS_TD

include "AccDialect/IR/Base.td"

def Acc_ForeignOp : Acc_CollectiveOp<"foreign", [
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Calls a native routine, or its fallback";
  let form = "\"routine\" fallback(@function) <%inputs : types>? -> types";
  let description = [{
    If the context that runs the program has a routine of this name, it gets the
    operands' buffers and the stream. Otherwise the fallback runs, a function of
    the same type. Both must be free of side effects.

    ```mlir
    %sorted = acc.foreign "sort" fallback(@slow_sort) %xs : tensor<?xf32> -> tensor<?xf32>
    ```
  }];
  let arguments = (ins StrAttr:$routine, FlatSymbolRefAttr:$fallback,
                       Variadic<Acc_Value>:$inputs);
  let assemblyFormat = [{
    $routine `fallback` `(` $fallback `)` ($inputs^ `:` type($inputs))?
    attr-dict `->` type($results)
  }];
  let hasVerifier = 0;
}

def Acc_TraceOp : Acc_UserOp<"trace", [Acc_Collective]> {
  let summary = "Prints arrays to standard error";
  let form = "\"label\" %arrays : types";
  let description = [{
    Stores the arrays, waits for them, and prints each after the label.

    ```mlir
    acc.trace "inputs" %xs, %ys : tensor<?xf32>, tensor<?xf32>
    ```
  }];
  let arguments = (ins StrAttr:$label, Variadic<Acc_Array>:$arrays);
  let assemblyFormat = "$label $arrays attr-dict `:` type($arrays)";
  let hasVerifier = 1;
}

#endif // ACC_HOST_OPS_TD
