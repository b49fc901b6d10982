//===- ReadStrided.cpp - Read strided arguments where they lie ------------===//
//
// Up to here an array is a value, and how it lies in memory plays no part. So
// fusion never stores a view. The choice of a kernel's axes and of its skeleton
// comes later, and sees the offsets that are really used.
//
// Only axes that are contiguous share an `acc.linearize`. One with a pitch for
// an extent would let a skeleton load whole rows, and the last of those runs
// past the end of the span.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Axes.h"

#include "AccDialect/Runtime/Executable.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "llvm/ADT/EquivalenceClasses.h"
#include "llvm/ADT/SmallBitVector.h"
#include "llvm/ADT/StringExtras.h"

namespace mlir::accel {
#define GEN_PASS_DEF_READSTRIDED
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

namespace {
struct Axis {
  unsigned number;
  bool isReversed;
};

/// The row-major offset of the indices on some axes, times a stride.
struct Term {
  SmallVector<Axis> axes;
  /// It may be `ShapedType::kDynamic`.
  int64_t stride = 1;
};
using Layout = SmallVector<Term>;

/// An argument, and those that are added to hold its elements.
class StridedArgument {
public:
  StridedArgument(func::FuncOp function, BlockArgument array, Layout layout);

  /// Leaves the argument no use but for its extents.
  void replaceUses();

private:
  Value orient(Emitter &e, Axis axis, Value index) const;
  Value read(ArrayEmitter &e, ValueRange index) const;
  Values getExtentsAt(ReadOp op) const;
  bool isReadAcross(ValueRange index) const;
  Value copyFor(Operation *user) const;

