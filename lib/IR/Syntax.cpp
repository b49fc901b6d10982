//===- Syntax.cpp - Custom directives of the assembly formats -------------===//

#include "Syntax.h"

#include "AccDialect/IR/Ops.h"

using namespace mlir;
using namespace mlir::accel;

/// The engine asks the latest handler first, and goes on until one succeeds.
SyntaxNote::SyntaxNote(AsmParser &parser, StringRef text)
    : ScopedDiagnosticHandler(parser.getContext(), [text](Diagnostic &error) {
        if (error.getMetadata().empty()) {
          error << Twine(text);
          error.getMetadata().emplace_back(text.size());
        }
        return failure();
      }) {}

ParseResult accel::parseFunction(OpAsmParser &parser, Region &body) {
  SmallVector<OpAsmParser::Argument> arguments;
  if (parser.parseArgumentList(arguments, AsmParser::Delimiter::Paren,
                               /*allowType=*/true))
    return failure();
  SyntaxNote none(parser, "");
  return parser.parseRegion(body, arguments);
}

void accel::printFunction(OpAsmPrinter &printer, Operation *, Region &body) {
  printer << " (";
  llvm::interleaveComma(body.getArguments(), printer, [&](BlockArgument each) {
    printer.printRegionArgument(each);
  });
  printer << ") ";
  printer.printRegion(body, /*printEntryBlockArgs=*/false);
}

static ParseResult parseEntry(OpAsmParser &parser,
                              SmallVectorImpl<UnresolvedOperand> &values,
                              int64_t &entry) {
  if (succeeded(parser.parseOptionalKeyword("all"))) {
    entry = kAll;
    return success();
  }
  SMLoc loc = parser.getCurrentLocation();
  if (OptionalParseResult literal = parser.parseOptionalInteger(entry);
      literal.has_value()) {
    if (succeeded(*literal) && entry < 0)
      return parser.emitError(loc, "an extent or index cannot be negative, but "
                                   "this is ")
             << entry;
    return *literal;
  }
  entry = ShapedType::kDynamic;
  return parser.parseOperand(values.emplace_back());
}

ParseResult accel::parseList(OpAsmParser &parser,
                             SmallVectorImpl<UnresolvedOperand> &values,
                             DenseI64ArrayAttr &list) {
  SmallVector<int64_t> entries;
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
        return parseEntry(parser, values, entries.emplace_back());
      }))
    return failure();
  list = parser.getBuilder().getDenseI64ArrayAttr(entries);
  return success();
}

void accel::printList(OpAsmPrinter &printer, Operation *, OperandRange values,
                      DenseI64ArrayAttr list) {
  auto value = values.begin();
  printer << '[';
  llvm::interleaveComma(list.asArrayRef(), printer, [&](int64_t entry) {
    if (entry == kAll)
      printer << "all";
    else if (ShapedType::isDynamic(entry))
      printer << *value++;
    else
      printer << entry;
  });
  printer << ']';
}

ParseResult
accel::parseArraysWithLoops(OpAsmParser &parser,
                            SmallVectorImpl<UnresolvedOperand> &arrays,
                            ArrayAttr &loops) {
  SmallVector<Attribute> lists;
  auto parseOne = [&] {
    if (parser.parseOperand(arrays.emplace_back()))
      return failure();
    lists.push_back(DenseI64ArrayAttr::parse(parser, Type()));
    return success(lists.back() != nullptr);
  };
  if (parser.parseCommaSeparatedList(parseOne))
    return failure();
  loops = parser.getBuilder().getArrayAttr(lists);
  return success();
}

void accel::printArraysWithLoops(OpAsmPrinter &printer, Operation *,
                                 OperandRange arrays, ArrayAttr loops) {
  llvm::interleaveComma(llvm::seq(arrays.size()), printer, [&](size_t each) {
    printer << arrays[each] << ' ';
    cast<DenseI64ArrayAttr>(loops[each]).print(printer);
  });
}

ParseResult accel::parseSortKeys(OpAsmParser &parser,
                                 DenseBoolArrayAttr &descending,
                                 DenseBoolArrayAttr &unsignedKeys) {
  SmallVector<bool> directions, signs;
  auto parseOne = [&]() -> ParseResult {
    StringRef direction;
    if (parser.parseOptionalKeyword(&direction, {"ascending", "descending"}))
      return parser.emitError(parser.getCurrentLocation(),
                              "expected 'ascending' or 'descending'");
    directions.push_back(direction == "descending");
    signs.push_back(succeeded(parser.parseOptionalKeyword("unsigned")));
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, parseOne))
    return failure();
  descending = parser.getBuilder().getDenseBoolArrayAttr(directions);
  unsignedKeys = parser.getBuilder().getDenseBoolArrayAttr(signs);
  return success();
}

void accel::printSortKeys(OpAsmPrinter &printer, Operation *,
                          ArrayRef<bool> descending,
                          ArrayRef<bool> unsignedKeys) {
  printer << '[';
  llvm::interleaveComma(llvm::seq(descending.size()), printer, [&](size_t key) {
    printer << (descending[key] ? "descending" : "ascending")
            << (unsignedKeys[key] ? " unsigned" : "");
  });
  printer << ']';
}

ParseResult accel::parseInitTypes(OpAsmParser &parser, ArrayRef<Type> arrays,
                                  ArrayRef<UnresolvedOperand> init,
                                  SmallVectorImpl<Type> &types) {
  if (init.empty())
    return success();
  if (init.size() != arrays.size())
    return parser.emitError(init.front().location)
           << "expects an init for each of the " << arrays.size()
           << " arrays, but has " << init.size();
  types = getElementTypes(arrays);
  return success();
}

ParseResult accel::parseSameTypes(OpAsmParser &, ArrayRef<Type> source,
                                  SmallVectorImpl<Type> &types) {
  types.assign(source.begin(), source.end());
  return success();
}
