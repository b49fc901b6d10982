//===- Pairs.cpp - A tile of a contraction's pairs ------------------------===//

#include "Pairs.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// What a frame has from `partitionPairs`.
enum Extra : uint8_t { kRowTiles, kColumnTiles, kSpans, kSpanSize, kTotals };
} // namespace

//===----------------------------------------------------------------------===//
// Spans
//===----------------------------------------------------------------------===//

void accel::partitionPairs(Host &h, const Contraction &c, TileShape shape,
                           int64_t wanted, int64_t shortest,
                           function_ref<void(Int, ValueRange)> tiles,
                           function_ref<void(ValueRange)> merge) {
  auto [rows, columns] = c.sides;
  Int rowTiles = c.count(h, rows).ceilDiv(shape.rows);
  Int columnTiles =
      c.outer ? h.index(1) : c.count(h, columns).ceilDiv(shape.columns);
  Int count = c.count(h, c.batch) * rowTiles * columnTiles;

  Int length = h(c.getStage().getLength());
  int unit = c.outer ? shape.columns : shape.depth;
  Int size = length.ceilDiv((h.index(wanted) / count.max(1)).max(1));
  size = size.max(shortest).ceilDiv(unit) * unit;
  Int spans = length.ceilDiv(size);
  Int slots = spans * c.kernel->getOperand(0) * c.getStage().getNumResults();
  Int isSplit = spans > 1;
  h.withScratch(isSplit.select(slots * sizeof(int64_t), 0), h.index(0),
                [&](Value totals) {
                  Values extras{rowTiles, columnTiles, spans, size, totals};
                  tiles(count * spans, extras);
                  h.when(isSplit, [&] { merge(extras); });
                });
}

static Value locateTotal(MemoryEmitter &e, const Frame &frame, size_t field,
                         Int span, Int number) {
  Int plane = e(frame.extras[kSpans]) * field + span;
  return e.advance(frame.extras[kTotals], e.getI64Type(),
                   plane * frame.rows + number);
}

/// Runs a row of the kernel, given what its stage's elements come to.
static void finishRow(Emitter &e, const Frame &frame, FoldStageOp stage,
                      Int number, function_ref<Values(const Combiner &)> fold) {
  Row row(e, frame, number);
  row.advance(e.boolean(true));
  Combiner combiner(e, stage.getCombiner(), row.scope);
  Partial all{e.boolean(true), fold(combiner)};
  row.setResults(stage, combiner.merge(row.getInit(stage), all).fields);
  row.finishAlone();
}

void accel::mergeSpans(MemoryEmitter &e, const Frame &frame,
                       const Contraction &c, Int number) {
  auto load = [&](Int span) {
    Values tuple;
    for (auto [field, type] : llvm::enumerate(c.getStage().getResultTypes()))
      tuple.push_back(e.load(type, locateTotal(e, frame, field, span, number)));
    return tuple;
  };
  finishRow(e, frame, c.getStage(), number, [&](const Combiner &combiner) {
    Values first = load(e.index(0));
    return e.loop(e.index(1), frame.extras[kSpans], 1, first,
                  [&](Int span, ValueRange total) {
                    return combiner(total, load(span));
                  });
  });
}

//===----------------------------------------------------------------------===//
// Operands
//===----------------------------------------------------------------------===//

static Values recomputeAll(Emitter &e, ValueRange values, IRMapping &scope) {
  return llvm::map_to_vector(
      values, [&](Value value) { return recompute(e, value, scope); });
}

Pairs::Pairs(MemoryEmitter &e, const Frame &frame, const Contraction &c,
             TileShape shape, Int number)
    : c(c), shape(shape), counts{c.count(e, c.sides[0], frame.scope),
                                 c.count(e, c.sides[1], frame.scope)},
      e(e), frame(frame), uniform(frame.scope) {
  Int rest = number.toI32();
  auto take = [&](Extra extra) {
    Int count = e(frame.extras[extra]).toI32();
    return (std::exchange(rest, rest / count) % count).toIndex();
  };
  firstColumn = take(kColumnTiles) * shape.columns;
  firstRow = take(kRowTiles) * shape.rows;
  span = take(kSpans);
  enter(c.batch, rest.toIndex(), uniform);
  recomputeAll(e, c.uniforms, uniform);

  Int size = e(frame.extras[kSpanSize]);
  Int begin = span * size;
  Int depth = e(frame.lookup(c.getDepth()));
  firstPosition = c.outer ? e.index(0) : begin;
  endPosition = c.outer ? depth : (begin + size).min(depth);
  firstColumn = c.outer ? begin : firstColumn;
  endColumn = (firstColumn + (c.outer ? size : e.index(shape.columns)))
                  .min(counts[Contraction::kColumns]);
}

