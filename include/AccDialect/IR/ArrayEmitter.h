//===- ArrayEmitter.h - Builds delayed arrays and kernels -------*- C++ -*-===//

#ifndef ACCDIALECT_IR_ARRAYEMITTER_H
#define ACCDIALECT_IR_ARRAYEMITTER_H

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/IR/Ops.h"

namespace mlir::accel {

/// An error, and the values that `{0}` and `{1}` in its message stand for.
struct Complaint {
  Fault fault;
  std::string message;
  Values values;
};

class ArrayEmitter : public Emitter {
public:
  using Emitter::Emitter;

  /// Emits an `acc.assert`.
  void require(Value condition, const Complaint &complaint);
  /// Emits an `acc.guard`.
  Values guard(Value condition, const Complaint &complaint,
               function_ref<Values()> body);

  /// The values that an array's extents were made from, else `tensor.dim`s.
  /// They are available wherever the array is.
  Values getExtents(Value array);

  Int linearize(ValueRange indices, ValueRange extents);
  Values delinearize(Value offset, ValueRange extents);
  Values read(ValueRange arrays, Value offset);
  void write(ValueRange values, ValueRange outs, Value offset);

  Values delay(TypeRange types, ValueRange extents,
               function_ref<Values(ValueRange indices)> body);
  Values allocate(TypeRange types, ValueRange extents, StringRef reason);
  KernelOp kernel(ValueRange extents, ValueRange destinations,
                  function_ref<void(ValueRange indices, ValueRange outs)> body);

  using Reader = function_ref<Values(Int position)>;
  using Combiner = function_ref<Values(ValueRange left, ValueRange right)>;
  struct Scanned {
    Int position;
    ValueRange before, after, passed;
  };

  void mapStage(Value length, function_ref<void(Int position)> body);
  void loopStage(Value length, function_ref<void(Int turn)> body);
  FoldStageOp foldStage(Value length, TypeRange fields, ValueRange init,
                        Reader reader, Combiner combiner);
  Values scanStage(Value length, TypeRange fields, ValueRange init,
                   Reader reader, Combiner combiner,
                   function_ref<void(const Scanned &)> writer);

private:
  void defineStage(Operation *stage, TypeRange fields, Reader reader,
                   Combiner combiner);
};

/// The earliest array that is known to have the same extents.
Value getShapeSource(Value array);
/// The values that an op of this dialect made the array's extents from.
std::optional<ValueRange> findExtents(Value array);

} // namespace mlir::accel

#endif // ACCDIALECT_IR_ARRAYEMITTER_H
