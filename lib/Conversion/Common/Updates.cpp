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

std::optional<Kind> accel::getNativeKind(UpdateOp op) {
  if (op.getValues().size() != 1 || op.getCombiner().empty())
    return std::nullopt;
  Operation *binary = getFieldOperator(op.getCombiner(), 0);
  if (!binary || getBitWidth(op.getValues()[0].getType()) < 32)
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
  if (op.getUnique())
    return UpdateMethod::Plain;
  if (op.getValues().size() > 1)
    return UpdateMethod::Lock;
  if (op.getCombiner().empty())
    return UpdateMethod::Plain;
  return getNativeKind(op) ? UpdateMethod::Native
                           : UpdateMethod::CompareAndSwap;
}

TypedAttr accel::getIdentity(UpdateOp op) {
  if (op.getValues().size() != 1 || op.getCombiner().empty())
    return {};
  Type type = op.getValues()[0].getType();
  Operation *binary = getFieldOperator(op.getCombiner(), 0);
  unsigned width = getBitWidth(type);
  if (!binary || width < 32)
    return {};
  Builder b(op.getContext());
  auto real = [&](double value) {
    return
        [&b, type, value](Operation *) { return b.getFloatAttr(type, value); };
  };
  auto integer = [&](const APInt &value) {
    return [&b, type, value](Operation *) {
      return b.getIntegerAttr(type, value);
    };
  };
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return llvm::TypeSwitch<Operation *, TypedAttr>(binary)
      .Case<arith::AddFOp>(real(-0.0))
      .Case<arith::MinimumFOp>(real(kInfinity))
      .Case<arith::MaximumFOp>(real(-kInfinity))
      .Case<arith::AddIOp, arith::OrIOp, arith::XOrIOp, arith::MaxUIOp>(
          integer(APInt::getZero(width)))
      .Case<arith::AndIOp, arith::MinUIOp>(integer(APInt::getAllOnes(width)))
      .Case<arith::MinSIOp>(integer(APInt::getSignedMaxValue(width)))
      .Case<arith::MaxSIOp>(integer(APInt::getSignedMinValue(width)))
      .Default(TypedAttr());
}

int64_t accel::getTableEntryBytes(KernelOp kernel) {
  if (holds<UpdateOp>(kernel, [&](UpdateOp op) {
        return op->getParentOp() != kernel || op.getUnique() ||
               op.getCombiner().empty();
      }))
    return 0;
  int64_t words = 0;
  for (auto op : kernel.getOps<UpdateOp>()) {
    words += getIdentity(op) ? 0 : 1;
    for (Type field : op.getValues().getTypes())
      words += llvm::divideCeil(getBitWidth(field), 32);
  }
  return words * 4;
}

void accel::flushEntry(Emitter &e, UpdateOp op, IRMapping scope, Value offset,
                       ValueRange entry, Value blank) {
  Int bits = e.toBits(entry[0]);
  Value hasChanged = bits.ne(e.toBits(blank));
  auto copy = cast<UpdateOp>(e.clone(*op, scope));
  copy.getValuesMutable().assign(entry.take_back(op.getValues().size()));
  copy.getOffsetMutable().assign(offset);
  copy.getConditionMutable().assign(hasChanged);
}

bool accel::needsLocks(KernelOp kernel) {
  return holds<UpdateOp>(kernel, [](UpdateOp op) {
    return chooseUpdateMethod(op) == UpdateMethod::Lock;
  });
}

/// Runs `attempt` until it returns true.
static void retry(MemoryEmitter &e, function_ref<Value()> attempt) {
  e.repeat(e.i32(kFirstPause), [&](ValueRange pause) -> Values {
    Int hasFailed = ~e(attempt());
    e.when(hasFailed, [&] { e.pause(pause[0]); });
    return {hasFailed, (e(pause[0]) * 2).min(kLongestPause)};
  });
}

static void updateField(MemoryEmitter &e, UpdateOp op, Value place) {
  Value value = op.getValues()[0];
  if (std::optional<Kind> kind = getNativeKind(op)) {
    e.modifyAtomic(*kind, place, value);
    return;
  }
  retry(e, [&] {
    Value old = e.loadAtomic(value.getType(), place);
    Value next = e.apply(op.getCombiner(), {value, old})[0];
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
      updateField(e, op, places[0]);
    }
  });
}
