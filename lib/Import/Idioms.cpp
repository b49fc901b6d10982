//===- Idioms.cpp - What front ends spell at length -----------------------===//
//
// Each of these would run as it stands, but would hide from fusion that two
// extents are equal, or take more passes than the op that it stands for.
//
//===----------------------------------------------------------------------===//

#include "Bodies.h"
#include "Importer.h"

#include "AccDialect/Analysis/Access.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Extents in integers and in tensors
//===----------------------------------------------------------------------===//

/// The index that an integer was made from, or null.
static Value findIndex(Importer &e, Value value) {
  auto cast = value.getDefiningOp<arith::IndexCastOp>();
  if (!cast || value.getType().isInteger(64))
    return cast ? cast.getIn() : Value();
  Value extent = cast.getIn();
  if (!value.getType().isInteger(32) ||
      !extent.getDefiningOp<tensor::DimOp>() ||
      !isa<func::FuncOp>(cast->getParentOp()))
    return {};
  OpBuilder::InsertionGuard restore(e);
  e.setInsertionPoint(cast);
  e.require(e(extent) <= INT32_MAX,
            {Fault::Overflow, "the extent {0} does not fit an i32", {extent}});
  return extent;
}

static Value compareIndices(Importer &e, arith::CmpIOp op) {
  Value lhs =
      op.getLhs().getType().isInteger(64) ? findIndex(e, op.getLhs()) : Value();
  std::optional<int64_t> constant = getConstantIntValue(op.getRhs());
  if (!lhs)
    return {};
  Value rhs = constant ? e.index(*constant) : findIndex(e, op.getRhs());
  return rhs ? arith::CmpIOp::create(e, op.getPredicate(), lhs, rhs) : Value();
}

static Value findListed(Importer &, tensor::ExtractOp op) {
  auto listed = op.getTensor().getDefiningOp<tensor::FromElementsOp>();
  if (!listed || op.getIndices().size() > 1)
    return {};
  std::optional<int64_t> at =
      op.getIndices().empty() ? 0 : getConstantIntValue(op.getIndices()[0]);
  bool isWithin = at && *at >= 0 && *at < std::ssize(listed.getElements());
  return isWithin ? listed.getElements()[*at] : Value();
}

//===----------------------------------------------------------------------===//
// Broadcasts, joins and scans
//===----------------------------------------------------------------------===//

/// Where an extent comes from: an axis of an array, or with no axis an index.
static std::pair<Value, int64_t> findOrigin(Value value, int64_t axis = -1) {
  Operation *op = value.getDefiningOp();
  if (auto dim = dyn_cast_if_present<tensor::DimOp>(op))
    if (std::optional<int64_t> own = dim.getConstantIndex())
      return findOrigin(dim.getSource(), *own);
  if (!op || axis < 0 || !isArrayType(value.getType()) ||
      axis >= getArrayType(value).getRank())
    return {value, axis};
  if (isa<tensor::CastOp>(op))
    return findOrigin(op->getOperand(0), axis);
  if (auto tied = dyn_cast<DestinationStyleOpInterface>(op))
    return findOrigin(tied.getTiedOpOperand(cast<OpResult>(value))->get(),
                      axis);
  OpFoldResult given;
  if (auto empty = dyn_cast<tensor::EmptyOp>(op))
    given = empty.getMixedSizes()[axis];
  else if (auto expanded = dyn_cast<tensor::ExpandShapeOp>(op))
    given = expanded.getMixedOutputShape()[axis];
  auto extent = dyn_cast_if_present<Value>(given);
  return extent ? findOrigin(extent) : std::pair(value, axis);
}

/// TOSA's `if (extent == 1) repeat the array along that axis`.
static Value broadcast(Importer &e, scf::IfOp op) {
  auto test = op.getCondition().getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::eq ||
      !isOneInteger(test.getRhs()) || op.getNumResults() != 1 ||
      !isArrayType(op.getType(0)) ||
      !op.elseBlock()->without_terminator().empty() || !isMemoryEffectFree(op))
    return {};
  Value array = op.elseYield().getOperand(0);
  int64_t rank = getArrayType(array).getRank();
  auto copy = op.thenYield().getOperand(0).getDefiningOp<linalg::GenericOp>();
  if (!copy || !copy.isSingleInputOutput() || copy.getInputs()[0] != array ||
      copy.getBlock()->getTerminator()->getOperand(0) !=
          copy.getBlock()->getArgument(0))
    return {};
  AffineMap same = e.getMultiDimIdentityMap(rank);
  ArrayRef<AffineExpr> indices = copy.getIndexingMapsArray()[0].getResults();
  int64_t axis =
      llvm::find(indices, e.getAffineConstantExpr(0)) - indices.begin();
  Value tested = test.getLhs();
  if (axis == rank || findOrigin(tested) != findOrigin(array, axis))
    return {};
  AffineMap fixed =
      same.dropResult(axis).insertResult(e.getAffineConstantExpr(0), axis);
  auto empty = copy.getOutputs()[0].getDefiningOp<tensor::EmptyOp>();
  if (!empty ||
      !llvm::equal(copy.getIndexingMapsArray(), ArrayRef{fixed, same}))
    return {};
  Value wanted = e.getExtent(empty, axis);
  if (wanted.getParentBlock() == op.thenBlock())
    return {};

  // This holds, and tells the passes that follow so.
  Value own = e.getExtent(array, axis);
  e.require(e(own).eq(tested),
            {Fault::Size, "the extents {0} and {1} differ", {own, tested}});
  Values extents;
  for (int64_t each : llvm::seq(rank))
    extents.push_back(each == axis ? e(test).select(wanted, tested)
                                   : e.getExtent(array, each));
  return accel::BroadcastOp::create(e, op.getType(0), array, extents,
                                    Importer::getDynamic(rank))
      .getResult(0);
}

