//===- Sort.cpp - Sorts on the CPU ----------------------------------------===//
//
// A radix sort from the least significant byte, which skips the places where
// all keys agree. A task takes whole rows, or if those are few and long, a
// chunk of one pass. In a very short row, each element counts those that come
// before it.
//
// To select k elements, a row is dealt out to k groups or more. The greatest of
// their least keys bounds the k-th least, and only what is within it gets
// sorted.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "CodeGen/Common/Sorting.h"

using namespace mlir;
using namespace mlir::accel;

/// The longest row that is sorted by counting.
static const Knob kCounted("cpu-sort-counted", {48, 8}, {1, 256});

/// The tasks for the rows or for the chunks of a sort, each with memory of its
/// own.
constexpr int64_t kMostTasks = 64;
/// A selection takes at most this part of a row.
constexpr int64_t kSelectedPart = 16;
constexpr int64_t kFewestGroups = 32;
constexpr int64_t kWorkPerPlace = 16;

namespace {
/// A count for each digit, in each of several tables.
struct Counts {
  Value locate(Int table, Int digit) const {
    return e.advance(memory, e.getIndexType(),
                     table.toIndex() * kDigits + digit.toIndex());
  }
  Int load(Int table, Int digit) const {
    return e(e.load(e.getIndexType(), locate(table, digit)));
  }
  /// Returns what it was.
  Int increment(Int table, Int digit) const {
    Int count = load(table, digit);
    e.store(count + 1, locate(table, digit));
    return count;
  }
  void clear(Int first, int64_t tables) const {
    e.loop(e.index(0), e.index(tables * kDigits), 1,
           [&](Int cell) { e.store(e.index(0), locate(first, cell)); });
  }
  /// Turns the counts of some tables into where their runs start.
  void accumulate(Int first, Int tables) const {
    e.loop(e.index(0), e.index(kDigits), 1, e.index(0),
           [&](Int digit, ValueRange before) {
             return e.loop(first, first + tables, 1, before,
                           [&](Int table, ValueRange sum) {
                             Int count = load(table, digit);
                             e.store(sum[0], locate(table, digit));
                             return Values{count + sum[0]};
                           });
           });
  }

  MemoryEmitter &e;
  Value memory;
};

struct RowSort final : Variant {
  static void match(Planner &p);
  void mapParameters(Parameters &parameters) override {
    parameters.map("counted", counted);
  }
  std::string describe() const override {
    return counted ? "a sort of each row by counting"
                   : "a radix sort of each row in one task";
  }
  void emit(Host &h, const KernelInterface &interface) const override;

  /// If set, no row is longer.
  int counted = 0;
};

struct ChunkSort final : Variant {
  static void match(Planner &p) {
    if (findSort(p.kernel))
      p.offer(ChunkSort());
  }
  std::string describe() const override {
    return "a radix sort, with each pass shared out in chunks";
  }
  void emit(Host &h, const KernelInterface &interface) const override;
};
} // namespace

//===----------------------------------------------------------------------===//
// A row in one task
//===----------------------------------------------------------------------===//

static void sortByCounting(MemoryEmitter &e, const SortedRow &row,
                           int longest) {
  TypeRange words = getYielded(row.op.getKey()).getTypes();
  LaneTuples keys(e, words, longest);
  e.loop(e.index(0), row.length, 1, [&](Int position) {
    keys.store(position, row.getKey(row.read(position)));
  });
  e.loop(e.index(0), row.length, 1, [&](Int position) {
    Values own = keys.load(position);
    Int rank = e(e.loop(e.index(0), row.length, 1, e.i32(0),
                        [&](Int rival, ValueRange sum) {
                          Int isBefore = rival.toI32() < position.toI32();
                          Values other = keys.load(rival);
                          for (auto [a, b] : llvm::zip(llvm::reverse(other),
                                                       llvm::reverse(own)))
                            isBefore = e(a).below(b) | (e(a).eq(b) & isBefore);
                          return Values{isBefore.toI32() + sum[0]};
                        })[0])
                   .toIndex();
    e.when(rank < row.count, [&] { row.write(rank, row.read(position)); });
  });
}

