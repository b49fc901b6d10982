//===- Transpose.cpp - Maps whose reads cross their writes ----------------===//
//
// A block takes a tile in the plane of the kernel's last axis and of the axis
// that some reads move along. It first makes those reads, with each thread's
// runs along their axis, and leaves in shared memory the elements or what it
// has made of them, whichever is smaller. It then runs the rest of the kernel's
// body with runs along the last axis. A spare run after every few lines keeps
// both off each other's banks.
//
// The tile is square if the plane has room, and otherwise as thin as the plane.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Device/Lines.h"
#include "CodeGen/GPU/Device/Packing.h"
#include "CodeGen/GPU/GpuVariant.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("transpose-threads", {128, 32}, {32, 512, true});
static const Knob kItems("transpose-items", {16, 2}, {1, 32, true});

namespace {
struct TransposingTile final : GpuVariant {
  using GpuVariant::GpuVariant;

  static void match(Planner &p);
  Twins getTwins() const override { return {.wide = false, .aligned = false}; }
  std::string describeMethod() const override {
    return "a tile whose transposed reads go through shared memory";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
};

class Tile {
public:
  Tile(Gpu &g, Frame &frame, Transposition found, ArrayRef<Value> cut);

  void load();
  void finish();

private:
  /// A thread's runs along one axis. One that does not exist repeats a place
  /// that does.
  struct Runs {
    unsigned axis;
    SmallVector<IRMapping, 0> items;
    Values exists;
    /// Where each starts in shared memory.
    SmallVector<Int> places;
  };
  Runs getRuns(unsigned axis);
  /// Emits what the `wanted` ops need and the runs do not have yet.
  void compute(Runs &runs, DenseSet<Operation *> wanted);

