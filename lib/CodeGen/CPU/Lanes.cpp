//===- Lanes.cpp - Folds that LLVM can vectorise --------------------------===//
//
// If its operator commutes, a fold keeps a total for each of several lanes, and
// takes a round of adjacent elements at a time. Wide rounds keep several
// vectors busy. The lanes then narrow to one vector, for what is left of a line
// or for a short one, and the last few elements go one by one.
//
// Wide rounds go in runs that each start afresh, so that rounding errors grow
// about as slowly as in pairwise summation. A sum that the compiler has widened
// to f64 takes each run in f32, whose vectors hold twice as many lanes.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int64_t kNarrow = 8;
constexpr int64_t kRoundsInRun = 16;

/// Their totals should leave half of AVX2's registers free.
static int64_t countWideLanes(TypeRange fields) {
  constexpr int64_t kBytes = 256;
  int64_t bytes = 0;
  for (Type field : fields)
    bytes += getStorageSize(field);
  return kNarrow * (4 * kNarrow * bytes <= kBytes ? 4 : 2);
}

static bool isWidenedSum(Operation *stage) {
  Region &combiner = getCombiner(stage);
  unsigned count = combiner.getNumArguments() / 2;
  return llvm::all_of(llvm::seq(count), [&](unsigned field) {
    Operation *term = getYielded(getReader(stage))[field].getDefiningOp();
    auto sum = getYielded(combiner)[field].getDefiningOp<arith::AddFOp>();
    return term && term->hasAttr(kWidened) && sum &&
           llvm::is_contained(sum->getOperands(),
                              combiner.getArgument(field)) &&
           llvm::is_contained(sum->getOperands(),
                              combiner.getArgument(count + field));
  });
}

LaneTuples::LaneTuples(MemoryEmitter &e, TypeRange fields, int64_t count)
    : e(e), fields(fields) {
  for (Type field : fields)
    columns.push_back(e.allocateOnStack(field, count));
}

Values LaneTuples::load(Int lane) const {
  Values tuple;
  for (auto [field, column] : llvm::zip(fields, columns))
    tuple.push_back(e.load(field, e.advance(column, field, lane)));
  return tuple;
}

void LaneTuples::store(Int lane, ValueRange tuple) const {
  for (auto [field, column] : llvm::zip(tuple, columns))
    e.store(field, e.advance(column, field.getType(), lane));
}

namespace {
class LineFold {
public:
  LineFold(MemoryEmitter &e, Operation *stage, const IRMapping &scope,
           const Line &line)
      : e(e), stage(stage), scope(scope), line(line),
        combiner(e, getCombiner(stage), scope),
        wide(countWideLanes(combiner.getFields())),
        lanes(e, combiner.getFields(), wide),
        isLight(estimateWork(getCombiner(stage)) <=
                std::ssize(combiner.getFields())) {}

  Partial run(const Partial &carry);

private:
  void runRound(Int first, int64_t width, bool isLater);
  void runRounds(Int first, Int end, int64_t width);
  void forEachLane(function_ref<void(Int)> body) {
    e.loop(e.index(0), e.index(wide), 1, body);
  }
  void sumInSingles(Int end);
  void narrow();
  /// These take all the rounds that fit, and return where they end.
  Int fillWide();
  Int fillNarrow();
  Values combineLanes(int64_t width);

  MemoryEmitter &e;
  Operation *stage;
  const IRMapping &scope;
  const Line &line;
  Combiner combiner;
  int64_t wide;
  LaneTuples lanes;
  /// Whether the operator is an op for each field. Narrow rounds of any other
  /// would not repay their code.
  bool isLight;
};
} // namespace

void LineFold::runRound(Int first, int64_t width, bool isLater) {
  Region &reader = getReader(stage);
  Value zero = e.index(0);
  e.loop(zero, e.index(width), 1, [&](Int lane) {
    Values total = e.apply(reader, line.at(first + lane), scope);
    total.truncate(combiner.getFields().size());
    lanes.store(lane, isLater ? combiner(lanes.load(lane), total) : total);
  });
}

void LineFold::runRounds(Int first, Int end, int64_t width) {
  e.loop(first, end, width,
         [&](Int start) { runRound(start, width, /*isLater=*/true); });
}

void LineFold::narrow() {
  Value zero = e.index(0);
  Value width = e.index(kNarrow);
  e.loop(width, e.index(wide), kNarrow, [&](Int first) {
    e.loop(zero, width, 1, [&](Int lane) {
      Values low = lanes.load(lane);
      lanes.store(lane, combiner(low, lanes.load(first + lane)));
    });
  });
}

Values LineFold::combineLanes(int64_t width) {
  Values first = lanes.load(e.index(0));
  Value one = e.index(1);
  return e.loop(one, e.index(width), 1, first, [&](Int lane, ValueRange sum) {
    return combiner(sum, lanes.load(lane));
  });
}

