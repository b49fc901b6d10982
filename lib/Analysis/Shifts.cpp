//===- Shifts.cpp - Where the values of a shifted kernel are needed -------===//

#include "AccDialect/Analysis/Shifts.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;
using namespace mlir::accel;
using Kind = ShiftedKernel::Kind;

void accel::widen(Reach &reach, const Reach &other) {
  for (auto [own, each] : llvm::zip_equal(reach, other))
    own = std::max(own, each);
}

SmallVector<int64_t> accel::getPossibleDistances(ShiftOp op) {
  int64_t own = op.getDistance();
  SmallVector<int64_t> distances{own};
  if (op.getEdge() == Edge::Wrap)
    return distances;
  int64_t last = op.getEdge() == Edge::Mirror ? -own : 0;
  while (distances.back() != last)
    distances.push_back(distances.back() + (own < 0 ? 1 : -1));
  return distances;
}

ShiftedKernel::ShiftedKernel(KernelOp kernel)
    : halo(kernel.getExtents().size()), neighbours(halo),
      body(&kernel.getBody().front()) {
  for (Operation &op : getOps()) {
    SetVector<Value> inputs;
    op.walk([&](Operation *nested) {
      for (Value operand : nested->getOperands())
        if (operand.getParentBlock() == body)
          inputs.insert(operand);
    });
    Kind kind = classify(&op, inputs.getArrayRef());
    ops[&op] = {kind, Reach(getRank()), llvm::to_vector(inputs)};
  }
  for (Operation &op : llvm::reverse(getOps()))
    demandInputs(&op);

  for (Operation &op : getOps()) {
    int64_t earliest = getLead(&op);
    if (auto shift = dyn_cast<ShiftOp>(op);
        shift && getRank() > 1 && shift.getAxis() == 0)
      earliest += *llvm::min_element(getPossibleDistances(shift));
    for (Value input : getInputs(&op))
      if (getKind(input) > Kind::Positional)
        ages[input] = std::max(ages.lookup(input),
                               getLead(input.getDefiningOp()) - earliest);
  }
  kernel.walk([&](NeighbourOp op) {
    if (std::optional<unsigned> axis = getAxis(op))
      neighbours[*axis] =
          std::max(neighbours[*axis], std::abs(op.getDistance()));
  });
}

Kind ShiftedKernel::getKind(Value value) const {
  if (value.getParentBlock() != body || isa<OutType>(value.getType()))
    return Kind::Uniform;
  Operation *op = value.getDefiningOp();
  return op ? getKind(op) : Kind::Positional;
}

std::optional<unsigned> ShiftedKernel::getAxis(NeighbourOp op) const {
  auto index = dyn_cast<BlockArgument>(op.getIndex());
  if (!index || index.getOwner() != body ||
      std::abs(op.getDistance()) > kMaxShift ||
      !haveSameExtents(op.getExtent(), getAxisExtent(index)))
    return std::nullopt;
  return index.getArgNumber();
}

Kind ShiftedKernel::classify(Operation *op, ArrayRef<Value> inputs) const {
  if (isa<ShiftOp>(op))
    return Kind::Shift;
  Kind most = Kind::Uniform;
  for (Value input : inputs)
    most = std::max(most, getKind(input));

  if (isa<ReadOp, WriteOp>(op)) {
    Value offset = op->getOperands().back();
    Values indices = getIndices(offset);
    if (indices.size() > getRank() && getKind(indices[0]) == Kind::Uniform)
      indices.erase(indices.begin());
    if (getKind(offset) == Kind::Positional &&
        llvm::equal(indices, body->getArguments().take_front(getRank())))
      return Kind::Stream;
  }
  if (writesArrays(op) || most > Kind::Positional)
    return Kind::Data;
  bool isCheap = op->getNumRegions() == 0 && op->getNumResults() > 0 &&
                 op->getResult(0).getType().isIntOrIndex() &&
                 (isSafeToSpeculate(op) || isa<NeighbourOp>(op));
  return most == Kind::Uniform || isCheap ? most : Kind::Data;
}

void ShiftedKernel::demandInputs(Operation *op) {
  Reach reach = getReach(op);
  if (auto shift = dyn_cast<ShiftOp>(op))
    reach[shift.getAxis()] += std::abs(shift.getDistance());
  widen(halo, reach);
  for (Value input : getInputs(op))
    if (Operation *definition = input.getDefiningOp())
      widen(ops[definition].reach, reach);
}
