//===- Loops.cpp - Kernels as loops on tensors ----------------------------===//
//
// A kernel's body writes through handles, at any depth. Tensors are values, so
// each loop and branch around a write comes to carry the destinations.
//
//===----------------------------------------------------------------------===//

#include "Upstream.h"

#include "CodeGen/Common/Stages.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Stages
//===----------------------------------------------------------------------===//

static void foldSegments(Emitter &e, SegmentsOp op) {
  auto getBoundary = [&](Int segment) {
    return e(e.apply(op.getBoundary(), segment)[0]).clamp(0, op.getLength());
  };
  IRMapping scope;
  Partial nothing = Combiner(e, op.getCombiner(), scope).getNothing();
  e.loop(e.index(0), op.getCount(), 1, [&](Int segment) {
    Int begin = getBoundary(segment);
    RangeTotals totals = runRange(e, op, scope, begin, getBoundary(segment + 1),
                                  nothing, /*writes=*/false);
    e.apply(op.getWriter(), join(segment, totals.total.pack()));
  });
}

static void update(ArrayEmitter &e, UpdateOp op) {
  e.when(op.getCondition(), [&] {
    Values values = op.getValues();
    if (!op.getCombiner().empty()) {
      for (auto [out, type] :
           llvm::zip(op.getOuts(), op.getValues().getTypes()))
        values.push_back(ReloadOp::create(e, type, out, op.getOffset()));
      values = e.apply(op.getCombiner(), values);
    }
    e.write(values, op.getOuts(), op.getOffset());
  });
}

void accel::expandStages(Operation *root) {
  root->walk([](Operation *op) {
    ArrayEmitter e(op);
    if (isStage(op)) {
      op->replaceAllUsesWith(runSequentially(e, op, {}));
    } else if (auto segments = dyn_cast<SegmentsOp>(op)) {
      foldSegments(e, segments);
    } else if (auto scatter = dyn_cast<UpdateOp>(op)) {
      update(e, scatter);
    } else if (auto guard = dyn_cast<GuardOp>(op)) {
      e.require(guard.getCondition(),
                {guard.getFault(), guard.getMessage().str()});
      op->replaceAllUsesWith(e.apply(guard.getBody(), {}));
    } else {
      return;
    }
    op->erase();
  });
}

//===----------------------------------------------------------------------===//
// Destinations
//===----------------------------------------------------------------------===//

namespace {
struct Carrier {
  /// Takes the destinations as they are at the start of a block, and returns
  /// them as they are at its end.
  Values carryThrough(Block &block, Values arrays);
  /// The same for a loop or a branch, which is replaced.
  Values carryThrough(Operation *op, ValueRange arrays);

  KernelOp kernel;
  Shapes &shapes;
};
} // namespace

Values Carrier::carryThrough(Block &block, Values arrays) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (!holds<WriteOp, ReloadOp>(&op))
      continue;
    auto access = dyn_cast<AccessOpInterface>(op);
    if (!access) {
      arrays = carryThrough(&op, arrays);
      continue;
    }
    ArrayEmitter e(&op);
    size_t number = llvm::find(kernel.getOuts(), access.getArray()) -
                    kernel.getOuts().begin();
    Values index = shapes.locate(e, kernel.getDestinations()[number],
                                 access.getOffset(), kernel);
    Value &array = arrays[number];
    if (isa<WriteOp>(op))
      array = tensor::InsertOp::create(e, access.getElement(), array, index);
    else
      op.replaceAllUsesWith(tensor::ExtractOp::create(e, array, index));
    op.erase();
  }
  return arrays;
}

Values Carrier::carryThrough(Operation *op, ValueRange arrays) {
  bool isLoop = !isa<scf::IfOp>(op);
  OperationState state(op->getLoc(), op->getName(),
                       join(op->getOperands(), isLoop ? arrays : ValueRange()),
                       op->getResultTypes(), op->getAttrs());
  state.addTypes(TypeRange(arrays));
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  OpBuilder builder(op);
  Operation *grown = builder.create(state);

  for (Region &region : grown->getRegions()) {
    if (region.empty()) {
      builder.createBlock(&region);
      scf::YieldOp::create(builder, op->getLoc());
    }
    Values inner = arrays;
    if (isLoop)
      for (Value &array : inner)
        array = region.addArgument(array.getType(), op->getLoc());
    Operation *end = region.front().getTerminator();
    inner = carryThrough(region.front(), inner);
    end->insertOperands(end->getNumOperands(), inner);
  }
  op->replaceAllUsesWith(grown->getResults().drop_back(arrays.size()));
  op->erase();
  return grown->getResults().take_back(arrays.size());
}

/// Emits a loop for each of the kernel's axes that `index` lacks.
static void emitRows(Emitter &e, KernelOp op, ValueRange index) {
  if (index.size() == op.getExtents().size())
    return (void)e.apply(op.getBody(), join(index, op.getOuts()));
  e.loop(e.index(0), op.getExtents()[index.size()], 1,
         [&](Int own) { emitRows(e, op, join(index, own)); });
}

Values accel::convertToLoops(KernelOp op, Shapes &shapes) {
  expandStages(op);
  Emitter e(op);
  auto holder = scf::ExecuteRegionOp::create(e, TypeRange());
  Block *loops = e.createBlock(&holder.getRegion());
  emitRows(e, op, {});
  Values results =
      Carrier{op, shapes}.carryThrough(*loops, op.getDestinations());
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         loops->getOperations());
  holder.erase();
  return results;
}
