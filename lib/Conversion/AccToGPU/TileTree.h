//===- TileTree.h - How the tiles of a scan find their prefix ---*- C++ -*-===//

#ifndef ACC_LIB_CONVERSION_ACCTOGPU_TILETREE_H
#define ACC_LIB_CONVERSION_ACCTOGPU_TILETREE_H

#include "Team.h"

namespace mlir::accel {

/// The totals of one row's tiles, and of aligned groups of them.
class TileTree {
public:
  /// The bytes that a row of `tiles` tiles needs, all zero at the launch.
  static Int getBytes(Int tiles, TypeRange fields);

  TileTree(const Team &block, const Combiner &combiner, Value memory, Int tiles)
      : g(block.g), block(block), combiner(combiner), memory(memory),
        tiles(tiles) {}

  /// Publishes a tile's total, and gives every thread of the block the total of
  /// all earlier tiles. Their blocks must have started.
  Partial exchange(Int tile, ValueRange total);

private:
  Value locate(Int level, Int node);
  void publish(Int level, Int node, ValueRange total);
  Values await(Int level, Int node, Value isWanted);
  Values foldSiblings(Int level, Int tile, ValueRange total);

  Gpu &g;
  const Team &block;
  const Combiner &combiner;
  Value memory;
  Int tiles;
};

} // namespace mlir::accel

#endif // ACC_LIB_CONVERSION_ACCTOGPU_TILETREE_H
