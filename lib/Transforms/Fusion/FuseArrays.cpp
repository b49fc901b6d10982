//===- FuseArrays.cpp - Decide which arrays are stored --------------------===//
//
// Arrays are visited from last to first. By the time an array is visited, all
// its readers have found their final kernels, so it is known just how often
// each element would be computed. And as no body has yet grown, each op is
// copied once for each place that it ends up in, which keeps the time linear.
//
//===----------------------------------------------------------------------===//

#include "Fuser.h"

#include "AccDialect/Transforms/Passes.h"

namespace mlir::accel {
#define GEN_PASS_DEF_FUSEARRAYS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

SmallVector<Location, 1> &Origins::get(KernelOp kernel) {
  return lists.try_emplace(&kernel.getBody().front(), 1, kernel.getLoc())
      .first->second;
}

void Origins::merge(KernelOp host, KernelOp guest) {
  SmallVector<Location, 1> moved = std::move(get(guest));
  lists.erase(&guest.getBody().front());
  get(host).append(moved);
}

void Origins::finish(KernelOp kernel) {
  auto getPlace = [](Location loc) {
    auto file = loc->findInstanceOf<FileLineColLoc>();
    return file ? std::pair(file.getLine(), file.getColumn())
                : std::pair(0U, 0U);
  };
  SmallVector<Location, 1> &list = get(kernel);
  llvm::sort(list,
             [&](Location a, Location b) { return getPlace(a) < getPlace(b); });
  kernel->setLoc(fuseOrigins(list));
}

namespace {
struct FuseArrays : accel::impl::FuseArraysBase<FuseArrays> {
  using Base::Base;

  void runOnOperation() override {
    // Merging replaces kernels, but only those that have been visited.
    SmallVector<Operation *> ops;
    CostModel costs(TargetInfo::get(target));
    getOperation().walk<WalkOrder::PreOrder>([&](Operation *op) {
      ops.push_back(op);
      if (auto delay = dyn_cast<DelayOp>(op))
        costs.add(delay);
      return isa<DelayOp, KernelOp>(op) ? WalkResult::skip()
                                        : WalkResult::advance();
    });

    Origins origins;
    for (Operation *op : llvm::reverse(ops)) {
      auto delay = dyn_cast<DelayOp>(op);
      if (!fuse) {
        if (delay)
          store(delay, "fusion is off");
        continue;
      }
      if (!isa<DelayOp, KernelOp>(op))
        for (Region &region : op->getRegions())
          for (Value argument : region.getArguments())
            mergeSiblings(argument, origins);
      mergeSiblings(op->getResults(), origins);
      if (delay)
        inlineOrStore(delay, costs, origins);
      else if (auto kernel = dyn_cast<KernelOp>(op))
        absorbConsumers(kernel, origins);
    }

    getOperation().walk([&](KernelOp kernel) { origins.finish(kernel); });
  }
};
} // namespace