  Gpu &g;
  Frame &frame;
  Transposition plane;
  Block &body;
  /// The tile has 2^bits cells on each axis.
  Int crossedBits, lastBits;
  SmallVector<Int> extents, origin;
  /// Where each value of the cut waits.
  llvm::MapVector<Value, Value> memory;
};
} // namespace

//===----------------------------------------------------------------------===//
// Emitting
//===----------------------------------------------------------------------===//

Tile::Tile(Gpu &g, Frame &frame, Transposition found, ArrayRef<Value> cut)
    : g(g), frame(frame), plane(std::move(found)),
      body(frame.getBody().front()), crossedBits(g(frame.extras[0])),
      lastBits(g(frame.extras[1])) {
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
  for (Value value : cut)
    memory[value] =
        g.allocateShared(value.getType(), g.tiling.getTileSize() * 3 / 2);
}

Tile::Runs Tile::getRuns(unsigned axis) {
  Runs runs{.axis = axis};
  int width = g.tiling.width;
  Int bits = axis == plane.axis ? crossedBits : lastBits;
  Int mask = (g.i32(1) << bits) - 1;
  for (int run : llvm::seq(g.tiling.runs)) {
    Int number = (g.getThread() + run * g.tiling.threads) * width;
    Int crossed = number & mask;
    Int last = number >> bits;
    if (axis != plane.axis)
      std::swap(crossed, last);
    runs.places.push_back((crossed << lastBits) + (crossed & -width) + last);

    SmallVector<Int> index = origin;
    Int exists = g.boolean(true);
    for (auto [own, within] : {std::pair<size_t, Int>(plane.axis, crossed),
                               {index.size() - 1, last}}) {
      index[own] = index[own] + within;
      exists = exists & (index[own] < extents[own]);
      index[own] = index[own].min(extents[own] - (own == axis ? width : 1));
    }
    runs.exists.push_back(exists);
    for (int place = 0; place < width; ++place, index[axis] = index[axis] + 1) {
      IRMapping &item = runs.items.emplace_back(frame.scope);
      Int row = g.i32(0);
      for (auto [result, own, extent] :
           llvm::zip(plane.split.getIndices(), index, extents)) {
        item.map(Value(result), Value(own.toIndex()));
        row = row * extent + own;
      }
      item.map(plane.split.getOffset(), Value(row.toIndex()));
    }
  }
  return runs;
}

void Tile::compute(Runs &runs, DenseSet<Operation *> wanted) {
  SmallVector<Operation *> ops;
  for (Operation &op : llvm::reverse(body)) {
    if (!wanted.contains(&op))
      continue;
    ops.push_back(&op);
    for (Value input : getInputs(&op))
      if (!runs.items[0].contains(input))
        wanted.insert(input.getDefiningOp());
  }
  std::ranges::reverse(ops);

  // A repeated place may have been overwritten, if the kernel works in place.
  auto isPlain = [](Operation *op) {
    return !holds<WriteOp, GuardOp, LoopLikeOpInterface>(op);
  };
  auto byItem = [&](Operation &op) {
    for (auto [number, item] : llvm::enumerate(runs.items)) {
      auto copy = [&]() -> Values { return g.clone(op, item)->getResults(); };
      Value mayRun = isPlain(&op) ? Value(g.boolean(true))
                                  : runs.exists[number / g.tiling.width];
      item.map(op.getResults(), g.choose(mayRun, copy, [&] {
        return g.zeros(op.getResultTypes());
      }));
    }
  };
  Lines(body, plane.split, runs.axis)
      .compute(g, runs.exists, ops, runs.items, isPlain, byItem);
}

void Tile::load() {
  Runs runs = getRuns(plane.axis);
  compute(runs,
          {llvm::from_range, llvm::map_range(memory.keys(), [](Value value) {
             return value.getDefiningOp();
           })});
  int width = g.tiling.width;
  for (auto [value, copy] : memory)
    for (auto [number, item] : llvm::enumerate(runs.items)) {
      Int place = runs.places[number / width];
      place = place + (g.i32(static_cast<int>(number % width)) << lastBits);
      g.store(item.lookup(value), g.advance(copy, value.getType(), place));
    }
}

void Tile::finish() {
  Runs runs = getRuns(extents.size() - 1);
  int width = g.tiling.width;
  for (auto [value, copy] : memory)
    for (auto [run, place] : llvm::enumerate(runs.places)) {
      Packing packing(g, value.getType(), width);
      Values elements = packing.unpack(
          packing.loadAligned(g.advance(copy, value.getType(), place)));
      for (auto [number, element] : llvm::enumerate(elements))
        runs.items[(run * width) + number].map(value, element);
    }
  compute(runs, {llvm::from_range,
                 llvm::make_filter_range(llvm::make_pointer_range(body),
                                         writesArrays)});
}

//===----------------------------------------------------------------------===//
// Planning
//===----------------------------------------------------------------------===//

static int64_t countBytes(ArrayRef<Value> values) {
  return getStorageSize(ValueRange(values).getTypes());
}

/// The values that cross the tile: those of the transposed reads, or the last
/// that need no access along the last axis.
static Values findCut(const AccessPattern &pattern,
                      const Transposition &plane) {
  Block &body = *plane.split->getBlock();
  DenseSet<Operation *> late;
  for (const Access &access : pattern.getAccesses())
    if (!access.isRead() ||
        access.byAxis[plane.axis].estimateTraffic() >
            std::max<int64_t>(access.byAxis.back().estimateTraffic(), 1))
      late.insert(body.findAncestorOpInBlock(*access.op));

  Values read;
  for (Operation *source : plane.sources) {
    late.erase(source);
    llvm::append_range(read, source->getResults());
  }
  DenseSet<Value> crossed(llvm::from_range, read);
  SetVector<Value> last;
  for (Operation &op : body) {
    SetVector<Value> inputs = getInputs(&op);
    if (llvm::any_of(inputs, [&](Value input) {
          return late.contains(input.getDefiningOp());
        }))
      late.insert(&op);
    inputs.remove_if([&](Value input) { return !crossed.contains(input); });
    if (late.contains(&op))
      last.insert_range(inputs);
    else if (!inputs.empty())
      crossed.insert_range(op.getResults());
  }
  return countBytes(last.getArrayRef()) < countBytes(read)
             ? Values(last.getArrayRef())
             : read;
}

/// The extents of the crossed axis and of the last.
static std::pair<Int, Int> getExtents(Emitter &e, Transposition plane) {
  OperandRange extents = plane.split.getExtents();
  return {e(extents[plane.axis]), e(extents.back())};
}

void TransposingTile::match(Planner &p) {
  constexpr int64_t kMostBytes = 128, kLightWork = 24;
  std::optional<Transposition> plane = p.pattern.findTransposition();
  int64_t bytes = plane ? countBytes(findCut(p.pattern, *plane)) : 0;
  if (bytes == 0 || bytes > kMostBytes)
    return;
  int64_t work = Profile(p).work;
  int items = fitItems(p.tuning[kItems], bytes, work, p.tuning);
  int64_t widest = 1;
  for (const Access &access : p.pattern.getAccesses())
    if (!access.byAxis[plane->axis].isZero() && !access.byAxis.back().isZero())
      widest = std::max(widest, getStorageSize(access.op.getElementType()));

  auto [crossed, last] = getExtents(p, *plane);
  // A few narrow channels are so close that the cache sorts them out.
  Int suits = (last > 1) & (crossed > (plane->countBytes() == 1 ? 4 : 1));
  auto offer = [&](int threads, int width, Int condition) {
    TransposingTile variant(
        {.threads = threads, .runs = items / width, .width = width});
    if (work <= kLightWork)
      variant.tiling.allowRegisters();
    condition = condition & (crossed * last >= threads * items / 2);
    p.offer(variant, suits & condition & ((crossed | last) % width).eq(0));
  };
  int threads = p.tuning[kThreads];
  int most = std::min(items, static_cast<int>(kVectorBytes / widest));
  // A larger tile moves longer pieces of memory, but wastes more at the edges.
  if (work <= kLightWork)
    offer(2 * threads, most, crossed.min(last) >= 4 * threads);
  for (int width = most; width > 0; width /= 2)
    offer(threads, width, p.boolean(true));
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
             Tile tile(g, frame, plane, findCut(*interface.pattern, plane));
             tile.load();
             g.barrier();
             tile.finish();
           });
}

const Skeleton accel::kTransposingTile =
    Skeleton::of<TransposingTile>("transposing-tile");
