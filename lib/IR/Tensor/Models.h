//===- Models.h - The ops of `tensor` that programs may hold ----*- C++ -*-===//

#ifndef ACC_LIB_IR_TENSOR_MODELS_H
#define ACC_LIB_IR_TENSOR_MODELS_H

#include "AccDialect/IR/Array/Delayer.h"

namespace mlir::accel {

/// Lowers an upstream op with a function.
template <typename Op, Values (*Lower)(Delayer &, Op)>
struct DelayModel : DelayOpInterface::ExternalModel<DelayModel<Op, Lower>, Op> {
  Values delay(Operation *op, Delayer &e) const {
    return Lower(e, cast<Op>(op));
  }

  static void attach(MLIRContext &context) {
    Op::template attachInterface<DelayModel>(context);
  }
};

/// `tensor.extract_slice` and `tensor.insert_slice`.
void attachSliceModels(MLIRContext &context);
/// `tensor.concat` and `tensor.pad`.
void attachConcatModels(MLIRContext &context);

} // namespace mlir::accel

#endif // ACC_LIB_IR_TENSOR_MODELS_H
