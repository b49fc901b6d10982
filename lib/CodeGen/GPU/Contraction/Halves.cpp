//===- Halves.cpp - What tiles on tensor cores share ----------------------===//
//
// A tile lies in shared memory as it does in its array, with spare cells after
// each line, and `ldmatrix` transposes it if it has to. A run that is whole and
// aligned is copied there without the thread. Any other is computed.
//
//===----------------------------------------------------------------------===//

#include "Halves.h"

using namespace mlir;
using namespace mlir::accel;

std::pair<Int, Int> TensorVariant::getPlace(Gpu &g) const {
  int warpsAcross = countAcross() / 4;
  Int warp = g.getThread() / kWarpSize;
  return {warp / warpsAcross * 8 + g.getLane() / 4,
          warp % warpsAcross * 4 + g.getLane() % 4};
}

void accel::multiplyFragments(Gpu &g, Type half, const Fragments &rows,
                              const Fragments &columns,
                              MutableArrayRef<Value> totals) {
  size_t width = 4 * columns.size();
  for (auto [row, left] : llvm::enumerate(rows))
    for (size_t column = 0; column < width; column += 2) {
      Value *upper = &totals[(2 * row * width) + column];
      Value *lower = upper + width;
      const Values &right = columns[column / 4];
      size_t which = column % 4;
      Values sums =
          g.multiplyMatrices(half, left, {right[which], right[which + 1]},
                             {upper[0], upper[1], lower[0], lower[1]});
      std::tie(upper[0], upper[1], lower[0], lower[1]) =
          std::tuple(sums[0], sums[1], sums[2], sums[3]);
    }
}

HalfMatrix HalfMatrix::of(const Pairs &pairs, Contraction::Side side) {
  const Contraction::Group &group = pairs.c.sides[side];
  return {group.operands[0],
          {{group.indices.back(), group.extents.back()},
           side ? pairs.firstColumn : pairs.firstRow,
           pairs.counts[side]},
          {Contraction::getInnermost(pairs.c.fold), pairs.firstPosition,
           pairs.endPosition},
          [&pairs, side](Int index, Int position) {
            IRMapping scope = pairs.enter(side, index, /*mayBePast=*/false);
            scope.map(Value(pairs.c.fold.getReader().getArgument(0)),
                      Value(position));
            return scope;
          }};
}

//===----------------------------------------------------------------------===//
// Panels
//===----------------------------------------------------------------------===//

HalfPanel::HalfPanel(Gpu &g, const Contraction &c, HalfMatrix given,
                     Shape shape, Value &memory)
    : g(g), matrix(std::move(given)), shape(shape),
      isAlongDepth(c.runsAlong(matrix.operand, matrix.along.innermost.first,
                               matrix.across.innermost.first)),
      table(
          std::exchange(memory, g.advance(memory, matrix.operand.getType(),
                                          shape.buffers * shape.countCells()))),
      read(matrix.operand.getDefiningOp<ReadOp>()), isSteady(g.boolean(false)) {
  Value lying = (isAlongDepth ? matrix.along : matrix.across).innermost.first;
  if (!read || c.getStride(read.getOffset(), lying).getConstant() != 1) {
    read = nullptr;
    return;
  }
  const HalfMatrix::Axis &moving =
      shape.movesAcross ? matrix.across : matrix.along;
  array = g.getPointer(matrix.enter(matrix.across.end - 1, matrix.along.end - 1)
                           .lookup(read.getArray()));
  Value position = moving.innermost.first;
  if (shape.buffers == 1 || !isa<BlockArgument>(position) ||
      c.getStride(read.getOffset(), position).kind != Stride::Kind::Exact)
    return;

  Int zero = g.i32(0);
  isSteady = g.boolean(true);
  for (int done = 0; done < countRuns(); done += g.tiling.threads) {
    auto [offset, canCopy] = findSource(getRun(zero, g.index(0), g.i32(done)));
    offsets.push_back(offset);
    isSteady = isSteady & canCopy;
  }
  step = findSource(getRun(zero, g.index(1), zero)).first - offsets[0];
  isSteady = isSteady & (step & (kHalfRun - 1)).eq(0);
}

Value HalfPanel::locate(Int buffer, Int index, Int position) const {
  Int cell = isAlongDepth ? index * getPitch() + position
                          : position * getPitch() + index;
  return g.advance(table, matrix.operand.getType(),
                   buffer * shape.countCells() + cell);
}

