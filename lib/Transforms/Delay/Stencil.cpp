//===- Stencil.cpp - Taps become reads that obey the boundary -------------===//

#include "Delayer.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::accel;
using Mode = Boundary::Mode;

/// `(index + offset) mod period`, for an index within the period. The division
/// does not depend on the index, so it leaves the loops.
static Int rotate(Emitter &e, Int index, int64_t offset, Int period) {
  Int distance = e.index(std::abs(offset)) % period;
  if (offset < 0) {
    Int moved = index - distance;
    return moved + (moved < 0).select(period, 0);
  }
  Int moved = index + distance;
  return moved - (moved >= period).select(period, 0);
}

/// The index that stands for `index + offset` on one axis.
static Int resolve(Emitter &e, Mode mode, Int index, int64_t offset,
                   Int extent) {
  if (offset == 0)
    return index;
  if (mode == Mode::Wrap)
    return rotate(e, index, offset, extent);
  Int last = extent - 1;
  if (mode == Mode::Clamp)
    return offset < 0 ? (index + offset).max(0) : (index + offset).min(last);
  Int period = (last * 2).max(1);
  Int phase = rotate(e, index, offset, period);
  return phase.min(period - phase);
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

  Values index;
  auto read = [&] { return e.read(array, e.linearize(index, extents)); };
  if (boundary.operands.empty() && !boundary.function) {
    for (auto [axis, offset] : llvm::enumerate(offsets))
      index.push_back(resolve(e, boundary.getMode(axis), e(centre[axis]),
                              offset, e(extents[axis])));
    return read();
  }

  Int isInside = e.boolean(true);
  for (auto [axis, offset] : llvm::enumerate(offsets)) {
    index.push_back(e(centre[axis]) + offset);
    if (offset != 0)
      isInside = isInside & e(index.back()).below(extents[axis]);
  }
  return e.choose(isInside, read,
                  [&] { return readOutside(e, op, boundary, index); });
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
