//===- Shifted.cpp - A chain of stencils as one kernel --------------------===//
//
// The kernel reads each input at its own index, and holds the bodies of the
// chain one after the other, once for each turn. An array of the chain is then
// just a value, and a tap of it is that value shifted along each axis.
//
//===----------------------------------------------------------------------===//

#include "StencilChains.h"

using namespace mlir;
using namespace mlir::accel;

/// The element that each array has in the row.
using Elements = DenseMap<Value, Value>;

static Value shift(Emitter &e, Value element, ArrayRef<NeighbourOp> taps) {
  for (size_t axis : llvm::seq(taps.size()))
    if (NeighbourOp tap = taps[axis])
      element = ShiftOp::create(e, element.getType(), element,
                                tap.getDistance(), axis, tap.getEdge());
  return element;
}

static void inlineKernel(Emitter &e, KernelOp kernel, IRMapping scope,
                         ArrayRef<ReadOp> taps, Elements &elements) {
  // A tap may stand in a branch, but a shift may not.
  SmallVector<std::pair<Operation *, Value>> shifted;
  for (ReadOp read : taps)
    if (std::optional<SmallVector<NeighbourOp>> moves = matchTap(read);
        moves && getKernel(read) == kernel)
      shifted.emplace_back(read,
                           shift(e, elements.at(read.getArray()), *moves));

  for (Operation &op : kernel.getBody().front().without_terminator())
    e.clone(op, scope);
  for (auto [read, element] : shifted) {
    scope.lookup(read)->replaceAllUsesWith(ValueRange(element));
    scope.lookup(read)->erase();
  }
  for (auto [out, result] : llvm::zip(kernel.getOuts(), kernel.getResults())) {
    Operation *original = *llvm::find_if(out.getUsers(), [&](Operation *user) {
      return user->getParentOp() == kernel;
    });
    auto write = cast<WriteOp>(scope.lookup(original));
    elements[result] = write.getValue();
    write.erase();
  }
}

/// Emits the host's part of one turn, which is scalar code and size checks.
static IRMapping prepareTurn(Emitter &e, scf::ForOp loop, Value counter,
                             ValueRange carried) {
  IRMapping scope;
  scope.map(loop.getInductionVar(), counter);
  scope.map(loop.getRegionIterArgs(), carried);
  for (Operation &op : loop.getBody()->without_terminator())
    if (!isa<KernelOp, AllocOp>(op))
      e.clone(op, scope);
  return scope;
}

Values accel::emitShifted(ArrayEmitter &e, const StencilChain &chain,
                          ValueRange carried, Value first, int64_t turns) {
  scf::ForOp loop = chain.loop;
  SmallVector<IRMapping, 0> scopes(turns);
  if (loop)
    for (auto [turn, scope] : llvm::enumerate(scopes))
      scope = prepareTurn(e, loop, e(first) + turn, carried);
  Values extents = llvm::map_to_vector(chain.getExtents(), [&](Value extent) {
    return scopes[0].lookupOrDefault(extent);
  });
  for (auto [value, axis] : chain.getAssumedExtents())
    for (IRMapping &scope : scopes)
      if (!getConstantIntValue(value))
        scope.map(value, extents[axis]);

  SmallVector<ReadOp> taps = chain.getTaps();
  Values outputs = chain.getOutputs();
  Values arrays = e.allocate(ValueRange(outputs).getTypes(), extents,
                             loop ? "a loop carries it" : "it is needed later");
  auto body = [&](ValueRange index, ValueRange outs) {
    Value own = e.linearize(index, extents);
    Elements elements;
    auto lookUp = [&](ValueRange some) -> Values {
      return llvm::map_to_vector(some,
                                 [&](Value each) { return elements.at(each); });
    };
    for (Value input : chain.getInputs())
      elements[input] = e.read(input, own)[0];

    Values state = e.read(carried, own);
    for (IRMapping &scope : scopes) {
      for (auto [array, element] : llvm::zip(outputs, state))
        elements[array] = element;
      for (KernelOp kernel : chain.kernels) {
        scope.map(kernel.getIndices(), index);
        inlineKernel(e, kernel, scope, taps, elements);
      }
      state = lookUp(loop ? loop.getYieldedValues() : ValueRange(outputs));
    }
    e.write(state, outs, own);
  };
  return e.kernel(extents, arrays, body).getResults();
}
