//===- Syntax.h - Custom directives of the assembly formats -----*- C++ -*-===//

#ifndef ACC_LIB_IR_SYNTAX_H
#define ACC_LIB_IR_SYNTAX_H

#include "mlir/IR/OpImplementation.h"

namespace mlir::accel {

/// While it lives, adds to each error that no inner one has added to.
struct SyntaxNote : ScopedDiagnosticHandler {
  SyntaxNote(AsmParser &parser, StringRef text);
};

using UnresolvedOperand = OpAsmParser::UnresolvedOperand;

/// `(%x: f32, %y: f32) { … }`
ParseResult parseFunction(OpAsmParser &parser, Region &body);
void printFunction(OpAsmPrinter &printer, Operation *op, Region &body);

/// `[%n, 3, all]`
ParseResult parseList(OpAsmParser &parser,
                      SmallVectorImpl<UnresolvedOperand> &values,
                      DenseI64ArrayAttr &list);
void printList(OpAsmPrinter &printer, Operation *op, OperandRange values,
               DenseI64ArrayAttr list);

/// `%a [0, 2], %b [2, 1]`
ParseResult parseArraysWithLoops(OpAsmParser &parser,
                                 SmallVectorImpl<UnresolvedOperand> &arrays,
                                 ArrayAttr &loops);
void printArraysWithLoops(OpAsmPrinter &printer, Operation *op,
                          OperandRange arrays, ArrayAttr loops);

/// `[ascending, descending unsigned]`
ParseResult parseSortKeys(OpAsmParser &parser, DenseBoolArrayAttr &descending,
                          DenseBoolArrayAttr &unsignedKeys);
void printSortKeys(OpAsmPrinter &printer, Operation *op,
                   ArrayRef<bool> descending, ArrayRef<bool> unsignedKeys);

/// No text: the types of `init` are the arrays' element types.
ParseResult parseInitTypes(OpAsmParser &parser, ArrayRef<Type> arrays,
                           ArrayRef<UnresolvedOperand> init,
                           SmallVectorImpl<Type> &types);
inline void printInitTypes(OpAsmPrinter &, Operation *, TypeRange, OperandRange,
                           TypeRange) {}

/// No text: `types` are those of `source`.
ParseResult parseSameTypes(OpAsmParser &parser, ArrayRef<Type> source,
                           SmallVectorImpl<Type> &types);
inline void printSameTypes(OpAsmPrinter &, Operation *, TypeRange, TypeRange) {}

} // namespace mlir::accel

#endif // ACC_LIB_IR_SYNTAX_H
