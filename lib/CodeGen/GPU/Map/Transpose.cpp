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

#include "CodeGen/GPU/GpuVariant.h"

#include "AccDialect/Analysis/Operator.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("transpose-threads", {256, 32}, kBlockSizes);
static const Knob kItems("transpose-items", {16, 2}, {1, 32, true});

namespace {
struct TransposingTile final : GpuVariant {
  using GpuVariant::GpuVariant;

  static void match(Planner &p);
  Twins getTwins() const override { return {.wide = false}; }
  std::string describeMethod() const override {
    return "a tile whose transposed reads go through shared memory";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
};

class Tile {
public:
  Tile(Gpu &g, Frame &frame, Transposition plane);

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
  Transposition plane;
  /// The tile has 2^bits cells on each axis.
  Int crossedBits, lastBits;
  SmallVector<Int> extents, origin;
  /// Where each result of a transposed read waits.
  llvm::MapVector<Value, Value> memory;
};
} // namespace

Tile::Tile(Gpu &g, Frame &frame, Transposition found)
    : g(g), frame(frame), plane(std::move(found)),
      crossedBits(g(frame.extras[0])), lastBits(g(frame.extras[1])) {
  for (Value extent : plane.split.getExtents())
    extents.push_back(g(frame.lookup(extent)).toI32());
  origin.resize(extents.size());
  Int rest = g.getBlockNumber().toI32();
  for (size_t axis : llvm::reverse(llvm::seq(extents.size()))) {
    Int bits = axis == plane.axis ? crossedBits : g.i32(0);
    bits = axis + 1 == extents.size() ? lastBits : bits;
    Int tiles = ((extents[axis] - 1) >> bits) + 1;
    origin[axis] = (axis > 0 ? rest % tiles : rest) << bits;
    rest = rest / tiles;
  }
  for (Operation *source : plane.sources)
    for (Value result : source->getResults())
      memory[result] =
          g.allocateShared(result.getType(), g.tiling.getTileSize() * 3 / 2);
}

SmallVector<Tile::Cell, 0> Tile::getCells(bool isAlongLast) {
  SmallVector<Cell, 0> cells;
  Int bits = isAlongLast ? lastBits : crossedBits;
  Int mask = (g.i32(1) << bits) - 1;
  Int pitch = (g.i32(1) << crossedBits) + 1;
  for (int item : llvm::seq(g.tiling.getItems())) {
    Int number = g.getThread() + item * g.tiling.threads;
    Int crossed = number & mask;
    Int last = number >> bits;
    if (isAlongLast)
      std::swap(crossed, last);

    SmallVector<Int> index = origin;
    index[plane.axis] = index[plane.axis] + crossed;
    index.back() = index.back() + last;
    Int exists = index[plane.axis] < extents[plane.axis];
    exists = exists & (index.back() < extents.back());

    Cell &cell =
        cells.emplace_back(frame.scope, exists, last * pitch + crossed);
    Int row = g.i32(0);
    for (auto [result, own, extent] :
         llvm::zip(plane.split.getIndices(), index, extents)) {
      cell.scope.map(Value(result), Value(own.toIndex()));
      row = row * extent + own;
    }
    cell.scope.map(plane.split.getOffset(), Value(row.toIndex()));
  }
  return cells;
}

void Tile::load() {
  SmallVector<Cell, 0> cells = getCells(/*isAlongLast=*/false);
  for (Operation *source : plane.sources)
    for (Cell &cell : cells) {
      for (Value operand : source->getOperands())
        recompute(g, operand, cell.scope);
      auto copy = [&] {
        IRMapping scope = cell.scope;
        return llvm::map_to_vector(source->getResults(), [&](Value result) {
          return recompute(g, result, scope);
        });
      };
      cell.scope.map(
          source->getResults(),
          g.choose(cell.exists, copy, g.zeros(source->getResultTypes())));
    }
  for (auto [result, copied] : memory)
    for (Cell &cell : cells)
      g.store(cell.scope.lookup(result),
              g.advance(copied, result.getType(), cell.place));
}

void Tile::run() {
  SmallVector<Cell, 0> cells = getCells(/*isAlongLast=*/true);
  for (Operation &op : frame.kernel.getBody().front().without_terminator()) {
    if (&op == plane.split)
      continue;
    for (Cell &cell : cells) {
      auto copy = [&]() -> Values {
        return g.clone(op, cell.scope)->getResults();
      };
      Values results;
      if (llvm::is_contained(plane.sources, &op)) {
        for (Value result : op.getResults())
          results.push_back(
              g.load(result.getType(),
                     g.advance(memory[result], result.getType(), cell.place)));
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
static std::pair<Int, Int> getExtents(Emitter &e, Transposition plane) {
  OperandRange extents = plane.split.getExtents();
  return {e(extents[plane.axis]), e(extents.back())};
}

void TransposingTile::match(Planner &p) {
  constexpr int64_t kMostBytes = 128, kLightWork = 24;
  std::optional<Transposition> plane = p.pattern.findTransposition();
  if (!plane || plane->countBytes() > kMostBytes)
    return;
  int64_t work = Profile(p).work;
  TransposingTile variant(
      {.threads = p.tuning[kThreads],
       .runs =
           fitItems(p.tuning[kItems], plane->countBytes(), work, p.tuning)});
  if (work <= kLightWork)
    variant.tiling.allowRegisters();
  auto [crossed, last] = getExtents(p, *plane);
  // A few narrow channels are so close that the cache sorts them out.
  Int isPlane = (last > 1) & (crossed > (plane->countBytes() == 1 ? 4 : 1));
  p.offer(variant,
          isPlane & (crossed * last >= variant.tiling.getTileSize() / 2));
}

void TransposingTile::launch(Host &h, Gpu &g,
                             const KernelInterface &interface) const {
  Transposition plane = *interface.pattern->findTransposition();
  auto [crossed, last] = getExtents(h, plane);
  int bits = static_cast<int>(llvm::Log2_32(g.tiling.getTileSize()));
  Int lastBits = (h.index(bits) - crossed.ceilLog2()).max((bits + 1) / 2);
  lastBits = lastBits.min(last.ceilLog2());
  Int crossedBits = h.index(bits) - lastBits;

  Int blocks = h(interface.getRows()) / (crossed * last);
  blocks = blocks * (((crossed - 1) >> crossedBits) + 1);
  blocks = blocks * (((last - 1) >> lastBits) + 1);
  g.launch(h, interface, blocks, {crossedBits.toI32(), lastBits.toI32()},
           [&](Frame &frame) {
             Tile tile(g, frame, plane);
             tile.load();
             g.barrier();
             tile.run();
           });
}

const Skeleton accel::kTransposingTile =
    Skeleton::of<TransposingTile>("transposing-tile");
