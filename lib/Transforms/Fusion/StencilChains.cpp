//===- StencilChains.cpp - Find stencils that are worth one kernel --------===//
//
// A kernel with shifts loads each element once, and saves the traffic between
// the stencils of a chain, or between the turns of a loop. It pays by computing
// a halo again, and by holding rows in registers. Both grow with each step.
//
//===----------------------------------------------------------------------===//

#include "StencilChains.h"

#include "Cost.h"

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Analysis/Shifts.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

constexpr size_t kMaxChainLength = 8;
constexpr int64_t kMaxTurns = 8;
/// The instructions of a row, which a back end copies for many cells.
constexpr int64_t kMaxShiftedWork = 256;

namespace {
/// What a GPU's warp can hold of a kernel of some rank.
struct Room {
  /// Its cells on each axis, and the words that each may keep of earlier rows.
  std::array<int64_t, kMaxShiftedRank> box;
  int64_t words;
};
} // namespace
constexpr std::array<Room, kMaxShiftedRank> kRooms{
    {{{128}, 0}, {{256, 128}, 24}, {{64, 12, 64}, 6}}};

//===----------------------------------------------------------------------===//
// Chains
//===----------------------------------------------------------------------===//

std::optional<SmallVector<NeighbourOp>> accel::matchTap(ReadOp read) {
  KernelOp kernel = getKernel(read);
  Values indices = getIndices(read.getOffset());
  auto isKnown = [&](Value extent) { return isFromHost(extent, kernel); };
  auto offset = read.getOffset().getDefiningOp<LinearizeOp>();
  if (indices.size() != kernel.getExtents().size() ||
      (offset && !llvm::all_of(offset.getExtents(), isKnown)))
    return std::nullopt;

  SmallVector<NeighbourOp> taps;
  for (auto [index, own] : llvm::zip(indices, kernel.getIndices())) {
    NeighbourOp tap = taps.emplace_back(index.getDefiningOp<NeighbourOp>());
    if (index != own &&
        !(tap && tap.getIndex() == own && isKnown(tap.getExtent()) &&
          std::abs(tap.getDistance()) <= kMaxShift))
      return std::nullopt;
  }
  return taps;
}

/// How far a read reaches on each axis, if it is a tap.
static Reach getRadius(ReadOp read) {
  Reach radius(getKernel(read).getExtents().size());
  if (std::optional<SmallVector<NeighbourOp>> taps = matchTap(read))
    for (auto [reach, tap] : llvm::zip(radius, *taps))
      reach = tap ? std::abs(tap.getDistance()) : 0;
  return radius;
}

static bool readsNeighbour(ReadOp read) {
  return llvm::sum_of(getRadius(read)) > 0;
}

bool StencilChain::owns(Value array) const {
  if (auto carried = dyn_cast<BlockArgument>(array))
    return loop && carried.getOwner()->getParentOp() == loop;
  return llvm::is_contained(kernels, array.getDefiningOp());
}

SetVector<Value> StencilChain::getInputs() const {
  // Only a read that always runs shows that the array is large enough.
  SetVector<Value> inputs;
  for (KernelOp kernel : kernels)
    for (auto read : kernel.getBody().getOps<ReadOp>())
      if (!owns(read.getArray()) && readsNeighbour(read))
        inputs.insert(read.getArray());
  return inputs;
}

Values StencilChain::getOutputs() const {
  if (scf::ForOp carrier = loop)
    return Values(carrier.getRegionIterArgs());
  Values outputs;
  for (KernelOp kernel : kernels)
    for (Value result : kernel.getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !llvm::is_contained(kernels, getKernel(user));
          }))
        outputs.push_back(result);
  return outputs;
}

SmallVector<ReadOp> StencilChain::getTaps() const {
  SetVector<Value> inputs = getInputs();
  SmallVector<ReadOp> taps;
  for (KernelOp kernel : kernels)
    kernel.walk([&](ReadOp read) {
      if (matchTap(read) &&
          (owns(read.getArray()) || inputs.contains(read.getArray())))
        taps.push_back(read);
    });
  return taps;
}

