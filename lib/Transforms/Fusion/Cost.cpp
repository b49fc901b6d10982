//===- Cost.cpp - The cost model of fusion --------------------------------===//
//
// An array's cost includes the delayed arrays behind it, as if they were all
// recomputed too. So a long chain of cheap steps is not cheap, and code that is
// copied to several places is bounded by a constant.
//
//===----------------------------------------------------------------------===//

#include "Cost.h"

#include "Kernels.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Bounds.h"
#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int64_t kMaxCost = int64_t{1} << 30;

bool accel::isGather(ReadOp read) {
  auto guard = dyn_cast<GuardOp>(read->getParentOp());
  return guard && guard.getFault() == Fault::Index &&
         !readsEachElementOnce(read, read->getBlock());
}

/// Whether a read has a stride that is known only at run time. That of a
/// broadcast is then nearly always 1, so the read streams its array.
static bool hasUnknownStride(ReadOp read) {
  return llvm::any_of(getIndices(read.getOffset()), [](Value index) {
    auto product = index.getDefiningOp<arith::MulIOp>();
    return product && getAxisExtent(product.getLhs()) &&
           !getConstantIntValue(product.getRhs());
  });
}

static int64_t countIndexWork(DelayOp op) {
  auto isIndex = [](Type type) { return type.isIndex() || type.isInteger(1); };
  int64_t reads = 0;
  int64_t work = 0;
  op.getBody().walk([&](Operation *each) {
    if (isa<ReadOp>(each))
      ++reads;
    else if (isa<GuardOp, scf::IfOp>(each))
      ++work;
    else if (each->getNumRegions() == 0 &&
             llvm::all_of(each->getOperandTypes(), isIndex) &&
             llvm::all_of(each->getResultTypes(), isIndex))
      work += estimateWork(each);
  });
  return reads == 1 && !holdsStage(op) ? work : 0;
}

void CostModel::add(DelayOp op) {
  Cost cost{.work = estimateWork(op.getBody()), .carriesFold = holdsStage(op)};
  // A CPU's vectors meet edges only in kernels with shifts.
  if (target.isGpu || op.getExtents().size() <= kMaxShiftedRank)
    cost.indexWork = countIndexWork(op);
  DenseSet<std::pair<Operation *, Value>> evaluated;
  DenseSet<Value> streamed;
  op.walk([&](ReadOp read) {
    bool isOnce = readsEachElementOnce(read, read->getBlock());
    // What is read again and again, or next to what was just read, is cached.
    bool movesBytes =
        isGather(read) || ((isOnce || hasUnknownStride(read)) &&
                           streamed.insert(read.getArray()).second);

    auto source = read.getArray().getDefiningOp<DelayOp>();
    Cost behind = source ? get(source) : Cost();
    cost.rereads |= behind.rereads || !isOnce;
    cost.carriesFold |= behind.carriesFold && isOnce;
    cost.spreadsFold |= behind.spreadsFold || (behind.carriesFold && !isOnce);
    if (!source || behind.carriesFold ||
        !llvm::all_of(source->getUsers(), llvm::IsaPred<ReadOp>)) {
      cost.bytes += movesBytes ? getStorageSize(read.getType()) : 0;
    } else if (evaluated.insert({source, read.getOffset()}).second) {
      cost.bytes += movesBytes ? behind.bytes : 0;
      cost.work += behind.work - estimateWork(read);
    }
  });
  cost.bytes = std::min(cost.bytes, kMaxCost);
  cost.work = std::clamp<int64_t>(cost.work, 0, kMaxCost);
  costs[op] = cost;
}

/// Whether an array is a box within a stored one, and so is as quick to read.
static bool isPlainSlice(DelayOp op) {
  auto read = getYielded(op.getBody())[0].getDefiningOp<ReadOp>();
  auto isMoved = [](Value own, Value index) {
    return getDistance(own, index).has_value();
  };
  return read && op.getNumResults() == 1 &&
         !read.getArray().getDefiningOp<DelayOp>() &&
         llvm::equal(op.getBody().getArguments(), getIndices(read.getOffset()),
                     isMoved);
}

bool CostModel::favoursRecomputing(DelayOp op, const Demand &demand) const {
  Cost cost = get(op);
  if (demand.evaluations <= 1)
    return true;
  if (cost.carriesFold)
    return false;
  if (isPlainSlice(op))
    return true;
  // These are pairs, which may be far more than any array has elements.
  if (cost.bytes == 0 && cost.rereads && cost.work <= kMostPairWork &&
      demand.isFolded && demand.evaluations < kAssumedReuse)
    return true;
  int64_t size = getStorageSize(getElementTypes(op.getResultTypes()));
  int64_t workPerByte = target.workPerByte;
  int64_t recomputing = demand.passes * cost.bytes * workPerByte +
                        demand.evaluations * (cost.work - cost.indexWork) +
                        demand.places * cost.indexWork;
  int64_t storing = (cost.bytes + (1 + demand.passes) * size) * workPerByte +
                    cost.work +
                    demand.evaluations * op.getNumResults() * kAccessWork;
  return recomputing <= storing;
}
