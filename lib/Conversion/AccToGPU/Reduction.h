//===- Reduction.h - Folds by a team, and by several blocks -----*- C++ -*-===//

#ifndef ACC_LIB_CONVERSION_ACCTOGPU_REDUCTION_H
#define ACC_LIB_CONVERSION_ACCTOGPU_REDUCTION_H

#include "Team.h"

namespace mlir::accel {

class Reduction {
public:
  /// Gives the element of each item of a batch.
  using Reader = function_ref<SmallVector<Values>(const Batch &)>;

  Reduction(const Team &team, Region &region, const IRMapping &scope,
            bool isPromisedCommutative = false);

  /// The total of positions [begin, end), in every thread of the team.
  Partial foldRange(Int begin, Int end, Reader read) const;
  /// The total of a tile, from each thread's batch.
  Partial foldTile(const Batch &batch, ArrayRef<Values> elements) const;

  /// The blocks that share a row, each with a span of it.
  struct Spans {
    Int rows, row, count, own;
    /// If `count` is over 1: `getBytes` bytes, of which `getCounterBytes`
    /// zeros.
    Value scratch;
  };
  static Int getCounterBytes(Int rows) { return rows * 4; }
  static Int getBytes(Int rows, Int spans, TypeRange fields) {
    return getCounterBytes(rows) * (spans * Gpu::countWords(fields) + 1);
  }
  /// Given the total of this block's span, runs `finish` on that of the row, in
  /// one thread of one of its blocks.
  void foldSpans(const Spans &spans, const Partial &own,
                 function_ref<void(const Partial &)> finish) const;

  /// Folds `count` totals that other blocks have stored, `stride` apart.
  Partial foldTotals(Value totals, Int first, Int::Operand stride,
                     Int count) const;

  Combiner combiner;

private:
  Partial foldItems(const Batch &batch, ArrayRef<Values> elements, int first,
                    int count) const;
  Partial foldStretch(const Batch &batch, ArrayRef<Values> elements) const;
  Partial foldInAnyOrder(Int begin, Int end, Reader read) const;
  Partial foldInOrder(Int begin, Int end, Reader read) const;

  Gpu &g;
  Team team;
  bool commutes;
};

/// Counts a block in, after its stores. Returns whether it is the last of
/// `count`, which may then load what all of them stored.
Value countArrival(Gpu &g, Value counters, Int counter, Int count);

} // namespace mlir::accel

#endif // ACC_LIB_CONVERSION_ACCTOGPU_REDUCTION_H
