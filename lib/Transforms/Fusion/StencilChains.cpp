//===- StencilChains.cpp - Find stencils that are worth tiling ------------===//
//
// A tile saves the traffic between the stencils of a chain, or between the
// turns of a loop. It pays by computing its halo again, and the halo grows with
// each step, so the cost model weighs the two.
//
//===----------------------------------------------------------------------===//

#include "Cost.h"
#include "Tiles.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

constexpr size_t kMaxTiledRank = 3;
constexpr size_t kMaxChainLength = 8;
constexpr int64_t kMaxTurns = 16;
/// The fast memory that a tile may take, which any GPU has for a block.
constexpr int64_t kTileBytes = 48 << 10;
constexpr int64_t kMaxCells = 4096;
/// The work of taking a cell through one stage, besides its function.
constexpr int64_t kCellWork = 6;

//===----------------------------------------------------------------------===//
// Chains
//===----------------------------------------------------------------------===//

std::optional<SmallVector<NeighbourOp>> accel::matchTap(ReadOp read) {
  KernelOp kernel = getKernel(read);
  Values indices = getIndices(read.getOffset());
  auto offset = read.getOffset().getDefiningOp<LinearizeOp>();
  if (indices.size() != kernel.getExtents().size() ||
      (offset && !haveSameExtents(offset.getExtents(), kernel.getExtents())))
    return std::nullopt;

  SmallVector<NeighbourOp> taps;
  for (auto [index, own, extent] :
       llvm::zip(indices, kernel.getIndices(), kernel.getExtents())) {
    NeighbourOp tap = taps.emplace_back(index.getDefiningOp<NeighbourOp>());
    if (index != own && !(tap && tap.getIndex() == own &&
                          haveSameExtents(tap.getExtent(), extent)))
      return std::nullopt;
  }
  return taps;
}

