//===- Lines.h - Runs of items along the last axis --------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_DEVICE_LINES_H
#define ACC_LIB_CODEGEN_GPU_DEVICE_LINES_H

#include "Batch.h"

#include "AccDialect/Analysis/Strides.h"

namespace mlir::accel {

/// What a function of a position does along a line: the positions whose indices
/// differ in the last alone.
class Lines {
public:
  /// Nothing, unless some access is cheaper for a run than for each of its
  /// items.
  static std::optional<Lines> find(Block &function);

  /// Whether a read needs one element for a line, or its elements in order.
  bool isInOrder(ReadOp read) const;
  bool isInvariant(Operation *op) const { return strides.isInvariant(op); }
  /// Whether `op` is an update that stores a line in order.
  bool isLineStore(Operation *op) const;
  /// The length of a line, or null if all positions are one.
  Value getLength() const {
    return split ? split.getExtents().back() : Value();
  }
  /// From this many times a thread's items, few warps meet the end of a line.
  static constexpr int kLongLineItems = 2 * kWarpSize;

  /// Whether each of a thread's runs lies in one line, and it pays to use that.
  Int holdRuns(Gpu &g, const Batch &batch, const IRMapping &scope) const;

  using Items = MutableArrayRef<IRMapping>;
  /// Emits ops for the items of such runs. `isPlain` says that an op may run
  /// for items that do not exist, and `byItem` emits one that gains nothing.
  void compute(Gpu &g, const Batch &batch, Value mayWrite,
               ArrayRef<Operation *> ops, Items items,
               function_ref<bool(Operation *)> isPlain,
               function_ref<void(Operation &)> byItem) const;

private:
  class Runs;
  Lines(Block &function, DelinearizeOp split);

  bool isStream(Operation *op) const;
  /// Whether `op` holds streams, and most runs take it as a whole.
  bool isBranch(Operation *op) const;
  bool changesRarely(Value condition, int depth = 0) const;

  /// Null if all positions are one line.
  mutable DelinearizeOp split;
  Strides strides;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_DEVICE_LINES_H
