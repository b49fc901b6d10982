//===- Halves.h - What tiles on tensor cores share --------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_CONTRACTION_HALVES_H
#define ACC_LIB_CODEGEN_GPU_CONTRACTION_HALVES_H

#include "Tiles.h"

namespace mlir::accel {

/// The rows and the positions of one `mma.sync`, and the halves of a wide
/// access.
inline constexpr int kMatrixStep = 16, kHalfRun = 8;

/// A lane has its totals where `mma.sync` leaves them.
class TensorVariant : public TileVariant {
protected:
  /// The rows and the columns of a warp.
  void setPart(int rows, int columns) {
    ownRows = rows / 8;
    ownColumns = columns / 4;
    adjacent = 2;
  }
  std::pair<Int, Int> getPlace(Gpu &g) const final;
  Int getRow(Int down, Int own) const final {
    return down / 8 * (8 * ownRows) + down % 8 + own * 8;
  }
  Int getColumn(Int across, int own) const final {
    return across / 4 * (4 * ownColumns) + across % 4 * 2 +
           ((own / 2 * 8) + (own % 2));
  }
};

/// A lane's four words of each 16 rows or columns, at 16 positions.
using Fragments = SmallVector<Values>;
/// Adds their products to a lane's totals, which lie row by row.
void multiplyFragments(Gpu &g, Type half, const Fragments &rows,
                       const Fragments &columns, MutableArrayRef<Value> totals);

/// A matrix of halves that a kernel reads or computes.
struct HalfMatrix {
  static HalfMatrix of(const Pairs &pairs, Contraction::Side side);

  struct Axis {
    /// The index and the extent of the last axis that it stands for.
    std::pair<Value, Value> innermost;
    /// Where the tile starts on it, and where the matrix ends.
    Int first, end;
  };
  Value operand;
  /// Its rows or columns, and the positions that are summed over.
  Axis across, along;
  /// Gives the scope of an element that exists.
  std::function<IRMapping(Int index, Int position)> enter;
};

/// Tiles of such a matrix in shared memory, with zeros past its last position.
/// Rows past its end hold anything.
class HalfPanel {
public:
  struct Shape {
    /// Whichever way it lies.
    int countCells() const {
      return (size * depth) + (std::max(size, depth) * kHalfRun);
    }

    int size, depth, buffers;
    /// Whether each round takes further rows, rather than positions.
    bool movesAcross = false;
  };
  /// Takes its room from `memory`.
  HalfPanel(Gpu &g, const Contraction &c, HalfMatrix matrix, Shape shape,
            Value &memory);

  /// Starts to fill a buffer with the tile of a round.
  void stage(Int buffer, Int round) const;
  Fragments load(Contraction::Side side, Int buffer, Int first, int count,
                 int position) const;

private:
  struct Run {
    Int index, position;
    Value to;
  };
  Value locate(Int buffer, Int index, Int position) const;
  Run getRun(Int buffer, Int round, Int done) const;
  /// Where a run starts in its array, and whether it can be copied from there.
  std::pair<Int, Int> findSource(const Run &run) const;
  void copyRun(Int offset, const Run &run) const;
  void computeRun(const Run &run) const;
  int getPitch() const {
    return (isAlongDepth ? shape.depth : shape.size) + kHalfRun;
  }
  int countRuns() const { return shape.size * shape.depth / kHalfRun; }

  Gpu &g;
  HalfMatrix matrix;
  Shape shape;
  bool isAlongDepth;
  Value table;
  /// Null unless the matrix lies in an array, in runs.
  mutable ReadOp read;
  Value array;
  /// Whether the thread's runs can all be copied in any round that is whole,
  /// from these offsets and a step for each round.
  Int isSteady, step;
  SmallVector<Int> offsets;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_CONTRACTION_HALVES_H
