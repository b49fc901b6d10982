//===- AccessPattern.h - How a kernel moves through its arrays --*- C++ -*-===//
//
// Fusion and both planners judge a kernel by this one description: for each of
// its reads and writes, a stride along each axis. It depends on what an offset
// comes to, and not on how the program spelt it.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_ANALYSIS_ACCESSPATTERN_H
#define ACCDIALECT_ANALYSIS_ACCESSPATTERN_H

#include "AccDialect/Analysis/Strides.h"

namespace mlir::accel {

/// The op that splits the first argument of a function into indices, if it has
/// one whose extents the host knows.
DelinearizeOp findSplit(Region &function);

/// A read or a write, and how its offset moves.
struct Access {
  mutable AccessOpInterface op;
  /// From one row of the kernel to the next, and along each of its axes.
  Stride byRow;
  SmallVector<Stride, 2> byAxis;
  /// The function of a shared stage that it is in, if any.
  Region *function = nullptr;
  /// From one position of that stage to the next, and along its last axis.
  Stride byPosition, byInnermost;

  bool isRead() const { return !isa<WriteOp>(op.getOperation()); }
  /// Whether it is made in each row, or at each position of its stage.
  bool isUnconditional() const;
  bool isSameInAllRows() const;
};

/// What an access costs if neighbouring lanes are a stride apart. A read weighs
/// more than a write, as its thread must wait for it.
int64_t weighTraffic(AccessOpInterface access, const Stride &stride);

/// Ops at the top of a kernel whose reads move through memory along another
/// axis than the last, and which depend on nothing but the kernel's index.
struct Transposition {
  DelinearizeOp split;
  unsigned axis = 0;
  SmallVector<Operation *> sources;

  /// The bytes that they give for each row.
  int64_t countBytes() const;
};

class AccessPattern {
public:
  /// The kernel may have several axes, or one that it splits into several.
  explicit AccessPattern(KernelOp kernel);

  KernelOp getKernel() const { return kernel; }
  ArrayRef<Access> getAccesses() const { return accesses; }
  /// Null unless the kernel splits its index.
  DelinearizeOp getSplit() const { return split; }

  /// Whether a value takes nothing but arithmetic on the kernel's index, on
  /// `position` and on values of the host.
  bool isPositional(Value value, Value position = {}) const;

  /// Whether the stages find neighbouring elements in neighbouring rows rather
  /// than at neighbouring positions, as a fold along an outer axis does.
  bool runsAcrossRows() const { return isAcross; }
  /// Whether either way, some access of a stage would jump from line to line.
  bool hasCrossedStages() const;
  /// The bytes that the stages take from memory for each position.
  int64_t countStreamedBytes() const;
  std::optional<Transposition> findTransposition() const;

private:
  void addStage(Region &function);
  int64_t estimateTraffic(Stride (*alongLanes)(const Access &)) const;

  KernelOp kernel;
  DelinearizeOp split;
  SmallVector<Access, 0> accesses;
  bool isAcross = false;
};

/// Where a read is on one axis, as seen from the kernel's own index.
struct Tap {
  int64_t distance = 0;
  /// If it may meet an edge, the op that says what lies beyond.
  NeighbourOp neighbour;
};
/// If a read is at a constant distance from the index on each of its kernel's
/// axes, as those of a stencil are: these distances. The array may have one
/// more axis before those, whose index comes from the host.
std::optional<SmallVector<Tap>> findTaps(ReadOp read);

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_ACCESSPATTERN_H
