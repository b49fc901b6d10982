//===- Planner.h - Collects the variants of one kernel ----------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_PLAN_PLANNER_H
#define ACC_LIB_CODEGEN_PLAN_PLANNER_H

#include "Skeleton.h"
#include "Tuning.h"

#include "AccDialect/Analysis/AccessPattern.h"
#include "AccDialect/Analysis/Sharing.h"
#include "AccDialect/IR/ArrayEmitter.h"

namespace mlir::accel {

/// What a skeleton sees of a kernel. It emits conditions on the host, ahead of
/// the kernel, and leaves the kernel as it is.
class Planner : public ArrayEmitter {
public:
  Planner(KernelOp kernel, const TargetInfo &target, const Tuning &tuning);

  /// Asks the target's skeletons in order, until one suits any extents.
  void run();

  /// The host will take the first variant whose condition holds.
  template <std::derived_from<Variant> Class>
  void offer(const Class &variant, Int suits) {
    if (!isComplete && !matchPattern(suits, m_Zero()))
      offers.push_back({current, std::make_unique<Class>(variant), suits});
  }
  /// Offers a variant that suits any extents, and so is the last.
  void offer(const std::derived_from<Variant> auto &variant) {
    offer(variant, boolean(true));
    isComplete = true;
  }

  /// Whether no shared stage has more than `limit` positions. A single row of
  /// unknown length is taken to be long, as it is not worth a variant for short
  /// ones.
  Int hasShortRows(int64_t limit);
  Int query(DeviceLimit limit) {
    return {*this, QueryOp::create(*this, limit)};
  }
  /// Whether the device gives a block so much shared memory.
  Int hasSharedBytes(int64_t bytes);
  /// The array behind one that the kernel reads, or behind a handle of its.
  Value getArray(Value accessed);
  /// For each update in the kernel's body, the elements of its destinations.
  Values getUpdatedLengths();

  KernelOp kernel;
  const TargetInfo &target;
  const Tuning &tuning;
  AccessPattern pattern;
  SmallVector<Operation *> stages;
  /// The only shared stage, if there is just one and it is a fold or a scan.
  Operation *splittable;
  /// The number of rows, and the length of the longest shared stage.
  Int rows, longest;

  struct Offer {
    const Skeleton *skeleton;
    std::unique_ptr<Variant> variant;
    Int suits;
  };
  std::vector<Offer> offers;

private:
  const Skeleton *current = nullptr;
  bool isComplete = false;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_PLAN_PLANNER_H
