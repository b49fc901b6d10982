//===- ExpandFunctions.cpp - Derivatives and batches, as ordinary ops -----===//
//
// Inner ops are expanded first, so each rule sees only ordinary ops with flat
// scalar functions, and they compose to any order.
//
//===----------------------------------------------------------------------===//

#include "Batching/Batcher.h"
#include "Batching/Nesting.h"
#include "Derivatives/Pusher.h"

#include "AccDialect/Import/Passes.h"
#include "AccDialect/Transforms/Passes.h"
#include "AccDialect/Transforms/Supported.h"
#include "mlir/IR/Dominance.h"

namespace mlir::accel {
#define GEN_PASS_DEF_EXPANDFUNCTIONS
#include "AccDialect/Import/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

static bool hasChoices(Operation *root) {
  return holds(root, [](Operation *op) {
    bool chooses = isa<arith::SelectOp, scf::IfOp>(op) &&
                   llvm::any_of(op->getResults(), [](Value each) {
                     return isFloat(each) && !isArray(each);
                   });
    return chooses || getStrongZeros(op);
  });
}

namespace {
struct ExpandFunctions : accel::impl::ExpandFunctionsBase<ExpandFunctions> {
  void getDependentDialects(DialectRegistry &registry) const override {
    Base::getDependentDialects(registry);
    Reverser::registerRules(registry);
  }
  void expand(Operation *op);
  void runOnOperation() override;

  Reverser::Setting setting;
};
} // namespace

void ExpandFunctions::expand(Operation *op) {
  ArrayBuilder e(op);
  Values results;
  if (auto batch = dyn_cast<VmapOp>(op)) {
    results = expandBatch(e, batch);
  } else {
    probeOperators(op);
    setting.hasChoices = hasChoices(op);
    setting.isScalar = getEnclosingArrayOp(op) && !holdsArrayOps(op) &&
                       llvm::none_of(op->getOperands(), isArray);
    if (auto forward = dyn_cast<JvpOp>(op)) {
      checkSeeds(e, forward.getSeeds(), forward.getInputs());
      results = pushForward(e, forward.getBody(), forward.getInputs(),
                            forward.getSeeds(), setting);
    } else {
      auto reverse = cast<VjpOp>(op);
      ArrayBuilder last(reverse.getBody().front().getTerminator());
      checkSeeds(last, reverse.getSeeds(), getYielded(reverse.getBody()));
      results = pullBack(e, reverse.getBody(), reverse.getInputs(),
                         reverse.getSeeds(), setting);
    }
  }
  for (auto [old, value] : llvm::zip(op->getResults(), results))
    old.replaceAllUsesWith(e.recast(value, old.getType()));
  op->erase();
}

/// The reshape checks the copy's size, and gives it the extents that the
/// array's readers know.
static void reuse(ReuseOp op) {
  Value array = op.getArray();
  Operation *maker = array.getDefiningOp();
  if (!maker || !DominanceInfo().properlyDominates(op.getCopy(), maker))
    return;
  auto uses = llvm::to_vector(llvm::make_pointer_range(array.getUses()));
  ArrayBuilder e(op);
  e.setInsertionPointAfter(maker);
  Value copy =
      e.recast(e.reshape(op.getCopy(), e.measure(array))[0], array.getType());
  for (OpOperand *use : uses)
    use->set(copy);
}

/// Takes out what only derivatives look at.
static void finish(Operation *op) {
  if (auto hint = dyn_cast<ReuseOp>(op)) {
    reuse(hint);
    op->erase();
  } else if (isa<CustomVjpOp, StopGradientOp>(op)) {
    ArrayBuilder e(op);
    for (auto [result, operand] :
         llvm::zip(op->getResults(), op->getOperands()))
      result.replaceAllUsesWith(e.recast(operand, result.getType()));
    op->erase();
  } else if (unsigned strong = getStrongZeros(op)) {
    op->removeAttr(kStrongZeros);
    Emitter e(op);
    Value product = op->getResult(0);
    Value zero = e.zero(product.getType());
    Int isZero = e.boolean(false);
    for (auto [number, factor] : llvm::enumerate(op->getOperands()))
      if (strong >> number & 1)
        isZero = isZero | arith::CmpFOp::create(e, arith::CmpFPredicate::OEQ,
                                                factor, zero)
                              .getResult();
    e.setInsertionPointAfter(op);
    auto safe = arith::SelectOp::create(e, isZero, zero, product);
    product.replaceAllUsesExcept(safe, safe);
  }
}

void ExpandFunctions::runOnOperation() {
  func::FuncOp function = getOperation();
  if (!holds<VjpOp, JvpOp, VmapOp, CustomVjpOp, StopGradientOp, ReuseOp>(
          function) &&
      !holds(function, isNesting))
    return markAllAnalysesPreserved();
  bool hasFailed = false;
  setting.hasFailed = &hasFailed;
  WalkResult result = function.walk([&](Operation *op) {
    Location place = op->getLoc();
    if (isa<VjpOp, JvpOp, VmapOp>(op))
      expand(op);
    else if (isNesting(op))
      hasFailed |= failed(flatten(op));
    else
      return WalkResult::advance();
    int64_t count = 0;
    function.walk([&](Operation *) { ++count; });
    if (count > kMaxOps && !std::exchange(hasFailed, true))
      emitError(place, "with this expanded, the function passes the limit of ")
          << kMaxOps << " ops";
    return hasFailed ? WalkResult::interrupt() : WalkResult::advance();
  });
  if (result.wasInterrupted())
    return signalPassFailure();
  function.walk(finish);
  if (failed(checkSupported(function)))
    signalPassFailure();
}
