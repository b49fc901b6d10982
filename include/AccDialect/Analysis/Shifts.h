//===- Shifts.h - Where the values of a shifted kernel are needed -*- C++ -*-=//
//
// To write a box of cells, a kernel with shifts needs each value on a box that
// is larger by that value's reach. Both back ends move along the first axis, so
// a value runs ahead of the writes by its reach on that axis, called its lead,
// and is kept until its last user has caught up.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_ANALYSIS_SHIFTS_H
#define ACCDIALECT_ANALYSIS_SHIFTS_H

#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// A distance on each axis, to both sides.
using Reach = SmallVector<int64_t, kMaxShiftedRank>;
void widen(Reach &reach, const Reach &other);

class ShiftedKernel {
public:
  explicit ShiftedKernel(KernelOp kernel);

  enum class Kind : uint8_t {
    /// The same in all rows.
    Uniform,
    /// Integer arithmetic on the index, which is cheaper to repeat than to
    /// keep.
    Positional,
    /// A read or a write at the row's own index.
    Stream,
    Shift,
    Data,
  };
  Kind getKind(Operation *op) const { return ops.at(op).kind; }
  Kind getKind(Value value) const;
  const Reach &getReach(Operation *op) const { return ops.at(op).reach; }
  /// A kernel of one axis has only cells side by side, and so no leads.
  int64_t getLead(const Reach &reach) const {
    return reach.size() > 1 ? reach[0] : 0;
  }
  int64_t getLead(Operation *op) const { return getLead(getReach(op)); }
  /// For how many steps after its own a value is used.
  int64_t getAge(Value value) const { return ages.lookup(value); }
  /// The values of the body that an op uses, in its regions too.
  ArrayRef<Value> getInputs(Operation *op) const { return ops.at(op).inputs; }
  /// The axis of an `acc.neighbour` of the row's own index.
  std::optional<unsigned> getAxis(NeighbourOp op) const;

  auto getOps() const { return body->without_terminator(); }
  size_t getRank() const { return halo.size(); }

  /// The greatest reach of any value, and of any `acc.neighbour` from its cell.
  Reach halo, neighbours;

private:
  struct Facts {
    Kind kind;
    Reach reach;
    SmallVector<Value> inputs;
  };
  Kind classify(Operation *op, ArrayRef<Value> inputs) const;
  void demandInputs(Operation *op);

  Block *body;
  DenseMap<Operation *, Facts> ops;
  DenseMap<Value, int64_t> ages;
};

/// The distances that a shift can come to, near an edge. The first is its own.
SmallVector<int64_t> getPossibleDistances(ShiftOp op);

} // namespace mlir::accel

#endif // ACCDIALECT_ANALYSIS_SHIFTS_H
