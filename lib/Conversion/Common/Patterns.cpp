//===- Patterns.cpp - Kernels that a skeleton of their own suits ----------===//

#include "Patterns.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Conversion/Plan.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

DelinearizeOp accel::findSplit(Region &function) {
  for (auto split : function.getOps<DelinearizeOp>())
    if (split.getOffset() == function.getArgument(0) &&
        split.getNumResults() > 1 &&
        llvm::all_of(split.getExtents(), [&](Value extent) {
          return isFromHost(extent, split->getParentOfType<KernelOp>());
        }))
      return split;
  return nullptr;
}

bool accel::readsAcrossRows(KernelOp kernel) {
  Strides byRow(kernel.getBody().front());
  DelinearizeOp split = findSplit(kernel.getBody());
  Value innermost = kernel.getIndices()[0];
  if (split)
    innermost = split.getIndices().back();
  int votes = 0;
  for (Operation *stage : getSharedStages(kernel)) {
    Strides byPosition(stage->getRegion(0).front());
    stage->getRegion(0).walk([&](ReadOp read) {
      Value offset = read.getOffset();
      if (byPosition.get(offset) == 0 || byRow.isInvariant(read))
        return;
      Values indices = getIndices(offset);
      bool isAcross = indices.size() > 1 && byPosition.get(indices.back()) == 0;
      if (isAcross)
        votes += getDeterminedBy(indices.back()).contains(innermost) ? 1 : 0;
      else
        --votes;
    });
  }
  return votes > 0;
}

bool accel::computesOffsets(KernelOp kernel) {
  SmallVector<Region *> functions;
  for (Operation *stage : getSharedStages(kernel))
    for (Region &region : stage->getRegions())
      if (!isCombiner(&region))
        functions.push_back(&region);
  if (functions.empty() && !kernel.hasShifts())
    functions.push_back(&kernel.getBody());

  return llvm::any_of(functions, [](Region *function) {
    Strides strides(function->front());
    return llvm::any_of(function->getOps(), [&](Operation &outer) {
      return holds(&outer, [&](Operation *op) {
        return isa<LinearizeOp, DelinearizeOp, NeighbourOp>(op) &&
               op->getNumResults() > 0 && !strides.get(op->getResult(0));
      });
    });
  });
}

Value accel::getCountedFlag(ScanStageOp stage) {
  if (stage.getNumFields() != 1 ||
      !isa_and_present<arith::AddIOp>(getFieldOperator(stage.getCombiner(), 0)))
    return {};
  Value count = getYielded(stage.getReader())[0];
  while (!count.getType().isInteger(1)) {
    Operation *cast = count.getDefiningOp();
    if (!isa_and_present<arith::ExtUIOp, arith::IndexCastUIOp>(cast))
      return {};
    count = cast->getOperand(0);
  }
  return count;
}

/// Whether a value takes nothing but arithmetic on the indices of `split`.
static bool isPositional(Value value, DelinearizeOp split, int depth = 4) {
  Operation *op = value.getDefiningOp();
  if (op == split || isFromHost(value, split->getParentOfType<KernelOp>()))
    return true;
  return op && depth > 0 && op->getNumRegions() == 0 && isSafeToSpeculate(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isPositional(operand, split, depth - 1);
         });
}

std::optional<Crossing> accel::findCrossing(KernelOp kernel) {
  Crossing crossing{findSplit(kernel.getBody())};
  if (!crossing.split || holds<UpdateOp>(kernel))
    return std::nullopt;
  ResultRange indices = crossing.split.getIndices();
  for (auto read : kernel.getBody().getOps<ReadOp>()) {
    Value offset = read.getOffset();
    if (!isPositional(offset, crossing.split) ||
        !getDeterminedBy(offset).contains(indices.back()))
      continue;
    SmallPtrSet<Value, 8> fastest = getDeterminedBy(getIndices(offset).back());
    for (auto [axis, index] : llvm::enumerate(indices.drop_back()))
      if (fastest.contains(index) && !fastest.contains(indices.back()) &&
          (crossing.reads.empty() || crossing.axis == axis)) {
        crossing.axis = axis;
        crossing.reads.push_back(read);
      }
  }
  return crossing.reads.empty() ? std::nullopt : std::optional(crossing);
}

/// The pitch, if an access is within the kernel's own row.
static Value findPitch(Operation *access, KernelOp kernel) {
  auto offset = access->getOperands().back().getDefiningOp<LinearizeOp>();
  bool isOwn = offset && offset.getIndices().size() == 2 &&
               offset.getIndices()[0] == kernel.getIndices()[0] &&
               haveSameExtents(offset.getExtents()[0], kernel.getExtents()) &&
               isFromHost(offset.getExtents()[1], kernel);
  return isOwn ? offset.getExtents()[1] : Value();
}

SmallVector<RowArray> accel::findRowArrays(KernelOp kernel) {
  llvm::MapVector<Value, RowArray> arrays;
  kernel.walk([&](Operation *op) {
    if (!isa<ReadOp, WriteOp>(op))
      return;
    Value array = op->getOperands().take_back(2)[0];
    Value element = isa<ReadOp>(op) ? op->getResult(0) : op->getOperand(0);
    Value pitch = findPitch(op, kernel);
    RowArray &entry = arrays.try_emplace(array, array, element.getType(), pitch)
                          .first->second;
    if (entry.pitch != pitch)
      entry.pitch = nullptr;
  });
  // What a row leaves unwritten is lost, so it must have been undefined.
  for (auto [out, old] : llvm::zip(kernel.getOuts(), kernel.getDestinations()))
    if (!old.getDefiningOp<AllocOp>())
      arrays.erase(out);
  return llvm::filter_to_vector(
      arrays.values(), [](const RowArray &each) { return bool(each.pitch); });
}
