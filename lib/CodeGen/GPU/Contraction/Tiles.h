//===- Tiles.h - A block for each tile of a contraction ---------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_CONTRACTION_TILES_H
#define ACC_LIB_CODEGEN_GPU_CONTRACTION_TILES_H

#include "CodeGen/Common/Pairs.h"
#include "CodeGen/GPU/GpuVariant.h"

namespace mlir::accel {

/// A way for a block to fold a tile. Its threads form a grid, and each has the
/// pairs of some rows with some columns.
class TileVariant : public GpuVariant {
public:
  void mapParameters(Parameters &parameters) override;
  Twins getTwins() const override {
    return {.wide = isLarge, .aligned = false};
  }
  int64_t countExchangedTuples() const override { return 0; }

  TileShape shape;
  /// The pairs of a thread, of which so many columns are adjacent.
  int ownRows = 1, ownColumns = 1, adjacent = 1;
  /// Whether it is for the largest extents.
  bool isLarge = false;

protected:
  int countDown() const { return shape.rows / ownRows; }
  int countAcross() const { return shape.columns / ownColumns; }
  /// Completes the parameters, and offers the variant if it fits in a block.
  template <typename Class>
  static void offer(Planner &p, const Contraction &c, Class variant,
                    Int suits) {
    variant.tiling.threads = variant.countDown() * variant.countAcross();
    variant.tiling.width = variant.ownRows * variant.ownColumns;
    p.offer(variant, suits & p.hasSharedBytes(variant.countSharedBytes(c)));
  }
  /// Whether tiles pay at all.
  static Int hasPairs(Planner &p, const Contraction &c);
  /// Whether tiles of a shape fill the device, and are mostly full.
  static Int fillsDevice(Planner &p, const Contraction &c, TileShape shape);
  std::string describeTile() const;

private:
  friend class TileEmitter;

  /// The thread's place in the grid, down and across.
  virtual std::pair<Int, Int> getPlace(Gpu &g) const = 0;
  /// Where in the tile a thread has one of its rows, or of its columns.
  virtual Int getRow(Int down, Int own) const = 0;
  virtual Int getColumn(Int across, int own) const = 0;
  virtual int64_t countStagedBytes(const Contraction &c) const = 0;
  /// The totals of each of the thread's pairs, row by row. It may start on
  /// `memory` at once, and others may still read that when it returns.
  virtual SmallVector<Values> foldTile(Gpu &g, const Pairs &pairs, Value memory,
                                       Int firstColumn) const = 0;

  int64_t countSharedBytes(const Contraction &c) const;
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const final;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_CONTRACTION_TILES_H
