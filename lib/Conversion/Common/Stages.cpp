//===- Stages.cpp - The pieces of a kernel that skeletons use -------------===//

#include "Stages.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Combiners
//===----------------------------------------------------------------------===//

Combiner::Combiner(Emitter &e, Region &region, const IRMapping &scope)
    : e(&e), region(&region), scope(&scope),
      isSpeculated(isSafeToSpeculate(region)) {}

Partial Combiner::getNothing() const {
  return {e->boolean(false), e->zeros(getFields())};
}

Partial Combiner::getInit(Operation *stage) const {
  ValueRange init = stage->getOperands().drop_front();
  if (init.empty())
    return getNothing();
  return {e->boolean(true), llvm::map_to_vector(init, [&](Value value) {
            return scope->lookupOrDefault(value);
          })};
}

Values Combiner::operator()(ValueRange left, ValueRange right) const {
  return e->apply(*region, join(left, right), *scope);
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

bool accel::writesArrays(Operation *op) {
  WalkResult result = op->walk([](Operation *nested) {
    return isa<WriteOp, UpdateOp>(nested) ? WalkResult::interrupt()
                                          : WalkResult::advance();
  });
  return result.wasInterrupted();
}

Row::Row(Emitter &e, const Frame &frame, Value row) : scope(frame.scope), e(e) {
  Block &body = frame.kernel->getRegion(0).front();
  scope.map(body.getArgument(0), row);
  next = &body.front();
}

Operation *Row::advance(Value isLeader) {
  while (!isa<YieldOp>(next)) {
    Operation *op = std::exchange(next, next->getNextNode());
    if (isSharedStage(op))
      return op;
    if (op->getNumResults() == 0)
      e.when(isLeader, [&] { e.clone(*op, scope); });
    else
      e.clone(*op, scope);
  }
  return nullptr;
}

//===----------------------------------------------------------------------===//
// One thread
//===----------------------------------------------------------------------===//

Partial accel::runRange(Emitter &e, Operation *stage, const IRMapping &scope,
                        Value begin, Value end, const Partial &carry,
                        bool writes) {
  Combiner combiner(e, stage->getRegion(1), scope);
  size_t count = carry.fields.size();
  Values total =
      e.loop(begin, end, 1, carry.fields, [&](Int position, ValueRange before) {
        Values read = e.apply(stage->getRegion(0), position, scope);
        ArrayRef<Value> element = ArrayRef(read).take_front(count);
        Values after = combiner.applyIf(position.ne(begin) | carry.exists,
                                        before, element, element);
        if (auto scan = dyn_cast<ScanStageOp>(stage); scan && writes)
          e.apply(
              scan.getWriter(),
              join(position, before, after, ArrayRef(read).drop_front(count)),
              scope);
        return after;
      });
  return {(e(begin) < end) | carry.exists, total};
}

Values accel::runSequentially(Emitter &e, Operation *stage,
                              const IRMapping &scope) {
  Value begin = e.index(0);
  Value end = scope.lookupOrDefault(getStageLength(stage));
  if (auto map = dyn_cast<MapStageOp>(stage)) {
    e.loop(begin, end, 1,
           [&](Int position) { e.apply(map.getBody(), position, scope); });
    return {};
  }
  Partial init = Combiner(e, stage->getRegion(1), scope).getInit(stage);
  Partial total = runRange(e, stage, scope, begin, end, init, /*writes=*/true);
  total.fields.resize(stage->getNumResults());
  return total.fields;
}
