//===- AccessPattern.cpp - How a kernel moves through its arrays ----------===//

#include "AccDialect/Analysis/AccessPattern.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Bounds.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Analysis/Sharing.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

DelinearizeOp accel::findSplit(Region &function) {
  for (auto split : function.getOps<DelinearizeOp>())
    if (split.getOffset() == function.getArgument(0) &&
        split.getNumResults() > 1 &&
        llvm::all_of(split.getExtents(), [&](Value extent) {
          // The function may be a skeleton's copy, which stands in no kernel.
          auto kernel = function.getParentOfType<KernelOp>();
          return kernel ? isFromHost(extent, kernel)
                        : extent.getParentRegion() != &function;
        }))
      return split;
  return nullptr;
}

bool Access::isUnconditional() const {
  return function ? op->getParentRegion() == function
                  : isa<KernelOp>(op->getParentOp());
}

bool Access::isSameInAllRows() const {
  return llvm::all_of(byAxis, std::mem_fn(&Stride::isZero));
}

int64_t accel::weighTraffic(AccessOpInterface access, const Stride &stride) {
  return std::max<int64_t>(stride.estimateTraffic(), 1) *
         (isa<WriteOp>(access.getOperation()) ? 1 : 2);
}

int64_t Transposition::countBytes() const {
  int64_t bytes = 0;
  for (Operation *source : sources)
    bytes += getStorageSize(source->getResultTypes());
  return bytes;
}

AccessPattern::AccessPattern(KernelOp kernel) : kernel(kernel) {
  kernel.walk([&](AccessOpInterface op) { accesses.push_back({op}); });

  Block &body = kernel.getBody().front();
  Values indices(kernel.getIndices());
  if (indices.size() > 1) {
    llvm::erase_if(indices, [](Value index) {
      return isOneInteger(getAxisExtent(index));
    });
  } else if (!indices.empty()) {
    Strides strides(body);
    for (Access &access : accesses)
      access.byRow = strides[access.op.getOffset()];
    split = findSplit(kernel.getBody());
  }
  for (Value index : split ? Values(split.getIndices()) : indices) {
    Strides strides(body, index);
    for (Access &access : accesses)
      access.byAxis.push_back(strides[access.op.getOffset()]);
  }

  for (Operation *stage : getSharedStages(kernel))
    for (Region &function : stage->getRegions())
      if (!isCombiner(&function))
        addStage(function);
  auto alongRows = [](const Access &each) { return each.byAxis.back(); };
  auto alongStage = [](const Access &each) { return each.byInnermost; };
  isAcross = estimateTraffic(alongRows) < estimateTraffic(alongStage);
}

void AccessPattern::addStage(Region &function) {
  Strides byPosition(function.front());
  DelinearizeOp inner = findSplit(function);
  Strides byInnermost =
      inner ? Strides(function.front(), inner.getIndices().back()) : byPosition;
  for (Access &access : accesses) {
    if (!function.isAncestor(access.op->getParentRegion()))
      continue;
    access.function = &function;
    access.byPosition = byPosition[access.op.getOffset()];
    access.byInnermost = byInnermost[access.op.getOffset()];
  }
}

/// What is the same in all rows, or all along one, is in the cache either way.
static bool movesMemory(const Access &access) {
  return !access.isSameInAllRows() && !access.byPosition.isZero();
}

int64_t
AccessPattern::estimateTraffic(Stride (*alongLanes)(const Access &)) const {
  int64_t traffic = 0;
  for (const Access &access : accesses)
    if (movesMemory(access))
      traffic += weighTraffic(access.op, alongLanes(access));
  return traffic;
}

bool AccessPattern::hasCrossedStages() const {
  return llvm::any_of(accesses, [&](const Access &access) {
    return movesMemory(access) &&
           !(isAcross ? access.byAxis.back() : access.byInnermost)
                .factors.empty();
  });
}

int64_t AccessPattern::countStreamedBytes() const {
  SmallPtrSet<Value, 4> arrays;
  int64_t bytes = 0;
  for (const Access &access : accesses)
    if (access.isRead() && movesMemory(access) &&
        arrays.insert(access.op.getArray()).second)
      bytes += getStorageSize(access.op.getElementType());
  return bytes;
}

bool AccessPattern::isPositional(Value value, Value position) const {
  constexpr size_t kMostValues = 64;
  SetVector<Value> needed;
  needed.insert(value);
  for (size_t next = 0; next < needed.size(); ++next) {
    Value each = needed[next];
    Operation *op = each.getDefiningOp();
    if (each == position || isFromHost(each, kernel) ||
        llvm::is_contained(KernelOp(kernel).getIndices(), each))
      continue;
    if (!op || op->getNumRegions() > 0 || next > kMostValues ||
        !(isSafeToSpeculate(op) || isa<DelinearizeOp, NeighbourOp>(op)))
      return false;
    needed.insert_range(op->getOperands());
  }
  return true;
}

/// A branch counts as a whole, so that each part of a concatenation may be
/// transposed.
std::optional<Transposition> AccessPattern::findTransposition() const {
  if (!split || holds<UpdateOp>(kernel) || !getSharedStages(kernel).empty())
    return std::nullopt;
  auto isSource = [&](Operation *op) {
    return isa<ReadOp, scf::IfOp>(op) && !writesArrays(op) &&
           llvm::all_of(getInputs(op),
                        [&](Value each) { return isPositional(each); });
  };

  Transposition best{split};
  int64_t mostSaved = 0;
  for (unsigned axis : llvm::seq(split->getNumResults() - 1)) {
    llvm::MapVector<Operation *, int64_t> savings;
    for (const Access &access : accesses)
      if (int64_t traffic = access.byAxis[axis].estimateTraffic(); traffic > 0)
        savings[split->getBlock()->findAncestorOpInBlock(*access.op)] +=
            access.byAxis.back().estimateTraffic() - traffic;
    savings.remove_if([&](const auto &entry) {
      return entry.second <= 0 || !isSource(entry.first);
    });
    if (int64_t saved = llvm::sum_of(savings.values()); saved > mostSaved) {
      mostSaved = saved;
      best = {split, axis, llvm::to_vector(savings.keys())};
    }
  }
  return mostSaved > 0 ? std::optional(best) : std::nullopt;
}

std::optional<SmallVector<Tap>> accel::findTaps(ReadOp read) {
  auto kernel = read->getParentOfType<KernelOp>();
  Values indices = getIndices(read.getOffset());
  auto isKnown = [&](Value extent) { return isFromHost(extent, kernel); };
  auto offset = read.getOffset().getDefiningOp<LinearizeOp>();
  if (indices.size() == kernel.getExtents().size() + 1 && isKnown(indices[0]))
    indices.erase(indices.begin());
  if (indices.size() != kernel.getExtents().size() ||
      (offset && !llvm::all_of(offset.getExtents(), isKnown)))
    return std::nullopt;

  SmallVector<Tap> taps;
  for (auto [index, own] : llvm::zip(indices, kernel.getIndices())) {
    auto neighbour = index.getDefiningOp<NeighbourOp>();
    if (std::optional<int64_t> distance = getDistance(own, index))
      taps.push_back({*distance});
    else if (neighbour && getDistance(own, neighbour.getIndex()) == 0 &&
             isKnown(neighbour.getExtent()))
      taps.push_back({neighbour.getDistance(), neighbour});
    else
      return std::nullopt;
  }
  return taps;
}
