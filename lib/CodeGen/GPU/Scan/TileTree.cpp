//===- TileTree.cpp - How the tiles of a scan find their prefix -----------===//
//
// Tile totals are the leaves of a tree of radix 32. Each digit of a tile's
// number says how many earlier siblings it has on that level, and together they
// cover all earlier tiles. A warp takes each level, with a lane for each
// sibling. The last tile under a node publishes that node.
//
// Unlike decoupled look-back, which stops at whichever prefix is ready, this
// groups operands by tile number alone, so floats repeat bit for bit. A node
// waits only for its own children, so there is no chain from tile to tile.
//
// Level l has room for tiles / 2^l nodes. Each 32-bit word of a node shares a
// 64-bit word with its ready flag, so relaxed accesses suffice for any tuple.
//
//===----------------------------------------------------------------------===//

#include "TileTree.h"

using namespace mlir;
using namespace mlir::accel;

/// Nanoseconds between two looks at a total that is not there yet.
static const Knob kSleep("scan-sleep", {100, 100}, {0, 100000});

constexpr int64_t kReady = int64_t{1} << 32;

Int accel::drawTicket(Gpu &g, Value counter, Int tiles) {
  auto draw = [&] {
    return g.broadcast(g.getI32Type(), [&]() -> Values {
      return {g.modifyAtomic(LLVM::AtomicBinOp::add, counter, g.i32(1))};
    });
  };
  Value own = g.getBlockNumber().toI32();
  return g(g.choose(tiles > 1, draw, own)[0]).toIndex();
}

int64_t accel::getNodeBytes(TypeRange fields) {
  return Gpu::countWords(fields) * 8;
}

void accel::publish(Gpu &g, Value nodes, Int node, ValueRange total) {
  Value place = g.advanceBytes(nodes, node * getNodeBytes(total.getTypes()));
  for (auto [number, word] : llvm::enumerate(g.toWords(total))) {
    Value flagged = g(word).toI64() | kReady;
    g.storeAtomic(flagged, g.advance(place, g.getI64Type(), number));
  }
}

SmallVector<Values> accel::await(Gpu &g, Value nodes, ArrayRef<Node> wanted,
                                 TypeRange fields) {
  int64_t count = Gpu::countWords(fields);
  auto look = [&](const Node &node) {
    Value place = g.advanceBytes(nodes, node.number * getNodeBytes(fields));
    auto load = [&]() -> Values {
      return llvm::map_to_vector(llvm::seq(count), [&](int64_t word) {
        return g.loadAtomic(g.getI64Type(),
                            g.advance(place, g.getI64Type(), word));
      });
    };
    return g.choose(node.isWanted, load, Values(count, g.i64(kReady)));
  };
  Values words =
      g.repeat(Values(count * wanted.size(), g.i32(0)), [&](ValueRange) {
        Values found;
        for (const Node &node : wanted)
          found.append(look(node));
        Int flags = g.i64(kReady);
        for (Value &word : found) {
          flags = flags & word;
          word = g(word).toI32();
        }
        Int isPending = flags.eq(0);
        g.when(isPending, [&] { g.pause(g.i32(g.tuning[kSleep])); });
        return join(isPending, found);
      });
  return llvm::map_to_vector(llvm::seq(wanted.size()), [&](size_t number) {
    return g.fromWords(ArrayRef(words).slice(number * count, count), fields);
  });
}

Int TileTree::getBytes(Int tiles, TypeRange fields) {
  return tiles * (2 * getNodeBytes(fields));
}

Int TileTree::locate(Int level, Int node) {
  Int all = tiles * 2;
  Int first = all - (all >> level.toIndex());
  return first + node.toIndex();
}

/// The total of the earlier siblings on one level, if there are any.
Values TileTree::foldSiblings(Int level, Int tile, ValueRange total) {
  int bits = g.tuning[kRadixBits];
  int radix = 1 << bits;
  Int lane = block.lanes.number;
  Int node = tile >> level * bits;
  Int digit = node % radix;
  Int covered = (g.i64(radix) << (level * bits).toI64());
  Int closesGroup = ((tile.toI64() + 1) % covered).eq(0);
  Int count = digit + closesGroup.toI32();

  // A tile that closes a group needs its own node too, from the level below.
  Int isOwnLeaf = level.eq(0);
  isOwnLeaf = isOwnLeaf & lane.eq(digit);
  Int isWanted = ~isOwnLeaf;
  isWanted = isWanted & (lane < count);
  Node wanted{locate(level, node - digit + lane), isWanted};
  Values sibling = await(g, memory, wanted, combiner.getFields())[0];
  Values scanned =
      block.scanLanes(combiner, g.select(isOwnLeaf, total, sibling), count);
  g.when(closesGroup & lane.eq(digit), [&] {
    Int parent = node / radix;
    publish(g, memory, locate(level + 1, parent), scanned);
  });
  return g.shuffle(scanned, digit - 1);
}

Partial TileTree::exchange(Int tile, ValueRange total) {
  int bits = g.tuning[kRadixBits];
  TypeRange fields = combiner.getFields();
  Int levels = (tile + 1).ceilLog2().ceilDiv(bits);
  Value groups = g.allocateTuples(fields, llvm::divideCeil(32, bits));

  Int hasReaders = tiles > 1;
  g.when(block.isLeader() & hasReaders,
         [&] { publish(g, memory, tile.toIndex(), total); });
  g.loop(block.warp, levels, block.warps, [&](Int level) {
    Values group = foldSiblings(level, tile, total);
    g.when(block.lanes.number.eq(0),
           [&] { g.storeTuple(group, groups, level); });
  });
  g.barrier();

  Value first = g.i32(0);
  return Partial::unpack(
      g.loop(first, levels, 1, combiner.getNothing().pack(),
             [&](Int level, ValueRange later) {
               Int digit = (tile >> level * bits) % (1 << bits);
               Partial group{digit.ne(0), g.loadTuple(groups, level, fields)};
               return combiner.merge(group, Partial::unpack(later)).pack();
             }));
}
