//===- Sweeps.cpp - A loop that leaves each column to itself --------------===//
//
// In `for i: y[i] = f(y[i - 1], y[i])`, each turn is a kernel or two over the
// columns. No column depends on another, so one kernel can hold the loop:
//
//   kernel into the carried arrays
//     loop over turns
//       the host's scalar code
//       map over columns: reload, compute, and then write
//
// An array between two kernels is then just a value. The host still makes the
// size checks of each turn, ahead of the kernel.
//
//===----------------------------------------------------------------------===//

#include "Sweeps.h"

#include "AccDialect/Analysis/Bounds.h"
#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

/// The most turns of one launch, between which a call can be interrupted.
constexpr int64_t kMostTurns = 4096;
constexpr size_t kMostKernels = 8;

namespace {
/// Where an access has the index of its column: for each of the kernel's axes,
/// an axis of the array and a distance. And the extents that give its strides.
struct Placement {
  bool operator==(const Placement &) const = default;

  SmallVector<std::pair<size_t, int64_t>> axes;
  Values extents;
};

class Sweep {
public:
  static std::optional<Sweep> match(scf::ForOp loop);

  Int suits(ArrayEmitter &e) const;
  Values emit(ArrayEmitter &e, Int first, Int turns, ValueRange carried) const;

private:
  explicit Sweep(scf::ForOp loop) : loop(loop) {}

  bool addKernel(KernelOp kernel);
  bool addAccess(Value carried, Value offset, KernelOp kernel);
  bool isCarried(Value array) const {
    return llvm::is_contained(loop.getRegionIterArgs(), array);
  }
  /// Whether an array is one that a turn fills.
  bool isFresh(Value array) const {
    return !loop.isDefinedOutsideOfLoop(array) &&
           getShapeSource(array).getDefiningOp<AllocOp>();
  }
  IRMapping copyScalars(Emitter &e, Value turn, bool withChecks) const;
  void emitColumn(ArrayEmitter &e, Value position, ValueRange outs,
                  IRMapping scope) const;

  mutable scf::ForOp loop;
  SmallVector<KernelOp> kernels;
  Values extents;
  DenseMap<Value, Placement> placements;
};
} // namespace

//===----------------------------------------------------------------------===//
// Matching
//===----------------------------------------------------------------------===//

bool Sweep::addAccess(Value carried, Value offset, KernelOp kernel) {
  Placement placement;
  if (auto op = offset.getDefiningOp<LinearizeOp>())
    placement.extents = op.getExtents().drop_front();
  Values indices = getIndices(offset);
  for (Value own : kernel.getIndices()) {
    const Value *found = llvm::find_if(
        indices, [&](Value index) { return getDistance(own, index); });
    if (found == indices.end())
      return false;
    placement.axes.emplace_back(found - indices.begin(),
                                *getDistance(own, *found));
  }
  return llvm::all_of(
             placement.extents,
             [&](Value each) { return loop.isDefinedOutsideOfLoop(each); }) &&
         placements.try_emplace(carried, placement).first->second == placement;
}

bool Sweep::addKernel(KernelOp kernel) {
  if (kernels.empty())
    extents = kernel.getExtents();
  kernels.push_back(kernel);
  if (!isElementwise(kernel) || !haveSameExtents(kernel.getExtents(), extents))
    return false;

  for (auto [array, out] :
       llvm::zip(kernel.getDestinations(), kernel.getOuts())) {
    if (!out.hasOneUse() || out.user_begin()->getParentOp() != kernel)
      return false;
    auto alloc = array.getDefiningOp<AllocOp>();
    auto write = dyn_cast<WriteOp>(*out.user_begin());
    auto update = dyn_cast<UpdateOp>(*out.user_begin());
    bool fills = alloc && write && isOwnOffset(write.getOffset(), kernel) &&
                 haveSameExtents(alloc.getExtents(), extents);
    bool stores = isCarried(array) && update && update.getCombiner().empty() &&
                  update.getValues().size() == 1 &&
                  matchPattern(update.getCondition(), m_One()) &&
                  addAccess(array, update.getOffset(), kernel);
    if (!fills && !stores)
      return false;
  }
  return !holds<ReadOp>(kernel, [&](ReadOp read) {
    Value array = read.getArray();
    if (isCarried(array))
      return !addAccess(array, read.getOffset(), kernel);
    return !loop.isDefinedOutsideOfLoop(array) &&
           !(isFresh(array) && isOwnOffset(read.getOffset(), kernel));
  });
}

