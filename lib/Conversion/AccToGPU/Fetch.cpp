//===- Fetch.cpp - A warp fetches its lanes' runs together ----------------===//
//
// The runs of neighbouring lanes follow or overlap one another, so their union
// is one range of at most 32 runs. The warp reads it with adjacent lanes on
// adjacent elements, into its own part of shared memory.
//
//===----------------------------------------------------------------------===//

#include "Batch.h"

using namespace mlir;
using namespace mlir::accel;

Values accel::emitConvergedFetch(Gpu &g, FetchOp op, const IRMapping &scope) {
  int size = static_cast<int>(op.getSize());
  int capacity = size * kWarpSize;
  TypeRange fields = getYielded(op.getBody()).getTypes();
  Values parts;
  for (Type field : fields) {
    Value all = g.allocateLocal(field, int64_t{capacity} * g.getWarpCount());
    parts.push_back(g.advance(all, field, g.getWarp() * capacity));
  }

  // The clamps are for a bad descriptor, which is reported elsewhere.
  Int own = g(scope.lookupOrDefault(op.getBegin()));
  Int begin = g(g.shuffle(own, g.i32(0))[0]);
  Int skipped = (own - begin).clamp(0, capacity - size);
  Int last = g(g.shuffle(skipped.toI32(), g.i32(kWarpSize - 1))[0]).toIndex();
  Int end = (begin + last + size).min(scope.lookupOrDefault(op.getEnd()));

  Lanes warp{g.getLane(), g.i32(kWarpSize), std::min(size, g.tuning.fetchItems),
             1};
  g.syncWarp();
  g.loop(begin, end, warp.getStretchSize().toIndex(), [&](Int position) {
    Batch batch(g, warp, position, end);
    SmallVector<Values> elements =
        batch.apply(op.getBody(), scope, g.boolean(true));
    Int first = (batch.first - begin).toI32();
    for (int item : llvm::seq(batch.size()))
      g.when(batch.exists(item), [&] {
        Int place = first + batch.getDistance(item);
        for (auto [field, part] : llvm::zip(elements[item], parts))
          g.store(field, g.advance(part, field.getType(), place));
      });
  });
  g.syncWarp();

  for (auto [part, field] : llvm::zip(parts, fields))
    part = g.advance(part, field, skipped);
  return parts;
}
