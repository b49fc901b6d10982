//===- DelayArrays.cpp - Collective ops to delayed arrays and kernels -----===//

#include "Overwrites.h"
#include "PartialSorts.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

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

static void delay(DelayOpInterface op) {
  Delayer e(op);
  Values results = op.delay(e);
  if (!llvm::equal(results, op->getResults()))
    replace(op, results);
}

/// Small transforms keep their kernels, which a loop can replay as a graph.
static void delayWithLibrary(FftOp op) {
  constexpr int64_t kFewestPoints = 1 << 14;
  Delayer e(op);
  Values extents = op.inferExtents(e);
  e.requireTyped(op.getResultTypes(), extents);
  auto call = [&] {
    return e.castToResults(
        LibraryFftOp::create(e, op.getArray(), op.getInverse(), IntegerAttr())
            .getResult());
  };
  Int isLarge = e.product(extents) >= 2 * kFewestPoints;
  Int isInstalled = e(QueryOp::create(e, DeviceLimit::HasFft)).ne(0);
  replace(op,
          e.choose(isLarge & isInstalled, call, [&] { return op.delay(e); }));
}

static bool suitsLibrary(FftOp op) {
  return op && op.getLength() > 1 &&
         op.getTransformedAxis() + 2 == getArrayType(op.getArray()).getRank();
}

static void delayOnHost(Operation *op, bool isForGpu) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    delaySplat(constant);
  } else if (auto cast = dyn_cast<tensor::CastOp>(op)) {
    Delayer e(cast);
    e.requireTyped(cast.getType(), e.getExtents(cast.getSource()));
  } else if (auto fft = dyn_cast<FftOp>(op); isForGpu && suitsLibrary(fft)) {
    delayWithLibrary(fft);
  } else if (auto scatter = dyn_cast<PermuteOp>(op)) {
    delay(dropOverwritten(scatter, isForGpu));
  } else if (auto array = dyn_cast<DelayOpInterface>(op);
             array && isCollective(op)) {
    delay(array);
  }
}

static void delayScalar(Operation *op) {
  // Only the host knows extents, and passes them on as values.
  if (auto dim = dyn_cast<tensor::DimOp>(op); dim && getEnclosingArrayOp(op)) {
    Values extents = Delayer(dim).getExtents(dim.getSource());
    replace(dim, extents[dim.getConstantIndex().value_or(0)]);
  } else if (auto scalar = dyn_cast<DelayOpInterface>(op);
             scalar && !isCollective(op)) {
    delay(scalar);
  }
}

static void delayAll(func::FuncOp function, bool isForGpu) {
  SmallVector<SortOp> sorts;
  function.walk([&](SortOp op) { sorts.push_back(op); });
  llvm::for_each(sorts, shortenSort);

  SmallVector<Operation *> ops;
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    bool holdsScalarCode = isCollective(op) || isa<DelayOp, KernelOp>(op);
    return holdsScalarCode ? WalkResult::skip() : WalkResult::advance();
  });
  for (Operation *op : ops)
    delayOnHost(op, isForGpu);
  // These come last, as boundary functions bring in more of them.
  function.walk(delayScalar);
}

namespace {
struct DelayArrays : accel::impl::DelayArraysBase<DelayArrays> {
  using Base::Base;

  void runOnOperation() override {
    auto functions = llvm::to_vector(getOperation().getOps<func::FuncOp>());
    for (func::FuncOp function : functions)
      if (function.isPublic())
        delayAll(function, gpu);
    for (func::FuncOp function : functions)
      if (!function.isExternal() &&
          SymbolTable::symbolKnownUseEmpty(function, getOperation()) &&
          !function.isPublic())
        function.erase();
  }
};
} // namespace
