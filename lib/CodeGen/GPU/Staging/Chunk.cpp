//===- Chunk.cpp - A thread's positions in shared memory ------------------===//
//
// These loops are bound by instructions, so they count in 32 bits and take a
// few positions in each turn. A turn reads all its elements first: LLVM could
// not move a load from shared memory ahead of a store to it.
//
//===----------------------------------------------------------------------===//

#include "Chunk.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

static Partial runTurn(const Chunk &chunk, Int first, int count, Partial total,
                       bool writes) {
  Gpu &g = chunk.g;
  Values positions;
  SmallVector<Values> yielded;
  for (int place : llvm::seq(count)) {
    positions.push_back((first + place).toIndex());
    yielded.push_back(
        g.apply(getReader(chunk.stage), positions.back(), chunk.scope));
  }

  Combiner combiner(g, getCombiner(chunk.stage), chunk.scope);
  auto scan = dyn_cast<ScanStageOp>(chunk.stage);
  for (auto [position, read] : llvm::zip(positions, yielded)) {
    ArrayRef<Value> element = ArrayRef(read).take_front(total.fields.size());
    Values after =
        combiner.applyIf(total.exists, total.fields, element, element);
    if (scan && writes)
      g.apply(scan.getWriter(),
              join(position, total.fields, after,
                   ArrayRef(read).drop_front(element.size())),
              chunk.scope);
    total = {g.boolean(true), after};
  }
  return total;
}

Partial Chunk::run(const Partial &carry, bool writes) const {
  // A longer function gains little, and would take long to compile.
  constexpr int64_t kMostWork = 48;
  constexpr int kTurn = 4;
  auto loop = [&](Int from, Int to, int count, const Partial &before) {
    return Partial::unpack(
        g.loop(from, to, count, before.pack(), [&](Int first, ValueRange now) {
          return runTurn(*this, first, count, Partial::unpack(now), writes)
              .pack();
        }));
  };
  int64_t work = 0;
  for (Region &function : stage->getRegions())
    work += estimateWork(function);
  if (work > kMostWork)
    return loop(begin, end, 1, carry);
  Int rest = end - (end - begin).max(0) % kTurn;
  return loop(rest, end, 1, loop(begin, rest, kTurn, carry));
}
