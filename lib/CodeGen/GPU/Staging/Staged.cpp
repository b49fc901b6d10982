//===- Staged.cpp - Short or uneven rows, in shared memory ----------------===//
//
// Lanes that take their own rows from memory waste most of each access if the
// rows are short, and cannot use wide ones if rows start at odd addresses. But
// the rows of a block are one range of each matrix. So the block copies these
// ranges to shared memory, runs its rows there, and copies back what they
// wrote.
//
// A row has as many lanes as keep the block busy. Each loops over a chunk of an
// odd number of words, which puts the lanes on different banks. A scan goes
// over its chunk twice: for the total, and then from the total before it.
//
//===----------------------------------------------------------------------===//

#include "Chunk.h"
#include "Copy.h"
#include "Streams.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("staged-threads", {256, 64}, kBlockSizes);
static const Knob kBytes("staged-bytes", {17408, 1024}, {0, 45056});

namespace {
struct StagedRows final : StagedVariant {
  using StagedVariant::StagedVariant;

  static void match(Planner &p);

  void mapParameters(Parameters &parameters) override {
    GpuVariant::mapParameters(parameters);
    parameters.map("capacity", capacity);
    parameters.map("teams", hasTeams);
  }
  std::string describeMethod() const override {
    return hasTeams ? "short or uneven rows in shared memory"
                    : "short rows in shared memory, a thread for each";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;

  /// The elements of each array in shared memory.
  int capacity = 0;
  /// Whether several lanes may share a row.
  bool hasTeams = false;
};
} // namespace

void StagedRows::match(Planner &p) {
  if (p.stages.empty() || !canStage(p.kernel) ||
      (p.splittable && p.pattern.runsAcrossRows()))
    return;
  SmallVector<RowArray> matrices = findRowArrays(p.pattern);
  int64_t bytes = 0;
  for (const RowArray &matrix : matrices)
    bytes += getStorageSize(matrix.element);
  if (bytes == 0 || bytes > p.tuning[kBytes])
    return;

  Profile profile(p);
  int64_t even = kVectorBytes / profile.narrowest;
  // Bytes a whole vector apart share banks, which costs a scan twice.
  int64_t shortest = profile.hasScan ? std::min(even, kVectorBytes / 2) : even;
  Int pitch = getWidestPitch(p, matrices);
  Int isUneven = ((pitch | p.longest) % even).ne(0);
  Int suits = isUneven | (pitch <= shortest);
  // A scan's result may be one longer. Any more would be copied in vain.
  suits = suits & (pitch <= p.longest + 1);

  StagedRows variant(
      {.threads = p.tuning[kThreads], .width = countInWord(profile.narrowest)});
  variant.capacity = static_cast<int>(p.tuning[kBytes] / bytes);
  // A row has one warp at most, and much work needs half of the block's.
  constexpr int64_t kHeavyWork = 32;
  int fewestRows = profile.work >= kHeavyWork && profile.narrowest >= kWordBytes
                       ? std::max(variant.tiling.threads / kWarpSize / 2, 1)
                       : 1;
  for (bool hasTeams : {false, true}) {
    variant.hasTeams = hasTeams;
    int longest =
        variant.capacity / (hasTeams ? fewestRows : variant.tiling.threads);
    Int fits = p.hasShortRows(longest);
    p.offer(variant, suits & (fits & (pitch <= longest)));
  }
}

static Values runChunks(const Team &team, const Row &row, Operation *stage) {
  Gpu &g = team.g;
  Int length = row.getLength(stage).toI32();
  Int share =
      (length + team.lanes.count - 1) >> team.lanes.count.countTrailingZeros();
  Int chunk = sizeChunk(share, g.tiling);
  Int first = (team.lanes.number * chunk).min(length);
  Int last = g(team.hasOwnRow).select((first + chunk).min(length), first);
  if (isa<MapStageOp>(stage)) {
    g.loop(first, last, 1, [&](Int position) {
      g.apply(getReader(stage), position.toIndex(), row.scope);
    });
    return {};
  }

  Combiner combiner(g, getCombiner(stage), row.scope);
  Chunk own{g, stage, row.scope, first, last};
  Int busy = g(team.hasOwnRow).select(length.ceilDiv(chunk), 0);
  Partial nothing = combiner.getNothing();
  Partial carry = row.getInit(stage);
  if (isa<FoldStageOp>(stage)) {
    Values total = own.run(nothing, /*writes=*/true).fields;
    return combiner.merge(carry, team.foldLanes(combiner, total, busy)).fields;
  }

  auto findCarry = [&] {
    Values total = own.run(nothing, /*writes=*/false).fields;
    Values upTo = team.scanLanes(combiner, total, busy);
    Int hasEarlier = (team.lanes.number - 1).below((busy - 1).max(0));
    return combiner.merge(carry, {hasEarlier, g.shuffleUp(upTo, g.i32(1))})
        .pack();
  };
  carry =
      Partial::unpack(g.choose(team.lanes.count > 1, findCarry, carry.pack()));
  Values total = own.run(carry, /*writes=*/true).fields;
  total.resize(stage->getNumResults());
  return team.readLane(total, (busy - 1).max(0));
}

/// A team that is left over repeats the scalar code of its warp's first.
static void runTeams(Gpu &g, const Frame &frame, Int firstRow, Int rows,
                     Int shift) {
  Int warpsFirst = (g.getWarp() * kWarpSize) >> shift;
  Int step = g.i32(g.tiling.threads) >> shift;
  g.loop(warpsFirst, rows, step, [&](Int first) {
    Int own = first + (g.getLane() >> shift);
    Int exists = own < rows;
    Team team = Team::ofLanes(g, g.i32(1) << shift, exists);
    Row row(g, frame, firstRow + exists.select(own, first).toIndex());
    while (Operation *stage = row.advance(team.isLeader())) {
      Values results = runChunks(team, row, stage);
      if (!stage->use_empty())
        row.setResults(stage,
                       g.shuffle(results, exists.select(g.getLane(), 0)));
    }
  });
}

static void runRows(Gpu &g, Frame &frame, const StagedRows &variant,
                    ArrayRef<RowArray> matrices) {
  Int rowsPerBlock = g(frame.extras[0]);
  Int firstRow = g.getBlockNumber() * rowsPerBlock;
  Int rows = rowsPerBlock.min(frame.rows - firstRow);
  SmallVector<Copy, 2> written;
  for (auto [matrix, size] :
       llvm::zip(matrices, llvm::drop_begin(frame.extras, 2))) {
    Int pitch = g(frame.lookup(matrix.pitch));
    Area area{firstRow * pitch, rows, pitch, pitch};
    Copy copy(g, frame.lookup(matrix.array), matrix.element, area,
              variant.capacity, 0);
    if (isa<OutType>(matrix.array.getType()))
      written.push_back(copy);
    else
      copy.startLoading(g(size));
    frame.scope.map(matrix.array, copy.getArray(area.first));
  }
  g.awaitCopies();
  g.barrier();

  if (variant.hasTeams)
    runTeams(g, frame, firstRow, rows.toI32(), g(frame.extras[1]));
  else
    g.loop(g.getThread(), rows.toI32(), g.tiling.threads, [&](Int own) {
      Row(g, frame, firstRow + own.toIndex()).finishAlone();
    });

  g.barrier();
  for (const Copy &copy : written)
    copy.store();
}

void StagedRows::launch(Host &h, Gpu &g,
                        const KernelInterface &interface) const {
  SmallVector<RowArray> matrices = findRowArrays(*interface.pattern);
  Int rowsPerBlock = h.index(capacity) / getWidestPitch(h, matrices);
  Int lanes = (h.index(g.tiling.threads) / rowsPerBlock).clamp(1, kWarpSize);
  Int shift = lanes.toI32().ceilLog2();
  Values extras{rowsPerBlock, shift};
  for (const RowArray &matrix : matrices)
    extras.push_back(isa<OutType>(matrix.array.getType())
                         ? h.index(0)
                         : countElements(h, matrix.array));
  g.launch(h, interface, h(interface.getRows()).ceilDiv(rowsPerBlock), extras,
           [&](Frame &frame) { runRows(g, frame, *this, matrices); });
}

const Skeleton accel::kStagedRows = Skeleton::of<StagedRows>("staged-rows");
