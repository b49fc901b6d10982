//===- Tiles.cpp - Several stencil steps in one pass over memory ----------===//
//
// A row of the kernel is a tile with its halo, a box of cells in local arrays.
// One map stage loads the box, one runs each stencil, and one stores what lies
// inside the halo. Each stencil is right on a box smaller by its radius.
//
// A cell beyond the array's edge stands for the element that it wraps around
// to. So each cell computes a real element, exactly as the separate kernel
// would, and can fail only where that would. A tap that wraps reads the cell at
// its distance. Any other reads the cell at the distance that its boundary mode
// gives that element, which is never further. Tiles that touch no edge skip all
// of this.
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::accel;

Values Tiling::countTiles(Emitter &e, ValueRange extents) const {
  Values counts;
  for (auto [axis, extent] : llvm::enumerate(extents))
    counts.push_back(e(extent).ceilDiv(getInnerExtent(axis)));
  return counts;
}

namespace {

/// Where an array's cells are: in a local array, from some offset on.
struct Cells {
  Value local;
  Int start;
};

class Tile {
public:
  Tile(ArrayEmitter &e, const StencilChain &chain, const Tiling &tiling,
       ValueRange number);

  /// Makes room for `copies` boxes of an array.
  Cells allocate(Value array, int64_t copies = 1);
  void load(ValueRange arrays, ArrayRef<Cells> places);
  void runChain(const IRMapping &scope);
  void runTurn(Int turn, Value first, ArrayRef<Cells> buffers);
  void store(ArrayRef<Cells> places, ValueRange outs);
  /// The box of a double buffer that a turn reads.
  Cells select(Cells buffer, Int turn) const {
    return {buffer.local, (turn & 1) * tiling.getCellCount()};
  }

  DenseMap<Value, Cells> cells;

private:
  using CellBody = function_ref<void(Int cell, ValueRange index)>;
  void forEachCell(ValueRange margin, CellBody body);
  Values wrap(ValueRange index);
  Value reload(Cells place, Int cell);
  void run(KernelOp kernel, IRMapping scope, Int cell, ValueRange index,
           bool isInterior);

  ArrayEmitter &e;
  const StencilChain &chain;
  const Tiling &tiling;
  ValueRange extents;
  SmallVector<int64_t> strides;
  /// The index that the first cell has, which may be negative.
  Values origin;
  Int touchesNoEdge;
  /// How many cells at each side of the box no longer hold their elements.
  Values spoilt;
};

} // namespace

Tile::Tile(ArrayEmitter &e, const StencilChain &chain, const Tiling &tiling,
           ValueRange number)
    : e(e), chain(chain), tiling(tiling), extents(chain.getExtents()),
      strides(computeStrides(tiling.box)), touchesNoEdge(e.boolean(true)),
      spoilt(number.size(), e.index(0)) {
  for (size_t axis : llvm::seq(number.size())) {
    Int first =
        e(number[axis]) * tiling.getInnerExtent(axis) - tiling.halo[axis];
    origin.push_back(first);
    touchesNoEdge = touchesNoEdge & (first >= 0);
    touchesNoEdge = touchesNoEdge & (first + tiling.box[axis] <= extents[axis]);
  }
}

Cells Tile::allocate(Value array, int64_t copies) {
  Type type = e.getType<OutType>(getArrayType(array).getElementType());
  return {LocalOp::create(e, type, tiling.getCellCount() * copies), e.index(0)};
}

Value Tile::reload(Cells place, Int cell) {
  Type element = cast<OutType>(place.local.getType()).getElementType();
  return ReloadOp::create(e, element, place.local, cell + place.start);
}

/// Emits a stage over the cells that are at least `margin` from the box's
/// sides.
void Tile::forEachCell(ValueRange margin, CellBody body) {
  e.mapStage(e.index(tiling.getCellCount()), [&](Int cell) {
    Values index;
    Int isWithin = e.boolean(true);
    for (auto [axis, extent] : llvm::enumerate(tiling.box)) {
      Int place = cell.toI32() / strides[axis] % extent;
      index.push_back(place.toIndex() + origin[axis]);
      if (margin.empty() || tiling.halo[axis] == 0)
        continue;
      Int side = e(margin[axis]).toI32();
      Int width = side * -2 + extent;
      isWithin = isWithin & (place - side).below(width);
    }
    e.when(isWithin, [&] { body(cell, index); });
  });
}

Values Tile::wrap(ValueRange index) {
  Values wrapped;
  for (auto [raw, extent, halo] : llvm::zip(index, extents, tiling.halo))
    wrapped.push_back((e(extent) * halo + raw) % extent);
  return wrapped;
}

void Tile::load(ValueRange arrays, ArrayRef<Cells> places) {
  forEachCell({}, [&](Int cell, ValueRange raw) {
    Values index = e.choose(~touchesNoEdge, [&] { return wrap(raw); }, raw);
    Values elements = e.read(arrays, e.linearize(index, extents));
    for (auto [element, place] : llvm::zip(elements, places))
      e.write(element, place.local, cell + place.start);
  });
}

void Tile::store(ArrayRef<Cells> places, ValueRange outs) {
  Values halo = llvm::map_to_vector(
      tiling.halo, [&](int64_t side) -> Value { return e.index(side); });
  forEachCell(halo, [&](Int cell, ValueRange index) {
    Int exists = e.boolean(true);
    for (auto [place, extent] : llvm::zip(index, extents))
      exists = exists & (e(place) < extent);
    e.when(exists, [&] {
      Values elements = llvm::map_to_vector(
          places, [&](Cells place) { return reload(place, cell); });
      e.write(elements, outs, e.linearize(index, extents));
    });
  });
}

