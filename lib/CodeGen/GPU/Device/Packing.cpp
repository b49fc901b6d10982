//===- Packing.cpp - Runs of narrow elements, as words --------------------===//

#include "Packing.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int kWordBytes = 4;

Packing::Packing(Gpu &g, Type element, int count)
    : g(g), element(element), count(count),
      bytes(static_cast<int>(getStorageSize(element))),
      perWord(count * bytes < kWordBytes ? 1
                                         : std::max(kWordBytes / bytes, 1)) {}

Values Packing::loadAligned(Value address) const {
  return g.loadVector(isPacked() ? g.getI32Type() : element, size(), address);
}

/// All words but one lie whole within the run. The elements before and after
/// those make up the last, which stands in for both of its neighbours.
Values Packing::loadMisaligned(Value address) const {
  Values run;
  if (!isPacked()) {
    for (int place : llvm::seq(count))
      run.push_back(g.load(element, g.advance(address, element, place)));
    return run;
  }
  Int skew = g.getAddress(address).toI32() % kWordBytes;
  Value base = g.advanceBytes(address, skew * -1);
  Values loose;
  for (int place = 0; place < kWordBytes; place += bytes) {
    Int distance = (skew > place).select(g.i32(place + (count * bytes)), place);
    loose.push_back(g.load(element, g.advanceBytes(base, distance)));
  }
  Values words = pack(loose);
  for (int word : llvm::seq(1, size()))
    words.push_back(
        g.load(g.getI32Type(), g.advance(base, g.getI32Type(), word)));
  for (int word : llvm::seq(size()))
    run.push_back(LLVM::FshrOp::create(g, words[(word + 1) % size()],
                                       words[word], skew * 8));
  return run;
}

Values Packing::pack(ValueRange elements) const {
  if (!isPacked())
    return elements;
  Values words(elements.size() / perWord, g.i32(0));
  for (auto [place, each] : llvm::enumerate(elements)) {
    Int bits = g.toBits(each).toI32() << (place % perWord * bytes * 8);
    words[place / perWord] = bits | words[place / perWord];
  }
  return words;
}

Values Packing::unpack(ValueRange run) const {
  if (!isPacked())
    return run;
  return llvm::map_to_vector(llvm::seq(count), [&](int place) -> Value {
    Int bits = g(run[place / perWord]) >> (place % perWord * bytes * 8);
    return element.isInteger(1) ? bits.to(g.getI8Type()).ne(0)
                                : g.fromBits(bits, element);
  });
}
