//===- Teams.cpp - A team of threads for each row -------------------------===//
//
// All the threads of a team run the scalar code between the stages, so that
// each has every value, and share the stages themselves. No row needs another
// block, so this runs any kernel with stages.
//
//===----------------------------------------------------------------------===//

#include "Teams.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

// For rows that share a warp, or have one each.
static const Knob kRowThreads("row-threads", {128, 64}, kBlockSizes);
static const Knob kRowItems("row-items", {16, 4}, kItemCounts);
/// For rows that have a block each.
static const Knob kBlockThreads("block-threads", {256, 64}, kBlockSizes);
/// The longest row that always gets no more than a warp.
static const Knob kWarpRow("warp-row", {1024, 160}, kAnyCount);
/// The longest row of a scan that would leave most of a shared tile empty.
static const Knob kScanRow("scan-row", {8192, 200}, kAnyCount);
/// With so many rows side by side, a thread each is best.
static const Knob kManyColumns("many-columns", {1 << 18, 256}, kPositive);

namespace {
class TeamPerRow final : public GpuVariant {
public:
  enum class Size : uint8_t {
    Thread,
    /// As few of a warp's lanes as take the row at once.
    Lanes,
    Warp,
    Block
  };
  explicit TeamPerRow(Size size = {}, Tiling tiling = {})
      : GpuVariant(tiling), size(size) {}

  static void match(Planner &p);

  void mapParameters(Parameters &parameters) override {
    GpuVariant::mapParameters(parameters);
    parameters.map("team", size, {"thread", "lanes", "warp", "block"});
  }
  Twins getTwins() const override { return {.wide = size != Size::Warp}; }

private:
  static void offerThreads(Planner &p, const Profile &profile);
  static void offerSmallBlocks(Planner &p, Tiling block);

