//===- Copy.cpp - A part of an array, in shared memory --------------------===//
//
// Each line of a copy has the alignment of its original, so that any element
// type at any address moves in aligned pieces of 16 bytes. A piece that is only
// partly the area's is loaded whole if it lies within the array, so lines that
// are not adjacent have a gap between them. Results may overwrite the copy of
// what they were made from, whatever its alignment.
//
//===----------------------------------------------------------------------===//

#include "Copy.h"

#include "CodeGen/GPU/Device/Packing.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int kPiece = 16;

Copy::Copy(Gpu &g, Value array, Type element, const Area &area,
           int64_t capacity, int64_t mostLines)
    : g(&g), elementBytes(getStorageSize(element)), isInPhase(g.boolean(true)) {
  Int isOneRange =
      mostLines == 0 ? g.boolean(true) : area.length.eq(area.pitch);
  setOriginal(array, area, isOneRange);
  Value room =
      g.allocateShared(g.getI8Type(), (capacity * elementBytes) +
                                          ((mostLines + 1) * 2 * kPiece));
  copy = g.advanceBytes(room, g.getAddress(original) % kPiece);
  Int line = area.length.toI32() * elementBytes;
  Int least = line + (kPiece - 1);
  stride =
      isOneRange.select(line, least + ((pitch.toI32() - least) & (kPiece - 1)));
}

Copy::Copy(const Copy &host, Value array, const Area &area) : Copy(host) {
  Int isOneRange = lines.eq(1);
  if (!isOneInteger(Value(area.lines)))
    isOneRange = isOneRange & area.length.eq(area.pitch);
  setOriginal(array, area, isOneRange);
  Int skew = (g->getAddress(original) - g->getAddress(copy)).toI32();
  Int drift = isOneRange.select(g->i32(0), pitch.toI32() - stride);
  isInPhase = ((skew | drift) % kPiece).eq(0);
}

void Copy::setOriginal(Value array, const Area &area, Int isOneRange) {
  this->array = array;
  original = g->advanceBytes(g->getPointer(array), area.first * elementBytes);
  Int count = area.lines.toI32();
  Int line = area.length.toI32() * elementBytes;
  lines = isOneRange.select(g->i32(1), count);
  length = isOneRange.select(line * count, line);
  pitch = isOneRange.select(g->index(0), area.pitch * elementBytes);
}

void Copy::prefetch(Gpu &g, Value array, Type element, const Area &area) {
  constexpr int64_t kCacheLine = 128;
  int64_t step = kCacheLine / getStorageSize(element);
  Int isOneRange = area.length.eq(area.pitch);
  Int lines = isOneRange.select(g.index(1), area.lines).toI32();
  Int perLine = isOneRange.select(area.length * area.lines, area.length)
                    .toI32()
                    .ceilDiv(step);
  g.loop(g.getThread(), lines * perLine, g.tiling.threads, [&](Int number) {
    Int line = number / perLine;
    Int offset = area.first + line.toIndex() * area.pitch;
    offset = offset + ((number - line * perLine) * step).toIndex();
    g.prefetch(g.advance(g.getPointer(array), element, offset));
  });
}

Value Copy::getArray(Int offset) const {
  return g->view(g->advanceBytes(copy, offset * -elementBytes),
                 array.getType());
}

Copy::Line Copy::getLine(Int number) const {
  Value start = g->advanceBytes(original, number.toIndex() * pitch);
  return {start, g->advanceBytes(copy, number * stride),
          g->getAddress(start).toI32() % kPiece};
}

/// Only a thread's first piece takes a division.
void Copy::forEachPiece(Int perLine,
                        function_ref<void(const Line &, Int)> body) const {
  Int threads = g->i32(g->tiling.threads);
  Int thread = g->getThread();
  if (isOneInteger(Value(lines))) {
    Line only = getLine(g->i32(0));
    return g->loop(thread, perLine, threads,
                   [&](Int piece) { body(only, piece); });
  }
  perLine = perLine.max(1);
  Int skipped = threads / perLine;
  Int moved = threads - skipped * perLine;
  Int first = thread / perLine;
  g->repeat(
      {first, thread - first * perLine},
      [&](ValueRange at) { return (*g)(at[0]) < lines; },
      [&](ValueRange at) -> Values {
        body(getLine((*g)(at[0])), (*g)(at[1]));
        Int next = moved + at[1];
        Int wraps = next >= perLine;
        Int line = skipped + at[0];
        return {line + wraps.toI32(), next - wraps.select(perLine, 0)};
      });
}

void Copy::moveElement(Value from, Value to, Int place) const {
  Value bits = g->load(g->getIntegerType(8 * elementBytes),
                       g->advanceBytes(from, place));
  g->store(bits, g->advanceBytes(to, place));
}

void Copy::startLoading(Int size) const {
  Int base = g->getAddress(g->getPointer(array));
  Int limit = (size.toI64() * elementBytes - (kPiece - 1)).max(0);
  Int isLevel = (pitch % kPiece).eq(0);
  Int mostSkew = isLevel.select(getLine(g->i32(0)).skew, kPiece - 1);
  auto load = [&](const Line &line, Int piece) {
    Int place = piece * kPiece - line.skew;
    Value from = g->advanceBytes(line.original, place);
    Int isWithin = (g->getAddress(from) - base).below(limit);
    g->when(isWithin & (place < length),
            [&] { g->startCopy(from, g->advanceBytes(line.copy, place)); });
    g->when(~isWithin, [&] {
      g->loop(place.max(0), (place + kPiece).min(length), elementBytes,
              [&](Int each) { moveElement(line.original, line.copy, each); });
    });
  };
  forEachPiece((mostSkew + length).ceilDiv(kPiece), load);
}

/// The elements before and after a line's whole pieces go to neighbouring
/// threads, which makes one request to the cache of each of these ends.
void Copy::store() const {
  int count = static_cast<int>(kPiece / elementBytes);
  Packing packing(*g, g->getIntegerType(8 * elementBytes), count);
  auto getHead = [&](const Line &line) {
    return ((line.skew * -1) & (kPiece - 1)).min(length);
  };
  forEachPiece(length / kPiece, [&](const Line &line, Int piece) {
    Int place = piece * kPiece + getHead(line);
    g->when(place + kPiece <= length, [&] {
      Value from = g->advanceBytes(line.copy, place);
      Values run = g->choose(
          isInPhase, [&] { return packing.loadAligned(from); },
          [&] { return packing.loadMisaligned(from); });
      g->storeVector(run, g->advanceBytes(line.original, place));
    });
  });

  Int misfit = g->getAddress(original).toI32() | pitch.toI32() | length;
  g->when((misfit % kPiece).ne(0), [&] {
    forEachPiece(g->i32(2 * count), [&](const Line &line, Int element) {
      Int head = getHead(line);
      Int place = element * elementBytes;
      place = place + (place >= head).select((length - head) & -kPiece, 0);
      g->when(place < length,
              [&] { moveElement(line.copy, line.original, place); });
    });
  });
}

Int accel::countElements(Host &h, Value array) {
  Int count = h.index(1);
  for (int64_t axis : llvm::seq(getArrayType(array).getRank()))
    count = count * h.getExtent(array, axis);
  return count;
}
