//===- SplitComplex.cpp - Complex numbers as pairs of floats --------------===//
//
// An array of complex numbers is an array of pairs, and so two arrays. An op on
// tuples gains a field for each, and any other op is done once for each part.
// No later pass knows of complex numbers, so they fuse and differentiate as
// tuples do.
//
//===----------------------------------------------------------------------===//

#include "Complex.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

/// The type of one part.
static Type getPartType(Type type) {
  if (auto window = dyn_cast<WindowType>(type))
    return WindowType::get(type.getContext(),
                           getPartType(window.getElementType()));
  auto element = dyn_cast<ComplexType>(getElementTypeOrSelf(type));
  if (!element)
    return type;
  auto array = dyn_cast<RankedTensorType>(type);
  return array ? array.clone(element.getElementType())
               : element.getElementType();
}

/// The type with a last axis for the parts.
static RankedTensorType getPackedType(Type type) {
  SmallVector<int64_t> shape;
  if (auto array = dyn_cast<RankedTensorType>(type))
    llvm::append_range(shape, array.getShape());
  shape.push_back(2);
  return RankedTensorType::get(shape, getElementTypeOrSelf(getPartType(type)));
}

static Values measure(Importer &e, Value array) {
  return llvm::map_to_vector(
      llvm::seq(getArrayType(array).getRank()),
      [&](int64_t axis) { return e.getExtent(array, axis); });
}

bool accel::touchesComplex(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), isComplex) ||
         llvm::any_of(op->getResultTypes(), isComplex) ||
         llvm::any_of(op->getRegions(), [](Region &region) {
           return !region.empty() &&
                  llvm::any_of(region.getArgumentTypes(), isComplex);
         });
}

namespace {
class Splitter {
public:
  void splitBlock(Block &block);

private:
  /// Each complex value gives way to its two parts.
  Values expand(ValueRange values) const;
  void bind(ValueRange values, ValueRange expanded);
  void unpack(Importer &e, Value value, Value array);
  Value pack(Importer &e, Value value, bool isStored);

  void splitArgument(Importer &e, BlockArgument argument);
  void splitParameter(Importer &e, func::FuncOp function,
                      BlockArgument argument);
  void splitReturn(Importer &e, func::ReturnOp op);
  Values splitTuples(Importer &e, Operation *op);
  void splitLists(Operation *op, NamedAttrList &attributes, Values &operands);
  Values splitByParts(Importer &e, Operation *op);
  Values split(Importer &e, Operation *op);

  DenseMap<Value, Values> parts;
  /// For the values that come from an array with an axis for the parts.
  DenseMap<Value, Value> packed;
};
} // namespace

Values Splitter::expand(ValueRange values) const {
  Values expanded;
  for (Value value : values)
    expanded.append(parts.lookup_or(value, Values{value}));
  return expanded;
}

void Splitter::bind(ValueRange values, ValueRange expanded) {
  for (Value value : values) {
    if (isComplex(value.getType()))
      parts[value] = expanded.take_front(2);
    else
      value.replaceAllUsesWith(expanded[0]);
    expanded = expanded.drop_front(isComplex(value.getType()) ? 2 : 1);
  }
}

void Splitter::unpack(Importer &e, Value value, Value array) {
  Type type = getPartType(value.getType());
  SmallVector<int64_t> list(getArrayType(array).getRank(), kAll);
  for (int64_t part : {0, 1}) {
    list.back() = part;
    parts[value].push_back(
        isElementType(type)
            ? e.readAt(array, e.index(part))
            : SliceOp::create(e, type, array, {}, list).getResult(0));
  }
  packed[value] = array;
}

