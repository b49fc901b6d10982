//===- Interfaces.td - What passes ask of a kernel's ops ---*- tablegen -*-===//

#ifndef ACC_KERNEL_INTERFACES_TD
#define ACC_KERNEL_INTERFACES_TD

include "AccDialect/IR/Base.td"

class Acc_KernelInterface<string name> : OpInterface<name> {
  let cppNamespace = "::mlir::accel";
}

def Acc_StageOpInterface : Acc_KernelInterface<"StageOpInterface"> {
  let description = "A loop over an inner axis of a kernel.";
  let methods = [
    InterfaceMethod<"The number of positions.", "::mlir::Value", "getLength">,
    InterfaceMethod<"The function that runs first at each position.",
                    "::mlir::Region &", "getReader">
  ];
}

def Acc_RowOpInterface : Acc_KernelInterface<"RowOpInterface"> {
  let description = [{
    Makes a row of results from a whole row of elements. Its operands come from
    outside its kernel, which has no stage beside it.
  }];
  let methods = [
    InterfaceMethod<"The number of elements.", "::mlir::Value", "getLength">,
    InterfaceMethod<"The number of results.", "::mlir::Value", "getCount">,
    InterfaceMethod<"The function from a position to its element.",
                    "::mlir::Region &", "getReader">,
    InterfaceMethod<"The function that takes each result after its number.",
                    "::mlir::Region &", "getWriter">
  ];
}

def Acc_ReducingOpInterface : Acc_KernelInterface<"ReducingOpInterface"> {
  let description = "Combines the tuples that a function of the position yields.";
  let methods = [
    InterfaceMethod<"That function.", "::mlir::Region &", "getReader">,
    InterfaceMethod<"The operator.", "::mlir::Region &", "getCombiner">,
    InterfaceMethod<"Whether one of its regions is a function of two tuples.",
                    "bool", "isOperator", (ins "::mlir::Region *":$region),
                    "", "return region == &$_op.getCombiner();">
  ];
}

def Acc_AccessOpInterface : Acc_KernelInterface<"AccessOpInterface"> {
  let description = "Reads or writes one element at an offset.";
  let methods = [
    InterfaceMethod<"The array, or the handle on a destination.",
                    "::mlir::OpOperand &", "getArrayMutable">,
    InterfaceMethod<"The offset.", "::mlir::OpOperand &", "getOffsetMutable">,
    InterfaceMethod<"What is read or written.", "::mlir::Value", "getElement">
  ];
  let extraClassDeclaration = [{
    ::mlir::Value getArray() { return getArrayMutable().get(); }
    ::mlir::Value getOffset() { return getOffsetMutable().get(); }
    ::mlir::Type getElementType() { return getElement().getType(); }
  }];
}

#endif // ACC_KERNEL_INTERFACES_TD
