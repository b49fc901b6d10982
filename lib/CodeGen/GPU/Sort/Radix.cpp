//===- Radix.cpp - Long rows, by their digits -----------------------------===//
//
// Onesweep (Adinets and Merrill, 2022). One kernel counts the digits of every
// place. Then each place takes a single pass, in which a block
//
//   1. ranks the records of its tile by ballots, which cost the same for any
//   keys;
//   2. publishes how many of them have each digit;
//   3. orders them in shared memory;
//   4. looks back over the earlier tiles for where each digit's run starts;
//   5. writes the runs.
//
// A published word is a count and a tag. The tag of a final count alternates
// between passes, so the words are cleared only once.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/Common/Sorting.h"
#include "CodeGen/GPU/GpuVariant.h"
#include "CodeGen/GPU/Scan/TileTree.h"

#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;
using namespace mlir::accel;

static const Knob kThreads("radix-threads", {320, 256}, {256, 1024});
/// The most records of a thread, and the registers that they and their ranks
/// may take.
static const Knob kItems("radix-items", {24, 2}, {1, 32});
static const Knob kRegisters("radix-registers", {54, 54}, kPositive);
static const Knob kResident("radix-resident", {2, 1}, kAnyCount);
/// The earlier tiles that a thread asks at once.
static const Knob kAsked("radix-asked", {6, 2}, {1, 16});
/// The longest row whose counts have 32 bits.
static const Knob kNarrow("radix-narrow", {(1 << 30) - 1, 3000},
                          {0, (1 << 30) - 1});

constexpr int kTagBits = 2, kPartial = 1, kFinal = 2;

namespace {
/// What the kernels get from the host.
enum Extra : uint8_t { kTiles, kCounts, kWords, kTickets, kRecords, kPlace };

struct Radix final : GpuVariant {
  static void match(Planner &p);
  void mapParameters(Parameters &parameters) override {
    GpuVariant::mapParameters(parameters);
    parameters.map("long", isLong);
  }
  Twins getTwins() const override {
    return {.narrow = false, .aligned = false};
  }
  int64_t countExchangedTuples() const override { return 0; }
  std::string describeMethod() const override {
    return "a radix sort, with a pass for each byte of the key";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;

  Type getCountType(Builder &b) const {
    return b.getIntegerType(isLong ? 64 : 32);
  }

  bool isLong = false;
};

class DigitPass {
public:
  DigitPass(Gpu &g, const Frame &frame, Type countType);
  void run();

private:
  Int getDigit(ValueRange record) const {
    return accel::getDigit(g, row.getRecordKey(record), place);
  }
  Value locateCounter(Int warp, Int digit) const {
    return g.advance(counters, g.getI16Type(), warp * kDigits + digit);
  }
  Int loadCounter(Int warp, Int digit) const {
    return g(g.load(g.getI16Type(), locateCounter(warp, digit))).toI32();
  }
  Value locateWord(Int tilesBack) const {
    return g.advance(words, countType, g.getThread() - tilesBack * kDigits);
  }
  void publish(Int count, Int tag) const {
    g.storeAtomic((count << kTagBits) | tag.to(countType),
                  locateWord(g.i32(0)));
  }
  SmallVector<Values> load();
  /// Among the warp's records so far that have the digit.
  Int rank(Int digit);
  Int lookBack();

