//===- TeamFold.h - Folds by a team, and by several blocks ------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_FOLD_TEAMFOLD_H
#define ACC_LIB_CODEGEN_GPU_FOLD_TEAMFOLD_H

#include "CodeGen/GPU/Rows/Share.h"

namespace mlir::accel {

class TeamFold {
public:
  /// Gives the element of each item of a batch.
  using Reader = function_ref<SmallVector<Values>(const Batch &)>;

  TeamFold(const Team &team, Region &region, const IRMapping &scope,
           bool isPromisedCommutative = false);

  /// The total of positions [begin, end), in every thread of the team.
  Partial foldRange(Int begin, Int end, Reader read) const;
  /// The total of a block's part of a row, if each has up to `partSize` of its
  /// positions.
  Partial foldPart(const Share &share, Int length, Int partSize,
                   Reader read) const;
  /// The total of a tile, from each thread's batch.
  Partial foldTile(const Batch &batch, ArrayRef<Values> elements) const;

  /// The scratch memory for the totals of rows in several parts, all zero at
  /// the launch.
  static Int getBytes(Int rows, Int parts, TypeRange fields);
  /// Given the total of this block's part, runs `finish` on that of the row in
  /// one thread, if this is the last of the row's blocks to have started.
  void foldParts(const Share &share, Value totals, const Partial &own,
                 Value isLast,
                 function_ref<void(const Partial &)> finish) const;

  Combiner combiner;

private:
  Partial foldItems(const Batch &batch, ArrayRef<Values> elements, int first,
                    int count) const;
  Partial foldStretch(const Batch &batch, ArrayRef<Values> elements) const;
  Partial foldInAnyOrder(Int begin, Int end, Int step, Reader read) const;
  Partial foldInOrder(Int begin, Int end, Reader read) const;
  Partial foldTotals(const Share &share, Value totals) const;

  Gpu &g;
  Team team;
  bool commutes;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_FOLD_TEAMFOLD_H
