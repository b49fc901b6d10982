//===- KernelOps.td - Delayed arrays and kernels -----------*- tablegen -*-===//
//
// The compiler makes these ops from the ones that users write. They check
// nothing at run time: what can fail has become `acc.assert` or `acc.guard`.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_KERNEL_OPS_TD
#define ACC_KERNEL_OPS_TD

include "AccDialect/IR/Array/ScalarOps.td"
include "AccDialect/IR/Kernel/Interfaces.td"

def Acc_DelayOp : Acc_Op<"delay", [NoMemoryEffect]> {
  let summary = "An array as its extents and a function from index to element";
  let description = [{
    Fusion either copies the function to where the array is read, or stores the
    array with a kernel. A fold is a delayed array too, whose function holds an
    `acc.kernel.fold`.
  }];
  let arguments = (ins Variadic<Index>:$extents);
  let results = (outs Variadic<Acc_Array>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    ` ` `[` $extents `]` attr-dict `->` type($results) `` custom<Function>($body)
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
}

def Acc_KernelOp : Acc_Op<"kernel", [AttrSizedOperandSegments, NoMemoryEffect]> {
  let summary = "One pass over data";
  let description = [{
    Runs its body for each index of the outer axes, called a row, in any order.
    The body gets the index and a handle on each destination; the results are
    the destinations with the body's writes applied.

    The body is scalar code and stages: `acc.kernel.map`, `acc.kernel.fold` and
    `acc.kernel.scan`, each a loop over an inner axis. Threads share the stages
    that stand directly in the body, or in an `acc.kernel.loop` there, and whose
    lengths come from outside the kernel. Any other stage runs in one thread.
  }];
  let arguments = (ins Variadic<Index>:$extents,
                       Variadic<Acc_Array>:$destinations);
  let results = (outs Variadic<Acc_Array>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = [{
    ` ` `[` $extents `]` `into` `(` $destinations `:` type($destinations) `)`
    attr-dict `` custom<SameTypes>(ref(type($destinations)), type($results))
    `` custom<Function>($body)
  }];
  let hasVerifier = 1;
  let hasCanonicalizeMethod = 1;
  let extraClassDeclaration = [{
    Block::BlockArgListType getIndices() {
      return getBody().getArguments().take_front(getExtents().size());
    }
    Block::BlockArgListType getOuts() {
      return getBody().getArguments().drop_front(getExtents().size());
    }
    bool hasShifts();
  }];
}

//===----------------------------------------------------------------------===//
// Stages
//===----------------------------------------------------------------------===//

class Acc_StageOp<string mnemonic, list<Trait> traits = []>
    : Acc_Op<"kernel." # mnemonic,
             traits # [Acc_StageOpInterface, RecursiveMemoryEffects]> {
  let hasVerifier = 1;
}

class Acc_PlainStageOp<string mnemonic> : Acc_StageOp<mnemonic> {
  let arguments = (ins Index:$length);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat =
    "` ` `[` $length `]` attr-dict `` custom<Function>($body)";
  let extraClassDeclaration = "Region &getReader() { return getBody(); }";
}

def Acc_MapStageOp : Acc_PlainStageOp<"map"> {
  let summary = "Runs a body at each position of an inner axis, in any order";
}

def Acc_LoopStageOp : Acc_PlainStageOp<"loop"> {
  let summary = "Runs a body of stages several times, in order";
}

def Acc_FoldStageOp : Acc_StageOp<"fold", [Acc_ReducingOpInterface]> {
  let summary = "Combines what a reader yields along an inner axis";
  let description = [{
    The reader runs once at each position, and may also write. Without `init`
    the length is not zero.
  }];
  let arguments = (ins Index:$length, Variadic<Acc_Element>:$init,
                       UnitAttr:$commutative);
  let results = (outs Variadic<Acc_Element>:$results);
  let regions = (region SizedRegion<1>:$reader, SizedRegion<1>:$combiner);
  let assemblyFormat = [{
    ` ` `[` $length `]` (`init` `(` $init^ `:` type($init) `)`)? attr-dict
    `->` type($results) `read` `` custom<Function>($reader)
    `combine` `` custom<Function>($combiner)
  }];
  let hasCanonicalizeMethod = 1;
}

def Acc_ScanStageOp : Acc_StageOp<"scan", [Acc_ReducingOpInterface]> {
  let summary = "Hands the running totals of a reader to a writer";
  let description = [{
    The reader yields an element, then any values to pass on to the writer; it
    may run more than once at a position. The writer gets the position, the
    totals before and after the element, and the values passed on. Without
    `init`, the total before position 0 is unspecified. With it, the results are
    the total of the whole axis.

    With a `reduce` region, the writer yields a tuple, and the results are
    instead the fold of those; they are unspecified if the length is zero.
  }];
  let arguments = (ins Index:$length, Variadic<Acc_Element>:$init);
  let results = (outs Variadic<Acc_Element>:$results);
  let regions = (region SizedRegion<1>:$reader, SizedRegion<1>:$combiner,
                        SizedRegion<1>:$writer, MaxSizedRegion<1>:$reducer);
  let assemblyFormat = [{
    ` ` `[` $length `]` (`init` `(` $init^ `:` type($init) `)`)? attr-dict
    (`->` type($results)^)? `read` `` custom<Function>($reader)
    `combine` `` custom<Function>($combiner)
    `write` `` custom<Function>($writer)
    (`reduce` `` custom<Function>($reducer)^)?
  }];
  let extraClassDeclaration = [{
    unsigned getNumFields() { return getCombiner().getNumArguments() / 2; }
    bool isOperator(Region *region) {
      return region == &getCombiner() || region == &getReducer();
    }
    bool isReducing() { return !getReducer().empty(); }
    /// Whether anything uses the total of the whole axis.
    bool needsTotal() { return !isReducing() && !(*this)->use_empty(); }
  }];
}

class Acc_RowOp<string mnemonic, list<Trait> traits = []>
    : Acc_Op<"kernel." # mnemonic, traits # [
        Acc_RowOpInterface, RecursiveMemoryEffects, HasParent<"KernelOp">]> {
  let arguments = (ins Index:$length, Index:$count);
  let hasVerifier = 1;
}

