//===- Failures.cpp - Checks that fail in a kernel ------------------------===//

#include "Failures.h"

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Runtime/Abi.h"
#include "mlir/Interfaces/CastInterfaces.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

constexpr StringLiteral kInterruptible = "interruptible";

/// A counted loop of so many turns may as well finish.
constexpr int64_t kShort = TurnCounter::kPeriod;
/// Fewer turns than this take a thread a fraction of a second.
constexpr int64_t kManyTurns = 65536;
/// The turns between a thread's reads of the host's memory.
constexpr int64_t kHostPeriod = 16384;
/// A loop with at most this much work in a turn is unrolled so many times.
constexpr int64_t kLightWork = 32;
constexpr int64_t kUnrolling = 8;

static bool mayRunLong(Operation *op) {
  auto counted = dyn_cast<scf::ForOp>(op);
  if (!counted)
    return isa<scf::WhileOp>(op);
  std::optional<APInt> trips = counted.getStaticTripCount();
  return !trips || trips->ugt(kShort);
}

static bool hasLoops(KernelOp kernel) {
  return holds(kernel,
               [](Operation *op) { return op->hasAttr(kInterruptible); });
}

/// Whether the loops may take long enough to be worth a wait for the kernel.
/// Counted ones do not, if the host finds few turns between all their bounds.
static Int mayTakeLong(Host &h, KernelOp kernel) {
  auto onHost = [&](Value bound) -> Value {
    if (IntegerAttr number; matchPattern(bound, m_Constant(&number)))
      return h.index(number.getInt());
    bool isInside = kernel.getBody().isAncestor(bound.getParentRegion());
    return isInside ? Value() : h(bound).toSigned(h.getIndexType());
  };
  Int turns = h.index(1);
  kernel.walk([&](Operation *op) {
    if (!op->hasAttr(kInterruptible))
      return;
    auto loop = dyn_cast<scf::ForOp>(op);
    Value begin = loop ? onHost(loop.getLowerBound()) : Value();
    Value end = begin ? onHost(loop.getUpperBound()) : Value();
    Int own = h.index(kManyTurns);
    if (end) {
      Int span = h(end) - begin;
      own = span.below(kManyTurns).select(span.max(1), kManyTurns);
    }
    turns = (turns * own).min(kManyTurns);
  });
  return turns.eq(kManyTurns);
}

Value accel::prepareForFailures(Host &h, KernelOp kernel) {
  if (!h.program.isChecked)
    return {};
  kernel.walk([&](Operation *op) {
    if (mayRunLong(op))
      op->setAttr(kInterruptible, h.getUnitAttr());
  });
  if (hasLoops(kernel))
    h.getSite(Fault::Size, rt::kInterruptibleSite);
  else if (!holds<GuardOp>(kernel))
    return {};
  Type pointer = h.getPointerType();
  if (h.program.hasDeviceChecks)
    return h.callOrReturn("failure_record", pointer);
  Value none = LLVM::ZeroOp::create(h, pointer);
  auto ask = [&] { return Values{h.call("interrupt_record", pointer)}; };
  return h.choose(mayTakeLong(h, kernel), ask, none)[0];
}

/// It starts past 0, so that a short loop never polls.
TurnCounter::TurnCounter(MemoryEmitter &e)
    : count(e.allocateOnStack(e.getI32Type())) {
  e.store(e.i32(1), count);
}

void TurnCounter::add(MemoryEmitter &e, Int turns,
                      function_ref<void(Int)> poll) const {
  Int before = e(e.load(e.getI32Type(), count));
  e.store(before + turns, count);
  Int distance = e.i32(0) - before;
  Value isDue = (distance & (kPeriod - 1)).below(turns);
  e.when(LLVM::ExpectOp::create(e, isDue, e.boolean(false)),
         [&] { poll(distance); });
}

void TurnCounter::align(MemoryEmitter &e, int64_t factor) const {
  Int before = e(e.load(e.getI32Type(), count));
  e.store((before + (factor - 1)) & -factor, count);
}

