//===- ProducerOps.td - Ops with independent elements ------*- tablegen -*-===//

#ifndef ACC_PRODUCER_OPS_TD
#define ACC_PRODUCER_OPS_TD

include "AccDialect/IR/Base.td"

// An op with a bracketed list, whose entries are values, literals or `all`.
class Acc_ListOp<string mnemonic, list<Trait> traits = []>
    : Acc_ArrayOp<mnemonic, traits> {
  dag listArguments = (ins Variadic<Index>:$listValues, DenseI64ArrayAttr:$list);
}

class Acc_RearrangingOp<string mnemonic>
    : Acc_ListOp<mnemonic, [AttrSizedOperandSegments]> {
  let arguments = !con((ins Variadic<Acc_Array>:$arrays), listArguments);
  string header = [{
    $arrays custom<List>($listValues, $list) attr-dict
    `:` type($arrays) `->` type($results)
  }];
  let assemblyFormat = header;
}

class Acc_ElementwiseOp<string mnemonic> : Acc_ArrayOp<mnemonic> {
  let arguments = (ins Variadic<Acc_Array>:$arrays);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $arrays attr-dict `:` type($arrays) `->` type($results)
    `` custom<Function>($body)
  }];
}

def Acc_GenerateOp : Acc_ListOp<"generate"> {
  let summary = "Builds an array from a function of the index";
  let form = "[extents] -> types " # indexFunction;
  let description = [{
    `out[i, j] = f(i, j)`. With `[]` and `()` the result has rank 0. A negative
    extent is an error.

    ```mlir
    %iota = acc.generate [%n] -> tensor<?xindex> (%i: index) {
      acc.yield %i : index
    }
    ```
  }];
  let arguments = listArguments;
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    custom<List>($listValues, $list) attr-dict `->` type($results)
    `` custom<Function>($body)
  }];
}

def Acc_MapOp : Acc_ElementwiseOp<"map"> {
  let summary = "Applies a function to each element";
  let form = "%arrays " # signature # " " # elementFunction;
  let description = [{
    `out[i] = f(a[i], b[i], …)`. The arrays must have equal extents.

    ```mlir
    %products = acc.map %xs, %ys : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
      (%x: f32, %y: f32) {
        %p = arith.mulf %x, %y : f32
        acc.yield %p : f32
      }
    ```

    For an array of tuples, the function yields several values.

    ```mlir
    %sums, %differences = acc.map %xs, %ys
      : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>, tensor<?xf32>
      (%x: f32, %y: f32) {
        %s = arith.addf %x, %y : f32
        %d = arith.subf %x, %y : f32
        acc.yield %s, %d : f32, f32
      }
    ```
  }];
}

def Acc_ZipWithOp : Acc_ElementwiseOp<"zip_with"> {
  let summary = "Applies a function where all arrays have an element";
  let form = "%arrays " # signature # " " # elementFunction;
  let description = [{
    Like `acc.map`, but each extent of the result is the least of the arrays'.
    Elements pair by index: `[[1,2,3],[4,5,6]] + [[10],[20]] = [[11],[24]]`.

    ```mlir
    %sums = acc.zip_with %xs, %ys : tensor<?xf32>, tensor<?xf32> -> tensor<?xf32>
      (%x: f32, %y: f32) {
        %s = arith.addf %x, %y : f32
        acc.yield %s : f32
      }
    ```
  }];
}

def Acc_BackpermuteOp : Acc_RearrangingOp<"backpermute"> {
  let summary = "Gathers elements";
  let form = "%arrays [extents] " # signature # " " # indexFunction;
  let description = [{
    `out[i] = a[f(i)]`, with the extents given. The function yields one index
    for each axis of the source; one that is out of bounds is an error.

    ```mlir
    %evens = acc.backpermute %xs [%n] : tensor<?xf32> -> tensor<?xf32>
      (%i: index) {
        %twice = arith.addi %i, %i : index
        acc.yield %twice : index
      }
    ```
  }];
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = header # "`` custom<Function>($body)";
}

