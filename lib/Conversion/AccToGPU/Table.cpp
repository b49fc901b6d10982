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

namespace {
/// A block's copy of the destinations of one update.
class Table {
public:
  Table(Gpu &g, UpdateOp op, Int length);

  void update(const Combiner &combiner, ValueRange tuple, Int offset);
  void flush(const IRMapping &scope);

private:
  void addWide(Int value, Value place);
  void swapUntilDone(const Combiner &combiner, Value value, Value place);
  void updateLocked(const Combiner &combiner, ValueRange tuple, Value place);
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
  entries = g.allocateTuples(types, g.variant.maxLength.value_or(0));
  forEachEntry([&](Int offset) { g.storeTuple(blank, entries, offset); });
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

/// Reads the entry between two looks at its version. Most tuples of a minimum
/// change nothing, and are then done. Any other holds the entry by making that
/// version odd, within one turn of the loop, as `lowerUpdate` does.
void Table::updateLocked(const Combiner &combiner, ValueRange tuple,
                         Value place) {
  auto modify = [&](Kind kind, size_t word, Value operand) {
    Value own = g->advance(place, g->getI32Type(), word);
    return (*g)(g->modifyAtomic(kind, own, operand));
  };
  auto read = [&](size_t word) { return modify(Kind::_or, word, g->i32(0)); };
  auto replace = [&](Int version, ValueRange next) {
    Value isHeld = g->compareAndSwap(place, version, version + 1)[0];
    g->when(isHeld, [&] {
      g->fence();
      for (auto [number, word] : llvm::enumerate(next))
        modify(Kind::xchg, 1 + number, word);
      g->fence();
      modify(Kind::xchg, 0, (version + 2) | 2);
    });
    return Values{isHeld};
  };
  g->repeat({}, [&](ValueRange) -> Values {
    Int version = read(0);
    g->fence();
    Values old;
    for (int64_t word : llvm::seq<int64_t>(1, words))
      old.push_back(read(word));
    g->fence();
    Int isSound = read(0).eq(version & -2);

    Int changes = version.eq(0);
    Values next = g->toWords(combiner.applyIf(
        isSound & ~changes, tuple, g->fromWords(old, tuple.getTypes()), tuple));
    for (auto [word, other] : llvm::zip(next, old))
      changes = changes | (*g)(word).ne(other);
    Values isDone = g->choose(
        isSound & changes, [&] { return replace(version, next); }, isSound);
    return {~(*g)(isDone[0])};
  });
}

void Table::update(const Combiner &combiner, ValueRange tuple, Int offset) {
  llvm::SaveAndRestore<StringRef> scope(g->atomicScope, "block");
  Value place = locate(offset.toI32());
  std::optional<Kind> kind = getNativeKind(op);
  if (!hasIdentity)
    updateLocked(combiner, tuple, place);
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
    tables.find(op)->second.update(combiner, tuple, offset);
  };
  llvm::SaveAndRestore<decltype(g.updateTable)> divert(g.updateTable,
                                                       updateTable);
  g.barrier();

  Lanes block{g.getThread(), g.i32(variant.threads), variant.runs,
              variant.width};
  Int step = g(frame.extras[0]) * variant.getTileSize();
  forEachBatch(g, block, g.getBlockNumber() * variant.getTileSize(), frame.rows,
               step, {}, [&](const Batch &batch, ValueRange) {
                 batch.apply(frame.kernel.getBody(), frame.scope,
                             g.boolean(true));
                 return Values();
               });
  g.barrier();

  for (Table &table : tables.values())
    table.flush(frame.scope);
}

static int64_t getTableBytes(KernelOp kernel, const Variant &variant) {
  return getTableEntryBytes(kernel) * variant.maxLength.value_or(0);
}

Int accel::suitsTable(Host &h, const KernelInterface &interface,
                      const Variant &variant) {
  Int room = h(h.call("shared_bytes", h.getI64Type()));
  Int fits = room >= getTableBytes(interface.kernel, variant);
  for (Value length : interface.getUpdatedLengths(h))
    fits = fits & (h(length) <= variant.maxLength.value_or(0));
  return fits;
}

void accel::launchTablePerBlock(Host &h, Gpu &g,
                                const KernelInterface &interface) {
  bool isLarge =
      getTableBytes(interface.kernel, g.variant) > g.tuning.tableBytes;
  Int resident = h.countProcessors() *
                 (isLarge ? 1 : kThreadsPerProcessor / g.variant.threads);
  // A block's rows must be worth its table.
  Values lengths = interface.getUpdatedLengths(h);
  Int length = h(lengths[0]).max(kWarpSize * 8);
  Int rows = h(interface.getRows());
  Int waves = (rows / (length * g.tuning.tableRows * resident)).max(1);
  Int blocks =
      rows.ceilDiv(length.max(g.variant.getTileSize())).min(resident * waves);
  g.launch(h, interface, blocks, join(blocks, lengths),
           [&](Frame &frame) { scatterThroughTables(g, frame); });
}