std::optional<Sweep> Sweep::match(scf::ForOp loop) {
  Sweep sweep(loop);
  for (Operation &op : loop.getBody()->without_terminator()) {
    auto kernel = dyn_cast<KernelOp>(op);
    bool isScalar = isSafeToSpeculate(&op) &&
                    llvm::all_of(getInputs(&op),
                                 [](Value input) {
                                   return isElementType(input.getType());
                                 }) &&
                    llvm::all_of(op.getResultTypes(), isElementType);
    if (kernel
            ? sweep.kernels.size() == kMostKernels || !sweep.addKernel(kernel)
            : !isScalar && !isa<AllocOp, AssertOp>(op))
      return std::nullopt;
  }
  if (sweep.extents.empty() || !isOneInteger(loop.getStep()) ||
      !llvm::all_of(sweep.extents, [&](Value each) {
        return loop.isDefinedOutsideOfLoop(each);
      }))
    return std::nullopt;

  // An array is updated once, or replaced by one that has a place for each
  // column. Then that is where it must be read.
  Placement own{.extents = Values(ArrayRef(sweep.extents).drop_front())};
  for (size_t axis : llvm::seq(sweep.extents.size()))
    own.axes.emplace_back(axis, 0);
  for (auto [carried, next] :
       llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues())) {
    auto maker = next.getDefiningOp<KernelOp>();
    if (!llvm::is_contained(sweep.kernels, maker) ||
        (sweep.isFresh(next) ? sweep.placements.lookup_or(carried, own) != own
                             : getShapeSource(next) != carried))
      return std::nullopt;
  }
  return sweep;
}

/// An array that is replaced must have its later extents from the start.
Int Sweep::suits(ArrayEmitter &e) const {
  Int holds = e.boolean(true);
  for (auto [init, next] :
       llvm::zip(loop.getInitArgs(), loop.getYieldedValues()))
    if (isFresh(next))
      for (auto [own, extent] : llvm::zip(e.getExtents(init), extents))
        holds = holds & e(own).eq(extent);
  return holds;
}

//===----------------------------------------------------------------------===//
// Emitting
//===----------------------------------------------------------------------===//

IRMapping Sweep::copyScalars(Emitter &e, Value turn, bool withChecks) const {
  IRMapping scope;
  scope.map(loop.getInductionVar(), turn);
  for (Operation &op : loop.getBody()->without_terminator())
    if (!isa<KernelOp, AllocOp>(op) && (withChecks || !isa<AssertOp>(op)))
      e.clone(op, scope);
  return scope;
}

void Sweep::emitColumn(ArrayEmitter &e, Value position, ValueRange outs,
                       IRMapping scope) const {
  struct Stored {
    Value element, offset;
  };
  DenseMap<Value, Stored> stored;
  IRMapping handles;
  handles.map(loop.getRegionIterArgs(), outs);
  Values index = e.delinearize(position, extents);
  for (KernelOp kernel : kernels) {
    scope.map(kernel.getIndices(), index);
    for (Operation &op : kernel.getBody().front().without_terminator())
      if (!isa<WriteOp, UpdateOp>(op))
        e.clone(op, scope);
    kernel.walk([&](ReadOp read) {
      Value array = read.getArray();
      if (loop.isDefinedOutsideOfLoop(array))
        return;
      auto copy = scope.lookup(read.getResult()).getDefiningOp<ReadOp>();
      Value element = stored.lookup(array).element;
      if (Emitter before(copy); isCarried(array))
        element = ReloadOp::create(before, read.getType(),
                                   handles.lookup(array), copy.getOffset());
      copy.replaceAllUsesWith(element);
      scope.map(read.getResult(), element);
      copy.erase();
    });
    for (auto [result, out] :
         llvm::zip(kernel.getResults(), kernel.getOuts())) {
      // A write and an update both take a value, a handle and an offset.
      Operation *store = *out.user_begin();
      stored[result] = {scope.lookupOrDefault(store->getOperand(0)),
                        scope.lookupOrDefault(store->getOperand(2))};
    }
  }
  for (auto [next, out] : llvm::zip(loop.getYieldedValues(), outs))
    e.write(stored.at(next).element, out, stored.at(next).offset);
}

Values Sweep::emit(ArrayEmitter &e, Int first, Int turns,
                   ValueRange carried) const {
  auto getCounter = [&](Int turn) { return first + turn.to(first.getType()); };
  if (!loop.getOps<AssertOp>().empty())
    e.loop(e.index(0), turns, 1, [&](Int turn) {
      copyScalars(e, getCounter(turn), /*withChecks=*/true);
    });
  Int columns = e.product(extents);
  auto body = [&](ValueRange, ValueRange outs) {
    e.loopStage(turns, [&](Int turn) {
      IRMapping scope = copyScalars(e, getCounter(turn), /*withChecks=*/false);
      e.mapStage(columns,
                 [&](Int position) { emitColumn(e, position, outs, scope); });
    });
  };
  return e.kernel({}, carried, body).getResults();
}

void accel::fuseSweep(scf::ForOp loop) {
  std::optional<Sweep> sweep = Sweep::match(loop);
  if (!sweep)
    return;
  ArrayEmitter e(loop);
  e.setLoc(fuseOrigins(llvm::map_to_vector(
      loop.getOps<KernelOp>(), [](KernelOp each) { return each.getLoc(); })));
  Int count = countTurns(e, loop);
  auto emitAll = [&] {
    return e.loop(e.index(0), count, kMostTurns, loop.getInitArgs(),
                  [&](Int done, ValueRange carried) {
                    Int begin = e(loop.getLowerBound());
                    return sweep->emit(e, begin + done.to(begin.getType()),
                                       (count - done).min(kMostTurns), carried);
                  });
  };
  addFastPath(e, sweep->suits(e), loop.getOperation(), loop.getResults(),
              emitAll);
}