/// Threads that are too many repeat the work of others.
HalfPanel::Run HalfPanel::getRun(Int buffer, Int round, Int done) const {
  int perLine = (isAlongDepth ? shape.depth : shape.size) / kHalfRun;
  Int number = g.getThread() % countRuns();
  Int index = number % perLine * kHalfRun;
  Int position = number / perLine + done / perLine;
  if (isAlongDepth)
    std::swap(index, position);
  return {matrix.across.first + index.toIndex() +
              round * (shape.movesAcross ? shape.size : 0),
          matrix.along.first + position.toIndex() +
              round * (shape.movesAcross ? 0 : shape.depth),
          locate(buffer, index, position)};
}

std::pair<Int, Int> HalfPanel::findSource(const Run &run) const {
  IRMapping scope = matrix.enter(run.index.min(matrix.across.end - 1),
                                 run.position.min(matrix.along.end - 1));
  Int offset = g(recompute(g, read.getOffset(), scope));
  auto [axis, extent] = (isAlongDepth ? matrix.along : matrix.across).innermost;
  Int isWhole = g(recompute(g, axis, scope)) + kHalfRun <= scope.lookup(extent);
  Int address = g.getAddress(g.advance(array, read.getType(), offset)).toI32();
  return {offset, (run.position < matrix.along.end) & isWhole &
                      (address % Gpu::kWidestAccess).eq(0)};
}

void HalfPanel::copyRun(Int offset, const Run &run) const {
  g.startCopy(g.advance(array, read.getType(), offset), run.to);
}

void HalfPanel::computeRun(const Run &run) const {
  Values zeros(kHalfRun, g.zero(matrix.operand.getType()));
  auto compute = [&] {
    Values elements;
    for (int place : llvm::seq(kHalfRun)) {
      Int index = run.index + (isAlongDepth ? 0 : place);
      Int position = run.position + (isAlongDepth ? place : 0);
      IRMapping scope = matrix.enter(index.min(matrix.across.end - 1),
                                     position.min(matrix.along.end - 1));
      elements.append(g.select(position < matrix.along.end,
                               recompute(g, matrix.operand, scope), zeros[0]));
    }
    return elements;
  };
  Int exists =
      (run.index < matrix.across.end) & (run.position < matrix.along.end);
  g.storeVector(read ? g.choose(exists, compute, zeros) : compute(), run.to);
}

void HalfPanel::stage(Int buffer, Int round) const {
  int threads = g.tiling.threads;
  if (!read) {
    for (int done = 0; done < countRuns(); done += threads)
      computeRun(getRun(buffer, round, g.i32(done)));
    return;
  }
  const HalfMatrix::Axis &moving =
      shape.movesAcross ? matrix.across : matrix.along;
  int length = shape.movesAcross ? shape.size : shape.depth;
  Int isQuick = isSteady & (moving.first + (round + 1) * length <= moving.end);
  auto copyAll = [&] {
    int lines = threads * kHalfRun / (isAlongDepth ? shape.depth : shape.size);
    Value to = getRun(buffer, round, g.i32(0)).to;
    for (auto [number, offset] : llvm::enumerate(offsets)) {
      auto done = static_cast<int>(number);
      Run run = getRun(buffer, g.index(0), g.i32(int64_t{done} * threads));
      run.to = g.advance(to, read.getType(), done * lines * getPitch());
      g.when(run.index < matrix.across.end,
             [&] { copyRun(offset + round * step, run); });
    }
    return Values();
  };
  g.choose(isQuick, copyAll, [&] {
    g.repeat(g.i32(0), [&](ValueRange done) -> Values {
      Run run = getRun(buffer, round, g(done[0]));
      auto [offset, canCopy] = findSource(run);
      canCopy = canCopy & (run.index < matrix.across.end);
      g.when(canCopy, [&] { copyRun(offset, run); });
      g.when(~canCopy, [&] { computeRun(run); });
      Int next = g(done[0]) + threads;
      return {next < countRuns(), next};
    });
    return Values();
  });
}

/// Each operand of an `mma.sync` gets adjacent registers.
Fragments HalfPanel::load(Contraction::Side side, Int buffer, Int first,
                          int count, int position) const {
  Int index = first + g.getLane() / (side ? 16 : 8) % 2 * 8;
  Int own = g.getLane() / (side ? 8 : 16) % 2 * 8;
  Int &across = isAlongDepth ? index : own;
  across = across + g.getLane() % 8;
  Value origin = locate(buffer, index, own);
  Fragments fragments;
  for (int done = 0; done < count; done += kMatrixStep) {
    int cells = isAlongDepth ? (done * getPitch()) + position
                             : (position * getPitch()) + done;
    fragments.push_back(g.loadMatrices(
        g.advance(origin, matrix.operand.getType(), cells), !isAlongDepth));
  }
  return fragments;
}
