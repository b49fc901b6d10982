//===- Tile.cpp - A block's copy of some positions of some rows -----------===//
//
// Along one row, a stream's copy is one line. Across rows it has a line for
// each position, in the order of the original's addresses.
//
//===----------------------------------------------------------------------===//

#include "Tile.h"

using namespace mlir;
using namespace mlir::accel;

Values StagedTile::getSizes(Host &h, const TileStreams &streams) {
  return llvm::map_to_vector(streams.all, [&](const TileStream &each) -> Value {
    return each.isRead() ? countElements(h, each.op.getArray()) : h.index(0);
  });
}

/// The position of the stream's lowest address.
static Int getFirstPosition(const TileStream &stream, const Bounds &bounds) {
  return stream.isReversed() ? bounds.begin + bounds.length - 1 : bounds.begin;
}

static Area getArea(Gpu &g, const Frame &frame, const TileStream &stream,
                    bool isAcross, const Bounds &bounds) {
  IRMapping scope = frame.scope;
  scope.map(frame.getBody().getArgument(0), Value(bounds.firstRow));
  scope.map(stream.function->getArgument(0),
            Value(getFirstPosition(stream, bounds)));
  Int first = g(recompute(g, stream.op.getOffset(), scope));
  if (!isAcross)
    return {first, g.index(1), bounds.length, bounds.length};
  return {first, bounds.length, bounds.rows,
          stream.byPosition.emitMagnitude(g, scope)};
}

void StagedTile::prefetch(Gpu &g, const Frame &frame,
                          const TileStreams &streams, const Bounds &bounds) {
  for (const TileStream &stream : streams.all)
    if (stream.isRead())
      Copy::prefetch(g, frame.lookup(stream.op.getArray()),
                     stream.getElementType(),
                     getArea(g, frame, stream, streams.isAcross, bounds));
}

StagedTile::StagedTile(Gpu &g, const Frame &original,
                       const TileStreams &streams, const Bounds &bounds,
                       int64_t mostLines)
    : frame(original), g(g) {
  IRMapping clones;
  kernel = frame.kernel = cast<KernelOp>(original.kernel->clone(clones));
  stage = getSplittableStage(*kernel);
  for (Value out : KernelOp(original.kernel).getOuts())
    frame.scope.map(clones.lookup(out), original.lookup(out));

  SmallVector<Copy, 2> copies;
  ArrayRef<Value> sizes = ArrayRef(frame.extras).take_back(streams.all.size());
  for (auto [stream, size] : llvm::zip(streams.all, sizes)) {
    Area area = getArea(g, original, stream, streams.isAcross, bounds);
    Value array = original.lookup(stream.op.getArray());
    Copy copy = stream.follows ? Copy(copies[*stream.follows], array, area)
                               : Copy(g, array, stream.getElementType(), area,
                                      g.tiling.getTileSize(), mostLines);
    copies.push_back(copy);
    if (stream.isRead())
      copy.startLoading(g(size));
    else
      written.push_back(copy);

    auto access = cast<AccessOpInterface>(clones.lookup(&*stream.op));
    Int first = area.first;
    if (streams.isAcross) {
      Int pitch = copy.getPitch() * (stream.isReversed() ? -1 : 1);
      first = getFirstPosition(stream, bounds) * pitch + bounds.firstRow;
      Emitter before(access);
      Int line = before(access->getBlock()->getArgument(0)) * pitch;
      access.getOffsetMutable().set(line + kernel->getIndices()[0]);
    }
    access.getArrayMutable().set(copy.getArray(first));
  }
}

void StagedTile::await() const {
  g.awaitCopies();
  g.barrier();
}

void StagedTile::finish() const {
  g.barrier();
  for (const Copy &copy : written)
    copy.store();
}
