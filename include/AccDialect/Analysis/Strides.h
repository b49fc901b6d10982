//===- Strides.h - How values change as an index grows ----------*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_STRIDES_H
#define ACCDIALECT_ANALYSIS_STRIDES_H

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// How much a value grows as an index grows by one: a constant times some
/// values that do not change with it, such as the extents of later axes.
struct Stride {
  enum class Kind : uint8_t {
    Exact,
    /// It holds except where a stencil meets an edge.
    AwayFromEdges,
    /// The value may change in any way, as the offset of a gather does.
    Irregular,
  };

  int64_t constant = 0;
  Values factors;
  Kind kind = Kind::Exact;

  static Stride getIrregular() { return {.kind = Kind::Irregular}; }

  /// The stride, if it is exactly a constant.
  std::optional<int64_t> getConstant() const;
  bool isZero() const { return getConstant() == 0; }
  /// Whether it is exactly 1 or -1.
  bool isUnit() const { return std::abs(getConstant().value_or(0)) == 1; }

  /// The elements that memory moves for each one that is used, if neighbouring
  /// lanes are this far apart: from 0, if they share one, to `kWorstTraffic`.
  int64_t estimateTraffic() const;
  static constexpr int64_t kWorstTraffic = 8;

  /// Emits the product of the factors and of the constant's magnitude.
  Int emitMagnitude(Emitter &e, const IRMapping &scope = {}) const;
};

/// The strides of a block's values, and of those nested in it, along one index.
class Strides {
public:
  /// Along the block's first argument.
  explicit Strides(Block &block) : Strides(block, block.getArgument(0)) {}
  /// Along an argument, or along a result of an `acc.delinearize` of the first.
  /// The other indices stay as they are. Any other argument may change.
  Strides(Block &block, Value index);

  Stride operator[](Value value) const { return strides.lookup(value); }
  std::optional<int64_t> get(Value value) const {
    return (*this)[value].getConstant();
  }
  /// Whether `op` computes the same at each position.
  bool isInvariant(Operation *op) const { return !varying.contains(op); }

private:
  void visit(Operation *op);
  Stride derive(Operation *op) const;

  DenseMap<Value, Stride> strides;
  DenseSet<Operation *> varying;
};

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_STRIDES_H
