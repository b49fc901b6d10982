//===- Folding.cpp - Folders and canonical forms --------------------------===//

#include "AccDialect/IR/Ops.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/BitVector.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Offsets
//===----------------------------------------------------------------------===//

/// Whether the extents give each index the same offset. The outermost one plays
/// no part in that.
static bool haveSameStrides(ValueRange lhs, ValueRange rhs) {
  return lhs.size() == rhs.size() &&
         llvm::all_of_zip(
             lhs.drop_front(), rhs.drop_front(),
             [](Value a, Value b) { return isEqualConstantIntOrValue(a, b); });
}

OpFoldResult LinearizeOp::fold(FoldAdaptor) {
  if (getIndices().empty())
    return IntegerAttr::get(getType(), 0);
  if (getIndices().size() == 1)
    return getIndices()[0];
  auto inverse = getIndices()[0].getDefiningOp<DelinearizeOp>();
  if (inverse && llvm::equal(inverse.getIndices(), getIndices()) &&
      haveSameStrides(inverse.getExtents(), getExtents()))
    return inverse.getOffset();
  return {};
}

LogicalResult DelinearizeOp::fold(FoldAdaptor,
                                  SmallVectorImpl<OpFoldResult> &results) {
  if (getExtents().size() == 1) {
    results.push_back(getOffset());
    return success();
  }
  auto inverse = getOffset().getDefiningOp<LinearizeOp>();
  if (getExtents().empty() || !inverse ||
      !haveSameStrides(inverse.getExtents(), getExtents()))
    return failure();
  llvm::append_range(results, inverse.getIndices());
  return success();
}

OpFoldResult ReadOp::fold(FoldAdaptor adaptor) {
  if (auto splat = dyn_cast_if_present<SplatElementsAttr>(adaptor.getArray()))
    return splat.getSplatValue<Attribute>();
  if (auto cast = getArray().getDefiningOp<tensor::CastOp>()) {
    getArrayMutable().assign(cast.getSource());
    return getResult();
  }
  return {};
}

//===----------------------------------------------------------------------===//
// Checks that hold
//===----------------------------------------------------------------------===//

LogicalResult AssertOp::canonicalize(AssertOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(op);
  return success();
}

LogicalResult GuardOp::canonicalize(GuardOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return failure();
  Operation *yield = op.getBody().front().getTerminator();
  rewriter.inlineBlockBefore(&op.getBody().front(), op);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
  return success();
}

//===----------------------------------------------------------------------===//
// Unused fields
//===----------------------------------------------------------------------===//

static BitVector findUnused(ValueRange values) {
  BitVector unused;
  for (Value value : values)
    unused.push_back(value.use_empty());
  return unused;
}

static void eraseYielded(RewriterBase &rewriter, Region &region,
                         const BitVector &erased) {
  Operation *yield = region.front().getTerminator();
  rewriter.modifyOpInPlace(yield, [&] { yield->eraseOperands(erased); });
}

LogicalResult DelayOp::canonicalize(DelayOp op, PatternRewriter &rewriter) {
  BitVector unused = findUnused(op.getResults());
  if (unused.none() || unused.all())
    return failure();
  eraseYielded(rewriter, op.getBody(), unused);
  rewriter.eraseOpResults(op, unused);
  return success();
}

LogicalResult KernelOp::canonicalize(KernelOp op, PatternRewriter &rewriter) {
  for (auto [result, out] : llvm::zip(op.getResults(), op.getOuts())) {
    bool isDead = result.use_empty() &&
                  llvm::all_of(out.getUsers(), llvm::IsaPred<WriteOp>);
    if (!isDead && !out.use_empty())
      continue;
    rewriter.replaceAllUsesWith(result,
                                op.getDestinations()[result.getResultNumber()]);
    if (op.getNumResults() == 1) {
      rewriter.eraseOp(op);
      return success();
    }
    for (Operation *write : llvm::make_early_inc_range(out.getUsers()))
      rewriter.eraseOp(write);
    BitVector erased(op.getNumResults());
    erased.set(result.getResultNumber());
    op.getBody().eraseArgument(out.getArgNumber());
    op.getDestinationsMutable().erase(result.getResultNumber());
    rewriter.eraseOpResults(op, erased);
    return success();
  }
  return failure();
}

/// Marks the values of the combiner that `root` depends on.
static void markLive(Value root, Block &combiner, DenseSet<Value> &live) {
  SmallVector<Value> pending{root};
  while (!pending.empty()) {
    Value value = pending.pop_back_val();
    if (value.getParentBlock() != &combiner || !live.insert(value).second)
      continue;
    if (Operation *definition = value.getDefiningOp())
      definition->walk([&](Operation *nested) {
        llvm::append_range(pending, nested->getOperands());
      });
  }
}

/// Drops the fields that no used result depends on.
LogicalResult FoldStageOp::canonicalize(FoldStageOp op,
                                        PatternRewriter &rewriter) {
  Block &combiner = op.getCombiner().front();
  unsigned fields = op.getNumResults();
  BitVector dead = findUnused(op.getResults());
  DenseSet<Value> live;
  for (size_t before = 0; before != dead.count();) {
    before = dead.count();
    for (unsigned field : llvm::seq(fields))
      if (!dead[field])
        markLive(getYielded(op.getCombiner())[field], combiner, live);
    for (unsigned field : llvm::seq(fields))
      if (live.contains(combiner.getArgument(field)) ||
          live.contains(combiner.getArgument(fields + field)))
        dead.reset(field);
  }
  if (dead.none() || dead.all())
    return failure();

  eraseYielded(rewriter, op.getReader(), dead);
  eraseYielded(rewriter, op.getCombiner(), dead);
  for (Operation &each : llvm::make_early_inc_range(llvm::reverse(combiner)))
    if (each.use_empty() && !isa<YieldOp>(each))
      rewriter.eraseOp(&each);
  combiner.eraseArguments([&](BlockArgument argument) {
    return dead[argument.getArgNumber() % fields];
  });
  if (!op.getInit().empty())
    for (unsigned field : llvm::reverse(llvm::seq(fields)))
      if (dead[field])
        op.getInitMutable().erase(field);
  rewriter.eraseOpResults(op, dead);
  return success();
}
