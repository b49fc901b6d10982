//===- Branches.cpp - Branches that a CPU can predict, and no others ------===//
//
// A branch that always goes one way is cheaper than a select, and one that
// follows the data is far dearer. LLVM cannot tell which is which.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::accel;

constexpr StringLiteral kErratic = "erratic";

/// They are those of a scan's writer that only write, as a filter's does.
void accel::markErraticBranches(KernelOp kernel) {
  kernel.walk([](ScanStageOp scan) {
    for (auto op : scan.getWriter().getOps<scf::IfOp>())
      if (!op.elseBlock() && llvm::all_of(op.thenBlock()->without_terminator(),
                                          llvm::IsaPred<WriteOp>))
        op->setAttr(kErratic, UnitAttr::get(op.getContext()));
  });
}

/// The writes go to a spare place instead of being skipped. Unless they are
/// volatile, LLVM finds that place dead and brings the branch back.
static void writeRegardless(MemoryEmitter &e, scf::IfOp op) {
  for (auto write : op.thenBlock()->getOps<WriteOp>()) {
    Type type = write.getValue().getType();
    Value place =
        e.advance(e.getPointer(write.getOut()), type, write.getOffset());
    Value spare = e.allocateOnStack(type);
    e.store(write.getValue(),
            LLVM::SelectOp::create(e, op.getCondition(), place, spare));
    cast<LLVM::StoreOp>(op->getPrevNode()).setVolatile_(true);
  }
  op.erase();
}

/// The operand of `value < bound`, unsigned.
static Value matchBelow(Value condition, Value &bound) {
  auto test = condition.getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != arith::CmpIPredicate::ult)
    return {};
  bound = test.getRhs();
  return test.getLhs();
}

/// An index that may count from the end is `i + n < n ? i + n : i`, and is then
/// checked to be below `n`. For nearly all, one test of `i` settles both.
static void expectPlainIndex(Emitter &e, GuardOp guard) {
  Value extent, same;
  Value checked = matchBelow(guard.getCondition(), extent);
  auto wrapped = checked ? checked.getDefiningOp<arith::SelectOp>() : nullptr;
  if (!wrapped)
    return;
  Value index = wrapped.getFalseValue();
  auto sum = wrapped.getTrueValue().getDefiningOp<arith::AddIOp>();
  if (!sum || sum.getLhs() != index || sum.getRhs() != extent ||
      matchBelow(wrapped.getCondition(), same) != sum.getResult() ||
      same != extent)
    return;

  e.setInsertionPoint(wrapped);
  Int isPlain = e(index).below(e(extent).max(0));
  Value likely = LLVM::ExpectOp::create(e, isPlain, e.boolean(true));
  Values results = e.choose(
      likely, [&] { return Values{index, e.boolean(true)}; },
      [&] {
        Int own = e(e.clone(*wrapped)->getResult(0));
        return Values{own, own.below(extent)};
      });
  guard.getCondition().replaceAllUsesWith(results[1]);
  wrapped.replaceAllUsesWith(results[0]);
}

void accel::shapeBranches(MemoryEmitter &e, Operation *task) {
  OpBuilder::InsertionGuard restore(e);
  task->walk([&](Operation *op) {
    e.setInsertionPoint(op);
    if (op->hasAttr(kErratic))
      writeRegardless(e, cast<scf::IfOp>(op));
    else if (auto guard = dyn_cast<GuardOp>(op))
      expectPlainIndex(e, guard);
  });
}
