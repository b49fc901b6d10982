//===- Batcher.h - Applies a function along a new first axis ----*- C++ -*-===//
//
// A value that differs within the batch becomes an array with one more axis,
// and an op on such values becomes the op that one would write for those
// arrays. An op with no such form runs in a loop over the batch. If its extents
// may differ too, as a filter's do, then the whole function does.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_FUNCTIONS_BATCHING_BATCHER_H
#define ACC_LIB_FUNCTIONS_BATCHING_BATCHER_H

#include "Functions/Builder.h"

namespace mlir::accel {

class Batcher {
public:
  /// From the best to the worst.
  enum class Outcome : uint8_t {
    Regular,
    ByTurns,
    /// What has been emitted cannot be used.
    Ragged
  };
  Batcher(ArrayBuilder &e, Value size, Outcome &outcome)
      : e(e), size(size), outcome(outcome) {}

  /// Copies a function, some of whose arguments and results have the new axis.
  Values apply(Region &function, ValueRange arguments, const BitVector &given,
               const BitVector &wanted);
  /// The same if all of them have.
  Values apply(Region &function, ValueRange arguments);
  Values stackByTurns(ValueRange models, function_ref<Values(Value)> run);

private:
  bool mayBeRagged(Operation *op) const;
  bool differs(Value value) const { return differing.contains(value); }
  bool anyDiffers(const auto &values) const {
    return llvm::any_of(values, [&](Value value) { return differs(value); });
  }
  Value get(Value value) const { return scope.lookupOrDefault(value); }
  Values get(ValueRange values) const {
    return llvm::map_to_vector(values, [&](Value value) { return get(value); });
  }
  /// With the new axis, whether or not it differs along that.
  Value stack(Value value);
  Values stack(ValueRange values) {
    return llvm::map_to_vector(values,
                               [&](Value value) { return stack(value); });
  }
  Type getStackedType(Type type) const;
  SmallVector<Type> getStackedTypes(Operation *op) const {
    return llvm::map_to_vector(op->getResultTypes(),
                               [&](Type type) { return getStackedType(type); });
  }

  /// Copies scalar code for one member of the batch.
  Values copyAt(Value member, iterator_range<Block::iterator> ops,
                IRMapping inner, ValueRange results);
  Values applyAt(Value member, Region &function, ValueRange arguments);

  // These give nothing for an op that they have no form for.
  using Results = std::optional<Values>;
  Results batchElements(Operation *op);
  Results batchAxes(Operation *op);
  Results batchControl(Operation *op);
  Values batchCustom(CustomVjpOp op);
  void batchAssertion(AssertOp op);
  Values batchByTurns(Operation *op);
  void visit(Operation *op);
  Values makeEmptyStacks(ValueRange models);

  // Control.cpp
  Values applyWhere(Value mask, Region &function, ValueRange arguments,
                    ValueRange others);
  Values batchBranch(scf::IfOp op);
  Values batchFor(scf::ForOp op);
  Values batchUnevenFor(scf::ForOp op);
  Values batchWhile(scf::WhileOp op);

  ArrayBuilder &e;
  Value size;
  Outcome &outcome;
  IRMapping scope;
  DenseSet<Value> differing;
};

/// Emits what stands for the op's results.
Values expandBatch(ArrayBuilder &e, VmapOp op);

} // namespace mlir::accel

#endif // ACC_LIB_FUNCTIONS_BATCHING_BATCHER_H