def Acc_SegmentsOp : Acc_RowOp<"segments", [Acc_ReducingOpInterface]> {
  let summary = "Folds each of `count` segments of an inner axis";
  let description = [{
    `boundary` gives where each segment starts, and for `count` where the last
    ends. The writer gets a segment, whether it has any
    elements, and their total. It runs for each segment even if the boundaries
    decrease or lie outside the axis, so that it can check them.

    The reader may also run where there is no segment. Both operands come from
    outside the kernel, which has no stages beside this op.
  }];
  let regions = (region SizedRegion<1>:$reader, SizedRegion<1>:$combiner,
                        SizedRegion<1>:$writer, SizedRegion<1>:$boundary);
  let assemblyFormat = [{
    $count `in` ` ` `[` $length `]` attr-dict
    `read` `` custom<Function>($reader) `combine` `` custom<Function>($combiner)
    `write` `` custom<Function>($writer)
    `boundary` `` custom<Function>($boundary)
  }];
}

def Acc_SortStageOp : Acc_RowOp<"sort"> {
  let summary = "Hands the `count` least elements of an inner axis to a writer";
  let description = [{
    `key` makes unsigned integers of 8 to 64 bits from an element, the most
    significant first. Elements with equal keys keep their order. The writer gets
    a rank and the element that has it.

    The reader may run several times at a position. Both operands come from
    outside the kernel, which has no stages beside this op.
  }];
  let regions = (region SizedRegion<1>:$reader, SizedRegion<1>:$key,
                        SizedRegion<1>:$writer);
  let assemblyFormat = [{
    $count `in` ` ` `[` $length `]` attr-dict
    `read` `` custom<Function>($reader) `key` `` custom<Function>($key)
    `write` `` custom<Function>($writer)
  }];
}

//===----------------------------------------------------------------------===//
// Accesses
//===----------------------------------------------------------------------===//

def Acc_LinearizeOp : Acc_Op<"linearize", [Pure, SameVariadicOperandSize]> {
  let summary = "The row-major offset of an index that is in bounds";
  let arguments = (ins Variadic<Index>:$indices, Variadic<Index>:$extents);
  let results = (outs Index:$offset);
  let assemblyFormat = "` ` `[` $indices `]` `by` ` ` `[` $extents `]` attr-dict";
  let hasFolder = 1;
}

