//===- Tuning.h - The numbers that skeletons are tuned by -------*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_PLAN_TUNING_H
#define ACC_LIB_CODEGEN_PLAN_TUNING_H

#include "mlir/IR/Location.h"
#include "llvm/ADT/DenseMap.h"

namespace mlir::accel {

/// A number that users can override by name. Defining one, beside the code that
/// uses it, is all that it takes. Those of the GPU were chosen on an H100, with
/// 2^28 f32.
struct Knob {
  struct Values {
    int usual;
    /// Under `small-tiles=1`, with which small arrays reach every path.
    int small;
  };
  struct Range {
    int least, most;
    bool isPowerOfTwo = false;
  };
  Knob(const char *name, Values values, Range range) noexcept;

  StringRef name;
  Values values;
  Range range;
  /// The one that was defined before it.
  const Knob *previous;
};

inline constexpr Knob::Range kAnyCount{0, 1 << 30}, kPositive{1, 1 << 30},
    kBlockSizes{32, 1024, true}, kItemCounts{1, 128, true},
    kWaveCounts{1, 4096}, kResidentCounts{1, 16};

class Tuning {
public:
  /// Takes overrides such as `scan-items=32,scan-threads=256`, or reports why
  /// it cannot.
  static FailureOr<Tuning> parse(StringRef overrides, MLIRContext *context);

  int operator[](const Knob &knob) const {
    return overrides.lookup_or(&knob, knob.values.usual);
  }

private:
  DenseMap<const Knob *, int> overrides;
};

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_PLAN_TUNING_H
