//===- Chain.cpp - Place stencils on one grid -----------------------------===//

#include "Chain.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// The taps that one kernel makes of one array.
struct Footprint {
  void add(ReadOp read, ArrayRef<Tap> taps);

  bool isWide() const { return meetsEdges || low != high; }
  Reach getCentre() const;

  SmallVector<ReadOp> reads;
  /// The least and the greatest distance on each axis.
  Reach low, high;
  /// Whether a tap has a rule for the edges.
  bool meetsEdges = false;
  /// Whether one that has none is made in each row, away from the row's index.
  /// The array is then larger than the kernel.
  bool isLarger = false;
};
using Footprints = llvm::MapVector<Source, Footprint>;
} // namespace

void Footprint::add(ReadOp read, ArrayRef<Tap> taps) {
  for (auto [axis, tap] : llvm::enumerate(taps)) {
    if (reads.empty()) {
      low.push_back(tap.distance);
      high.push_back(tap.distance);
    }
    low[axis] = std::min(low[axis], tap.distance);
    high[axis] = std::max(high[axis], tap.distance);
    meetsEdges |= tap.neighbour != nullptr;
    isLarger |= !tap.neighbour && tap.distance > 0 &&
                isa<KernelOp>(read->getParentOp());
  }
  reads.push_back(read);
}

Reach Footprint::getCentre() const {
  Reach centre;
  for (auto [least, most] : llvm::zip(low, high))
    centre.push_back(std::max<int64_t>((least + most) / 2, 0));
  return centre;
}

Source accel::getSource(ReadOp read) {
  Values indices = getIndices(read.getOffset());
  bool hasPlanes = indices.size() > getKernel(read).getExtents().size();
  return {read.getArray(), hasPlanes ? indices[0] : Value()};
}

static Footprints findFootprints(KernelOp kernel) {
  Footprints footprints;
  kernel.walk([&](ReadOp read) {
    if (std::optional<SmallVector<Tap>> taps = findTaps(read))
      footprints[getSource(read)].add(read, *taps);
  });
  return footprints;
}

bool accel::isStencil(KernelOp kernel) {
  return llvm::any_of(findFootprints(kernel).values(),
                      std::mem_fn(&Footprint::isWide));
}

/// Whether a kernel fills a new array, at its own index.
static bool isFilled(KernelOp kernel, unsigned result) {
  auto alloc = kernel.getDestinations()[result].getDefiningOp<AllocOp>();
  WriteOp write = getOnlyWrite(kernel.getOuts()[result]);
  return alloc && haveSameExtents(alloc.getExtents(), kernel.getExtents()) &&
         write && write->getParentOp() == kernel &&
         isOwnOffset(write.getOffset(), kernel);
}

/// The extents of the array as a read sees it. An offset on one axis does not
/// say, so there they are the array's own, if it is a vector.
static Values getReadExtents(ReadOp read) {
  if (auto offset = read.getOffset().getDefiningOp<LinearizeOp>())
    return offset.getExtents().take_back(getKernel(read).getExtents().size());
  if (getArrayType(read.getArray()).getRank() != 1)
    return {};
  return ArrayEmitter(getKernel(read)).getExtents(read.getArray());
}

std::optional<StencilChain> StencilChain::get(ArrayRef<KernelOp> kernels,
                                              scf::ForOp loop) {
  StencilChain chain;
  chain.kernels.assign(kernels);
  chain.loop = loop;
  size_t rank = chain.kernels[0].getExtents().size();
  if (rank < 1 || rank > kMaxShiftedRank)
    return std::nullopt;
  for (KernelOp kernel : kernels) {
    if (!isElementwise(kernel) || kernel.getExtents().size() != rank ||
        failed(chain.add(kernel)))
      return std::nullopt;
    for (unsigned result : llvm::seq(kernel.getNumResults()))
      if (!isFilled(kernel, result) && failed(chain.addHistory(kernel, result)))
        return std::nullopt;
  }
  return chain;
}

bool StencilChain::owns(Value array) const {
  if (auto carried = dyn_cast<BlockArgument>(array))
    return loop && carried.getOwner()->getParentOp() == loop;
  return llvm::is_contained(kernels, array.getDefiningOp());
}

std::optional<Reach> StencilChain::getInset(Operation *kernel) const {
  auto found = insets.find(kernel);
  return found == insets.end() ? std::nullopt : std::optional(found->second);
}

Values StencilChain::getOutputs() const {
  Values outputs;
  if (loop)
    llvm::copy_if(
        loop.getRegionIterArgs(), std::back_inserter(outputs), [&](Value each) {
          return isArrayType(each.getType()) && !histories.contains(each);
        });
  for (KernelOp kernel : loop ? ArrayRef<KernelOp>() : ArrayRef(kernels))
    for (Value result : kernel.getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !llvm::is_contained(kernels, getKernel(user));
          }))
        outputs.push_back(result);
  return outputs;
}

