//===- Skeletons.h - The ways to run a kernel on a GPU ----------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_SKELETONS_H
#define ACC_LIB_CODEGEN_GPU_SKELETONS_H

#include "CodeGen/GPU/Device/Team.h"

namespace mlir::accel {

// A team runs one stage of a row. Each of its threads gets the results.
Values runStage(const Team &team, const Row &row, MapStageOp stage);
Values runStage(const Team &team, const Row &row, FoldStageOp stage);
Values runStage(const Team &team, const Row &row, ScanStageOp stage);

/// Fails, having emitted nothing, unless the turns are scans that only add into
/// what the earlier ones wrote.
LogicalResult runTurnsInRegisters(const Team &team, const Row &row,
                                  LoopStageOp loop);

// Each emits one variant of a kernel, and its launch.
void launchThreadPerRow(Host &h, Gpu &g, const KernelInterface &interface);
void launchTransposing(Host &h, Gpu &g, const KernelInterface &interface);
void launchWindow(Host &h, Gpu &g, const KernelInterface &interface);
void launchTablePerBlock(Host &h, Gpu &g, const KernelInterface &interface);
void launchStagedRows(Host &h, Gpu &g, const KernelInterface &interface);
void launchStagedColumns(Host &h, Gpu &g, const KernelInterface &interface);
void launchStagedTiles(Host &h, Gpu &g, const KernelInterface &interface);
void launchLanesPerRow(Host &h, Gpu &g, const KernelInterface &interface,
                       Int longestStage);
void launchBlockPerRow(Host &h, Gpu &g, const KernelInterface &interface);
void launchBlocksPerRow(Host &h, Gpu &g, const KernelInterface &interface,
                        FoldStageOp stage);
void launchBlocksPerRow(Host &h, Gpu &g, const KernelInterface &interface,
                        ScanStageOp stage);
void launchBundles(Host &h, Gpu &g, const KernelInterface &interface);
void launchMergePath(Host &h, Gpu &g, const KernelInterface &interface);

// Each says whether its skeleton suits the extents and the device.
Int suitsTransposing(Host &h, const KernelInterface &interface,
                     const Variant &variant);
Int suitsTable(Host &h, const KernelInterface &interface,
               const Variant &variant);
Int suitsStagedTiles(Host &h, const KernelInterface &interface,
                     const Variant &variant, Int longestStage);
Int suitsBundles(Host &h, const KernelInterface &interface,
                 const Variant &variant, Int longestStage);
Int suitsStaging(Host &h, const KernelInterface &interface,
                 const Variant &variant, Int longestStage);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_SKELETONS_H