def Acc_DelinearizeOp : Acc_Op<"delinearize", [NoMemoryEffect]> {
  let summary = "The index at a row-major offset that is in bounds";
  let arguments = (ins Index:$offset, Variadic<Index>:$extents);
  let results = (outs Variadic<Index>:$indices);
  let assemblyFormat = [{
    $offset `by` ` ` `[` $extents `]` attr-dict `:` type($indices)
  }];
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Acc_NeighbourOp : Acc_Op<"neighbour", [NoMemoryEffect]> {
  let summary = "The index that stands for `index + distance` on an axis";
  let description = [{
    The index is within the extent, and so is the result.
  }];
  let arguments = (ins Index:$index, SI64Attr:$distance, Index:$extent,
                       Acc_Edge:$edge);
  let results = (outs Index:$result);
  let assemblyFormat = "$edge $index `by` $distance `in` $extent attr-dict";
}

def Acc_ReadOp : Acc_Op<"read", [
    Acc_AccessOpInterface, NoMemoryEffect, Acc_ElementOf<"array", "result">]> {
  let summary = "Reads an array at an offset that is in bounds";
  let arguments = (ins Acc_Array:$array, Index:$offset);
  let results = (outs Acc_Element:$result);
  let assemblyFormat = "$array `[` $offset `]` attr-dict `:` type($array)";
  let hasFolder = 1;
  let extraClassDeclaration = "Value getElement() { return getResult(); }";
}

class Acc_Within<int low, int high> : AttrConstraint<
    And<[CPred<"::llvm::cast<::mlir::IntegerAttr>($_self).getSInt() >= " # low>,
         CPred<"::llvm::cast<::mlir::IntegerAttr>($_self).getSInt() <= " # high>]>,
    "from " # low # " to " # high>;

def Acc_ShiftOp : Acc_Op<"shift", [NoMemoryEffect, SameOperandsAndResultType,
                                   HasParent<"KernelOp">]> {
  let summary = "What a value is in a neighbouring row of the kernel";
  let description = [{
    That row has the index that `acc.neighbour` gives on one axis. Shifts let a
    kernel of 1 to 3 axes run several stencil steps in one pass. Each of its
    extents is at most 2^30.
  }];
  let arguments = (ins Acc_Element:$value,
      ConfinedAttr<SI64Attr, [Acc_Within<-8, 8>]>:$distance,
      ConfinedAttr<I32Attr, [IntNonNegative]>:$axis, Acc_Edge:$edge);
  let results = (outs Acc_Element:$result);
  let assemblyFormat =
    "$edge $value `by` $distance `along` $axis attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Acc_OutHoldsValue : TypesMatchWith<
    "destination holds the value's type", "value", "out",
    "::mlir::accel::OutType::get($_ctxt, $_self)">;

class Acc_OutAccessOp<string mnemonic>
    : Acc_Op<mnemonic, [Acc_AccessOpInterface, Acc_OutHoldsValue]> {
  let extraClassDeclaration = [{
    OpOperand &getArrayMutable() { return getOutMutable(); }
    Value getElement() { return getValue(); }
  }];
}

def Acc_ReloadOp : Acc_OutAccessOp<"reload"> {
  let summary = "Reads what the row has written";
  let description = [{
    Gives the destination's element, or what has since been written there. No other
    row may write it, and no other position of a stage.
  }];
  let arguments = (ins Arg<Acc_Out, "", [MemRead]>:$out, Index:$offset);
  let results = (outs Acc_Element:$value);
  let assemblyFormat = "$out `[` $offset `]` attr-dict `:` type($value)";
}

def Acc_WriteOp : Acc_OutAccessOp<"write"> {
  let summary = "Writes an element that no other row writes";
  let arguments = (ins Acc_Element:$value, Arg<Acc_Out, "", [MemWrite]>:$out,
                       Index:$offset);
  let assemblyFormat = "$value `,` $out `[` $offset `]` attr-dict `:` type($value)";
}

def Acc_UpdateOp : Acc_Op<"update", [SameVariadicOperandSize]> {
  let summary = "Combines a tuple into an element, atomically";
  let description = [{
    Does nothing unless the condition holds. The combiner and `{unique}` are
    those of `acc.permute`.
  }];
  let arguments = (ins Variadic<Acc_Element>:$values,
                       Arg<Variadic<Acc_Out>, "", [MemRead, MemWrite]>:$outs,
                       Index:$offset, I1:$condition, UnitAttr:$unique);
  let regions = (region MaxSizedRegion<1>:$combiner);
  let assemblyFormat = [{
    $values `into` $outs `[` $offset `]` `if` $condition attr-dict
    `:` type($values) `into` type($outs)
    (`combine` `` custom<Function>($combiner)^)?
  }];
  let hasVerifier = 1;
}

#endif // ACC_KERNEL_OPS_TD
