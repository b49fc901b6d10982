//===- Transpose.cpp - Maps whose reads cross their writes ----------------===//
//
// A block takes a tile in the plane of the kernel's last axis and of the axis
// that some reads move along. It first makes those reads, with adjacent threads
// along their axis, into shared memory. It then runs the kernel's body with
// adjacent threads along the last axis. A spare cell after each line keeps both
// off each other's banks.
//
// The tile is square if the plane has room, and otherwise as thin as the plane.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Skeletons.h"

#include "CodeGen/Common/Patterns.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
class Tile {
public:
  Tile(Gpu &g, Frame &frame, Crossing crossing);

  void load();
  void run();

private:
  struct Cell {
    IRMapping scope;
    Int exists;
    /// Where it is in shared memory.
    Int place;
  };
  /// A thread's cells, with adjacent threads along one of the two axes.
  SmallVector<Cell, 0> getCells(bool isAlongLast);

  Gpu &g;
  Frame &frame;
  Crossing crossing;
  /// The tile has 2^bits cells on each axis.
  Int crossedBits, lastBits;
  SmallVector<Int> extents, origin;
  DenseMap<Operation *, Value> memory;
};
} // namespace

Tile::Tile(Gpu &g, Frame &frame, Crossing found)
    : g(g), frame(frame), crossing(std::move(found)),
      crossedBits(g(frame.extras[0])), lastBits(g(frame.extras[1])) {
  for (Value extent : crossing.split.getExtents())
    extents.push_back(g(frame.lookup(extent)).toI32());
  origin.resize(extents.size());
  Int rest = g.getBlockNumber().toI32();
  for (size_t axis : llvm::reverse(llvm::seq(extents.size()))) {
    Int bits = axis == crossing.axis ? crossedBits : g.i32(0);
    bits = axis + 1 == extents.size() ? lastBits : bits;
    Int tiles = ((extents[axis] - 1) >> bits) + 1;
    origin[axis] = (axis > 0 ? rest % tiles : rest) << bits;
    rest = rest / tiles;
  }
  for (ReadOp read : crossing.reads)
    memory[read] =
        g.allocateShared(read.getType(), g.variant.getTileSize() * 3 / 2);
}

SmallVector<Tile::Cell, 0> Tile::getCells(bool isAlongLast) {
  SmallVector<Cell, 0> cells;
  Int bits = isAlongLast ? lastBits : crossedBits;
  Int mask = (g.i32(1) << bits) - 1;
  Int pitch = (g.i32(1) << crossedBits) + 1;
  for (int item : llvm::seq(g.variant.getItems())) {
    Int number = g.getThread() + item * g.variant.threads;
    Int crossed = number & mask;
    Int last = number >> bits;
    if (isAlongLast)
      std::swap(crossed, last);

    SmallVector<Int> index = origin;
    index[crossing.axis] = index[crossing.axis] + crossed;
    index.back() = index.back() + last;
    Int exists = index[crossing.axis] < extents[crossing.axis];
    exists = exists & (index.back() < extents.back());

    Cell &cell =
        cells.emplace_back(frame.scope, exists, last * pitch + crossed);
    Int row = g.i32(0);
    for (auto [result, own, extent] :
         llvm::zip(crossing.split.getIndices(), index, extents)) {
      cell.scope.map(Value(result), Value(own.toIndex()));
      row = row * extent + own;
    }
    cell.scope.map(crossing.split.getOffset(), Value(row.toIndex()));
  }
  return cells;
}

void Tile::load() {
  SmallVector<Cell, 0> cells = getCells(/*isAlongLast=*/false);
  for (ReadOp read : crossing.reads)
    for (Cell &cell : cells) {
      recompute(g, read.getOffset(), cell.scope);
      Values element = g.choose(
          cell.exists,
          [&]() -> Values { return g.clone(*read, cell.scope)->getResults(); },
          g.zero(read.getType()));
      cell.scope.map(read.getResult(), element[0]);
    }
  for (ReadOp read : crossing.reads)
    for (Cell &cell : cells)
      g.store(cell.scope.lookup(read.getResult()),
              g.advance(memory[read], read.getType(), cell.place));
}

void Tile::run() {
  SmallVector<Cell, 0> cells = getCells(/*isAlongLast=*/true);
  for (Operation &op : frame.kernel.getBody().front().without_terminator()) {
    if (&op == crossing.split)
      continue;
    for (Cell &cell : cells) {
      auto copy = [&]() -> Values {
        return g.clone(op, cell.scope)->getResults();
      };
      Values results;
      if (Value copied = memory.lookup(&op)) {
        Type type = op.getResult(0).getType();
        results = {g.load(type, g.advance(copied, type, cell.place))};
      } else {
        results =
            isSafeToSpeculate(&op)
                ? copy()
                : g.choose(cell.exists, copy, g.zeros(op.getResultTypes()));
      }
      cell.scope.map(op.getResults(), results);
    }
  }
}

/// The extents of the crossed axis and of the last.
static std::pair<Int, Int> getPlane(Host &h, Crossing &crossing) {
  OperandRange extents = crossing.split.getExtents();
  return {h(extents[crossing.axis]), h(extents.back())};
}

Int accel::suitsTransposing(Host &h, const KernelInterface &interface,
                            const Variant &variant) {
  Crossing crossing = findCrossing(interface.kernel).value_or(Crossing());
  auto [crossed, last] = getPlane(h, crossing);
  Int isPlane = crossed.min(last) > 1;
  return isPlane & (crossed * last >= variant.getTileSize() / 2);
}

void accel::launchTransposing(Host &h, Gpu &g,
                              const KernelInterface &interface) {
  Crossing crossing = findCrossing(interface.kernel).value_or(Crossing());
  auto [crossed, last] = getPlane(h, crossing);
  int bits = static_cast<int>(llvm::Log2_32(g.variant.getTileSize()));
  Int lastBits = (h.index(bits) - crossed.ceilLog2()).max((bits + 1) / 2);
  lastBits = lastBits.min(last.ceilLog2());
  Int crossedBits = h.index(bits) - lastBits;

  Int blocks = h(interface.getRows()) / (crossed * last);
  blocks = blocks * (((crossed - 1) >> crossedBits) + 1);
  blocks = blocks * (((last - 1) >> lastBits) + 1);
  g.launch(h, interface, blocks, {crossedBits.toI32(), lastBits.toI32()},
           [&](Frame &frame) {
             Tile tile(g, frame, crossing);
             tile.load();
             g.barrier();
             tile.run();
           });
}