void LineFold::sumInSingles(Int end) {
  FloatType single = e.getF32Type(), whole = e.getF64Type();
  SmallVector<Type> singles(combiner.getFields().size(), single);
  LaneTuples run(e, singles, wide);
  auto clear = [&](const LaneTuples &tuples, FloatType type) {
    Value zero = arith::ConstantOp::create(e, e.getFloatAttr(type, -0.0));
    forEachLane(
        [&](Int lane) { tuples.store(lane, Values(singles.size(), zero)); });
  };
  auto addTerms = [&](Int position, Int lane) {
    Values terms = e.apply(getReader(stage), line.at(position), scope);
    Values sums = run.load(lane);
    for (auto [sum, term, model] :
         llvm::zip(sums, terms, getYielded(getCombiner(stage))))
      sum = arith::AddFOp::create(
          e, sum, arith::TruncFOp::create(e, single, term),
          model.getDefiningOp<arith::AddFOp>().getFastmath());
    run.store(lane, sums);
  };
  clear(lanes, whole);
  e.loop(e.index(0), end, wide * kRoundsInRun, [&](Int first) {
    clear(run, single);
    e.loop(first, (first + wide * kRoundsInRun).min(end), wide, [&](Int start) {
      forEachLane([&](Int lane) { addTerms(start + lane, lane); });
    });
    forEachLane([&](Int lane) {
      Values sums = run.load(lane);
      for (Value &sum : sums)
        sum = arith::ExtFOp::create(e, whole, sum);
      lanes.store(lane, combiner(lanes.load(lane), sums));
    });
  });
}

Int LineFold::fillWide() {
  Int end = line.length & -wide;
  auto takeRun = [&](Int first, Int last) {
    runRound(first, wide, /*isLater=*/false);
    runRounds(first + wide, last, wide);
  };
  if (llvm::none_of(combiner.getFields(), llvm::IsaPred<FloatType>)) {
    takeRun(e.index(0), end);
    return end;
  }
  if (isWidenedSum(stage)) {
    sumInSingles(end);
    return end;
  }
  LaneTuples earlier(e, combiner.getFields(), wide);
  e.loop(e.index(0), end, wide * kRoundsInRun, [&](Int first) {
    Int last = (first + wide * kRoundsInRun).min(end);
    takeRun(first, last);
    e.when(first > 0, [&] {
      forEachLane([&](Int lane) {
        Values before = earlier.load(lane);
        lanes.store(lane, combiner(before, lanes.load(lane)));
      });
    });
    e.when(last < end, [&] {
      forEachLane([&](Int lane) { earlier.store(lane, lanes.load(lane)); });
    });
  });
  return end;
}

Int LineFold::fillNarrow() {
  auto startWide = [&]() -> Values {
    Int end = fillWide();
    narrow();
    return {end};
  };
  auto startNarrow = [&]() -> Values {
    runRound(e.index(0), kNarrow, /*isLater=*/false);
    return {e.index(kNarrow)};
  };
  Value first = e.choose(line.length >= wide, startWide, startNarrow)[0];
  Int end = line.length & -kNarrow;
  runRounds(e(first), end, kNarrow);
  return end;
}

Partial LineFold::run(const Partial &carry) {
  int64_t width = isLight ? kNarrow : wide;
  auto runLanes = [&] {
    Int end = isLight ? fillNarrow() : fillWide();
    Values total = combineLanes(width);
    return join(end, combiner.merge(carry, {e.boolean(true), total}).pack());
  };
  Int fits = line.length >= width;
  Values done = e.choose(fits, runLanes, join(e.index(0), carry.pack()));
  Int begin = line.first + done[0];
  return runRange(e, stage, scope, begin, line.first + line.length,
                  Partial::unpack(ArrayRef(done).drop_front()),
                  /*writes=*/false)
      .total;
}

RangeTotals accel::runInLanes(MemoryEmitter &e, Operation *stage,
                              const IRMapping &scope, Int begin, Int end,
                              const Partial &carry, bool writes) {
  auto fold = dyn_cast<FoldStageOp>(stage);
  Region &reader = getReader(stage);
  Region &combiner = getCombiner(stage);
  bool commutes = (fold && fold.getCommutative()) || isCommutative(combiner);
  if ((writes && !fold) || !commutes || !isSafeToSpeculate(combiner) ||
      llvm::any_of(reader.getOps(),
                   [](Operation &op) { return op.getNumRegions() > 0; }))
    return runRange(e, stage, scope, begin, end, carry, writes);
  return {Partial::unpack(forEachLine(e, reader, scope, begin, end, INT64_MAX,
                                      carry.pack(),
                                      [&](const Line &line, ValueRange total) {
                                        return LineFold(e, stage, scope, line)
                                            .run(Partial::unpack(total))
                                            .pack();
                                      }))};
}
