//===- ScalarOps.td - Ops on single elements ---------------*- tablegen -*-===//

#ifndef ACC_SCALAR_OPS_TD
#define ACC_SCALAR_OPS_TD

include "AccDialect/IR/Base.td"

class Acc_ElementOf<string array, string element> : TypesMatchWith<
    element # " has the element type of " # array, array, element,
    "::llvm::cast<::mlir::ShapedType>($_self).getElementType()">;

class Acc_IndexingOp<string mnemonic>
    : Acc_UserOp<mnemonic, [Acc_Delayed, NoMemoryEffect,
                            Acc_ElementOf<"array", "result">]> {
  let arguments = (ins Acc_Array:$array, Variadic<Index>:$listValues,
                       DenseI64ArrayAttr:$list);
  let results = (outs Acc_Element:$result);
  let assemblyFormat =
    "$array `` custom<List>($listValues, $list) attr-dict `:` type($array)";
  let hasVerifier = 1;
}

def Acc_IndexOp : Acc_IndexingOp<"index"> {
  let summary = "Reads one element";
  let form = "%array[indices] : type";
  let description = [{
    An index that is out of bounds is an error, so the read is never moved out
    of a conditional or a loop. Outside a region it brings the element to the
    host, unless only kernels use it. `tensor.extract` means the same.

    ```mlir
    %x = acc.index %matrix[%n, 0] : tensor<?x?xf32>
    ```
  }];
}

def Acc_LinearIndexOp : Acc_IndexingOp<"linear_index"> {
  let summary = "Reads one element by its row-major position";
  let form = "%array[position] : type";
  let description = [{
    Otherwise like `acc.index`.

    ```mlir
    %x = acc.linear_index %matrix[%n] : tensor<?x?xf32>
    ```
  }];
}

class Acc_BinaryOp<string mnemonic, Type type, list<Trait> traits = [Pure]>
    : Acc_UserOp<mnemonic, traits # [SameOperandsAndResultType]> {
  let form = "%lhs, %rhs : type";
  let arguments = (ins type:$lhs, type:$rhs);
  let results = (outs type:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($result)";
}

def Acc_ModOp : Acc_BinaryOp<"mod", Acc_Integer, [NoMemoryEffect]> {
  let summary = "The remainder with the sign of the divisor";
  let description = [{
    The partner of `arith.floordivsi`. A zero divisor is an error.

    ```mlir
    %r = acc.mod %n, %n : index
    ```
  }];
}

def Acc_RotlOp : Acc_BinaryOp<"rotl", Acc_Integer> {
  let summary = "Rotates bits to the left";
  let description = [{
    The count is taken modulo the width.

    ```mlir
    %r = acc.rotl %n, %n : index
    ```
  }];
}

def Acc_RotrOp : Acc_BinaryOp<"rotr", Acc_Integer> {
  let summary = "Rotates bits to the right";
  let description = [{
    The count is taken modulo the width.

    ```mlir
    %r = acc.rotr %n, %n : index
    ```
  }];
}

def Acc_LogBaseOp : Acc_BinaryOp<"log_base", AnyFloat> {
  let summary = "The logarithm of the second operand to the base of the first";
  let description = [{
    `log(rhs) / log(lhs)`.

    ```mlir
    %r = acc.log_base %zero, %zero : f32
    ```
  }];
}

def Acc_SignumOp : Acc_UserOp<"signum", [Pure, SameOperandsAndResultType]> {
  let summary = "The sign: -1, 0 or 1";
  let form = "%operand : type";
  let description = [{
    Integers are signed. NaN and both zeros stay as they are.

    ```mlir
    %s = acc.signum %zero : f32
    ```
  }];
  let arguments = (ins Acc_Element:$operand);
  let results = (outs Acc_Element:$result);
  let assemblyFormat = "$operand attr-dict `:` type($result)";
}

#endif // ACC_SCALAR_OPS_TD
