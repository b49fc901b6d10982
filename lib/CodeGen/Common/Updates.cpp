//===- Updates.cpp - Combining into an array from many threads ------------===//
//
// Atomics are relaxed: nothing reads the array before the kernel has ended.
//
// A lock is a version, which is odd while it is held. A thread reads a tuple
// between two looks at it, and is done if its own changes nothing, as most of a
// minimum's do not. Otherwise it takes the lock from that same version. It does
// so and frees it within one turn of the retry loop, so that it never waits for
// the other lanes of its warp while it holds it. Fences order all of this.
//
//===----------------------------------------------------------------------===//

#include "Updates.h"

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Analysis/Sharing.h"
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

bool accel::isStore(Operation *op) {
  auto update = dyn_cast<UpdateOp>(op);
  return update && update.getValues().size() == 1 &&
         update.getCombiner().empty();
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
  if (!canPrivatizeUpdates(kernel))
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

bool accel::isFloatExtremum(UpdateOp op) {
  return getIdentity(op) && isa<arith::MinimumFOp, arith::MaximumFOp>(
                                getFieldOperator(op.getCombiner(), 0));
}

/// The bits of a float order as a signed integer if its sign is clear, and in
/// reverse as an unsigned one if it is set. A NaN takes the bits that beat all
/// others. One that is there already, with whatever bits, is left alone.
static void updateExtremum(MemoryEmitter &e, UpdateOp op, Value place) {
  bool isMaximum =
      isa<arith::MaximumFOp>(getFieldOperator(op.getCombiner(), 0));
  auto isNan = [&](Value x) {
    return e(arith::CmpFOp::create(e, arith::CmpFPredicate::UNO, x, x));
  };
  Value value = op.getValues()[0];
  Value old = e.loadAtomic(value.getType(), place);
  Int oldBits = e.toBits(old);
  Int changes =
      oldBits.ne(e.toBits(e.apply(op.getCombiner(), {value, old})[0]));
  e.when(~isNan(old) & changes, [&] {
    Int bits = e.toBits(value);
    Int nan = e.constant(bits.getType(), -1) >> (isMaximum ? 1 : 0);
    bits = isNan(value).select(nan, bits);
    e.when(bits >= 0, [&] {
      e.modifyAtomic(isMaximum ? Kind::max : Kind::min, place, bits);
    });
    e.when(bits < 0, [&] {
      e.modifyAtomic(isMaximum ? Kind::umin : Kind::umax, place, bits);
    });
  });
}

static void updateField(MemoryEmitter &e, UpdateOp op, Value place) {
  Value value = op.getValues()[0];
  if (std::optional<Kind> kind = getNativeKind(op)) {
    e.modifyAtomic(*kind, place, value);
    return;
  }
  if (isFloatExtremum(op))
    return updateExtremum(e, op, place);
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

void accel::updateLocked(MemoryEmitter &e, const Locked &tuple) {
  auto replace = [&](Int version, ValueRange next) {
    Value isHeld = e.compareAndSwap(tuple.lock, version, version + 1)[0];
    e.when(isHeld, [&] {
      e.fence();
      tuple.write(next);
      e.fence();
      // Never 0 again.
      e.modifyAtomic(Kind::xchg, tuple.lock, (version + 2) | 2);
    });
    return Values{isHeld};
  };
  retry(e, [&] {
    Int version = tuple.look();
    e.fence();
    Values old = tuple.read();
    e.fence();
    Int isSound = tuple.look().eq(version & -2);
    auto attempt = [&] {
      Int changes = tuple.startsEmpty ? version.eq(0) : e.boolean(false);
      Values next = tuple.combine(~changes, old);
      for (auto [field, other] : llvm::zip(next, old)) {
        Int bits = e.toBits(field);
        changes = changes | bits.ne(e.toBits(other));
      }
      return e.choose(
          changes, [&] { return replace(version, next); }, e.boolean(true));
    };
    return e.choose(isSound, attempt, isSound)[0];
  });
}

/// Combines a whole tuple, under a lock unless `locks` is null.
static void updateTuple(MemoryEmitter &e, UpdateOp op, ValueRange places,
                        Value locks) {
  auto read = [&] {
    Values old;
    for (auto [value, place] : llvm::zip(op.getValues(), places))
      old.push_back(locks ? e.loadAtomic(value.getType(), place)
                          : e.load(value.getType(), place));
    return old;
  };
  auto combine = [&](Value, ValueRange old) {
    return op.getCombiner().empty()
               ? Values(op.getValues())
               : e.apply(op.getCombiner(), join(op.getValues(), old));
  };
  auto write = [&](ValueRange next) {
    for (auto [value, place] : llvm::zip(next, places))
      locks ? e.storeAtomic(value, place) : e.store(value, place);
  };
  if (!locks)
    return write(combine({}, op.getCombiner().empty() ? Values() : read()));

  Value lock =
      e.advance(locks, e.getI32Type(), e(op.getOffset()) & (kLockCount - 1));
  auto look = [&] { return e(e.loadAtomic(e.getI32Type(), lock)); };
  updateLocked(e, {lock, look, read, combine, write});
}

void accel::lowerUpdate(MemoryEmitter &e, UpdateOp op, Value locks) {
  e.when(op.getCondition(), [&] {
    Values places;
    for (auto [value, out] : llvm::zip(op.getValues(), op.getOuts()))
      places.push_back(
          e.advance(e.getPointer(out), value.getType(), op.getOffset()));

    switch (chooseUpdateMethod(op)) {
    case UpdateMethod::Plain:
      return updateTuple(e, op, places, /*locks=*/{});
    case UpdateMethod::Lock:
      return updateTuple(e, op, places, locks);
    case UpdateMethod::Native:
    case UpdateMethod::CompareAndSwap:
      updateField(e, op, places[0]);
    }
  });
}
