//===- ReadBeforeUpdating.cpp - Keep updates in place ---------------------===//
//
// In `x[i + 1] = x[i] + 1` the read comes before the update, but fusion would
// move it into the update's kernel. That kernel must then leave `x` as it is,
// and update a copy: a loop of n such turns takes n² steps.
//
// So this pass follows an updated array through the ops that fusion moves,
// which are delayed arrays and scalars. Where one of them is needed once the
// update has begun, it is stored beforehand. If the copy cannot be avoided
// anyway, nothing is stored.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Cost.h"
#include "Transforms/Fusion/Kernels.h"

#include "AccDialect/Analysis/Lifetime.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::accel {
#define GEN_PASS_DEF_READBEFOREUPDATING
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// Whether an op computes scalars on the host, which kernels may take over.
static bool isScalarCode(Operation *op) {
  return op->getNumResults() > 0 && !holds(op, [](Operation *nested) {
           return !llvm::all_of(nested->getResultTypes(), isElementType) ||
                  !isMemoryEffectFree(nested) ||
                  isa<LoopLikeOpInterface>(nested);
         });
}

/// The array op or the whole piece of scalar code that `op` belongs to.
static Operation *getUnit(Operation *op) {
  while (Operation *outer = getEnclosingArrayOp(op))
    op = outer;
  while (isa<GuardOp, scf::IfOp>(op->getParentOp()) &&
         isScalarCode(op->getParentOp()))
    op = op->getParentOp();
  return op;
}

/// Stores an op's results where it stands.
static void storeResults(Operation *op) {
  ArrayEmitter e(op);
  e.setInsertionPointAfter(op);
  if (!isScalarCode(op)) {
    for (Value array : op->getResults()) {
      auto barrier = ComputeOp::create(e, array.getType(), array);
      array.replaceAllUsesExcept(barrier.getResult(0), barrier);
    }
    return;
  }
  auto types = llvm::map_to_vector(op->getResultTypes(), [](Type type) -> Type {
    return RankedTensorType::get({}, type);
  });
  e.setLoc(NameLoc::get(e.getStringAttr("index"), op->getLoc()));
  Values units = e.delay(types, {}, [&](ValueRange) -> Values {
    return e.clone(*op)->getResults();
  });
  auto barrier = ComputeOp::create(e, types, units);
  op->replaceAllUsesWith(e.read(barrier.getResults(), e.index(0)));
  op->erase();
}

static bool repeats(ReadOp read) {
  return !isGather(read) && !readsEachElementOnce(read, read->getBlock());
}

namespace {
/// What depends on an array's old elements, up to an update of it.
class Readers {
public:
  explicit Readers(OpOperand &update) : update(update), array(update.get()) {}

  /// The ops to store, or nothing if that would not spare the copy.
  std::optional<SetVector<Operation *>> plan();

private:
  /// Whether an op has more elements than it takes from the array.
  bool spreads(Operation *op) const;
  /// Whether an op only moves the array's elements, and with no gather.
  bool isView(Operation *op) const;
  SmallVector<Operation *> getSources(Operation *op) const;
  bool reads(Operation *op) const {
    return holds<ReadOp>(op,
                         [&](ReadOp read) { return read.getArray() == array; });
  }

  OpOperand &update;
  Value array;
  SetVector<Operation *> readers;
  DenseSet<Operation *> spreading;
};
} // namespace

SmallVector<Operation *> Readers::getSources(Operation *op) const {
  SmallVector<Operation *> sources;
  op->walk([&](Operation *nested) {
    for (Value operand : nested->getOperands())
      if (Operation *source = operand.getDefiningOp();
          readers.contains(source) && !isa<KernelOp>(source))
        sources.push_back(source);
  });
  return sources;
}

bool Readers::isView(Operation *op) const {
  auto delay = dyn_cast<DelayOp>(op);
  return delay && llvm::all_of(getYielded(delay.getBody()), [&](Value element) {
           auto read = element.getDefiningOp<ReadOp>();
           return read && read.getArray() == array && !isGather(read);
         });
}

