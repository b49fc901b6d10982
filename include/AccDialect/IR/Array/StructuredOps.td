//===- StructuredOps.td - Ops with a known access pattern --*- tablegen -*-===//

#ifndef ACC_STRUCTURED_OPS_TD
#define ACC_STRUCTURED_OPS_TD

include "AccDialect/IR/Array/ProducerOps.td"

def Acc_TransposeOp : Acc_ArrayOp<"transpose"> {
  let summary = "Reorders the axes of an array";
  let form = "%arrays [axes] " # signature;
  let description = [{
    The list names each axis of the source once. Axis k of the result is the
    axis that entry k names.

    ```mlir
    %columns = acc.transpose %matrix [1, 0] : tensor<?x?xf32> -> tensor<?x?xf32>
    ```
  }];
  let arguments = (ins Variadic<Acc_Array>:$arrays, DenseI64ArrayAttr:$axes);
  let assemblyFormat =
    "$arrays $axes attr-dict `:` type($arrays) `->` type($results)";
}

def Acc_BroadcastOp : Acc_RearrangingOp<"broadcast"> {
  let summary = "Stretches an array to other extents";
  let form = "%arrays [extents] " # signature;
  let description = [{
    As NumPy's `broadcast_to`. The list has the extents of the result, whose last
    axes are those of the source. Each extent of the source must equal the
    result's or be 1. Which of the two holds
    [need not be known](language.md#broadcasting) until the program runs.

    ```mlir
    %rows = acc.broadcast %xs [4, %n] : tensor<?xf32> -> tensor<4x?xf32>
    ```
  }];
}

def Acc_BroadcastExtentOp : Acc_UserOp<"broadcast_extent", [
    Acc_Collective, Acc_Delayed, NoMemoryEffect]> {
  let summary = "The extent that two extents broadcast to";
  let form = "%lhs, %rhs";
  let description = [{
    If one operand is 1, the result is the other. Otherwise they must be equal.

    ```mlir
    %first = arith.constant 0 : index
    %length = tensor.dim %xs, %first : tensor<?xf32>
    %common = acc.broadcast_extent %length, %n
    %stretched = acc.broadcast %xs [%common] : tensor<?xf32> -> tensor<?xf32>
    ```
  }];
  let arguments = (ins Index:$lhs, Index:$rhs);
  let results = (outs Index:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict";
  let hasFolder = 1;
}

def Acc_StretchOp : Acc_Op<"stretch", [
    AttrSizedOperandSegments, Acc_Collective, NoMemoryEffect]> {
  let summary = "A broadcast whose extents have been checked";
  let description = [{
    `from` has the extents of the arrays, and `to` those of the results. It waits
    until the compiler knows which axes stretch, or knows that it cannot tell.
    Then it gives way to its operands or to a delayed array.
  }];
  let arguments = (ins Variadic<Acc_Array>:$arrays, Variadic<Index>:$from,
                       Variadic<Index>:$to);
  let results = (outs Variadic<Acc_Array>:$results);
  let assemblyFormat = [{
    $arrays `from` ` ` `[` $from `]` `to` ` ` `[` $to `]` attr-dict
    `:` type($arrays) `->` type($results)
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
  let extraClassDeclaration = [{
    /// The extents of the results on the axes that the arrays have too.
    OperandRange getMatched() { return getTo().take_back(getFrom().size()); }
    /// Whether an axis is known to keep its extent, or known to stretch.
    bool isSettled(unsigned axis);
    /// Replaces the op with what is right whichever axes stretch.
    void expand(RewriterBase &rewriter);
  }];
}

def Acc_ContractOp
    : Acc_ArrayOp<"contract", [AttrSizedOperandSegments, Acc_Operator]> {
  let summary = "Folds a function of several arrays' elements";
  let form = "%array [loops], ... <init(%scalars : types)>? " # withAttributes
    # " " # elementFunction # " combine " # combinerFunction;
  let description = [{
    A nest of loops, as in `einsum`, but with any function and operator.

    1. Each array lists the loop that runs along each of its axes. Loops are
       numbered from 0, and each runs along at least one axis. All axes of one
       loop must have the same extent.
    2. The first loops are the axes of the result. The others are folded, in
       row-major order.
    3. The first function takes an element of each array, and gives one field
       for each result.
    4. `combine`, `init` and the attributes other than `axis` are those of
       `acc.fold`.

    This is the product of two matrices. With `addf` in the first function and
    `minimumf` in the second, it would give shortest paths.

    ```mlir
    %square = acc.contract %matrix [0, 2], %matrix [2, 1] init(%zero : f32)
      : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?x?xf32>
      (%x: f32, %y: f32) {
        %p = arith.mulf %x, %y : f32
        acc.yield %p : f32
      } combine (%a: f32, %b: f32) {
        %s = arith.addf %a, %b : f32
        acc.yield %s : f32
      }
    ```
  }];
  let arguments = (ins
    Variadic<Acc_Array>:$arrays, Variadic<Acc_Element>:$init,
    TypedArrayAttrBase<DenseI64ArrayAttr, "lists of loops">:$loops,
    UnitAttr:$commutative);
  let regions = (region SizedRegion<1>:$body, SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    custom<ArraysWithLoops>($arrays, $loops)
    (`init` `(` $init^ `:` type($init) `)`)? attr-dict
    `:` type($arrays) `->` type($results) `` custom<Function>($body)
    `combine` `` custom<Function>($combiner)
  }];
  let extraClassDeclaration = [{
    /// The loop that runs along each axis of an array.
    ArrayRef<int64_t> getLoopsOf(unsigned array) {
      return cast<DenseI64ArrayAttr>(getLoops()[array]);
    }
  }];
}

def Acc_SortOp : Acc_ArrayOp<"sort", [AttrSizedOperandSegments]> {
  let summary = "Sorts each row along an axis";
  let form = "%arrays by [<ascending | descending> <unsigned>?, ...] "
    # "<first(%count)>? " # withAttributes;
  let description = [{
    1. The first arrays are the keys, the most significant first, and the list
       has an entry for each. Any further arrays move with them.
    2. An entry is `ascending` or `descending`. A key of integers is signed
       unless `unsigned` follows. `false` is less than `true`.
    3. NaN is greater than any number, and the two zeros are equal.
    4. Elements with equal keys keep their order, in either direction.
    5. The attribute `axis` is by default the innermost.
    6. With `first`, each row keeps only so many elements, and the others are
       never sorted. The count must be from 0 to the length of a row.

    ```mlir
    %sorted, %moved = acc.sort %xs, %keys by [descending]
      : tensor<?xf32>, tensor<?xindex> -> tensor<?xf32>, tensor<?xindex>
    ```
  }];
  let arguments = (ins Variadic<Acc_Array>:$arrays, Optional<Index>:$count,
                       DenseBoolArrayAttr:$descending,
                       DenseBoolArrayAttr:$unsignedKeys,
                       OptionalAttr<I64Attr>:$axis);
  let assemblyFormat = [{
    $arrays `by` custom<SortKeys>($descending, $unsignedKeys)
    (`first` `(` $count^ `)`)? attr-dict
    `:` type($arrays) `->` type($results)
  }];
}

def Acc_FftOp : Acc_ArrayOp<"fft"> {
  let summary = "The discrete Fourier transform along an axis";
  let form = "<inverse>? %array length(n) " # withAttributes;
  let description = [{
    `out[k] = Σ x[j] · exp(-2πi · j · k / n)`. The `inverse` has the other sign,
    and neither is scaled. The length is any positive literal, and the axis must
    have that extent. The attribute `axis` is by default the innermost.

    The elements are complex. An array of `f32` or `f64` with a further last axis,
    for the real and the imaginary part, means the same.

    ```mlir
    %waves = acc.map %xs : tensor<?xf32> -> tensor<?xcomplex<f32>> (%x: f32) {
      %z = complex.create %x, %zero : complex<f32>
      acc.yield %z : complex<f32>
    }
    %spectrum = acc.fft %waves length(12)
      : tensor<?xcomplex<f32>> -> tensor<?xcomplex<f32>>
    ```
  }];
  let arguments = (ins Acc_Array:$array, ConfinedAttr<I64Attr, [IntPositive]>:$length,
                       UnitAttr:$inverse, OptionalAttr<I64Attr>:$axis);
  let assemblyFormat = [{
    (`inverse` $inverse^)? $array `length` `(` $length `)` attr-dict
    `:` type($array) `->` type($results)
  }];
  let extraClassDeclaration = [{
    unsigned getTransformedAxis();
  }];
}

#endif // ACC_STRUCTURED_OPS_TD
