//===- Stencil.cpp - Stencils ---------------------------------------------===//
//
// A boundary is stored as a mode's name, an array of names with one for each
// axis, or a function's symbol.
//
//===----------------------------------------------------------------------===//

#include "IR/Syntax.h"
#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::accel;
using Mode = Boundary::Mode;

static std::optional<Mode> getAxisMode(Attribute attribute) {
  auto name = dyn_cast<StringAttr>(attribute);
  return llvm::StringSwitch<std::optional<Mode>>(name ? name.strref() : "")
      .Case("clamp", Mode::Clamp)
      .Case("mirror", Mode::Mirror)
      .Case("wrap", Mode::Wrap)
      .Default(std::nullopt);
}

static bool isConstantMode(Attribute attribute) {
  auto name = dyn_cast<StringAttr>(attribute);
  return name && name == "constant";
}

Boundary StencilOp::getBoundary(unsigned array) {
  unsigned position = getBoundaries().size() == 1 ? 0 : array;
  Attribute attribute = getBoundaries()[position];
  Boundary boundary{.operands = getBoundaryOperands()[position]};
  if (isConstantMode(attribute)) {
    boundary.modes = {Mode::Constant};
  } else if (auto function = dyn_cast<FlatSymbolRefAttr>(attribute)) {
    boundary.function = function;
    boundary.modes = {Mode::Function};
  } else {
    auto axes = dyn_cast<ArrayAttr>(attribute);
    for (Attribute name : axes ? axes.getValue() : ArrayRef(attribute))
      if (std::optional<Mode> mode = getAxisMode(name))
        boundary.modes.push_back(*mode);
  }
  return boundary;
}

//===----------------------------------------------------------------------===//
// Syntax
//===----------------------------------------------------------------------===//

namespace {
struct ParsedBoundary {
  Attribute attribute;
  SmallVector<UnresolvedOperand> operands;
  SmallVector<Type> types;
};
} // namespace

/// The type of a value that is already defined. The parser only resolves a name
/// against a given type, but it names the real one when the two differ.
static Type findType(OpAsmParser &parser, const UnresolvedOperand &operand) {
  Type none = parser.getBuilder().getNoneType();
  Type found;
  ScopedDiagnosticHandler listener(parser.getContext(), [&](Diagnostic &error) {
    for (const DiagnosticArgument &argument : error.getArguments())
      if (argument.getKind() ==
          DiagnosticArgument::DiagnosticArgumentKind::Type)
        found = argument.getAsType();
  });
  SmallVector<Value> unused;
  return failed(parser.resolveOperand(operand, none, unused)) ? found : Type();
}

static ParseResult parseAxisMode(OpAsmParser &parser, Attribute &mode) {
  StringRef name;
  if (parser.parseOptionalKeyword(&name, {"clamp", "mirror", "wrap"}))
    return parser.emitError(parser.getCurrentLocation(),
                            "expected clamp, mirror or wrap, or for all axes "
                            "constant(…) or function(…)");
  mode = parser.getBuilder().getStringAttr(name);
  return success();
}

/// `(@f, %x, %y)`, where `: T, U` may follow the captures.
static ParseResult parseFunctionBoundary(OpAsmParser &parser,
                                         ParsedBoundary &boundary) {
  FlatSymbolRefAttr function;
  if (parser.parseLParen() ||
      parser.parseAttribute(function, parser.getBuilder().getNoneType()) ||
      parser.parseTrailingOperandList(boundary.operands) ||
      parser.parseOptionalColonTypeList(boundary.types))
    return failure();
  boundary.attribute = function;
  if (boundary.types.empty()) {
    for (const UnresolvedOperand &operand : boundary.operands)
      if (!boundary.types.emplace_back(findType(parser, operand)))
        return parser.emitError(operand.location, "use of undefined value ")
               << operand.name;
  }
  return parser.parseRParen();
}

static ParseResult parseBoundary(OpAsmParser &parser,
                                 ParsedBoundary &boundary) {
  Builder &builder = parser.getBuilder();
  if (succeeded(parser.parseOptionalKeyword("function")))
    return parseFunctionBoundary(parser, boundary);
  if (succeeded(parser.parseOptionalKeyword("constant"))) {
    boundary.attribute = builder.getStringAttr("constant");
    return parser.parseOperandList(boundary.operands, 1,
                                   AsmParser::Delimiter::Paren);
  }
  if (failed(parser.parseOptionalLSquare()))
    return parseAxisMode(parser, boundary.attribute);

  SmallVector<Attribute> modes;
  if (parser.parseCommaSeparatedList(
          [&] { return parseAxisMode(parser, modes.emplace_back()); }))
    return failure();
  boundary.attribute = builder.getArrayAttr(modes);
  return parser.parseRSquare();
}

