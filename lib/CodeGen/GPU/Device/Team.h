//===- Team.h - The threads that share a row --------------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_DEVICE_TEAM_H
#define ACC_LIB_CODEGEN_GPU_DEVICE_TEAM_H

#include "Batch.h"

namespace mlir::accel {

/// Some or all of the lanes of one warp, or of each warp of a block. It takes a
/// tile at a time, which is a stretch for each of its warps.
///
/// A collective takes the tuples of the first `count` lanes or warps, keeps
/// their order, and never runs the combiner on the others.
struct Team {
  /// `count` lanes, a power of two. Those of a team that has no row of its own
  /// repeat another's, and must not write.
  static Team ofLanes(Gpu &g, Int count, Value hasOwnRow);
  static Team ofBlock(Gpu &g);
  /// One of the 2^`bits` teams of a block, whose threads alternate. The warps
  /// of `sideBySide` neighbouring ones take the same positions.
  static Team ofColumn(Gpu &g, Int bits, int sideBySide, Value hasOwnRow);

  Int getStretchSize() const { return lanes.getStretchSize().toIndex(); }
  Int getTileSize() const { return getStretchSize() * warps; }
  /// Where the caller's warp starts in a tile.
  Int getStretchOffset() const {
    Int size = getStretchSize();
    return size * warp.toIndex();
  }
  Int isLeader() const;
  /// The caller's share of a tile.
  Batch getBatch(Int tileBegin, Int end) const {
    return {g, lanes, tileBegin + getStretchOffset(), end};
  }

  /// The tuple of the team's lane `source`.
  Values readLane(ValueRange tuple, Int source) const;
  /// Gives each of the first `count` lanes the total of those up to it.
  Values scanLanes(const Combiner &combiner, ValueRange tuple, Int count) const;
  /// The total of the first `count` lanes, in all lanes.
  Partial foldLanes(const Combiner &combiner, ValueRange tuple,
                    Int count) const;

  struct WarpTotals {
    Partial before, all;
  };
  /// Given each warp's total, of which those that exist come first: the totals
  /// of the earlier warps and of all. In a loop, a barrier must follow.
  WarpTotals scanWarps(const Combiner &combiner, const Partial &own) const;

  Gpu &g;
  Lanes lanes;
  int warps;
  Int warp;
  Value hasOwnRow;
  /// Null unless it is a column's.
  Int columnBits;

private:
  /// How far apart lanes of the team are in the warp.
  Int spread(Int distance) const {
    return columnBits ? distance << columnBits : distance;
  }
  WarpTotals scanWarpsOfColumn(const Combiner &combiner,
                               const Partial &own) const;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_DEVICE_TEAM_H
