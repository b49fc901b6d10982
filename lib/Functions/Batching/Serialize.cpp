//===- Serialize.cpp - Ops on arrays as loops of one thread ---------------===//
//
// The ops are lowered to delayed arrays as any others are, but with their folds
// in order. Each of those is then inlined where it is read, from last to first.
//
//===----------------------------------------------------------------------===//

#include "Nesting.h"

#include "Transforms/Fusion/Kernels.h"
#include "Transforms/Prepare/Assertions.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace mlir::accel;

static bool storesNothing(Operation *op) {
  constexpr unsigned kMostJoined = 32;
  if (auto stencil = dyn_cast<StencilOp>(op))
    return llvm::none_of(stencil.getBoundaries(),
                         llvm::IsaPred<FlatSymbolRefAttr>);
  if (isa<tensor::ConcatOp>(op))
    return op->getNumOperands() <= kMostJoined;
  return isa<GenerateOp, MapOp, ZipWithOp, BackpermuteOp, ReplicateOp, SliceOp,
             ReshapeOp, TransposeOp, BroadcastOp, BroadcastExtentOp, FoldOp,
             ContractOp, ComputeOp, arith::ConstantOp, tensor::CastOp,
             tensor::PadOp, tensor::ExtractSliceOp>(op);
}

bool accel::canSerialize(Operation *root) {
  return !holds(root, [&](Operation *op) {
    // It would have no values to guard.
    if (isa<AssertOp>(op))
      return getYielded(*op->getParentRegion()).empty();
    bool takesArray =
        isa<scf::WhileOp>(op) && llvm::any_of(op->getOperands(), isArray);
    return op != root && !storesNothing(op) &&
           (takesArray || isCollective(op) ||
            llvm::any_of(op->getResults(), isArray));
  });
}

static void replace(Operation *op, ValueRange results) {
  op->replaceAllUsesWith(results);
  op->erase();
}

static void delayArray(Operation *op, Operation *root) {
  if (isa<arith::ConstantOp>(op))
    return op->moveBefore(root);
  Delayer e(op);
  if (auto cast = dyn_cast<tensor::CastOp>(op))
    return e.requireTyped(cast.getType(), e.getExtents(cast.getSource()));
  op->setAttr(kInOrder, e.getUnitAttr());
  Values results = cast<DelayOpInterface>(op).delay(e);
  if (isa<ComputeOp>(op))
    results = op->getOperands();
  if (auto both = dyn_cast<BroadcastExtentOp>(op))
    results = e.select(e(both.getLhs()).eq(1), both.getRhs(), both.getLhs());
  replace(op, results);
  if (auto stretch = results[0].getDefiningOp<StretchOp>()) {
    IRRewriter rewriter(stretch);
    stretch.expand(rewriter);
  }
}

/// Leaves the delayed arrays in `root` no other users than reads.
static void delayUse(Operation *op, Operation *root) {
  if (!isa<IndexOp, LinearIndexOp, tensor::ExtractOp, tensor::DimOp>(op) ||
      !root->isAncestor(op->getOperand(0).getParentRegion()->getParentOp()))
    return;
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    Value element =
        Importer(op).readAt(extract.getTensor(), extract.getIndices());
    replace(std::exchange(op, element.getDefiningOp()), element);
  }
  Delayer e(op);
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return replace(op, e.getExtents(dim.getSource())[*dim.getConstantIndex()]);
  replace(op, cast<DelayOpInterface>(op).delay(e));
}

/// The one element of rank 0 is computed once, where the array stood.
static void inlineAtReads(DelayOp op) {
  Values only =
      op.getExtents().empty() ? Emitter(op).apply(op.getBody(), {}) : Values();
  for (OpResult array : op->getResults())
    for (Operation *read : llvm::make_early_inc_range(array.getUsers())) {
      ArrayEmitter e(read);
      Values element =
          only.empty()
              ? inlineFunction(e, op.getBody(),
                               e.delinearize(cast<ReadOp>(read).getOffset(),
                                             op.getExtents()))
              : only;
      replace(read, element[array.getResultNumber()]);
    }
  op.erase();
}

void accel::serialize(Operation *root) {
  SmallVector<Operation *> arrays;
  root->walk([&](Operation *op) {
    if (op != root &&
        (isCollective(op) || llvm::any_of(op->getResults(), isArray)))
      arrays.push_back(op);
  });
  for (Operation *op : arrays)
    delayArray(op, root);
  root->walk([&](Operation *op) { delayUse(op, root); });
  root->walk([](tensor::CastOp cast) { replace(cast, cast.getSource()); });

  IRRewriter rewriter(root);
  while (holds<DelayOp>(root)) {
    // Equal reads must merge, or `x + x` would double all the code before it.
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, root);
    DelayOp last;
    root->walk([&](DelayOp op) { last = op; });
    if (last)
      inlineAtReads(last);
  }
  // These have derivatives and batches.
  root->walk([](ReadOp read) {
    Emitter e(read);
    replace(read, LinearIndexOp::create(e, read.getArray(), read.getOffset(),
                                        ShapedType::kDynamic)
                      .getResult());
  });
  root->walk([](scf::ForOp loop) { loop->removeAttr(kInOrder); });
  turnAssertionsIntoGuards(root);
}