ParseResult StencilOp::parse(OpAsmParser &parser, OperationState &state) {
  SMLoc loc = parser.getCurrentLocation();
  SmallVector<UnresolvedOperand> arrays;
  SmallVector<Type> types;
  SmallVector<ParsedBoundary> boundaries;
  if (parser.parseOperandList(arrays) || parser.parseKeyword("boundary") ||
      parser.parseCommaSeparatedList(
          AsmParser::Delimiter::Paren,
          [&] { return parseBoundary(parser, boundaries.emplace_back()); }) ||
      parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonTypeList(types) || parser.parseArrow() ||
      parser.parseTypeList(state.types) ||
      parser.resolveOperands(arrays, types, loc, state.operands))
    return failure();

  SmallVector<Type> elements = getElementTypes(types);
  SmallVector<Attribute> attributes;
  SmallVector<int32_t> sizes;
  for (auto [position, boundary] : llvm::enumerate(boundaries)) {
    if (isConstantMode(boundary.attribute))
      boundary.types = {elements[std::min(position, elements.size() - 1)]};
    if (parser.resolveOperands(boundary.operands, boundary.types, loc,
                               state.operands))
      return failure();
    attributes.push_back(boundary.attribute);
    sizes.push_back(static_cast<int32_t>(boundary.operands.size()));
  }

  auto &properties = state.getOrAddProperties<Properties>();
  properties.boundaries = parser.getBuilder().getArrayAttr(attributes);
  properties.boundarySizes = parser.getBuilder().getDenseI32ArrayAttr(sizes);
  properties.operandSegmentSizes = {static_cast<int32_t>(arrays.size()),
                                    llvm::sum_of(sizes)};
  return parseFunction(parser, *state.addRegion());
}

static void printBoundary(OpAsmPrinter &printer, Attribute attribute,
                          ValueRange operands) {
  if (isConstantMode(attribute)) {
    printer << "constant(" << operands << ')';
  } else if (auto name = dyn_cast<StringAttr>(attribute)) {
    printer << name.strref();
  } else if (auto axes = dyn_cast<ArrayAttr>(attribute)) {
    printer << '[';
    llvm::interleaveComma(axes.getAsValueRange<StringAttr>(), printer);
    printer << ']';
  } else {
    printer << "function(" << attribute;
    if (!operands.empty())
      printer << ", " << operands << " : " << operands.getTypes();
    printer << ')';
  }
}

void StencilOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getArrays() << " boundary(";
  llvm::interleaveComma(llvm::seq(getBoundaries().size()), printer,
                        [&](size_t position) {
                          printBoundary(printer, getBoundaries()[position],
                                        getBoundaryOperands()[position]);
                        });
  printer << ')';
  printer.printOptionalAttrDict(
      (*this)->getDiscardableAttrDictionary().getValue());
  printer << " : " << getArrays().getTypes() << " -> " << getResultTypes();
  printFunction(printer, *this, getBody());
}

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

/// Only the generic form can spell a boundary that fails this.
static bool isWellFormed(Attribute boundary, ValueRange operands) {
  if (isConstantMode(boundary) || isa<FlatSymbolRefAttr>(boundary))
    return true;
  auto axes = dyn_cast<ArrayAttr>(boundary);
  ArrayRef<Attribute> names = axes ? axes.getValue() : ArrayRef(boundary);
  return operands.empty() && !names.empty() && llvm::all_of(names, getAxisMode);
}

static LogicalResult verifyBoundary(StencilOp op, const Boundary &boundary,
                                    RankedTensorType array) {
  int64_t modes = std::ssize(boundary.modes);
  if (modes != 1 && modes != array.getRank())
    return op.emitOpError("expects one boundary mode, or one for each of the ")
           << array.getRank() << " axes, but has " << modes;
  if (llvm::is_contained(boundary.modes, Mode::Constant) &&
      !llvm::equal(boundary.operands.getTypes(),
                   TypeRange(array.getElementType())))
    return op.emitOpError("expects a boundary constant of type ")
           << array.getElementType();
  return success();
}

LogicalResult StencilOp::verify() {
  TypeRange arrays = getArrays().getTypes();
  if (failed(verifyOneRank(*this, arrays, "array")))
    return failure();
  size_t count = getBoundaries().size();
  if ((count != 1 && count != arrays.size()) ||
      count != getBoundarySizes().size())
    return emitOpError("expects one boundary, or one for each of the ")
           << arrays.size() << " arrays, but has " << count;
  for (auto [position, boundary] : llvm::enumerate(getBoundaries()))
    if (!isWellFormed(boundary, getBoundaryOperands()[position]))
      return emitOpError("has the malformed boundary ") << boundary;

  SmallVector<Type> windows;
  for (auto [position, array] : llvm::enumerate(getArrays())) {
    RankedTensorType type = getArrayType(array);
    if (failed(verifyBoundary(*this, getBoundary(position), type)))
      return failure();
    windows.push_back(WindowType::get(getContext(), type.getElementType()));
  }

  SmallVector<Type> fields = getElementTypes(getResultTypes());
  if (failed(verifyResults(*this, getResultTypes(), intersectShapes(arrays),
                           fields)) ||
      failed(verifyFunction(*this, getBody(), "body", windows, fields)))
    return failure();
  for (Value window : getBody().getArguments())
    for (Operation *user : window.getUsers())
      if (!isa<TapOp>(user))
        return user->emitOpError("uses a window, which only ")
               << TapOp::getOperationName() << " can";
  return success();
}