FailureState::FailureState(MemoryEmitter &e, KernelOp kernel, Value record,
                           const Program &program)
    : e(e), record(record), clean(e.allocateOnStack(e.getI1Type())),
      site(e.allocateOnStack(e.getI32Type())) {
  static_assert(offsetof(rt::FailureRecord, claimed) == 0);
  for (Value &value : values) {
    value = e.allocateOnStack(e.getIndexType());
    e.store(e.index(0), value);
  }
  e.store(e.i32(0), site);
  if (hasLoops(kernel))
    counter.emplace(e);
  bool maySeeGarbage = counter && program.hasDeviceChecks;
  e.store(maySeeGarbage ? e(e.loadAtomic(e.getI32Type(), record)).eq(0)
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
  // Moving the body, where a copy would do, keeps a deep nest linear.
  auto takeBody = [&]() -> Values {
    Block &body = guard.getBody().front();
    e.getInsertionBlock()->getOperations().splice(
        e.getInsertionPoint(), body.getOperations(), body.begin(),
        std::prev(body.end()));
    return getYielded(guard.getBody());
  };
  guard->replaceAllUsesWith(e.choose(passes, takeBody, [&] {
    if (isPredicted)
      note();
    return e.zeros(guard.getResultTypes());
  }));
  guard.erase();
}

Value FailureState::getReport() {
  return e.load(e.getPointerType(),
                e.advanceBytes(record, offsetof(rt::FailureRecord, report)));
}

void FailureState::countTurns(Int turns) {
  Type word = e.getI32Type();
  auto askHost = [&] {
    Value request =
        e.advanceBytes(getReport(), offsetof(rt::FailureReport, isInterrupted));
    StringRef scope = std::exchange(e.atomicScope, StringRef());
    Int isInterrupted = e(e.loadAtomic(word, request)).ne(0);
    e.atomicScope = scope;
    e.when(isInterrupted, [&] { e.storeAtomic(e.i32(1), record); });
  };
  counter->add(e, turns, [&](Int distance) {
    e.when(e.getAddress(record).ne(0), [&] {
      e.when((distance & (kHostPeriod - 1)).below(turns), askHost);
      Int isUnclaimed = e(e.loadAtomic(word, record)).eq(0);
      e.store(isClean() & isUnclaimed, clean);
    });
  });
}

static Attribute unrollBy(Builder &b, int64_t factor) {
  auto unroll = LLVM::LoopUnrollAttr::get(
      b.getContext(), {}, b.getI32IntegerAttr(static_cast<int32_t>(factor)), {},
      {}, {}, {}, {});
  return LLVM::LoopAnnotationAttr::get(b.getContext(), {}, {}, {}, unroll, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}, {}, {});
}

/// Counting would take a good share of a light loop's instructions on a GPU.
/// Unrolled from an aligned count, it is left with one test for all the copies.
void FailureState::makeInterruptible(scf::WhileOp loop) {
  int64_t work = estimateWork(loop.getBefore()) + estimateWork(loop.getAfter());
  if (!e.predictsBranches() && work <= kLightWork) {
    counter->align(e, kUnrolling);
    loop->setAttr("loop_annotation", unrollBy(e, kUnrolling));
  }
  e.setInsertionPoint(loop.getYieldOp());
  countTurns(e.i32(1));
  scf::ConditionOp test = loop.getConditionOp();
  e.setInsertionPoint(test);
  test.getConditionMutable().assign(isClean() & test.getCondition());
}

void FailureState::makeInterruptible(scf::ForOp loop) {
  Values last = e.repeat(
      join(loop.getLowerBound(), loop.getInitArgs()),
      [&](ValueRange state) {
        Int index = e(state[0]);
        Value end = loop.getUpperBound();
        Int goesOn = loop.getUnsignedCmp() ? index.below(end) : index < end;
        return isClean() & goesOn;
      },
      [&](ValueRange state) {
        Int index = e(state[0]);
        if (!isOneInteger(loop.getStep()) || !index.getType().isIndex()) {
          Values next = e.apply(loop.getRegion(), state);
          countTurns(e.i32(1));
          return join(index + loop.getStep(), next);
        }
        // Short pieces run to their end, and so can unroll.
        Int left = e(loop.getUpperBound()) - index;
        Int turns = left.below(kShort).select(left, kShort);
        Values next =
            e.loop(e.index(0), turns, 1, state.drop_front(),
                   [&](Int turn, ValueRange now) {
                     return e.apply(loop.getRegion(), join(index + turn, now));
                   });
        countTurns(turns.toI32());
        return join(index + turns, next);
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
      Value report = getReport();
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
      llvm::TypeSwitch<Operation *>(op).Case<scf::WhileOp, scf::ForOp>(
          [&](auto loop) { makeInterruptible(loop); });
  });
  e.setInsertionPointToEnd(&body);
  report();
}