/// Only a kernel makes both parts at once, but it has no derivative.
Value Splitter::pack(Importer &e, Value value, bool isStored) {
  if (Value array = packed.lookup(value))
    return array;
  Values both = expand(value);
  bool isScalar = isElementType(value.getType());
  Values outer = isScalar ? Values() : measure(e, both[0]);
  Values extents = join(outer, e.index(2));
  RankedTensorType type = getPackedType(value.getType());
  if (isStored && !isScalar) {
    Values array = e.allocate(type, extents, "the function returns it");
    auto body = [&](ValueRange index, ValueRange outs) {
      for (auto [number, part] :
           llvm::enumerate(e.read(both, e.linearize(index, outer))))
        e.write(part, outs, e.linearize(join(index, e.index(number)), extents));
    };
    return e.kernel(outer, array, body).getResult(0);
  }
  Value array = e.generate(type, extents, [&](ValueRange index) {
    auto read = [&](Value part) {
      return isScalar ? part : e.readAt(part, index.drop_back());
    };
    return e.select(e(index.back()).eq(0), read(both[0]), read(both[1]));
  })[0];
  array.setType(type);
  return array;
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

/// A list with an entry for each of some values has two for a complex one.
template <typename T>
static SmallVector<T> repeatEntries(ArrayRef<T> list, ValueRange values) {
  SmallVector<T> longer;
  for (auto [entry, value] : llvm::zip(list, values))
    longer.append(isComplex(value.getType()) ? 2 : 1, entry);
  return longer;
}

void Splitter::splitLists(Operation *op, NamedAttrList &attributes,
                          Values &operands) {
  Builder b(op);
  SmallVector<int32_t> sizes;
  ValueRange rest = op->getOperands();
  constexpr StringLiteral kGroups = "operandSegmentSizes";
  if (auto groups =
          dyn_cast_if_present<DenseI32ArrayAttr>(attributes.get(kGroups)))
    for (int32_t size : groups.asArrayRef()) {
      sizes.push_back(expand(rest.take_front(size)).size());
      rest = rest.drop_front(size);
    }

  if (auto contract = dyn_cast<ContractOp>(op))
    attributes.set(contract.getLoopsAttrName(),
                   b.getArrayAttr(repeatEntries(contract.getLoops().getValue(),
                                                contract.getArrays())));
  if (auto sort = dyn_cast<SortOp>(op))
    for (StringAttr name :
         {sort.getDescendingAttrName(), sort.getUnsignedKeysAttrName()})
      attributes.set(
          name, b.getDenseBoolArrayAttr(repeatEntries(
                    cast<DenseBoolArrayAttr>(attributes.get(name)).asArrayRef(),
                    sort.getArrays())));
  if (auto stencil = dyn_cast<StencilOp>(op)) {
    SmallVector<Attribute> boundaries;
    SmallVector<int32_t> counts;
    operands.truncate(sizes[0]);
    for (auto [number, array] : llvm::enumerate(stencil.getArrays())) {
      Values given = expand(stencil.getBoundary(number).operands);
      size_t copies = expand(array).size();
      boundaries.append(
          copies,
          stencil.getBoundaries()[number % stencil.getBoundaries().size()]);
      counts.append(copies, given.size() / copies);
      operands.append(given);
    }
    sizes[1] = operands.size() - sizes[0];
    attributes.set(stencil.getBoundariesAttrName(), b.getArrayAttr(boundaries));
    attributes.set(stencil.getBoundarySizesAttrName(),
                   b.getDenseI32ArrayAttr(counts));
  }
  if (!sizes.empty())
    attributes.set(kGroups, b.getDenseI32ArrayAttr(sizes));
}

/// As in JAX, a cotangent is the conjugate of the pair of real ones.
static Values conjugate(Importer &e, ValueRange values, Values expanded) {
  auto negate = [&](ValueRange x) {
    return Values{arith::NegFOp::create(e, x[0])};
  };
  Value *next = expanded.end();
  for (Value value : llvm::reverse(values)) {
    Value &part = *--next;
    if (!isComplex(value.getType()))
      continue;
    Type type = part.getType();
    part = (isArrayType(type) ? e.map(type, part, negate) : negate(part))[0];
    part.setType(type);
    --next;
  }
  return expanded;
}

Values Splitter::splitTuples(Importer &e, Operation *op) {
  auto reverse = dyn_cast<VjpOp>(op);
  Values operands = expand(op->getOperands());
  if (reverse)
    operands = conjugate(e, reverse.getSeeds(), operands);
  else if (isa<YieldOp>(op) && isa<CustomVjpOp>(op->getParentOp()))
    operands = conjugate(e, op->getOperands(), operands);

  OperationState state(op->getLoc(), op->getName());
  state.addAttributes(op->getAttrDictionary().getValue());
  splitLists(op, state.attributes, operands);
  state.addOperands(operands);
  for (Type type : op->getResultTypes())
    state.types.append(isComplex(type) ? 2 : 1, getPartType(type));
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Values results = e.OpBuilder::create(state)->getResults();
  return reverse ? conjugate(e, reverse.getInputs(), results) : results;
}

Values Splitter::splitByParts(Importer &e, Operation *op) {
  return llvm::map_to_vector(llvm::seq(2U), [&](unsigned part) -> Value {
    Operation *copy = e.clone(*op);
    for (OpOperand &use : copy->getOpOperands())
      if (Values both = parts.lookup(use.get()); !both.empty())
        use.set(both[part]);
    if (auto pad = dyn_cast<tensor::PadOp>(copy))
      pad.getBody()->back().eraseOperand(1 - part);
    copy->getResult(0).setType(getPartType(op->getResult(0).getType()));
    return copy->getResult(0);
  });
}

static Values splitConstant(Importer &e, arith::ConstantOp op) {
  auto dense = cast<DenseElementsAttr>(op.getValue());
  std::array<SmallVector<APFloat>, 2> lists;
  for (auto number : dense.getValues<std::complex<APFloat>>()) {
    lists[0].push_back(number.real());
    lists[1].push_back(number.imag());
    if (dense.isSplat())
      break;
  }
  auto type = cast<ShapedType>(getPartType(op.getType()));
  return llvm::map_to_vector(lists, [&](ArrayRef<APFloat> list) -> Value {
    return arith::ConstantOp::create(e, DenseElementsAttr::get(type, list));
  });
}

static bool goesByParts(Operation *op) {
  return isa<accel::IndexOp, LinearIndexOp, TapOp, StopGradientOp,
             arith::SelectOp, tensor::ExtractOp, tensor::CastOp,
             tensor::ConcatOp, tensor::PadOp, tensor::ExtractSliceOp,
             tensor::InsertSliceOp>(op);
}

bool accel::canSplitComplex(Operation *op) {
  auto isValue = [](Type type) {
    return !isComplex(type) || isElementType(type) || isArrayType(type) ||
           isa<WindowType>(type);
  };
  if (!touchesComplex(op) || !llvm::all_of(op->getOperandTypes(), isValue) ||
      !llvm::all_of(op->getResultTypes(), isValue))
    return false;
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case([&](func::FuncOp function) {
        return function.isPublic() &&
               llvm::all_of(function.getArgumentTypes(), isValue);
      })
      .Case([](arith::ConstantOp constant) {
        return isa<DenseElementsAttr>(constant.getValue());
      })
      .Case([](StencilOp stencil) {
        return llvm::none_of(stencil.getBoundaries(),
                             llvm::IsaPred<FlatSymbolRefAttr>);
      })
      .Case<SignumOp, ReuseOp>([](Operation *) { return false; })
      .Case<func::ReturnOp, tensor::DimOp, tensor::YieldOp, scf::IfOp,
            scf::ForOp, scf::WhileOp, scf::ConditionOp, scf::YieldOp>(
          [](Operation *) { return true; })
      .Default([](Operation *other) {
        return other->hasTrait<UserFacing>() || goesByParts(other) ||
               hasComplexFormula(other);
      });
}

/// Gives the expanded results.
Values Splitter::split(Importer &e, Operation *op) {
  Values operands = expand(op->getOperands());
  if (hasComplexFormula(op))
    return expandComplex(e, op, operands);
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return splitConstant(e, constant);
  if (isa<tensor::DimOp>(op))
    return {tensor::DimOp::create(e, operands[0], operands[2])};
  if (auto fft = dyn_cast<FftOp>(op)) {
    Value result = fft.getResult(0);
    Value array = pack(e, fft.getArray(), /*isStored=*/false);
    unpack(e, result,
           FftOp::create(e, getPackedType(result.getType()), array,
                         fft.getLengthAttr(), fft.getInverseAttr(),
                         fft.getAxisAttr())
               .getResult(0));
    return expand(result);
  }
  return goesByParts(op) ? splitByParts(e, op) : splitTuples(e, op);
}

//===----------------------------------------------------------------------===//
// Blocks and functions
//===----------------------------------------------------------------------===//

void Splitter::splitArgument(Importer &e, BlockArgument argument) {
  Block *block = argument.getOwner();
  Type type = getPartType(argument.getType());
  Values both;
  for (unsigned part : {1, 2})
    both.push_back(block->insertArgument(argument.getArgNumber() + part, type,
                                         argument.getLoc()));
  parts[argument] = isa<CustomVjpOp>(block->getParentOp())
                        ? conjugate(e, argument, both)
                        : both;
}

/// The old parameter goes once the body is split, so the new one is yet to
/// take its place.
void Splitter::splitParameter(Importer &e, func::FuncOp function,
                              BlockArgument argument) {
  Block &body = function.front();
  unsigned position =
      llvm::count_if(body.getArguments().take_front(argument.getArgNumber()),
                     [](Value each) { return !isComplex(each.getType()); });
  unpack(e, argument,
         body.insertArgument(argument.getArgNumber() + 1,
                             getPackedType(argument.getType()),
                             argument.getLoc()));
  function.setArgAttr(position, AccDialect::getComplexAttrName(),
                      e.getUnitAttr());
  std::string name = AccDialect::getExtentsAttrName();
  if (auto bound =
          function.getArgAttrOfType<DenseI64ArrayAttr>(position, name)) {
    SmallVector<int64_t> extents(bound.asArrayRef());
    extents.push_back(2);
    function.setArgAttr(position, name, e.getDenseI64ArrayAttr(extents));
  }
}

void Splitter::splitReturn(Importer &e, func::ReturnOp op) {
  for (OpOperand &use : op->getOpOperands())
    if (isComplex(use.get().getType())) {
      use.set(pack(e, use.get(), /*isStored=*/true));
      op.getParentOp().setResultAttr(use.getOperandNumber(),
                                     AccDialect::getComplexAttrName(),
                                     e.getUnitAttr());
    }
}

void Splitter::splitBlock(Block &block) {
  auto ops = llvm::to_vector(llvm::make_pointer_range(block));
  Importer start(block.getParentOp()->getLoc(), &block, block.begin());
  auto arguments = llvm::filter_to_vector(block.getArguments(), [](Value each) {
    return isComplex(each.getType());
  });
  for (BlockArgument argument : arguments)
    if (auto function = dyn_cast<func::FuncOp>(block.getParentOp()))
      splitParameter(start, function, argument);
    else
      splitArgument(start, argument);

  SmallVector<Operation *> replaced;
  for (Operation *op : ops) {
    bool isTouched = touchesComplex(op);
    for (Region &region : op->getRegions())
      for (Block &inner : region)
        splitBlock(inner);
    Importer e(op);
    if (auto end = dyn_cast<func::ReturnOp>(op)) {
      splitReturn(e, end);
    } else if (isTouched) {
      bind(op->getResults(), split(e, op));
      replaced.push_back(op);
    }
  }

  auto forget = [&](Value value) {
    parts.erase(value);
    packed.erase(value);
  };
  for (Operation *op : llvm::reverse(replaced)) {
    llvm::for_each(op->getResults(), forget);
    op->erase();
  }
  llvm::for_each(arguments, forget);
  block.eraseArguments(
      [](BlockArgument each) { return isComplex(each.getType()); });
}

LogicalResult accel::splitComplex(func::FuncOp function) {
  if (!holds(function, touchesComplex))
    return success();
  bool isRefused = false;
  function.walk([&](Operation *op) {
    if (touchesComplex(op) && !canSplitComplex(op)) {
      emitError(op->getLoc()) << "'" << op->getName()
                              << "' is not supported on these complex numbers";
      isRefused = true;
    }
  });
  if (isRefused)
    return failure();
  Block &body = function.front();
  Splitter().splitBlock(body);
  function.setType(FunctionType::get(function.getContext(),
                                     body.getArgumentTypes(),
                                     body.back().getOperandTypes()));
  return success();
}

Value accel::convertParts(Importer &e, Value value, Type type) {
  if (value.getType() == type)
    return value;
  Type element = getElementTypeOrSelf(type);
  auto getElement = [&](ValueRange index) -> Value {
    auto read = [&](ValueRange at) -> Value {
      return isArrayType(value.getType())
                 ? tensor::ExtractOp::create(e, value, at)
                 : value;
    };
    if (isComplex(type)) {
      Value real = read(join(index, e.index(0)));
      return complex::CreateOp::create(e, element, real,
                                       read(join(index, e.index(1))));
    }
    Value number = read(index.drop_back());
    Value real = complex::ReOp::create(e, number);
    Value imaginary = complex::ImOp::create(e, number);
    return e.select(e(index.back()).eq(0), real, imaginary)[0];
  };
  auto array = dyn_cast<RankedTensorType>(type);
  if (!array)
    return getElement({});
  Values extents;
  for (unsigned axis : llvm::seq(array.getRank()))
    if (array.isDynamicDim(axis))
      extents.push_back(e.getExtent(value, axis));
  auto op = tensor::GenerateOp::create(e, type, extents);
  OpBuilder::InsertionGuard restore(e);
  SmallVector<Type> indices(array.getRank(), e.getIndexType());
  Block *body =
      e.createBlock(&op.getBody(), {}, indices,
                    SmallVector<Location>(indices.size(), e.getLoc()));
  tensor::YieldOp::create(e, getElement(body->getArguments()));
  return op;
}
