//===- FuseStencils.cpp - Find stencils that are worth one kernel ---------===//
//
// A kernel with shifts loads each element once, and saves the traffic between
// the stencils of a chain, or between the turns of a loop. It pays by computing
// a halo again, and by holding rows in registers. Both grow with each step.
//
//===----------------------------------------------------------------------===//

#include "Chain.h"
#include "Transforms/Fusion/Axes.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

constexpr size_t kMaxChainLength = 8;
constexpr int64_t kMaxTurns = 8;
/// The instructions of a row, which a back end copies for many cells. A single
/// turn may have four times as many, since its alternative is as long.
constexpr int64_t kMaxShiftedWork = 256;

//===----------------------------------------------------------------------===//
// Costs
//===----------------------------------------------------------------------===//

static int64_t countWords(Value array) {
  return llvm::divideCeil(getBitWidth(getArrayType(array).getElementType()),
                          32);
}

/// The bytes of each element that some kernels read in order, and `written`.
static int64_t countTraffic(ArrayRef<KernelOp> kernels, ValueRange written) {
  SetVector<Source> read;
  for (KernelOp kernel : kernels)
    kernel.walk([&](ReadOp each) {
      if (findTaps(each) &&
          !llvm::is_contained(kernels, each.getArray().getDefiningOp()))
        read.insert(getSource(each));
    });
  Values moved = written;
  llvm::append_range(moved, llvm::make_first_range(read));
  return getStorageSize(getElementTypes(ValueRange(moved).getTypes()));
}

namespace {
/// What one turn of a chain takes.
struct Turn {
  Turn(const StencilChain &chain, const TargetInfo &target);

  Reach radius;
  /// The work for an element with shifts, and with separate kernels.
  int64_t work = 0, separate = 0;
  /// The words that a cell keeps of earlier rows.
  int64_t words = 0;
};
} // namespace

Turn::Turn(const StencilChain &chain, const TargetInfo &target)
    : radius(chain.getRank()) {
  for (KernelOp kernel : chain.kernels) {
    int64_t own = estimateWork(kernel.getBody());
    separate +=
        (countTraffic(kernel, kernel.getResults()) * target.workPerByte) + own;
    Reach reach(radius.size());
    DenseMap<Source, int64_t> kept;
    SetVector<Operation *> spared;
    kernel.walk([&](ReadOp read) {
      Reach distances(radius.size());
      for (auto [distance, tap] : llvm::zip(distances, chain.taps.lookup(read)))
        distance = std::abs(tap.distance);
      widen(reach, distances);
      if (findTaps(read))
        kept[getSource(read)] = std::max<int64_t>(
            {kept.lookup(getSource(read)), 2 * distances[0], 1});
      if (llvm::sum_of(distances) > 0)
        spared.insert(read);
    });
    // A shift needs no load and no index arithmetic.
    for (Operation *read : spared)
      own -= estimateWork(read);
    kernel.walk([&](NeighbourOp tap) { own -= estimateWork(tap) - 1; });
    work += own;
    for (auto [sum, each] : llvm::zip(radius, reach))
      sum += each;
    for (auto [source, rows] : kept)
      words += radius.size() > 1 ? rows * countWords(source.first) : 0;
  }
  // A turn's plane of a history is held until the last turn has caught up.
  constexpr int64_t kRowsHeld = 3;
  for (Value history : chain.histories.keys())
    words += radius.size() > 1 ? kRowsHeld * countWords(history) : 0;
}

/// The turns for a pass that are quickest, or zero if separate kernels are.
static int64_t chooseTurns(const StencilChain &chain,
                           const TargetInfo &target) {
  const TargetInfo::Window &room = target.windows[chain.getRank() - 1];
  Turn turn(chain, target);
  // A map's wide accesses serve taps within a row just as well.
  if (!chain.loop && chain.kernels.size() == 1 && chain.getRank() > 1 &&
      llvm::sum_of(ArrayRef(turn.radius).drop_back()) == 0)
    return 0;
  int64_t traffic =
      countTraffic(chain.kernels, chain.getOutputs()) * target.workPerByte;
  int64_t best = 0;
  auto least = static_cast<double>(turn.separate);
  for (int64_t turns = 1; turns <= (chain.loop ? kMaxTurns : 1); ++turns) {
    double useful = 1;
    for (auto [reach, cells] : llvm::zip(turn.radius, room.cells))
      useful *= std::max(0.0, 1 - 2 * static_cast<double>(reach * turns) /
                                      static_cast<double>(cells));
    if (useful < 0.5 || turn.words * turns > room.words ||
        turn.work * turns > kMaxShiftedWork * (turns == 1 ? 4 : 1))
      break;
    double cost = static_cast<double>(traffic) / static_cast<double>(turns) +
                  static_cast<double>(turn.work) / useful;
    if (cost < least) {
      least = cost;
      best = turns;
    }
  }
  return best;
}

