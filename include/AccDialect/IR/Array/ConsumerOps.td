//===- ConsumerOps.td - Ops that combine elements ----------*- tablegen -*-===//

#ifndef ACC_CONSUMER_OPS_TD
#define ACC_CONSUMER_OPS_TD

include "AccDialect/IR/Base.td"

// A fold or a scan. `prefix` and `clause` are the syntax around `arrays init`.
class Acc_CombiningOp<string mnemonic, dag extra, string prefix = "",
                      string clause = "">
    : Acc_ArrayOp<mnemonic, [AttrSizedOperandSegments, Acc_Operator]> {
  let arguments = !con(
    (ins Variadic<Acc_Array>:$arrays, Variadic<Acc_Element>:$init), extra,
    (ins UnitAttr:$commutative));
  let regions = (region SizedRegion<1>:$combiner);
  let assemblyFormat = prefix # "$arrays (`init` `(` $init^ `)`)?" # clause # [{
    attr-dict `:` type($arrays) `->` type($results)
    `` custom<InitTypes>(ref(type($arrays)), ref($init), type($init))
    `` custom<Function>($combiner)
  }];
}

defvar axisArguments = (ins OptionalAttr<I64Attr>:$axis);
defvar scanArguments = (ins Acc_Direction:$direction, UnitAttr:$exclusive);
defvar scanPrefix = "$direction (`exclusive` $exclusive^)?";
defvar segmentArguments = (ins Acc_Array:$segments, UnitAttr:$byOffsets);
defvar segmentClause = [{
  (`offsets` $byOffsets^) : (`lengths`)? `` `(` $segments `:` type($segments) `)`
}];

