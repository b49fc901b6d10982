//===- ColumnTree.cpp - How the tiles of a column find their prefix -------===//
//
// The lanes of a warp are taken by columns, so the warps of a block share the
// waiting, over a Fenwick tree. Node t holds the total of as many tiles up to t
// as the lowest bit of t + 1 says. Each bit of t then names one node before it,
// and those of its trailing ones make up its own node, with its total.
//
// As in the tile tree, the grouping depends only on tile numbers, and a node
// waits only for nodes on lower levels. A tile has a node for each lane.
//
//===----------------------------------------------------------------------===//

#include "TileTree.h"

using namespace mlir;
using namespace mlir::accel;

Int accel::getColumnTreeBytes(Int tiles, TypeRange fields) {
  return tiles * (kWarpSize * getNodeBytes(fields));
}

static Int locate(Gpu &g, Int tile) {
  Int lane = g.getLane().toIndex();
  return tile.toIndex() * kWarpSize + lane;
}

/// The total of the nodes that some bits of the tile's number name, and of
/// `later`. In each round, the last warp takes the lowest bit that is left.
static Partial gather(const Share &share, const Combiner &combiner, Value nodes,
                      Int bits, const Partial &later) {
  const Team &team = share.team;
  Gpu &g = team.g;
  auto round = [&](ValueRange state) {
    Int rest = g(state[0]);
    Int own = rest;
    for (int warp : llvm::reverse(llvm::seq(team.warps))) {
      own = team.warp.eq(warp).select(rest, own);
      rest = rest & (rest - 1);
    }
    Int below = own - 1;
    below = below & ~own;
    Int tile = share.part.toI32();
    Int node = (tile & ~below) - 1;
    Int isWanted = own.ne(0);
    Values total =
        await(g, nodes, locate(g, node), combiner.getFields(), isWanted);
    g.barrier();
    Partial all = team.scanWarps(combiner, {isWanted, total}).all;
    return join(
        rest, combiner.merge(all, Partial::unpack(state.drop_front())).pack());
  };
  Values last = g.repeat(
      join(bits, later.pack()),
      [&](ValueRange state) { return g(state[0]).ne(0); }, round);
  return Partial::unpack(ArrayRef(last).drop_front());
}

Partial accel::exchangeInColumn(const Share &share, const Combiner &combiner,
                                Value nodes, ValueRange total) {
  Gpu &g = share.team.g;
  Int tile = share.part.toI32();
  Int trailing = tile & ~(tile + 1);
  Partial near =
      gather(share, combiner, nodes, trailing, combiner.getNothing());

  Int hasReaders = share.part + 1 < share.parts;
  g.when(share.team.warp.eq(0) & hasReaders, [&] {
    Values node = combiner.applyIf(near.exists, near.fields, total, total);
    publish(g, nodes, locate(g, tile), node);
  });
  return gather(share, combiner, nodes, tile ^ trailing, near);
}
