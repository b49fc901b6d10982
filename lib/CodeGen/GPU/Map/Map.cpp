//===- Map.cpp - A thread for each row ------------------------------------===//
//
// The kernel's body is one function of the row's number, and a block takes one
// tile of rows. `Batch` gives each thread several, with wide accesses.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Device/Lines.h"
#include "CodeGen/GPU/GpuVariant.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("map-threads", {256, 64}, kBlockSizes);
/// From so much work for each element, twice as many hide a warp's waiting.
static const Knob kHeavyWork("heavy-work", {48, 48}, kAnyCount);
/// The most runs of a thread, if the lines are too uneven for long ones.
static const Knob kShortRuns("short-runs", {4, 4}, kItemCounts);

namespace {
struct Map final : GpuVariant {
  using GpuVariant::GpuVariant;

  static void match(Planner &p) {
    if (!p.stages.empty())
      return;
    Profile profile(p);
    int items =
        p.tuning[kMapItems] * (profile.work >= p.tuning[kHeavyWork] ? 2 : 1);
    Tiling tiling = profile.fit(p.tuning[kThreads], items);
    // Runs that straddle lines move item by item, and then had better be short.
    while (profile.lineLength && tiling.width > 1) {
      Int length = p(profile.lineLength);
      Int isLong = length >= Lines::kLongLineItems * tiling.getItems();
      p.offer(Map(tiling), (length % tiling.width).eq(0) | isLong);
      int shorter = tiling.width >= 8 ? 2 : 1;
      tiling.runs = std::min(tiling.getItems() / shorter, p.tuning[kShortRuns]);
      tiling.width = shorter;
    }
    p.offer(Map(tiling));
  }

  std::string describeMethod() const override {
    return "a thread for each element";
  }

  void launch(Host &h, Gpu &g,
              const KernelInterface &interface) const override {
    Int blocks = h(interface.getRows()).ceilDiv(tiling.getTileSize());
    g.launch(h, interface, blocks, {}, [&](Frame &frame) {
      Lanes block{g.getThread(), g.i32(tiling.threads), tiling.runs,
                  tiling.width};
      Batch batch(g, block, g.getBlockNumber() * tiling.getTileSize(),
                  frame.rows);
      batch.apply(frame.getBody(), frame.scope, g.boolean(true));
    });
  }
};
} // namespace

const Skeleton accel::kMap = Skeleton::of<Map>("map");
