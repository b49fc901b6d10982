//===- Network.cpp - Sorts what a block's threads hold --------------------===//
//
// Batcher's networks: an odd-even merge sort within each thread, and bitonic
// merges across them. A run that is to descend has its bits inverted, so that
// every comparator points the same way.
//
//===----------------------------------------------------------------------===//

#include "Network.h"

using namespace mlir;
using namespace mlir::accel;

/// The widths of the parts of each word.
static SmallVector<SmallVector<unsigned>> layOut(SortStageOp op,
                                                 unsigned positionBits) {
  auto widths =
      llvm::map_to_vector(getYielded(op.getKey()).getTypes(), getBitWidth);
  widths.push_back(positionBits);
  SmallVector<SmallVector<unsigned>> layout(1);
  for (unsigned width : widths) {
    if (llvm::sum_of(layout.back()) + width > 64)
      layout.emplace_back();
    layout.back().push_back(width);
  }
  return layout;
}

SmallVector<Type> Network::getWords(SortStageOp op, unsigned positionBits) {
  return llvm::map_to_vector(
      layOut(op, positionBits), [&](ArrayRef<unsigned> parts) -> Type {
        return IntegerType::get(op.getContext(),
                                llvm::alignTo(llvm::sum_of(parts), 32));
      });
}

Network::Network(Gpu &g, SortStageOp op, unsigned positionBits)
    : words(getWords(op, positionBits)), g(g), op(op),
      positionBits(positionBits) {}

Entry Network::pack(ValueRange key, Int position) const {
  Values parts = join(key, position);
  const Value *part = parts.begin();
  Entry entry;
  for (auto [type, widths] : llvm::zip(words, layOut(op, positionBits))) {
    Int word = g.constant(type, 0);
    for (unsigned width : widths)
      word = (width < getBitWidth(type) ? word << width : word) |
             g(*part++).to(type);
    entry.push_back(word);
  }
  return entry;
}

Int Network::getPosition(const Entry &entry) const {
  return g(entry.back()).toI32() &
         static_cast<int32_t>(llvm::maxUIntN(positionBits));
}

Entry Network::getLast() const {
  return llvm::map_to_vector(
      words, [&](Type word) -> Value { return g.constant(word, -1); });
}

Int Network::isLess(const Entry &a, const Entry &b) const {
  Int isLess = g(a.back()).below(b.back());
  for (auto [own, other] :
       llvm::drop_begin(llvm::zip(llvm::reverse(a), llvm::reverse(b))))
    isLess = g(own).below(other) | (g(own).eq(other) & isLess);
  return isLess;
}

void Network::order(Entry &low, Entry &high) const {
  Int swaps = isLess(high, low);
  std::tie(low, high) =
      std::pair(g.select(swaps, high, low), g.select(swaps, low, high));
}

void Network::invertIf(MutableArrayRef<Entry> entries, Int bit) const {
  for (Entry &entry : entries)
    for (Value &word : entry)
      word = g(word) ^ ((bit & 1) * -1).toSigned(word.getType());
}

SmallVector<Entry> Network::passThroughMemory(ArrayRef<Entry> entries,
                                              Int partner, Value memory) const {
  int threads = g.tiling.threads;
  size_t together = std::min(entries.size(),
                             llvm::bit_floor<size_t>(kExchangedBytes / threads /
                                                     getStorageSize(words)));
  RecordArray array{&g, words, memory,
                    g.i32(static_cast<int64_t>(together * threads))};
  SmallVector<Entry> others;
  for (; !entries.empty(); entries = entries.drop_front(together)) {
    g.barrier();
    for (size_t item : llvm::seq(together))
      array.store(g.getThread() + item * threads, entries[item]);
    g.barrier();
    for (size_t item : llvm::seq(together))
      others.push_back(array.load(partner + item * threads));
  }
  return others;
}

static Values flatten(ArrayRef<Entry> entries) {
  Values all;
  for (const Entry &entry : entries)
    all.append(entry);
  return all;
}

void Network::sort(MutableArrayRef<Entry> entries, Int bits,
                   Value memory) const {
  size_t items = entries.size();
  auto take = [&](ValueRange all) {
    for (auto [item, entry] : llvm::enumerate(entries))
      entry = all.slice(item * words.size(), words.size());
  };
  Int place = g.getThread() & ((g.i32(1) << bits) - 1);
  invertIf(entries, place);
  for (size_t run = 1; run < items; run *= 2)
    for (size_t gap = run; gap > 0; gap /= 2)
      for (size_t low = gap % run; low + gap < items; ++low)
        if ((low - (gap % run)) / gap % 2 == 0 &&
            low / (2 * run) == (low + gap) / (2 * run))
          order(entries[low], entries[low + gap]);

  // Goes from the distance 2^`first` down to 2^`last`.
  auto exchange = [&](Int first, int last, auto fetch) {
    take(g.loop(g.i32(last), first + 1, 1, flatten(entries),
                [&](Int turn, ValueRange all) {
                  take(all);
                  Int distance = g.i32(1) << (first + last - turn);
                  Int isHigh = (place & distance).ne(0);
                  SmallVector<Entry> others = fetch(g.getThread() ^ distance);
                  for (auto [own, other] : llvm::zip(entries, others))
                    own = g.select(isLess(other, own) ^ isHigh, other, own);
                  return flatten(entries);
                }));
  };
  constexpr int kLaneBits = 5;
  take(g.loop(g.i32(0), bits, 1, flatten(entries),
              [&](Int level, ValueRange all) {
                take(all);
                invertIf(entries, (place >> level) ^ (place >> (level + 1)));
                if (memory)
                  exchange(level, kLaneBits, [&](Int partner) {
                    return passThroughMemory(entries, partner, memory);
                  });
                exchange(level.min(kLaneBits - 1), 0, [&](Int partner) {
                  return llvm::map_to_vector(entries, [&](const Entry &own) {
                    return g.shuffle(own, partner);
                  });
                });
                for (size_t gap = items / 2; gap > 0; gap /= 2)
                  for (size_t low : llvm::seq(items))
                    if (!(low & gap))
                      order(entries[low], entries[low + gap]);
                return flatten(entries);
              }));
}
