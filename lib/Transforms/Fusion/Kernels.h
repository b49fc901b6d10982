//===- Kernels.h - Surgery on kernels ---------------------------*- C++ -*-===//

#ifndef ACC_LIB_TRANSFORMS_FUSION_KERNELS_H
#define ACC_LIB_TRANSFORMS_FUSION_KERNELS_H

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Sharing.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Target/TargetInfo.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::accel {

inline bool holdsStage(Operation *op) { return holds(op, isStage); }
/// Whether each row of a kernel is scalar code that could run anywhere.
inline bool isElementwise(KernelOp kernel) {
  return !holds(kernel, [](Operation *op) {
    return isStage(op) || isa<ShiftOp, RowOpInterface>(op) ||
           op->hasAttr(kInOrder);
  });
}

/// Whether a kernel could run in another's stage, and lose nothing by it. One
/// that can combine its updates in private tables could then no longer do so.
inline bool canMoveIntoStage(KernelOp kernel) {
  return isElementwise(kernel) && !canPrivatizeUpdates(kernel);
}

/// Whether a fold adds a field of floats.
bool isSum(FoldStageOp fold, unsigned field);

/// The stages that stand directly in a kernel.
SmallVector<Operation *> getStages(KernelOp kernel);
/// Those at any depth. Inner ones come first, and so does what one depends on.
SmallVector<Operation *> getAllStages(KernelOp kernel);

/// A kernel's stage, if it is an `Op` and there is no other at any depth.
template <typename Op>
Op getOnlyStage(KernelOp kernel) {
  SmallVector<Operation *> stages = getAllStages(kernel);
  bool isOnly = stages.size() == 1 && stages[0]->getParentOp() == kernel;
  return isOnly ? dyn_cast<Op>(stages[0]) : nullptr;
}

/// The kernel that `op` is in, if any.
inline KernelOp getKernel(Operation *op) {
  return op->getParentOfType<KernelOp>();
}

/// The indices of the kernel and the positions of the stages around `op`.
Values getEnclosingAxes(Operation *op);

/// The first op in the block of `op` that uses one of its results, or holds an
/// op that does.
Operation *findFirstUser(Operation *op);

/// Replaces a kernel by one with more destinations. Returns the new handles.
Values appendDestinations(KernelOp &kernel, ValueRange destinations);

/// Moves `guest` into `host`, of the same block, as `place` sees fit. It gets a
/// scope in which the guest's handles are the host's. The merged kernel stands
/// where the later one did.
void mergeKernels(KernelOp &host, KernelOp guest,
                  function_ref<void(IRMapping &)> place);

/// Like `Emitter::apply`, but offsets cancel as they are copied.
Values inlineFunction(Emitter &e, Region &function, ValueRange arguments,
                      IRMapping scope = {});
/// Erases the unused ops of [begin, end).
void eraseDeadOps(Block::iterator begin, Block::iterator end);

/// Copies the ops within `outer` that `op` depends on and that `scope` does not
/// map yet, and then `op`.
Operation *copyWithOperands(Emitter &e, Operation *op, Operation *outer,
                            IRMapping &scope);
/// The same for a value, which may need no copy.
Value copyValue(Emitter &e, Value value, Operation *outer, IRMapping &scope);

/// Replaces `results` by those of an `scf.if` at the emitter. Its second branch
/// takes `slowOps`, which define them.
scf::IfOp addFastPath(Emitter &e, Value condition,
                      ArrayRef<Operation *> slowOps, ValueRange results,
                      function_ref<Values()> fast);

/// Makes one of two branches on equal conditions, unless something between them
/// uses the first. Returns that one, or else the second.
scf::IfOp joinBranches(scf::IfOp first, scf::IfOp second);

/// How often a loop with the step 1 runs, as an index.
Int countTurns(Emitter &e, scf::ForOp loop);

/// Has all the ops in `root` round as IEEE says, so that copies of them agree.
void roundStrictly(Operation *root);

/// One location for all the source ops behind these.
Location fuseOrigins(ArrayRef<Location> origins);

} // namespace mlir::accel

#endif // ACC_LIB_TRANSFORMS_FUSION_KERNELS_H
