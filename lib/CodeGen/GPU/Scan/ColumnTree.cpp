//===- ColumnTree.cpp - How the tiles of a column find their prefix -------===//
//
// The tile tree, for a block that has several columns and so fewer threads for
// each. Fewer threads make a smaller radix, down to a Fenwick tree. Each tile
// publishes one node for each column: the total of the largest aligned group
// that it ends. So the digits of its number name all the nodes before it, and
// its trailing full digits those that make up its own.
//
// Again the grouping depends only on tile numbers, and a node waits only for
// nodes on lower levels.
//
//===----------------------------------------------------------------------===//

#include "ColumnTree.h"

#include "TileTree.h"

using namespace mlir;
using namespace mlir::accel;

Columns::Columns(Gpu &g, const Combiner &combiner, Int count, Int existing)
    : member(g.getThread() / count), members(g.i32(g.tiling.threads) / count),
      combiner(combiner), g(g), count(count),
      totals(g.allocateTuples(combiner.getFields(), g.tiling.threads)) {
  bits = ((members + 1).ceilLog2() - 2).clamp(1, g.tuning[kRadixBits]);
  column = g.getThread() - member * count;
  isActive = column < existing;
  isActive = isActive & (member < members);
}

Int Columns::getBytes(Int count, Int tiles, TypeRange fields) {
  return tiles * count.toIndex() * getNodeBytes(fields);
}

/// Each word has an array of its own, so that threads use different banks.
void Columns::share(ValueRange tuple, Value isWanted) const {
  g.barrier();
  g.when(isWanted, [&] {
    for (auto [number, word] : llvm::enumerate(g.toWords(tuple)))
      g.storeTuple(word, totals, g.getThread() + number * g.tiling.threads);
  });
  g.barrier();
}

Values Columns::look(Int thread) const {
  Int place = thread.clamp(0, g.tiling.threads - 1);
  Values words;
  for (int64_t number : llvm::seq(Gpu::countWords(combiner.getFields())))
    words.append(
        g.loadTuple(totals, place + number * g.tiling.threads, g.getI32Type()));
  return g.fromWords(words, combiner.getFields());
}

/// Each round pairs neighbours, and leaves the results to the first members.
Values Columns::fold(ValueRange own, Int busy) const {
  auto halve = [&](ValueRange state) {
    Int left = g(state[0]);
    share(state.drop_front(), member < left);
    Int first = member * 2;
    auto combinePair = [&] {
      Int thread = first * count + column;
      Values earlier = look(thread);
      Values later = look(thread + count);
      return combiner.applyIf(first + 1 < left, earlier, later, earlier);
    };
    Values next =
        g.choose(isActive & (first < left), combinePair, state.drop_front());
    return join(left.ceilDiv(2), next);
  };
  Values last = g.repeat(
      join(busy, own), [&](ValueRange state) { return g(state[0]) > 1; },
      halve);
  return Values(ArrayRef(last).drop_front());
}

Columns::Totals Columns::scan(ValueRange own, Int busy) const {
  Int thread = g.getThread();
  Int isBusy = isActive & (member < busy);
  share(own, g.boolean(true));
  g.repeat(
      join(g.i32(1), own), [&](ValueRange state) { return g(state[0]) < busy; },
      [&](ValueRange state) {
        Int distance = g(state[0]);
        Values earlier = look(thread - distance * count);
        Values next = combiner.applyIf(isBusy & (member >= distance), earlier,
                                       state.drop_front(), state.drop_front());
        share(next, g.boolean(true));
        return join(distance * 2, next);
      });
  return {.before = {isBusy & (member > 0), look(thread - count)},
          .all = {isActive & (busy > 0), look((busy - 1) * count + column)}};
}

Int Columns::locate(Int tile) const {
  Int first = tile.toIndex() * count.toIndex();
  return first + column.toIndex();
}

/// The total of the nodes that the lowest `digits` of a tile number `end` name,
/// and of `later`. Each round takes the latest that are left, one for each
/// member.
Partial Columns::gather(Value nodes, Int end, Int digits,
                        const Partial &later) const {
  Int mask = (g.i32(1) << bits) - 1;
  auto forEachDigit =
      [&](ValueRange state,
          function_ref<Values(Int shift, Int digit, ValueRange)> body) {
        return g.loop(g.i32(0), (digits + 1).ceilLog2(), bits, state,
                      [&](Int shift, ValueRange now) {
                        return body(shift, (digits >> shift) & mask, now);
                      });
      };
  Int all = g(forEachDigit(g.i32(0), [&](Int, Int digit, ValueRange sum) {
    return Values{digit + sum[0]};
  })[0]);

  auto round = [&](Int taken, ValueRange total) {
    Int busy = (all - taken).min(members);
    // The node ends where all the later ones together begin.
    Values start{taken + busy - 1 - member, end};
    Values found =
        forEachDigit(start, [&](Int shift, Int digit, ValueRange now) {
          Int passed = digit.min(now[0]);
          return Values{g(now[0]) - passed, g(now[1]) - (passed << shift)};
        });
    Node node{locate(g(found[1]) - 1), isActive & (member < busy)};
    Values own = await(g, nodes, node, combiner.getFields())[0];
    return combiner.merge(scan(own, busy).all, Partial::unpack(total)).pack();
  };
  return Partial::unpack(g.loop(g.i32(0), all, members, later.pack(), round));
}

Partial Columns::exchange(Value nodes, Int tile, Int tiles, ValueRange total,
                          Int wantsPrefix) const {
  Int closed = (tile + 1).countTrailingZeros() / bits * bits;
  Int trailing = (g.i32(1) << closed) - 1;
  Partial near = gather(nodes, tile, trailing, combiner.getNothing());

  Int hasReaders = tile + 1 < tiles;
  g.when(isActive & member.eq(0) & hasReaders, [&] {
    publish(g, nodes, locate(tile),
            combiner.applyIf(near.exists, near.fields, total, total));
  });
  Int rest = tile - trailing;
  return gather(nodes, rest, wantsPrefix.select(rest, 0), near);
}
