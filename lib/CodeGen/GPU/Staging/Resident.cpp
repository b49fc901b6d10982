//===- Resident.cpp - Long rows that stay in shared memory ----------------===//
//
// A row that several stages read, as in a softmax, is in the cache for the
// later ones only if it is short. A longer one is copied to shared memory, and
// its block then runs the stages as it would have. The blocks of a device drift
// apart, so some load while the others compute.
//
//===----------------------------------------------------------------------===//

#include "Chunk.h"
#include "CodeGen/GPU/Rows/Teams.h"
#include "Copy.h"
#include "Streams.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

/// The bytes of the longest row that is left to the cache.
static const Knob kCachedBytes("cached-row-bytes", {24576, 12000}, kAnyCount);
/// The threads of a multiprocessor, which its blocks divide among them.
static const Knob kThreads("resident-threads", {1024, 256}, kBlockSizes);
static const Knob kItems("resident-items", {8, 4}, kItemCounts);

namespace {
struct ResidentRows final : GpuVariant {
  using GpuVariant::GpuVariant;

  static void match(Planner &p);

  void mapParameters(Parameters &parameters) override {
    GpuVariant::mapParameters(parameters);
    parameters.map("capacity", capacity);
  }
  Twins getTwins() const override { return {.wide = false, .aligned = false}; }
  std::string describeMethod() const override {
    return "a block for each row, which it keeps in shared memory";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;

  /// The elements of each array in shared memory.
  int capacity = 0;
};
} // namespace

/// The matrices whose rows more than one stage streams.
static SmallVector<RowArray> findReread(const AccessPattern &pattern) {
  auto isReread = [&](const RowArray &matrix) {
    SmallPtrSet<Region *, 4> readers;
    for (const Access &access : pattern.getAccesses())
      if (access.op.getArray() == matrix.array && access.byPosition.isUnit())
        readers.insert(access.function);
    return readers.size() > 1 && !isa<OutType>(matrix.array.getType());
  };
  return llvm::filter_to_vector(findRowArrays(pattern), isReread);
}

/// A bound on the shared memory that a block needs besides its rows: the
/// driver's, the margins of each copy, and each stage's totals.
static int64_t countSpareBytes(const Planner &p, int64_t copies) {
  constexpr int64_t kDriverBytes = 1024;
  int64_t bytes = kDriverBytes + (copies * 3 * kVectorBytes);
  for (Operation *stage : p.stages)
    bytes +=
        kWarpSize *
        (countHeldBytes(getYielded(getReader(stage)).getTypes()) + kWordBytes);
  return bytes;
}

void ResidentRows::match(Planner &p) {
  if (!canStage(p.kernel) || p.pattern.runsAcrossRows())
    return;
  SmallVector<RowArray> matrices = findReread(p.pattern);
  int64_t bytes = 0;
  for (const RowArray &matrix : matrices)
    bytes += getStorageSize(matrix.element);
  if (bytes == 0)
    return;

  int64_t spare = countSpareBytes(p, std::ssize(matrices));
  Profile profile(p);
  Int pitch = getWidestPitch(p, matrices);
  Int isLong = (p.longest > p.tuning[kCachedBytes] / bytes) &
               (pitch <= p.longest + (p.longest >> 3));
  Int isEven = (pitch % (kVectorBytes / profile.narrowest)).eq(0);
  for (int blocks : {4, 2, 1}) {
    int64_t room = p.target.sharedBytes / blocks;
    ResidentRows even(profile.fit(
        std::max(p.tuning[kThreads] / blocks, kWarpSize), p.tuning[kItems]));
    even.capacity =
        static_cast<int>(std::max<int64_t>(room - spare, 0) / bytes);
    // Lanes that take a word each stay off each other's banks at any address.
    ResidentRows odd = even;
    odd.tiling.width =
        std::min(even.tiling.width, countInWord(profile.narrowest));
    odd.tiling.runs = even.tiling.getItems() / odd.tiling.width;

    Int suits = isLong & (pitch <= even.capacity);
    suits = suits & p.hasSharedBytes(room);
    p.offer(even, suits & isEven);
    p.offer(odd, suits);
  }
}

void ResidentRows::launch(Host &h, Gpu &g,
                          const KernelInterface &interface) const {
  SmallVector<RowArray> matrices = findReread(*interface.pattern);
  Values sizes = llvm::map_to_vector(matrices, [&](const RowArray &matrix) {
    return Value(countElements(h, matrix.array));
  });
  g.launch(h, interface, interface.getRows(), sizes, [&](Frame &frame) {
    for (auto [matrix, size] : llvm::zip(matrices, frame.extras)) {
      Int pitch = g(frame.lookup(matrix.pitch));
      Area area{g.getBlockNumber() * pitch, g.index(1), pitch, pitch};
      Copy copy(g, frame.lookup(matrix.array), matrix.element, area, capacity,
                0);
      copy.startLoading(g(size));
      frame.scope.map(matrix.array, copy.getArray(area.first));
    }
    g.awaitCopies();
    g.barrier();
    runRowInBlock(g, frame);
  });
}

const Skeleton accel::kResidentRows =
    Skeleton::of<ResidentRows>("resident-rows");