  std::string describeMethod() const override {
    constexpr std::array kWords{"threads side by side, each on a row",
                                "part of a warp for each row",
                                "a warp for each row", "a block for each row"};
    return kWords[static_cast<size_t>(size)];
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;

  Size size;
};
} // namespace

//===----------------------------------------------------------------------===//
// Planning
//===----------------------------------------------------------------------===//

void TeamPerRow::offerThreads(Planner &p, const Profile &profile) {
  int threads = p.tuning[kColumnThreads];
  // Short columns would not fill more items, but wide tuples need as many.
  int fewest = std::max(p.tuning[kColumnItems] / 4, 1);
  int most = profile.fit(threads, p.tuning[kColumnItems]).getItems();
  int runs =
      std::max(profile.fit(threads, fewest).getItems(), std::min(most, fewest));
  Int isMany = p.rows >= (p.splittable ? p.tuning[kManyColumns]
                                       : p.tuning[kManyRows] / 2);
  p.offer(TeamPerRow(Size::Thread, {.threads = threads, .runs = runs}),
          p.hasShortRows(p.tuning[kShortColumn]) | isMany);
}

/// A row that one tile holds stays in registers from stage to stage, and a
/// block that is much larger than that has idle warps.
void TeamPerRow::offerSmallBlocks(Planner &p, Tiling block) {
  Int exceedsWarp = p.longest > block.getItems() * kWarpSize;
  int most = block.threads;
  for (block.threads = 2 * kWarpSize; block.threads < most;
       block.threads *= 2) {
    int spare = 2 * block.threads < most ? 0 : block.getTileSize() / 2;
    p.offer(TeamPerRow(Size::Block, block),
            exceedsWarp & p.hasShortRows(block.getTileSize() + spare));
  }
}

void TeamPerRow::match(Planner &p) {
  Profile profile(p);
  if (p.pattern.runsAcrossRows()) {
    offerThreads(p, profile);
    if (p.splittable)
      return;
  }

  // Turns keep their elements in registers, so a thread can have more.
  bool hasTurns = holds<LoopStageOp>(p.kernel);
  profile.keepsOrder |= hasTurns;
  int items = p.tuning[kRowItems] * (hasTurns ? 2 : 1);
  Tiling warp = profile.fit(p.tuning[kRowThreads], items);
  Tiling block = profile.fit(p.tuning[kBlockThreads], items);
  bool isStreamingFold =
      isa_and_present<FoldStageOp>(p.splittable) && profile.streamsMemory;
  // A fold of what is in the cache is bound by its arithmetic.
  if (isa_and_present<FoldStageOp>(p.splittable) && !isStreamingFold)
    warp.allowRegisters();

  // Lanes on different rows are far apart, which misaligned loads pay for.
  Tiling lanes = warp;
  if (profile.narrowest < kWordBytes)
    lanes.runs = std::min(lanes.runs, 2);
  // Until a row's lanes read a whole cache line at once, more lanes are faster.
  if (isStreamingFold && lanes.runs > 2) {
    Tiling few = lanes;
    few.runs = 2;
    p.offer(TeamPerRow(Size::Lanes, few),
            p.hasShortRows(few.getItems() * kWarpSize / 4));
  }
  p.offer(TeamPerRow(Size::Lanes, lanes),
          p.hasShortRows(
              std::min(lanes.getItems() * kWarpSize / 2, p.tuning[kWarpRow])));

  if (p.stages.size() > 1 && !hasTurns)
    offerSmallBlocks(p, block);

  // Stages after the first find a long row in the cache only if a block has it.
  // And memory is read fastest where a block takes a long piece at once.
  Int isMany =
      p.boolean(p.stages.size() == 1) & (p.rows >= p.tuning[kManyRows]);
  if (isStreamingFold)
    isMany = isMany & (p.longest < block.getTileSize());
  Int isShortScan = isa_and_present<ScanStageOp>(p.splittable)
                        ? p.hasShortRows(p.tuning[kScanRow])
                        : p.boolean(false);
  isMany = isMany | (isShortScan & (p.rows >= p.tuning[kManyRows] / 4));
  p.offer(TeamPerRow(Size::Warp, warp),
          p.hasShortRows(p.tuning[kWarpRow]) | isMany);

  if (isStreamingFold)
    p.offer(TeamPerRow(Size::Block, block), p.rows >= p.tuning[kManyRows] / 4);
  else if (p.splittable)
    p.offer(TeamPerRow(Size::Block, block), isShortScan);
  else
    p.offer(TeamPerRow(Size::Block, block));
}

//===----------------------------------------------------------------------===//
// Emitting
//===----------------------------------------------------------------------===//

static Values runStage(const Team &team, const Row &row, MapStageOp stage) {
  Gpu &g = team.g;
  Int length = row.getLength(stage);
  Int begin = team.getStretchOffset();
  g.loop(begin, length, team.getTileSize(), [&](Int position) {
    Batch(g, team.lanes, position, length)
        .apply(stage.getBody(), row.scope, team.hasOwnRow);
  });
  return {};
}

static void runRow(const Team &team, Row row, TeamPerRow::Size size) {
  using Size = TeamPerRow::Size;
  Gpu &g = team.g;
  while (Operation *stage = row.advance(team.isLeader())) {
    llvm::TypeSwitch<Operation *>(stage)
        .Case<MapStageOp, FoldStageOp, ScanStageOp>(
            [&](auto each) { row.setResults(each, runStage(team, row, each)); })
        .Case([&](LoopStageOp loop) {
          if (size != Size::Thread &&
              succeeded(runTurnsInRegisters(team, row, loop)))
            return;
          g.loop(g.index(0), row.getLength(loop), 1, [&](Int turn) {
            runRow(team, Row(g, loop.getBody(), row.scope, turn), size);
          });
        });
    // The next stage may use shared memory again.
    if (size == Size::Block)
      g.barrier();
  }
}

void accel::runRowInBlock(Gpu &g, const Frame &frame) {
  Team team = Team::ofBlock(g);
  runRow(team, Row(g, frame, g.getBlockNumber()), TeamPerRow::Size::Block);
}

void TeamPerRow::launch(Host &h, Gpu &g,
                        const KernelInterface &interface) const {
  if (size == Size::Block)
    return g.launch(h, interface, interface.getRows(), {},
                    [&](Frame &frame) { runRowInBlock(g, frame); });

  // A row gets 2^shift lanes.
  Int needed = size == Size::Lanes
                   ? getLongestStage(h, interface.kernel)
                         .ceilDiv(tiling.getItems())
                         .clamp(1, kWarpSize)
                   : h.index(size == Size::Warp ? kWarpSize : 1);
  Int shift = needed.toI32().ceilLog2();
  Int threads = h(interface.getRows()) << shift.toIndex();

  auto run = [&](Frame &frame) {
    Int shift = g(frame.extras[0]);
    Int first = g.getBlockNumber() * tiling.threads;
    Int thread = first + g.getThread().toIndex();
    Int row = size == Size::Warp
                  ? (first + (g.getWarp() * kWarpSize).toIndex()) / kWarpSize
                  : thread >> shift.toIndex();
    Team team = Team::ofLanes(g, g.i32(1) << shift, row < frame.rows);
    runRow(team, Row(g, frame, row.min(frame.rows - 1)), size);
  };
  g.launch(h, interface, threads.ceilDiv(tiling.threads), shift, run);
}

const Skeleton accel::kTeamPerRow = Skeleton::of<TeamPerRow>("team-per-row");
