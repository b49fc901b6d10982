//===- Batch.cpp - A thread's share of a tile -----------------------------===//
//
// Which positions a thread takes. BatchApply.cpp runs functions on them.
//
//===----------------------------------------------------------------------===//

#include "Batch.h"

using namespace mlir;
using namespace mlir::accel;

Batch::Batch(Gpu &g, const Lanes &lanes, Int begin, Int end)
    : lanes(lanes), areRunsWhole(g.tiling.isAligned), g(g) {
  Int skipped = lanes.number * lanes.width;
  first = begin + skipped.toIndex();
  Int size = lanes.getStretchSize().toIndex();
  length = (end - begin).clamp(0, size).toI32();
  remaining = length - skipped;
}

Batch Batch::asWhole() const {
  Batch whole = *this;
  whole.isTakenWhole = true;
  return whole;
}

Batch Batch::withWholeRuns() const {
  Batch uncut = *this;
  uncut.areRunsWhole = true;
  return uncut;
}

Int Batch::hasWholeRuns() const {
  if (isTakenWhole || areRunsWhole || lanes.width == 1)
    return g.boolean(true);
  return (length % lanes.width).eq(0);
}

Batch Batch::slice(int firstRun, int runs) const {
  Batch part = *this;
  part.lanes.runs = runs;
  Int skipped = lanes.getTurnSize() * firstRun;
  part.first = first + skipped.toIndex();
  part.remaining = remaining - skipped;
  part.length = (length - skipped).clamp(0, part.lanes.getStretchSize());
  return part;
}

Int Batch::exists(int item) const {
  if (areRunsWhole)
    item -= item % lanes.width;
  return isTakenWhole ? g.boolean(true) : getDistance(item) < remaining;
}

Int Batch::getDistance(int item) const {
  return lanes.getTurnSize() * (item / lanes.width) + item % lanes.width;
}

Int Batch::getPosition(int item) const {
  if (item == 0)
    return first;
  // LLVM then sees which bits the positions of a run share.
  if (int place = item % lanes.width; place > 0 && areRunsWhole)
    return getPosition(item - place) + place;
  Int distance = getDistance(item);
  return first + exists(item).select(distance, 0).toIndex();
}

Int Batch::countLanes(int run) const {
  if (isTakenWhole)
    return lanes.count;
  Int left = length - lanes.getTurnSize() * run;
  return left.max(0).ceilDiv(lanes.width).min(lanes.count);
}

Values
accel::forEachBatch(Gpu &g, const Lanes &lanes, Int begin, Int end, Int step,
                    ValueRange state,
                    function_ref<Values(const Batch &, ValueRange)> body) {
  Int wholeEnd = end - lanes.getStretchSize().toIndex() + 1;
  Values last = g.loop(begin, wholeEnd, step, join(begin, state),
                       [&](Int position, ValueRange now) {
                         Batch batch(g, lanes, position, end);
                         Values next = body(batch.asWhole(), now.drop_front());
                         return join(position + step, next);
                       });
  Int rest = g(last[0]);
  ValueRange now = ArrayRef(last).drop_front();
  return g.choose(
      rest < end, [&] { return body(Batch(g, lanes, rest, end), now); }, now);
}
