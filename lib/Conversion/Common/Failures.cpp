//===- Failures.cpp - Checks that fail in a kernel ------------------------===//

#include "Failures.h"

#include "AccDialect/Runtime/Abi.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::accel;

constexpr StringLiteral kInterruptible = "interruptible";

/// A short counted loop may as well finish, and is then free to unroll.
static bool mayRunLong(Operation *op) {
  constexpr uint64_t kShort = 256;
  auto counted = dyn_cast<scf::ForOp>(op);
  if (!counted)
    return isa<scf::WhileOp>(op);
  std::optional<APInt> trips = counted.getStaticTripCount();
  return !trips || trips->ugt(kShort);
}

bool accel::prepareForFailures(KernelOp kernel) {
  bool needsRecord = false;
  kernel.walk([&](Operation *op) {
    if (mayRunLong(op))
      op->setAttr(kInterruptible, UnitAttr::get(op->getContext()));
    needsRecord |= isa<GuardOp>(op) || op->hasAttr(kInterruptible);
  });
  return needsRecord;
}

FailureState::FailureState(MemoryEmitter &e, KernelOp kernel, Value record)
    : e(e), record(record), site(e.allocateOnStack(e.getI32Type())) {
  static_assert(offsetof(rt::FailureRecord, claimed) == 0);
  for (Value &value : values)
    value = e.allocateOnStack(e.getIndexType());
  WalkResult loops = kernel.walk([](Operation *op) {
    return op->hasAttr(kInterruptible) ? WalkResult::interrupt()
                                       : WalkResult::advance();
  });
  Int initial = e.i32(0);
  if (loops.wasInterrupted())
    initial = initial - e.loadAtomic(e.getI32Type(), record);
  e.store(initial, site);
}

Int FailureState::isClean() { return e(e.load(e.getI32Type(), site)).eq(0); }

void FailureState::lowerGuard(GuardOp guard, Tables &tables) {
  int32_t number =
      tables.addSite(guard.getLoc(), guard.getFault(), guard.getMessage());
  guard->replaceAllUsesWith(e.choose(
      guard.getCondition(), [&] { return e.apply(guard.getBody(), {}); },
      [&] {
        e.when(isClean(), [&] {
          e.store(e.i32(number + 1), site);
          for (auto [value, place] : llvm::zip(guard.getValues(), values))
            e.store(value, place);
        });
        return e.zeros(guard.getResultTypes());
      }));
  guard.erase();
}

void FailureState::makeInterruptible(Operation *loop) {
  if (auto open = dyn_cast<scf::WhileOp>(loop)) {
    scf::ConditionOp test = open.getConditionOp();
    e.setInsertionPoint(test);
    test.getConditionMutable().assign(isClean() & test.getCondition());
    return;
  }
  auto counted = cast<scf::ForOp>(loop);
  Values last = e.repeat(
      join(counted.getLowerBound(), counted.getInitArgs()),
      [&](ValueRange state) {
        Int counter = e(state[0]);
        Value end = counted.getUpperBound();
        Int goesOn =
            counted.getUnsignedCmp() ? counter.below(end) : counter < end;
        return isClean() & goesOn;
      },
      [&](ValueRange state) {
        Values next = e.apply(counted.getRegion(), state);
        return join(e(state[0]) + counted.getStep(), next);
      });
  loop->replaceAllUsesWith(ArrayRef(last).drop_front());
  loop->erase();
}

void FailureState::report() {
  Int failed = e(e.load(e.getI32Type(), site));
  e.when(failed > 0, [&] {
    Value unclaimed = e.i32(0);
    Value isFirst = e.compareAndSwap(record, unclaimed, e.i32(1))[0];
    e.when(isFirst, [&] {
      Value report =
          e.load(e.getPointerType(),
                 e.advanceBytes(record, offsetof(rt::FailureRecord, report)));
      static_assert(offsetof(rt::FailureReport, values) == 0);
      for (auto [position, place] : llvm::enumerate(values)) {
        Value value = e.load(e.getIndexType(), place);
        e.store(value, e.advance(report, e.getIndexType(), position));
      }
      e.fence(/*forHost=*/true);
      e.storeAtomic(failed, e.advanceBytes(report, offsetof(rt::FailureReport,
                                                            sitePlusOne)));
    });
  });
}

void FailureState::lowerAndReport(Block &body, Tables &tables) {
  body.walk([&](Operation *op) {
    e.setInsertionPoint(op);
    if (auto guard = dyn_cast<GuardOp>(op))
      lowerGuard(guard, tables);
    else if (op->removeAttr(kInterruptible))
      makeInterruptible(op);
  });
  e.setInsertionPointToEnd(&body);
  report();
}
