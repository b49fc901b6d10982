//===- LinalgToAcc.cpp - Structured ops as maps and folds -----------------===//
//
// The loops are put in the order of the result's axes, with those that reduce
// last. Each operand that the body reads is sliced, transposed and replicated
// until it has an axis for each loop. Then the body is an `acc.map`, and its
// last step, in a reduction, an `acc.fold`. Fusion stores none of these arrays.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Import/Passes.h"
#include "AccDialect/Transforms/Supported.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CONVERTLINALGTOACC
#include "AccDialect/Import/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;
using linalg::LinalgOp;

//===----------------------------------------------------------------------===//
// What can be converted
//===----------------------------------------------------------------------===//

/// The associative and commutative op by which alone the body adds to a result.
static Operation *findCombiner(LinalgOp op, unsigned result) {
  Value total = op.getRegionOutputArgs()[result];
  Operation *combiner =
      op.getBlock()->getTerminator()->getOperand(result).getDefiningOp();
  if (!combiner || !combiner->hasOneUse() || !total.hasOneUse() ||
      *total.user_begin() != combiner)
    return nullptr;
  return isa<arith::AddFOp, arith::MulFOp, arith::MaximumFOp, arith::MinimumFOp,
             arith::MaxNumFOp, arith::MinNumFOp, arith::AddIOp, arith::MulIOp,
             arith::AndIOp, arith::OrIOp, arith::XOrIOp, arith::MaxSIOp,
             arith::MinSIOp, arith::MaxUIOp, arith::MinUIOp>(combiner)
             ? combiner
             : nullptr;
}

static bool isScalarCode(Block &body) {
  WalkResult result = body.walk([&](Operation *op) {
    bool isOwn =
        isa<linalg::YieldOp, linalg::IndexOp>(op) && op->getBlock() == &body;
    bool isFine = isOwn || (isSupported(op) && isMemoryEffectFree(op) &&
                            llvm::all_of(op->getResultTypes(), isElementType));
    return isFine ? WalkResult::advance() : WalkResult::interrupt();
  });
  return !result.wasInterrupted();
}

/// Why the op cannot be converted, or nothing if it can.
static StringRef findObstacle(LinalgOp op) {
  if (!op.hasPureTensorSemantics() || op->getNumResults() == 0)
    return "it does not work on tensors";
  if (!llvm::all_of(op->getOperandTypes(), [](Type type) {
        return isArrayType(type) || isElementType(type);
      }))
    return "acc has no arrays of its types";
  if (op.getNumLoops() > kMaxRank)
    return "it has more loops than an array has axes";
  if (getEnclosingArrayOp(op))
    return "it stands in a scalar function";
  if (!isScalarCode(*op.getBlock()))
    return "its body is not pure scalar code";

  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  if (!llvm::all_of(maps, [](AffineMap map) {
        return map.isProjectedPermutation(/*allowZeroInResults=*/true);
      }))
    return "it computes its indices";
  SmallVector<unsigned> parallel;
  op.getParallelDims(parallel);
  AffineMap out = maps.back();
  if (!llvm::all_equal(ArrayRef(maps).take_back(op->getNumResults())) ||
      !out.isProjectedPermutation() || out.getNumResults() != parallel.size() ||
      !llvm::all_of(parallel,
                    [&](unsigned loop) { return out.isFunctionOfDim(loop); }))
    return "its results are not indexed by just its parallel loops";

  if (op.getNumReductionLoops() == 0)
    return {};
  if (!isa<linalg::GenericOp, linalg::ReduceOp>(op))
    return "a contraction is better left to a library";
  for (unsigned result : llvm::seq(op->getNumResults()))
    if (!findCombiner(op, result))
      return "it does not reduce each result with one associative op";
  return {};
}

//===----------------------------------------------------------------------===//
// Converting
//===----------------------------------------------------------------------===//

namespace {
class Converter : ArrayEmitter {
public:
  explicit Converter(LinalgOp op);
  Values convert();

private:
  using Function = function_ref<Values(ValueRange)>;

  Values generate(TypeRange types, ValueRange extents, Function body);
  Values map(TypeRange types, ValueRange arrays, Function body);
  Value align(OpOperand &operand);
  Values computeElements(TypeRange types);
  Value getUniformValue(Value array);
  Value getNeutralValue(Operation *combiner);
  Values reduce();

  LinalgOp op;
  /// For each of linalg's loops, the axis that it becomes.
  SmallVector<unsigned> axes;
  /// For each axis.
  Values extents;
  /// For each result of a reduction.
  SmallVector<Operation *> combiners;
};
} // namespace

/// A bracketed list of values.
static SmallVector<int64_t> getDynamic(size_t count) {
  return SmallVector<int64_t>(count, ShapedType::kDynamic);
}

static Type getDynamicType(size_t rank, Type element) {
  return RankedTensorType::get(getDynamic(rank), getElementTypeOrSelf(element));
}

