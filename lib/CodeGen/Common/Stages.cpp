//===- Stages.cpp - The pieces of a kernel that skeletons use -------------===//

#include "Stages.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Combiners
//===----------------------------------------------------------------------===//

Combiner::Combiner(Emitter &e, Region &region, const IRMapping &scope)
    : Combiner(
          e, getYielded(region).getTypes(),
          [&e, &region, &scope](ValueRange left, ValueRange right) {
            return e.apply(region, join(left, right), scope);
          },
          isSafeToSpeculate(region)) {}

Partial Combiner::getNothing() const {
  return {e->boolean(false), e->zeros(getFields())};
}

Values Combiner::applyIf(Value condition, ValueRange left, ValueRange right,
                         ValueRange otherwise) const {
  if (isSpeculated && !matchPattern(condition, m_Constant()))
    return e->select(condition, (*this)(left, right), otherwise);
  return e->choose(condition, [&] { return (*this)(left, right); }, otherwise);
}

Partial Combiner::merge(const Partial &left, const Partial &right) const {
  Int hasLeft(*e, left.exists);
  Values either = e->select(right.exists, right.fields, left.fields);
  return {hasLeft | right.exists,
          applyIf(hasLeft & right.exists, left.fields, right.fields, either)};
}

//===----------------------------------------------------------------------===//
// Rows
//===----------------------------------------------------------------------===//

Partial accel::getInit(Emitter &e, Operation *stage, const IRMapping &scope) {
  ValueRange init = stage->getOperands().drop_front();
  if (init.empty())
    return Combiner(e, getCombiner(stage), scope).getNothing();
  return {e.boolean(true), llvm::map_to_vector(init, [&](Value value) {
            return scope.lookupOrDefault(value);
          })};
}

Value accel::recompute(Emitter &e, Value value, IRMapping &scope) {
  if (!scope.contains(value)) {
    Operation *op = value.getDefiningOp();
    for (Value input : getInputs(op))
      recompute(e, input, scope);
    e.clone(*op, scope);
  }
  return scope.lookup(value);
}

Values accel::cloneWritingIf(Emitter &e, Operation &op, IRMapping &scope,
                             Value condition) {
  Operation *copy = e.clone(op, scope);
  Values results = copy->getResults();
  if (!matchPattern(condition, m_One()))
    copy->walk([&](Operation *each) {
      if (!isa<WriteOp, UpdateOp>(each))
        return;
      Emitter guarded(each);
      guarded.when(condition, [&] { guarded.clone(*each); });
      each->erase();
    });
  return results;
}

Values accel::cloneInInterior(Emitter &e, Operation &op, IRMapping &scope,
                              Value mayWrite,
                              function_ref<bool(NeighbourOp)> isInside) {
  cloneWritingIf(e, op, scope, mayWrite);
  op.walk([&](NeighbourOp original) {
    if (!isInside(original))
      return;
    auto copy = scope.lookup(original.getResult()).getDefiningOp<NeighbourOp>();
    Emitter before(copy);
    Value moved = before(copy.getIndex()) + copy.getDistance();
    copy.replaceAllUsesWith(moved);
    scope.map(original.getResult(), moved);
  });
  return llvm::map_to_vector(
      op.getResults(), [&](Value result) { return scope.lookup(result); });
}

Row::Row(Emitter &e, Region &body, IRMapping scope, Value number)
    : scope(std::move(scope)), e(e), next(&body.front().front()) {
  this->scope.map(body.getArgument(0), number);
}

Operation *Row::advance(Value isLeader) {
  while (!isa<YieldOp>(next)) {
    Operation *op = std::exchange(next, next->getNextNode());
    if (isSharedStage(op) || isa<RowOpInterface>(op))
      return op;
    if (op->getNumResults() == 0)
      e.when(isLeader, [&] { e.clone(*op, scope); });
    else
      cloneWritingIf(e, *op, scope, isLeader);
  }
  return nullptr;
}

void Row::finishAlone() {
  while (Operation *stage = advance(e.boolean(true)))
    setResults(stage, runSequentially(e, stage, scope));
}

//===----------------------------------------------------------------------===//
// One thread
//===----------------------------------------------------------------------===//

Region *accel::getReducer(Operation *stage) {
  auto scan = dyn_cast<ScanStageOp>(stage);
  return scan && scan.isReducing() ? &scan.getReducer() : nullptr;
}

RangeTotals accel::runStep(Emitter &e, Operation *stage, const IRMapping &scope,
                           Value position, const Partial &before, bool writes) {
  Values read = e.apply(getReader(stage), position, scope);
  ArrayRef<Value> element = ArrayRef(read).take_front(before.fields.size());
  Values after = Combiner(e, getCombiner(stage), scope)
                     .applyIf(before.exists, before.fields, element, element);
  Values written;
  if (auto scan = dyn_cast<ScanStageOp>(stage); scan && writes)
    written = e.apply(scan.getWriter(),
                      join(position, before.fields, after,
                           ArrayRef(read).drop_front(element.size())),
                      scope);
  return {{e.boolean(true), after}, written};
}

RangeTotals accel::runRange(Emitter &e, Operation *stage,
                            const IRMapping &scope, Value begin, Value end,
                            const Partial &carry, bool writes) {
  Region *reducer = writes ? getReducer(stage) : nullptr;
  size_t count = carry.fields.size();

  auto step = [&](Int position, ValueRange state) {
    Int isLater = position.ne(begin);
    Partial before{isLater | carry.exists, state.take_front(count)};
    auto [after, written] = runStep(e, stage, scope, position, before, writes);
    if (reducer)
      written =
          Combiner(e, *reducer, scope)
              .applyIf(isLater, state.drop_front(count), written, written);
    return join(after.fields, written);
  };
  Values blank = reducer ? e.zeros(stage->getResultTypes()) : Values();
  Values last = e.loop(begin, end, 1, join(carry.fields, blank), step);
  return {{(e(begin) < end) | carry.exists,
           Values(ArrayRef(last).take_front(count))},
          Values(ArrayRef(last).drop_front(count))};
}

Values accel::runSequentially(Emitter &e, Operation *stage,
                              const IRMapping &scope) {
  Value begin = e.index(0);
  Value end = scope.lookupOrDefault(getStageLength(stage));
  if (isa<MapStageOp, LoopStageOp>(stage)) {
    e.loop(begin, end, 1, [&](Int position) {
      Row(e, getReader(stage), scope, position).finishAlone();
    });
    return {};
  }
  Partial init = getInit(e, stage, scope);
  RangeTotals totals =
      runRange(e, stage, scope, begin, end, init, /*writes=*/true);
  Values results = getReducer(stage) ? totals.reduced : totals.total.fields;
  results.resize(stage->getNumResults());
  return results;
}
