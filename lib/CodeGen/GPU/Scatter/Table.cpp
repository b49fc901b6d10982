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
// A long destination has entries only for its start, and some slots that are a
// cache for the rest: each goes to the first offset that hashes to it, and any
// other is updated where it lies. The keys that would queue up are those that
// come often, and so come early.
//
//   shared:  | the slots | the entries of the first offsets | the slots' tags |
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/GpuVariant.h"

#include "CodeGen/Common/Updates.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::accel;
using Kind = LLVM::AtomicBinOp;

static const Knob kThreads("table-threads", {1024, 64}, kBlockSizes);
/// The shared memory for a block's copy of a scatter's destinations.
static const Knob kBytes("table-bytes", {49152, 256}, {0, 49152});
/// The same where a block has a multiprocessor to itself, if that has it.
static const Knob kLargeBytes("large-table-bytes", {224 << 10, 0},
                              {0, 1 << 20});
/// The same where a table holds only the first elements that a block meets.
static const Knob kCacheBytes("cache-bytes", {32768, 128}, {0, 49152});
/// The rows for each entry that repay a block beyond those that fit at once.
static const Knob kRows("table-rows", {128, 4}, kPositive);

constexpr int kUnclaimed = -1;

namespace {
struct PrivateTables final : GpuVariant {
  using GpuVariant::GpuVariant;

  static void match(Planner &p);
  Int suits(Planner &p) const;

  void mapParameters(Parameters &parameters) override {
    GpuVariant::mapParameters(parameters);
    parameters.map("entries", capacity);
    parameters.map("slots", slots);
    parameters.map("alone", isAlone);
  }
  Twins getTwins() const override { return {.wide = slots == 0}; }
  std::string describeMethod() const override {
    return slots > 0 ? "a cache of some elements in each block's shared memory"
                     : "a table of up to " + std::to_string(capacity) +
                           " entries in each block's shared memory";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;

  /// The entries for the first offsets, and the slots for any others.
  int capacity = 0, slots = 0;
  /// Whether a block has a multiprocessor to itself.
  bool isAlone = false;
};

/// A block's copy of the destinations of one update.
class Table {
public:
  Table(Gpu &g, const PrivateTables &variant, UpdateOp op, Int length);

  /// Returns whether the table has taken it.
  Value update(const Combiner &combiner, ValueRange tuple, Int offset);
  void flush(const IRMapping &scope);

private:
  void addWide(Int value, Value place);
  void swapUntilDone(const Combiner &combiner, Value value, Value place);
  void updateEntry(const Combiner &combiner, ValueRange tuple, Value place);
  void add(const Combiner &combiner, ValueRange tuple, Value place);
  Values claim(Int offset);
  Value locate(Int offset) {
    return g->advance(entries, g->getI32Type(), offset * words);
  }
  void forEachEntry(function_ref<void(Int)> body) {
    g->loop(g->getThread(), length, g->tiling.threads, body);
  }