  BlockArgument array;
  Layout layout;
  /// If so, the layout leaves out the last axis, which has the two parts.
  bool isComplex;
  Values extents;
  Value span;
  /// One for each term.
  Values strides;
};
} // namespace

static std::optional<Layout> parseLayout(StringRef text, int64_t rank) {
  Layout layout;
  if (text == "0")
    return layout;
  llvm::SmallBitVector seen(rank);
  for (StringRef product : llvm::split(text, '+')) {
    Term &term = layout.emplace_back();
    auto [letters, factor] = product.split('*');
    if (factor == "s")
      term.stride = ShapedType::kDynamic;
    else if (letters != product &&
             (!llvm::to_integer(factor, term.stride, 10) || term.stride < 1))
      return std::nullopt;
    for (char letter : letters) {
      int64_t number = llvm::toLower(letter) - 'i';
      if (number < 0 || number >= rank || seen.test(number))
        return std::nullopt;
      seen.set(number);
      term.axes.push_back(
          {static_cast<unsigned>(number), llvm::isUpper(letter)});
    }
    if (term.axes.empty())
      return std::nullopt;
  }
  return layout;
}

static bool hasParts(func::FuncOp function, BlockArgument array) {
  return function.getArgAttr(array.getArgNumber(),
                             AccDialect::getComplexAttrName()) != nullptr;
}

static Value appendArgument(func::FuncOp function, Type type, Location loc) {
  (void)function.insertArgument(function.getNumArguments(), type, {}, loc);
  return function.getArguments().back();
}

StridedArgument::StridedArgument(func::FuncOp function, BlockArgument array,
                                 Layout layout)
    : array(array), layout(std::move(layout)),
      isComplex(hasParts(function, array)) {
  ArrayEmitter e(array.getLoc(), &function.front(), function.front().begin());
  extents = e.getExtents(array);
  SmallVector<int64_t> shape{ShapedType::kDynamic};
  shape.append(isComplex, 2);
  span = appendArgument(function, getArrayType(array).clone(shape), e.getLoc());
  for (const std::string &name :
       {AccDialect::getUnsignedAttrName(), AccDialect::getComplexAttrName()})
    if (Attribute mark = function.getArgAttr(array.getArgNumber(), name))
      function.setArgAttr(function.getNumArguments() - 1, name, mark);
  for (const Term &term : this->layout)
    strides.push_back(
        ShapedType::isDynamic(term.stride)
            ? appendArgument(function, e.getIndexType(), e.getLoc())
            : e.index(term.stride));
}

/// Turns an index into a position in memory, or back.
Value StridedArgument::orient(Emitter &e, Axis axis, Value index) const {
  return axis.isReversed ? e(extents[axis.number]) - 1 - index : index;
}

Value StridedArgument::read(ArrayEmitter &e, ValueRange index) const {
  Int offset = e.index(0);
  for (auto [term, stride] : llvm::zip_equal(layout, strides)) {
    Values positions, lengths;
    for (Axis axis : term.axes) {
      positions.push_back(orient(e, axis, index[axis.number]));
      lengths.push_back(extents[axis.number]);
    }
    offset = offset + e.linearize(positions, lengths) * stride;
  }
  return e.read(span, isComplex ? offset * 2 + index.back() : offset)[0];
}

/// The extents as a read knows them. Where a check has found one to be equal to
/// another array's, the read may use that.
Values StridedArgument::getExtentsAt(ReadOp op) const {
  auto offset = op.getOffset().getDefiningOp<LinearizeOp>();
  if (!offset)
    return extents;
  llvm::EquivalenceClasses<Value> equal;
  for (Operation *at = op; !isa<func::FuncOp>(at); at = at->getParentOp())
    for (auto check : at->getBlock()->getOps<AssertOp>())
      if (auto test = check.getCondition().getDefiningOp<arith::CmpIOp>();
          test && test.getPredicate() == arith::CmpIPredicate::eq &&
          check->isBeforeInBlock(at))
        equal.unionSets(test.getLhs(), test.getRhs());

  SetVector<Value> factors(llvm::from_range, offset.getExtents());
  for (size_t next = 0; next < factors.size(); ++next)
    if (auto product = factors[next].getDefiningOp<arith::MulIOp>())
      factors.insert_range(product->getOperands());
  return llvm::map_to_vector(extents, [&](Value own) {
    const auto *used = llvm::find_if(
        factors, [&](Value factor) { return equal.isEquivalent(own, factor); });
    return used == factors.end() ? own : *used;
  });
}

/// Whether a read takes the array reshaped, so that its kernel has no index for
/// the axis that lies in order in memory. The planner could then do nothing
/// for it, and a transposed copy costs less.
bool StridedArgument::isReadAcross(ValueRange index) const {
  if (layout.empty() ||
      layout.back().axes.back().number + 1 == index.size() - isComplex)
    return false;
  auto split =
      index[layout.back().axes.back().number].getDefiningOp<DelinearizeOp>();
  auto offset =
      split ? split.getOffset().getDefiningOp<LinearizeOp>() : nullptr;
  return offset && llvm::all_of(offset.getIndices(), [](Value each) {
           return getAxisExtent(each) || getConstantIntValue(each) ||
                  each.getDefiningOp<DelinearizeOp>();
         });
}

/// The copy is made only in the branch that needs it, but outside all loops.
/// Equal copies are merged later.
Value StridedArgument::copyFor(Operation *user) const {
  Operation *anchor = user;
  while (auto loop = anchor->getParentOfType<LoopLikeOpInterface>())
    anchor = loop;
  ArrayEmitter e(anchor);
  e.setLoc(NameLoc::get(e.getStringAttr("copy"), user->getLoc()));
  Values dense = e.allocate(array.getType(), extents,
                            "a strided argument is needed as a whole array");
  auto body = [&](ValueRange index, ValueRange outs) {
    Value element = read(e, index);
    e.write(element, outs, e.linearize(index, extents));
  };
  return e.kernel(extents, dense, body).getResult(0);
}

void StridedArgument::replaceUses() {
  // A fold's length can then be seen to be the product of `extents`.
  for (Operation *user : array.getUsers())
    if (auto dim = dyn_cast<tensor::DimOp>(user))
      dim.replaceAllUsesWith(extents[dim.getConstantIndex().value_or(0)]);

  for (OpOperand &use : llvm::make_early_inc_range(array.getUses())) {
    Operation *user = use.getOwner();
    if (auto op = dyn_cast<ReadOp>(user)) {
      ArrayEmitter e(op);
      Values index = splitOffset(e, op.getOffset(), getExtentsAt(op));
      if (KernelOp kernel = getKernel(op); kernel && isReadAcross(index)) {
        use.set(copyFor(kernel));
        continue;
      }
      op.replaceAllUsesWith(read(e, index));
      op.erase();
    } else if (!isa<tensor::DimOp>(user)) {
      use.set(copyFor(user));
    }
  }
}

namespace {
struct ReadStrided : accel::impl::ReadStridedBase<ReadStrided> {
  using Base::Base;

  LogicalResult rewrite(func::FuncOp function) {
    if (layouts.size() > function.getNumArguments())
      return function.emitError("there are more layouts than arguments");
    for (auto [position, text] : llvm::enumerate(layouts)) {
      if (text == ::acc::rt::kDenseLayout)
        continue;
      BlockArgument array = function.getArgument(position);
      std::optional<Layout> layout;
      if (isArrayType(array.getType()))
        layout = parseLayout(text, getArrayType(array).getRank() -
                                       hasParts(function, array));
      if (!layout)
        return emitError(array.getLoc())
               << "'" << text << "' is not a layout of " << array.getType();
      StridedArgument(function, array, std::move(*layout)).replaceUses();
    }
    return success();
  }

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (function.isPublic() && failed(rewrite(function)))
      signalPassFailure();
  }
};
} // namespace