bool Readers::spreads(Operation *op) const {
  auto delay = dyn_cast<DelayOp>(op);
  if (!delay || delay.getExtents().empty() || holdsStage(op))
    return false;
  auto repeatsOld = [&](ReadOp read) {
    return (read.getArray() == array ||
            readers.contains(read.getArray().getDefiningOp())) &&
           repeats(read);
  };
  return holds<ReadOp>(op, repeatsOld) ||
         llvm::any_of(getSources(op), [&](Operation *source) {
           return isScalarCode(source) || spreading.contains(source);
         });
}

std::optional<SetVector<Operation *>> Readers::plan() {
  auto isLate = [&](Operation *op) {
    return runsDuringOrAfter(op, update.getOwner());
  };
  auto add = [&](Operation *user) {
    Operation *unit = getUnit(user);
    if (!isLate(unit) && (isa<DelayOp, KernelOp>(unit) || isScalarCode(unit)))
      readers.insert(unit);
  };
  if (needsCopy(update))
    return std::nullopt;
  for (Operation *user : array.getUsers())
    if (isa<ReadOp>(user))
      add(user);
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (size_t next = 0; next < readers.size(); ++next)
    if (!isa<KernelOp>(readers[next]))
      llvm::for_each(readers[next]->getUsers(), add);

  SetVector<Operation *> needed;
  for (Operation *op : topologicalSort(readers)) {
    if (spreads(op))
      spreading.insert(op);
    // A scan would move down to the ops that take its results.
    if (llvm::any_of(op->getUsers(), isLate) || holds<ScanStageOp>(op))
      needed.insert(op);
  }

  // Of a broadcast or of arithmetic on scalars, store what it is made from.
  SetVector<Operation *> stored;
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next];
    if (spreading.contains(op) && holds<ReadOp>(op, [&](ReadOp read) {
          return read.getArray() == array && repeats(read);
        }))
      return std::nullopt;
    if ((spreading.contains(op) || isScalarCode(op)) && !reads(op))
      needed.insert_range(getSources(op));
    else
      stored.insert(op);
  }

  // What is done before the update keeps a view of its own. The stored one may
  // then be left to the update, which can read its own target.
  auto isDone = [&](OpOperand &use) {
    Operation *unit = getUnit(use.getOwner());
    return readers.contains(unit) &&
           (!needed.contains(unit) || stored.contains(unit));
  };
  for (Operation *op : stored)
    if (isView(op) && llvm::any_of(op->getUses(), isDone))
      op->replaceUsesWithIf(OpBuilder(op).clone(*op)->getResults(), isDone);
  return stored;
}

/// Moves a kernel down to its first user, so that it follows more readers.
static void postpone(KernelOp kernel) {
  if (Operation *user = findFirstUser(kernel))
    kernel->moveBefore(user);
}

static void keepInPlace(OpOperand &update) {
  Value array = update.get();
  // A copy of an array that has just been made at most doubles the time.
  if (isOnLoan(update) ||
      isa_and_present<DelayOp, AllocOp>(array.getDefiningOp()))
    return;

  ArrayEmitter e(update.getOwner());
  for (Operation *user : llvm::to_vector(array.getUsers()))
    if (auto dim = dyn_cast<tensor::DimOp>(user);
        dim && runsDuringOrAfter(dim, update.getOwner())) {
      dim.replaceAllUsesWith(
          e.getExtents(array)[dim.getConstantIndex().value_or(0)]);
      dim.erase();
    }
  if (auto kernel = dyn_cast<KernelOp>(update.getOwner());
      kernel && needsCopy(update))
    postpone(kernel);

  if (std::optional<SetVector<Operation *>> stored = Readers(update).plan())
    llvm::for_each(*stored, storeResults);
}

namespace {
struct ReadBeforeUpdating
    : accel::impl::ReadBeforeUpdatingBase<ReadBeforeUpdating> {
  void runOnOperation() override {
    // Inner ops come first, so it is known by then which loops update arrays.
    SmallVector<OpOperand *> updates;
    DenseSet<Operation *> updating;
    getOperation().walk([&](Operation *op) {
      auto kernel = dyn_cast<KernelOp>(op);
      bool isUpdate = kernel && holds<UpdateOp>(op);
      if (!isUpdate && !updating.contains(op))
        return;
      updating.insert(op->getParentOp());
      for (OpOperand &operand : op->getOpOperands())
        if (isArrayType(operand.get().getType()))
          updates.push_back(&operand);
    });
    for (OpOperand *update : updates)
      keepInPlace(*update);
  }
};
} // namespace
