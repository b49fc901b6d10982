//===- ColumnTree.h - How the tiles of a column find their prefix -*- C++ -*-=//

#ifndef ACC_LIB_CODEGEN_GPU_SCAN_COLUMNTREE_H
#define ACC_LIB_CODEGEN_GPU_SCAN_COLUMNTREE_H

#include "CodeGen/GPU/Device/Gpu.h"

namespace mlir::accel {

/// The threads of a block, dealt in turn to any number of columns. All of them
/// must reach a collective.
class Columns {
public:
  /// Only the first `existing` of the `count` have elements.
  Columns(Gpu &g, const Combiner &combiner, Int count, Int existing);

  /// The scratch memory of a block's columns, all zero at the launch.
  static Int getBytes(Int count, Int tiles, TypeRange fields);

  struct Totals {
    Partial before, all;
  };
  /// Given the tuples of a column's first `busy` members: the totals of the
  /// earlier ones and of all.
  Totals scan(ValueRange own, Int busy) const;
  /// Only the total of all, and only in the first member.
  Values fold(ValueRange own, Int busy) const;

  /// Publishes a tile's totals. If `wantsPrefix` holds, it gives each thread
  /// that of its column's earlier tiles, whose blocks must have started.
  Partial exchange(Value nodes, Int tile, Int tiles, ValueRange total,
                   Int wantsPrefix) const;

  /// The caller's column, its number among that one's members, and how many
  /// those are.
  Int column, member, members;
  /// Whether the caller is a member of a column that has elements.
  Int isActive;
  const Combiner &combiner;

private:
  /// Lets all threads look at the tuple of each for which `isWanted` holds.
  void share(ValueRange tuple, Value isWanted) const;
  Values look(Int thread) const;
  Int locate(Int tile) const;
  Partial gather(Value nodes, Int end, Int digits, const Partial &later) const;

  Gpu &g;
  Int count;
  /// The tree has 2^bits children to a node.
  Int bits;
  Value totals;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_SCAN_COLUMNTREE_H
