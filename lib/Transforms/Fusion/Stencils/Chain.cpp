//===- Chain.cpp - Place stencils on one grid -----------------------------===//

#include "Chain.h"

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
using Footprints = llvm::MapVector<Value, Footprint>;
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

static Footprints findFootprints(KernelOp kernel) {
  Footprints footprints;
  kernel.walk([&](ReadOp read) {
    if (std::optional<SmallVector<Tap>> taps = findTaps(read))
      footprints[read.getArray()].add(read, *taps);
  });
  return footprints;
}

bool accel::isStencil(KernelOp kernel) {
  return llvm::any_of(findFootprints(kernel).values(),
                      std::mem_fn(&Footprint::isWide));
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

/// The extents of the array as a read sees it. An offset on one axis does not
/// say, so there they are the array's own, if it is a vector.
static Values getReadExtents(ReadOp read) {
  if (auto offset = read.getOffset().getDefiningOp<LinearizeOp>())
    return offset.getExtents();
  if (getArrayType(read.getArray()).getRank() != 1)
    return {};
  return ArrayEmitter(getKernel(read)).getExtents(read.getArray());
}

std::optional<StencilChain> StencilChain::get(ArrayRef<KernelOp> kernels,
                                              scf::ForOp loop) {
  StencilChain chain;
  chain.kernels.assign(kernels);
  chain.loop = loop;
  for (KernelOp kernel : kernels)
    if (!isPlainMap(kernel) ||
        kernel.getExtents().size() != chain.kernels[0].getExtents().size() ||
        failed(chain.add(kernel)))
      return std::nullopt;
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
    llvm::copy_if(loop.getRegionIterArgs(), std::back_inserter(outputs),
                  [](Value each) { return isArrayType(each.getType()); });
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
    const auto &[array, footprint] = entry;
    return (footprint.isLarger && (footprint.isWide() || owns(array))) ||
           getInset(array.getDefiningOp());
  });
  Reach origin(rank);
  if (around != footprints.end()) {
    origin = around->second.getCentre();
    Reach outer = getInset(around->first.getDefiningOp()).value_or(Reach(rank));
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
  for (auto &[array, footprint] : footprints) {
    bool isCentral = hasSlices && footprint.low == origin &&
                     (!getInset(kernel) || footprint.isLarger);
    if (!owns(array) && !footprint.isWide() && !isCentral)
      continue;
    bool isPlaced = llvm::all_of(footprint.reads, [&](ReadOp read) {
      return succeeded(addTap(read, *findTaps(read)));
    });
    if (!isPlaced)
      return failure();
    if (!owns(array))
      inputs.insert(array);
  }
  return failure(holds<ReadOp>(kernel, [&](ReadOp read) {
    return owns(read.getArray()) && !taps.contains(read);
  }));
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