def Acc_FoldOp : Acc_CombiningOp<"fold", axisArguments> {
  let summary = "Reduces an array along an axis";
  let form = "%arrays <init(%scalars)>? " # withAttributes # " "
    # combinerFunction;
  let description = [{
    Gives `init ⊕ x0 ⊕ x1 ⊕ …` for each row along `axis`, by default the
    innermost. The combiner takes all left fields, then all right fields.

    1. Threads share a row if the operator is associative. The compiler
       [probes](language.md#operators) it, unless `{associative}` promises so.
       Any other operator runs from left to right, as does one with
       `{in_order}`. It need not be commutative: that is detected, or promised
       by `{commutative}`.
    2. `init` need not be neutral, and enters once for each row. Without it, an
       empty row is an error.
    3. The operator only sees real elements and their combinations.
    4. One program gives the same bits on every run on one device and shape.

    | Attribute | Meaning |
    | --- | --- |
    | `axis = 0` | The axis to fold, counted from the outermost. |
    | `associative` | Promises that the operator can be regrouped. |
    | `commutative` | Promises that its operands can be swapped. |
    | `in_order` | Runs the plain loop. |

    ```mlir
    %sum = acc.fold %xs init(%zero) : tensor<?xf32> -> tensor<f32>
      (%a: f32, %b: f32) {
        %s = arith.addf %a, %b : f32
        acc.yield %s : f32
      }
    ```

    This folds a tuple down the columns of a matrix, for the least and the
    greatest element of each.

    ```mlir
    %least, %greatest = acc.fold %matrix, %matrix {axis = 0}
      : tensor<?x?xf32>, tensor<?x?xf32> -> tensor<?xf32>, tensor<?xf32>
      (%low_a: f32, %high_a: f32, %low_b: f32, %high_b: f32) {
        %low = arith.minimumf %low_a, %low_b : f32
        %high = arith.maximumf %high_a, %high_b : f32
        acc.yield %low, %high : f32, f32
      }
    ```
  }];
}

def Acc_ScanOp
    : Acc_CombiningOp<"scan", !con(scanArguments, axisArguments), scanPrefix> {
  let summary = "Gives the running totals along an axis";
  let form = "<left | right> <exclusive>? %arrays <init(%scalars)>? "
    # withAttributes # " " # combinerFunction;
  let description = [{
    The rules and attributes are those of `acc.fold`. Operands keep array order in
    a right scan too, where `init` enters on the right. With `+`, `init` 10 and
    `[1,2,3]`:

    | Form | Result | On `[]` |
    | --- | --- | --- |
    | `left %a` | `[1,3,6]` | `[]` |
    | `left %a init(%z)` | `[10,11,13,16]` | `[10]` |
    | `left exclusive %a init(%z)` | `[10,11,13]` and 16 | `[]` and 10 |
    | `right %a` | `[6,5,3]` | `[]` |
    | `right %a init(%z)` | `[16,15,13,10]` | `[10]` |
    | `right exclusive %a init(%z)` | `[15,13,10]` and 16 | `[]` and 10 |

    The exclusive form returns all scanned fields, then all totals.

    ```mlir
    %before, %total = acc.scan left exclusive %xs init(%zero)
      : tensor<?xf32> -> tensor<?xf32>, tensor<f32>
      (%a: f32, %b: f32) {
        %s = arith.addf %a, %b : f32
        acc.yield %s : f32
      }
    ```
  }];
  // Its totals have other extents, so it reifies its shapes itself.
  let extraClassDefinition = "";
}

// Its axis is a discardable attribute, as a property would change its bytecode.
class Acc_SegmentedOp<string mnemonic, dag extra, string prefix = "">
    : Acc_CombiningOp<mnemonic, !con(extra, segmentArguments), prefix,
                      segmentClause> {
  let extraClassDeclaration = [{
    IntegerAttr getAxisAttr() { return (*this)->getAttrOfType<IntegerAttr>("axis"); }
    std::optional<uint64_t> getAxis() {
      IntegerAttr axis = getAxisAttr();
      return axis ? std::optional(axis.getValue().getZExtValue()) : std::nullopt;
    }
    void setAxis(int64_t axis) {
      (*this)->setAttr("axis", Builder(getContext()).getI64IntegerAttr(axis));
    }
  }];
}

def Acc_FoldSegOp : Acc_SegmentedOp<"fold_seg", (ins)> {
  let summary = "Reduces each segment of an axis";
  let form = "%arrays <init(%scalars)>? <lengths | offsets>(%vector : type) "
    # withAttributes # " " # combinerFunction;
  let description = [{
    The rules of `acc.fold` hold for each segment. Segments are given by a
    vector of k `lengths`, or of k+1 non-decreasing `offsets` in 0..n, of any
    integer type; it is signed unless the op has `{unsigned}`. Elements that no
    segment covers are skipped. With `+`, `init` 10, `[1,2,3,4]` and lengths
    `[1,0,2]` the result is `[11,10,15]`. The other attributes are those of
    `acc.fold`.

    ```mlir
    %sums = acc.fold_seg %xs init(%zero) lengths(%keys : tensor<?xindex>)
      : tensor<?xf32> -> tensor<?xf32>
      (%a: f32, %b: f32) {
        %s = arith.addf %a, %b : f32
        acc.yield %s : f32
      }
    ```
  }];
}

def Acc_ScanSegOp : Acc_SegmentedOp<"scan_seg", scanArguments, scanPrefix> {
  let summary = "Scans each segment of an axis";
  let form = "<left | right> <exclusive>? %arrays <init(%scalars)>? "
    # "<lengths | offsets>(%vector : type) "
    # withAttributes # " " # combinerFunction;
  let description = [{
    Segments and attributes are as for `acc.fold_seg`, and the segments must cover
    the axis. The scan is inclusive, or `exclusive` with an `init`. The result
    has the extents of the operand.

    ```mlir
    %sums = acc.scan_seg left %xs offsets(%keys : tensor<?xindex>)
      : tensor<?xf32> -> tensor<?xf32>
      (%a: f32, %b: f32) {
        %s = arith.addf %a, %b : f32
        acc.yield %s : f32
      }
    ```
  }];
}

def Acc_PermuteOp
    : Acc_ArrayOp<"permute", [AttrSizedOperandSegments, Acc_Operator]> {
  let summary = "Scatters elements into a copy of an array";
  let form = "%arrays into(%defaults : types) " # withAttributes # " target "
    # indexFunction # " <combine (%new: type, ..., %old: type, ...) { ... }>?";
  let description = [{
    `target` maps a source index to an `i1` that says whether to keep the
    element, and its index in the result. `combine` takes all new fields, then
    all old ones. Without it one whole element wins. `{unique}` promises that no
    two elements have one target. Otherwise elements go one by one, in row-major
    order, unless the operator is associative and commutative. As for
    `acc.fold`, that is probed, or promised by `{associative}`.

    Float sums and the winner of an overwrite may vary between runs, and float
    sums may flush subnormals.

    | Attribute | Meaning |
    | --- | --- |
    | `unique` | Promises that no two elements have one target. |
    | `associative` | Promises that the operator can be regrouped and reordered. |
    | `in_order` | Takes the elements one by one. Without `combine`, the last for each target wins, and threads may still share the work. |

    ```mlir
    %sums = acc.permute %xs into(%ys : tensor<?xf32>) : tensor<?xf32> -> tensor<?xf32>
      target (%i: index) {
        %keep = arith.constant true
        %key = acc.index %keys[%i] : tensor<?xindex>
        acc.yield %keep, %key : i1, index
      } combine (%new: f32, %old: f32) {
        %s = arith.addf %new, %old : f32
        acc.yield %s : f32
      }
    ```
  }];
  let arguments = (ins Variadic<Acc_Array>:$arrays,
                       Variadic<Acc_Array>:$defaults, UnitAttr:$unique);
  let regions = (region SizedRegion<1>:$target, MaxSizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $arrays `into` `(` $defaults `:` type($defaults) `)` attr-dict
    `:` type($arrays) `->` type($results)
    `target` `` custom<Function>($target)
    (`combine` `` custom<Function>($combiner)^)?
  }];
}

def Acc_FilterOp : Acc_CollectiveOp<"filter", [Acc_Delayed]> {
  let summary = "Keeps the elements of a vector that pass a test";
  let form = "%arrays " # signature # " " # elementFunction;
  let description = [{
    The elements keep their order.

    ```mlir
    %positive = acc.filter %xs : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
      %keep = arith.cmpf ogt, %x, %zero : f32
      acc.yield %keep : i1
    }
    ```
  }];
  let arguments = (ins Variadic<Acc_Array>:$arrays);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    $arrays attr-dict `:` type($arrays) `->` type($results)
    `` custom<Function>($body)
  }];
}

#endif // ACC_CONSUMER_OPS_TD