void Pairs::enter(const Contraction::Group &group, Int index,
                  IRMapping &scope) const {
  Values extents = recomputeAll(e, group.extents, scope);
  if (extents.size() == 1)
    scope.map(group.indices[0], Value(index));
  else if (!extents.empty())
    scope.map(
        group.indices,
        DelinearizeOp::create(e, ValueRange(extents).getTypes(), index, extents)
            .getIndices());
}

IRMapping Pairs::enter(Side side, Int index, bool mayBePast) const {
  IRMapping scope = uniform;
  enter(c.sides[side], mayBePast ? index.min(counts[side] - 1) : index, scope);
  Value number = c.kernel->getRegion(0).getArgument(0);
  if (c.outer && side == Contraction::kRows && !scope.contains(number))
    scope.map(number,
              LinearizeOp::create(e, recomputeAll(e, c.all.indices, scope),
                                  recomputeAll(e, c.all.extents, scope))
                  .getResult());
  return scope;
}

Values Pairs::getOperands(Side side, IRMapping scope, Int position) const {
  scope.map(Value(c.fold.getReader().getArgument(0)), Value(position));
  return recomputeAll(e, c.sides[side].operands, scope);
}

/// Works on vectors too.
static Value extend(Emitter &e, Value value, Type element) {
  auto vector = dyn_cast<VectorType>(value.getType());
  Type type = vector ? vector.clone(element) : element;
  return value.getType() == type ? value
                                 : arith::ExtFOp::create(e, type, value);
}

Values Pairs::prepare(Values operands) const {
  if (c.productType)
    operands[0] = extend(e, operands[0], c.productType);
  return operands;
}

//===----------------------------------------------------------------------===//
// Totals
//===----------------------------------------------------------------------===//

Values Pairs::getZeros() const {
  Values zeros;
  for (auto [field, type] : llvm::enumerate(c.getStepTypes())) {
    if (!c.isSum(field))
      return {};
    zeros.push_back(isa<FloatType>(type) ? e.real(type, -0.0) : e.zero(type));
  }
  return zeros;
}

Values Pairs::step(ValueRange totals, ValueRange left, ValueRange right) const {
  if (c.productType)
    return {totals.empty()
                ? arith::MulFOp::create(e, left[0], right[0]).getResult()
                : math::FmaOp::create(e, left[0], right[0], totals[0])};
  IRMapping scope = uniform;
  scope.map(c.sides[Contraction::kRows].operands, left);
  scope.map(c.sides[Contraction::kColumns].operands, right);
  Values terms = getYielded(c.fold.getReader());
  if (c.sumsInSingles())
    for (Value &term : terms)
      term = term.getDefiningOp()->getOperand(0);
  terms = recomputeAll(e, terms, scope);
  if (totals.empty() || !c.sumsInSingles())
    return totals.empty() ? terms : getCombiner()(totals, terms);
  for (auto [term, total, model] :
       llvm::zip(terms, totals, getYielded(c.fold.getCombiner())))
    term = arith::AddFOp::create(
        e, total.getType(), total, term,
        model.getDefiningOp<arith::AddFOp>().getFastmath());
  return terms;
}

Values Pairs::widen(Values totals) const {
  for (auto [total, type] : llvm::zip(totals, c.fold.getResultTypes()))
    if (isa<FloatType>(type))
      total = extend(e, total, type);
  return totals;
}

Values Pairs::getOuterElement(IRMapping scope, Int column,
                              ValueRange totals) const {
  scope.map(Value(c.outer.getReader().getArgument(0)), Value(column));
  Values results = totals;
  if (!c.fold.getInit().empty())
    results = getCombiner()(recomputeAll(e, c.fold.getInit(), scope), totals);
  scope.map(c.fold.getResults(), results);
  return recomputeAll(e, getYielded(c.outer.getReader()), scope);
}

void Pairs::finish(Int row, Int column, ValueRange totals) const {
  IRMapping scope = uniform;
  enter(c.sides[Contraction::kRows], row, scope);
  if (!c.outer)
    enter(c.sides[Contraction::kColumns], column, scope);
  Int number =
      e(e.createOrFold<LinearizeOp>(recomputeAll(e, c.all.indices, scope),
                                    recomputeAll(e, c.all.extents, scope)));
  Int isSplit = e(frame.extras[kSpans]) > 1;
  e.when(isSplit, [&] {
    for (auto [field, total] : llvm::enumerate(totals))
      e.store(total, locateTotal(e, frame, field, span, number));
  });
  e.when(~isSplit, [&] {
    finishRow(e, frame, c.getStage(), number,
              [&](const Combiner &) { return totals; });
  });
}
