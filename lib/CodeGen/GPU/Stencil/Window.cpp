//===- Window.cpp - Stencils in registers ---------------------------------===//
//
// A warp takes a box of cells with its halo, and moves along the first axis. At
// each step it holds a plane of each value: a thread has `width` cells side by
// side on the last axis, times `runs` on the middle one if there are three. A
// shift on the first axis takes a plane of an earlier step, one on the middle
// axis another register, and one on the last a register of this lane or
// another. So each element is loaded once, however many stencils follow one
// another.
//
// A cell beyond the array's edge stands for the element that it wraps around
// to. So each cell computes a real element, exactly as separate kernels would,
// or else is not needed and runs nothing that can fail. A shift that does not
// wrap picks among the cells that its edge can lead to. Boxes that touch no
// edge run a version without any of this, and without a branch between their
// loads and their stores.
//
//===----------------------------------------------------------------------===//

#include "Window.h"

#include "AccDialect/Analysis/Operator.h"
#include "llvm/ADT/MapVector.h"

#include <deque>
#include <map>

using namespace mlir;
using namespace mlir::accel;
using Kind = ShiftedKernel::Kind;

namespace {

/// A value in each of a thread's cells.
using Plane = Values;

class Window {
public:
  Window(Gpu &g, const Frame &frame, const ShiftedKernel &kernel,
         const Axes &axes, int steps, bool isSmall);

  void run();

private:
  /// One step, which writes the plane `row` of the first axis.
  struct Step {
    Int row;
    /// The index that the plane of the greatest lead stands for.
    Int front;
    /// For each lead, the indices and the positional values of each cell.
    std::map<int64_t, SmallVector<IRMapping, 0>> scopes;
    DenseMap<Operation *, Plane> streams;
  };

  Values runSteps(Int row, ValueRange state);
  Values getHistory() const;
  void compute(Step &step, Operation *op);
  Plane shift(Step &step, ShiftOp op);
  Plane move(Step &step, ShiftOp op, int64_t distance);
  Plane get(Step &step, Value value, int64_t lead);
  SmallVector<IRMapping, 0> &getScopes(Step &step, int64_t lead);
  Values copy(Operation &op, IRMapping &scope, Value mayWrite);

  Value locate(Step &step, AccessOpInterface stream, int cell);
  Int isAligned(MutableArrayRef<Step> steps, AccessOpInterface stream);
  void load(MutableArrayRef<Step> steps, ReadOp op);
  void prefetch(Int row, ReadOp op);
  void store(MutableArrayRef<Step> steps, WriteOp op);

  Int wrap(Int place, const Axis &axis);
  Int isWithin(const Step &step, int64_t lead, int cell, const Reach &reach);
  Int isOwned(const Step &step, int64_t lead, int cell);

  Gpu &g;
  const ShiftedKernel &kernel;
  KernelOp op;
  const Axes &axes;
  bool isInterior, isSmall;
  int width, cells, stepsAtOnce;
  IRMapping uniform;
  /// On the middle and the last axis: where each cell is, and what it stands
  /// for.
  SmallVector<std::array<Int, 2>> places, indices;
  /// The planes of this step and of earlier ones, as far as they are still
  /// used.
  llvm::MapVector<Value, std::deque<Plane>> history;
};

} // namespace

Window::Window(Gpu &g, const Frame &frame, const ShiftedKernel &kernel,
               const Axes &axes, int steps, bool isSmall)
    : g(g), kernel(kernel), op(frame.kernel), axes(axes),
      isInterior(axes[2].isClear), isSmall(isSmall), width(g.tiling.width),
      cells(g.tiling.getItems()), stepsAtOnce(steps), uniform(frame.scope) {
  for (int cell : llvm::seq(cells)) {
    Int middle = axes[1].begin + (cell / width - axes[1].halo);
    Int last =
        g.getLane() * width + axes[2].begin + (cell % width - axes[2].halo);
    places.push_back({middle, last});
    indices.push_back({wrap(middle, axes[1]), wrap(last, axes[2])});
  }
  for (Operation &each : kernel.getOps())
    if (kernel.getKind(&each) == Kind::Uniform)
      g.clone(each, uniform);
    else if (kernel.getKind(&each) != Kind::Positional)
      for (Value result : each.getResults())
        history[result].assign(kernel.getAge(result),
                               Plane(cells, g.zero(result.getType())));
}

