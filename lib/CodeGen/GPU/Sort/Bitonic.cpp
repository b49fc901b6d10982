//===- Bitonic.cpp - Short rows, sorted in registers ----------------------===//
//
// A row takes as many threads as it needs, and a block as many rows as fit.
// Only keys and positions are sorted. The positions then pass through shared
// memory, so that adjacent threads write adjacent results, and each element is
// read again.
//
//===----------------------------------------------------------------------===//

#include "Network.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("bitonic-threads", {256, 64}, {32, 512, true});
/// The entries of a thread, if they have up to 12 bytes.
static const Knob kItems("bitonic-items", {16, 4}, {4, 32, true});

namespace {
struct Bitonic final : GpuVariant {
  static void match(Planner &p);
  void mapParameters(Parameters &parameters) override {
    GpuVariant::mapParameters(parameters);
    parameters.map("in_warps", isInWarps);
  }
  Twins getTwins() const override {
    return {.narrow = false, .aligned = false};
  }
  int64_t countExchangedTuples() const override { return 0; }
  std::string describeMethod() const override {
    return isInWarps ? "a sorting network for each row, within a warp"
                     : "a sorting network for each row, across warps";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
  void sortRows(Gpu &g, const Frame &frame) const;

  bool isInWarps = false;
};
} // namespace

/// A key of 32 bits keeps a register to itself.
static unsigned getPositionBits(SortStageOp op) {
  return countPlaces(op) % 4 ? 16 : 32;
}

void Bitonic::sortRows(Gpu &g, const Frame &frame) const {
  int items = tiling.width;
  Int bits = g(frame.extras[0]).toI32();
  Int lanes = g.i32(1) << bits;
  Int firstRow = g.getBlockNumber() * (g.i32(tiling.threads) >> bits).toIndex();
  auto getRow = [&](Int thread) {
    return firstRow + (thread >> bits).toIndex();
  };
  SortedRow row(g, frame, getRow(g.getThread()).min(frame.rows - 1));
  Network network(g, row.op, getPositionBits(row.op));
  Int length = row.length.toI32();
  SmallVector<Entry> entries;
  for (int item : llvm::seq(items)) {
    Int position = (g.getThread() & (lanes - 1)) + lanes * item;
    Entry entry =
        network.pack(row.getKey(row.read(position.min(length - 1))), position);
    entries.push_back(g.select(position < length, entry, network.getLast()));
  }

  Type narrow = g.getI16Type();
  Value memory = g.allocateShared(
      narrow, isInWarps ? tiling.getTileSize() : Network::kExchangedBytes / 2);
  network.sort(entries, bits, isInWarps ? Value() : memory);
  if (!isInWarps)
    g.barrier();
  g.storeVector(llvm::map_to_vector(entries,
                                    [&](const Entry &entry) -> Value {
                                      return network.getPosition(entry).to(
                                          narrow);
                                    }),
                g.advance(memory, narrow, g.getThread() * items));
  g.barrier();

  // All the reads come first, as no read may pass a write.
  constexpr int kTogether = 4;
  g.loop(g.getThread(), g.i32(tiling.getTileSize()), kTogether * tiling.threads,
         [&](Int first) {
           struct Result {
             SortedRow row;
             Int exists, rank;
             Values element;
           };
           std::vector<Result> results;
           for (int turn : llvm::seq(std::min(kTogether, items))) {
             Int slot = first + turn * tiling.threads;
             Int number = getRow(slot / items);
             Int rank = slot & (lanes * items - 1);
             SortedRow own(g, frame, number.min(frame.rows - 1));
             Int position =
                 g(g.load(narrow, g.advance(memory, narrow, slot))).toI32();
             results.push_back(
                 {own, (number < frame.rows) & (rank < own.count.toI32()), rank,
                  own.read(position.min(length - 1))});
           }
           for (const Result &each : results)
             g.when(each.exists,
                    [&] { each.row.write(each.rank, each.element); });
         });
}

void Bitonic::launch(Host &h, Gpu &g, const KernelInterface &interface) const {
  Int length = h(findSort(interface.kernel).getLength());
  Int bits = length.max(1).ceilDiv(tiling.width).ceilLog2();
  Int blocks = h(interface.getRows()).ceilDiv(h.index(tiling.threads) >> bits);
  g.launch(h, interface, (length > 0).select(blocks, 0), bits,
           [&](Frame &frame) { sortRows(g, frame); });
}

void Bitonic::match(Planner &p) {
  constexpr int64_t kFewestItems = 4, kUsualBytes = 12;
  SortStageOp op = findSort(p.kernel);
  if (!op)
    return;
  int64_t bytes = getStorageSize(Network::getWords(op, getPositionBits(op)));
  int items = static_cast<int>(llvm::bit_floor<uint64_t>(
      p.tuning[kItems] * kUsualBytes / std::max(bytes, kUsualBytes)));
  Int length = p(op.getLength());
  Bitonic variant;
  variant.tiling.threads = p.tuning[kThreads];
  variant.isInWarps = true;
  for (int few = kFewestItems; few < items; few *= 2) {
    variant.tiling.width = few;
    p.offer(variant, length <= few);
  }
  variant.tiling.width = items;
  p.offer(variant, length <= kWarpSize * items);
  variant.isInWarps = false;
  p.offer(variant, length <= variant.tiling.getTileSize());
}

const Skeleton accel::kBitonicSort = Skeleton::of<Bitonic>("bitonic");
