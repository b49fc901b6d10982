//===- Pairs.h - A tile of a contraction's pairs ----------------*- C++ -*-===//
//
// If there are too few tiles to fill the device, the kernel's stage is cut into
// spans. Each leaves its totals in memory, and a second pass combines them in
// order. The spans depend on the extents alone, so results repeat.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CODEGEN_COMMON_PAIRS_H
#define ACC_LIB_CODEGEN_COMMON_PAIRS_H

#include "Stages.h"

#include "AccDialect/Analysis/Contraction.h"

namespace mlir::accel {

/// The rows and columns of a tile, and the positions that it takes at a time.
struct TileShape {
  int rows = 1, columns = 1, depth = 1;
};

/// Runs `tiles` with the number of tiles, and then if needed `merge`. Both pass
/// `extras` on to their frames. There are about `wanted` tiles, unless a span
/// would then have fewer than `shortest` positions.
void partitionPairs(Host &h, const Contraction &c, TileShape shape,
                    int64_t wanted, int64_t shortest,
                    function_ref<void(Int count, ValueRange extras)> tiles,
                    function_ref<void(ValueRange extras)> merge);
/// The second pass, for one row of the kernel.
void mergeSpans(MemoryEmitter &e, const Frame &frame, const Contraction &c,
                Int number);

/// Emits the parts of one tile. A row or a column counts from the start of its
/// batch, and one past the end repeats the last.
class Pairs {
public:
  using Side = Contraction::Side;

  Pairs(MemoryEmitter &e, const Frame &frame, const Contraction &c,
        TileShape shape, Int number);

  IRMapping enter(Side side, Int index, bool mayBePast = true) const;
  /// A side's operands at a position, in a scope that it has entered.
  Values getOperands(Side side, IRMapping scope, Int position) const;
  /// Those as `step` takes them.
  Values prepare(Values operands) const;

  /// Totals before any position, if the operator has such.
  Values getZeros() const;
  /// With no totals, this starts them.
  Values step(ValueRange totals, ValueRange left, ValueRange right) const;
  /// The same totals in the fold's own types.
  Values widen(Values totals) const;
  Combiner getCombiner() const { return {e, c.fold.getCombiner(), uniform}; }

  /// What the outer fold takes for a pair that exists, in a scope that has
  /// entered its row.
  Values getOuterElement(IRMapping scope, Int column, ValueRange totals) const;
  Combiner getOuterCombiner() const {
    return {e, c.outer.getCombiner(), uniform};
  }
  /// Takes the span's totals of the kernel's stage, for a pair that exists. If
  /// there is an outer fold, they are those of a row.
  void finish(Int row, Int column, ValueRange totals) const;

  const Contraction &c;
  const TileShape shape;
  /// The number of rows, and of columns.
  std::array<Int, 2> counts;
  /// With an outer fold, it has all the tiles up to `endColumn`.
  Int firstRow, firstColumn, endColumn;
  Int firstPosition, endPosition;

private:
  void enter(const Contraction::Group &group, Int index,
             IRMapping &scope) const;

  MemoryEmitter &e;
  const Frame &frame;
  IRMapping uniform;
  Int span;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_COMMON_PAIRS_H