/// Whether the assumed extents hold, and are not too thin for a window.
static Int suitsShifts(Emitter &e, const StencilChain &chain,
                       function_ref<Value(Value)> evaluate) {
  constexpr int64_t kNegligible = 1 << 16, kFewestLanes = 32;
  Values extents = llvm::map_to_vector(chain.grid, evaluate);
  Int holds = e.boolean(true);
  for (auto [value, axis] : chain.assumedExtents)
    holds = holds & e(evaluate(value)).eq(extents[axis]);
  for (Value count : chain.planeCounts.values())
    holds = holds & (e(evaluate(count)) > 0);
  for (KernelOp kernel : chain.kernels) {
    Reach origin = chain.getInset(kernel).value_or(Reach());
    for (auto [first, own, extent] :
         llvm::zip(origin, kernel.getExtents(), extents))
      holds = holds & (e(evaluate(own)) + first <= extent);
  }

  Int isThick = e(extents.back()) >= kFewestLanes;
  for (Value extent : extents) {
    holds = holds & (e(extent) <= kMaxShiftedExtent);
    isThick = isThick & (e(extent) >= kMaxShift);
  }
  Int isSmall = e.product(extents) <= kNegligible;
  return holds & (isThick | isSmall);
}

static Location getOrigin(const StencilChain &chain) {
  return fuseOrigins(llvm::map_to_vector(
      chain.kernels, [](KernelOp kernel) { return kernel.getLoc(); }));
}

//===----------------------------------------------------------------------===//
// Through space
//===----------------------------------------------------------------------===//

/// The chain with one more stencil at its start, if there is such a one.
static std::optional<StencilChain> extend(const StencilChain &chain,
                                          const TargetInfo &target) {
  KernelOp last = chain.kernels.back();
  SetVector<KernelOp> producers;
  for (KernelOp kernel : chain.kernels)
    kernel.walk([&](ReadOp read) {
      auto producer = read.getArray().getDefiningOp<KernelOp>();
      if (producer && !chain.owns(read.getArray()) &&
          producer->getBlock() == last->getBlock() && isStencil(producer))
        producers.insert(producer);
    });
  for (KernelOp producer : producers) {
    bool canMove = llvm::all_of(producer->getUsers(), [&](Operation *user) {
      Operation *op = last->getBlock()->findAncestorOpInBlock(*user);
      return llvm::is_contained(chain.kernels, op) || last->isBeforeInBlock(op);
    });
    SmallVector<KernelOp> kernels = chain.kernels;
    kernels.push_back(producer);
    llvm::sort(kernels,
               [](KernelOp a, KernelOp b) { return a->isBeforeInBlock(b); });
    std::optional<StencilChain> longer =
        canMove ? StencilChain::get(kernels) : std::nullopt;
    if (longer && chooseTurns(*longer, target) > 0)
      return longer;
  }
  return std::nullopt;
}

SmallVector<KernelOp> accel::fuseChain(KernelOp last,
                                       const TargetInfo &target) {
  std::optional<StencilChain> found = StencilChain::get(last);
  if (!found)
    return {last};
  StencilChain chain = *found;
  while (chain.kernels.size() < kMaxChainLength &&
         (found = extend(chain, target)))
    chain = *found;
  if (llvm::none_of(chain.kernels, isStencil) ||
      chooseTurns(chain, target) == 0)
    return chain.kernels;

  ArrayEmitter e(last);
  e.setLoc(getOrigin(chain));
  addFastPath(e, suitsShifts(e, chain, [](Value value) { return value; }),
              llvm::to_vector_of<Operation *>(chain.kernels),
              chain.getOutputs(), [&] { return emitShifted(e, chain); });
  return chain.kernels;
}

//===----------------------------------------------------------------------===//
// Through time
//===----------------------------------------------------------------------===//