  Gpu &g;
  const Frame &frame;
  Type countType;
  Int place, ticket, tiles, tile;
  SortedRow row;
  SmallVector<Type> fields;
  /// The tile's first position, its number of records, and the thread's first.
  Int start, size, first;
  Int finalTag;
  RecordArray memory;
  Value counters, words;
};
} // namespace

static int64_t countSharedBytes(const Tiling &tiling, TypeRange fields) {
  constexpr int64_t kForScans = 1024;
  return (tiling.getTileSize() * getStorageSize(fields)) + kForScans +
         (kDigits *
          (int64_t{sizeof(int64_t)} + (2 * tiling.threads / kWarpSize)));
}

/// A block takes a span of a row.
static void countDigits(Gpu &g, const Frame &frame, Type countType) {
  Int spans = g(frame.extras[kTiles]);
  Int number = g.getBlockNumber() / spans;
  SortedRow row(g, frame, number);
  int threads = g.tiling.threads;
  int cells = countPlaces(row.op) * kDigits;
  Type i32 = g.getI32Type();
  Value table = g.allocateShared(i32, cells);
  g.loop(g.getThread(), g.i32(cells), threads,
         [&](Int cell) { g.store(g.i32(0), g.advance(table, i32, cell)); });
  g.barrier();

  int tile = g.tiling.getTileSize();
  g.loop(g.getBlockNumber() % spans * tile, row.length, spans * tile,
         [&](Int start) {
           llvm::SaveAndRestore scope(g.atomicScope, StringRef("block"));
           Int size = (row.length - start).min(tile).toI32();
           auto keys =
               llvm::map_to_vector(llvm::seq(g.tiling.width), [&](int item) {
                 Int own = (g.getThread() + item * threads).min(size - 1);
                 return row.getKey(row.read(start + own.toIndex()));
               });
           for (auto [item, key] : llvm::enumerate(keys))
             g.when(g.getThread() + item * threads < size, [&] {
               for (int place : llvm::seq(countPlaces(row.op))) {
                 Int cell = getDigit(g, key, g.i32(place)) + place * kDigits;
                 g.modifyAtomic(LLVM::AtomicBinOp::add,
                                g.advance(table, i32, cell), g.i32(1));
               }
             });
         });
  g.barrier();
  Value counts = g.advance(frame.extras[kCounts], countType, number * cells);
  g.loop(g.getThread(), g.i32(cells), threads, [&](Int cell) {
    Int count = g(g.load(i32, g.advance(table, i32, cell)));
    g.when(count.ne(0), [&] {
      g.modifyAtomic(LLVM::AtomicBinOp::add, g.advance(counts, countType, cell),
                     count.to(countType));
    });
  });
}

//===----------------------------------------------------------------------===//
// A pass
//===----------------------------------------------------------------------===//

/// The sums of the tuples of the earlier threads.
static Values sumBefore(Gpu &g, ValueRange tuple) {
  auto add = [&](ValueRange left, ValueRange right) {
    Values sums;
    for (auto [a, b] : llvm::zip(left, right))
      sums.push_back(g(a) + b);
    return sums;
  };
  Combiner adder(g, tuple.getTypes(), add, /*isHarmless=*/true);
  Team block = Team::ofBlock(g);
  Values upTo = block.scanLanes(adder, tuple, g.i32(kWarpSize));
  Partial ofWarp{g.boolean(true), block.readLane(upTo, g.i32(kWarpSize - 1))};
  Values sums =
      adder
          .merge(block.scanWarps(adder, ofWarp).before, {g.boolean(true), upTo})
          .fields;
  for (auto [sum, own] : llvm::zip(sums, tuple))
    sum = g(sum) - own;
  return sums;
}

DigitPass::DigitPass(Gpu &g, const Frame &frame, Type countType)
    : g(g), frame(frame), countType(countType),
      place(g(frame.extras[kPlace]).toI32()),
      ticket(drawTicket(
                 g,
                 g.advanceBytes(frame.extras[kTickets], place * kTicketBytes),
                 g(frame.extras[kTiles]))
                 .toI32()),
      tiles(g(frame.extras[kTiles]).toI32()), tile(ticket % tiles),
      row(g, frame, (ticket / tiles).toIndex()),
      fields(SortedRow::getRecordTypes(row.op)),
      start(tile.toIndex() * g.tiling.getTileSize()),
      size((row.length - start).min(g.tiling.getTileSize()).toI32()),
      first(g.getWarp() * (kWarpSize * g.tiling.width) + g.getLane()),
      finalTag(place % 2 + kFinal),
      memory{&g, fields, frame.extras[kRecords],
             RecordArray::pad(frame.rows * row.length)},
      counters(g.allocateShared(g.getI16Type(),
                                int64_t{g.getWarpCount()} * kDigits)),
      words(g.advance(frame.extras[kWords], countType,
                      ticket.toIndex() * kDigits)) {}

SmallVector<Values> DigitPass::load() {
  auto loadAll = [&](auto loadOne) {
    return [&, loadOne] {
      Values all;
      for (int item : llvm::seq(g.tiling.width))
        all.append(loadOne((first + item * kWarpSize).min(size - 1).toIndex()));
      return all;
    };
  };
  Int offset = (ticket / tiles).toIndex() * row.length + start;
  RecordArray source = memory.skip((place + 1) % 2).from(offset);
  Values all =
      g.choose(place.eq(0),
               loadAll([&](Int own) { return row.readRecord(start + own); }),
               loadAll([&](Int own) { return source.load(own); }));
  return llvm::map_to_vector(llvm::seq(g.tiling.width), [&](int item) {
    return Values(ArrayRef(all).slice(item * fields.size(), fields.size()));
  });
}

Int DigitPass::rank(Int digit) {
  Int peers = g.matchByte(digit);
  Int earlier = (peers & ((g.i32(1) << g.getLane()) - 1)).countOnes();
  Int own = loadCounter(g.getWarp(), digit) + earlier;
  g.syncWarp();
  g.when((peers >> g.getLane()).eq(1), [&] {
    g.store((own + 1).to(g.getI16Type()), locateCounter(g.getWarp(), digit));
  });
  g.syncWarp();
  return own;
}

/// How many records of the row come before the tile's first with the thread's
/// digit.
Int DigitPass::lookBack() {
  Values state{g.i32(1), g.constant(countType, 0)};
  return g(g.repeat(state, [&](ValueRange before) -> Values {
    Int back = g(before[0]);
    Int sum = g(before[1]);
    auto found =
        llvm::map_to_vector(llvm::seq(g.tuning[kAsked]), [&](int more) {
          return g(
              g.loadAtomic(countType, locateWord((back + more).min(tile))));
        });
    Int isOpen = g.boolean(true);
    Int isDone = g.boolean(false);
    for (Int word : found) {
      Int tag = word.toI32() % (1 << kTagBits);
      Int isLast = isOpen & tag.eq(finalTag);
      isOpen = isOpen & tag.eq(kPartial);
      isDone = isDone | isLast;
      sum = sum + (isOpen | isLast).select(word >> kTagBits, 0);
      back = back + isOpen.toI32();
    }
    g.when(back.eq(before[0]) & ~isDone, [&] { g.pause(g.i32(20)); });
    return {~isDone, back, sum};
  })[1]);
}

void DigitPass::run() {
  Type i16 = g.getI16Type();
  Int thread = g.getThread();
  SmallVector<Values> records = load();
  g.storeVector(g.zeros(SmallVector<Type>(kDigits / kWarpSize, i16)),
                g.advance(counters, i16, thread * (kDigits / kWarpSize)));
  g.syncWarp();
  // Past the end lies the greatest digit, where it displaces no record.
  auto getOwnDigit = [&](int item) {
    return (first + item * kWarpSize < size)
        .select(getDigit(records[item]), kDigits - 1);
  };
  auto ranks = llvm::map_to_vector(llvm::seq(g.tiling.width), [&](int item) {
    return rank(getOwnDigit(item));
  });
  g.barrier();

  // Each of the first threads sees to one digit. The first tile adds where the
  // digits start in the row.
  Int hasDigit = thread < kDigits;
  Int digit = thread.min(kDigits - 1);
  Values ofWarps(g.getWarpCount(), g.i32(0));
  ofWarps = g.choose(
      hasDigit,
      [&] {
        return llvm::map_to_vector(
            llvm::seq(g.getWarpCount()),
            [&](int warp) -> Value { return loadCounter(g.i32(warp), digit); });
      },
      ofWarps);
  Int count =
      std::accumulate(ofWarps.begin(), ofWarps.end(), g.i32(0)).to(countType);
  g.when(hasDigit & (tile > 0), [&] { publish(count, g.i32(kPartial)); });
  Value none = g.constant(countType, 0);
  Int inRow = g(g.choose(
      hasDigit & tile.eq(0),
      [&] {
        Int table =
            (ticket / tiles).toIndex() * countPlaces(row.op) + place.toIndex();
        return Values{
            g.load(countType, g.advance(frame.extras[kCounts], countType,
                                        table * kDigits + digit.toIndex()))};
      },
      none)[0]);
  Values before = sumBefore(g, {count, inRow});
  g.when(hasDigit, [&] {
    Int next = g(before[0]).toI32();
    for (auto [warp, own] : llvm::enumerate(ofWarps))
      g.store(std::exchange(next, next + own).to(i16),
              locateCounter(g.i32(static_cast<int64_t>(warp)), digit));
  });
  g.barrier();

  int cells = g.tiling.getTileSize();
  RecordArray ordered{
      &g, fields,
      g.allocateShared(g.getI8Type(), cells * getStorageSize(fields)),
      g.i32(cells)};
  for (int item : llvm::seq(g.tiling.width))
    ranks[item] = ranks[item] + loadCounter(g.getWarp(), getOwnDigit(item));
  auto order = [&](bool isKey) {
    for (auto [slot, record] : llvm::zip(ranks, records))
      for (auto [field, value] : llvm::enumerate(record))
        if (SortedRow::isKeyField(row.op, field) == isKey)
          g.store(value, ordered.locate(field, slot));
  };
  // Only now are there registers for the other fields.
  order(/*isKey=*/true);
  records = load();
  Value shifts = g.allocateShared(countType, kDigits);
  g.when(hasDigit, [&] {
    Int runStart =
        g(g.choose(tile > 0, [&] { return Values{lookBack()}; }, before[1])[0]);
    publish(runStart + count, finalTag);
    g.store(runStart - before[0], g.advance(shifts, countType, digit));
  });
  order(/*isKey=*/false);
  g.barrier();

  auto writeRuns = [&](function_ref<void(Int, ValueRange)> write) {
    g.loop(thread, size, g.tiling.threads, [&](Int slot) {
      Values record = ordered.load(slot);
      Value shift =
          g.load(countType, g.advance(shifts, countType, getDigit(record)));
      write(slot.to(countType) + shift, record);
    });
  };
  Int isLast = place.eq(countPlaces(row.op) - 1);
  g.when(isLast, [&] {
    writeRuns([&](Int target, ValueRange record) {
      g.when(target < row.count.to(countType),
             [&] { row.writeRecord(target, record); });
    });
  });
  g.when(~isLast, [&] {
    RecordArray next =
        memory.skip(place % 2).from((ticket / tiles).toIndex() * row.length);
    writeRuns([&](Int target, ValueRange record) {
      next.store(target.toIndex(), record);
    });
  });
}

//===----------------------------------------------------------------------===//
// The host
//===----------------------------------------------------------------------===//

void Radix::launch(Host &h, Gpu &g, const KernelInterface &interface) const {
  constexpr Tiling kCounting{.threads = 256, .width = 8};
  constexpr int64_t kCountingBlocks = 8, kLongestSpan = 1 << 30;
  SortStageOp op = findSort(interface.kernel);
  Type countType = getCountType(h);
  int places = countPlaces(op);
  Int rows = h(interface.getRows());
  Int length = h(op.getLength());
  Int tiles = length.ceilDiv(tiling.getTileSize());
  Int table = rows * (kDigits * getStorageSize(countType));
  Int words = table * places;
  Int tickets = words + table * tiles;
  Int zeroed = (tickets + places * kTicketBytes).ceilDiv(256) * 256;
  Int array = RecordArray::pad(rows * length) *
              getStorageSize(SortedRow::getRecordTypes(op));
  h.withScratch(
      zeroed + array * std::min(places - 1, 2), zeroed, [&](Value memory) {
        Int spans =
            (h.countProcessors() * kCountingBlocks).ceilDiv(rows.max(1));
        spans = spans.min(tiles).max(length.ceilDiv(kLongestSpan));
        Gpu first(h, kCounting);
        first.launch(
            h, interface, rows * spans, {spans, memory},
            [&](Frame &frame) { countDigits(first, frame, countType); });
        Values extras{tiles, memory};
        for (Int offset : {words, tickets, zeroed})
          extras.push_back(h.advanceBytes(memory, offset));
        h.loop(h.index(0), h.index(places), 1, [&](Int place) {
          g.launch(h, interface, rows * tiles, join(extras, place),
                   [&](Frame &frame) { DigitPass(g, frame, countType).run(); });
        });
      });
}

void Radix::match(Planner &p) {
  SortStageOp op = findSort(p.kernel);
  if (!op)
    return;
  SmallVector<Type> fields = SortedRow::getRecordTypes(op);
  std::array<int64_t, 2> words{};
  for (auto [field, type] : llvm::enumerate(fields))
    words[SortedRow::isKeyField(op, field)] += Gpu::countWords(type);
  Radix variant;
  Tiling &tiling = variant.tiling;
  tiling.threads = p.tuning[kThreads] / kWarpSize * kWarpSize;
  tiling.width = static_cast<int>(std::clamp<int64_t>(
      p.tuning[kRegisters] / (std::max(words[0], words[1]) + 1), 1,
      p.tuning[kItems]));
  tiling.residentBlocks = p.tuning[kResident];
  Int isShort = p(op.getLength()) <= p.tuning[kNarrow];
  p.offer(variant,
          isShort & p.hasSharedBytes(countSharedBytes(tiling, fields)));
  while (tiling.width > 1 &&
         countSharedBytes(tiling, fields) > TargetInfo::kPortableSharedBytes)
    --tiling.width;
  variant.isLong = true;
  p.offer(variant);
}

const Skeleton accel::kRadixSort = Skeleton::of<Radix>("radix");
