//===- Share.h - A block's part of a long row -------------------*- C++ -*-===//
//
// Rows that blocks share come in groups. A group is one row, unless rows lie
// side by side in memory, as those along an outer axis do. Several of them, or
// columns, then form a group, so that the lanes of a warp still read
// neighbours. Neighbouring blocks take the same part of neighbouring groups.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_CODEGEN_GPU_ROWS_SHARE_H
#define ACC_LIB_CODEGEN_GPU_ROWS_SHARE_H

#include "Teams.h"

namespace mlir::accel {

/// A variant in which several blocks share a row, whose one stage is a fold or
/// a scan.
struct SplitVariant : GpuVariant {
  using GpuVariant::GpuVariant;

  /// For `columns`: as many as there are rows, up to a warp's.
  static constexpr int kFewColumns = 0;
  /// Offers its forms for rows that lie side by side.
  template <std::derived_from<SplitVariant> Class>
  static void offerColumns(Planner &p, const Profile &profile);

  void mapParameters(Parameters &parameters) override;
  int64_t countExchangedTuples() const override;
  std::string describeMethod() const override;

  /// The rows in a group.
  int columns = 1;
};

/// How many columns a block of a fold takes, if they are many.
inline const Knob kColumnGroup("column-group", {128, 64}, kBlockSizes);

template <std::derived_from<SplitVariant> Class>
void SplitVariant::offerColumns(Planner &p, const Profile &profile) {
  auto make = [&](int columns, int items) {
    int threads = p.tuning[kColumnThreads];
    Class variant({threads, profile.fit(threads, items).getItems()});
    variant.columns = columns;
    return variant;
  };
  int items = p.tuning[kColumnItems];
  // Memory is read faster in wider pieces, for which a scan has no registers.
  if (!profile.hasScan && p.tuning[kColumnGroup] > kWarpSize)
    p.offer(make(p.tuning[kColumnGroup], items),
            p.rows >= p.tuning[kManyRows] / 4);
  // With one lane for each column there are no shuffles.
  p.offer(make(kWarpSize, items), p.rows > kWarpSize / 2);
  p.offer(make(kFewColumns, std::max(items / 2, 1)));
}

/// How a variant groups rows, on the host or the device.
struct Grouping {
  Grouping(Emitter &e, const Tiling &tiling, int columns, Int rows);

  /// Null, or a group has 2^bits columns.
  Int bits;
  Int groups;
  /// The positions of a row that a block takes at a time.
  Int tileSize;
};

struct Share {
  /// That of a block, if each row is cut into `parts`.
  static Share of(Gpu &g, const Frame &frame, int columns, Int parts,
                  Int block);
  /// Emits the row up to what its blocks share.
  Row enter(const Frame &frame) const;

  Team team;
  Int rows, row;
  Int groups, group;
  Int parts, part;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_ROWS_SHARE_H
