//===- Planner.h - The parts of the GPU's planner ---------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_PLANNER_H
#define ACC_LIB_CODEGEN_GPU_PLANNER_H

#include "AccDialect/CodeGen/Plan.h"

namespace mlir::accel {

inline constexpr int64_t kWordBytes = 4;
inline constexpr int64_t kVectorBytes = 16;

/// What the code at one position of a loop does, which sizes a thread's share.
struct Profile {
  /// The sizes of the elements that are accessed in order.
  int64_t narrowest = kVectorBytes, widest = 0;
  bool hasScatteredReads = false;
  /// Whether anything is read just once, and so not from the cache.
  bool streamsMemory = false;
  int64_t work = 1;
  /// The bytes of registers that an element occupies while it waits.
  int64_t heldBytes = 0;
  bool hasScan = false;
  /// Whether the lanes meet after each run, which long runs make rare.
  bool keepsOrder = false;

  void addAccesses(Block &block);
  void addStage(Operation *stage);
  /// `items` is for elements of one word and little work.
  Variant fit(Strategy strategy, int threads, int items,
              const Tuning &tuning) const;
};

/// The bytes of registers that the elements among some types take.
int64_t countHeldBytes(TypeRange types);
/// The work of each use of an operator, besides its instructions.
int64_t estimateBranching(Region &combiner);
/// The most items of `bytes` each, given how many of one word there could be.
int fitItems(int items, int64_t bytes, int64_t work, const Tuning &tuning);

// Each lists the variants for one kind of kernel, the most special first.
SmallVector<Variant> planMap(KernelOp kernel, const Tuning &tuning);
SmallVector<Variant> planWindows(KernelOp op, const Tuning &tuning);
Variant planSegments(SegmentsOp op, const Tuning &tuning);
SmallVector<Variant> planStages(KernelOp kernel, ArrayRef<Operation *> stages,
                                const Tuning &tuning);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_PLANNER_H