/// Emits a kernel's body for one cell.
void Tile::run(KernelOp kernel, IRMapping scope, Int cell, ValueRange index,
               bool isInterior) {
  scope.map(kernel.getIndices(), index);
  for (Operation &op : kernel.getBody().front().without_terminator()) {
    auto write = dyn_cast<WriteOp>(op);
    if (!write) {
      e.clone(op, scope);
      continue;
    }
    size_t field =
        llvm::find(kernel.getOuts(), write.getOut()) - kernel.getOuts().begin();
    Cells place = cells.at(kernel.getResult(field));
    e.write(scope.lookupOrDefault(write.getValue()), place.local,
            cell + place.start);
  }

  OpBuilder::InsertionGuard restore(e);
  kernel.walk([&](ReadOp read) {
    std::optional<SmallVector<NeighbourOp>> taps = matchTap(read);
    if (!taps || !cells.contains(read.getArray()))
      return;
    Operation *copy = scope.lookup(read.getOperation());
    e.setInsertionPoint(copy);
    Int source = cell;
    for (auto [tap, own, stride] : llvm::zip(*taps, index, strides)) {
      if (tap && (isInterior || tap.getEdge() == Edge::Wrap))
        source = source + tap.getDistance() * stride;
      else if (tap)
        source = source + (e(scope.lookup(tap.getResult())) - own) * stride;
    }
    copy->replaceAllUsesWith(
        ValueRange(reload(cells.at(read.getArray()), source)));
    copy->erase();
  });
  kernel.walk([&](NeighbourOp tap) {
    const auto *axis = llvm::find(kernel.getIndices(), tap.getIndex());
    if (!isInterior || axis == kernel.getIndices().end() ||
        !haveSameExtents(tap.getExtent(), extents[axis->getArgNumber()]))
      return;
    Value copy = scope.lookup(tap.getResult());
    e.setInsertionPointAfterValue(copy);
    copy.replaceAllUsesWith(e(scope.lookup(tap.getIndex())) +
                            tap.getDistance());
  });
}

void Tile::runChain(const IRMapping &scope) {
  for (KernelOp kernel : chain.kernels) {
    for (auto [side, reach] : llvm::zip(spoilt, getRadius(kernel)))
      side = e(side) + reach;
    forEachCell(spoilt, [&](Int cell, ValueRange index) {
      e.when(touchesNoEdge, [&] { run(kernel, scope, cell, index, true); });
      e.when(~touchesNoEdge,
             [&] { run(kernel, scope, cell, wrap(index), false); });
    });
  }
}

/// Runs the loop's body once, from one half of each buffer into the other.
void Tile::runTurn(Int turn, Value first, ArrayRef<Cells> buffers) {
  scf::ForOp loop = chain.loop;
  IRMapping scope;
  scope.map(loop.getInductionVar(), e(first) + turn.to(first.getType()));
  for (Operation &op : loop.getBody()->without_terminator())
    if (!isa<KernelOp, AllocOp>(op))
      e.clone(op, scope);
  for (auto [side, halo] : llvm::zip(spoilt, tiling.halo))
    side = turn * (halo / tiling.turns);

  for (auto [carried, buffer] : llvm::zip(loop.getRegionIterArgs(), buffers))
    cells[carried] = select(buffer, turn);
  // A result goes straight to the buffer that carries it, if it has no place.
  SmallVector<std::pair<Value, Cells>> copies;
  for (auto [next, buffer] : llvm::zip(loop.getYieldedValues(), buffers)) {
    Cells place = select(buffer, turn + 1);
    if (!cells.try_emplace(next, place).second)
      copies.emplace_back(next, place);
  }
  runChain(scope);
  if (!copies.empty())
    forEachCell({}, [&](Int cell, ValueRange) {
      for (auto [array, place] : copies) {
        Value element = reload(cells.at(array), cell);
        e.write(element, place.local, cell + place.start);
      }
    });
}

Values accel::emitTiled(ArrayEmitter &e, const StencilChain &chain,
                        const Tiling &tiling, ValueRange carried, Value first,
                        Value turns) {
  scf::ForOp loop = chain.loop;
  Values outputs = chain.getOutputs();
  Values arrays = e.allocate(ValueRange(outputs).getTypes(), chain.getExtents(),
                             loop ? "a loop carries it" : "it is needed later");

  auto body = [&](ValueRange number, ValueRange outs) {
    Tile tile(e, chain, tiling, number);
    Values inputs = llvm::to_vector(chain.getInputs());
    SmallVector<Cells> loaded;
    for (Value input : inputs)
      loaded.push_back(tile.cells[input] = tile.allocate(input));
    for (Value array : carried)
      loaded.push_back(tile.allocate(array, 2));
    for (KernelOp kernel : chain.kernels)
      for (Value result : kernel.getResults())
        if (!loop || !llvm::is_contained(loop.getYieldedValues(), result))
          tile.cells[result] = tile.allocate(result);
    tile.load(join(inputs, carried), loaded);

    SmallVector<Cells> results;
    if (loop) {
      ArrayRef<Cells> buffers = ArrayRef(loaded).take_back(carried.size());
      e.loopStage(turns, [&](Int turn) { tile.runTurn(turn, first, buffers); });
      for (Cells buffer : buffers)
        results.push_back(tile.select(buffer, e(turns)));
    } else {
      tile.runChain({});
      for (Value output : outputs)
        results.push_back(tile.cells.at(output));
    }
    tile.store(results, outs);
  };
  return e.kernel(tiling.countTiles(e, chain.getExtents()), arrays, body)
      .getResults();
}
