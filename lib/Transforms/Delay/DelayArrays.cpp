//===- DelayArrays.cpp - Collective ops to delayed arrays and kernels -----===//

#include "Delayer.h"

#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::accel {
#define GEN_PASS_DEF_DELAYARRAYS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

static void replace(Operation *op, ValueRange results) {
  op->replaceAllUsesWith(results);
  op->erase();
}

/// A constant with one value throughout need not be stored.
static void delaySplat(arith::ConstantOp op) {
  auto splat = dyn_cast<SplatElementsAttr>(op.getValue());
  if (!splat)
    return;
  Delayer e(op);
  Values extents = e.getEntries(splat.getType().getShape(), {});
  e.requireValid(extents);
  replace(op, e.produce(extents, [&](ValueRange) -> Values {
    return {arith::ConstantOp::create(e, splat.getSplatValue<TypedAttr>())};
  }));
}

static void delayOnHost(Operation *op) {
  llvm::TypeSwitch<Operation *>(op)
      .Case<GenerateOp, MapOp, ZipWithOp, BackpermuteOp, ReplicateOp, SliceOp,
            ReshapeOp, StencilOp, FoldOp, ScanOp, PermuteOp, FilterOp,
            FoldSegOp, ScanSegOp>([](auto each) {
        Delayer e(each);
        replace(each, delay(e, each));
      })
      .Case([](ComputeOp barrier) {
        Delayer(barrier).getTupleExtents(barrier.getArrays());
      })
      .Case([](tensor::CastOp cast) {
        Delayer e(cast);
        e.requireTyped(cast.getType(), e.getExtents(cast.getSource()));
      })
      .Case(delaySplat);
}

static void delayAll(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    bool holdsScalarCode =
        op->hasTrait<Collective>() || isa<DelayOp, KernelOp>(op);
    return holdsScalarCode ? WalkResult::skip() : WalkResult::advance();
  });
  llvm::for_each(ops, delayOnHost);

  // These come last, as boundary functions bring in more of them.
  function.walk([](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case<accel::IndexOp, LinearIndexOp>([](auto each) {
          Delayer e(each);
          replace(each, delay(e, each));
        })
        .Case([](tensor::DimOp dim) {
          // Only the host knows extents, and passes them on as values.
          if (getEnclosingArrayOp(dim))
            replace(dim,
                    Delayer(dim).getExtents(
                        dim.getSource())[dim.getConstantIndex().value_or(0)]);
        });
  });
}

namespace {
struct DelayArrays : accel::impl::DelayArraysBase<DelayArrays> {
  void runOnOperation() override {
    auto functions = llvm::to_vector(getOperation().getOps<func::FuncOp>());
    for (func::FuncOp function : functions)
      if (function.isPublic())
        delayAll(function);
    for (func::FuncOp function : functions)
      if (!function.isExternal() &&
          SymbolTable::symbolKnownUseEmpty(function, getOperation()) &&
          !function.isPublic())
        function.erase();
  }
};
} // namespace
