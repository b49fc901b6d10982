//===- Selection.cpp - The few least of a long row ------------------------===//
//
// A block deals a row out to groups, and finds the least entry of each. The
// k-th least of those bounds the k-th least of the row. A second pass collects
// what is within the bound, which is seldom many more than k, and sorts that.
// If it does not fit, what was collected gives a closer bound for another pass.
//
// Few rows are cut into parts, and further kernels select from what those
// found.
//
//===----------------------------------------------------------------------===//

#include "Network.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("select-threads", {256, 32}, {32, 512, true});
/// The fewest elements of a part.
static const Knob kPart("select-part", {32768, 512}, kPositive);

constexpr unsigned kPositionBits = 32;
/// The loads that a thread has in flight.
constexpr int kLoads = 16;

namespace {
struct Selection final : GpuVariant {
  static void match(Planner &p);
  void mapParameters(Parameters &parameters) override {
    GpuVariant::mapParameters(parameters);
    parameters.map("split", isSplit);
  }
  Twins getTwins() const override {
    return {.narrow = false, .aligned = false};
  }
  int64_t countExchangedTuples() const override { return 0; }
  std::string describeMethod() const override {
    return isSplit ? "a selection from parts of each row, and then from those"
                   : "a selection from each row";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;

  bool isSplit = false;
};

class Selector {
public:
  /// Takes the positions that `locate` gives for [begin, end).
  Selector(Gpu &g, const SortedRow &row, Int begin, Int end,
           function_ref<Int(Int)> locate)
      : g(g), row(row), begin(begin.toI32()), end(end.toI32()), locate(locate),
        network(g, row.op, kPositionBits), capacity(g.tiling.getTileSize()),
        memory(g.allocateShared(
            g.getI8Type(), std::max(Network::kExchangedBytes,
                                    capacity * getStorageSize(network.words)))),
        buffer{&g, network.words, memory, g.i32(capacity)},
        counter(g.allocateShared(g.getI32Type(), 1)) {}

  /// Gives `take` each rank and its position.
  void run(function_ref<void(Int rank, Int position)> take);

private:
  /// Gives `visit` an entry of each of a thread's loads.
  Values stream(ValueRange state,
                function_ref<Values(ArrayRef<Entry>, ValueRange)> visit);
  void findMinima();
  /// Returns how many there are.
  Int collect(const Entry &bound);
  void sortBuffer(Int filled);

