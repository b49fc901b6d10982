//===- Reverser.h - Pulls cotangents back through a function ----*- C++ -*-===//
//
// A function is copied, and its ops are then visited from last to first. A rule
// takes an op of the original, finds the copies of its values, and adds to the
// cotangents of its operands. Nothing is recorded on the way: what a rule needs
// of a scalar function or a branch, it computes again.
//
// Many ops have no rule of their own, but say what they would be in simpler
// ops.
//
// A null cotangent is zero. That of a scalar is at least an `f32`.
//
//===----------------------------------------------------------------------===//

#ifndef ACC_LIB_FUNCTIONS_DERIVATIVES_REVERSER_H
#define ACC_LIB_FUNCTIONS_DERIVATIVES_REVERSER_H

#include "Functions/Builder.h"

#include "llvm/ADT/MapVector.h"

namespace mlir::accel {

class Reverser;

} // namespace mlir::accel

#include "AccDialect/IR/Array/PullBack.h.inc"

namespace mlir::accel {

/// On an `arith.mulf`, a bit for each operand that makes it zero by being zero,
/// even if the other is not finite.
inline constexpr StringLiteral kStrongZeros = "acc.strong_zeros";
inline unsigned getStrongZeros(Operation *op) {
  auto bits = op->getAttrOfType<IntegerAttr>(kStrongZeros);
  return bits && isa<arith::MulFOp>(op) ? bits.getInt() : 0;
}

/// In a scalar function, a cotangent for one element of an array.
struct Deposit {
  Value array;
  /// Null if it is always made.
  Value condition;
  Values indices;
  Value value;
};

class Reverser {
public:
  /// What holds for a function and all within it.
  struct Setting {
    /// Set once an error has been reported.
    bool *hasFailed = nullptr;
    /// Whether a choice may hide values that are not finite.
    bool hasChoices = false;
    bool isScalar = false;
    /// The arrays whose cotangents a kernel updates, with their handles.
    DenseMap<Value, Value> handles;
  };
  Reverser(ArrayBuilder &e, Setting setting)
      : e(e), setting(std::move(setting)) {}

  /// Gives each op that has a rule the interface `PullBackOpInterface`.
  static void registerRules(DialectRegistry &registry);

  struct Pulled {
    Values results;
    /// The cotangents of the arguments, and of the captured values.
    Values arguments;
    llvm::MapVector<Value, Value> captured;
    SmallVector<Deposit> deposits;
    DenseSet<Value> sparse;
  };
  struct Call {
    Values arguments;
    /// Whether each argument varies.
    SmallVector<bool> varies;
    /// The cotangents of the first results.
    Values seeds;
    /// Totals so far for captured values, which may be updated in place.
    llvm::MapVector<Value, Value> totals;
  };
  Pulled pull(Region &function, const Call &call) const {
    return pull(function, call, setting);
  }

private:
  using Part = ArrayBuilder::Part;
  class Elements;
  class Segments;
  class Loop;

  Pulled pull(Region &function, const Call &call, const Setting &inner) const;
  Setting asScalar() const;
  void visit(Operation *op);
  void refuse(Operation *op, const Twine &reason = {}) const;

  bool varies(Value value) const { return varying.contains(value); }
  Value primal(Value value) const { return scope.lookupOrDefault(value); }
  Values primals(ValueRange values) const;
  /// Copies a function here.
  Values apply(Region &function, ValueRange arguments) const;
  Values getSeeds(Operation *op) const;
  Value getZero(Value model) const;
  /// Adds to a value's cotangent, and calls `compute` only if it varies.
  void add(Value value, function_ref<Value()> compute);
  void add(Value value, Value cotangent);
  void add(const Pulled &pulled);
  /// Pulls back through the ops that `build` makes of the original's values.
  void pullThrough(ValueRange seeds, function_ref<Values()> build);