//===----------------------------------------------------------------------===//
// Cells
//===----------------------------------------------------------------------===//

Int Window::wrap(Int place, const Axis &axis) {
  if (axis.isClear)
    return place;
  Int before = ~(~place % axis.extent) + axis.extent;
  Int after = place % axis.extent;
  return (place < 0).select(before, after);
}

Int Window::isWithin(const Step &step, int64_t lead, int cell,
                     const Reach &reach) {
  std::array<Int, 3> place{step.row + lead, places[cell][0], places[cell][1]};
  Int within = g.boolean(true);
  for (auto [axis, distance] : llvm::enumerate(reach)) {
    size_t role = getRole(axis, reach.size());
    within = within & (place[role] >= axes[role].begin - distance);
    within = within & (place[role] < axes[role].end + distance);
  }
  return within;
}

Int Window::isOwned(const Step &step, int64_t lead, int cell) {
  return isWithin(step, lead, cell, Reach(kernel.getRank()));
}

/// Copies an op, in which no neighbour of an interior cell meets an edge.
Values Window::copy(Operation &original, IRMapping &scope, Value mayWrite) {
  return cloneInInterior(g, original, scope, mayWrite, [&](NeighbourOp each) {
    std::optional<unsigned> axis = kernel.getAxis(each);
    return axis && axes[getRole(*axis, kernel.getRank())].isClear;
  });
}

SmallVector<IRMapping, 0> &Window::getScopes(Step &step, int64_t lead) {
  auto [entry, isNew] = step.scopes.try_emplace(lead, cells, uniform);
  if (!isNew)
    return entry->second;
  Int row = axes[0].isClear ? step.row + lead : step.front;
  for (int64_t ahead = axes[0].halo; !axes[0].isClear && ahead > lead; --ahead)
    row = findNeighbour(g, row, -1, axes[0].extent, Edge::Wrap);

  for (auto [scope, rest] : llvm::zip(entry->second, indices)) {
    std::array<Int, 3> index{row, rest[0], rest[1]};
    for (auto [axis, argument] : llvm::enumerate(op.getIndices()))
      scope.map(Value(argument),
                Value(index[getRole(axis, kernel.getRank())].toIndex()));
    for (Operation &each : kernel.getOps())
      if (kernel.getKind(&each) == Kind::Positional)
        copy(each, scope, g.boolean(true));
  }
  return entry->second;
}

//===----------------------------------------------------------------------===//
// Values
//===----------------------------------------------------------------------===//

Plane Window::get(Step &step, Value value, int64_t lead) {
  if (kernel.getKind(value) > Kind::Positional)
    return history[value][kernel.getLead(value.getDefiningOp()) - lead];
  return llvm::map_to_vector(getScopes(step, lead), [&](IRMapping &scope) {
    return scope.lookupOrDefault(value);
  });
}

/// What lies at a distance from each cell. Past the box, that is garbage.
Plane Window::move(Step &step, ShiftOp shift, int64_t distance) {
  size_t role = getRole(shift.getAxis(), kernel.getRank());
  Plane source = get(step, shift.getValue(),
                     kernel.getLead(shift) + (role == 0 ? distance : 0));
  Plane moved = source;
  for (int64_t cell = 0; role > 0 && cell < cells; ++cell) {
    if (role == 1) {
      moved[cell] =
          source[std::clamp<int64_t>(cell + (distance * width), 0, cells - 1)];
      continue;
    }
    int64_t lanes = llvm::divideFloorSigned((cell % width) + distance, width);
    moved[cell] = source[cell + distance - (lanes * width)];
    if (lanes != 0)
      moved[cell] = (lanes < 0 ? g.shuffleUp(moved[cell], g.i32(-lanes))
                               : g.shuffleDown(moved[cell], g.i32(lanes)))[0];
  }
  return moved;
}

