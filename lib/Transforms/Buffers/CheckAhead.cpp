//===- CheckAhead.cpp - Check the index of a row once ---------------------===//
//
// A gather or a scatter of rows checks one index for many elements. Such checks
// move to a small kernel of their own, which comes first. A CPU's loops can
// then be vectorised. The host of a GPU waits only for that kernel, and so can
// prepare the next call while the large one runs. For the same reason, the
// checks of a vector come before the larger kernels that they do not depend on.
//
// A CPU stops after a kernel that fails. A GPU goes on, so there the large
// kernel still tests the condition, but reports nothing.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Kernels.h"

#include "AccDialect/Analysis/AccessPattern.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Transforms/Passes.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CHECKAHEAD
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

constexpr int64_t kMostWork = 64;

/// The ops of a kernel that its checks need, if they are few and every row
/// makes each check.
static std::optional<DenseSet<Operation *>>
findNeeded(KernelOp kernel, ArrayRef<GuardOp> guards) {
  SetVector<Value> values;
  for (GuardOp guard : guards) {
    if (!isa<KernelOp, GuardOp>(guard->getParentOp()))
      return std::nullopt;
    values.insert_range(guard->getOperands());
  }
  DenseSet<Operation *> needed;
  int64_t work = 0;
  for (size_t next = 0; next < values.size(); ++next) {
    Operation *op = values[next].getDefiningOp();
    if (!op || !kernel->isAncestor(op) || !needed.insert(op).second)
      continue;
    work += estimateWork(op);
    if (work > kMostWork || holdsStage(op) || writesArrays(op))
      return std::nullopt;
    values.insert_range(getInputs(op));
  }
  return needed;
}

/// Copies the checks of a block, and of its other ops those that are needed.
static void copyChecks(ArrayEmitter &e, Block &block,
                       const DenseSet<Operation *> &needed, IRMapping &scope) {
  for (Operation &op : block) {
    auto guard = dyn_cast<GuardOp>(op);
    if (needed.contains(&op)) {
      e.clone(op, scope);
    } else if (guard) {
      auto copy = cast<GuardOp>(e.cloneWithoutRegions(op, scope));
      e.define(copy.getBody(), {}, [&](ValueRange) {
        copyChecks(e, guard.getBody().front(), needed, scope);
        return e.zeros(guard.getResultTypes());
      });
    }
  }
}

/// The ops that must move for the checks of a kernel to come before all the
/// kernels of its block, last first. Fails if they depend on one, or if that
/// would change which check fails first.
static FailureOr<SmallVector<Operation *>>
findPrelude(KernelOp kernel, const DenseSet<Operation *> &needed,
            ArrayRef<GuardOp> guards) {
  SetVector<Value> values(llvm::from_range, kernel.getExtents());
  for (Operation *op : needed)
    values.insert_range(getInputs(op));
  for (GuardOp guard : guards)
    values.insert_range(guard->getOperands());
  if (DelinearizeOp split = findSplit(kernel.getBody()))
    values.insert_range(split.getExtents());
  Operation *first = *kernel->getBlock()->getOps<KernelOp>().begin();
  SmallVector<Operation *> prelude;
  for (Operation *op = kernel; op != first;) {
    op = op->getPrevNode();
    bool moves = isa<AssertOp>(op) ||
                 llvm::any_of(op->getResults(),
                              [&](Value x) { return values.contains(x); });
    if (moves ? !isa<AssertOp>(op) &&
                    (!isSafeToSpeculate(op) ||
                     !llvm::all_of(op->getResultTypes(), isElementType))
              : holds<GuardOp, AssertOp>(op))
      return failure();
    if (moves) {
      prelude.push_back(op);
      values.insert_range(getInputs(op));
    }
  }
  return prelude;
}

static bool followsLargerKernel(KernelOp kernel) {
  constexpr int kMostKernels = 8;
  bool isLarger = false;
  int count = 0;
  for (auto other : kernel->getBlock()->getOps<KernelOp>()) {
    if (other == kernel || ++count > kMostKernels)
      break;
    isLarger |= findSplit(other.getBody()) || !getSharedStages(other).empty();
  }
  return isLarger && count <= kMostKernels;
}

static void checkAhead(KernelOp kernel, bool isGpu) {
  SmallVector<GuardOp> guards;
  kernel.walk([&](GuardOp guard) { guards.push_back(guard); });
  // Nothing waits for the checks in a loop until it has ended.
  if (guards.empty() || kernel.hasShifts() || holds<RowOpInterface>(kernel) ||
      (isGpu && kernel->getParentOfType<LoopLikeOpInterface>()))
    return;
  std::optional<DenseSet<Operation *>> needed = findNeeded(kernel, guards);
  if (!needed)
    return;

  // Unless its rows are stages, the checks must leave out its last axis.
  Block &body = kernel.getBody().front();
  DelinearizeOp split = findSplit(kernel.getBody());
  bool hasStages = !getSharedStages(kernel).empty();
  bool isByRow = hasStages || !split;
  if (isByRow && !isGpu)
    return;
  FailureOr<SmallVector<Operation *>> prelude = failure();
  if (isGpu && followsLargerKernel(kernel))
    prelude = findPrelude(kernel, *needed, guards);
  if (!hasStages && !split && failed(prelude))
    return;
  if (!isByRow) {
    Strides strides(body, split.getIndices().back());
    for (GuardOp guard : guards)
      for (Value operand : guard->getOperands())
        if (!strides[operand].isZero())
          return;
    needed->erase(split);
  }

  ArrayEmitter e(kernel);
  if (succeeded(prelude)) {
    Operation *first = *kernel->getBlock()->getOps<KernelOp>().begin();
    for (Operation *op : llvm::reverse(*prelude))
      op->moveBefore(first);
    e.setInsertionPoint(first);
  }
  e.setLoc(NameLoc::get(e.getStringAttr("check"), guards[0].getLoc()));
  Values outer = kernel.getExtents();
  Int rows = e(outer[0]);
  if (!isByRow) {
    outer = split.getExtents().drop_back();
    rows = (rows > 0).select(e.product(outer), 0);
  }
  e.kernel(rows, {}, [&](ValueRange row, ValueRange) {
    IRMapping scope;
    if (isByRow)
      scope.map(kernel.getIndices(), row);
    else
      scope.map(split.getIndices(), e.delinearize(row[0], outer));
    copyChecks(e, body, *needed, scope);
  });

  for (GuardOp guard : guards) {
    Emitter before(guard);
    guard->replaceAllUsesWith(before.choose(
        isGpu ? guard.getCondition() : Value(before.boolean(true)),
        [&] { return before.apply(guard.getBody(), {}); },
        [&] { return before.zeros(guard.getResultTypes()); }));
    guard.erase();
  }
}

namespace {
struct CheckAhead : accel::impl::CheckAheadBase<CheckAhead> {
  using Base::Base;

  void runOnOperation() override {
    bool isGpu = TargetInfo::get(target).isGpu;
    getOperation().walk([&](KernelOp kernel) { checkAhead(kernel, isGpu); });
  }
};
} // namespace
