//===- ScanConsumers.h - Kernels that read what a scan writes ---*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_SCANCONSUMERS_H
#define ACC_LIB_TRANSFORMS_FUSION_SCANCONSUMERS_H

#include "Kernels.h"

namespace mlir::accel {

/// If a scan's only use is a fold across its rows, adds a kernel that scans
/// those rows in turn and accumulates them, and never stores the scan.
void accumulateAcrossRows(KernelOp kernel, const TargetInfo &target);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_SCANCONSUMERS_H
