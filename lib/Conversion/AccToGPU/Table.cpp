//===- Table.cpp - Scatters into few elements, such as histograms ---------===//
//
// Atomics on a few addresses queue up in the L2 cache. So each block updates a
// table of its own in shared memory, and adds it to the destination once it has
// run its share of the rows. To keep those additions few, the larger the table
// is, the fewer blocks run.
//
// A table starts at the operator's identity, if it has a known one. Otherwise
// each entry has a version, which is 0 while it is empty and odd while a thread
// writes it.
//
// For a long destination, the table is a cache: each entry goes to the first
// offset that hashes to it, and any other is updated where it lies. The keys
// that would queue up are those that come often, and so come early.
//
//===----------------------------------------------------------------------===//

#include "Skeletons.h"

#include "../Common/Updates.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::accel;
using Kind = LLVM::AtomicBinOp;

constexpr int kThreadsPerProcessor = 2048;
constexpr int kUnclaimed = -1;

namespace {
/// A block's copy of the destinations of one update.
class Table {
public:
  Table(Gpu &g, UpdateOp op, Int length);

  /// Returns whether the table has taken it.
  Value update(const Combiner &combiner, ValueRange tuple, Int offset);
  void flush(const IRMapping &scope);

private:
  void addWide(Int value, Value place);
  void swapUntilDone(const Combiner &combiner, Value value, Value place);
  void updateEntry(const Combiner &combiner, ValueRange tuple, Value place);
  void add(const Combiner &combiner, ValueRange tuple, Value place);
  std::pair<Int, Int> claim(Int offset);
  Value locate(Int offset) {
    return g->advance(entries, g->getI32Type(), offset * words);
  }
  void forEachEntry(function_ref<void(Int)> body) {
    g->loop(g->getThread(), length, g->variant.threads, body);
  }

  Gpu *g;
  UpdateOp op;
  Int length;
  /// An entry at the start: the identity, or a version and then the tuple.
  Values blank;
  bool hasIdentity;
  int64_t words;
  Value entries;
  /// For a cache: the offset that each entry stands for.
  Value tags;
};
} // namespace

Table::Table(Gpu &g, UpdateOp op, Int length)
    : g(&g), op(op), length(length.toI32()) {
  TypedAttr identity = getIdentity(op);
  hasIdentity = identity != nullptr;
  blank = hasIdentity ? Values{arith::ConstantOp::create(g, identity)}
                      : join(g.i32(0), g.zeros(op.getValues().getTypes()));
  TypeRange types = ValueRange(blank).getTypes();
  words = Gpu::countWords(types);
  entries = g.allocateTuples(types, g.variant.capacity);
  if (g.variant.strategy == Strategy::CachePerBlock) {
    this->length = g.i32(g.variant.capacity);
    tags = g.allocateShared(g.getI32Type(), g.variant.capacity);
  }
  forEachEntry([&](Int slot) {
    g.storeTuple(blank, entries, slot);
    if (tags)
      g.storeTuple(g.i32(kUnclaimed), tags, slot);
  });
}

/// Shared memory adds only words at once, but nothing reads between the two.
void Table::addWide(Int value, Value place) {
  Int low = value.toI32();
  Int old = (*g)(g->modifyAtomic(Kind::add, place, low));
  Int high = (value >> 32).toI32();
  high = high + (old + low).below(old).toI32();
  g->when(high.ne(0), [&] {
    g->modifyAtomic(Kind::add, g->advance(place, low.getType(), 1), high);
  });
}

/// The first attempt takes the entry to be blank, and so reads it.
void Table::swapUntilDone(const Combiner &combiner, Value value, Value place) {
  g->repeat({blank[0], combiner(value, blank)[0]},
            [&](ValueRange state) -> Values {
              Values found = g->compareAndSwap(place, state[0], state[1]);
              Value next = combiner(value, found[1])[0];
              Int bits = g->toBits(found[1]);
              Int changes = bits.ne(g->toBits(next));
              return {changes & ~(*g)(found[0]), found[1], next};
            });
}

/// All accesses are atomic instructions, as `racecheck` knows nothing of locks.
void Table::updateEntry(const Combiner &combiner, ValueRange tuple,
                        Value place) {
  auto modify = [&](Kind kind, size_t word, Value operand) {
    Value own = g->advance(place, g->getI32Type(), word);
    return (*g)(g->modifyAtomic(kind, own, operand));
  };
  auto look = [&] { return modify(Kind::_or, 0, g->i32(0)); };
  auto read = [&] {
    Values old;
    for (int64_t word : llvm::seq<int64_t>(1, words))
      old.push_back(modify(Kind::_or, word, g->i32(0)));
    return g->fromWords(old, tuple.getTypes());
  };
  auto combine = [&](Value exists, ValueRange old) {
    return combiner.applyIf(exists, tuple, old, tuple);
  };
  auto write = [&](ValueRange next) {
    for (auto [number, word] : llvm::enumerate(g->toWords(next)))
      modify(Kind::xchg, 1 + number, word);
  };
  updateLocked(*g, {place, look, read, combine, write, /*startsEmpty=*/true});
}

