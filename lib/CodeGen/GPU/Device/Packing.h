//===- Packing.h - Runs of narrow elements, as words ------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_DEVICE_PACKING_H
#define ACC_LIB_CODEGEN_GPU_DEVICE_PACKING_H

#include "Gpu.h"

namespace mlir::accel {

/// How a run of adjacent elements waits in registers. Narrow ones stay in the
/// words that they came in, and any others are themselves.
class Packing {
public:
  Packing(Gpu &g, Type element, int count);

  bool isPacked() const { return perWord > 1; }
  /// How many values a run is.
  int size() const { return count / perWord; }

  /// The address has the alignment of the run, or only that of an element.
  Values loadAligned(Value address) const;
  Values loadMisaligned(Value address) const;

  Values pack(ValueRange elements) const;
  Values unpack(ValueRange run) const;

private:
  Gpu &g;
  Type element;
  int count, bytes, perWord;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_DEVICE_PACKING_H