Plane Window::shift(Step &step, ShiftOp shift) {
  Plane result = move(step, shift, shift.getDistance());
  const Axis &axis = axes[getRole(shift.getAxis(), kernel.getRank())];
  if (axis.isClear)
    return result;
  Plane own =
      get(step, op.getIndices()[shift.getAxis()], kernel.getLead(shift));
  SmallVector<int64_t> distances = getPossibleDistances(shift);
  for (int64_t distance : ArrayRef(distances).drop_front()) {
    Plane other = move(step, shift, distance);
    for (int cell : llvm::seq(cells)) {
      Int index = g(own[cell]).toI32();
      Int neighbour = findNeighbour(g, index, shift.getDistance(), axis.extent,
                                    shift.getEdge());
      result[cell] =
          neighbour.eq(index + distance).select(other[cell], result[cell]);
    }
  }
  return result;
}

void Window::compute(Step &step, Operation *each) {
  int64_t lead = kernel.getLead(each);
  SmallVector<IRMapping, 0> scopes(cells, uniform);
  for (Value input : kernel.getInputs(each))
    if (kernel.getKind(input) != Kind::Uniform)
      for (auto [scope, value] : llvm::zip(scopes, get(step, input, lead)))
        scope.map(input, value);

  SmallVector<Plane> results(each->getNumResults());
  for (int cell : llvm::seq(cells)) {
    auto run = [&] {
      return copy(*each, scopes[cell],
                  writesArrays(each) ? isOwned(step, lead, cell)
                                     : g.boolean(true));
    };
    Values own =
        isSafeToSpeculate(each)
            ? run()
            : g.choose(isWithin(step, lead, cell, kernel.getReach(each)), run,
                       [&] { return g.zeros(each->getResultTypes()); });
    for (auto [plane, value] : llvm::zip(results, own))
      plane.push_back(value);
  }
  for (auto [result, plane] : llvm::zip(each->getResults(), results))
    history[result].push_front(plane);
}

//===----------------------------------------------------------------------===//
// Streams
//===----------------------------------------------------------------------===//

/// In the interior, a run of cells is a run of elements.
Value Window::locate(Step &step, AccessOpInterface stream, int cell) {
  Type element = stream.getElementType();
  int within = isInterior ? cell % width : 0;
  Value offset =
      get(step, stream.getOffset(), kernel.getLead(stream))[cell - within];
  Value array = g.getPointer(uniform.lookup(stream.getArray()));
  return g.advance(g.advance(array, element, offset), element, within);
}

Int Window::isAligned(MutableArrayRef<Step> steps, AccessOpInterface stream) {
  if (!isInterior)
    return g.boolean(false);
  Int bits = g.i32(0);
  for (Step &step : steps.take_front(2))
    for (int cell = 0; cell < std::min(cells, 2 * width); cell += width)
      bits = bits | g.getAddress(locate(step, stream, cell)).toI32();
  return (bits % Gpu::getAlignment(stream.getElementType(), width)).eq(0);
}

void Window::load(MutableArrayRef<Step> steps, ReadOp read) {
  for (Step &step : steps)
    getScopes(step, kernel.getLead(read));
  auto loadBy = [&](int count) {
    Values elements;
    for (Step &step : steps)
      for (int cell = 0; cell < cells; cell += count)
        elements.append(
            g.loadVector(read.getType(), count, locate(step, read, cell)));
    return elements;
  };
  Values elements = g.choose(
      isAligned(steps, read), [&] { return loadBy(width); },
      [&] { return loadBy(1); });
  for (auto [number, step] : llvm::enumerate(steps))
    step.streams[read].assign(ArrayRef(elements).slice(number * cells, cells));
}

