//===- Tiles.cpp - Stencils on the CPU ------------------------------------===//
//
// A task takes a box of cells with its halo, and moves along the first axis, as
// a GPU's window does. Ops with the same reach form a layer, which is one loop
// nest over a plane. A value that a later layer needs goes to a ring of planes
// on the stack. Shifts, reads at the row's own index and arithmetic on it are
// not stored: they are redone at whichever cell they are needed.
//
// A cell beyond an edge that some shift wraps around stands for the element
// that it wraps to. The innermost loop leaves the cells near an edge to a
// second one.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Analysis/Shifts.h"

#include <map>

using namespace mlir;
using namespace mlir::accel;
using Kind = ShiftedKernel::Kind;

namespace {

struct Cell {
  /// Where it is on each axis, and the index that it stands for.
  SmallVector<Int, kMaxShiftedRank> place, index;
  /// Whether no edge of the last axis is within reach.
  bool isInterior = false;
  /// The values that have been computed for it.
  IRMapping scope;
};

struct Axis {
  Int extent, begin, end;
  bool wraps = false;
};

class Tile {
public:
  Tile(MemoryEmitter &e, const Frame &frame, const ShiftedKernel &kernel,
       ArrayRef<Axis> axes, ArrayRef<int64_t> sizes);

  void run();

private:
  struct Ring {
    Value memory;
    /// A power of two.
    int64_t planes;
  };
  void allocate(Value value);
  Value locate(Value value, const Cell &cell);
  Value get(Value value, Cell &cell);
  Value shift(ShiftOp op, const Cell &cell);
  void copy(Operation *op, Cell &cell, Value mayWrite);
  void runCell(ArrayRef<Operation *> layer, Cell cell);
  void runAxes(ArrayRef<Operation *> layer, const Cell &outer, Int front);

  MemoryEmitter &e;
  const ShiftedKernel &kernel;
  KernelOp op;
  ArrayRef<Axis> axes;
  ArrayRef<int64_t> sizes;
  IRMapping uniform;
  /// How far from a cell its layer looks on the last axis.
  int64_t margin = 0;
  DenseMap<Value, Ring> rings;
  /// By falling reach, so that each comes after those that it uses.
  std::map<Reach, SmallVector<Operation *>, std::greater<>> layers;
};

} // namespace

/// How far a chain of shifts moves a value on an axis.
static int64_t getTravel(Value value, size_t axis) {
  auto shift = value.getDefiningOp<ShiftOp>();
  if (!shift)
    return 0;
  return getTravel(shift.getValue(), axis) +
         (shift.getAxis() == axis ? std::abs(shift.getDistance()) : 0);
}

Tile::Tile(MemoryEmitter &e, const Frame &frame, const ShiftedKernel &kernel,
           ArrayRef<Axis> axes, ArrayRef<int64_t> sizes)
    : e(e), kernel(kernel), op(frame.kernel), axes(axes), sizes(sizes),
      uniform(frame.scope) {
  for (Operation &each : kernel.getOps()) {
    Kind kind = kernel.getKind(&each);
    if (kind == Kind::Uniform)
      e.clone(each, uniform);
    if (kind == Kind::Shift)
      margin = std::max(margin, getTravel(each.getResult(0), axes.size() - 1));
    if (kind != Kind::Data && !isa<WriteOp>(each))
      continue;
    layers[kernel.getReach(&each)].push_back(&each);
    for (Value input : kernel.getInputs(&each)) {
      Value source = input;
      while (auto shift = source.getDefiningOp<ShiftOp>())
        source = shift.getValue();
      if (kernel.getKind(source) != Kind::Data ||
          kernel.getReach(source.getDefiningOp()) == kernel.getReach(&each))
        continue;
      int64_t age = kernel.getLead(source.getDefiningOp()) -
                    kernel.getLead(&each) + getTravel(input, 0);
      int64_t &planes = rings[source].planes;
      planes = std::max<int64_t>(
          planes, axes.size() > 1 ? llvm::bit_ceil<uint64_t>(age + 1) : 1);
    }
  }
  margin += kernel.neighbours.back();
  for (Operation &each : kernel.getOps())
    llvm::for_each(each.getResults(), [&](Value result) { allocate(result); });
}

