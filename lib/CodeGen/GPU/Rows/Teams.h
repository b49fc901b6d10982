//===- Teams.h - A team of threads runs one stage of a row ------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_ROWS_TEAMS_H
#define ACC_LIB_CODEGEN_GPU_ROWS_TEAMS_H

#include "CodeGen/GPU/GpuVariant.h"

namespace mlir::accel {

/// With this many rows, a warp each fills the device.
inline const Knob kManyRows("many-rows", {16384, 64}, kPositive);

// For rows that lie side by side in memory.
inline const Knob kColumnThreads("column-threads", {256, 64}, kBlockSizes);
inline const Knob kColumnItems("column-items", {32, 4}, kItemCounts);
/// A thread each is best if they are so short.
inline const Knob kShortColumn("short-column", {64, 4}, kAnyCount);

/// Runs the row that has the block's number.
void runRowInBlock(Gpu &g, const Frame &frame);

// Each of the team's threads gets the results.
Values runStage(const Team &team, const Row &row, FoldStageOp stage);
Values runStage(const Team &team, const Row &row, ScanStageOp stage);

/// Fails, having emitted nothing, unless the turns are scans that only add into
/// what the earlier ones wrote. The lanes of a warp keep the carries, so they
/// must share their row, or else take it in one tile.
LogicalResult runTurnsInRegisters(const Team &team, const Row &row,
                                  LoopStageOp loop);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_ROWS_TEAMS_H
