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

#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Runtime/Executable.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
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

/// The row-major offset of the indices on some axes, perhaps times a stride.
struct Term {
  SmallVector<Axis> axes;
  bool hasStride;
};
using Layout = SmallVector<Term>;

/// An argument, and those that are added to hold its elements.
class StridedArgument {
public:
  StridedArgument(func::FuncOp function, BlockArgument array, Layout layout);

  /// Leaves the argument no use but for its extents.
  void replaceUses();

private:
  Value read(ArrayEmitter &e, ValueRange index) const;
  Value copyFor(Operation *user) const;

  BlockArgument array;
  Layout layout;
  Values extents;
  Value span;
  /// For each term. It is null if the term has none.
  Values strides;
};
} // namespace

static std::optional<Layout> parseLayout(StringRef text, int64_t rank) {
  Layout layout;
  if (text == "0")
    return layout;
  for (StringRef letters : llvm::split(text, '+')) {
    Term &term = layout.emplace_back();
    term.hasStride = letters.consume_back("*s");
    for (char letter : letters) {
      int64_t number = llvm::toLower(letter) - 'i';
      if (number < 0 || number >= rank)
        return std::nullopt;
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
  ArrayEmitter e(array.getLoc(), function.getContext());
  extents = e.getExtents(array);
  span = appendArgument(
      function, getArrayType(array).clone({ShapedType::kDynamic}), e.getLoc());
  std::string name = AccDialect::getUnsignedAttrName();
  if (Attribute mark = function.getArgAttr(array.getArgNumber(), name))
    function.setArgAttr(function.getNumArguments() - 1, name, mark);
  for (const Term &term : this->layout)
    strides.push_back(
        term.hasStride ? appendArgument(function, e.getIndexType(), e.getLoc())
                       : Value());
}

Value StridedArgument::read(ArrayEmitter &e, ValueRange index) const {
  Int offset = e.index(0);
  for (auto [term, stride] : llvm::zip_equal(layout, strides)) {
    Values positions, lengths;
    for (auto [number, isReversed] : term.axes) {
      Int extent = e(extents[number]);
      positions.push_back(isReversed ? extent - 1 - index[number]
                                     : index[number]);
      lengths.push_back(extent);
    }
    Int steps = e.linearize(positions, lengths);
    offset = offset + (stride ? steps * stride : steps);
  }
  return e.read(span, offset)[0];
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
  for (OpOperand &use : llvm::make_early_inc_range(array.getUses())) {
    Operation *user = use.getOwner();
    if (auto op = dyn_cast<ReadOp>(user)) {
      ArrayEmitter e(op);
      op.replaceAllUsesWith(read(e, e.delinearize(op.getOffset(), extents)));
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
