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
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CODEGEN_COMMON_CONTRACTION_H
#define ACC_LIB_CODEGEN_COMMON_CONTRACTION_H

#include "AccDialect/Analysis/AccessPattern.h"

namespace mlir::accel {

class Contraction {
public:
  /// Takes a flat kernel.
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
  /// Whether a side's reads move least along the fold, rather than along it.
  bool runsAlongDepth(Side side) const;
  /// The stride of a value along an index, or along the fold's last axis.
  Stride getStride(Value value, Value index) const;
  /// The fold's last axis.
  std::pair<Value, Value> getInnermost() const;

  KernelOp kernel;
  mutable FoldStageOp fold;
  /// Null unless it folds the columns.
  mutable FoldStageOp outer;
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
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_COMMON_CONTRACTION_H
