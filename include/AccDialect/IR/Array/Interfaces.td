//===- Interfaces.td - What passes ask of array ops --------*- tablegen -*-===//

#ifndef ACC_ARRAY_INTERFACES_TD
#define ACC_ARRAY_INTERFACES_TD

include "mlir/IR/OpBase.td"

class Acc_ArrayInterface<string name> : OpInterface<name> {
  let cppNamespace = "::mlir::accel";
}

def Acc_DelayOpInterface : Acc_ArrayInterface<"DelayOpInterface"> {
  let description = "An op that is lowered to delayed arrays and kernels.";
  let methods = [
    InterfaceMethod<[{
      Emits the op's size checks and what replaces its results. An op that gives
      its own results stays.
    }], "::llvm::SmallVector<::mlir::Value>", "delay",
    (ins "::mlir::accel::Delayer &":$e)>
  ];
}

def Acc_ExtentsOpInterface : Acc_ArrayInterface<"ExtentsOpInterface"> {
  let description = "An op whose extents do not depend on any array's elements.";
  let methods = [
    InterfaceMethod<[{
      Emits the extents of the first result. It serves both the lowering and
      shape reification, for which the delayer leaves the checks out.
    }], "::llvm::SmallVector<::mlir::Value>", "inferExtents",
    (ins "::mlir::accel::Delayer &":$e)>
  ];
}

def Acc_OperatorOpInterface : Acc_ArrayInterface<"OperatorOpInterface"> {
  let description = [{
    An op that combines elements with the user's operator. It may carry
    `associative` or `in_order`.
  }];
  let methods = [
    InterfaceMethod<[{
      The loop that gives the op its meaning, or nothing if no two elements meet.
    }], "::std::optional<::mlir::accel::CombiningLoop>", "getCombiningLoop">
  ];
}

#endif // ACC_ARRAY_INTERFACES_TD
