//===- Stages.h - The pieces of a kernel that skeletons use -----*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_COMMON_STAGES_H
#define ACC_LIB_CODEGEN_COMMON_STAGES_H

#include "CodeGen/Host/Frame.h"

namespace mlir::accel {

/// The total of some elements, if there are any. Operators need no neutral
/// element, so `exists` stands in for one.
struct Partial {
  Value exists;
  Values fields;

  /// For passing through control flow.
  Values pack() const { return join(exists, fields); }
  static Partial unpack(ValueRange packed) {
    return {packed[0], packed.drop_front()};
  }
};

/// The operator of a fold, a scan or an update. It is only ever seen to run on
/// real elements.
class Combiner {
public:
  using Function = std::function<Values(ValueRange left, ValueRange right)>;
  Combiner(Emitter &e, Region &region, const IRMapping &scope);
  Combiner(Emitter &e, TypeRange fields, Function function, bool isHarmless)
      : e(&e), fields(fields), function(std::move(function)),
        isSpeculated(isHarmless) {}

  TypeRange getFields() const { return fields; }
  /// Whether running it on garbage does nothing but give garbage.
  bool isHarmless() const { return isSpeculated; }
  Partial getNothing() const;
  Values operator()(ValueRange left, ValueRange right) const {
    return function(left, right);
  }
  /// `left ⊕ right` if the condition holds, else `otherwise`.
  Values applyIf(Value condition, ValueRange left, ValueRange right,
                 ValueRange otherwise) const;
  Partial merge(const Partial &left, const Partial &right) const;

private:
  Emitter *e;
  SmallVector<Type> fields;
  Function function;
  /// Whether to run it regardless, and pick the result with a select.
  bool isSpeculated;
};

/// The `init` of a stage, which is nothing if it has none.
Partial getInit(Emitter &e, Operation *stage, const IRMapping &scope);

/// Copies as much of the arithmetic behind a value as `scope` lacks.
Value recompute(Emitter &e, Value value, IRMapping &scope);

/// Copies an op such that it writes and updates only if the condition holds.
/// Returns its results.
Values cloneWritingIf(Emitter &e, Operation &op, IRMapping &scope,
                      Value condition);

/// The same, given which of its `acc.neighbour`s are known to meet no edge.
Values cloneInInterior(Emitter &e, Operation &op, IRMapping &scope,
                       Value mayWrite,
                       function_ref<bool(NeighbourOp)> isInside);

/// Emits a kernel's body for one row, in pieces between its shared stages.
class Row {
public:
  Row(Emitter &e, const Frame &frame, Value row)
      : Row(e, frame.getBody(), frame.scope, row) {}
  /// Or the body of a loop stage, for one turn.
  Row(Emitter &e, Region &body, IRMapping scope, Value number);

  /// Emits ops up to the next shared stage or segmented fold and returns it, or
  /// null at the end.
  /// Several threads may run them, so they write only where `isLeader` holds.
  Operation *advance(Value isLeader);
  /// Emits all that is left for a single thread.
  void finishAlone();
  void setResults(Operation *stage, ValueRange results) {
    scope.map(stage->getResults(), results);
  }
  Int getLength(Operation *stage) const {
    return {e, scope.lookupOrDefault(getStageLength(stage))};
  }

  Partial getInit(Operation *stage) const {
    return accel::getInit(e, stage, scope);
  }

  IRMapping scope;

private:
  Emitter &e;
  Operation *next;
};

/// The region that a scan reduces its writer's values with, if it has one.
Region *getReducer(Operation *stage);

struct RangeTotals {
  /// The carry combined with the elements, and what the scan reduced.
  Partial total;
  Values reduced;
};

/// Runs a stage at one position. A scan's writer runs only if `writes` is set.
RangeTotals runStep(Emitter &e, Operation *stage, const IRMapping &scope,
                    Value position, const Partial &before, bool writes);
/// The same over [begin, end).
RangeTotals runRange(Emitter &e, Operation *stage, const IRMapping &scope,
                     Value begin, Value end, const Partial &carry, bool writes);

/// Runs a whole stage in one thread, and returns its results.
Values runSequentially(Emitter &e, Operation *stage, const IRMapping &scope);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_COMMON_STAGES_H
