//===- TileTree.h - How the tiles of a scan find their prefix ---*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_SCAN_TILETREE_H
#define ACC_LIB_CODEGEN_GPU_SCAN_TILETREE_H

#include "CodeGen/GPU/Rows/Share.h"

namespace mlir::accel {

/// A tree of tiles has 2^n children to a node.
inline const Knob kRadixBits("scan-radix-bits", {5, 2}, {1, 5});

/// A tile may only wait for blocks that have started, and they start in any
/// order. So if there are several tiles, a block draws its number from a
/// counter of `kTicketBytes` zeros.
Int drawTicket(Gpu &g, Value counter, Int tiles);
inline constexpr int64_t kTicketBytes = 8;

/// A node is a total for other blocks, in an array that starts as zeros.
int64_t getNodeBytes(TypeRange fields);
void publish(Gpu &g, Value nodes, Int node, ValueRange total);
struct Node {
  Int number, isWanted;
};
/// Waits for several at once. One that is not wanted gives garbage.
SmallVector<Values> await(Gpu &g, Value nodes, ArrayRef<Node> wanted,
                          TypeRange fields);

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
  Int locate(Int level, Int node);
  Values foldSiblings(Int level, Int tile, ValueRange total);

  Gpu &g;
  const Team &block;
  const Combiner &combiner;
  Value memory;
  Int tiles;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_SCAN_TILETREE_H
