//===- Profile.h - How many elements a thread can take ----------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_PROFILE_H
#define ACC_LIB_CODEGEN_GPU_PROFILE_H

#include "CodeGen/GPU/Device/Gpu.h"

namespace mlir::accel {

inline constexpr int64_t kWordBytes = 4;
inline constexpr int64_t kVectorBytes = 16;

/// The most instructions that unrolling may give a thread.
inline const Knob kUnrollBudget("unroll-budget", {2048, 1024}, {1, 1 << 16});
/// Elements of 4 bytes in flight for each thread, in a kernel without stages.
inline const Knob kMapItems("map-items", {4, 4}, kItemCounts);

/// What the code at one position of a loop does, which sizes a thread's share.
class Profile {
public:
  /// That of a kernel's shared stages, or else of its body.
  explicit Profile(const Planner &p);
  Profile(const Planner &p, Region &function);

  /// `items` is for elements of one word and little work.
  Tiling fit(int threads, int items) const;

  /// The sizes of the elements that are accessed in order.
  int64_t narrowest = kVectorBytes, widest = 0;
  bool hasScatteredReads = false;
  /// If memory is streamed only line by line, the length of those.
  Value lineLength;
  /// Whether anything is read just once, and so not from the cache.
  bool streamsMemory = false;
  int64_t work = 1;
  /// The bytes of registers that an element occupies while it waits.
  int64_t heldBytes = 0;
  bool hasScan = false;
  /// Whether the lanes meet after each run, which long runs make rare.
  bool keepsOrder = false;

private:
  void addAccesses(Block &block);
  void addStage(Operation *stage);

  int unrollBudget;
};

/// Whether a kernel's updates are atomic instructions on long lines, in order.
/// The lanes of a warp then seldom meet, and the cache takes a line at once.
Int updatesWholeLines(Planner &p);

/// The bytes of registers that the elements among some types take.
int64_t countHeldBytes(TypeRange types);
/// The work of each use of an operator, besides its instructions.
int64_t estimateBranching(Region &combiner);
/// The most items of `bytes` each, given how many of one word there could be.
int fitItems(int items, int64_t bytes, int64_t work, const Tuning &tuning);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_PROFILE_H
