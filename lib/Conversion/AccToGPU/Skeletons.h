//===- Skeletons.h - The ways to run a kernel on a GPU ----------*- C++ -*-===//

#ifndef ACC_LIB_CONVERSION_ACCTOGPU_SKELETONS_H
#define ACC_LIB_CONVERSION_ACCTOGPU_SKELETONS_H

#include "Team.h"

namespace mlir::accel {

// A team runs one stage of a row. Each of its threads gets the results.
Values runStage(const Team &team, const Row &row, MapStageOp stage);
Values runStage(const Team &team, const Row &row, FoldStageOp stage);
Values runStage(const Team &team, const Row &row, ScanStageOp stage);

// Each emits one variant of a kernel, and its launch.
void launchThreadPerRow(Host &h, Gpu &g, const KernelInterface &interface);
void launchLanesPerRow(Host &h, Gpu &g, const KernelInterface &interface,
                       Int longestStage);
void launchTablePerBlock(Host &h, Gpu &g, const KernelInterface &interface);
void launchThreadsPerColumn(Host &h, Gpu &g, const KernelInterface &interface,
                            FoldStageOp stage);
void launchBlockPerRow(Host &h, Gpu &g, const KernelInterface &interface);
void launchBlocksPerRow(Host &h, Gpu &g, const KernelInterface &interface,
                        FoldStageOp stage);
void launchBlocksPerRow(Host &h, Gpu &g, const KernelInterface &interface,
                        ScanStageOp stage);

} // namespace mlir::accel

#endif // ACC_LIB_CONVERSION_ACCTOGPU_SKELETONS_H