/// Stores the records that may be among the first, and returns how many. The
/// spare memory holds a word of a key for each group.
static Int selectRecords(MemoryEmitter &e, const SortedRow &row,
                         const RecordArray &to, Value spare) {
  Int zero = e.index(0);
  Int groups = row.count.ceilDiv(kFewestGroups) * kFewestGroups;
  Type word = getYielded(row.op.getKey())[0].getType();
  auto getWord = [&](Int position) {
    return e(row.getKey(row.read(position))[0]);
  };
  auto locate = [&](Int group) { return e.advance(spare, word, group); };
  e.loop(zero, groups, 1,
         [&](Int group) { e.store(getWord(group), locate(group)); });
  e.loop(groups, row.length - groups + 1, groups, [&](Int start) {
    e.loop(zero, groups, 1, [&](Int group) {
      Int own = getWord(start + group);
      Value least = e.load(word, locate(group));
      e.store(own.below(least).select(own, least), locate(group));
    });
  });
  Int bound =
      e(e.loop(zero, groups, 1, e.zero(word), [&](Int group, ValueRange most) {
        Int least = e(e.load(word, locate(group)));
        return Values{least.below(most[0]).select(most[0], least)};
      })[0]);
  return e(
      e.loop(zero, row.length, 1, zero, [&](Int position, ValueRange kept) {
        auto keep = [&] {
          to.store(e(kept[0]), row.readRecord(position));
          return Values{e(kept[0]) + 1};
        };
        return e.choose(~bound.below(getWord(position)), keep, kept);
      })[0]);
}

static void sortByDigits(MemoryEmitter &e, const SortedRow &row,
                         const RecordArray &arrays) {
  Int zero = e.index(0);
  auto takeAll = [&] {
    e.loop(zero, row.length, 1, [&](Int position) {
      arrays.store(position, row.readRecord(position));
    });
    return Values{row.length};
  };
  Int selects =
      row.op.getCount() == row.op.getLength()
          ? e.boolean(false)
          : row.count.max(kFewestGroups) * kSelectedPart <= row.length;
  Int size = e(e.choose(
      selects,
      [&] {
        return Values{
            selectRecords(e, row, arrays, arrays.skip(e.index(1)).memory)};
      },
      takeAll)[0]);

  int places = countPlaces(row.op);
  Counts counts{e,
                e.allocateOnStack(e.getIndexType(), int64_t{places} * kDigits)};
  counts.clear(zero, places);
  e.loop(zero, size, 1, [&](Int cell) {
    Values key = row.getRecordKey(arrays.load(cell));
    for (int place : llvm::seq(places))
      counts.increment(e.index(place), getDigit(e, key, e.i32(place)));
  });
  Int last = e(e.loop(
      zero, e.index(places), 1, zero, [&](Int place, ValueRange current) {
        RecordArray from = arrays.skip(e(current[0]));
        Int other = e(current[0]) ^ 1;
        auto digitOf = [&](ValueRange record) {
          return getDigit(e, row.getRecordKey(record), place.toI32());
        };
        auto pass = [&] {
          RecordArray to = arrays.skip(other);
          counts.accumulate(place, e.index(1));
          e.loop(zero, size, 1, [&](Int cell) {
            Values record = from.load(cell);
            to.store(counts.increment(place, digitOf(record)), record);
          });
          return Values{other};
        };
        return e.choose(counts.load(place, digitOf(from.load(zero))) < size,
                        pass, current);
      })[0]);
  RecordArray sorted = arrays.skip(last);
  e.loop(zero, row.count, 1,
         [&](Int rank) { row.writeRecord(rank, sorted.load(rank)); });
}

void RowSort::emit(Host &h, const KernelInterface &interface) const {
  SortStageOp op = findSort(interface.kernel);
  SmallVector<Type> fields = SortedRow::getRecordTypes(op);
  Int rows = h(interface.getRows());
  Int length = h(op.getLength());
  Int work = length * (kWorkPerPlace * countPlaces(op)) + 1;
  if (counted)
    return runInParallel(
        h, interface, rows, work, {},
        [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
          e.loop(begin, end, 1, [&](Int number) {
            sortByCounting(e, SortedRow(e, frame, number), counted);
          });
        });

  Int share = rows.ceilDiv(kMostTasks).max(1);
  Int tasks = (h(op.getCount()) > 0).select(rows.ceilDiv(share), 0);
  Int cells = RecordArray::pad(length);
  int64_t bytes = 2 * getStorageSize(fields);
  h.withScratch(tasks * cells * bytes, h.index(0), [&](Value memory) {
    runInParallel(
        h, interface, tasks, work * share, {share, cells, memory},
        [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
          RecordArray all{&e, fields, frame.extras[2], e(frame.extras[1])};
          RecordArray own = all.skip(begin * 2);
          e.loop(begin * frame.extras[0],
                 (end * frame.extras[0]).min(frame.rows), 1, [&](Int number) {
                   sortByDigits(e, SortedRow(e, frame, number), own);
                 });
        });
  });
}

