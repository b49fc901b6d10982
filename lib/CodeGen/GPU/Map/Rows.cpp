//===- Rows.cpp - Kernels whose rows need no other block ------------------===//
//
// With a thread for each row, the kernel's body is one function of the row
// number, and a block takes one tile of rows. This is the map skeleton.
//
// With a team for each row, all of its threads run the scalar code between the
// stages, so that each has every value, and share the stages themselves.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Skeletons.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

void accel::launchThreadPerRow(Host &h, Gpu &g,
                               const KernelInterface &interface) {
  const Variant &variant = g.variant;
  Int blocks = h(interface.getRows()).ceilDiv(variant.getTileSize());
  g.launch(h, interface, blocks, {}, [&](Frame &frame) {
    Lanes block{g.getThread(), g.i32(variant.threads), variant.runs,
                variant.width};
    Batch batch(g, block, g.getBlockNumber() * variant.getTileSize(),
                frame.rows);
    batch.apply(frame.kernel.getBody(), frame.scope, g.boolean(true));
  });
}

Values accel::runStage(const Team &team, const Row &row, MapStageOp stage) {
  Gpu &g = team.g;
  Int length = row.getLength(stage);
  Int begin = team.getStretchOffset();
  g.loop(begin, length, team.getTileSize(), [&](Int position) {
    Batch(g, team.lanes, position, length)
        .apply(stage.getBody(), row.scope, team.hasOwnRow);
  });
  return {};
}

static void runRow(const Team &team, Row row) {
  Gpu &g = team.g;
  while (Operation *stage = row.advance(team.isLeader())) {
    llvm::TypeSwitch<Operation *>(stage)
        .Case<MapStageOp, FoldStageOp, ScanStageOp>(
            [&](auto each) { row.setResults(each, runStage(team, row, each)); })
        .Case([&](LoopStageOp loop) {
          if (succeeded(runTurnsInRegisters(team, row, loop)))
            return;
          g.loop(g.index(0), row.getLength(loop), 1, [&](Int turn) {
            runRow(team, Row(g, loop.getBody(), row.scope, turn));
          });
        });
    // The next stage may use shared memory again.
    if (g.variant.strategy == Strategy::BlockPerRow)
      g.barrier();
  }
}

void accel::launchLanesPerRow(Host &h, Gpu &g, const KernelInterface &interface,
                              Int longestStage) {
  // A row gets the fewest lanes, 2^shift, that take it in one stretch.
  Int needed = longestStage.ceilDiv(g.variant.getItems()).clamp(1, kWarpSize);
  if (g.variant.strategy != Strategy::LanesPerRow)
    needed =
        h.index(g.variant.strategy == Strategy::WarpPerRow ? kWarpSize : 1);
  Int shift = needed.toI32().ceilLog2();
  Int threads = h(interface.getRows()) << shift.toIndex();

  std::optional<int64_t> known = getConstantIntValue(Value(shift));
  g.launch(h, interface, threads.ceilDiv(g.variant.threads), shift,
           [&](Frame &frame) {
             Int shift = known ? g.i32(*known) : g(frame.extras[0]);
             Int first = g.getBlockNumber() * g.variant.threads;
             Int thread = first + g.getThread().toIndex();
             Int row =
                 known == llvm::Log2_32(kWarpSize)
                     ? (first + (g.getWarp() * kWarpSize).toIndex()) / kWarpSize
                     : thread >> shift.toIndex();
             Int lanes = g.i32(1) << shift;
             Team team = Team::ofLanes(g, lanes, row < frame.rows);
             runRow(team, Row(g, frame, row.min(frame.rows - 1)));
           });
}

void accel::launchBlockPerRow(Host &h, Gpu &g,
                              const KernelInterface &interface) {
  g.launch(h, interface, interface.getRows(), {}, [&](Frame &frame) {
    Team team = Team::ofBlock(g);
    runRow(team, Row(g, frame, g.getBlockNumber()));
  });
}
