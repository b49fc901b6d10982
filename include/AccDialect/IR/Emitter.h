//===- Emitter.h - Scalar code that reads like a kernel ---------*- C++ -*-===//
//
// A builder whose integers have operators and whose control flow takes lambdas.
// A C++ `if` or `for` acts while the code is emitted; `when`, `choose`, `loop`
// and `repeat` act when it runs. Whatever is constant folds at once.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_IR_EMITTER_H
#define ACCDIALECT_IR_EMITTER_H

#include "mlir/IR/Builders.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::accel {

class Emitter;
using Values = SmallVector<Value>;

/// An integer, an index or an `i1` in the code being emitted. Comparisons are
/// signed; `/`, `%` and `>>` are for operands that are not negative.
class Int : public Value {
public:
  /// A value, or a literal that takes the type of the other operand.
  class Operand {
  public:
    Operand(Value value) : value(value) {}
    Operand(std::integral auto literal) : literal(literal) {}
    Value get(Emitter &emitter, Type type) const;

  private:
    Value value;
    int64_t literal = 0;
  };

  Int() = default;
  Int(Emitter &emitter, Value value) : Value(value), emitter(&emitter) {}

  Int operator+(Operand rhs) const;
  Int operator-(Operand rhs) const;
  Int operator*(Operand rhs) const;
  Int operator/(Operand rhs) const;
  Int operator%(Operand rhs) const;
  Int operator&(Operand rhs) const;
  Int operator|(Operand rhs) const;
  Int operator^(Operand rhs) const;
  Int operator<<(Operand rhs) const;
  Int operator>>(Operand rhs) const;
  Int operator~() const { return *this ^ -1; }
  Int operator<(Operand rhs) const;
  Int operator<=(Operand rhs) const;
  Int operator>(Operand rhs) const;
  Int operator>=(Operand rhs) const;
  Int eq(Operand rhs) const;
  Int ne(Operand rhs) const;
  /// Unsigned `<`, which for a bound that is not negative is `0 <= x < bound`.
  Int below(Operand bound) const;
  Int min(Operand rhs) const;
  Int max(Operand rhs) const;
  Int clamp(Operand low, Operand high) const { return max(low).min(high); }
  Int ceilDiv(Operand rhs) const { return (*this + rhs - 1) / rhs; }

  /// The exponent of the least power of two that is not less, for a positive
  /// number.
  Int ceilLog2() const;
  Int countOnes() const;
  /// All the bits, if there is no one.
  Int countTrailingZeros() const;

  /// Truncates, or extends with zeros.
  Int to(Type type) const;
  /// Truncates, or extends the sign.
  Int toSigned(Type type) const;
  Int toIndex() const;
  Int toI32() const;
  Int toI64() const;

  /// For a condition: one of two integers, at least one of them a value.
  Int select(Value ifTrue, Operand ifFalse) const;

private:
  template <typename Op, typename... Attributes>
  Int apply(Operand rhs, Attributes... attributes) const;

  Emitter *emitter = nullptr;
};

class Emitter : public ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  /// Emits before `op`, at its location.
  explicit Emitter(Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Int operator()(Value value) { return {*this, value}; }

  Int constant(Type type, int64_t value);
  Int index(int64_t value) { return constant(getIndexType(), value); }
  Int i32(int64_t value) { return constant(getI32Type(), value); }
  Int i64(int64_t value) { return constant(getI64Type(), value); }
  Int boolean(bool value) { return constant(getI1Type(), value); }
  Value real(Type type, double value);
  Value zero(Type type);
  Values zeros(TypeRange types);
  Int product(ValueRange factors);

  /// A scalar's bits as an integer of its width, and back from one at least as
  /// wide.
  Int toBits(Value scalar);
  Value fromBits(Value bits, Type type);

  Values select(Value condition, ValueRange ifTrue, ValueRange ifFalse);

  void when(Value condition, function_ref<void()> body);
  Values choose(Value condition, function_ref<Values()> ifTrue,
                function_ref<Values()> ifFalse);
  /// Runs `body` if the condition holds, else gives `otherwise`.
  Values choose(Value condition, function_ref<Values()> body,
                ValueRange otherwise);

  /// `for (i = begin; i < end; i += step) state = body(i, state)`.
  Values loop(Value begin, Value end, Int::Operand step, ValueRange state,
              function_ref<Values(Int, ValueRange)> body);
  void loop(Value begin, Value end, Int::Operand step,
            function_ref<void(Int)> body);
  /// `while (condition(state)) state = body(state)`.
  Values repeat(ValueRange state, function_ref<Value(ValueRange)> condition,
                function_ref<Values(ValueRange)> body);
  /// `do state = body(state); while (…)`, where `body` returns the condition
  /// first and then the state.
  Values repeat(ValueRange state, function_ref<Values(ValueRange)> body);

  /// Copies a function's ops here, and returns what it yields.
  Values apply(Region &function, ValueRange arguments, IRMapping scope = {});
  /// Makes a function of an empty region: it yields what `body` returns.
  void define(Region &function, TypeRange arguments,
              function_ref<Values(ValueRange)> body);
};

/// The width of an element type; an index has 64 bits.
unsigned getBitWidth(Type type);

template <typename... Ranges>
Values join(const Ranges &...ranges) {
  Values joined;
  (llvm::append_range(joined, ValueRange(ranges)), ...);
  return joined;
}

} // namespace mlir::accel

#endif // ACCDIALECT_IR_EMITTER_H
