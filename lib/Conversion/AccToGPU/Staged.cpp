//===- Staged.cpp - Short or uneven rows, in shared memory ----------------===//
//
// Lanes that take their own rows from memory waste most of each access if the
// rows are short, and cannot use wide ones if rows start at odd addresses. But
// the rows of a block are one range of each matrix. So the block copies these
// ranges to shared memory in 16-byte pieces, runs its rows there, and copies
// back what they wrote. A copy has the alignment of its original.
//
// A row has as many lanes as keep the block busy. Each loops over a chunk of an
// odd length, which puts the lanes on different banks. A scan goes over its
// chunk twice: for the total, and then from the total before it.
//
//===----------------------------------------------------------------------===//

#include "Skeletons.h"

#include "../Common/Patterns.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int kPieceBytes = 16;

namespace {
/// A block's rows of one matrix.
class Copy {
public:
  Copy(Gpu &g, const RowArray &matrix, Int firstRow, Int rows, Frame &frame);

  void load() const { move(original, copy); }
  void store() const { move(copy, original); }

  bool isWritten;

private:
  void move(Value from, Value to) const;

  Gpu *g;
  int64_t size;
  Value original, copy;
  Int bytes;
};
} // namespace

/// Also makes the kernel's accesses go to the copy.
Copy::Copy(Gpu &g, const RowArray &matrix, Int firstRow, Int rows, Frame &frame)
    : isWritten(isa<OutType>(matrix.array.getType())), g(&g),
      size(getStorageSize(matrix.element)) {
  Int rowBytes = g(frame.lookup(matrix.pitch)) * size;
  Int skipped = firstRow * rowBytes;
  bytes = (rows * rowBytes).toI32();
  original = g.advanceBytes(g.getPointer(frame.lookup(matrix.array)), skipped);
  Value room = g.allocateShared(
      g.getI8Type(), (g.variant.maxLength.value_or(0) * size) + kPieceBytes);
  copy = g.advanceBytes(room, g.getAddress(original) % kPieceBytes);
  frame.scope.map(matrix.array, g.view(g.advanceBytes(copy, skipped * -1),
                                       matrix.array.getType()));
}

void Copy::move(Value from, Value to) const {
  const Variant &variant = g->variant;
  Type word = g->getI32Type();
  Int thread = g->getThread();
  Int head = ((g->getAddress(original).toI32() * -1) % kPieceBytes).min(bytes);
  Int tail = bytes - (bytes - head) % kPieceBytes;

  SmallVector<std::pair<Int, Values>> pieces;
  for (int64_t first = 0; first < variant.maxLength.value_or(0) * size;
       first += int64_t{variant.threads} * kPieceBytes) {
    Int place = thread * kPieceBytes + head + first;
    auto loadPiece = [&] {
      return g->loadVector(word, kPieceBytes / 4, g->advanceBytes(from, place));
    };
    Values blank(kPieceBytes / 4, g->i32(0));
    pieces.emplace_back(place, g->choose(place < tail, loadPiece, blank));
  }

  // A lane for each element before the first piece, and after the last.
  Int isHead = thread < kPieceBytes;
  Int start = isHead.select(g->i32(0), tail);
  Int place = (thread % kPieceBytes) * size + start;
  Int isLoose = place < isHead.select(head, bytes);
  g->when(isLoose & (thread < 2 * kPieceBytes), [&] {
    Value element =
        g->load(g->getIntegerType(8 * size), g->advanceBytes(from, place));
    g->store(element, g->advanceBytes(to, place));
  });
  for (const std::pair<Int, Values> &piece : pieces)
    g->when(piece.first < tail, [&] {
      g->storeVector(piece.second, g->advanceBytes(to, piece.first));
    });
}

