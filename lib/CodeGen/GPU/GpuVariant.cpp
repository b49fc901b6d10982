//===- GpuVariant.cpp - What all skeletons of a GPU share -----------------===//
//
// Three things make any skeleton faster, and so are not skeletons themselves. A
// short twin has runs that fit the lines of its stages. A narrow twin computes
// offsets in 32 bits. An aligned twin has no code for runs that are cut or
// misaligned, which is most of a large variant's. Its threads get the same
// elements, so alignment never changes the bits of a result.
//
//===----------------------------------------------------------------------===//

#include "GpuVariant.h"

#include "CodeGen/GPU/Device/Lines.h"

#include "AccDialect/Analysis/Access.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::accel;

/// The most elements of an array whose offsets are computed in 32 bits.
static const Knob kNarrowElements("narrow-elements", {1 << 30, 3000},
                                  kAnyCount);

void GpuVariant::mapParameters(Parameters &parameters) {
  parameters.map("threads", tiling.threads, kWarpSize);
  parameters.map("runs", tiling.runs, 1);
  parameters.map("width", tiling.width, 1);
  parameters.map("resident", tiling.residentBlocks);
  parameters.map("aligned", tiling.isAligned);
  parameters.map("narrow", isNarrow);
}

std::string GpuVariant::describe() const {
  int items = tiling.getItems();
  return llvm::formatv(
      "{0}; blocks of {1} threads, each taking {2} element{3}{4}{5}",
      describeMethod(), tiling.threads, items, items > 1 ? "s at a time" : "",
      isNarrow ? ", with 32-bit offsets" : "",
      tiling.isAligned ? ", if aligned" : "");
}

void GpuVariant::emit(Host &h, const KernelInterface &interface) const {
  Gpu g(h, tiling);
  launch(h, g, isNarrow ? interface.asNarrow(h) : interface);
}

int64_t GpuVariant::countExchangedTuples() const {
  return (kExchanges * tiling.threads / kWarpSize) + kTreeLevels;
}

//===----------------------------------------------------------------------===//
// Twins
//===----------------------------------------------------------------------===//

static GpuVariant &getVariant(const Planner::Offer &offer) {
  return static_cast<GpuVariant &>(*offer.variant);
}

static Planner::Offer copy(Planner &p, const Planner::Offer &offer) {
  return {offer.skeleton,
          offer.skeleton->load(offer.variant->save(p.getContext())),
          offer.suits};
}

/// Wide tuples get smaller blocks, so that one plan serves every GPU.
static void fitSharedMemory(GpuVariant &variant, KernelOp kernel) {
  int64_t bytes = 0;
  kernel.walk([&](ReducingOpInterface op) {
    for (Region &region : op->getRegions())
      if ((isSharedStage(op) || !isStage(op)) && op.isOperator(&region) &&
          !region.empty())
        bytes += countHeldBytes(getYielded(region).getTypes()) + kWordBytes;
  });
  while (variant.tiling.threads % (2 * kWarpSize) == 0 &&
         bytes * variant.countExchangedTuples() >
             TargetInfo::kPortableSharedBytes)
    variant.tiling.threads /= 2;
}

/// Runs that straddle lines move item by item. A scan or an ordered fold needs
/// long runs regardless.
static void addShortTwins(Planner &p) {
  constexpr int kMostRuns = 8;
  Profile profile(p);
  if (p.stages.empty() || !profile.lineLength || profile.hasScan ||
      profile.keepsOrder)
    return;
  for (Planner::Offer &offer : std::exchange(p.offers, {})) {
    Tiling &tiling = getVariant(offer).tiling;
    while (getVariant(offer).getTwins().aligned && tiling.width > 1) {
      Planner::Offer &twin = p.offers.emplace_back(copy(p, offer));
      twin.suits = twin.suits & Lines::suit(p(profile.lineLength), tiling);
      tiling.width /= 2;
      tiling.runs = std::min(2 * tiling.runs, kMostRuns);
    }
    p.offers.push_back(std::move(offer));
  }
}

/// Whether a kernel does index arithmetic for each element.
static bool computesOffsets(KernelOp kernel) {
  return llvm::any_of(getSharedFunctions(kernel), [](Region *function) {
    Strides strides(function->front());
    return llvm::any_of(function->getOps(), [&](Operation &outer) {
      return holds(&outer, [&](Operation *op) {
        return isa<LinearizeOp, DelinearizeOp, NeighbourOp>(op) &&
               op->getNumResults() > 0 && !strides[op->getResult(0)].isZero() &&
               !strides[op->getResult(0)].isUnit();
      });
    });
  });
}

/// The wide twins are for huge arrays only, and are kept small.
static void addNarrowTwins(Planner &p) {
  constexpr int kWideRuns = 4;
  if (!getVariant(p.offers.back()).getTwins().narrow ||
      !computesOffsets(p.kernel))
    return;
  Int fits = fitsNarrowOffsets(p, p.kernel, p.tuning[kNarrowElements]);
  for (size_t number : llvm::seq(p.offers.size())) {
    Planner::Offer wide = copy(p, p.offers[number]);
    getVariant(p.offers[number]).isNarrow = true;
    p.offers[number].suits = p.offers[number].suits & fits;

    Tiling &tiling = getVariant(wide).tiling;
    tiling.runs = std::min(tiling.runs, std::max(kWideRuns / tiling.width, 1));
    tiling.residentBlocks = 0;
    if (getVariant(wide).getTwins().wide)
      p.offers.push_back(std::move(wide));
  }
}

/// Whether all runs of `width` elements are whole, and all plain streams start
/// them at aligned addresses.
static Int suitsAligned(Planner &p, int width) {
  SetVector<Value> lengths, arrays;
  if (p.stages.empty())
    lengths.insert(p.rows);
  lengths.insert_range(llvm::map_range(p.stages, getStageLength));
  for (Region *function : getSharedFunctions(p.kernel))
    for (auto access : function->getOps<AccessOpInterface>()) {
      if (!isPlainStream(access, p.kernel))
        continue;
      arrays.insert(p.getArray(access.getArray()));
      if (auto matrix = access.getOffset().getDefiningOp<LinearizeOp>())
        lengths.insert(matrix.getExtents().back());
    }
  Int suits = p.boolean(true);
  for (Value length : lengths)
    suits = suits & (p(length) % width).eq(0);
  for (Value array : arrays)
    suits = suits & IsAlignedOp::create(p, array).getResult();
  return suits;
}

static void addAlignedTwins(Planner &p) {
  constexpr int kLargeItems = 8;
  bool hasNarrow = getVariant(p.offers.front()).isNarrow;
  for (Planner::Offer &offer : std::exchange(p.offers, {})) {
    const GpuVariant &variant = getVariant(offer);
    if (variant.getTwins().aligned && variant.isNarrow == hasNarrow &&
        variant.tiling.width > 1 && variant.tiling.getItems() >= kLargeItems) {
      Planner::Offer &twin = p.offers.emplace_back(copy(p, offer));
      getVariant(twin).tiling.isAligned = true;
      twin.suits = twin.suits & suitsAligned(p, variant.tiling.width);
    }
    p.offers.push_back(std::move(offer));
  }
}

void accel::addTwins(Planner &p) {
  for (Planner::Offer &offer : p.offers)
    fitSharedMemory(getVariant(offer), p.kernel);
  addShortTwins(p);
  addNarrowTwins(p);
  addAlignedTwins(p);
  std::erase_if(p.offers, [](const Planner::Offer &offer) {
    return matchPattern(offer.suits, m_Zero());
  });
}
