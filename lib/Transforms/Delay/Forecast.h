//===- Forecast.h - Extents that follow from the arguments ------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_DELAY_FORECAST_H
#define ACC_LIB_TRANSFORMS_DELAY_FORECAST_H

#include "AccDialect/IR/Emitter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::accel {

/// Builds a condition that a function can test on entry, and that ensures that
/// certain extents will be equal wherever they are computed.
class Forecast {
public:
  explicit Forecast(func::FuncOp function);

  /// Adds two extents to the condition, unless one depends on data or seems
  /// meant to be 1. Says whether it did.
  bool expectEqual(Value lhs, Value rhs);

  /// The condition's value, if the arguments' `acc.extents` decide it.
  std::optional<bool> decide() const;
  Value emitCondition(Emitter &e) const;

private:
  /// A scalar on the host, or an extent of an array.
  using Key = std::pair<Value, int64_t>;
  using TermId = unsigned;
  static constexpr int64_t kScalar = -1;
  static constexpr TermId kUnknown = 0;

  struct Term {
    enum class Kind : uint8_t { Given, Computed, Merged };

    Kind kind;
    Value value;
    int64_t axis;
    /// What an op uses, or the two terms that control flow merges.
    SmallVector<TermId, 2> inputs;
    bool isKnown = true, isNeeded = false;
  };

  TermId add(Term::Kind kind, Key key, ArrayRef<TermId> inputs = {});
  TermId find(Value value, int64_t axis = kScalar);
  void visit(Block &block);
  void visit(Operation *op);
  void alias(ValueRange values, ValueRange sources);
  void beginMerge(ValueRange values, ValueRange first);
  void endMerge(ValueRange values, ValueRange second);
  void spreadUnknown();
  SmallVector<Attribute>
  evaluate(function_ref<Attribute(const Term &)> getGiven) const;

  func::FuncOp function;
  /// Each term comes after its inputs, but for the second of a merge.
  SmallVector<Term, 0> terms;
  DenseMap<Key, TermId> ids;
  /// The value of each term in a made-up call, or null.
  SmallVector<Attribute> sample;
  SetVector<std::pair<TermId, TermId>> equalities;
};

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_DELAY_FORECAST_H
