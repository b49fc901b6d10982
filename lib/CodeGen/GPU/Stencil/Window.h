//===- Window.h - Stencils in registers -------------------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_STENCIL_WINDOW_H
#define ACC_LIB_CODEGEN_GPU_STENCIL_WINDOW_H

#include "CodeGen/GPU/Device/Gpu.h"

#include "AccDialect/Analysis/Shifts.h"

namespace mlir::accel {

/// A warp's box on one axis, in `i32`. An axis that a kernel lacks has
/// extent 1.
struct Axis {
  Int extent;
  /// The cells that the warp writes.
  Int begin, end;
  int64_t halo = 0, neighbours = 0;
  /// Whether the box is known to be clear of its edges.
  bool isClear = false;
};

/// The first, the middle and the last axis.
using Axes = std::array<Axis, kMaxShiftedRank>;

/// Which of the three axes one of the kernel's is.
inline size_t getRole(size_t axis, size_t rank) {
  return axis + 1 == rank ? kMaxShiftedRank - 1 : axis;
}

/// Emits a warp's pass through its box, `steps` planes at a time. Unless the
/// array `isSmall`, it asks the cache for the next ones.
void runWindow(Gpu &g, const Frame &frame, const ShiftedKernel &kernel,
               const Axes &axes, int steps, bool isSmall);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_STENCIL_WINDOW_H