void Tile::allocate(Value value) {
  auto ring = rings.find(value);
  if (ring == rings.end())
    return;
  int64_t count = ring->second.planes;
  for (size_t axis : llvm::seq<size_t>(axes.size() > 1 ? 1 : 0, axes.size()))
    count *= sizes[axis] + (2 * kernel.halo[axis]);
  ring->second.memory = e.allocateOnStack(value.getType(), count);
}

Value Tile::locate(Value value, const Cell &cell) {
  const Ring &ring = rings.at(value);
  Int offset = cell.place[0] & (ring.planes - 1);
  for (size_t axis : llvm::seq<size_t>(axes.size() > 1 ? 1 : 0, axes.size())) {
    Int within = cell.place[axis] - axes[axis].begin + kernel.halo[axis];
    offset = offset * (sizes[axis] + (2 * kernel.halo[axis])) + within;
  }
  return e.advance(ring.memory, value.getType(), offset);
}

Value Tile::shift(ShiftOp shift, const Cell &cell) {
  size_t axis = shift.getAxis();
  int64_t distance = shift.getDistance();
  Cell other{cell.place, cell.index, cell.isInterior, uniform};
  other.index[axis] = cell.isInterior && axis + 1 == axes.size()
                          ? cell.index[axis] + distance
                          : findNeighbour(e, cell.index[axis], distance,
                                          axes[axis].extent, shift.getEdge());
  other.place[axis] =
      shift.getEdge() == Edge::Wrap
          ? cell.place[axis] + distance
          : cell.place[axis] + (other.index[axis] - cell.index[axis]);
  return get(shift.getValue(), other);
}

Value Tile::get(Value value, Cell &cell) {
  if (cell.scope.contains(value))
    return cell.scope.lookup(value);
  Operation *definition = value.getDefiningOp();
  if (!definition)
    cell.scope.map(value,
                   cell.index[cast<BlockArgument>(value).getArgNumber()]);
  else if (auto moved = dyn_cast<ShiftOp>(definition))
    cell.scope.map(value, shift(moved, cell));
  else if (rings.contains(value))
    cell.scope.map(value, e.load(value.getType(), locate(value, cell)));
  else
    copy(definition, cell, e.boolean(true));
  return cell.scope.lookup(value);
}

void Tile::copy(Operation *each, Cell &cell, Value mayWrite) {
  for (Value input : kernel.getInputs(each))
    get(input, cell);
  cloneInInterior(e, *each, cell.scope, mayWrite, [&](NeighbourOp tap) {
    return cell.isInterior && kernel.getAxis(tap) == axes.size() - 1;
  });
}

void Tile::runCell(ArrayRef<Operation *> layer, Cell cell) {
  Int isOwned = e.boolean(true);
  for (auto [place, axis, reach] :
       llvm::zip(cell.place, axes, kernel.getReach(layer[0])))
    if (reach > 0)
      isOwned = isOwned & (place - axis.begin).below(axis.end - axis.begin);
  for (Operation *each : layer) {
    copy(each, cell, isOwned);
    for (Value result : each->getResults())
      if (rings.contains(result))
        e.store(cell.scope.lookup(result), locate(result, cell));
  }
}

/// Emits the loops over the axes that `outer` has no place on yet.
void Tile::runAxes(ArrayRef<Operation *> layer, const Cell &outer, Int front) {
  size_t number = outer.place.size();
  if (number == axes.size())
    return runCell(layer, outer);
  const Axis &axis = axes[number];
  int64_t reach = kernel.getReach(layer[0])[number];
  Int low = axis.begin - reach;
  Int high = axis.end + reach;
  if (!axis.wraps) {
    low = low.max(0);
    high = high.min(axis.extent);
  }
  auto enter = [&](Int place, bool isInterior) {
    Cell cell = outer;
    cell.isInterior = isInterior;
    cell.place.push_back(place);
    cell.index.push_back(axis.wraps && !isInterior
                             ? (axis.extent * reach + place) % axis.extent
                             : place);
    runAxes(layer, cell, front);
  };
  auto enterEdge = [&](Int place) { enter(place, /*isInterior=*/false); };

  if (number == 0 && axes.size() > 1) {
    Int place = front + reach;
    Int isNeeded = place >= low;
    return e.when(isNeeded & (place < high), [&] { enterEdge(place); });
  }
  if (number + 1 < axes.size())
    return e.loop(low, high, 1, enterEdge);

  Int first = low.max(margin).min(high);
  Int last = high.min(axis.extent - margin).max(first);
  loopOverIndices(e, first, last,
                  [&](Int place) { enter(place, /*isInterior=*/true); });
  Int inside = last - first;
  e.loop(low, high - inside, 1, [&](Int place) {
    enterEdge(place + (place >= first).select(inside, 0));
  });
}