/// The entry that an offset has in a cache, and whether it is or becomes its
/// own.
std::pair<Int, Int> Table::claim(Int offset) {
  constexpr int64_t kGoldenRatio = 0x9E3779B1;
  Int slot =
      (offset * kGoldenRatio) >> (32 - llvm::Log2_64(g->variant.capacity));
  Value place = g->advance(tags, offset.getType(), slot);
  Values found = g->compareAndSwap(place, g->i32(kUnclaimed), offset);
  return {slot, offset.eq(found[1]) | found[0]};
}

Value Table::update(const Combiner &combiner, ValueRange tuple, Int offset) {
  llvm::SaveAndRestore<StringRef> scope(g->atomicScope, "block");
  auto [slot, isOwn] = tags ? claim(offset.toI32())
                            : std::pair(offset.toI32(), g->boolean(true));
  g->when(isOwn, [&] { add(combiner, tuple, locate(slot)); });
  return isOwn;
}

void Table::add(const Combiner &combiner, ValueRange tuple, Value place) {
  std::optional<Kind> kind = getNativeKind(op);
  if (!hasIdentity)
    updateEntry(combiner, tuple, place);
  else if (!kind)
    swapUntilDone(combiner, tuple[0], place);
  else if (kind == Kind::add && words == 2)
    addWide(g->toBits(tuple[0]), place);
  else
    g->modifyAtomic(*kind, place, tuple[0]);
}

void Table::flush(const IRMapping &scope) {
  forEachEntry([&](Int offset) {
    Values entry = g->loadTuple(entries, offset, ValueRange(blank).getTypes());
    if (tags)
      offset = (*g)(g->loadTuple(tags, offset, offset.getType())[0]);
    flushEntry(*g, op, scope, offset.toIndex(), entry, blank[0]);
  });
}

static void scatterThroughTables(Gpu &g, Frame &frame) {
  const Variant &variant = g.variant;
  llvm::MapVector<Operation *, Table> tables;
  for (auto op : frame.kernel.getOps<UpdateOp>())
    tables.try_emplace(op, g, op, g(frame.extras[1 + tables.size()]));
  auto updateTable = [&](UpdateOp op, const Combiner &combiner,
                         ValueRange tuple, Int offset) {
    return tables.find(op)->second.update(combiner, tuple, offset);
  };
  llvm::SaveAndRestore<decltype(g.updateTable)> divert(g.updateTable,
                                                       updateTable);
  g.barrier();

  // The rows past the last whole tile go one at a time, which takes little
  // code.
  Int rest = frame.rows - frame.rows % variant.getTileSize();
  auto scatter = [&](Int begin, Int end, int runs, int width, bool isWhole) {
    Lanes block{g.getThread(), g.i32(variant.threads), runs, width};
    int size = variant.threads * runs * width;
    Int first = begin + g.getBlockNumber() * size;
    g.loop(first, end, g(frame.extras[0]) * size, [&](Int position) {
      Batch batch(g, block, position, end);
      (isWhole ? batch.asWhole() : batch)
          .apply(frame.kernel.getBody(), frame.scope, g.boolean(true));
    });
  };
  scatter(g.index(0), rest, variant.runs, variant.width, /*isWhole=*/true);
  scatter(rest, frame.rows, 1, 1, /*isWhole=*/false);
  g.barrier();

  for (Table &table : tables.values())
    table.flush(frame.scope);
}

static int64_t getTableBytes(KernelOp kernel, const Variant &variant) {
  return getTableEntryBytes(kernel) * variant.capacity;
}

Int accel::suitsTable(Host &h, const KernelInterface &interface,
                      const Variant &variant) {
  int64_t capacity = variant.capacity;
  bool isCache = variant.strategy == Strategy::CachePerBlock;
  Int room = h(h.call("shared_bytes", h.getI64Type()));
  Int fits = room >= getTableBytes(interface.kernel, variant);
  for (Value length : interface.getUpdatedLengths(h))
    fits = fits & (h(length) <= (isCache ? INT32_MAX : capacity));
  // Few rows cannot queue up for long.
  constexpr int64_t kRowsPerSlot = 64;
  return isCache ? fits & (h(interface.getRows()) >= capacity * kRowsPerSlot)
                 : fits;
}

void accel::launchTablePerBlock(Host &h, Gpu &g,
                                const KernelInterface &interface) {
  bool isLarge =
      getTableBytes(interface.kernel, g.variant) > g.tuning.tableBytes;
  Int resident = h.countProcessors() *
                 (isLarge ? 1 : kThreadsPerProcessor / g.variant.threads);
  // A block's rows must be worth its table.
  Values lengths = interface.getUpdatedLengths(h);
  Int length = h(lengths[0]).min(g.variant.capacity).max(kWarpSize * 8);
  Int rows = h(interface.getRows());
  Int waves = (rows / (length * g.tuning.tableRows * resident)).max(1);
  Int blocks =
      rows.ceilDiv(length.max(g.variant.getTileSize())).min(resident * waves);
  g.launch(h, interface, blocks, join(blocks, lengths),
           [&](Frame &frame) { scatterThroughTables(g, frame); });
}
