//===- Sweep.cpp - A thread takes its columns through all turns -----------===//
//
// The kernel is a loop of one map stage. A turn reloads only what the same
// position has written, so no thread waits for another, and most of what it
// reloads is still in the cache.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/GpuVariant.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("sweep-threads", {64, 32}, kBlockSizes);
/// With fewer columns than this, a thread takes one.
static const Knob kManyColumns("sweep-columns", {1 << 17, 200}, kAnyCount);

namespace {
struct Sweep final : GpuVariant {
  using GpuVariant::GpuVariant;

  static void match(Planner &p);
  std::string describeMethod() const override {
    return "a thread takes its columns through all turns";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
};
} // namespace

void Sweep::match(Planner &p) {
  auto map = p.stages.size() == 1 ? dyn_cast<MapStageOp>(p.stages[0]) : nullptr;
  auto loop = map ? dyn_cast<LoopStageOp>(map->getParentOp()) : nullptr;
  if (!loop || loop->getParentOp() != p.kernel ||
      !matchPattern(p.rows, m_One()) ||
      !llvm::hasSingleElement(p.kernel.getOps<LoopStageOp>()) ||
      holds(p.kernel, [&](Operation *op) {
        return isa<WriteOp, UpdateOp>(op) && !map->isAncestor(op);
      }))
    return;
  int threads = p.tuning[kThreads];
  Tiling wide = Profile(p).fit(threads, p.tuning[kMapItems]);
  if (wide.width > 1)
    p.offer(Sweep({.threads = threads, .width = wide.width}),
            p.longest >= p.tuning[kManyColumns]);
  p.offer(Sweep({.threads = threads}));
}

void Sweep::launch(Host &h, Gpu &g, const KernelInterface &interface) const {
  auto map = cast<MapStageOp>(getSharedStages(interface.kernel)[0]);
  auto loop = cast<LoopStageOp>(map->getParentOp());
  Int blocks = h(map.getLength()).ceilDiv(tiling.getTileSize());
  g.launch(h, interface, blocks, {}, [&](Frame &frame) {
    Row row(g, frame, g.index(0));
    row.advance(g.boolean(false));
    Lanes block{g.getThread(), g.i32(tiling.threads), tiling.runs,
                tiling.width};
    Batch batch(g, block, g.getBlockNumber() * tiling.getTileSize(),
                row.getLength(map));
    g.loop(g.index(0), row.getLength(loop), 1, [&](Int number) {
      Row turn(g, loop.getBody(), row.scope, number);
      turn.advance(g.boolean(false));
      batch.apply(map.getBody(), turn.scope, g.boolean(true));
    });
  });
}

const Skeleton accel::kSweep = Skeleton::of<Sweep>("sweep");
