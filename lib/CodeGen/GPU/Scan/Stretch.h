//===- Stretch.h - One warp's share of a scan's tile ------------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_GPU_SCAN_STRETCH_H
#define ACC_LIB_CODEGEN_GPU_SCAN_STRETCH_H

#include "CodeGen/GPU/Device/Team.h"

namespace mlir::accel {

/// A stretch that has been read and scanned, but not yet written.
class Stretch {
public:
  Stretch(const Team &team, const Row &row, ScanStageOp stage, Int tileBegin)
      : combiner(team.g, stage.getCombiner(), row.scope),
        batch(team.getBatch(tileBegin, row.getLength(stage))), g(team.g),
        team(team), row(row), stage(stage) {}
  virtual ~Stretch() = default;

  /// Runs the writer, given the total of all that comes before the stretch.
  /// Returns what it yields for each item.
  virtual SmallVector<Values> write(const Partial &prefix) = 0;

  Combiner combiner;
  Partial total;
  Batch batch;

protected:
  Gpu &g;
  const Team &team;
  const Row &row;
  ScanStageOp stage;
  /// What the reader passes to the writer, for each item.
  SmallVector<Values> passed;
};

/// A stage's reader or writer, or one in its place that takes further
/// arguments.
struct Function {
  Region *region;
  /// Those of each item, or none.
  SmallVector<Values> arguments;
};
std::unique_ptr<Stretch> scanStretch(const Team &team, const Row &row,
                                     ScanStageOp stage, Int tileBegin,
                                     const Function &reader, Function writer);

/// If a scan adds up ones and zeros: the `i1` that its reader makes them from.
Value getCountedFlag(ScanStageOp stage);
/// Whether such a scan does nothing where the flag is not set.
bool writesOnlyFlagged(ScanStageOp stage);

/// For a scan that counts flags.
std::unique_ptr<Stretch> countStretch(const Team &team, const Row &row,
                                      ScanStageOp stage, Int tileBegin);
/// For one that also writes only where they are set.
std::unique_ptr<Stretch> compactStretch(const Team &team, const Row &row,
                                        ScanStageOp stage, Int tileBegin);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_GPU_SCAN_STRETCH_H