void Tile::run() {
  auto runStep = [&](Int front) {
    for (const auto &[reach, layer] : layers)
      runAxes(layer, {.scope = uniform}, front);
  };
  if (axes.size() == 1)
    return runStep({});
  e.loop(axes[0].begin - (2 * kernel.halo[0]), axes[0].end, 1, runStep);
}

/// The cells that a task writes on each axis. On the first of several, it is a
/// run-time value instead.
static SmallVector<int64_t> getSizes(size_t rank, int64_t cells) {
  constexpr int64_t kPlanes = 16;
  int64_t plane = std::max<int64_t>(cells / kPlanes, 1);
  if (rank < 3)
    return SmallVector<int64_t>(rank, plane);
  return {0, kPlanes, std::max<int64_t>(plane / 4, 1)};
}

namespace {
struct StencilTiles final : Variant {
  static void match(Planner &p) {
    if (p.kernel.hasShifts())
      p.offer(StencilTiles());
  }
  std::string describe() const override {
    return "a box of cells and its halo for each task";
  }
  void emit(Host &h, const KernelInterface &interface) const override;
};
} // namespace

void StencilTiles::emit(Host &h, const KernelInterface &interface) const {
  constexpr int64_t kTasksPerThread = 4, kSpanPerHalo = 32;
  KernelOp op = interface.kernel;
  ShiftedKernel kernel(op);
  size_t rank = kernel.getRank();
  SmallVector<int64_t> sizes = getSizes(rank, h.program.tuning[kCpuTile]);
  Int strips = h.index(1);
  for (size_t axis : llvm::seq<size_t>(1, rank))
    strips = strips * h(op.getExtents()[axis]).ceilDiv(sizes[axis]);

  Int planes = h(op.getExtents()[0]);
  int64_t halo = std::max<int64_t>(kernel.halo[0], 1);
  Int tasks = h.countProcessors() * kTasksPerThread;
  Int span =
      rank == 1
          ? h.index(sizes[0])
          : (planes * strips / tasks).clamp(4 * halo, kSpanPerHalo * halo);
  Int count = planes.ceilDiv(span) * strips;
  Int elements = h.product(op.getExtents());
  Int cells = elements / count.max(1);
  Int work = cells * estimateWork(op.getBody()) + 1;

  auto runTile = [&](MemoryEmitter &e, const Frame &frame, Int number) {
    SmallVector<Axis> axes(rank);
    for (size_t place : llvm::reverse(llvm::seq(rank))) {
      Axis &axis = axes[place];
      axis.extent = e(frame.lookup(op.getExtents()[place]));
      Int size = place == 0 ? e(frame.extras[0]) : e.index(sizes[place]);
      Int boxes = axis.extent.ceilDiv(size);
      axis.begin = number % boxes * size;
      axis.end = (axis.begin + size).min(axis.extent);
      number = number / boxes;
    }
    for (auto shift : op.getOps<ShiftOp>())
      axes[shift.getAxis()].wraps |= shift.getEdge() == Edge::Wrap;
    Tile(e, frame, kernel, axes, sizes).run();
  };
  runInParallel(h, interface, count, work, span,
                [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
                  e.loop(begin, end, 1,
                         [&](Int number) { runTile(e, frame, number); });
                });
}

const Skeleton cpu::kStencilTiles = Skeleton::of<StencilTiles>("stencil-tiles");
