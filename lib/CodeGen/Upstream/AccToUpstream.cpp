//===- AccToUpstream.cpp - From acc's ops to upstream's -------------------===//
//
// A host that keeps its own back end will fuse for that, so nothing is fused
// here. Each delayed array becomes a `linalg.generic`, and each kernel a nest
// of loops that carry its destinations.
//
//===----------------------------------------------------------------------===//

#include "Upstream.h"

#include "CodeGen/Common/Offsets.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/CodeGen/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Iterators.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::accel {
#define GEN_PASS_DEF_CONVERTACCTOUPSTREAM
#include "AccDialect/CodeGen/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

bool Shapes::hasExtent(Value array, unsigned axis, Value extent,
                       Operation *user) {
  Value own = ArrayEmitter(user).getExtents(array)[axis];
  auto isOwn = [&](Value value) { return areEquivalent(value, own); };
  return isOwn(extent) || llvm::any_of(extent.getUsers(), [&](Operation *op) {
           auto test = dyn_cast<arith::CmpIOp>(op);
           return test && test.getPredicate() == arith::CmpIPredicate::eq &&
                  llvm::any_of(test.getOperands(), isOwn) &&
                  llvm::any_of(test->getUsers(), [&](Operation *check) {
                    return isa<AssertOp>(check) &&
                           dominance.properlyDominates(check, user);
                  });
         });
}

Values Shapes::locate(ArrayEmitter &e, Value array, Value offset,
                      Operation *user) {
  auto known = offset.getDefiningOp<LinearizeOp>();
  if (known &&
      std::ssize(known.getExtents()) == getArrayType(array).getRank() &&
      llvm::all_of(llvm::enumerate(known.getExtents()), [&](auto axis) {
        return axis.index() == 0 ||
               hasExtent(array, axis.index(), axis.value(), user);
      }))
    return known.getIndices();
  return e.delinearize(offset, e.getExtents(array));
}

Value accel::createEmpty(Emitter &e, Type type, ValueRange extents) {
  Values dynamic;
  for (auto [stated, extent] :
       llvm::zip(cast<ShapedType>(type).getShape(), extents))
    if (ShapedType::isDynamic(stated))
      dynamic.push_back(extent);
  return tensor::EmptyOp::create(e, type, dynamic);
}

/// No routine is registered, so only its fallback is left.
static void takeFallback(scf::IfOp op) {
  if (!op.getCondition().getDefiningOp<HasRoutineOp>())
    return;
  op->replaceAllUsesWith(Emitter(op).apply(op.getElseRegion(), {}));
  op.erase();
}

static Values truncate(Emitter &e, TruncateOp op) {
  OpFoldResult length = op.getLength();
  if (op.getType().hasStaticShape())
    length = e.getIndexAttr(op.getType().getDimSize(0));
  OpFoldResult start = e.getIndexAttr(0), step = e.getIndexAttr(1);
  return {tensor::ExtractSliceOp::create(e, op.getType(), op.getArray(),
                                         ArrayRef(start), ArrayRef(length),
                                         ArrayRef(step))};
}

static void convertArray(Operation *op, Shapes &shapes) {
  Emitter e(op);
  Values results =
      llvm::TypeSwitch<Operation *, Values>(op)
          .Case([&](DelayOp each) { return convertToLinalg(each, shapes); })
          .Case([&](KernelOp each) { return convertToLoops(each, shapes); })
          .Case([&](TruncateOp each) { return truncate(e, each); })
          .Case([](ComputeOp each) -> Values { return each.getArrays(); })
          .Case([&](AllocOp each) -> Values {
            return {createEmpty(e, each.getType(), each.getExtents())};
          });
  op->replaceAllUsesWith(results);
  op->erase();
}

/// `cf.assert` prints no values.
static std::string getMessage(AssertOp op) {
  std::string message = op.getMessage().str();
  for (StringRef placeholder : {"{0}", "{1}"})
    if (size_t at = message.find(placeholder); at != std::string::npos)
      message.replace(at, placeholder.size(), "?");
  return message;
}

static void convertScalar(Operation *op) {
  Emitter e(op);
  if (auto check = dyn_cast<AssertOp>(op)) {
    cf::AssertOp::create(e, check.getCondition(), getMessage(check));
    op->erase();
  } else if (std::optional<Values> results = lowerIndexOp(e, op)) {
    op->replaceAllUsesWith(*results);
    op->erase();
  } else if (isa<arith::ArithDialect, scf::SCFDialect>(op->getDialect())) {
    // They were the marks of our own passes.
    op->setDiscardableAttrs(ArrayRef<NamedAttribute>());
  }
}

static void eraseDeadOps(Operation *root) {
  root->walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *op) {
    if (isOpTriviallyDead(op))
      op->erase();
  });
}

namespace {
struct ConvertAccToUpstream
    : accel::impl::ConvertAccToUpstreamBase<ConvertAccToUpstream> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<cf::ControlFlowDialect, linalg::LinalgDialect>();
  }

  void runOnOperation() override {
    func::FuncOp function = getOperation();
    function.walk(takeFallback);
    Shapes shapes;
    function.walk([&](ReadOp read) {
      ArrayEmitter e(read);
      Values index = shapes.locate(e, read.getArray(), read.getOffset(), read);
      read->replaceAllUsesWith(
          tensor::ExtractOp::create(e, read.getArray(), index));
      read.erase();
    });
    eraseDeadOps(function);

    SmallVector<Operation *> arrays;
    function.walk([&](Operation *op) {
      if (isa<DelayOp, KernelOp, TruncateOp, ComputeOp, AllocOp>(op))
        arrays.push_back(op);
    });
    for (Operation *op : llvm::reverse(arrays))
      convertArray(op, shapes);
    expandStages(function);
    function.walk(convertScalar);
    eraseDeadOps(function);

    function.walk([&](Operation *op) {
      if (!isa<AccDialect>(op->getDialect()) || isa<YieldOp>(op))
        return;
      emitError(op->getLoc())
          << "upstream has no op for '" << op->getName() << "'";
      signalPassFailure();
    });
  }
};
} // namespace
