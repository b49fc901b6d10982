//===- Map.cpp - A thread for each row ------------------------------------===//
//
// The kernel's body is one function of the row's number, and a block takes one
// tile of rows. `Batch` gives each thread several, with wide accesses.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Device/Lines.h"
#include "CodeGen/GPU/GpuVariant.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("map-threads", {256, 64}, kBlockSizes);
/// From so much work for each element, twice as many hide a warp's waiting.
static const Knob kHeavyWork("heavy-work", {48, 48}, kAnyCount);
/// The most runs of a thread, if the lines are too uneven for long ones.
static const Knob kShortRuns("short-runs", {2, 2}, kItemCounts);
/// For a scatter of lines, which waits for an index before it can update.
static const Knob kScatterItems("scatter-items", {4, 4}, kItemCounts);

namespace {
struct Map final : GpuVariant {
  using GpuVariant::GpuVariant;

  static void match(Planner &p);

  void mapParameters(Parameters &parameters) override {
    GpuVariant::mapParameters(parameters);
    parameters.map("lines", updatesLines);
  }
  std::string describeMethod() const override {
    return "a thread for each element";
  }

  void launch(Host &h, Gpu &g,
              const KernelInterface &interface) const override {
    Int blocks = h(interface.getRows()).ceilDiv(tiling.getTileSize());
    g.updatesLines = updatesLines;
    g.launch(h, interface, blocks, {}, [&](Frame &frame) {
      Lanes block{g.getThread(), g.i32(tiling.threads), tiling.runs,
                  tiling.width};
      Batch batch(g, block, g.getBlockNumber() * tiling.getTileSize(),
                  frame.rows);
      batch.apply(frame.getBody(), frame.scope, g.boolean(true));
    });
  }

  bool updatesLines = false;
};
} // namespace

/// Offers runs of several elements, for lines that suit them. Runs that
/// straddle lines move item by item, and then had better be short.
static Tiling offerRuns(Planner &p, Tiling tiling, Value lineLength,
                        Int suits) {
  while (lineLength && tiling.width > 1) {
    p.offer(Map(tiling), suits & Lines::suit(p(lineLength), tiling));
    int shorter = tiling.width >= 8 ? 2 : 1;
    tiling.runs = std::min(tiling.getItems() / shorter, p.tuning[kShortRuns]);
    tiling.width = shorter;
  }
  return tiling;
}

/// Whether each access of a kernel moves a few bytes at most along a line, as
/// one of a channel of an image does.
static Int takesShortSteps(Planner &p) {
  constexpr int64_t kMostBytes = 6;
  Int suits = p.boolean(p.pattern.getSplit() && !holds<UpdateOp>(p.kernel));
  for (const Access &access : p.pattern.getAccesses()) {
    if (access.byAxis.empty())
      continue;
    const Stride &step = access.byAxis.back();
    int64_t bytes = getStorageSize(access.op.getElementType());
    if (step.isUnit() || step.isZero())
      continue;
    if (step.kind != Stride::Kind::Exact || bytes > 2 ||
        !llvm::all_of(step.factors, [&](Value factor) {
          return isFromHost(factor, p.kernel);
        }))
      return p.boolean(false);
    suits = suits & step.emitMagnitude(p).below((kMostBytes / bytes) + 1);
  }
  return suits;
}

/// Such loads wait for an index, so more of them must be in flight.
static bool gathersLines(const AccessPattern &pattern) {
  return llvm::any_of(pattern.getAccesses(), [](const Access &access) {
    return access.isRead() && !access.byAxis.empty() &&
           access.byAxis.back().isUnit() &&
           llvm::is_contained(
               llvm::map_range(access.byAxis,
                               [](const Stride &step) { return step.kind; }),
               Stride::Kind::Irregular);
  });
}

void Map::match(Planner &p) {
  if (!p.stages.empty())
    return;
  Profile profile(p);
  int threads = p.tuning[kThreads];
  bool waits = profile.work >= p.tuning[kHeavyWork] || gathersLines(p.pattern);
  int items = p.tuning[kMapItems] * (waits ? 2 : 1);
  Map scatter(
      {threads, profile.fit(threads, p.tuning[kScatterItems]).getItems()});
  scatter.updatesLines = true;
  p.offer(scatter, updatesWholeLines(p));
  if (profile.hasScatteredReads && p.pattern.getSplit()) {
    Profile close = profile;
    close.hasScatteredReads = false;
    offerRuns(p, close.fit(threads, items),
              p.pattern.getSplit().getExtents().back(), takesShortSteps(p));
  }
  p.offer(Map(offerRuns(p, profile.fit(threads, items), profile.lineLength,
                        p.boolean(true))));
}

const Skeleton accel::kMap = Skeleton::of<Map>("map");
