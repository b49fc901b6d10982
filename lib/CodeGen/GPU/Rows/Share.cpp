//===- Share.cpp - A block's part of a long row ---------------------------===//

#include "Share.h"

using namespace mlir;
using namespace mlir::accel;

void SplitVariant::mapParameters(Parameters &parameters) {
  GpuVariant::mapParameters(parameters);
  parameters.map("columns", columns, 1);
}

int64_t SplitVariant::countExchangedTuples() const {
  return columns == 1 ? GpuVariant::countExchangedTuples()
                      : (kExchanges * tiling.threads) + kTreeLevels;
}

std::string SplitVariant::describeMethod() const {
  return columns == 1 ? "several blocks for each row"
                      : "several blocks for rows side by side";
}

Grouping::Grouping(Emitter &e, const Tiling &tiling, int columns, Int rows)
    : groups(rows), tileSize(e.index(tiling.getTileSize())) {
  if (columns == 1)
    return;
  Int count = columns == SplitVariant::kFewColumns
                  ? rows.clamp(1, kWarpSize)
                  : e.index(std::min(columns, tiling.threads));
  bits = count.toI32().ceilLog2();
  Int shift = bits.toIndex();
  groups = ((e.index(1) << shift) + rows - 1) >> shift;
  tileSize = tileSize >> shift;
}

Share Share::of(Gpu &g, const Frame &frame, int columns, Int parts, Int block) {
  Int rows = frame.rows;
  Grouping grouping(g, g.tiling, columns, rows);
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
  int warps = std::max(std::min(columns, g.tiling.threads) / kWarpSize, 1);
  Team team = Team::ofColumn(g, grouping.bits, warps, row < rows);
  return {team, rows, row.min(rows - 1), groups, group, parts, part};
}

Row Share::enter(const Frame &frame) const {
  Row entered(team.g, frame, row);
  Int isFirst = part.eq(0);
  entered.advance(team.isLeader() & isFirst);
  return entered;
}
