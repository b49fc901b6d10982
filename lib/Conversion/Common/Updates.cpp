//===- Updates.cpp - Combining into an array from many threads ------------===//
//
// Atomics are relaxed: nothing reads the array before the kernel has ended. A
// lock's holder fences on both sides of its accesses. It takes and frees the
// lock within one iteration of the retry loop, so that it never waits for the
// other lanes of its warp while it holds it.
//
//===----------------------------------------------------------------------===//

#include "Updates.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;
using Kind = LLVM::AtomicBinOp;

/// A thread that loses a race waits, twice as long each time, in nanoseconds.
constexpr int kFirstPause = 32;
constexpr int kLongestPause = 1 << 16;

static std::optional<Kind> getNativeKind(UpdateOp op, unsigned field) {
  Operation *binary = getFieldOperator(op.getCombiner(), field);
  if (!binary || getBitWidth(op.getValues()[field].getType()) < 32)
    return std::nullopt;
  return llvm::TypeSwitch<Operation *, std::optional<Kind>>(binary)
      .Case([](arith::AddIOp) { return Kind::add; })
      .Case([](arith::AddFOp) { return Kind::fadd; })
      .Case([](arith::AndIOp) { return Kind::_and; })
      .Case([](arith::OrIOp) { return Kind::_or; })
      .Case([](arith::XOrIOp) { return Kind::_xor; })
      .Case([](arith::MinSIOp) { return Kind::min; })
      .Case([](arith::MaxSIOp) { return Kind::max; })
      .Case([](arith::MinUIOp) { return Kind::umin; })
      .Case([](arith::MaxUIOp) { return Kind::umax; })
      .Default(std::nullopt);
}

UpdateMethod accel::chooseUpdateMethod(UpdateOp op) {
  auto fields = llvm::seq<unsigned>(op.getValues().size());
  if (op.getUnique())
    return UpdateMethod::Plain;
  if (op.getCombiner().empty())
    return fields.size() == 1 ? UpdateMethod::Plain : UpdateMethod::Lock;
  if (llvm::all_of(fields, [&](unsigned f) { return getNativeKind(op, f); }))
    return UpdateMethod::Native;
  auto isIndependent = [&](unsigned field) {
    Operation *binary = getFieldOperator(op.getCombiner(), field);
    return binary && binary->getNumRegions() == 0;
  };
  if (fields.size() == 1 || llvm::all_of(fields, isIndependent))
    return UpdateMethod::CompareAndSwap;
  return UpdateMethod::Lock;
}

bool accel::needsLocks(KernelOp kernel) {
  WalkResult result = kernel.walk([](UpdateOp op) {
    return chooseUpdateMethod(op) == UpdateMethod::Lock
               ? WalkResult::interrupt()
               : WalkResult::advance();
  });
  return result.wasInterrupted();
}

/// Runs `attempt` until it returns true.
static void retry(MemoryEmitter &e, function_ref<Value()> attempt) {
  e.repeat(e.i32(kFirstPause), [&](ValueRange pause) -> Values {
    Int hasFailed = ~e(attempt());
    e.when(hasFailed, [&] { e.pause(pause[0]); });
    return {hasFailed, (e(pause[0]) * 2).min(kLongestPause)};
  });
}

static Value combineField(Emitter &e, UpdateOp op, unsigned field, Value old) {
  Region &combiner = op.getCombiner();
  size_t fields = op.getValues().size();
  if (fields == 1)
    return e.apply(combiner, {op.getValues()[0], old})[0];
  IRMapping scope;
  scope.map(combiner.getArgument(field), op.getValues()[field]);
  scope.map(combiner.getArgument(fields + field), old);
  e.clone(*getFieldOperator(combiner, field), scope);
  return scope.lookup(getYielded(combiner)[field]);
}

static void updateField(MemoryEmitter &e, UpdateOp op, unsigned field,
                        Value place) {
  Value value = op.getValues()[field];
  if (std::optional<Kind> kind = getNativeKind(op, field)) {
    e.modifyAtomic(*kind, place, value);
    return;
  }
  retry(e, [&] {
    Value old = e.loadAtomic(value.getType(), place);
    Value next = combineField(e, op, field, old);
    // Bits are compared, as NaN equals nothing. Most maxima change nothing.
    Int oldBits = e.toBits(old);
    Int changes = oldBits.ne(e.toBits(next));
    return e.choose(
        changes, [&] { return Values{e.compareAndSwap(place, old, next)[0]}; },
        e.boolean(true))[0];
  });
}

/// Reads, combines and writes a whole tuple.
static void updateTuple(MemoryEmitter &e, UpdateOp op, ValueRange places,
                        bool isContended) {
  Values next = op.getValues();
  if (!op.getCombiner().empty()) {
    Values old;
    for (auto [value, place] : llvm::zip(next, places))
      old.push_back(isContended ? e.loadAtomic(value.getType(), place)
                                : e.load(value.getType(), place));
    next = e.apply(op.getCombiner(), join(next, old));
  }
  for (auto [value, place] : llvm::zip(next, places))
    isContended ? e.storeAtomic(value, place) : e.store(value, place);
}

static void updateLocked(MemoryEmitter &e, UpdateOp op, ValueRange places,
                         Value locks) {
  Value lock =
      e.advance(locks, e.getI32Type(), e(op.getOffset()) & (kLockCount - 1));
  Value open = e.i32(0);
  retry(e, [&] {
    Value isHeld = e.compareAndSwap(lock, open, e.i32(1))[0];
    e.when(isHeld, [&] {
      e.fence();
      updateTuple(e, op, places, /*isContended=*/true);
      e.fence();
      e.storeAtomic(open, lock);
    });
    return isHeld;
  });
}

void accel::lowerUpdate(MemoryEmitter &e, UpdateOp op, Value locks) {
  e.when(op.getCondition(), [&] {
    Values places;
    for (auto [value, out] : llvm::zip(op.getValues(), op.getOuts()))
      places.push_back(
          e.advance(e.getPointer(out), value.getType(), op.getOffset()));

    switch (chooseUpdateMethod(op)) {
    case UpdateMethod::Plain:
      return updateTuple(e, op, places, /*isContended=*/false);
    case UpdateMethod::Lock:
      return updateLocked(e, op, places, locks);
    case UpdateMethod::Native:
    case UpdateMethod::CompareAndSwap:
      for (auto [field, place] : llvm::enumerate(places))
        updateField(e, op, field, place);
    }
  });
}