static SmallVector<Type> getDynamicTypes(size_t rank, TypeRange elements) {
  return llvm::map_to_vector(
      elements, [&](Type each) { return getDynamicType(rank, each); });
}

/// An operand and its axis that a loop runs over. Upstream's search passes over
/// maps that have a constant.
static std::pair<Value, unsigned> findAxis(LinalgOp op, unsigned loop) {
  AffineExpr index = getAffineDimExpr(loop, op.getContext());
  for (OpOperand &operand : op->getOpOperands())
    if (auto axis =
            op.getMatchingIndexingMap(&operand).getResultPosition(index))
      return {operand.get(), *axis};
  llvm_unreachable("the verifier finds an operand for each loop");
}

Converter::Converter(LinalgOp op)
    : ArrayEmitter(op), op(op), axes(op.getNumLoops()) {
  SmallVector<unsigned> loops;
  for (AffineExpr index : op.getIndexingMapsArray().back().getResults())
    loops.push_back(cast<AffineDimExpr>(index).getPosition());
  SmallVector<unsigned> reducing;
  op.getReductionDims(reducing);
  loops.append(reducing);

  for (auto [axis, loop] : llvm::enumerate(loops)) {
    axes[loop] = axis;
    auto [array, position] = findAxis(op, loop);
    // Then nothing needs an array that only gives a shape.
    auto empty = array.getDefiningOp<tensor::EmptyOp>();
    extents.push_back(empty && empty.getType().isDynamicDim(position)
                          ? empty.getDynamicSize(position)
                          : createOrFold<tensor::DimOp>(array, position));
  }
  if (op.getNumReductionLoops() > 0)
    for (unsigned result : llvm::seq(op->getNumResults()))
      combiners.push_back(findCombiner(op, result));
}

Values Converter::generate(TypeRange types, ValueRange extents, Function body) {
  auto made =
      GenerateOp::create(*this, types, extents, getDynamic(extents.size()));
  define(made.getBody(), extents.getTypes(), body);
  return made.getResults();
}

Values Converter::map(TypeRange types, ValueRange arrays, Function body) {
  auto made = MapOp::create(*this, types, arrays);
  define(made.getBody(), getElementTypes(arrays.getTypes()), body);
  return made.getResults();
}

/// Gives an operand an axis for each loop, in our order.
Value Converter::align(OpOperand &operand) {
  Value array = operand.get();
  Type type = array.getType();
  SmallVector<int64_t> picks;
  SmallVector<unsigned> own;
  for (AffineExpr index : op.getMatchingIndexingMap(&operand).getResults()) {
    auto loop = dyn_cast<AffineDimExpr>(index);
    picks.push_back(loop ? kAll : 0);
    if (loop)
      own.push_back(axes[loop.getPosition()]);
  }
  if (own.size() < picks.size())
    array = SliceOp::create(*this, getDynamicType(own.size(), type), array, {},
                            picks)
                .getResult(0);

  if (!llvm::is_sorted(own)) {
    // An axis goes after those that belong before it.
    auto places = llvm::map_to_vector(own, [&](unsigned axis) {
      return llvm::count_if(own, [&](unsigned other) { return other < axis; });
    });
    Values shape(own.size());
    for (auto [place, extent] : llvm::zip(places, getExtents(array)))
      shape[place] = extent;
    auto transpose =
        BackpermuteOp::create(*this, getDynamicType(own.size(), type), array,
                              shape, getDynamic(own.size()));
    define(transpose.getBody(), ValueRange(shape).getTypes(),
           [&](ValueRange index) -> Values {
             return llvm::map_to_vector(
                 places, [&](int64_t place) { return index[place]; });
           });
    array = transpose.getResult(0);
  }

  if (own.size() == axes.size())
    return array;
  SmallVector<int64_t> list;
  Values added;
  for (auto [axis, extent] : llvm::enumerate(extents)) {
    list.push_back(llvm::is_contained(own, axis) ? kAll : ShapedType::kDynamic);
    if (list.back() != kAll)
      added.push_back(extent);
  }
  return ReplicateOp::create(*this, getDynamicType(axes.size(), type), array,
                             added, list)
      .getResult(0);
}

