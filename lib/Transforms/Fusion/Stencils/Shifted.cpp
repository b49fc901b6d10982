//===- Shifted.cpp - A chain of stencils as one kernel --------------------===//
//
// The kernel reads each input at its own index, and holds the bodies of the
// chain one after the other, once for each turn. An array of the chain is then
// just a value, and a tap of it is that value shifted along each axis. A kernel
// that is smaller than the grid runs only in its own cells.
//
//===----------------------------------------------------------------------===//

#include "Chain.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// A kernel of the chain, as seen from one cell of the grid.
struct Placement {
  Placement(Emitter &e, const StencilChain &chain, KernelOp kernel,
            ValueRange cell, const IRMapping &scope);

  Values index, extents;
  Int isInside;
};

/// The element that each array or plane has in the cell.
using Elements = DenseMap<Source, Value>;
} // namespace

Placement::Placement(Emitter &e, const StencilChain &chain, KernelOp kernel,
                     ValueRange cell, const IRMapping &scope)
    : index(cell), isInside(e.boolean(true)) {
  for (Value extent : kernel.getExtents())
    extents.push_back(scope.lookupOrDefault(extent));
  Reach origin = chain.getInset(kernel).value_or(Reach());
  for (auto [own, first, extent] : llvm::zip(index, origin, extents)) {
    own = e(own) - first;
    isInside = isInside & e(own).below(extent);
  }
}

/// A tap with no rule for the edges is never made beyond one, so any will do.
static Value shift(Emitter &e, Value element, ArrayRef<Tap> taps) {
  for (size_t axis : llvm::seq(taps.size()))
    if (Tap tap = taps[axis]; tap.distance != 0)
      element =
          ShiftOp::create(e, element.getType(), element, tap.distance, axis,
                          tap.neighbour ? tap.neighbour.getEdge() : Edge::Wrap);
  return element;
}

/// Copies a kernel's body, with elements for its taps. Returns what it writes.
static Values copyBody(Emitter &e, KernelOp kernel, IRMapping scope,
                       ArrayRef<std::pair<Operation *, Value>> shifted) {
  for (Operation &op : kernel.getBody().front().without_terminator())
    e.clone(op, scope);
  for (auto [read, element] : shifted) {
    scope.lookup(read)->replaceAllUsesWith(ValueRange(element));
    scope.lookup(read)->erase();
  }
  return llvm::map_to_vector(kernel.getOuts(), [&](Value out) {
    Operation *original = *llvm::find_if(out.getUsers(), [&](Operation *user) {
      return user->getParentOp() == kernel;
    });
    // A write and an update both take the value first.
    Operation *store = scope.lookup(original);
    Value element = store->getOperand(0);
    store->erase();
    return element;
  });
}

static void inlineKernel(Emitter &e, const StencilChain &chain, KernelOp kernel,
                         ValueRange cell, IRMapping scope, Elements &elements) {
  // A tap may stand in a branch, but a shift may not.
  SmallVector<std::pair<Operation *, Value>> shifted;
  for (const auto &[read, taps] : chain.taps)
    if (getKernel(read) == kernel)
      shifted.emplace_back(
          read, shift(e, elements.at(getSource(cast<ReadOp>(read))), taps));

  Placement place(e, chain, kernel, cell, scope);
  scope.map(kernel.getIndices(), place.index);
  bool isHarmless = llvm::all_of(kernel.getOps(), [&](Operation &op) {
    return isa<WriteOp, UpdateOp, YieldOp>(op) || chain.taps.contains(&op) ||
           isSafeToSpeculate(&op);
  });
  Values written = e.choose(
      place.isInside | e.boolean(isHarmless),
      [&] { return copyBody(e, kernel, scope, shifted); },
      [&] { return e.zeros(getElementTypes(kernel.getResultTypes())); });
  for (auto [result, element] : llvm::zip(kernel.getResults(), written))
    elements[{result, {}}] = element;
}

/// Emits the host's part of some turns, which is scalar code and size checks.
/// The scalars among what is `carried` move on.
static SmallVector<IRMapping, 0> prepareTurns(Emitter &e, scf::ForOp loop,
                                              Values &carried, Value first,
                                              int64_t turns) {
  SmallVector<IRMapping, 0> scopes(turns);
  for (auto [turn, scope] : llvm::enumerate(scopes)) {
    scope.map(loop.getInductionVar(), Value(e(first) + turn));
    scope.map(loop.getRegionIterArgs(), carried);
    for (Operation &op : loop.getBody()->without_terminator())
      if (!isa<KernelOp, AllocOp>(op))
        e.clone(op, scope);
    for (auto [value, next] : llvm::zip(carried, loop.getYieldedValues()))
      if (isElementType(value.getType()))
        value = scope.lookupOrDefault(next);
  }
  return scopes;
}

