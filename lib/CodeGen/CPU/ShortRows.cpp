//===- ShortRows.cpp - Stages of a few positions, on the CPU --------------===//
//
// A short row has too few elements for lanes, and its loop costs as much as
// they do. So the work is shared across rows, in one of two ways:
//
//   - The shortest lengths each get a copy of the kernel in which they are
//     constants. LLVM unrolls its stages, and vectorises the loop over rows.
//   - Otherwise a few rows run abreast in one loop, each with its own total.
//
// Either way a row's elements are combined one by one, in order.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

/// The work in one copy of a kernel, with each stage counted once.
static int64_t estimateCode(KernelOp kernel) {
  int64_t work = 0;
  for (Operation &op : kernel.getOps())
    work += isSharedStage(&op) ? estimateStep(&op) : estimateWork(&op);
  return work;
}

//===----------------------------------------------------------------------===//
// Unrolled
//===----------------------------------------------------------------------===//

constexpr int64_t kFewestUnrolled = 2, kMostUnrolled = 4;
constexpr int64_t kMostUnrolledWork = 128;

/// The length of all the stages, unless they differ or it is a constant.
static Value findDynamicLength(KernelOp kernel) {
  auto lengths = llvm::map_to_vector(getSharedStages(kernel), getStageLength);
  bool isShared = !lengths.empty() && llvm::all_equal(lengths);
  return isShared && !matchPattern(lengths[0], m_Constant()) ? lengths[0]
                                                             : Value();
}

namespace {
struct UnrolledRows final : Variant {
  static void match(Planner &p) {
    Value length = findDynamicLength(p.kernel);
    if (!length || estimateCode(p.kernel) > kMostUnrolledWork)
      return;
    Int isEnough = p(length) >= kFewestUnrolled;
    p.offer(UnrolledRows(), isEnough & (p(length) <= kMostUnrolled));
  }
  std::string describe() const override {
    return "very short rows, unrolled, several in each vector";
  }
  void emit(Host &h, const KernelInterface &interface) const override;
};
} // namespace

void UnrolledRows::emit(Host &h, const KernelInterface &interface) const {
  Value length = findDynamicLength(interface.kernel);
  auto runTask = [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
    for (int64_t known : llvm::seq_inclusive(kFewestUnrolled, kMostUnrolled))
      e.when(e(frame.lookup(length)).eq(known), [&] {
        Frame own = frame;
        own.scope.map(length, Value(e.index(known)));
        runRowRange(e, own, begin, end);
      });
  };
  runInBlocks(h, interface, runTask);
}

const Skeleton cpu::kUnrolledRows = Skeleton::of<UnrolledRows>("unrolled-rows");

//===----------------------------------------------------------------------===//
// Abreast
//===----------------------------------------------------------------------===//

constexpr int64_t kAbreast = 4;
/// Longer rows do better in lanes, and more work hides the loop's.
constexpr int64_t kLongestAbreast = 15, kMostAbreastWork = 24;

static void runGroup(Emitter &e, const Frame &frame, Operation *stage,
                     Int first) {
  SmallVector<Row, kAbreast> rows;
  Values totals;
  Partial init;
  for (int64_t number : llvm::seq(kAbreast)) {
    Row &row = rows.emplace_back(e, frame, first + number);
    row.advance(e.boolean(true));
    init = row.getInit(stage);
    llvm::append_range(totals, init.fields);
  }

  size_t fields = init.fields.size();
  auto step = [&](Int position, ValueRange before) {
    Int exists = position.ne(0) | init.exists;
    Values after;
    for (auto [number, row] : llvm::enumerate(rows)) {
      Partial own{exists, before.slice(number * fields, fields)};
      llvm::append_range(
          after, runStep(e, stage, row.scope, position, own, /*writes=*/true)
                     .total.fields);
    }
    return after;
  };
  totals = e.loop(e.index(0), rows[0].getLength(stage), 1, totals, step);

  for (auto [number, row] : llvm::enumerate(rows)) {
    row.setResults(
        stage, ArrayRef(totals).slice(number * fields, stage->getNumResults()));
    row.finishAlone();
  }
}

namespace {
struct InterleavedRows final : Variant {
  static void match(Planner &p) {
    Operation *stage = p.splittable;
    if (stage && findDynamicLength(p.kernel) && !p.pattern.getSplit() &&
        !findSplit(getReader(stage)) && !getReducer(stage) &&
        estimateCode(p.kernel) <= kMostAbreastWork)
      p.offer(InterleavedRows(), p.longest <= kLongestAbreast);
  }
  std::string describe() const override {
    return "short rows, a few at a time in one loop";
  }
  void emit(Host &h, const KernelInterface &interface) const override;
};
} // namespace

/// An item is a group, so which rows share one does not depend on the threads.
void InterleavedRows::emit(Host &h, const KernelInterface &interface) const {
  Operation *stage = getSplittableStage(interface.kernel);
  Int groups = h(interface.getRows()).ceilDiv(kAbreast);
  Int work = estimateRow(h, interface.kernel) * kAbreast;
  auto runTask = [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
    Int whole = end.min(frame.rows / kAbreast);
    e.loop(begin, whole, 1,
           [&](Int group) { runGroup(e, frame, stage, group * kAbreast); });
    Int first = whole * kAbreast;
    e.loop(first, (end * kAbreast).min(frame.rows), 1,
           [&](Int number) { Row(e, frame, number).finishAlone(); });
  };
  runInParallel(h, interface, groups, work, {}, runTask);
}

const Skeleton cpu::kInterleavedRows =
    Skeleton::of<InterleavedRows>("interleaved-rows");
