//===- Bodies.h - The parts of a structured op's body -----------*- C++ -*-===//

#ifndef ACC_LIB_IMPORT_BODIES_H
#define ACC_LIB_IMPORT_BODIES_H

#include "AccDialect/IR/Emitter.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace mlir::accel {

/// The ops of a body that some of its values need.
class BodySlice {
public:
  /// It ends at the values that are `given`.
  BodySlice(Block &body, ValueRange roots, ValueRange given = {});
  /// This one has the body's assertions too.
  static BodySlice withChecks(Block &body, ValueRange roots);

  /// Returns the roots. `scope` has the sources, and what was given.
  Values emit(Emitter &e, IRMapping scope) const;

  /// The arguments of the body and the results of `linalg.index` that it uses.
  SetVector<Value> sources;

private:
  BodySlice(Block &body, ValueRange roots, ValueRange given, bool hasChecks);

  Values roots;
  SmallVector<Operation *> ops;
};

/// Results that are computed together, as they have one indexing map.
struct ResultGroup {
  AffineMap map;
  Values results, inits;
  /// What the body gets for them, and what it gives.
  Values totals, yielded;
};

/// Those that are needed. Fails if one depends on a total of another group.
FailureOr<std::vector<ResultGroup>> groupResults(linalg::LinalgOp op);

/// A body as `totals = combine(totals, elements)`, with an element of each
/// total's type that depends on no total.
class Reduction {
public:
  static std::optional<Reduction> find(Block &body, const ResultGroup &group);

  Values combine(Emitter &e, ValueRange left, ValueRange right) const;
  /// Makes a region a function of two tuples.
  void define(Emitter &e, Region &combiner) const;
  /// If each field is combined by one associative and commutative op.
  bool isPlain() const;
  /// For such a one, the values that leave a total as it is.
  Values getNeutral(Emitter &e) const;

  Values elements;

private:
  Reduction(Block &body, const ResultGroup &group)
      : body(&body), totals(group.totals), yielded(group.yielded) {}

  Block *body;
  Values totals, yielded;
};

} // namespace mlir::accel

#endif // ACC_LIB_IMPORT_BODIES_H