  Gpu &g;
  const SortedRow &row;
  Int begin, end;
  function_ref<Int(Int)> locate;
  Network network;
  int64_t capacity;
  Value memory;
  RecordArray buffer;
  Value counter;
};
} // namespace

Values
Selector::stream(ValueRange state,
                 function_ref<Values(ArrayRef<Entry>, ValueRange)> visit) {
  int threads = g.tiling.threads;
  int loads =
      std::max(kLoads / static_cast<int>(network.words.size()), g.tiling.width);
  return g.loop(begin + g.getThread(), end, loads * threads, state,
                [&](Int first, ValueRange before) {
                  SmallVector<Entry> entries;
                  for (int load : llvm::seq(loads)) {
                    Int at = first + load * threads;
                    Int position = locate(at.min(end - 1));
                    entries.push_back(g.select(
                        at < end,
                        network.pack(row.getKey(row.read(position)), position),
                        network.getLast()));
                  }
                  return visit(entries, before);
                });
}

void Selector::findMinima() {
  size_t words = network.words.size();
  Values minima;
  for (int group = 0; group < g.tiling.width; ++group)
    minima.append(network.getLast());
  minima = stream(minima, [&](ArrayRef<Entry> entries, Values least) {
    for (auto [load, entry] : llvm::enumerate(entries)) {
      auto own =
          MutableArrayRef(least).slice(load % g.tiling.width * words, words);
      llvm::copy(g.select(network.isLess(entry, Entry(own)), entry, Entry(own)),
                 own.begin());
    }
    return least;
  });
  for (int group : llvm::seq(g.tiling.width))
    buffer.store(g.getThread() + group * g.tiling.threads,
                 ArrayRef(minima).slice(group * words, words));
  g.barrier();
}

Int Selector::collect(const Entry &bound) {
  g.when(g.getThread().eq(0), [&] { g.store(g.i32(0), counter); });
  g.barrier();
  llvm::SaveAndRestore scope(g.atomicScope, StringRef("block"));
  stream({}, [&](ArrayRef<Entry> entries, ValueRange) {
    for (const Entry &entry : entries)
      g.when(~network.isLess(bound, entry), [&] {
        Int slot = g(g.modifyAtomic(LLVM::AtomicBinOp::add, counter, g.i32(1)));
        g.when(slot < capacity, [&] { buffer.store(slot, entry); });
      });
    return Values();
  });
  g.barrier();
  return g(g.load(g.getI32Type(), counter));
}

void Selector::sortBuffer(Int filled) {
  int items = g.tiling.width;
  Int bits = filled.ceilDiv(items).ceilLog2();
  SmallVector<Entry> entries;
  for (int item : llvm::seq(items)) {
    Int slot = g.getThread() + (g.i32(item) << bits);
    entries.push_back(g.select(slot < filled, buffer.load(slot.min(filled - 1)),
                               network.getLast()));
  }
  network.sort(entries, bits, memory);
  g.barrier();
  for (auto [item, entry] : llvm::enumerate(entries))
    buffer.store(g.getThread() * items + item, entry);
  g.barrier();
}

void Selector::run(function_ref<void(Int, Int)> take) {
  Int count = row.count.toI32();
  findMinima();
  g.repeat(g.i32(capacity + 1), [&](ValueRange found) {
    sortBuffer(g(found[0]).min(capacity));
    Int isShort = g(found[0]) > capacity;
    return join(isShort,
                g.choose(
                    isShort,
                    [&] { return Values{collect(buffer.load(count - 1))}; },
                    found));
  });
  g.loop(g.getThread(), count, g.tiling.threads,
         [&](Int rank) { take(rank, network.getPosition(buffer.load(rank))); });
}

/// A part has several times the elements that it passes on.
static Int countParts(Emitter &e, SortStageOp op, Int rows,
                      const TargetInfo &target, const Tuning &tuning) {
  constexpr int64_t kBlocksPerProcessor = 6, kShrinkage = 64;
  Int shortest = (e(op.getCount()) * kShrinkage).max(tuning[kPart]);
  Int wanted = e.index(kBlocksPerProcessor * target.processors) / rows.max(1);
  return (e(op.getLength()) / shortest).min(wanted).max(1);
}

void Selection::launch(Host &h, Gpu &g,
                       const KernelInterface &interface) const {
  SortStageOp op = findSort(interface.kernel);
  Int rows = h(interface.getRows());
  if (!isSplit)
    return g.launch(h, interface, rows, {}, [&](Frame &frame) {
      SortedRow row(g, frame, g.getBlockNumber());
      Selector(g, row, g.index(0), row.length, std::identity())
          .run([&](Int rank, Int position) {
            row.write(rank, row.read(position));
          });
    });

  // Selects from each of `parts`, of the row or of the positions found so far.
  Type i32 = h.getI32Type();
  auto select = [&](Int parts, Int length, Value from, Value to) {
    Gpu level(h, tiling);
    Values extras{parts, length, to, from ? from : to};
    level.launch(h, interface, rows * parts, extras, [&](Frame &frame) {
      Int count = level(frame.extras[0]);
      Int all = level(frame.extras[1]);
      Int block = level.getBlockNumber();
      SortedRow row(level, frame, block / count);
      Value found = level.advance(frame.extras[3], i32, block / count * all);
      auto locate = [&](Int at) {
        return from ? level(level.load(i32, level.advance(found, i32, at)))
                    : at;
      };
      Selector(level, row, all * (block % count) / count,
               all * (block % count + 1) / count, locate)
          .run([&](Int rank, Int position) {
            Int isLast = from ? count.eq(1) : level.boolean(false);
            level.when(isLast, [&] { row.write(rank, row.read(position)); });
            level.when(~isLast, [&] {
              level.store(position,
                          level.advance(frame.extras[2], i32,
                                        block * row.count + rank.toIndex()));
            });
          });
    });
  };
  constexpr int64_t kFewestMerged = 4;
  Int parts = countParts(h, op, rows, h.program.target, g.tuning);
  Int count = h(op.getCount());
  Int merged = (h.index(g.tuning[kPart]) / count).max(kFewestMerged);
  Int bytes = rows * parts * count * sizeof(int32_t);
  h.withScratch(bytes * 2, h.index(0), [&](Value memory) {
    select(parts, h(op.getLength()), nullptr, memory);
    h.repeat({parts, h.index(0)}, [&](ValueRange state) -> Values {
      Int fewer = h(state[0]).ceilDiv(merged);
      Int other = bytes - state[1];
      select(fewer, count * state[0], h.advanceBytes(memory, state[1]),
             h.advanceBytes(memory, other));
      return {fewer > 1, fewer, other};
    });
  });
}

void Selection::match(Planner &p) {
  constexpr int64_t kLongest = 1 << 30;
  SortStageOp op = findSort(p.kernel);
  if (!op || op.getCount() == op.getLength())
    return;
  Int count = p(op.getCount());
  Int length = p(op.getLength());
  Int suits = (count > 0) & (length <= kLongest);
  Int isSplit = countParts(p, op, p.rows, p.target, p.tuning) > 1;
  int64_t bytes = getStorageSize(Network::getWords(op, kPositionBits));
  for (int items : {4, 16}) {
    Selection variant;
    variant.tiling = {.threads = p.tuning[kThreads], .width = items};
    int capacity = variant.tiling.getTileSize();
    if (capacity * bytes >= TargetInfo::kPortableSharedBytes)
      return;
    Int fits = suits & (count <= capacity / 2) & (length >= count * 2);
    p.offer(variant, fits & ~isSplit);
    variant.isSplit = true;
    p.offer(variant, fits);
  }
}

const Skeleton accel::kSelection = Skeleton::of<Selection>("selection");
