//===- LimitContraction.cpp - One value rounds one way --------------------===//
//
// A fused multiply-add sees a product before it is rounded. If another op sees
// the same product rounded, the two disagree: in a softmax of `0.3 * x`, the
// greatest element less the maximum is then not 0, and its exponential may be
// infinite. So a product is contracted only if nothing sees it rounded.
//
//===----------------------------------------------------------------------===//

#include "Kernels.h"

#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::accel {
#define GEN_PASS_DEF_LIMITCONTRACTION
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

void accel::roundStrictly(Operation *root) {
  root->walk([](arith::ArithFastMathInterface op) {
    using Flags = arith::FastMathFlags;
    arith::FastMathFlagsAttr flags = op.getFastMathFlagsAttr();
    if (flags &&
        bitEnumContainsAny(flags.getValue(), Flags::contract | Flags::arcp))
      op->setAttr(
          op.getFastMathAttrName(),
          arith::FastMathFlagsAttr::get(
              op->getContext(),
              bitEnumClear(flags.getValue(), Flags::contract | Flags::arcp)));
  });
}

static bool isOnlyAdded(Operation *product) {
  return product->hasOneUse() &&
         isa<arith::AddFOp, arith::SubFOp>(*product->user_begin());
}

namespace {
struct LimitContraction : accel::impl::LimitContractionBase<LimitContraction> {
  void runOnOperation() override {
    // A sort reads an element several times, and must find one key.
    getOperation().walk([](SortStageOp sort) { roundStrictly(sort); });

    // Values with one hash are computed alike from elements of the same arrays.
    DenseMap<Value, size_t> hashes;
    auto getHash = [&](Value value) -> size_t {
      return hashes.lookup_or(value, hash_value(value));
    };
    SmallVector<arith::MulFOp> products;
    DenseSet<size_t> rounded;
    getOperation().walk([&](Operation *op) {
      if (op->getNumResults() != 1)
        return;
      Value result = op->getResult(0);
      if (auto read = dyn_cast<ReadOp>(op)) {
        hashes[result] = hash_value(read.getArray());
      } else if (auto guard = dyn_cast<GuardOp>(op)) {
        hashes[result] = getHash(getYielded(guard.getBody())[0]);
      } else if (op->getNumRegions() == 0 && op->getNumOperands() > 0) {
        auto operands = llvm::map_to_vector(op->getOperands(), getHash);
        if (op->hasTrait<OpTrait::IsCommutative>())
          llvm::sort(operands);
        hashes[result] = llvm::hash_combine(op->getName(),
                                            llvm::hash_combine_range(operands));
      }
      if (auto product = dyn_cast<arith::MulFOp>(op)) {
        products.push_back(product);
        if (!isOnlyAdded(op))
          rounded.insert(getHash(result));
      }
    });
    for (arith::MulFOp product : products)
      if (!product->hasOneUse() ||
          (isOnlyAdded(product) && rounded.contains(getHash(product))))
        roundStrictly(product);
  }
};
} // namespace
