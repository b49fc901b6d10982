//===- Cost.h - The cost model of fusion ------------------------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_COST_H
#define ACC_LIB_TRANSFORMS_FUSION_COST_H

#include "AccDialect/Target/TargetInfo.h"

namespace mlir::accel {

/// How often an element is taken to be read, if that is not known.
inline constexpr int64_t kAssumedReuse = 8;
/// The most arrays that merging may make a kernel write, and the most bytes of
/// a merged fold's tuple. Beyond them, registers would spill.
inline constexpr size_t kMaxMergedResults = 16;
inline constexpr int64_t kMaxMergedTuple = 96;
/// The most work that is repeated for an element, so as not to store pairs.
inline constexpr int64_t kMostPairWork = 512;
/// The ops that fuse into one kernel before a chain of them is cut. Compilers
/// take more than linear time for one loop, and by now memory is not the limit.
inline constexpr size_t kMaxFusedOps = 1024;

/// What one element of a delayed array takes, with all that is delayed behind
/// it.
struct Cost {
  int64_t bytes = 0;
  int64_t work = 0;
  /// If it only rearranges one array: the part of that work which finds an
  /// element, and which neighbouring reads share.
  int64_t indexWork = 0;
  /// Whether it is a fold, or a function of one fold's element.
  bool carriesFold = false;
  /// Whether several of its elements use one result of a fold.
  bool spreadsFold = false;
  /// Whether several of them use one element of any array.
  bool rereads = false;
};

/// How a delayed array is read, for each of its elements.
struct Demand {
  int64_t evaluations = 0;
  /// How many of those would miss the cache.
  int64_t passes = 0;
  /// How many are not beside another, as the taps of a stencil are.
  int64_t places = 0;
  /// Whether all of them go into folds.
  bool isFolded = true;
};

/// Time is counted in instructions.
class CostModel {
public:
  explicit CostModel(const TargetInfo &target) : target(target) {}

  /// Takes each delayed array after those that it reads.
  void add(DelayOp op);
  Cost get(DelayOp op) const { return costs.lookup(op); }

  /// Whether computing an array wherever it is read beats storing it.
  bool favoursRecomputing(DelayOp op, const Demand &demand) const;

private:
  TargetInfo target;
  DenseMap<Operation *, Cost> costs;
};

/// Whether the place that a read is made at may depend on data.
bool isGather(ReadOp read);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_COST_H