/// What the body yields in each iteration, or in a reduction what it adds.
Values Converter::computeElements(TypeRange types) {
  Block &body = *op.getBlock();
  IRMapping scope;
  Values arrays, parameters;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    BlockArgument argument = op.getMatchingBlockArgument(operand);
    if (argument.use_empty() || (op.isDpsInit(operand) && !combiners.empty()))
      continue;
    if (op.isScalar(operand)) {
      scope.map(argument, operand->get());
    } else {
      arrays.push_back(align(*operand));
      parameters.push_back(argument);
    }
  }
  for (auto counter : body.getOps<linalg::IndexOp>()) {
    arrays.push_back(generate(getDynamicType(axes.size(), getIndexType()),
                              extents, [&](ValueRange index) {
                                return Values{index[axes[counter.getDim()]]};
                              })[0]);
    parameters.push_back(counter);
  }

  Values yielded = body.getTerminator()->getOperands();
  for (auto [value, combiner, total] :
       llvm::zip(yielded, combiners, op.getRegionOutputArgs()))
    value = combiner->getOperand(combiner->getOperand(0) == total ? 1 : 0);
  auto copyBody = [&](ValueRange elements) -> Values {
    scope.map(parameters, elements);
    for (Operation &each : body.without_terminator())
      if (!isa<linalg::IndexOp>(each) && !llvm::is_contained(combiners, &each))
        clone(each, scope);
    return llvm::map_to_vector(
        yielded, [&](Value value) { return scope.lookupOrDefault(value); });
  };
  return arrays.empty() ? generate(types, extents, copyBody)
                        : map(types, arrays, copyBody);
}

/// The value of every element, or null if that is not plain to see.
Value Converter::getUniformValue(Value array) {
  if (SplatElementsAttr splat; matchPattern(array, m_Constant(&splat)))
    return arith::ConstantOp::create(*this, splat.getSplatValue<TypedAttr>());
  auto fill = array.getDefiningOp<linalg::FillOp>();
  return fill && fill.value().getType() == getElementTypeOrSelf(array)
             ? fill.value()
             : Value();
}

Value Converter::getNeutralValue(Operation *combiner) {
  Type type = combiner->getResult(0).getType();
  // Upstream's is +0, which would turn a sum of -0 positive.
  if (isa<arith::AddFOp>(combiner))
    return real(type, -0.0);
  if (!type.isIndex())
    return arith::ConstantOp::create(*this,
                                     *arith::getNeutralElement(combiner));
  // Upstream needs a width.
  OwningOpRef<Operation *> twin = combiner->clone();
  twin->getResult(0).setType(getI64Type());
  return index(cast<IntegerAttr>(*arith::getNeutralElement(*twin)).getInt());
}

Values Converter::reduce() {
  TypeRange types = op->getResultTypes();
  Values elements = computeElements(getDynamicTypes(axes.size(), types));
  if (size_t reduced = op.getNumReductionLoops(); reduced > 1) {
    Values rows(ValueRange(extents).drop_back(reduced));
    rows.push_back(product(ValueRange(extents).take_back(reduced)));
    elements = ReshapeOp::create(*this, getDynamicTypes(rows.size(), types),
                                 elements, rows, getDynamic(rows.size()))
                   .getResults();
  }

  auto combine = [&](ValueRange both) {
    Values results;
    for (auto [field, combiner] : llvm::enumerate(combiners)) {
      Operation *copy = clone(*combiner);
      copy->setOperands({both[field], both[combiners.size() + field]});
      results.push_back(copy->getResult(0));
    }
    return results;
  };
  Values init = llvm::map_to_vector(
      op.getDpsInits(), [&](Value array) { return getUniformValue(array); });
  bool isUniform = !llvm::is_contained(init, Value());
  if (!isUniform)
    init = llvm::map_to_vector(
        combiners, [&](Operation *each) { return getNeutralValue(each); });
  auto fold = FoldOp::create(*this, types, elements, init, IntegerAttr(),
                             /*commutative=*/true);
  define(fold.getCombiner(), ValueRange(join(init, init)).getTypes(), combine);
  if (isUniform)
    return fold.getResults();
  return map(types, join(op.getDpsInits(), fold.getResults()), combine);
}

Values Converter::convert() {
  return combiners.empty() ? computeElements(op->getResultTypes()) : reduce();
}

/// Erases an op, and the `tensor.empty`s that only it used.
static void erase(LinalgOp op) {
  SetVector<Value> operands(llvm::from_range, op->getOperands());
  op->erase();
  for (Value operand : operands)
    if (auto empty = operand.getDefiningOp<tensor::EmptyOp>();
        empty && empty->use_empty())
      empty.erase();
}

namespace {
struct ConvertLinalgToAcc
    : accel::impl::ConvertLinalgToAccBase<ConvertLinalgToAcc> {
  void runOnOperation() override {
    SmallVector<LinalgOp> convertible;
    getOperation()->walk([&](LinalgOp op) {
      if (StringRef obstacle = findObstacle(op); obstacle.empty())
        convertible.push_back(op);
      else
        emitRemark(op.getLoc()) << "'" << op->getName()
                                << "' is not converted to acc, as " << obstacle;
    });
    // Consumers go first, while a fill can still be seen for what it is.
    for (LinalgOp op : llvm::reverse(convertible)) {
      if (!op->use_empty())
        op->replaceAllUsesWith(Converter(op).convert());
      erase(op);
    }
  }
};
} // namespace
