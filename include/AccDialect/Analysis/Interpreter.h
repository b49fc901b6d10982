//===- Interpreter.h - Runs scalar code while compiling ---------*- C++ -*-===//

#ifndef ACCDIALECT_ANALYSIS_INTERPRETER_H
#define ACCDIALECT_ANALYSIS_INTERPRETER_H

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// Evaluates scalar code with the ops' own folders, in a made-up run of the
/// program. It follows an element back through the maps that produce it, and
/// asks an oracle for whatever only a real run could tell. All floats are held
/// as `f64`, so that rounding hides little.
class Interpreter {
public:
  using Tuple = SmallVector<Attribute>;

  class Oracle {
  public:
    virtual ~Oracle() = default;
    virtual Attribute getNumber(Type type) = 0;
    virtual int64_t getExtent() = 0;
    /// Where an axis stands when the position is 0.
    virtual int64_t getOrigin() = 0;
  };

  /// A conversion to a float of `exactWidth` bits or more does not round.
  Interpreter(Oracle &oracle, unsigned exactWidth)
      : oracle(oracle), exactWidth(exactWidth) {}

  /// Forgets the run so far, and starts another.
  void restart();
  /// Whether this run has failed a check, or has gone on for too long. Its
  /// values then mean nothing.
  bool hasFailed() const { return isLost; }
  /// How many ops all runs have evaluated.
  int64_t getSteps() const { return steps; }

  Attribute getScalar(Value scalar);
  /// Neighbouring positions are neighbours on every axis.
  Attribute getElement(Value array, int64_t position);
  Tuple call(Region &function, ArrayRef<Attribute> arguments);

  /// The type in which values of `type` are held.
  static Type getHeldType(Type type);

private:
  Tuple getScalars(ValueRange scalars);
  Tuple produce(Operation *op, int64_t position);
  void execute(Operation *op);
  Tuple evaluate(Operation *op, Tuple operands);
  Tuple fold(Operation *op, Tuple operands);
  Tuple fail(Operation *op);

  Oracle &oracle;
  unsigned exactWidth;
  DenseMap<Value, Attribute> scalars;
  DenseMap<std::pair<Value, int64_t>, Attribute> elements;
  DenseMap<Operation *, SmallVector<int64_t>> origins;
  /// What foreign functions have answered, by their names and arguments.
  DenseMap<Attribute, Tuple> answers;
  /// Copies of ops that take block arguments, so that folders see only values.
  Block scratch;
  DenseMap<Operation *, Operation *> copies;
  int64_t steps = 0, stepsBeforeRun = 0;
  int depth = 0;
  bool isLost = false;
};

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_INTERPRETER_H