/// The body may also count, and carry scalars such as the time.
static std::optional<StencilChain> matchLoop(scf::ForOp loop) {
  SmallVector<KernelOp> kernels;
  DenseSet<Value> counting;
  for (Value argument : loop.getBody()->getArguments())
    if (isElementType(argument.getType()))
      counting.insert(argument);
  for (Operation &op : loop.getBody()->without_terminator()) {
    auto dim = dyn_cast<tensor::DimOp>(op);
    bool isScalar = !holds(&op, [](Operation *each) {
      return !llvm::all_of(each->getOperandTypes(), isElementType) ||
             !llvm::all_of(each->getResultTypes(), isElementType) ||
             !(isa<GuardOp, YieldOp>(each) || isSafeToSpeculate(each));
    });
    if (auto kernel = dyn_cast<KernelOp>(op))
      kernels.push_back(kernel);
    else if (!isScalar && !isa<AllocOp, AssertOp>(op) &&
             !(dim && isa<BlockArgument>(dim.getSource())))
      return std::nullopt;
    // An extent is evaluated ahead of the loop, where a check might fail.
    if (op.getNumRegions() > 0 ||
        llvm::any_of(op.getOperands(),
                     [&](Value each) { return counting.contains(each); }))
      counting.insert_range(op.getResults());
  }
  if (kernels.size() > kMaxChainLength || llvm::none_of(kernels, isStencil) ||
      !isOneInteger(loop.getStep()))
    return std::nullopt;
  std::optional<StencilChain> chain = StencilChain::get(kernels, loop);
  if (!chain)
    return std::nullopt;

  auto isCarried = [&](Value value) {
    return isElementType(value.getType()) ||
           (chain->owns(value) && !chain->getInset(value.getDefiningOp()) &&
            getArrayType(value).getRank() == std::ssize(chain->grid));
  };
  Values extents(llvm::make_first_range(chain->assumedExtents));
  llvm::append_range(extents, chain->planeCounts.values());
  for (KernelOp kernel : kernels)
    llvm::append_range(extents, kernel.getExtents());
  for (auto [carry, next] :
       llvm::zip(loop.getRegionIterArgs(), loop.getYieldedValues()))
    if (!chain->histories.contains(carry) && !isCarried(next))
      return std::nullopt;
  if (chain->getOutputs().empty() || llvm::any_of(extents, [&](Value each) {
        return counting.contains(each);
      }))
    return std::nullopt;
  return chain;
}

/// If the arrays start with the extents that the first turn gives them, they
/// keep them throughout.
static Int suitsAtStart(ArrayEmitter &e, const StencilChain &chain) {
  scf::ForOp loop = chain.loop;
  IRMapping scope;
  scope.map(loop.getRegionIterArgs(), loop.getInitArgs());
  auto evaluate = [&](Value value) { return copyValue(e, value, loop, scope); };
  Int suits = suitsShifts(e, chain, evaluate);
  for (Value carried : chain.getOutputs())
    for (auto [own, extent] :
         llvm::zip(e.getExtents(scope.lookup(carried)), chain.grid))
      suits = suits & e(own).eq(evaluate(extent));
  return suits;
}

/// An update of `h[t:t + 1]` has an axis more than the grid.
static bool updatesPlane(KernelOp kernel) {
  return kernel.getExtents().size() > 1 &&
         isOneInteger(kernel.getExtents()[0]) && holds<UpdateOp>(kernel);
}

void accel::fuseThroughTime(scf::ForOp loop, const TargetInfo &target) {
  // Other rules may need that axis, so it goes only from a copy.
  OwningOpRef<scf::ForOp> copy;
  if (llvm::any_of(loop.getOps<KernelOp>(), updatesPlane) &&
      loop.getOps<LoopLikeOpInterface>().empty()) {
    copy = cast<scf::ForOp>(OpBuilder(loop).clone(*loop));
    for (KernelOp kernel : llvm::to_vector(copy->getOps<KernelOp>()))
      if (updatesPlane(kernel))
        dropFirstAxis(kernel);
  }
  std::optional<StencilChain> chain = matchLoop(copy ? *copy : loop);
  int64_t most = chain ? chooseTurns(*chain, target) : 0;
  if (!chain || most < 2)
    return;

  ArrayEmitter e(loop);
  e.setLoc(getOrigin(*chain));
  Int begin = e(loop.getLowerBound());
  Int count = countTurns(e, loop);
  Int suits = suitsAtStart(e, *chain);

  // Passes of half as many turns take part of what is left, and the loop itself
  // the rest.
  Values carried(loop.getInitArgs());
  Int done = e.index(0);
  for (int64_t turns : {most, most / 2}) {
    Int passes = count / turns;
    if (turns < 2 || isZeroInteger(Value(passes)))
      continue;
    Int stop = done + suits.select(passes * turns, 0);
    carried = e.loop(done, stop, turns, carried, [&](Int at, ValueRange given) {
      return emitShifted(e, *chain, given, begin + at.to(begin.getType()),
                         turns);
    });
    done = stop;
    count = count % turns;
  }
  loop.setLowerBound(begin + done.to(begin.getType()));
  loop.getInitArgsMutable().assign(carried);
}
