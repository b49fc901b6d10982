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
                         BitVector erased) {
  Operation *yield = region.front().getTerminator();
  erased.resize(yield->getNumOperands());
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

/// Drops from a fold's or a scan's reader, combiner and init those of the
/// `dead` fields that no other field depends on, and leaves them in `dead`.
template <typename Op>
static LogicalResult dropFields(Op op, BitVector &dead,
                                PatternRewriter &rewriter) {
  Block &combiner = op.getCombiner().front();
  unsigned fields = dead.size();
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
  return success();
}

LogicalResult FoldStageOp::canonicalize(FoldStageOp op,
                                        PatternRewriter &rewriter) {
  BitVector dead = findUnused(op.getResults());
  if (failed(dropFields(op, dead, rewriter)))
    return failure();
  rewriter.eraseOpResults(op, dead);
  return success();
}

static LogicalResult dropUnusedFields(ScanStageOp op,
                                      PatternRewriter &rewriter) {
  Block &writer = op.getWriter().front();
  unsigned fields = op.getNumFields();
  bool hasTotals = !op.isReducing() && op.getNumResults() > 0;
  BitVector dead = findUnused(writer.getArguments().slice(1, fields));
  dead &= findUnused(writer.getArguments().slice(1 + fields, fields));
  if (hasTotals)
    dead &= findUnused(op.getResults());
  if (failed(dropFields(op, dead, rewriter)))
    return failure();
  writer.eraseArguments([&](BlockArgument argument) {
    unsigned place = argument.getArgNumber() - 1;
    return place < 2 * fields && dead[place % fields];
  });
  if (hasTotals)
    rewriter.eraseOpResults(op, dead);
  return success();
}

static LogicalResult dropUnusedFields(SortStageOp op,
                                      PatternRewriter &rewriter) {
  Block &writer = op.getWriter().front();
  BitVector dead = findUnused(op.getKey().getArguments());
  dead &= findUnused(writer.getArguments().drop_front());
  if (dead.none() || dead.all())
    return failure();
  eraseYielded(rewriter, op.getReader(), dead);
  op.getKey().front().eraseArguments(dead);
  writer.eraseArguments([&](BlockArgument argument) {
    return argument.getArgNumber() > 0 && dead[argument.getArgNumber() - 1];
  });
  return success();
}

/// Drops the results that are unused or never written, and then the fields that
/// a scan or a sort had only for them.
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
  for (auto scan : op.getOps<ScanStageOp>())
    if (succeeded(dropUnusedFields(scan, rewriter)))
      return success();
  for (auto sort : op.getOps<SortStageOp>())
    if (succeeded(dropUnusedFields(sort, rewriter)))
      return success();
  return failure();
}
