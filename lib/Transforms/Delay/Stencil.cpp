//===- Stencil.cpp - Taps become reads that obey the boundary -------------===//

#include "Delayer.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::accel;
using Mode = Boundary::Mode;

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

Values accel::delay(Delayer &e, StencilOp op) {
  return e.produce(e.getCommonExtents(op.getArrays()), [&](ValueRange index) {
    for (BlockArgument window : op.getBody().getArguments()) {
      for (Operation *tap : llvm::make_early_inc_range(window.getUsers())) {
        OpBuilder::InsertionGuard restore(e);
        e.setInsertionPoint(tap);
        tap->replaceAllUsesWith(readTap(e, op, window.getArgNumber(), index,
                                        cast<TapOp>(tap).getOffsets()));
        tap->erase();
      }
    }
    return e.apply(op.getBody(), op.getBody().getArguments());
  });
}