LogicalResult StencilOp::verifySymbolUses(SymbolTableCollection &symbols) {
  for (auto [position, array] : llvm::enumerate(getArrays())) {
    Boundary boundary = getBoundary(position);
    if (!boundary.function)
      continue;
    RankedTensorType type = getArrayType(array);
    SmallVector<Type> arguments = getIndexTypes(*this, type.getRank());
    llvm::append_range(arguments, boundary.operands.getTypes());
    auto expected =
        FunctionType::get(getContext(), arguments, type.getElementType());
    auto function = symbols.lookupNearestSymbolFrom<FunctionOpInterface>(
        *this, boundary.function);
    if (!function || function.getFunctionType() != expected)
      return emitOpError("expects ")
             << boundary.function << " to be a function of type " << expected;
  }
  return success();
}

LogicalResult TapOp::verify() {
  auto stencil = dyn_cast_if_present<StencilOp>(
      getWindow().getParentBlock()->getParentOp());
  if (!stencil || !stencil->isAncestor(*this) ||
      !isa<BlockArgument>(getWindow()))
    return emitOpError("expects a window of the enclosing stencil");
  int64_t rank = getArrayType(stencil.getArrays()[0]).getRank();
  if (std::ssize(getOffsets()) != rank)
    return emitOpError("expects ")
           << rank << " offsets, but has " << getOffsets().size();
  for (int64_t offset : getOffsets())
    if (offset < -kMaxElements || offset > kMaxElements)
      return emitOpError("has the offset ") << offset << ", beyond 2^48";
  return success();
}

//===----------------------------------------------------------------------===//
// Lowering: taps become reads that obey the boundary
//===----------------------------------------------------------------------===//

/// Where a constant or a function takes over, any element can be read.
static Edge getEdge(Mode mode) {
  if (mode == Mode::Wrap)
    return Edge::Wrap;
  return mode == Mode::Mirror ? Edge::Mirror : Edge::Clamp;
}

static Values readOutside(Emitter &e, StencilOp op, const Boundary &boundary,
                          ValueRange index) {
  if (!boundary.function)
    return boundary.operands;
  auto function =
      SymbolTable::lookupNearestSymbolFrom<func::FuncOp>(op, boundary.function);
  Values arguments = join(index, boundary.operands);
  if (function.isExternal())
    return func::CallOp::create(e, function, arguments).getResults();
  return e.apply(function.getBody(), arguments);
}

static Values readTap(Delayer &e, StencilOp op, unsigned input,
                      ValueRange centre, ArrayRef<int64_t> offsets) {
  Value array = op.getArrays()[input];
  Values extents = e.getExtents(array);
  Boundary boundary = op.getBoundary(input);

  Values index = centre;
  for (auto [axis, offset] : llvm::enumerate(offsets))
    if (offset != 0)
      index[axis] = NeighbourOp::create(e, centre[axis], offset, extents[axis],
                                        getEdge(boundary.getMode(axis)));
  Values element = e.read(array, e.linearize(index, extents));
  if (boundary.operands.empty() && !boundary.function)
    return element;

  Values raw;
  Int isOutside = e.boolean(false);
  for (auto [axis, offset] : llvm::enumerate(offsets)) {
    raw.push_back(e(centre[axis]) + offset);
    isOutside = isOutside | e(index[axis]).ne(raw.back());
  }
  return e.choose(
      isOutside, [&] { return readOutside(e, op, boundary, raw); }, element);
}

Values StencilOp::inferExtents(Delayer &e) {
  return e.getCommonExtents(getArrays());
}

Values StencilOp::delay(Delayer &e) {
  return e.produce(inferExtents(e), [&](ValueRange index) {
    for (BlockArgument window : getBody().getArguments()) {
      for (Operation *tap : llvm::make_early_inc_range(window.getUsers())) {
        OpBuilder::InsertionGuard restore(e);
        e.setInsertionPoint(tap);
        tap->replaceAllUsesWith(readTap(e, *this, window.getArgNumber(), index,
                                        cast<TapOp>(tap).getOffsets()));
        tap->erase();
      }
    }
    return e.apply(getBody(), getBody().getArguments());
  });
}
