//===- DelayInteriors.cpp - An update of all but a border is a map --------===//
//
// `u[1:-1] = f(u[:-2], u[2:])` writes nearly all of `u`. In place, the new
// elements would first have to be stored. As a delayed array that chooses
// between them and the old ones, it is one pass, and a stencil like any other.
//
//===----------------------------------------------------------------------===//

#include "Transforms/Fusion/Kernels.h"

#include "AccDialect/Analysis/Bounds.h"
#include "AccDialect/Analysis/Lifetime.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::accel {
#define GEN_PASS_DEF_DELAYINTERIORS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// The op that overwrites one element for each row, if a kernel does no more.
static UpdateOp getOverwrite(KernelOp kernel) {
  Value out = kernel.getNumResults() == 1 ? kernel.getOuts()[0] : Value();
  auto update =
      out && out.hasOneUse() ? dyn_cast<UpdateOp>(*out.user_begin()) : nullptr;
  bool isPlain = update && update->getParentOp() == kernel &&
                 update.getCombiner().empty() && isElementwise(kernel) &&
                 matchPattern(update.getCondition(), m_One());
  return isPlain ? update : nullptr;
}

static void delayInterior(KernelOp kernel) {
  UpdateOp update = getOverwrite(kernel);
  if (!update || kernel.getExtents().empty() ||
      !holds<ReadOp>(kernel, [](ReadOp read) {
        return read.getArray().getDefiningOp<DelayOp>() != nullptr;
      }))
    return;
  ArrayEmitter e(kernel);
  Value old = kernel.getDestinations()[0];
  Values target = getIndices(update.getOffset());
  if (std::ssize(target) != getArrayType(old).getRank() ||
      target.size() != kernel.getExtents().size())
    return;
  auto offset = update.getOffset().getDefiningOp<LinearizeOp>();
  Values extents = offset ? Values(offset.getExtents()) : e.getExtents(old);

  bool isCopied = needsCopy(kernel.getDestinationsMutable()[0]);
  SmallVector<int64_t> starts;
  for (auto [own, index, size, extent] :
       llvm::zip(kernel.getIndices(), target, kernel.getExtents(), extents)) {
    std::optional<int64_t> start = getDistance(own, index);
    if (!start || !isFromHost(extent, kernel))
      return;
    // The size may have been taken from another array of the same extents.
    bool mayBeNearlyAll =
        isCopied && *start <= kMaxShift && !getConstantIntValue(size);
    if (!mayBeNearlyAll && !isNearlyAll(size, extent))
      return;
    starts.push_back(*start);
  }

  auto choose = [&](ValueRange index) {
    IRMapping scope;
    Int isInside = e.boolean(true);
    for (auto [own, at, start, size] :
         llvm::zip(kernel.getIndices(), index, starts, kernel.getExtents())) {
      scope.map(Value(own), Value(e(at) - start));
      isInside = isInside & e(scope.lookup(own)).below(size);
    }
    auto compute = [&]() -> Values {
      for (Operation &op : kernel.getBody().front().without_terminator())
        if (&op != update)
          e.clone(op, scope);
      return {scope.lookupOrDefault(update.getValues()[0])};
    };
    return e.choose(isInside, compute,
                    [&] { return e.read(old, e.linearize(index, extents)); });
  };
  kernel->replaceAllUsesWith(e.delay(kernel.getResultTypes(), extents, choose));
  kernel.erase();
}

namespace {
struct DelayInteriors : accel::impl::DelayInteriorsBase<DelayInteriors> {
  void runOnOperation() override { getOperation().walk(delayInterior); }
};
} // namespace
