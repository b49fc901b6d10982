//===- FunctionOps.td - Derivatives and batches of functions *- tablegen -*-===//

#ifndef ACC_FUNCTION_OPS_TD
#define ACC_FUNCTION_OPS_TD

include "AccDialect/IR/Base.td"

// Its function may hold whatever could stand in the op's own place.
class Acc_FunctionOp<string mnemonic, list<Trait> traits = []>
    : Acc_UserOp<mnemonic, traits # [RecursiveMemoryEffects]> {
  let results = (outs Variadic<Acc_Value>:$results);
  let regions = (region SizedRegion<1>:$body);
  let hasVerifier = 1;
}

class Acc_DerivativeOp<string mnemonic, string clause>
    : Acc_FunctionOp<mnemonic, [AttrSizedOperandSegments]> {
  let form = "%inputs " # clause # "(%values : types) " # signature # " "
    # elementFunction;
  let arguments = (ins Variadic<Acc_Value>:$inputs, Variadic<Acc_Value>:$seeds);
  let assemblyFormat = "$inputs `" # clause # [{` `(` $seeds `:` type($seeds) `)`
    attr-dict `:` type($inputs) `->` type($results) `` custom<Function>($body)
  }];
}

def Acc_VjpOp : Acc_DerivativeOp<"vjp", "cotangents"> {
  let summary = "Runs a function, and pulls cotangents back through it";
  let description = [{
    The inputs are floats or arrays of floats, and the function takes them. The
    cotangents are those of its first results. The op gives all the function's
    results, and then a cotangent for each input. Values that the function
    captures count as constants. See [the rules](gradients.md#rules).

    ```mlir
    %squares, %slopes = acc.vjp %xs cotangents(%ys : tensor<?xf32>)
      : tensor<?xf32> -> tensor<?xf32>, tensor<?xf32> (%a: tensor<?xf32>) {
        %b = acc.map %a : tensor<?xf32> -> tensor<?xf32> (%x: f32) {
          %p = arith.mulf %x, %x : f32
          acc.yield %p : f32
        }
        acc.yield %b : tensor<?xf32>
      }
    ```
  }];
}

def Acc_JvpOp : Acc_DerivativeOp<"jvp", "tangents"> {
  let summary = "Runs a function, and pushes tangents through it";
  let description = [{
    There is a tangent for each input. The op gives all the function's results,
    and then a tangent for each of them that is a float or an array of floats.

    ```mlir
    %sine, %cosine = acc.jvp %zero tangents(%zero : f32) : f32 -> f32, f32 (%x: f32) {
      %s = math.sin %x : f32
      acc.yield %s : f32
    }
    ```
  }];
}

def Acc_CustomVjpOp : Acc_FunctionOp<"custom_vjp", [AttrSizedOperandSegments]> {
  let summary = "Gives values a derivative of the user's own";
  let form = "%outputs of(%inputs : types) " # signature # " " # elementFunction;
  let description = [{
    Returns the outputs, which were computed from the inputs. All are floats or
    arrays of floats. The function takes a cotangent for each output, and gives
    one for each input. It captures whatever else it needs.

    ```mlir
    %floor = math.floor %zero : f32
    %through = acc.custom_vjp %floor of(%zero : f32) : f32 -> f32 (%g: f32) {
      acc.yield %g : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Acc_Value>:$outputs, Variadic<Acc_Value>:$inputs);
  let assemblyFormat = [{
    $outputs `of` `(` $inputs `:` type($inputs) `)` attr-dict
    `:` type($outputs) `->` type($results) `` custom<Function>($body)
  }];
}

def Acc_StopGradientOp : Acc_UserOp<"stop_gradient", [Pure, SameOperandsAndResultType]> {
  let summary = "Returns a value, as a constant to any derivative";
  let form = "%operand : type";
  let description = [{
    ```mlir
    %fixed = acc.stop_gradient %xs : tensor<?xf32>
    ```
  }];
  let arguments = (ins Acc_Value:$operand);
  let results = (outs Acc_Value:$result);
  let assemblyFormat = "$operand attr-dict `:` type($result)";
}

def Acc_ReuseOp : Acc_UserOp<"reuse", [Acc_Collective, SameTypeOperands]> {
  let summary = "Says that an array is at hand, and need not be computed";
  let form = "%copy for %array : type";
  let description = [{
    The copy must have the array's extents and elements, as if an earlier call had
    kept it. Derivatives still go through the ops that make the array. After that,
    whatever would read the array reads the copy, if that is defined before it.
    See [what is kept](gradients.md#what-is-kept).

    ```mlir
    acc.reuse %xs for %ys : tensor<?xf32>
    ```
  }];
  let arguments = (ins Acc_Array:$copy, Acc_Array:$array);
  let assemblyFormat = "$copy `for` $array attr-dict `:` type($array)";
}

def Acc_VmapOp : Acc_FunctionOp<"vmap"> {
  let summary = "Applies a function of arrays along their first axis";
  let form = "%arrays " # signature # " " # elementFunction;
  let description = [{
    The arrays must have one extent on their first axis. The function takes a
    slice of each, or an element of a vector, and its results are stacked. Their
    extents must not depend on the slice.

    ```mlir
    %sums = acc.vmap %matrix : tensor<?x?xf32> -> tensor<?xf32> (%row: tensor<?xf32>) {
      %sum = acc.fold %row init(%zero) : tensor<?xf32> -> tensor<f32>
        (%a: f32, %b: f32) {
          %s = arith.addf %a, %b : f32
          acc.yield %s : f32
        }
      acc.yield %sum : tensor<f32>
    }
    ```
  }];
  let arguments = (ins Variadic<Acc_Array>:$arrays);
  let assemblyFormat = [{
    $arrays attr-dict `:` type($arrays) `->` type($results)
    `` custom<Function>($body)
  }];
}

#endif // ACC_FUNCTION_OPS_TD