def Acc_ReplicateOp : Acc_RearrangingOp<"replicate"> {
  let summary = "Repeats an array along new axes";
  let form = "%arrays [<extent | all>, ...] " # signature;
  let description = [{
    The list has an entry for each axis of the result: `all` takes the source's
    next axis, and an extent makes a new one. `[1,2]` with `[2, all]` gives
    `[[1,2],[1,2]]`.

    ```mlir
    %rows = acc.replicate %xs [%n, all] : tensor<?xf32> -> tensor<?x?xf32>
    ```
  }];
}

def Acc_SliceOp : Acc_RearrangingOp<"slice"> {
  let summary = "Fixes some axes of an array";
  let form = "%arrays [<index | all>, ...] " # signature;
  let description = [{
    The list has an entry for each axis of the source: `all` keeps the axis, and
    an index removes it. An index that is out of bounds is an error.

    ```mlir
    %column = acc.slice %matrix [all, %n] : tensor<?x?xf32> -> tensor<?xf32>
    ```
  }];
}

def Acc_ReshapeOp : Acc_RearrangingOp<"reshape"> {
  let summary = "Gives the same elements other extents";
  let form = "%arrays [extents] " # signature;
  let description = [{
    Keeps the row-major order. The number of elements must not change.

    ```mlir
    %pairs = acc.reshape %xs [%n, 2] : tensor<?xf32> -> tensor<?x2xf32>
    ```
  }];
}

def Acc_StencilOp : Acc_ArrayOp<"stencil", [
    AttrSizedOperandSegments,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Applies a function to each element's neighbourhood";
  let form = "%arrays boundary(boundaries) " # signature
    # " (%w: !acc.window<type>, ...) { ... }";
  let description = [{
    The function gets a window on each array, and reads it with `acc.tap`. Each
    extent of the result is the least of the arrays'. There is one boundary for
    each array, or one for all; it says what lies outside that array's extents.

    | Boundary | Outside the array | 3-point sums of `[1,2,3]` |
    | --- | --- | --- |
    | `clamp` | the nearest element | `[4,6,8]` |
    | `mirror` | reflections, with the edge not repeated | `[5,6,7]` |
    | `wrap` | the array again | `[6,6,6]` |
    | `[wrap, clamp]` | one of those three for each axis | |
    | `constant(%c)` | `%c` | `[3,6,5]` for 0 |
    | `function(@f, %captures…)` | `@f(index…, captures…)` | |

    ```mlir
    %slopes = acc.stencil %xs boundary(clamp) : tensor<?xf32> -> tensor<?xf32>
      (%w: !acc.window<f32>) {
        %left = acc.tap %w[-1] : f32
        %right = acc.tap %w[1] : f32
        %slope = arith.subf %right, %left : f32
        acc.yield %slope : f32
      }
    ```
  }];
  let arguments = (ins
    Variadic<Acc_Array>:$arrays,
    VariadicOfVariadic<Acc_Value, "boundarySizes">:$boundaryOperands,
    DenseI32ArrayAttr:$boundarySizes,
    ArrayAttr:$boundaries);
  let regions = (region SizedRegion<1>:$body);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    Boundary getBoundary(unsigned array);
  }];
}

def Acc_TapOp : Acc_UserOp<"tap", [NoMemoryEffect, TypesMatchWith<
    "window holds the result type", "result", "window",
    "::mlir::accel::WindowType::get($_ctxt, $_self)">]> {
  let summary = "Reads a neighbour in a stencil";
  let form = "%window[offsets] : type";
  let description = [{
    Takes a constant offset for each axis, of at most 2^48 either way. See
    `acc.stencil` for an example.
  }];
  let arguments = (ins Acc_Window:$window, DenseI64ArrayAttr:$offsets);
  let results = (outs Acc_Element:$result);
  let assemblyFormat = "$window `` $offsets attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Acc_ComputeOp : Acc_ArrayOp<"compute"> {
  let summary = "Stores an array";
  let form = "%arrays : types";
  let description = [{
    Returns its operands. Nothing fuses across it.

    ```mlir
    %stored = acc.compute %xs : tensor<?xf32>
    ```
  }];
  let arguments = (ins Variadic<Acc_Array>:$arrays);
  let assemblyFormat = [{
    $arrays attr-dict `:` type($arrays)
    `` custom<SameTypes>(ref(type($arrays)), type($results))
  }];
}

#endif // ACC_PRODUCER_OPS_TD