/// Of a value for each of the loop's carries, the one for `carry`.
template <typename Range>
static decltype(auto) pick(Range &&values, Value carry) {
  return values[cast<BlockArgument>(carry).getArgNumber() - 1];
}

Values accel::emitShifted(ArrayEmitter &e, const StencilChain &chain,
                          ValueRange given, Value first, int64_t turns) {
  Values carried = given;
  SmallVector<IRMapping, 0> scopes(1);
  if (chain.loop)
    scopes = prepareTurns(e, chain.loop, carried, first, turns);
  Values grid = llvm::map_to_vector(chain.grid, [&](Value extent) {
    return scopes[0].lookupOrDefault(extent);
  });
  for (auto [value, axis] : chain.assumedExtents)
    for (IRMapping &scope : scopes)
      if (!getConstantIntValue(value))
        scope.map(value, grid[axis]);

  Values outputs = chain.getOutputs();
  Values arrays;
  for (Value output : outputs) {
    auto maker = output.getDefiningOp<KernelOp>();
    arrays.append(
        e.allocate(output.getType(),
                   chain.getInset(maker) ? Values(maker.getExtents()) : grid,
                   chain.loop ? "a loop carries it" : "it is needed later"));
  }

  for (Value history : chain.histories.keys())
    arrays.push_back(pick(carried, history));

  // The branch that kept a plane in bounds no longer encloses its read.
  SmallVector<DenseMap<Source, Value>, 0> planes(scopes.size());
  for (auto [own, scope] : llvm::zip(planes, scopes))
    for (auto [source, count] : chain.planeCounts)
      own[source] = e(scope.lookupOrDefault(source.second))
                        .clamp(0, e(scope.lookupOrDefault(count)) - 1);

  auto body = [&](ValueRange cell, ValueRange outs) {
    Value own = e.linearize(cell, grid);
    // The extent of the first axis plays no part in an offset.
    auto locate = [&](Value plane) -> Value {
      return plane ? e.linearize(join(plane, cell),
                                 join(e.index(kMaxElements), grid))
                   : own;
    };
    Elements elements;
    Values state;
    for (Value output : chain.loop ? outputs : Values())
      state.append(e.read(pick(carried, output), own));
    for (auto [scope, ownPlanes] : llvm::zip(scopes, planes)) {
      for (Source source : chain.inputs)
        if (source.second || !elements.contains(source))
          elements[source] =
              e.read(source.first, locate(ownPlanes.lookup(source)))[0];
      for (auto [array, element] : llvm::zip(outputs, state))
        elements[{array, {}}] = element;
      for (KernelOp kernel : chain.kernels)
        inlineKernel(e, chain, kernel, cell, scope, elements);

      auto getLatest = [&](Value array) {
        return elements.at(
            {chain.loop ? pick(chain.loop.getYieldedValues(), array) : array,
             {}});
      };
      state = llvm::map_to_vector(outputs, getLatest);
      for (auto [history, out] :
           llvm::zip(chain.histories, outs.drop_front(outputs.size()))) {
        Value plane = getIndices(UpdateOp(history.second).getOffset())[0];
        e.write(getLatest(history.first), out,
                locate(scope.lookupOrDefault(plane)));
      }
    }
    for (auto [output, element, out] : llvm::zip(outputs, state, outs)) {
      auto maker = output.getDefiningOp<KernelOp>();
      if (!chain.getInset(maker)) {
        e.write(element, out, own);
        continue;
      }
      Placement place(e, chain, maker, cell, scopes[0]);
      Value offset = e.linearize(place.index, place.extents);
      e.when(place.isInside, [&] { e.write(element, out, offset); });
    }
  };
  ValueRange results = e.kernel(grid, arrays, body).getResults();
  if (!chain.loop)
    return results;
  llvm::append_range(outputs, chain.histories.keys());
  for (auto [carry, result] : llvm::zip_equal(outputs, results))
    pick(carried, carry) = result;
  return carried;
}
