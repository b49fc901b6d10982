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

/// Merges runs of positions, of which each finds its place by a binary search.
static void sort(Emitter &e, SortStageOp op) {
  Int zero = e.index(0);
  Int length = e(op.getLength());
  auto getKey = [&](Value position) {
    return e.apply(op.getKey(), e.apply(op.getReader(), position));
  };
  auto get = [&](Value order, Value at) {
    return e(tensor::ExtractOp::create(e, order, at));
  };
  auto arrange = [&](function_ref<Values(Int)> placeAndPosition) {
    Value blank = tensor::EmptyOp::create(e, {OpFoldResult(Value(length))},
                                          e.getIndexType());
    return e.loop(zero, length, 1, blank, [&](Int at, ValueRange order) {
      Values both = placeAndPosition(at);
      return Values{tensor::InsertOp::create(e, both[1], order[0], both[0])};
    });
  };
  auto merge = [&](Int level, ValueRange order) {
    return arrange([&](Int at) -> Values {
      Int position = get(order[0], at);
      Values own = getKey(position);
      Int run = at >> level;
      Int first = ((run ^ 1) << level).min(length);
      auto narrow = [&](ValueRange bounds) -> Values {
        Int middle = (e(bounds[0]) + bounds[1]) >> 1;
        Values other = getKey(get(order[0], middle));
        Int isBefore = middle < at;
        for (auto [a, b] : llvm::zip(llvm::reverse(other), llvm::reverse(own)))
          isBefore = e(a).below(b) | (e(a).eq(b) & isBefore);
        return {isBefore.select(middle + 1, bounds[0]),
                isBefore.select(bounds[1], middle)};
      };
      Values bounds{first, (((run ^ 1) + 1) << level).min(length)};
      bounds = e.repeat(
          bounds, [&](ValueRange now) { return e(now[0]) < now[1]; }, narrow);
      return {at - ((run & 1) << level) + (e(bounds[0]) - first), position};
    });
  };
  Values order = arrange([](Int at) { return Values{at, at}; });
  order = e.loop(zero, length.max(1).ceilLog2(), 1, order, merge);
  e.loop(zero, op.getCount(), 1, [&](Int rank) {
    e.apply(op.getWriter(),
            join(rank, e.apply(op.getReader(), get(order[0], rank))));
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
    } else if (auto sorting = dyn_cast<SortStageOp>(op)) {
      sort(e, sorting);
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
