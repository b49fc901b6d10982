//===- Patterns.cpp - Kernels that a skeleton of their own suits ----------===//

#include "Patterns.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/CodeGen/Plan.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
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
    Strides byPosition(getReader(stage).front());
    getReader(stage).walk([&](ReadOp read) {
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

/// The functions whose first argument threads share out.
static SmallVector<Region *> getSharedFunctions(KernelOp kernel) {
  SmallVector<Region *> functions;
  for (Operation *stage : getSharedStages(kernel))
    for (Region &region : stage->getRegions())
      if (!isCombiner(&region))
        functions.push_back(&region);
  if (functions.empty() && !kernel.hasShifts())
    functions.push_back(&kernel.getBody());

  return functions;
}

bool accel::computesOffsets(KernelOp kernel) {
  return llvm::any_of(getSharedFunctions(kernel), [](Region *function) {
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

bool accel::writesOnlyFlagged(ScanStageOp stage) {
  Value flag = getCountedFlag(stage);
  Block &writer = stage.getWriter().front();
  ValueRange passed = getYielded(stage.getReader()).drop_front();
  SmallPtrSet<Value, 2> flags;
  for (auto [source, argument] :
       llvm::zip(passed, writer.getArguments().take_back(passed.size())))
    if (source == flag)
      flags.insert(argument);
  return flag && !stage.isReducing() && !holds<UpdateOp>(stage) &&
         llvm::all_of(writer.without_terminator(), [&](Operation &op) {
           auto branch = dyn_cast<scf::IfOp>(op);
           return isSafeToSpeculate(&op) ||
                  (branch && !branch.elseBlock() &&
                   flags.contains(branch.getCondition()));
         });
}

/// Whether a value takes nothing but arithmetic on some indices of a kernel.
static bool isPositional(Value value, ValueRange indices, KernelOp kernel,
                         int depth = 4) {
  Operation *op = value.getDefiningOp();
  if (llvm::is_contained(indices, value) || isFromHost(value, kernel))
    return true;
  return op && depth > 0 && op->getNumRegions() == 0 && isSafeToSpeculate(op) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isPositional(operand, indices, kernel, depth - 1);
         });
}

std::optional<Crossing> accel::findCrossing(KernelOp kernel) {
  Crossing crossing{findSplit(kernel.getBody())};
  if (!crossing.split || holds<UpdateOp>(kernel))
    return std::nullopt;
  ResultRange indices = crossing.split.getIndices();
  for (auto read : kernel.getBody().getOps<ReadOp>()) {
    Value offset = read.getOffset();
    if (!isPositional(offset, indices, kernel) ||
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

static Type getAccessedType(Operation *access) {
  return isa<WriteOp>(access) ? access->getOperand(0).getType()
                              : access->getResult(0).getType();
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
    Value pitch = findPitch(op, kernel);
    RowArray &entry =
        arrays.try_emplace(array, array, getAccessedType(op), pitch)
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

static void addSweep(SmallVector<Sweep> &sweeps, Sweep sweep) {
  for (auto [number, earlier] : llvm::enumerate(sweeps))
    if (!sweep.isRead() && sweep.op->getParentRegion()->getRegionNumber() > 0 &&
        earlier.isRead() && earlier.isReversed == sweep.isReversed &&
        getStorageSize(earlier.element) == getStorageSize(sweep.element) &&
        !llvm::is_contained(
            llvm::map_range(sweeps,
                            [](const Sweep &each) { return each.follows; }),
            number))
      sweep.follows = number;
  sweeps.push_back(sweep);
}

SmallVector<Sweep> accel::findSweeps(KernelOp kernel) {
  bool isAcross = readsAcrossRows(kernel);
  Strides byRow(kernel.getBody().front());
  SmallVector<Sweep> sweeps;
  for (Region *function : getSharedFunctions(kernel)) {
    Strides byPosition(function->front());
    Values indices{kernel.getIndices()[0], function->getArgument(0)};
    for (Operation &op : function->getOps()) {
      if (!isa<ReadOp, WriteOp>(op) ||
          !isPositional(op.getOperands().back(), indices, kernel))
        continue;
      Value moving = op.getOperands().back();
      Value pitch;
      if (isAcross) {
        auto matrix = moving.getDefiningOp<LinearizeOp>();
        if (!matrix || matrix.getIndices().size() != 2)
          continue;
        moving = matrix.getIndices()[0];
        pitch = matrix.getExtents()[1];
        Value column = matrix.getIndices()[1];
        if (byRow.get(moving) != 0 || byRow.get(column) != 1 ||
            byPosition.get(column) != 0 || !isFromHost(pitch, kernel))
          continue;
      }
      int64_t stride = byPosition.get(moving).value_or(0);
      if (std::abs(stride) == 1)
        addSweep(sweeps, {&op, getAccessedType(&op), stride < 0, pitch});
    }
  }
  return sweeps;
}

SmallVector<Operation *> accel::findPlainStreams(KernelOp kernel) {
  SmallVector<Operation *> streams;
  for (Region *function : getSharedFunctions(kernel)) {
    Strides strides(function->front());
    for (Operation &op : function->getOps()) {
      if (!isa<ReadOp, ReloadOp, WriteOp>(op))
        continue;
      Value offset = op.getOperands().back();
      auto matrix = offset.getDefiningOp<LinearizeOp>();
      if (strides.get(offset) == 1 &&
          getIndices(offset).back() == function->getArgument(0) &&
          (!matrix || isFromHost(matrix.getExtents().back(), kernel)))
        streams.push_back(&op);
    }
  }
  return streams;
}
