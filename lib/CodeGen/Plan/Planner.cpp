//===- Planner.cpp - Collects the variants of one kernel ------------------===//

#include "Planner.h"

using namespace mlir;
using namespace mlir::accel;

Planner::Planner(KernelOp kernel, const TargetInfo &target,
                 const Tuning &tuning)
    : ArrayEmitter(kernel), kernel(kernel), target(target), tuning(tuning),
      pattern(kernel), stages(getSharedStages(kernel)),
      splittable(getSplittableStage(kernel)),
      rows(product(kernel.getExtents())),
      longest(getLongestStage(*this, kernel)) {}

void Planner::run() {
  const BackEnd &backEnd = BackEnd::get(target);
  for (const Skeleton *skeleton : backEnd.skeletons) {
    current = skeleton;
    if (!isComplete)
      skeleton->match(*this);
  }
  if (backEnd.refine)
    backEnd.refine(*this);
}

Int Planner::hasShortRows(int64_t limit) {
  if (matchPattern(rows, m_One()) && !matchPattern(longest, m_Constant()))
    return boolean(false);
  return longest <= limit;
}

Int Planner::hasSharedBytes(int64_t bytes) {
  if (bytes <= TargetInfo::kPortableSharedBytes)
    return boolean(true);
  return query(DeviceLimit::SharedBytes) >= bytes;
}

Value Planner::getArray(Value accessed) {
  for (auto [out, array] :
       llvm::zip(kernel.getOuts(), kernel.getDestinations()))
    if (out == accessed)
      return array;
  return accessed;
}

Values Planner::getUpdatedLengths() {
  return llvm::map_to_vector(kernel.getOps<UpdateOp>(), [&](UpdateOp op) {
    return Value(product(getExtents(getArray(op.getOuts()[0]))));
  });
}
