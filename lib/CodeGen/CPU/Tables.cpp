//===- Tables.cpp - Scatters into few elements, on the CPU ----------------===//
//
// Atomics are slow, and threads that update the same cache lines mostly wait
// for each other. So the rows are cut into a few parts for each thread, and run
// in phases:
//
//   1. each part updates tables of its own, which start empty;
//   2. each element of a destination takes its entry from every part.
//
// An empty entry holds the operator's identity. If none is known, a flag tells.
// A table ends in a spare entry, which nothing merges.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "CodeGen/Common/Updates.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::accel;

/// The most that a part's tables take.
constexpr int64_t kMostBytes = 8 << 20;
/// The entries of a table are a multiple of this, so none shares a cache line.
constexpr int64_t kAlignment = 128;
/// The rows that are read before the first of their updates, if each has at
/// most so much work.
constexpr int64_t kGroup = 4, kMostGroupedWork = 32;

namespace {
/// What one part has for one update: a column for each field, and for flags.
class Table {
public:
  /// Takes its memory from the front of `free`.
  Table(MemoryEmitter &e, UpdateOp op, Int pitch, Value &free)
      : e(e), identity(getIdentity(op)), types(getColumns(op)) {
    for (Type type : types)
      columns.push_back(std::exchange(free, e.advance(free, type, pitch)));
  }

  static SmallVector<Type> getColumns(UpdateOp op) {
    SmallVector<Type> types(op.getValues().getTypes());
    if (!getIdentity(op))
      types.insert(types.begin(), IntegerType::get(op.getContext(), 1));
    return types;
  }

  Partial load(Value offset) const {
    Values entry;
    for (auto [type, column] : llvm::zip(types, columns))
      entry.push_back(e.load(type, e.advance(column, type, offset)));
    return identity ? Partial{e.boolean(true), entry} : Partial::unpack(entry);
  }
  void store(Value offset, const Partial &entry) const {
    Values values = identity ? entry.fields : entry.pack();
    for (auto [value, column] : llvm::zip(values, columns))
      e.store(value, e.advance(column, value.getType(), offset));
  }
  void clear(Value offset) const {
    store(offset, identity
                      ? Partial{{}, {arith::ConstantOp::create(e, identity)}}
                      : Partial::unpack(e.zeros(types)));
  }

private:
  MemoryEmitter &e;
  TypedAttr identity;
  SmallVector<Type> types;
  Values columns;
};

/// The tables of all parts, in order.
class Parts {
public:
  Parts(MemoryEmitter &e, const Frame &frame)
      : e(e), frame(frame), updates(frame.getBody().getOps<UpdateOp>()),
        memory(frame.extras[0]), count(e, frame.extras[1]),
        pitch(e, frame.extras[2]),
        lengths(ArrayRef(frame.extras).take_back(updates.size())) {}

  void fill(Int begin, Int end);
  void merge(Int begin, Int end);

private:
  std::vector<Table> getTables(Int part);
  bool suitsGroups() const;
  void runGroup(const Line &line, Int first);
  void runPart(Int begin, Int end);
  void redirect(UpdateOp op, const Table &table);

  MemoryEmitter &e;
  const Frame &frame;
  SmallVector<UpdateOp> updates;
  Value memory;
  Int count, pitch;
  /// Of each update's destination.
  Values lengths;
};
} // namespace

static int64_t countEntryBytes(KernelOp kernel) {
  int64_t bytes = 0;
  for (auto op : kernel.getOps<UpdateOp>())
    bytes += getStorageSize(Table::getColumns(op));
  return bytes;
}

std::vector<Table> Parts::getTables(Int part) {
  Value free =
      e.advanceBytes(memory, part * pitch * countEntryBytes(frame.kernel));
  std::vector<Table> tables;
  for (UpdateOp op : updates)
    tables.emplace_back(e, op, pitch, free);
  return tables;
}

bool Parts::suitsGroups() const {
  return getSharedStages(frame.kernel).empty() &&
         estimateWork(frame.getBody()) <= kMostGroupedWork &&
         llvm::all_of(updates, [](UpdateOp op) {
           return isSafeToSpeculate(op.getCombiner());
         });
}

/// A processor may hold a load back until it knows where all earlier stores go.
/// Each key would then wait for the one before it, so a group's keys come
/// first. An update that is dropped goes to the spare entry, which saves a
/// register for its condition.
void Parts::runGroup(const Line &line, Int first) {
  for (int64_t number : llvm::seq(kGroup))
    Row(e, frame, line.at(first + number)).finishAlone();
  auto copies = llvm::to_vector(e.getBlock()->getOps<UpdateOp>());
  for (auto [number, op] : llvm::enumerate(copies)) {
    OpBuilder::InsertionGuard restore(e);
    e.setInsertionPoint(op);
    Int spare = e(lengths[number % lengths.size()]);
    op.getOffsetMutable().assign(
        e(op.getCondition()).select(e(op.getOffset()), spare));
    op.getConditionMutable().assign(e.boolean(true));
  }
  for (UpdateOp op : copies)
    op->moveBefore(e.getBlock(), e.getInsertionPoint());
}