/// Slices that fill an empty array from end to end of one axis.
static Value concatenate(Importer &e, tensor::InsertSliceOp last) {
  ArrayRef<int64_t> shape = last.getType().getShape();
  ArrayRef<int64_t> starts = last.getStaticOffsets();
  size_t axis = llvm::find_if(starts, std::identity()) - starts.begin();
  if (axis == shape.size() || !last.getType().hasStaticShape())
    return {};
  Values parts;
  Value rest = last;
  for (int64_t end = shape[axis]; end > 0;) {
    auto op = rest.getDefiningOp<tensor::InsertSliceOp>();
    if (!op || op.getStaticSizes() != op.getSourceType().getShape() ||
        !op.getSourceType().hasStaticShape() || !op.hasUnitStride())
      return {};
    end -= op.getStaticSizes()[axis];
    for (auto [each, start, size] :
         llvm::enumerate(op.getStaticOffsets(), op.getStaticSizes()))
      if (each == axis ? start != end : start != 0 || size != shape[each])
        return {};
    parts.push_back(op.getSource());
    rest = op.getDest();
  }
  if (parts.empty() || !rest.getDefiningOp<tensor::EmptyOp>())
    return {};
  std::ranges::reverse(parts);
  return tensor::ConcatOp::create(e, last.getType(), axis, parts);
}

/// JAX's running totals, which are windows as long as an axis over an array
/// with as much padding. Those would take quadratic time.
static Value scan(Importer &e, linalg::GenericOp op) {
  if (op.getNumDpsInputs() != 2 || op.getNumResults() != 1 ||
      op.hasDynamicShape() || op->use_empty() || !findObstacle(op).empty())
    return {};
  auto pad = op.getInputs()[0].getDefiningOp<tensor::PadOp>();
  RankedTensorType type = getArrayType(op.getResult(0));
  int64_t rank = type.getRank();
  std::optional<Reduction> reduction =
      Reduction::find(*op.getBlock(), groupResults(op)->front());
  if (!pad || pad.getSourceType() != type || op.getNumLoops() != rank + 1 ||
      !reduction || !reduction->isPlain() ||
      reduction->elements[0] != op.getBlock()->getArgument(0))
    return {};

  // The zero of a sum has either sign.
  Attribute padding, neutral;
  Value given = pad.getConstantPaddingValue();
  matchPattern(reduction->getNeutral(e)[0], m_Constant(&neutral));
  if (!given || !matchPattern(given, m_Constant(&padding)) ||
      !(padding == neutral || (matchPattern(padding, m_AnyZeroFloat()) &&
                               matchPattern(neutral, m_AnyZeroFloat()))))
    return {};

  AffineMap kept = e.getMultiDimIdentityMap(rank + 1).dropResult(rank);
  AffineExpr within = e.getAffineDimExpr(rank);
  for (auto [axis, length] : llvm::enumerate(type.getShape())) {
    AffineMap sliding =
        kept.dropResult(axis).insertResult(kept.getResult(axis) + within, axis);
    SmallVector<int64_t> full(rank), none(rank);
    full[axis] = length - 1;
    auto low = getConstantIntValues(pad.getMixedLowPad());
    auto high = getConstantIntValues(pad.getMixedHighPad());
    bool isLeft = low == full && high == none;
    if (op.getIndexingMapsArray()[0] != sliding ||
        op.getIndexingMapsArray()[2] != kept ||
        op.getStaticLoopRanges()[rank] != length ||
        !(isLeft || (low == none && high == full)))
      continue;
    auto totals = ScanOp::create(e, type, pad.getSource(), ValueRange(),
                                 isLeft ? Direction::Left : Direction::Right,
                                 /*exclusive=*/false, e.getI64IntegerAttr(axis),
                                 /*commutative=*/true);
    reduction->define(e, totals.getCombiner());
    Value sum = e.map(
        type, {op.getOutputs()[0], totals.getResult(0)},
        [&](ValueRange x) { return reduction->combine(e, x[0], x[1]); })[0];
    sum.setType(type);
    return sum;
  }
  return {};
}

void accel::shortenIdioms(Operation *root) {
  root->walk([](Operation *op) {
    Importer e(op);
    auto by = [&](auto function) {
      return [&e, function](auto each) { return function(e, each); };
    };
    Value shorter = llvm::TypeSwitch<Operation *, Value>(op)
                        .Case([&](arith::IndexCastOp cast) {
                          return cast.getType().isIndex()
                                     ? findIndex(e, cast.getIn())
                                     : Value();
                        })
                        .Case<arith::CmpIOp>(by(compareIndices))
                        .Case<tensor::ExtractOp>(by(findListed))
                        .Case<scf::IfOp>(by(broadcast))
                        .Case<tensor::InsertSliceOp>(by(concatenate))
                        .Case<linalg::GenericOp>(by(scan))
                        .Default(Value());
    if (!shorter)
      return;
    auto listed = op->getOperand(0).getDefiningOp<tensor::FromElementsOp>();
    op->getResult(0).replaceAllUsesWith(shorter);
    op->erase();
    if (listed && listed->use_empty())
      listed.erase();
  });
}