  Gpu *g;
  UpdateOp op;
  int capacity, slots;
  /// How many entries there are, with the slots.
  Int length;
  /// An entry at the start: the identity, or a version and then the tuple.
  Values blank;
  bool hasIdentity;
  int64_t words;
  Value entries;
  /// The offset that each slot stands for.
  Value tags;
};
} // namespace

Table::Table(Gpu &g, const PrivateTables &variant, UpdateOp op, Int length)
    : g(&g), op(op), capacity(variant.capacity), slots(variant.slots),
      length(length.min(capacity).toI32() + slots) {
  TypedAttr identity = getIdentity(op);
  hasIdentity = identity != nullptr;
  blank = hasIdentity ? Values{arith::ConstantOp::create(g, identity)}
                      : join(g.i32(0), g.zeros(op.getValues().getTypes()));
  TypeRange types = ValueRange(blank).getTypes();
  words = Gpu::countWords(types);
  entries = g.allocateTuples(types, slots + capacity);
  forEachEntry([&](Int number) { g.storeTuple(blank, entries, number); });
  if (slots == 0)
    return;
  tags = g.allocateShared(g.getI32Type(), slots);
  g.loop(g.getThread(), g.i32(slots), g.tiling.threads,
         [&](Int slot) { g.storeTuple(g.i32(kUnclaimed), tags, slot); });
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

/// The slot of an offset, and whether it is or becomes its own.
Values Table::claim(Int offset) {
  constexpr int64_t kGoldenRatio = 0x9E3779B1;
  Int slot = (offset * kGoldenRatio) >> (32 - llvm::Log2_64(slots));
  Value place = g->advance(tags, offset.getType(), slot);
  Values found = g->compareAndSwap(place, g->i32(kUnclaimed), offset);
  return {slot, offset.eq(found[1]) | found[0]};
}

Value Table::update(const Combiner &combiner, ValueRange tuple, Int offset) {
  llvm::SaveAndRestore<StringRef> scope(g->atomicScope, "block");
  offset = offset.toI32();
  Values entry{offset + slots, g->boolean(true)};
  if (tags)
    entry = g->choose(
        ~offset.below(capacity), [&] { return claim(offset); }, entry);
  g->when(entry[1], [&] { add(combiner, tuple, locate((*g)(entry[0]))); });
  return entry[1];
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
  forEachEntry([&](Int number) {
    Values entry = g->loadTuple(entries, number, ValueRange(blank).getTypes());
    Int offset = number - slots;
    auto readTag = [&] { return g->loadTuple(tags, number, g->getI32Type()); };
    if (tags)
      offset = (*g)(g->choose(offset < 0, readTag, offset)[0]);
    flushEntry(*g, op, scope, offset.toIndex(), entry, blank[0]);
  });
}

static void scatterThroughTables(Gpu &g, Frame &frame,
                                 const PrivateTables &variant) {
  const Tiling &tiling = g.tiling;
  llvm::MapVector<Operation *, Table> tables;
  for (auto op : frame.kernel.getOps<UpdateOp>())
    tables.try_emplace(op, g, variant, op, g(frame.extras[1 + tables.size()]));
  auto updateTable = [&](UpdateOp op, const Combiner &combiner,
                         ValueRange tuple, Int offset) {
    return tables.find(op)->second.update(combiner, tuple, offset);
  };
  llvm::SaveAndRestore<decltype(g.updateTable)> divert(g.updateTable,
                                                       updateTable);
  g.isTableWhole = variant.slots == 0;
  g.barrier();

  // The rows past the last whole tile go one at a time, which takes little
  // code.
  Int rest = frame.rows - frame.rows % tiling.getTileSize();
  auto scatter = [&](Int begin, Int end, int runs, int width, bool isWhole) {
    Lanes block{g.getThread(), g.i32(tiling.threads), runs, width};
    int size = tiling.threads * runs * width;
    Int first = begin + g.getBlockNumber() * size;
    g.loop(first, end, g(frame.extras[0]) * size, [&](Int position) {
      Batch batch(g, block, position, end);
      (isWhole ? batch.asWhole() : batch)
          .apply(frame.kernel.getBody(), frame.scope, g.boolean(true));
    });
  };
  scatter(g.index(0), rest, tiling.runs, tiling.width, /*isWhole=*/true);
  scatter(rest, frame.rows, 1, 1, /*isWhole=*/false);
  g.barrier();

  for (Table &table : tables.values())
    table.flush(frame.scope);
}

Int PrivateTables::suits(Planner &p) const {
  // Few rows cannot queue up for long.
  constexpr int64_t kRowsPerSlot = 64;
  Int fits = slots > 0
                 ? ~updatesWholeLines(p) & (p.rows >= slots * kRowsPerSlot)
                 : p.boolean(true);
  Int longest = p.index(slots > 0 ? INT32_MAX : capacity);
  // An entry for a part of the destination must get more updates than it makes.
  if (slots > 0 && capacity > 0)
    longest = longest.min(p.rows / p.query(DeviceLimit::Processors));
  for (Value length : p.getUpdatedLengths())
    fits = fits & (p(length) <= longest);
  return fits;
}

void PrivateTables::match(Planner &p) {
  auto entry = static_cast<int>(getTableEntryBytes(p.kernel));
  if (entry == 0 || !p.stages.empty())
    return;
  auto offer = [&](int bytes, int slots) {
    PrivateTables variant(Profile(p).fit(
        p.tuning[kThreads], p.tuning[kMapItems] * (slots > 0 ? 1 : 2)));
    // A slot's tag is no larger than an entry.
    variant.capacity = (bytes / entry) - (2 * slots);
    variant.slots = slots;
    variant.isAlone = bytes > p.tuning[kBytes];
    Int suits = variant.suits(p);
    p.offer(variant, suits & p.hasSharedBytes(bytes));
  };
  for (int bytes : {p.tuning[kBytes], p.tuning[kLargeBytes]})
    if (bytes >= entry)
      offer(bytes, 0);

  auto slots = static_cast<int>(
      llvm::bit_floor<unsigned>(p.tuning[kCacheBytes] / (2 * entry)));
  if (slots < 4 || !llvm::all_of(p.kernel.getOps<UpdateOp>(), getNativeKind))
    return;
  // Beside entries for the first elements, fewer slots do.
  if (p.tuning[kLargeBytes] > p.tuning[kCacheBytes])
    offer(p.tuning[kLargeBytes], slots / 2);
  offer(2 * slots * entry, slots);
}

void PrivateTables::launch(Host &h, Gpu &g,
                           const KernelInterface &interface) const {
  Int resident =
      h.countProcessors() *
      (isAlone ? 1 : h.program.target.threadsPerProcessor / tiling.threads);
  // A block's rows must be worth its table.
  Values lengths = interface.getUpdatedLengths(h);
  Int length = (h(lengths[0]).min(capacity) + slots).max(kWarpSize * 8);
  Int rows = h(interface.getRows());
  Int waves = (rows / (length * g.tuning[kRows] * resident)).max(1);
  Int blocks =
      rows.ceilDiv(length.max(tiling.getTileSize())).min(resident * waves);
  g.launch(h, interface, blocks, join(blocks, lengths),
           [&](Frame &frame) { scatterThroughTables(g, frame, *this); });
}

const Skeleton accel::kPrivateTables =
    Skeleton::of<PrivateTables>("private-tables");
