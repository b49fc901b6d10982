//===- Serialize.cpp - Ops on arrays as loops of one thread ---------------===//
//
// The ops are lowered to delayed arrays as any others are, but with their folds
// as loops. Each of those is then inlined where it is read, from last to first.
//
//===----------------------------------------------------------------------===//

#include "Nesting.h"

#include "Transforms/Fusion/Kernels.h"
#include "Transforms/Prepare/Assertions.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "AccDialect/IR/Fields.h"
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
        llvm::any_of(op->getOperands(), isArray) &&
        op != root->getRegion(0).front().getTerminator() &&
        !isa<IndexOp, LinearIndexOp, tensor::ExtractOp, tensor::DimOp>(op);
    return op != root && !storesNothing(op) &&
           (takesArray || isCollective(op) ||
            llvm::any_of(op->getResults(), isArray));
  });
}

static void replace(Operation *op, ValueRange results) {
  op->replaceAllUsesWith(results);
  op->erase();
}

/// Whether a fold is one sum or one extreme of floats, which `lowerFold` takes.
static bool isPlain(OperatorOpInterface op) {
  std::optional<CombiningLoop> loop = op.getCombiningLoop();
  return loop && op->getNumResults() == 1 && !op->hasAttr(kInOrder) &&
         isa_and_present<arith::AddFOp, arith::MaximumFOp, arith::MinimumFOp,
                         arith::MaxNumFOp, arith::MinNumFOp>(
             getFieldOperator(loop->combiner, 0));
}

/// Adds in blocks, as a long run of terms would lose digits.
static Value addInBlocks(ArrayBuilder &e, FoldStageOp fold) {
  constexpr int64_t kBlock = 1024;
  Type type = fold.getResult(0).getType();
  Type wide = e.widen(type);
  Int length = e(fold.getLength());
  Value nothing = e.real(wide, -0.0);
  Value total =
      fold.getInit().empty() ? nothing : e.convert(fold.getInit()[0], wide);
  total = e.loop(
      e.index(0), length.ceilDiv(kBlock), 1, total,
      [&](Int block, ValueRange before) {
        Int begin = block * kBlock;
        Values part = e.loop(
            begin, length.min(begin + kBlock), 1, nothing,
            [&](Int position, ValueRange now) {
              return Values{e.add(
                  now[0],
                  e.convert(e.apply(fold.getReader(), position)[0], wide))};
            });
        return Values{e.add(before[0], part[0])};
      })[0];
  return e.convert(total, type);
}

/// Its derivative is that of the mean of the elements that tie for it.
static Value findExtreme(ArrayBuilder &e, FoldStageOp fold) {
  auto read = [&](Value position) {
    return e.apply(fold.getReader(), position)[0];
  };
  bool hasInit = !fold.getInit().empty();
  Value first = hasInit ? fold.getInit()[0] : read(e.index(0));
  auto goOver = [&](ValueRange state,
                    function_ref<Values(ValueRange, Value)> take) {
    return e.loop(e.index(!hasInit), fold.getLength(), 1, state,
                  [&](Int position, ValueRange now) {
                    return take(now, read(position));
                  });
  };
  Value extreme = goOver(first, [&](ValueRange now, Value x) {
    return e.apply(fold.getCombiner(), {now[0], x});
  })[0];
  if (!fold->getParentOfType<VjpOp>() && !fold->getParentOfType<JvpOp>())
    return extreme;

  extreme = StopGradientOp::create(e, extreme);
  Type wide = e.widen(extreme.getType());
  auto tally = [&](ValueRange now, Value x) -> Values {
    Int ties =
        e(arith::CmpFOp::create(e, arith::CmpFPredicate::OEQ, x, extreme));
    return {e.add(now[0], e.select(ties, e.convert(x, wide), e.zero(wide))[0]),
            e(now[1]) + ties.toI64()};
  };
  Values tied = goOver(tally({e.zero(wide), e.i64(0)}, first), tally);
  Value count = arith::SIToFPOp::create(e, wide, e(tied[1]).max(1));
  Value mean =
      e.convert(arith::DivFOp::create(e, tied[0], count), extreme.getType());
  auto custom = CustomVjpOp::create(e, extreme.getType(), extreme, mean);
  e.define(custom.getBody(), extreme.getType(),
           [](ValueRange seed) { return Values(seed); });
  return custom.getResult(0);
}

static void lowerFold(FoldStageOp fold) {
  ArrayBuilder e(fold);
  replace(fold, isSum(fold, 0) ? addInBlocks(e, fold) : findExtreme(e, fold));
}

static void delayArray(Operation *op, Operation *root) {
  if (isa<arith::ConstantOp>(op))
    return op->moveBefore(root);
  Delayer e(op);
  if (auto cast = dyn_cast<tensor::CastOp>(op))
    return e.requireTyped(cast.getType(), e.getExtents(cast.getSource()));
  if (auto fold = dyn_cast<OperatorOpInterface>(op); fold && !isPlain(fold))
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
  root->walk(lowerFold);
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
