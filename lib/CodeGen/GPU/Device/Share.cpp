//===- Share.cpp - A block's part of a long row ---------------------------===//

#include "Share.h"

using namespace mlir;
using namespace mlir::accel;

Grouping::Grouping(Emitter &e, const Variant &variant, Int rows)
    : groups(rows), tileSize(e.index(variant.getTileSize())) {
  if (variant.strategy != Strategy::BlocksPerColumns)
    return;
  Int columns =
      variant.columns ? e.index(*variant.columns) : rows.clamp(1, kWarpSize);
  bits = columns.toI32().ceilLog2();
  Int shift = bits.toIndex();
  groups = ((e.index(1) << shift) + rows - 1) >> shift;
  tileSize = tileSize >> shift;
}

Share Share::of(Gpu &g, const Frame &frame, Int parts, Int block) {
  Int rows = frame.rows;
  Grouping grouping(g, g.variant, rows);
  Int groups = grouping.groups;
  Int narrow = block.toI32();
  auto divide = [&](Int by) { return (narrow / by.toI32()).toIndex(); };
  if (!grouping.bits) {
    Int row = matchPattern(rows, m_One()) ? g.index(0) : divide(parts);
    return {Team::ofBlock(g),   rows, row, groups, row, parts,
            block - row * parts};
  }

  Int part = divide(groups);
  Int group = block - part * groups;
  Int mask = (g.i32(1) << grouping.bits) - 1;
  Int column = (g.getThread() & mask).toIndex();
  Int row = (group << grouping.bits.toIndex()) + column;
  Team team = Team::ofColumn(g, grouping.bits, row < rows);
  return {team, rows, row.min(rows - 1), groups, group, parts, part};
}

Row Share::enter(const Frame &frame) const {
  Row entered(team.g, frame, row);
  Int isFirst = part.eq(0);
  entered.advance(team.isLeader() & isFirst);
  return entered;
}