Distances accel::getRadius(KernelOp kernel) {
  Distances radius(kernel.getExtents().size());
  kernel.walk([&](NeighbourOp tap) {
    for (auto [reach, index] : llvm::zip(radius, kernel.getIndices()))
      if (tap.getIndex() == index)
        reach = std::max(reach, std::abs(tap.getDistance()));
  });
  return radius;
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
      if (!owns(read.getArray()) && matchTap(read))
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

/// Whether a kernel only fills new arrays, each at its own index.
static bool isPlainMap(KernelOp kernel) {
  size_t rank = kernel.getExtents().size();
  auto isFilled = [&](auto pair) {
    auto [destination, out] = pair;
    auto alloc = destination.template getDefiningOp<AllocOp>();
    auto write =
        out.hasOneUse() ? dyn_cast<WriteOp>(*out.user_begin()) : nullptr;
    return alloc && haveSameExtents(alloc.getExtents(), kernel.getExtents()) &&
           write && write->getParentOp() == kernel &&
           isOwnOffset(write.getOffset(), kernel);
  };
  return rank >= 1 && rank <= kMaxTiledRank && !holdsStage(kernel) &&
         llvm::all_of(llvm::zip(kernel.getDestinations(), kernel.getOuts()),
                      isFilled);
}

static bool isStencil(KernelOp kernel) {
  return llvm::sum_of(getRadius(kernel)) > 0;
}

static bool isWellFormed(const StencilChain &chain) {
  return llvm::all_of(chain.kernels, [&](KernelOp kernel) {
    if (!isPlainMap(kernel) ||
        !haveSameExtents(kernel.getExtents(), chain.getExtents()))
      return false;
    WalkResult result = kernel.walk([&](ReadOp read) {
      return !chain.owns(read.getArray()) || matchTap(read)
                 ? WalkResult::advance()
                 : WalkResult::interrupt();
    });
    return !result.wasInterrupted();
  });
}

//===----------------------------------------------------------------------===//
// Costs
//===----------------------------------------------------------------------===//

static int64_t getElementBytes(ValueRange arrays) {
  return getStorageSize(getElementTypes(arrays.getTypes()));
}

/// The box of at most `cells` cells that has the most left inside its halo.
/// Rows are long enough for a warp.
static Distances chooseBox(const Distances &halo, int64_t cells) {
  Distances box(halo.size(), 1);
  box.back() = 32;
  while (llvm::product_of(box) * 2 <= cells) {
    auto getLoss = [&](size_t axis) {
      return static_cast<double>(halo[axis]) / static_cast<double>(box[axis]);
    };
    size_t worst = box.size() - 1;
    for (size_t axis : llvm::seq(box.size()))
      if (getLoss(axis) > getLoss(worst))
        worst = axis;
    box[worst] *= 2;
  }
  return box;
}

/// The tiling that is quickest for each turn, if it beats the separate kernels.
static std::optional<Tiling> chooseTiling(const StencilChain &chain) {
  Values inputs = llvm::to_vector(chain.getInputs());
  Values outputs = chain.getOutputs();
  Values carried = chain.loop ? outputs : Values();
  int64_t traffic =
      getElementBytes(join(inputs, carried, outputs)) * kWorkPerByte;
  int64_t copying = kCellWork * 2;
  int64_t held = getElementBytes(join(inputs, carried, carried));

  Distances radius(chain.getRank());
  int64_t separate = 0;
  int64_t work = 0;
  for (KernelOp kernel : chain.kernels) {
    for (auto [sum, own] : llvm::zip(radius, getRadius(kernel)))
      sum += own;
    int64_t own = estimateWork(kernel.getBody());
    Values read = llvm::to_vector(StencilChain{{kernel}}.getInputs());
    separate +=
        getElementBytes(join(read, kernel.getResults())) * kWorkPerByte + own;
    // Inside a tile, a tap needs no index arithmetic.
    kernel.walk([&](NeighbourOp tap) { own -= estimateWork(tap); });
    work += own + kCellWork;
    held += getElementBytes(kernel.getResults());
  }

  std::optional<Tiling> best;
  auto least = static_cast<double>(separate);
  for (int64_t turns = chain.loop ? 2 : 1;
       turns <= (chain.loop ? kMaxTurns : 1); ++turns) {
    Tiling tiling{.turns = turns};
    for (int64_t reach : radius)
      tiling.halo.push_back(reach * turns);
    tiling.box = chooseBox(tiling.halo, std::min(kMaxCells, kTileBytes / held));
    double useful = tiling.getCellCount() * held <= kTileBytes ? 1 : 0;
    for (auto [axis, extent] : llvm::enumerate(tiling.box))
      useful *= static_cast<double>(
                    std::max<int64_t>(tiling.getInnerExtent(axis), 0)) /
                static_cast<double>(extent);
    double cost = static_cast<double>(traffic + copying + work * turns) /
                  static_cast<double>(turns);
    if (cost < least * useful) {
      least = cost / useful;
      best = tiling;
    }
  }
  return best;
}

/// Whether the tiles hang over the array's edges by little, or all is small.
static Int suitsTiles(Emitter &e, ValueRange extents, const Tiling &tiling) {
  constexpr int64_t kNegligible = 1 << 16;
  Values tiles = tiling.countTiles(e, extents);
  Int covered = e.product(tiles);
  for (size_t axis : llvm::seq(extents.size()))
    covered = covered * tiling.getInnerExtent(axis);
  Int count = e.product(extents);
  return covered <= count + count / 4 + kNegligible;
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
  for (Value input : chain.getInputs()) {
    auto producer = input.getDefiningOp<KernelOp>();
    if (!producer || producer->getBlock() != last->getBlock() ||
        !isStencil(producer))
      continue;
    bool canMove = llvm::all_of(producer->getUsers(), [&](Operation *user) {
      Operation *op = last->getBlock()->findAncestorOpInBlock(*user);
      return llvm::is_contained(chain.kernels, op) || last->isBeforeInBlock(op);
    });
    StencilChain longer = chain;
    longer.kernels.push_back(producer);
    llvm::sort(longer.kernels,
               [](KernelOp a, KernelOp b) { return a->isBeforeInBlock(b); });
    if (canMove && isWellFormed(longer) && chooseTiling(longer))
      return longer;
  }
  return std::nullopt;
}

SmallVector<KernelOp> accel::tileChain(KernelOp last) {
  StencilChain chain{{last}};
  if (!isWellFormed(chain))
    return chain.kernels;
  while (chain.kernels.size() < kMaxChainLength) {
    std::optional<StencilChain> longer = extend(chain);
    if (!longer)
      break;
    chain = *longer;
  }
  std::optional<Tiling> tiling = chooseTiling(chain);
  if (chain.kernels.size() == 1 || !tiling)
    return chain.kernels;

  ArrayEmitter e(last);
  e.setLoc(getOrigin(chain));
  addFastPath(e, suitsTiles(e, chain.getExtents(), *tiling),
              llvm::to_vector_of<Operation *>(chain.kernels),
              chain.getOutputs(), [&] { return emitTiled(e, chain, *tiling); });
  return chain.kernels;
}

//===----------------------------------------------------------------------===//
// Through time
//===----------------------------------------------------------------------===//

static std::optional<StencilChain> matchLoop(scf::ForOp loop) {
  StencilChain chain{.loop = loop};
  for (Operation &op : loop.getBody()->without_terminator()) {
    if (auto kernel = dyn_cast<KernelOp>(op))
      chain.kernels.push_back(kernel);
    else if (!isa<AllocOp>(op) &&
             !(isSafeToSpeculate(&op) &&
               llvm::all_of(op.getOperandTypes(), isElementType) &&
               llvm::all_of(op.getResultTypes(), isElementType)))
      return std::nullopt;
  }
  if (chain.kernels.size() > kMaxChainLength ||
      llvm::none_of(chain.kernels, isStencil) ||
      !isOneInteger(loop.getStep()) || !isWellFormed(chain))
    return std::nullopt;

  auto isInvariant = [&](Value value) {
    return loop.isDefinedOutsideOfLoop(value);
  };
  auto isCarried = [&](Value value) {
    return isArrayType(value.getType()) && chain.owns(value) &&
           getArrayType(value).getRank() == std::ssize(chain.getExtents());
  };
  if (!llvm::all_of(chain.getExtents(), isInvariant) ||
      !llvm::all_of(loop.getYieldedValues(), isCarried))
    return std::nullopt;
  return chain;
}

void accel::tileThroughTime(scf::ForOp loop) {
  std::optional<StencilChain> chain = matchLoop(loop);
  std::optional<Tiling> tiling = chain ? chooseTiling(*chain) : std::nullopt;
  if (!tiling)
    return;

  ArrayEmitter e(loop);
  e.setLoc(getOrigin(*chain));
  Int begin = e(loop.getLowerBound());
  Int end = e(loop.getUpperBound());
  Int runs = loop.getUnsignedCmp() ? begin.below(end) : begin < end;
  Int turns = runs.select((end - begin).toIndex(), 0);

  Int suits = suitsTiles(e, chain->getExtents(), *tiling);
  suits = suits & (turns > 1);
  for (Value array : loop.getInitArgs())
    for (auto [own, extent] :
         llvm::zip(e.getExtents(array), chain->getExtents()))
      suits = suits & e(own).eq(extent);

  addFastPath(e, suits, loop.getOperation(), loop.getResults(), [&] {
    return e.loop(e.index(0), turns, tiling->turns, loop.getInitArgs(),
                  [&](Int done, ValueRange carried) {
                    Int first = begin + done.to(begin.getType());
                    return emitTiled(e, *chain, *tiling, carried, first,
                                     (turns - done).min(tiling->turns));
                  });
  });
}