  // Rules.cpp
  void refuseForeign(Operation *op, ValueRange seeds);
  void refuseKernel(KernelOp op, ValueRange seeds);
  // Scalars.cpp
  LogicalResult pullArithmetic(Operation *op, Value seed);
  void pullScalar(Operation *op, ValueRange seeds);
  // Rearranging.cpp
  /// For an op that treats its arrays alike.
  void pullEach(Operation *op, ValueRange seeds,
                function_ref<Value(Value array, Value seed)> rule);
  Part getPart(OffsetSizeAndStrideOpInterface op) const;
  void pullCast(tensor::CastOp op, ValueRange seeds);
  void pullCompute(ComputeOp op, ValueRange seeds);
  void pullReshape(ReshapeOp op, ValueRange seeds);
  void pullTranspose(TransposeOp op, ValueRange seeds);
  void pullFft(FftOp op, ValueRange seeds);
  void pullBroadcast(BroadcastOp op, ValueRange seeds);
  void pullReplicate(ReplicateOp op, ValueRange seeds);
  void pullSlice(SliceOp op, ValueRange seeds);
  void pullExtraction(tensor::ExtractSliceOp op, ValueRange seeds);
  void pullInsertion(tensor::InsertSliceOp op, ValueRange seeds);
  void pullConcat(tensor::ConcatOp op, ValueRange seeds);
  void pullPad(tensor::PadOp op, ValueRange seeds);
  void pullRead(Operation *op, ValueRange seeds);
  void pullSelect(arith::SelectOp op, ValueRange seeds);
  void addToPart(Value array, const Part &part, Value cotangent);
  void pullIndex(Value array, ValueRange indices, Value seed);
  // Elements.cpp
  void pullMap(Operation *op, ValueRange seeds);
  void pullZip(ZipWithOp op, ValueRange seeds);
  void pullGather(BackpermuteOp op, ValueRange seeds);
  void pullSelection(Operation *op, ValueRange seeds);
  void pullContraction(ContractOp op, ValueRange seeds);
  // Stencils.cpp
  void pullStencil(StencilOp op, ValueRange seeds);
  void pullTaps(StencilOp op, ValueRange seeds);
  // Folds.cpp
  void pullFold(FoldOp op, Values seeds);
  void pullScan(ScanOp op, ValueRange seeds);
  void pullInclusiveScan(ScanOp op, ValueRange seeds);
  // Scatters.cpp
  void pullSegmentedFold(FoldSegOp op, Values seeds);
  void pullSegmentedScan(ScanSegOp op, ValueRange seeds);
  void pullScatter(PermuteOp op, Values seeds);
  void pullOverwrite(PermuteOp op, ValueRange seeds);

  /// How the elements of some arrays go into the totals of others.
  struct Bins {
    ValueRange arrays, inits;
    /// For each element, its total's element of an array, or else zero.
    function_ref<Value(Value totals)> spread;
    /// For each total, the sum of its elements of an array.
    function_ref<Value(Value elements)> sum;
  };
  /// Takes the seeds of the fields that are sums or extremes, and says whether
  /// there are others.
  bool pullPlainFields(Operation *op, Region &combiner, const Bins &bins,
                       Values &seeds);
  // Control.cpp
  void pullBranch(Operation *op, ValueRange seeds);
  void pullWhile(scf::WhileOp op, ValueRange seeds);
  void pullFor(scf::ForOp op, ValueRange seeds);
  void pullCustom(CustomVjpOp op, ValueRange seeds);

  ArrayBuilder &e;
  Setting setting;
  IRMapping scope;
  DenseSet<Value> varying;
  DenseMap<Value, Value> cotangents;
  /// The values whose cotangents outlast a turn of a loop.
  DenseSet<Value> carried;
  /// The cotangents that are scatters which add, and that no other value has.
  DenseSet<Value> sparse;
  SmallVector<Deposit> deposits;
};

/// Gives the function's results, and then a cotangent for each argument.
Values pullBack(ArrayBuilder &e, Region &function, ValueRange arguments,
                ValueRange seeds, const Reverser::Setting &setting);
/// Requires of each seed the extents of the value that it belongs to.
void checkSeeds(ArrayBuilder &e, ValueRange seeds, ValueRange values);
/// Reports it if the outputs vary with anything but the inputs.
LogicalResult checkInputs(CustomVjpOp op, function_ref<bool(Value)> varies);

/// An inclusive scan, which threads may regroup if they may regroup `model`.
Values scanLike(ArrayBuilder &e, Operation *model, ValueRange arrays,
                unsigned axis, Direction direction,
                function_ref<Values(ValueRange, ValueRange)> combine);
/// Each element is the one so far along an axis, or the nearest that exists.
Values shift(ArrayBuilder &e, ValueRange arrays, unsigned axis, int distance);

} // namespace mlir::accel

#endif // ACC_LIB_FUNCTIONS_DERIVATIVES_REVERSER_H
