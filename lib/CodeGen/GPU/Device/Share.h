//===- Share.h - A block's part of a long row -------------------*- C++ -*-===//
//
// Rows that blocks share come in groups. A group is one row, unless rows lie
// side by side in memory, as those along an outer axis do. Several of them, or
// columns, then form a group, so that the lanes of a warp still read
// neighbours. Neighbouring blocks take the same part of neighbouring groups.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CODEGEN_GPU_DEVICE_SHARE_H
#define ACC_LIB_CODEGEN_GPU_DEVICE_SHARE_H

#include "Team.h"

namespace mlir::accel {

/// How a variant groups rows, on the host or the device.
struct Grouping {
  Grouping(Emitter &e, const Variant &variant, Int rows);

  /// Null, or a group has 2^bits columns.
  Int bits;
  Int groups;
  /// The positions of a row that a block takes at a time.
  Int tileSize;
};

struct Share {
  /// That of a block, if each row is cut into `parts`.
  static Share of(Gpu &g, const Frame &frame, Int parts, Int block);
  /// Emits the row up to what its blocks share.
  Row enter(const Frame &frame) const;

  Team team;
  Int rows, row;
  Int groups, group;
  Int parts, part;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_DEVICE_SHARE_H