void RowSort::match(Planner &p) {
  constexpr int64_t kEnoughRows = 8, kChunksOfLongRow = 4;
  SortStageOp op = findSort(p.kernel);
  if (!op)
    return;
  Int length = p(op.getLength());
  RowSort variant;
  variant.counted = p.tuning[kCounted];
  p.offer(variant, length <= variant.counted);
  p.offer(RowSort(), (p.rows >= kEnoughRows) |
                         (length < kChunksOfLongRow * p.tuning[kCpuChunk]) |
                         (p(op.getCount()) * (4 * kSelectedPart) <= length));
}

//===----------------------------------------------------------------------===//
// A row in chunks
//===----------------------------------------------------------------------===//

namespace {
/// One chunk of a row in one pass.
class Chunk {
public:
  enum Extra : uint8_t { kChunks, kCounts, kRecords, kPlace };

  Chunk(MemoryEmitter &e, const Frame &frame, Int number)
      : e(e), number(number), chunks(e, frame.extras[kChunks]),
        place(e(frame.extras[kPlace]).toI32()), row(e, frame, number / chunks),
        fields(SortedRow::getRecordTypes(row.op)),
        counts{e, frame.extras[kCounts]},
        arrays{&e, fields, frame.extras[kRecords],
               RecordArray::pad(frame.rows * row.length)} {}

  void count() {
    counts.clear(number, 1);
    forEach([&](Int digit, ValueRange) { counts.increment(number, digit); });
  }
  void accumulate() {
    e.when((number % chunks).eq(0), [&] { counts.accumulate(number, chunks); });
  }
  void move();

private:
  RecordArray getArray(Int parity) const {
    return arrays.skip(parity % 2).from(number / chunks * row.length);
  }
  void forEach(function_ref<void(Int digit, ValueRange record)> visit);

  MemoryEmitter &e;
  Int number, chunks, place;
  SortedRow row;
  SmallVector<Type> fields;
  Counts counts;
  RecordArray arrays;
};
} // namespace

void Chunk::forEach(function_ref<void(Int, ValueRange)> visit) {
  Int size = row.length.ceilDiv(chunks);
  Int begin = number % chunks * size;
  RecordArray from = getArray(place + 1);
  for (bool isFirst : {true, false})
    e.when(place.eq(0).eq(isFirst), [&] {
      e.loop(begin, (begin + size).min(row.length), 1, [&](Int position) {
        Values record =
            isFirst ? row.readRecord(position) : from.load(position);
        visit(getDigit(e, row.getRecordKey(record), place), record);
      });
    });
}

void Chunk::move() {
  constexpr int64_t kAhead = 16;
  Int isLast = place.eq(countPlaces(row.op) - 1);
  e.when(isLast, [&] {
    forEach([&](Int digit, ValueRange record) {
      Int rank = counts.increment(number, digit);
      e.when(rank < row.count, [&] { row.writeRecord(rank, record); });
    });
  });
  e.when(~isLast, [&] {
    RecordArray to = getArray(place);
    forEach([&](Int digit, ValueRange record) {
      Int rank = counts.increment(number, digit);
      to.store(rank, record);
      for (size_t field : llvm::seq(fields.size()))
        e.prefetch(to.locate(field, rank + kAhead));
    });
  });
}

void ChunkSort::emit(Host &h, const KernelInterface &interface) const {
  SortStageOp op = findSort(interface.kernel);
  int places = countPlaces(op);
  Int rows = h(interface.getRows());
  Int length = h(op.getLength());
  Int chunks = length.ceilDiv(h.program.tuning[kCpuChunk]).min(kMostTasks);
  Int counts = rows * chunks * (kDigits * sizeof(int64_t));
  Int array = RecordArray::pad(rows * length) *
              getStorageSize(SortedRow::getRecordTypes(op));
  h.withScratch(
      counts + array * std::min(places - 1, 2), h.index(0), [&](Value memory) {
        h.loop(h.index(0), h.index(places), 1, [&](Int place) {
          Values extras{chunks, memory, h.advanceBytes(memory, counts), place};
          for (auto phase : {&Chunk::count, &Chunk::accumulate, &Chunk::move})
            runInParallel(
                h, interface, rows * chunks,
                phase == &Chunk::accumulate ? h.index(kDigits)
                                            : length / chunks * kWorkPerPlace,
                extras,
                [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
                  e.loop(begin, end, 1, [&](Int number) {
                    std::invoke(phase, Chunk(e, frame, number));
                  });
                });
        });
      });
}

const Skeleton cpu::kRowSort = Skeleton::of<RowSort>("row-sort");
const Skeleton cpu::kChunkSort = Skeleton::of<ChunkSort>("chunk-sort");