void Parts::runPart(Int begin, Int end) {
  if (!suitsGroups())
    return runRowRange(e, frame, begin, end);
  auto runLine = [&](const Line &line, ValueRange) {
    Int whole = line.length & -kGroup;
    e.loop(e.index(0), whole, kGroup,
           [&](Int first) { runGroup(line, first); });
    e.loop(whole, line.length, 1,
           [&](Int k) { Row(e, frame, line.at(k)).finishAlone(); });
    return Values();
  };
  forEachLine(e, frame.getBody(), frame.scope, begin, end, INT64_MAX, {},
              runLine);
}

void Parts::redirect(UpdateOp op, const Table &table) {
  OpBuilder::InsertionGuard restore(e);
  e.setInsertionPoint(op);
  e.when(op.getCondition(), [&] {
    IRMapping scope;
    Partial own{e.boolean(true), op.getValues()};
    Partial old = table.load(op.getOffset());
    table.store(op.getOffset(),
                Combiner(e, op.getCombiner(), scope).merge(own, old));
  });
  op.erase();
}

void Parts::fill(Int begin, Int end) {
  Int size = frame.rows.ceilDiv(count);
  e.loop(begin, end, 1, [&](Int part) {
    std::vector<Table> tables = getTables(part);
    for (auto [table, length] : llvm::zip(tables, lengths))
      e.loop(e.index(0), e(length) + 1, 1,
             [&](Int offset) { table.clear(offset); });
    Int first = (part * size).min(frame.rows);
    runPart(first, (first + size).min(frame.rows));
    size_t seen = 0;
    e.getBlock()->walk(
        [&](UpdateOp copy) { redirect(copy, tables[seen++ % tables.size()]); });
  });
}

void Parts::merge(Int begin, Int end) {
  e.loop(e.index(0), count, 1, [&](Int part) {
    std::vector<Table> tables = getTables(part);
    for (auto [op, table, length] : llvm::zip(updates, tables, lengths))
      e.loop(begin, end.min(length), 1, [&](Int offset) {
        Values entry = table.load(offset).pack();
        flushEntry(e, op, frame.scope, offset, entry, e.boolean(false));
      });
  });
  e.getBlock()->walk([](UpdateOp op) { op.setUnique(true); });
}

static Int getLongest(Emitter &h, ValueRange lengths) {
  Int longest = h.index(1);
  for (Value length : lengths)
    longest = longest.max(length);
  return longest;
}

/// The threads that a kernel's rows are worth.
static Int countBusy(Emitter &h, KernelOp kernel, const Tuning &tuning,
                     Int processors) {
  Int fewest = h.index(tuning[kCpuGrain]) / estimateRow(h, kernel);
  return (h(kernel.getExtents()[0]) / (fewest + 1)).clamp(1, processors);
}

namespace {
struct ThreadTables final : Variant {
  static void match(Planner &p) {
    if (!canPrivatizeUpdates(p.kernel))
      return;
    // Clearing and merging an entry costs less than one atomic update.
    Int processors = p.query(DeviceLimit::Processors);
    Int rowsEach = p.rows / countBusy(p, p.kernel, p.tuning, processors);
    Int most = rowsEach.min(kMostBytes / countEntryBytes(p.kernel));
    p.offer(ThreadTables(), getLongest(p, p.getUpdatedLengths()) <= most);
  }
  std::string describe() const override {
    return "a few private tables for each thread";
  }
  void emit(Host &h, const KernelInterface &interface) const override;
};
} // namespace

void ThreadTables::emit(Host &h, const KernelInterface &interface) const {
  // More parts even out the threads' loads, where their tables cost little.
  constexpr int64_t kRowsPerEntry = 256, kPartsPerThread = 8;
  Values lengths = interface.getUpdatedLengths(h);
  Int longest = getLongest(h, lengths);
  Int busy =
      countBusy(h, interface.kernel, h.program.tuning, h.countProcessors());
  Int cheap = h(interface.getRows()) / (longest * busy * kRowsPerEntry);
  Int count = busy * cheap.clamp(1, kPartsPerThread);
  Int pitch = (longest + 1).ceilDiv(kAlignment) * kAlignment;
  Int bytes = count * pitch * countEntryBytes(interface.kernel);
  h.withScratch(bytes, h.index(0), [&](Value memory) {
    Values extras = join(memory, count, pitch, lengths);
    auto run = [&](Value items, Int work, void (Parts::*phase)(Int, Int)) {
      runInParallel(h, interface, items, work, extras,
                    [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
                      std::invoke(phase, Parts(e, frame), begin, end);
                    });
    };
    Int rowsEach = (h(interface.getRows()) / count).clamp(1, INT32_MAX);
    Int work = estimateRow(h, interface.kernel).min(INT32_MAX);
    run(count, rowsEach * work, &Parts::fill);
    run(longest, count, &Parts::merge);
  });
}

const Skeleton cpu::kThreadTables =
    Skeleton::of<ThreadTables>("private-tables");