/// Few warps fit beside each other, too few to hide the latency of memory.
void Window::prefetch(Int row, ReadOp read) {
  for (int number : llvm::seq(stepsAtOnce)) {
    Step step;
    step.row = row + (number + stepsAtOnce);
    step.front = (step.row + axes[0].halo).clamp(0, axes[0].extent - 1);
    for (int cell = 0; cell < cells; cell += width)
      g.prefetch(locate(step, read, cell));
  }
}

void Window::store(MutableArrayRef<Step> steps, WriteOp write) {
  for (Step &step : steps)
    getScopes(step, 0);
  auto storeBy = [&](int count) {
    for (Step &step : steps)
      for (int cell = 0; cell < cells; cell += count)
        if (int64_t run = cell / width;
            run >= axes[1].halo && run < g.tiling.runs - axes[1].halo)
          g.when(isOwned(step, 0, cell), [&] {
            g.storeVector(ArrayRef(step.streams[write]).slice(cell, count),
                          locate(step, write, cell));
          });
    return Values();
  };
  g.choose(
      isAligned(steps, write), [&] { return storeBy(width); },
      [&] { return storeBy(1); });
}

//===----------------------------------------------------------------------===//
// Steps
//===----------------------------------------------------------------------===//

/// The state is the index of the front, and the history.
Values Window::runSteps(Int row, ValueRange state) {
  Int front = g(state[0]);
  state = state.drop_front();
  for (std::deque<Plane> &planes : history.values())
    for (Plane &plane : planes) {
      plane = state.take_front(cells);
      state = state.drop_front(cells);
    }
  SmallVector<Step, 0> steps;
  for (int number : llvm::seq(stepsAtOnce)) {
    Step &step = steps.emplace_back();
    step.row = row + number;
    step.front = front;
    front = findNeighbour(g, front, 1, axes[0].extent, Edge::Wrap);
  }

  for (auto read : op.getOps<ReadOp>()) {
    if (kernel.getKind(read.getOperation()) != Kind::Stream)
      continue;
    load(steps, read);
    // A warp that keeps few rows is one of many.
    if (!isSmall && axes[0].halo * g.tiling.runs > 1)
      g.when(row + stepsAtOnce < axes[0].end, [&] { prefetch(row, read); });
  }
  for (Step &step : steps) {
    for (Operation &each : kernel.getOps()) {
      Kind kind = kernel.getKind(&each);
      if (kind == Kind::Data)
        compute(step, &each);
      else if (auto moved = dyn_cast<ShiftOp>(each))
        history[moved].push_front(shift(step, moved));
      else if (kind == Kind::Stream && isa<ReadOp>(each))
        history[each.getResult(0)].push_front(step.streams[&each]);
      else if (kind == Kind::Stream)
        step.streams[&each] = get(step, each.getOperand(0), 0);
    }
    for (std::deque<Plane> &planes : history.values())
      planes.pop_back();
  }
  for (auto write : op.getOps<WriteOp>())
    if (kernel.getKind(write.getOperation()) == Kind::Stream)
      store(steps, write);
  return join(front, getHistory());
}

Values Window::getHistory() const {
  Values all;
  for (const std::deque<Plane> &planes : history.values())
    for (const Plane &plane : planes)
      all.append(plane);
  return all;
}

void Window::run() {
  const Axis &first = axes[0];
  Int front = wrap(first.begin - first.halo, first);
  Int begin = first.begin - 2 * first.halo;
  g.loop(begin, first.end, stepsAtOnce, join(front, getHistory()),
         [&](Int row, ValueRange state) { return runSteps(row, state); });
}

void accel::runWindow(Gpu &g, const Frame &frame, const ShiftedKernel &kernel,
                      const Axes &axes, int steps, bool isSmall) {
  Window(g, frame, kernel, axes, steps, isSmall).run();
}
