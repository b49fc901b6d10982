//===- PullBack.td - What differentiation asks of an op ----*- tablegen -*-===//

#ifndef ACC_ARRAY_PULLBACK_TD
#define ACC_ARRAY_PULLBACK_TD

include "mlir/IR/OpBase.td"

def Acc_PullBackOpInterface : OpInterface<"PullBackOpInterface"> {
  let cppNamespace = "::mlir::accel";
  let description = [{
    An op that has a derivative. Forward mode follows from this rule, as its
    transpose.
  }];
  let methods = [
    InterfaceMethod<[{
      Adds to the cotangents of what the op uses, given those of its results. A
      null one is zero.
    }], "void", "pullBack",
    (ins "::mlir::accel::Reverser &":$reverser, "::mlir::ValueRange":$seeds)>
  ];
}

#endif // ACC_ARRAY_PULLBACK_TD
