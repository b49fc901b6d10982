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
#include "CodeGen/GPU/Skeletons.h"
#include "Copy.h"

#include "CodeGen/Common/Patterns.h"

using namespace mlir;
using namespace mlir::accel;

static Values runChunks(const Team &team, const Row &row, Operation *stage) {
  Gpu &g = team.g;
  Int length = row.getLength(stage).toI32();
  Int share =
      (length + team.lanes.count - 1) >> team.lanes.count.countTrailingZeros();
  Int chunk = sizeChunk(share, g.variant);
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
  Int step = g.i32(g.variant.threads) >> shift;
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

static void runRows(Gpu &g, Frame &frame) {
  Int rowsPerBlock = g(frame.extras[0]);
  Int firstRow = g.getBlockNumber() * rowsPerBlock;
  Int rows = rowsPerBlock.min(frame.rows - firstRow);
  SmallVector<Copy, 2> written;
  for (auto [matrix, size] : llvm::zip(findRowArrays(frame.kernel),
                                       llvm::drop_begin(frame.extras, 2))) {
    Int pitch = g(frame.lookup(matrix.pitch));
    Area area{firstRow * pitch, rows, pitch, pitch};
    Copy copy(g, frame.lookup(matrix.array), matrix.element, area, 0);
    if (isa<OutType>(matrix.array.getType()))
      written.push_back(copy);
    else
      copy.startLoading(g(size));
    frame.scope.map(matrix.array, copy.getArray(area.first));
  }
  g.awaitCopies();
  g.barrier();

  if (g.variant.strategy == Strategy::StagedRows)
    runTeams(g, frame, firstRow, rows.toI32(), g(frame.extras[1]));
  else
    g.loop(g.getThread(), rows.toI32(), g.variant.threads, [&](Int own) {
      Row(g, frame, firstRow + own.toIndex()).finishAlone();
    });

  g.barrier();
  for (const Copy &copy : written)
    copy.store();
}

static Int getWidestPitch(Host &h, KernelOp kernel) {
  Int widest = h.index(1);
  for (const RowArray &matrix : findRowArrays(kernel))
    widest = widest.max(matrix.pitch);
  return widest;
}

Int accel::suitsStaging(Host &h, const KernelInterface &interface,
                        const Variant &variant, Int longestStage) {
  // A scan's result may be one longer. Any more would be copied in vain.
  Int pitch = getWidestPitch(h, interface.kernel);
  Int fits = pitch <= longestStage + 1;
  fits = fits & (pitch.max(longestStage) <= variant.maxLength.value_or(0));
  int64_t even = variant.evenLength.value_or(1);
  Int isUneven = ((pitch | longestStage) % even).ne(0);
  return fits & (isUneven | (pitch <= variant.shortLength));
}

void accel::launchStagedRows(Host &h, Gpu &g,
                             const KernelInterface &interface) {
  Int rowsPerBlock =
      h.index(g.variant.capacity) / getWidestPitch(h, interface.kernel);
  Int lanes = (h.index(g.variant.threads) / rowsPerBlock).clamp(1, kWarpSize);
  Int shift = lanes.toI32().ceilLog2();
  Values extras{rowsPerBlock, shift};
  for (const RowArray &matrix : findRowArrays(interface.kernel))
    extras.push_back(isa<OutType>(matrix.array.getType())
                         ? h.index(0)
                         : countElements(h, matrix.array));
  g.launch(h, interface, h(interface.getRows()).ceilDiv(rowsPerBlock), extras,
           [&](Frame &frame) { runRows(g, frame); });
}
