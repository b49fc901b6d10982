//===- Contraction.h - Folds over pairs of operands -------------*- C++ -*-===//
//
// A fold is a contraction if what it reads falls into two sides, each of which
// is the same along an axis that the other moves with:
//
//   out[b, i, j] = fold over k of f(left[b, i, k], right[b, j, k])
//
// A tile of results then needs only a slice of each side. Whatever depends on
// one side alone counts as that side's operand, so it is computed once for a
// tile. The columns j may also be the positions of an outer fold, as in a
// search for the nearest neighbour, and the pairs are then never stored.
// Nor are they in a chain, such as attention, whose left operand is made from a
// product of its own.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_ANALYSIS_CONTRACTION_H
#define ACCDIALECT_ANALYSIS_CONTRACTION_H

#include "AccDialect/Analysis/AccessPattern.h"

namespace mlir::accel {

/// On a fold: its first field is the maximum M of some x. Each other is the sum
/// of `exp(x - M)` times that field of the elements. Where those are halves,
/// the exponentials may be rounded to halves too.
inline constexpr StringLiteral kRescales = "rescales";

class Contraction {
public:
  /// The longest inner fold of a chain that a GPU has tiles for.
  static constexpr int64_t kLongestInner = 128;

  static std::optional<Contraction> find(KernelOp kernel);

  enum Side : uint8_t { kRows, kColumns };
  /// Some of the indices, the fastest last.
  struct Group {
    Values indices, extents;
    /// For a side: what the rest of the reader takes from it.
    Values operands;
  };

  Int count(Emitter &e, const Group &group, const IRMapping &scope = {}) const;
  Value getDepth() const { return fold.getLength(); }
  /// The stage that stands in the kernel.
  FoldStageOp getStage() const { return outer ? outer : fold; }

  /// If the fold is a sum of products of floats: the type that it is kept in,
  /// and each side has its factor as its one operand, at its narrowest.
  FloatType productType;
  /// The types of a side's operands as they are used.
  SmallVector<Type> getStagedTypes(Side side) const;
  bool isSum(unsigned field) const;
  /// A tile keeps a sum in `f32` although it was widened to `f64`.
  bool sumsInSingles() const;
  /// The types that a tile keeps its totals in.
  SmallVector<Type> getStepTypes() const;
  /// Whether a side's reads move least along the fold, rather than along it.
  bool runsAlongDepth(Side side) const {
    return runsAlong(sides[side].operands, getInnermost(fold).first,
                     sides[side].indices.back());
  }
  bool runsAlong(ValueRange operands, Value along, Value across) const;
  /// The stride of a value along an index, or along the fold's last axis.
  Stride getStride(Value value, Value index) const;
  /// The index and the extent of a fold's last axis.
  static std::pair<Value, Value> getInnermost(FoldStageOp fold);

  KernelOp kernel;
  mutable FoldStageOp fold;
  /// Null unless it folds the columns.
  mutable FoldStageOp outer;
  /// Null unless it is a chain. This sums the products of two halves, of which
  /// one is the same for all positions of `fold`, and the other for all rows.
  /// `fold` then sums products of halves too, or else has `kRescales` with the
  /// fields x, 1 and the columns' operand.
  mutable FoldStageOp inner;
  std::array<Value, 2> innerFactors;
  std::array<Group, 2> sides;
  Group batch;
  /// The kernel's own axes, in order.
  Group all;
  /// What the fold uses that is the same for all pairs of a batch.
  Values uniforms;
  /// What runs for each pair and position, and its work.
  SmallVector<Operation *> pairwise;
  int64_t work = 0;

private:
  class Finder;
  static std::optional<Contraction> findColumns(Contraction c);
};

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_CONTRACTION_H
