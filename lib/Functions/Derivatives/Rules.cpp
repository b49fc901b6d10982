//===- Rules.cpp - Which op has which derivative --------------------------===//
//
// The rules are attached from outside, so the dialect does not depend on them.
// Scalar arithmetic has a table of its own, in Scalars.cpp.
//
//===----------------------------------------------------------------------===//

#include "Reverser.h"

#include "AccDialect/IR/Array/PullBack.cpp.inc"

using namespace mlir;
using namespace mlir::accel;

namespace {
template <auto Rule, typename Op>
struct Model : PullBackOpInterface::ExternalModel<Model<Rule, Op>, Op> {
  void pullBack(Operation *op, Reverser &reverser, ValueRange seeds) const {
    (reverser.*Rule)(cast<Op>(op), seeds);
  }
};
} // namespace

template <auto Rule, typename... Ops>
static void attach(MLIRContext *context) {
  (Ops::template attachInterface<Model<Rule, Ops>>(*context), ...);
}

void Reverser::refuseForeign(Operation *op, ValueRange) {
  refuse(op, ", as it is a foreign function; give it a rule with custom_vjp");
}

void Reverser::refuseKernel(KernelOp op, ValueRange) {
  refuse(op, "; a loop in a scalar function that reads arrays has no second "
             "derivative by them, and a jvp only in a map");
}

void Reverser::registerRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *c, AccDialect *, func::FuncDialect *) {
    attach<&Reverser::pullMap, MapOp, GenerateOp>(c);
    attach<&Reverser::pullZip, ZipWithOp>(c);
    attach<&Reverser::pullGather, BackpermuteOp>(c);
    attach<&Reverser::pullSelection, SortOp, FilterOp>(c);
    attach<&Reverser::pullContraction, ContractOp>(c);
    attach<&Reverser::pullStencil, StencilOp>(c);
    attach<&Reverser::pullFold, FoldOp>(c);
    attach<&Reverser::pullScan, ScanOp>(c);
    attach<&Reverser::pullSegmentedFold, FoldSegOp>(c);
    attach<&Reverser::pullSegmentedScan, ScanSegOp>(c);
    attach<&Reverser::pullScatter, PermuteOp>(c);
    attach<&Reverser::pullFft, FftOp>(c);
    attach<&Reverser::pullCast, tensor::CastOp>(c);
    attach<&Reverser::pullCompute, ComputeOp>(c);
    attach<&Reverser::pullReshape, ReshapeOp>(c);
    attach<&Reverser::pullTranspose, TransposeOp>(c);
    attach<&Reverser::pullBroadcast, BroadcastOp>(c);
    attach<&Reverser::pullReplicate, ReplicateOp>(c);
    attach<&Reverser::pullSlice, SliceOp>(c);
    attach<&Reverser::pullExtraction, tensor::ExtractSliceOp>(c);
    attach<&Reverser::pullInsertion, tensor::InsertSliceOp>(c);
    attach<&Reverser::pullConcat, tensor::ConcatOp>(c);
    attach<&Reverser::pullPad, tensor::PadOp>(c);
    attach<&Reverser::pullRead, IndexOp, LinearIndexOp, tensor::ExtractOp>(c);
    attach<&Reverser::pullSelect, arith::SelectOp>(c);
    attach<&Reverser::pullBranch, scf::IfOp, GuardOp>(c);
    attach<&Reverser::pullFor, scf::ForOp>(c);
    attach<&Reverser::pullWhile, scf::WhileOp>(c);
    attach<&Reverser::pullCustom, CustomVjpOp>(c);
    attach<&Reverser::refuseForeign, func::CallOp, CallRoutineOp>(c);
    attach<&Reverser::refuseKernel, KernelOp>(c);
  });
}