static Values runChunks(const Team &team, const Row &row, Operation *stage) {
  Gpu &g = team.g;
  Int length = row.getLength(stage).toI32();
  Int chunk = ((length + team.lanes.count - 1) >>
               team.lanes.count.countTrailingZeros()) |
              1;
  Int first = (team.lanes.number * chunk).min(length);
  Int last = g(team.hasOwnRow).select((first + chunk).min(length), first);
  Int begin = first.toIndex();
  Int end = last.toIndex();
  if (isa<MapStageOp>(stage)) {
    g.loop(begin, end, 1, [&](Int position) {
      g.apply(stage->getRegion(0), position, row.scope);
    });
    return {};
  }

  Combiner combiner(g, stage->getRegion(1), row.scope);
  auto run = [&](const Partial &carry, bool writes) {
    return runRange(g, stage, row.scope, begin, end, carry, writes).total;
  };
  Int busy = g(team.hasOwnRow).select(length.ceilDiv(chunk), 0);
  Partial nothing = combiner.getNothing();
  Partial carry = row.getInit(stage);
  if (isa<FoldStageOp>(stage)) {
    Values own = run(nothing, /*writes=*/true).fields;
    return combiner.merge(carry, team.foldLanes(combiner, own, busy)).fields;
  }

  auto findCarry = [&] {
    Values own = run(nothing, /*writes=*/false).fields;
    Values upTo = team.scanLanes(combiner, own, busy);
    Int hasEarlier = (team.lanes.number - 1).below((busy - 1).max(0));
    return combiner.merge(carry, {hasEarlier, g.shuffleUp(upTo, g.i32(1))})
        .pack();
  };
  carry =
      Partial::unpack(g.choose(team.lanes.count > 1, findCarry, carry.pack()));
  Values total = run(carry, /*writes=*/true).fields;
  total.resize(stage->getNumResults());
  return team.readLane(total, (busy - 1).max(0));
}

static void runRows(Gpu &g, Frame &frame) {
  Int rowsPerBlock = g(frame.extras[0]);
  Int shift = g(frame.extras[1]);
  Int firstRow = g.getBlockNumber() * rowsPerBlock;
  Int rows = rowsPerBlock.min(frame.rows - firstRow);
  SmallVector<Copy, 2> copies;
  for (const RowArray &matrix : findRowArrays(frame.kernel))
    copies.emplace_back(g, matrix, firstRow, rows, frame);
  for (const Copy &copy : copies)
    if (!copy.isWritten)
      copy.load();
  g.barrier();

  // A team that is left over repeats the scalar code of its warp's first.
  Int warpsFirst = (g.getWarp() * kWarpSize) >> shift;
  Int step = g.i32(g.variant.threads) >> shift;
  g.loop(warpsFirst, rows.toI32(), step, [&](Int first) {
    Int own = first + (g.getLane() >> shift);
    Int exists = own < rows.toI32();
    Team team = Team::ofLanes(g, g.i32(1) << shift, exists);
    Row row(g, frame, firstRow + exists.select(own, first).toIndex());
    while (Operation *stage = row.advance(team.isLeader())) {
      Values results = runChunks(team, row, stage);
      if (!stage->use_empty())
        row.setResults(stage,
                       g.shuffle(results, exists.select(g.getLane(), 0)));
    }
  });

  g.barrier();
  for (const Copy &copy : copies)
    if (copy.isWritten)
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
  return fits & (isUneven | (pitch <= even));
}

void accel::launchStagedRows(Host &h, Gpu &g,
                             const KernelInterface &interface) {
  Int rowsPerBlock = h.index(g.variant.maxLength.value_or(0)) /
                     getWidestPitch(h, interface.kernel);
  Int lanes = (h.index(g.variant.threads) / rowsPerBlock).clamp(1, kWarpSize);
  Int shift = lanes.toI32().ceilLog2();
  g.launch(h, interface, h(interface.getRows()).ceilDiv(rowsPerBlock),
           {rowsPerBlock, shift}, [&](Frame &frame) { runRows(g, frame); });
}
