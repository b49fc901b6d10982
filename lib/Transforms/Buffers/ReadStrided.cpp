//===- ReadStrided.cpp - Read strided arguments where they lie ------------===//
//
// Up to here an array is a value, and how it lies in memory plays no part. So a
// strided call has the kernels of a dense one, and fusion never stores a view.
// The planner comes later, and sees the offsets that are really used.
//
// Only axes that are contiguous share an `acc.linearize`. One with a pitch for
// an extent would let a skeleton load whole rows, and the last of those runs
// past the end of the span.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Runtime/Executable.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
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
  Values findIndex(ArrayEmitter &e, ReadOp op) const;
  Value copyFor(Operation *user) const;

  BlockArgument array;
  Layout layout;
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

static Value appendArgument(func::FuncOp function, Type type, Location loc) {
  (void)function.insertArgument(function.getNumArguments(), type, {}, loc);
  return function.getArguments().back();
}

StridedArgument::StridedArgument(func::FuncOp function, BlockArgument array,
                                 Layout layout)
    : array(array), layout(std::move(layout)) {
  ArrayEmitter e(array.getLoc(), &function.front(), function.front().begin());
  extents = e.getExtents(array);
  span = appendArgument(
      function, getArrayType(array).clone({ShapedType::kDynamic}), e.getLoc());
  std::string name = AccDialect::getUnsignedAttrName();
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
  return e.read(span, offset)[0];
}

/// Whether a read is all that a commutative fold does with its position, which
/// runs over the whole array. The elements may then come in any order.
static bool foldsInAnyOrder(ReadOp read, ValueRange extents) {
  auto fold = dyn_cast<FoldStageOp>(read->getParentOp());
  Value position = read.getOffset();
  return fold && position == fold.getReader().getArgument(0) &&
         position.hasOneUse() &&
         (fold.getCommutative() || isCommutative(fold.getCombiner())) &&
         enumerates(position, read->getBlock(), extents);
}

/// The index of the element that a read gets.
Values StridedArgument::findIndex(ArrayEmitter &e, ReadOp op) const {
  if (!foldsInAnyOrder(op, extents))
    return e.delinearize(op.getOffset(), extents);

  // The axes as they lie in memory, after those that the layout leaves out.
  SmallVector<Axis> order;
  for (const Term &term : layout)
    order.append(term.axes);
  for (unsigned number : llvm::seq<unsigned>(extents.size()))
    if (llvm::none_of(order, [&](Axis axis) { return axis.number == number; }))
      order.insert(order.begin(), {.number = number});
  Values lengths = llvm::map_to_vector(
      order, [&](Axis axis) { return extents[axis.number]; });
  Values index(extents.size());
  for (auto [axis, position] :
       llvm::zip_equal(order, e.delinearize(op.getOffset(), lengths)))
    index[axis.number] = orient(e, axis, position);
  return index;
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
      op.replaceAllUsesWith(read(e, findIndex(e, op)));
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
        layout = parseLayout(text, getArrayType(array).getRank());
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
