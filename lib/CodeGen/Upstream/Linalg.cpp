//===- Linalg.cpp - Delayed arrays as linalg.generic ----------------------===//
//
// A read whose indices are loops that span its array becomes an operand, and
// any other stays in the body. A commutative fold becomes the reduction loops,
// if operands give those their extents.
//
//===----------------------------------------------------------------------===//

#include "Upstream.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
class Generic {
public:
  /// `fold` is null, or gives the reduction loops.
  Generic(DelayOp op, FoldStageOp fold, Shapes &shapes);

  bool coversFoldedLoops() const;
  Values emit();

private:
  void addOperands(Block &block, Shapes &shapes);
  Values emitBody(Emitter &e, ValueRange arguments);

  DelayOp op;
  FoldStageOp fold;
  /// The index of each loop, and its extent.
  Values indices, extents;
  /// What splits a fold's position into several loops, if anything.
  DelinearizeOp split;
  SmallVector<tensor::ExtractOp> reads;
  SmallVector<AffineMap> maps;
};
} // namespace

Generic::Generic(DelayOp op, FoldStageOp fold, Shapes &shapes)
    : op(op), fold(fold), indices(op.getBody().getArguments()),
      extents(op.getExtents()) {
  if (fold) {
    Value position = fold.getReader().getArgument(0);
    if (position.hasOneUse())
      split = dyn_cast<DelinearizeOp>(*position.user_begin());
    if (split && !haveSameProduct(split.getExtents(), fold.getLength()))
      split = nullptr;
    indices.append(split ? Values(split.getIndices()) : Values{position});
    extents.append(split ? Values(split.getExtents())
                         : Values{fold.getLength()});
    addOperands(fold.getReader().front(), shapes);
  }
  addOperands(op.getBody().front(), shapes);
}

void Generic::addOperands(Block &block, Shapes &shapes) {
  MLIRContext *context = op.getContext();
  for (auto read : block.getOps<tensor::ExtractOp>()) {
    Value array = read.getTensor();
    SmallVector<AffineExpr> results;
    for (auto [axis, index] : llvm::enumerate(read.getIndices())) {
      size_t loop = llvm::find(indices, index) - indices.begin();
      if (loop < indices.size() &&
          shapes.hasExtent(array, axis, extents[loop], op))
        results.push_back(getAffineDimExpr(loop, context));
      else if (isZeroInteger(index) &&
               getArrayType(array).getDimSize(axis) == 1)
        results.push_back(getAffineConstantExpr(0, context));
    }
    if (results.size() == read.getIndices().size() &&
        !op->isAncestor(array.getParentBlock()->getParentOp())) {
      reads.push_back(read);
      maps.push_back(AffineMap::get(indices.size(), 0, results, context));
    }
  }
}

bool Generic::coversFoldedLoops() const {
  return llvm::all_of(
      llvm::seq(DelayOp(op).getExtents().size(), indices.size()),
      [&](size_t loop) {
        return llvm::any_of(
            maps, [&](AffineMap map) { return map.isFunctionOfDim(loop); });
      });
}

Values Generic::emitBody(Emitter &e, ValueRange arguments) {
  IRMapping scope;
  for (auto [loop, index] : llvm::enumerate(indices))
    scope.map(index, Value(linalg::IndexOp::create(e, loop)));
  for (auto [read, argument] : llvm::zip(reads, arguments))
    scope.map(Value(read), argument);
  auto copy = [&](Region &function) {
    for (Operation &each : function.front().without_terminator())
      if (&each != fold && &each != split && !llvm::is_contained(reads, &each))
        e.clone(each, scope);
    return llvm::map_to_vector(getYielded(function), [&](Value value) {
      return scope.lookupOrDefault(value);
    });
  };
  Values yielded = copy(op.getBody());
  if (!fold)
    return yielded;
  Values element = copy(fold.getReader());
  return e.apply(fold.getCombiner(),
                 join(arguments.drop_front(reads.size()), element), scope);
}

Values Generic::emit() {
  Emitter e(op);
  size_t rank = op.getExtents().size();
  Values inits;
  for (auto [field, type] : llvm::enumerate(op.getResultTypes())) {
    inits.push_back(createEmpty(e, type, op.getExtents()));
    if (fold)
      inits.back() =
          linalg::FillOp::create(e, fold.getInit()[field], inits.back())
              .getResult(0);
    maps.push_back(
        AffineMap::getMultiDimIdentityMap(indices.size(), e.getContext())
            .getSubMap(llvm::to_vector(llvm::seq<unsigned>(rank))));
  }
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  iterators.resize(indices.size(), utils::IteratorType::reduction);
  Values inputs = llvm::map_to_vector(
      reads, [](tensor::ExtractOp read) -> Value { return read.getTensor(); });
  return linalg::GenericOp::create(
             e, op.getResultTypes(), inputs, inits, maps, iterators,
             [&](OpBuilder &builder, Location loc, ValueRange arguments) {
               Emitter body(loc, builder);
               linalg::YieldOp::create(body, emitBody(body, arguments));
             })
      .getResults();
}

/// The fold whose results are the array's elements, if linalg may reorder it.
static FoldStageOp findReduction(DelayOp op) {
  OperandRange yielded = getYielded(op.getBody());
  auto fold = yielded[0].getDefiningOp<FoldStageOp>();
  bool suits = fold && llvm::equal(fold.getResults(), yielded) &&
               llvm::all_of(fold.getResults(),
                            [](Value total) { return total.hasOneUse(); }) &&
               !fold.getInit().empty() &&
               (fold.getCommutative() || isCommutative(fold.getCombiner())) &&
               llvm::none_of(fold->getOperands(), [&](Value operand) {
                 return operand.getParentRegion() == &op.getBody();
               });
  return suits ? fold : nullptr;
}

Values accel::convertToLinalg(DelayOp op, Shapes &shapes) {
  if (Generic whole(op, findReduction(op), shapes); whole.coversFoldedLoops())
    return whole.emit();
  return Generic(op, nullptr, shapes).emit();
}
