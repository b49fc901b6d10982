//===- Failures.cpp - Checks that fail in a kernel ------------------------===//

#include "Failures.h"

#include "AccDialect/Runtime/Abi.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/CastInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::accel;

constexpr StringLiteral kInterruptible = "interruptible";

/// A counted loop of so many turns may as well finish.
constexpr int64_t kShort = 256;

static bool mayRunLong(Operation *op) {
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
    : e(e), record(record), clean(e.allocateOnStack(e.getI1Type())),
      site(e.allocateOnStack(e.getI32Type())) {
  static_assert(offsetof(rt::FailureRecord, claimed) == 0);
  for (Value &value : values) {
    value = e.allocateOnStack(e.getIndexType());
    e.store(e.index(0), value);
  }
  e.store(e.i32(0), site);
  bool hasLoops =
      holds(kernel, [](Operation *op) { return op->hasAttr(kInterruptible); });
  e.store(hasLoops ? e(e.loadAtomic(e.getI32Type(), record)).eq(0)
                   : e.boolean(true),
          clean);
}

/// Whether a value is a parameter of the function, and is known at its end.
static bool isParameter(Value value) {
  if (!isa<FunctionOpInterface>(value.getParentBlock()->getParentOp()))
    return false;
  Operation *op = value.getDefiningOp();
  return !op || (isa<CastOpInterface>(op) && isParameter(op->getOperand(0)));
}

/// A GPU notes each check until one fails, which takes no branch and leaves it
/// free to issue many loads together. A CPU predicts the branch.
void FailureState::lowerGuard(GuardOp guard, Tables &tables) {
  int32_t number =
      tables.addSite(guard.getLoc(), guard.getFault(), guard.getMessage()) + 1;
  Int holds = e(guard.getCondition());
  auto note = [&] {
    Int wasClean = isClean();
    auto update = [&](Value variable, Value value) {
      e.store(wasClean.select(value, e.load(value.getType(), variable)),
              variable);
    };
    update(site, e.i32(number));
    for (auto [position, value] : llvm::enumerate(guard.getValues()))
      if (isParameter(value))
        fixed.push_back({number, position, value});
      else
        update(values[position], value);
    e.store(wasClean & holds, clean);
  };
  bool isPredicted = e.predictsBranches();
  if (!isPredicted)
    note();
  Value passes = isPredicted ? LLVM::ExpectOp::create(e, holds, e.boolean(true))
                             : Value(isClean());
  guard->replaceAllUsesWith(e.choose(
      passes, [&] { return e.apply(guard.getBody(), {}); },
      [&] {
        if (isPredicted)
          note();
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
        Int counter = e(state[0]);
        if (!isOneInteger(counted.getStep()) || !counter.getType().isIndex()) {
          Values next = e.apply(counted.getRegion(), state);
          return join(counter + counted.getStep(), next);
        }
        // Short pieces run to their end, and so can unroll.
        Int left = e(counted.getUpperBound()) - counter;
        Int turns = left.below(kShort).select(left, kShort);
        Values next = e.loop(e.index(0), turns, 1, state.drop_front(),
                             [&](Int turn, ValueRange now) {
                               return e.apply(counted.getRegion(),
                                              join(counter + turn, now));
                             });
        return join(counter + turns, next);
      });
  loop->replaceAllUsesWith(ArrayRef(last).drop_front());
  loop->erase();
}

void FailureState::report() {
  Int failed = e(e.load(e.getI32Type(), site));
  Int hasFailed = ~isClean();
  e.when(hasFailed & (failed > 0), [&] {
    for (const Fixed &each : fixed)
      e.when(failed.eq(each.site),
             [&] { e.store(each.value, values[each.position]); });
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
