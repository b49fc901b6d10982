//===- Nests.cpp - A fold of folds with one operator ----------------------===//
//
// A fold over several axes is written as one fold for each. If these have one
// operator, they are a single fold over all the positions in the same order,
// which threads can share, and which other rules know what to do with. One of a
// few positions, such as a window of a pooling, needs no loop at all.
//
//===----------------------------------------------------------------------===//

#include "Fuser.h"

#include "AccDialect/Analysis/AccessPattern.h"
#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::accel;

/// Whether the outer fold has the init too, and taking it again changes
/// nothing.
static bool canDropInit(FoldStageOp inner, FoldStageOp outer) {
  auto isNeutral = [&](unsigned field) {
    Operation *op = getFieldOperator(inner.getCombiner(), field);
    Attribute init;
    return op && matchPattern(inner.getInit()[field], m_Constant(&init)) &&
           arith::getNeutralElement(op) == init;
  };
  return inner.getInit().empty() ||
         (llvm::equal(inner.getInit(), outer.getInit()) &&
          llvm::all_of(llvm::seq(inner.getNumResults()), isNeutral));
}

static bool isPerfectNest(FoldStageOp inner, FoldStageOp outer) {
  KernelOp kernel = getKernel(outer);
  auto isCheap = [&](Operation &op) {
    return &op == inner || (op.getNumRegions() == 0 && !writesArrays(&op));
  };
  return inner->getParentOp() == outer &&
         llvm::equal(getYielded(outer.getReader()), inner.getResults()) &&
         llvm::hasNItems(inner->getUses(), inner.getNumResults()) &&
         llvm::all_of(outer.getReader().getOps(), isCheap) &&
         isFromHost(inner.getLength(), kernel) &&
         isFromHost(outer.getLength(), kernel) &&
         OperationEquivalence::isRegionEquivalentTo(
             &inner.getCombiner(), &outer.getCombiner(),
             OperationEquivalence::IgnoreLocations) &&
         canDropInit(inner, outer);
}

void accel::mergeNest(FoldStageOp outer) {
  auto inner = getYielded(outer.getReader())[0].getDefiningOp<FoldStageOp>();
  if (!inner || !isPerfectNest(inner, outer))
    return;
  Values lengths{outer.getLength(), inner.getLength()};
  outer.getLengthMutable().assign(Emitter(getKernel(outer)).product(lengths));
  outer.setCommutative(outer.getCommutative() && inner.getCommutative());

  Block &reader = outer.getReader().front();
  ArrayEmitter e(&reader.front());
  Values indices = e.delinearize(reader.getArgument(0), lengths);
  reader.getArgument(0).replaceAllUsesExcept(indices[0],
                                             indices[0].getDefiningOp());
  e.setInsertionPoint(inner);
  inner->replaceAllUsesWith(e.apply(inner.getReader(), indices[1]));
  inner.erase();
}

/// A sum of narrow floats stays a fold, which will be widened.
static bool isWorthUnrolling(FoldStageOp fold, ArrayRef<int64_t> extents) {
  constexpr int64_t kMostPositions = 16, kMostWork = 512;
  int64_t length = getConstantIntValue(fold.getLength()).value_or(0);
  return length > 0 && length <= kMostPositions &&
         length == computeProduct(extents) &&
         length * estimateWork(fold.getReader()) <= kMostWork &&
         llvm::none_of(fold.getResultTypes(), [](Type field) {
           return field.isF16() || field.isBF16();
         });
}

void accel::unrollWindow(FoldStageOp fold) {
  DelinearizeOp split = findSplit(fold.getReader());
  std::optional<SmallVector<int64_t>> extents =
      split ? getConstantIntValues(getAsOpFoldResult(split.getExtents()))
            : std::nullopt;
  if (!extents || !isWorthUnrolling(fold, *extents))
    return;
  Emitter e(fold);
  Values total = fold.getInit();
  for (int64_t position : llvm::seq(computeProduct(*extents))) {
    IRMapping scope;
    scope.map(split.getOffset(), Value(e.index(position)));
    for (auto [index, known] :
         llvm::zip(split.getIndices(),
                   delinearize(position, computeStrides(*extents))))
      scope.map(Value(index), Value(e.index(known)));
    for (Operation &op : fold.getReader().front().without_terminator())
      if (&op != split)
        e.clone(op, scope);
    Values element =
        llvm::map_to_vector(getYielded(fold.getReader()), [&](Value field) {
          return scope.lookupOrDefault(field);
        });
    total = total.empty() ? element
                          : e.apply(fold.getCombiner(), join(total, element));
  }
  fold->replaceAllUsesWith(total);
  fold.erase();
}