SetVector<std::pair<Value, unsigned>> StencilChain::getAssumedExtents() const {
  SetVector<std::pair<Value, unsigned>> assumed;
  auto assume = [&](ValueRange extents) {
    for (auto [axis, extent] : llvm::enumerate(extents))
      assumed.insert({extent, axis});
  };
  for (KernelOp kernel : kernels)
    assume(kernel.getExtents());
  for (ReadOp read : getTaps()) {
    if (auto offset = read.getOffset().getDefiningOp<LinearizeOp>())
      assume(offset.getExtents());
    for (auto [axis, index] : llvm::enumerate(getIndices(read.getOffset())))
      if (auto tap = index.getDefiningOp<NeighbourOp>())
        assumed.insert({tap.getExtent(), axis});
  }
  return assumed;
}

/// Whether a kernel only fills new arrays, each at its own index.
static bool isPlainMap(KernelOp kernel) {
  size_t rank = kernel.getExtents().size();
  auto isFilled = [&](auto pair) {
    auto [destination, out] = pair;
    auto alloc = destination.template getDefiningOp<AllocOp>();
    WriteOp write = getOnlyWrite(out);
    return alloc && haveSameExtents(alloc.getExtents(), kernel.getExtents()) &&
           write && write->getParentOp() == kernel &&
           isOwnOffset(write.getOffset(), kernel);
  };
  return rank >= 1 && rank <= kMaxShiftedRank && isElementwise(kernel) &&
         llvm::all_of(llvm::zip(kernel.getDestinations(), kernel.getOuts()),
                      isFilled);
}

static bool isStencil(KernelOp kernel) {
  return holds<ReadOp>(kernel, readsNeighbour);
}

static bool isWellFormed(const StencilChain &chain) {
  return llvm::all_of(chain.kernels, [&](KernelOp kernel) {
    return isPlainMap(kernel) &&
           kernel.getExtents().size() == chain.getRank() &&
           !holds<ReadOp>(kernel, [&](ReadOp read) {
             return chain.owns(read.getArray()) && !matchTap(read);
           });
  });
}

//===----------------------------------------------------------------------===//
// Costs
//===----------------------------------------------------------------------===//

static int64_t countWords(Value array) {
  return llvm::divideCeil(getBitWidth(getArrayType(array).getElementType()),
                          32);
}

/// The work of moving the arrays that some kernels pass over, in and out.
static int64_t estimateTraffic(const StencilChain &chain) {
  SetVector<Value> read;
  for (KernelOp kernel : chain.kernels)
    kernel.walk([&](ReadOp each) {
      if (matchTap(each) &&
          !llvm::is_contained(chain.kernels, each.getArray().getDefiningOp()))
        read.insert(each.getArray());
    });
  Values moved = join(read.getArrayRef(), chain.getOutputs());
  return getStorageSize(getElementTypes(ValueRange(moved).getTypes())) *
         kWorkPerByte;
}

namespace {
/// What one turn of a chain takes.
struct Turn {
  explicit Turn(const StencilChain &chain);

  Reach radius;
  /// The work for an element with shifts, and with separate kernels.
  int64_t work = 0, separate = 0;
  /// The words that a cell keeps of earlier rows.
  int64_t words = 0;
};
} // namespace

Turn::Turn(const StencilChain &chain) : radius(chain.getRank()) {
  for (KernelOp kernel : chain.kernels) {
    int64_t own = estimateWork(kernel.getBody());
    separate += estimateTraffic({{kernel}}) + own;
    Reach reach(radius.size());
    DenseMap<Value, int64_t> kept;
    kernel.walk([&](ReadOp read) {
      widen(reach, getRadius(read));
      if (matchTap(read))
        kept[read.getArray()] = std::max<int64_t>(
            {kept.lookup(read.getArray()), 2 * getRadius(read)[0], 1});
      // A shift needs no load and no index arithmetic.
      if (readsNeighbour(read))
        own -= estimateWork(read);
    });
    kernel.walk([&](NeighbourOp tap) { own -= estimateWork(tap) - 1; });
    work += own;
    for (auto [sum, each] : llvm::zip(radius, reach))
      sum += each;
    for (auto [array, rows] : kept)
      words += radius.size() > 1 ? rows * countWords(array) : 0;
  }
}