LogicalResult StencilChain::add(KernelOp kernel) {
  Footprints footprints = findFootprints(kernel);
  size_t rank = kernel.getExtents().size();

  // The kernel is centred on the first array that it may lie inside.
  const auto *around = llvm::find_if(footprints, [&](const auto &entry) {
    Value array = entry.first.first;
    const Footprint &footprint = entry.second;
    return (footprint.isLarger && (footprint.isWide() || owns(array))) ||
           getInset(array.getDefiningOp());
  });
  Reach origin(rank);
  if (around != footprints.end()) {
    origin = around->second.getCentre();
    Reach outer =
        getInset(around->first.first.getDefiningOp()).value_or(Reach(rank));
    for (auto [own, further] : llvm::zip(origin, outer))
      own += further;
    insets[kernel] = origin;
  }
  if (grid.empty())
    grid = getInset(kernel) ? getReadExtents(around->second.reads[0])
                            : Values(kernel.getExtents());
  if (grid.empty())
    return failure();
  if (!getInset(kernel))
    for (auto [axis, extent] : llvm::enumerate(kernel.getExtents()))
      assumedExtents.insert({extent, axis});

  // Beside slices, what is read just at the centre has the grid's extents too.
  bool hasSlices = llvm::any_of(footprints.values(), [](const Footprint &each) {
    return each.isWide() && !each.meetsEdges;
  });
  for (auto &[source, footprint] : footprints) {
    auto [array, plane] = source;
    bool isCentral = hasSlices && footprint.low == origin &&
                     (!getInset(kernel) || footprint.isLarger);
    if (!owns(array) && !footprint.isWide() && !isCentral)
      continue;
    bool isPlaced = llvm::all_of(footprint.reads, [&](ReadOp read) {
      return succeeded(addTap(read, *findTaps(read)));
    });
    if (!isPlaced || (plane && owns(array)))
      return failure();
    if (!owns(array))
      inputs.insert(source);
    if (plane)
      planeCounts[source] = footprint.reads[0]
                                .getOffset()
                                .getDefiningOp<LinearizeOp>()
                                .getExtents()[0];
  }
  return failure(holds<ReadOp>(kernel, [&](ReadOp read) {
    return owns(read.getArray()) && !taps.contains(read);
  }));
}

LogicalResult StencilChain::addHistory(KernelOp kernel, unsigned result) {
  Value array = kernel.getDestinations()[result];
  Value out = kernel.getOuts()[result];
  auto carried = dyn_cast<BlockArgument>(array);
  auto update =
      out.hasOneUse() ? dyn_cast<UpdateOp>(*out.user_begin()) : nullptr;
  if (!carried || !owns(carried) || !update || getInset(kernel) ||
      update->getParentOp() != kernel || !update.getCombiner().empty() ||
      update.getValues().size() != 1 ||
      !matchPattern(update.getCondition(), m_One()) ||
      !kernel.getResult(result).hasOneUse() ||
      loop.getTiedLoopYieldedValue(carried)->get() !=
          kernel.getResult(result) ||
      llvm::count_if(array.getUsers(),
                     std::not_fn(llvm::IsaPred<tensor::DimOp>)) != 1)
    return failure();

  auto offset = update.getOffset().getDefiningOp<LinearizeOp>();
  auto isKnown = [&](Value value) { return isFromHost(value, kernel); };
  if (!offset || !isKnown(offset.getIndices()[0]) ||
      !llvm::equal(offset.getIndices().drop_front(), kernel.getIndices()) ||
      !llvm::all_of(offset.getExtents(), isKnown))
    return failure();
  for (auto [axis, extent] : llvm::enumerate(offset.getExtents().drop_front()))
    assumedExtents.insert({extent, axis});
  histories[array] = update;
  return success();
}

LogicalResult StencilChain::addTap(ReadOp read, SmallVector<Tap> found) {
  auto producer = read.getArray().getDefiningOp<KernelOp>();
  std::optional<Reach> own = getInset(getKernel(read));
  std::optional<Reach> source = getInset(producer);
  Values extents = getReadExtents(read);
  if (extents.empty() ||
      (source && !haveSameExtents(extents, producer.getExtents())))
    return failure();

  for (auto [axis, tap] : llvm::enumerate(found)) {
    tap.distance += (source ? (*source)[axis] : 0) - (own ? (*own)[axis] : 0);
    if (std::abs(tap.distance) > kMaxShift ||
        (tap.neighbour && (own || source)))
      return failure();
    if (!source)
      assumedExtents.insert({extents[axis], axis});
    if (tap.neighbour)
      assumedExtents.insert({tap.neighbour.getExtent(), axis});
  }
  taps[read] = std::move(found);
  return success();
}
