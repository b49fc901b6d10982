//===- Lines.h - Runs of items along one axis -------------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_DEVICE_LINES_H
#define ACC_LIB_CODEGEN_GPU_DEVICE_LINES_H

#include "Batch.h"

#include "AccDialect/Analysis/AccessPattern.h"

namespace mlir::accel {

/// What a function of a position does along a line: the positions whose indices
/// differ on one axis alone.
class Lines {
public:
  /// Without a split, all positions are one line.
  Lines(Block &function, DelinearizeOp split, unsigned axis);
  /// Those along the last axis, if some access is cheaper for a run than for
  /// each of its items.
  static std::optional<Lines> find(Block &function);

  bool isInvariant(Operation *op) const { return strides.isInvariant(op); }
  /// Whether `op` reads a line in order.
  bool isStream(Operation *op) const;
  /// Whether it stores one in order.
  bool isLineStore(Operation *op) const;
  /// The length of a line, or null if all positions are one.
  Value getLength() const { return split ? split.getExtents()[axis] : Value(); }

  /// Whether lines of a length hold whole runs, or else few warps meet an end.
  static Int suit(Int length, const Tiling &tiling);
  /// Whether each of a thread's runs lies in one line, and it pays to use that.
  Int holdRuns(Gpu &g, const Batch &batch, const IRMapping &scope) const;

  using Items = MutableArrayRef<IRMapping>;
  /// Emits ops for the items of such runs, of which each has a condition for
  /// its stores. `isPlain` says that an op may run for items that do not exist,
  /// and `byItem` emits one that gains nothing.
  void compute(Gpu &g, ValueRange mayWrite, ArrayRef<Operation *> ops,
               Items items, function_ref<bool(Operation *)> isPlain,
               function_ref<void(Operation &)> byItem) const;

private:
  class Runs;

  /// Whether `op` steps from the line's index, within the line.
  bool isAlongLine(Operation *op) const;
  /// Where a read is in a line of its array, as seen from the line's index.
  std::optional<Tap> findTap(Operation *op) const;
  /// Whether `op` holds streams, and most runs take it as a whole.
  bool isBranch(Operation *op) const;
  bool changesRarely(Value condition, int depth = 0) const;

  mutable DelinearizeOp split;
  unsigned axis;
  Value index;
  Strides strides;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_DEVICE_LINES_H