/// The turns for a pass that are quickest, or zero if separate kernels are.
static int64_t chooseTurns(const StencilChain &chain) {
  const Room &room = kRooms[chain.getRank() - 1];
  Turn turn(chain);
  int64_t traffic = estimateTraffic(chain);
  int64_t best = 0;
  auto least = static_cast<double>(turn.separate);
  for (int64_t turns = 1; turns <= (chain.loop ? kMaxTurns : 1); ++turns) {
    double useful = 1;
    for (auto [reach, cells] : llvm::zip(turn.radius, room.box))
      useful *= std::max(0.0, 1 - 2 * static_cast<double>(reach * turns) /
                                      static_cast<double>(cells));
    if (useful < 0.5 || turn.words * turns > room.words ||
        turn.work * turns > kMaxShiftedWork)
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

/// Whether the assumed extents hold, and are not too thin for a warp's cells.
static Int suitsShifts(Emitter &e, const StencilChain &chain,
                       function_ref<Value(Value)> evaluate) {
  constexpr int64_t kNegligible = 1 << 16, kFewestLanes = 32;
  Values extents = llvm::map_to_vector(chain.getExtents(), evaluate);
  Int holds = e.boolean(true);
  for (auto [value, axis] : chain.getAssumedExtents())
    holds = holds & e(evaluate(value)).eq(extents[axis]);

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
static std::optional<StencilChain> extend(const StencilChain &chain) {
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
    StencilChain longer = chain;
    longer.kernels.push_back(producer);
    llvm::sort(longer.kernels,
               [](KernelOp a, KernelOp b) { return a->isBeforeInBlock(b); });
    if (canMove && isWellFormed(longer) && chooseTurns(longer) > 0)
      return longer;
  }
  return std::nullopt;
}

SmallVector<KernelOp> accel::fuseChain(KernelOp last) {
  StencilChain chain{{last}};
  if (!isWellFormed(chain))
    return chain.kernels;
  while (chain.kernels.size() < kMaxChainLength) {
    std::optional<StencilChain> longer = extend(chain);
    if (!longer)
      break;
    chain = *longer;
  }
  if (llvm::none_of(chain.kernels, isStencil) || chooseTurns(chain) == 0)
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

static std::optional<StencilChain> matchLoop(scf::ForOp loop) {
  StencilChain chain{.loop = loop};
  DenseSet<Value> counting{loop.getInductionVar()};
  for (Operation &op : loop.getBody()->without_terminator()) {
    auto dim = dyn_cast<tensor::DimOp>(op);
    bool isScalar = isSafeToSpeculate(&op) && op.getNumRegions() == 0 &&
                    llvm::all_of(op.getOperandTypes(), isElementType) &&
                    llvm::all_of(op.getResultTypes(), isElementType);
    if (auto kernel = dyn_cast<KernelOp>(op))
      chain.kernels.push_back(kernel);
    else if (!isScalar && !isa<AllocOp, AssertOp>(op) &&
             !(dim && isa<BlockArgument>(dim.getSource())))
      return std::nullopt;
    if (llvm::any_of(op.getOperands(),
                     [&](Value each) { return counting.contains(each); }))
      counting.insert_range(op.getResults());
  }
  if (chain.kernels.size() > kMaxChainLength ||
      llvm::none_of(chain.kernels, isStencil) ||
      !isOneInteger(loop.getStep()) || !isWellFormed(chain))
    return std::nullopt;

  auto isCarried = [&](Value value) {
    return isArrayType(value.getType()) && chain.owns(value) &&
           getArrayType(value).getRank() == std::ssize(chain.getExtents());
  };
  if (!llvm::all_of(loop.getYieldedValues(), isCarried) ||
      llvm::any_of(chain.getAssumedExtents(), [&](auto assumed) {
        return counting.contains(assumed.first);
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
  auto evaluate = [&](Value value) {
    if (!loop.isDefinedOutsideOfLoop(value) && !scope.contains(value))
      copyWithOperands(e, value.getDefiningOp(), loop, scope);
    return scope.lookupOrDefault(value);
  };
  Int suits = suitsShifts(e, chain, evaluate);
  for (Value array : loop.getInitArgs())
    for (auto [own, extent] :
         llvm::zip(e.getExtents(array), chain.getExtents()))
      suits = suits & e(own).eq(evaluate(extent));
  return suits;
}

void accel::fuseThroughTime(scf::ForOp loop) {
  std::optional<StencilChain> chain = matchLoop(loop);
  int64_t most = chain ? chooseTurns(*chain) : 0;
  if (!chain || most < 2)
    return;

  ArrayEmitter e(loop);
  e.setLoc(getOrigin(*chain));
  Int begin = e(loop.getLowerBound());
  Int end = e(loop.getUpperBound());
  Int runs = loop.getUnsignedCmp() ? begin.below(end) : begin < end;
  Int count = runs.select((end - begin).toIndex(), 0).max(0);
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
