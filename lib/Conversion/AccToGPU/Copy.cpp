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

#include "Packing.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int kPiece = 16;

Copy::Copy(Gpu &g, Value array, Type element, const Area &area,
           int64_t mostLines)
    : g(&g), elementBytes(getStorageSize(element)), isInPhase(g.boolean(true)) {
  Int isOneRange =
      mostLines == 0 ? g.boolean(true) : area.length.eq(area.pitch);
  setOriginal(array, area, isOneRange);
  Value room =
      g.allocateShared(g.getI8Type(), (g.variant.capacity * elementBytes) +
                                          ((mostLines + 1) * 2 * kPiece));
  copy = g.advanceBytes(room, g.getAddress(original) % kPiece);
  Int line = area.length.toI32() * elementBytes;
  Int least = line + (kPiece - 1);
  stride =
      isOneRange.select(line, least + ((pitch.toI32() - least) & (kPiece - 1)));
}

Copy::Copy(const Copy &host, Value array, const Area &area) : Copy(host) {
  Int isOneRange = isOneInteger(Value(lines)) && isOneInteger(Value(area.lines))
                       ? g->boolean(true)
                       : lines.eq(1) & area.length.eq(area.pitch);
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
  g.loop(g.getThread(), lines * perLine, g.variant.threads, [&](Int number) {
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

void Copy::forEachPiece(function_ref<void(const Piece &)> body) const {
  Int address = g->getAddress(original).toI32();
  Int isLevel = (pitch % kPiece).eq(0);
  Int perLine =
      (isLevel.select(address % kPiece, kPiece - 1) + length).ceilDiv(kPiece);
  g->loop(g->getThread(), lines * perLine, g->variant.threads, [&](Int number) {
    Int line = isOneInteger(Value(lines)) ? g->i32(0) : number / perLine;
    Int skipped = line.toIndex() * pitch;
    Int skew = (address + skipped.toI32()) % kPiece;
    Int place = (number - line * perLine) * kPiece - skew;
    Value from = g->advanceBytes(g->advanceBytes(original, skipped), place);
    Value to = g->advanceBytes(copy, line * stride + place);
    Int begin = (place * -1).max(0);
    Int end = (length - place).min(kPiece);
    g->when(begin < end, [&] { body({from, to, begin, end}); });
  });
}

void Copy::movePart(const Piece &piece, Value from, Value to) const {
  g->loop(piece.begin, piece.end, elementBytes, [&](Int place) {
    Value bits = g->load(g->getIntegerType(8 * elementBytes),
                         g->advanceBytes(from, place));
    g->store(bits, g->advanceBytes(to, place));
  });
}

void Copy::startLoading(Int size) const {
  Int base = g->getAddress(g->getPointer(array));
  Int limit = (size.toI64() * elementBytes - (kPiece - 1)).max(0);
  forEachPiece([&](const Piece &piece) {
    Int isWithin = (g->getAddress(piece.original) - base).below(limit);
    g->when(isWithin, [&] { g->startCopy(piece.original, piece.copy); });
    g->when(~isWithin, [&] { movePart(piece, piece.original, piece.copy); });
  });
}

void Copy::store() const {
  Type element = g->getIntegerType(8 * elementBytes);
  Packing packing(*g, element, static_cast<int>(kPiece / elementBytes));
  forEachPiece([&](const Piece &piece) {
    Int isWhole = (piece.end - piece.begin).eq(kPiece);
    g->when(isWhole, [&] {
      Values run = g->choose(
          isInPhase, [&] { return packing.loadAligned(piece.copy); },
          [&] { return packing.loadMisaligned(piece.copy); });
      g->storeVector(run, piece.original);
    });
    g->when(~isWhole, [&] { movePart(piece, piece.copy, piece.original); });
  });
}

Int accel::countElements(Host &h, Value array) {
  Int count = h.index(1);
  for (int64_t axis : llvm::seq(getArrayType(array).getRank()))
    count = count * h.getExtent(array, axis);
  return count;
}
