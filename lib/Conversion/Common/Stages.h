//===- Stages.h - The pieces of a kernel that skeletons use -----*- C++ -*-===//

#ifndef ACC_LIB_CONVERSION_COMMON_STAGES_H
#define ACC_LIB_CONVERSION_COMMON_STAGES_H

#include "Frame.h"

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
  Combiner(Emitter &e, Region &region, const IRMapping &scope);

  TypeRange getFields() const { return getYielded(*region).getTypes(); }
  /// Whether running it on garbage does nothing but give garbage.
  bool isHarmless() const { return isSpeculated; }
  Partial getNothing() const;
  /// The `init` of a stage, which is nothing if it has none.
  Partial getInit(Operation *stage) const;

  Values operator()(ValueRange left, ValueRange right) const;
  /// `left ⊕ right` if the condition holds, else `otherwise`.
  Values applyIf(Value condition, ValueRange left, ValueRange right,
                 ValueRange otherwise) const;
  Partial merge(const Partial &left, const Partial &right) const;

private:
  Emitter *e;
  Region *region;
  const IRMapping *scope;
  /// Whether to run it regardless, and pick the result with a select.
  bool isSpeculated;
};

/// Whether `op` is or holds a write or an update.
bool writesArrays(Operation *op);
/// Copies an op such that it does those only if the condition holds. Returns
/// its results.
Values cloneWritingIf(Emitter &e, Operation &op, IRMapping &scope,
                      Value condition);

/// Emits a kernel's body for one row, in pieces between its shared stages.
class Row {
public:
  Row(Emitter &e, const Frame &frame, Value row)
      : Row(e, frame.kernel->getRegion(0), frame.scope, row) {}
  /// Or the body of a loop stage, for one turn.
  Row(Emitter &e, Region &body, IRMapping scope, Value number);

  /// Emits ops up to the next shared stage and returns it, or null at the end.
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

/// Runs a stage over [begin, end) in one thread. A scan's writer runs only if
/// `writes` is set.
RangeTotals runRange(Emitter &e, Operation *stage, const IRMapping &scope,
                     Value begin, Value end, const Partial &carry, bool writes);

/// Runs a whole stage in one thread, and returns its results.
Values runSequentially(Emitter &e, Operation *stage, const IRMapping &scope);

} // namespace mlir::accel

#endif // ACC_LIB_CONVERSION_COMMON_STAGES_H
