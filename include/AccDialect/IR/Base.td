//===- Base.td - The dialect, its types and op classes -----*- tablegen -*-===//

#ifndef ACC_BASE_TD
#define ACC_BASE_TD

include "AccDialect/IR/Array/Interfaces.td"
include "AccDialect/IR/DialectName.td"
include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Acc_Dialect : Dialect {
  let name = accDialectName;
  let cppNamespace = "::mlir::accel";
  let summary = "Collective operations on immutable arrays";
  let description = [{
    Arrays are immutable row-major tensors of rank 0 to 8. Several arrays given
    to one op are the fields of one array of tuples, and must have equal
    extents. Scalar functions are regions, which may use outer values and
    [ops on arrays](language.md#nested-parallelism).

    Each op's entry starts with its form. There, `<...>?` is optional, `<a | b>`
    is a choice, and a plural such as `%arrays` or `types` is a list with commas.
    An entry of a bracketed list is a literal or a value of type `index`. Each
    region ends in `acc.yield`.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect"
  ];
  let hasConstantMaterializer = 1;
  let hasRegionArgAttrVerify = 1;
  let hasRegionResultAttrVerify = 1;
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    /// Marks an argument or result that files and printing treat as unsigned.
    static std::string getUnsignedAttrName() {
      return (getDialectNamespace() + ".unsigned").str();
    }
    /// Marks an argument or result that was complex, and now has a last axis for
    /// the two parts.
    static std::string getComplexAttrName() {
      return (getDialectNamespace() + ".complex").str();
    }
    /// Gives the extents that an argument will have, with -1 for any. Unlike
    /// those of its type, they have no say in how the function is planned.
    static std::string getExtentsAttrName() {
      return (getDialectNamespace() + ".extents").str();
    }
  }];
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

def Acc_Element : Type<CPred<"::mlir::accel::isElementType($_self)">,
    "i1, i8 to i64, index, f16, bf16, f32, f64, or a complex of f32 or f64">;
def Acc_Integer : AnyTypeOf<[AnySignlessInteger, Index], "integer">;
def Acc_Array : Type<CPred<"::mlir::accel::isArrayType($_self)">,
    "array of rank 0 to 8", "::mlir::RankedTensorType">;
def Acc_Value : AnyTypeOf<[Acc_Array, Acc_Element], "array or scalar">;

class Acc_ElementHandle<string name, string typeMnemonic>
    : TypeDef<Acc_Dialect, name> {
  let mnemonic = typeMnemonic;
  let parameters = (ins "::mlir::Type":$elementType);
  let assemblyFormat = "`<` $elementType `>`";
}

def Acc_Window : Acc_ElementHandle<"Window", "window"> {
  let summary = "the neighbourhood of an element in a stencil";
}

def Acc_Out : Acc_ElementHandle<"Out", "out"> {
  let summary = "an array that a kernel is writing";
}

//===----------------------------------------------------------------------===//
// Attributes
//===----------------------------------------------------------------------===//

def Acc_Direction : I32EnumAttr<"Direction", "the end that a scan starts from", [
  I32EnumAttrCase<"Left", 0, "left">,
  I32EnumAttrCase<"Right", 1, "right">
]> {
  let cppNamespace = "::mlir::accel";
}

def Acc_Edge : I32EnumAttr<"Edge", "what lies past the end of an axis", [
  I32EnumAttrCase<"Clamp", 0, "clamp">,
  I32EnumAttrCase<"Mirror", 1, "mirror">,
  I32EnumAttrCase<"Wrap", 2, "wrap">
]> {
  let cppNamespace = "::mlir::accel";
}

def Acc_Fault : I32EnumAttr<"Fault", "the kind of error that a check reports", [
  I32EnumAttrCase<"Index", 0, "bounds">,
  I32EnumAttrCase<"Size", 1, "size">,
  I32EnumAttrCase<"Division", 2, "division">,
  I32EnumAttrCase<"Overflow", 3, "overflow">
]> {
  let cppNamespace = "::mlir::accel";
}

//===----------------------------------------------------------------------===//
// Op classes
//===----------------------------------------------------------------------===//

class Acc_Op<string mnemonic, list<Trait> traits = []>
    : Op<Acc_Dialect, mnemonic, traits>;

// Marks the ops that users and front ends write. The compiler makes the others.
class Acc_UserFacing<string form> : NativeOpTrait<"UserFacing", [],
    "static constexpr ::llvm::StringLiteral kForm = R\"form(" # form # ")form\";"> {
  let cppNamespace = "::mlir::accel";
}

class Acc_UserOp<string mnemonic, list<Trait> others = []> : Acc_Op<mnemonic> {
  // What follows the op's name, for the manual and for syntax errors.
  string form = ?;
  let traits = others # [Acc_UserFacing<form>];

  // Pieces of forms.
  string signature = ": types -> types";
  string withAttributes = "<{attributes}>? " # signature;
  string elementFunction = "(%x: type, ...) { ... }";
  string indexFunction = "(%i: index, ...) { ... }";
  string combinerFunction = "(%left: type, ..., %right: type, ...) { ... }";
}

defvar Acc_Delayed = DeclareOpInterfaceMethods<Acc_DelayOpInterface>;
defvar Acc_Operator = DeclareOpInterfaceMethods<Acc_OperatorOpInterface>;

def Acc_Collective : NativeOpTrait<"Collective"> {
  let cppNamespace = "::mlir::accel";
}

// A collective op can fail on its extents, so it is never speculated.
class Acc_CollectiveOp<string mnemonic, list<Trait> traits = []>
    : Acc_UserOp<mnemonic, traits # [Acc_Collective, NoMemoryEffect]> {
  let results = (outs Variadic<Acc_Array>:$results);
  let hasVerifier = 1;
}

// Most collective ops. Each defines `verify`, `inferExtents` and `delay`.
class Acc_ArrayOp<string mnemonic, list<Trait> traits = []>
    : Acc_CollectiveOp<mnemonic, traits # [
        Acc_Delayed, DeclareOpInterfaceMethods<Acc_ExtentsOpInterface>,
        DeclareOpInterfaceMethods<ReifyRankedShapedTypeOpInterface,
                                  ["reifyResultShapes"]>]> {
  let extraClassDefinition = [{
    ::llvm::LogicalResult $cppClass::reifyResultShapes(
        ::mlir::OpBuilder &builder, ::mlir::ReifiedRankedShapedTypeDims &shapes) {
      Delayer e(*this, builder);
      e.reify(getResultTypes(), inferExtents(e), shapes);
      return ::mlir::success();
    }
  }];
}

def Acc_YieldOp : Acc_UserOp<"yield", [Pure, ReturnLike, Terminator]> {
  let summary = "Ends a region of an op of this dialect";
  let form = "%values : types";
  let description = [{
    Gives the region's results, with one operand for each field of a tuple.

    ```mlir
    acc.yield %value, %position : f32, index
    ```
  }];
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
}

#endif // ACC_BASE_TD
