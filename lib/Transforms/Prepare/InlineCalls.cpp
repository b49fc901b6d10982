//===- InlineCalls.cpp - Inline every call --------------------------------===//
//
// Upstream's inliner folds as it goes, which must wait for the guards. This one
// also measures each function first, so that a program that would explode is
// refused before any of it is copied.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/Transforms/Passes.h"

namespace mlir::accel {
#define GEN_PASS_DEF_INLINECALLS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

static void expandForeign(ForeignOp op) {
  Emitter e(op);
  Values results = e.choose(
      HasRoutineOp::create(e, op.getRoutine()),
      [&]() -> Values {
        return CallRoutineOp::create(e, op.getResultTypes(), op.getRoutine(),
                                     op.getInputs())
            .getResults();
      },
      [&]() -> Values {
        return func::CallOp::create(e, op.getFallback(), op.getResultTypes(),
                                    op.getInputs())
            .getResults();
      });
  op->replaceAllUsesWith(results);
  op->erase();
}

namespace {

/// What a piece of code comes to once its calls are inlined.
struct Size {
  int64_t ops = 0;
  int64_t nesting = 0;
};

class Inliner {
public:
  explicit Inliner(ModuleOp module) : symbols(module) {}

  /// Inlines the calls of a function, and of the boundaries that it uses.
  LogicalResult flatten(func::FuncOp function);
  bool isFlattened(func::FuncOp function) { return flat.contains(function); }

private:
  FailureOr<Size> measure(func::FuncOp function, int64_t depth);
  FailureOr<Size> measure(Operation *op, int64_t depth);
  SmallVector<func::FuncOp> getCallees(Operation *op);

  SymbolTable symbols;
  /// Holds nothing for a function that is being measured.
  DenseMap<func::FuncOp, std::optional<Size>> sizes;
  DenseSet<func::FuncOp> flat;
};

} // namespace

/// The functions with a body that `op` names.
SmallVector<func::FuncOp> Inliner::getCallees(Operation *op) {
  SmallVector<func::FuncOp> callees;
  auto add = [&](FlatSymbolRefAttr name) {
    auto callee = symbols.lookup<func::FuncOp>(name.getAttr());
    if (callee && !callee.isExternal())
      callees.push_back(callee);
  };
  if (auto call = dyn_cast<func::CallOp>(op))
    add(call.getCalleeAttr());
  else if (auto stencil = dyn_cast<StencilOp>(op))
    stencil.getBoundaries().walk(add);
  return callees;
}

static LogicalResult reportNesting(Operation *op) {
  return emitError(op->getLoc(), "regions and calls nest deeper than the limit "
                                 "of ")
         << kMaxNesting;
}

FailureOr<Size> Inliner::measure(Operation *op, int64_t depth) {
  if (depth > kMaxNesting)
    return reportNesting(op);
  Size size{.ops = 1};
  auto include = [&](FailureOr<Size> part) {
    if (failed(part))
      return false;
    size.ops += part->ops;
    size.nesting = std::max(size.nesting, part->nesting + 1);
    return true;
  };
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      if (!include(measure(&nested, depth + 1)))
        return failure();
  for (func::FuncOp callee : getCallees(op)) {
    if (sizes.contains(callee) && !sizes[callee])
      return emitError(op->getLoc(), "recursion is not supported, and this "
                                     "calls '")
             << callee.getName() << "' from within itself; use scf.while";
    if (!include(measure(callee, depth + 1)))
      return failure();
  }
  if (depth + size.nesting > kMaxNesting)
    return reportNesting(op);
  return size;
}

FailureOr<Size> Inliner::measure(func::FuncOp function, int64_t depth) {
  if (std::optional<Size> known = sizes[function])
    return *known;
  if (!function.getBody().hasOneBlock())
    return emitError(function.getLoc(), "a function must have a single block");
  Size size;
  for (Operation &op : function.getOps()) {
    FailureOr<Size> part = measure(&op, depth);
    if (failed(part))
      return failure();
    size = {size.ops + part->ops, std::max(size.nesting, part->nesting)};
    if (size.ops > kMaxOps)
      return emitError(function.getLoc(), "with its calls inlined, this "
                                          "function passes the limit of ")
             << kMaxOps << " ops";
  }
  sizes[function] = size;
  return size;
}

LogicalResult Inliner::flatten(func::FuncOp function) {
  if (!flat.insert(function).second)
    return success();
  if (failed(measure(function, 0)))
    return failure();

  // Each round inlines one level of calls.
  SmallVector<func::CallOp> calls;
  do {
    for (func::CallOp call : std::exchange(calls, {})) {
      Region &body = getCallees(call).front().getBody();
      call->replaceAllUsesWith(Emitter(call).apply(body, call.getOperands()));
      call->erase();
    }
    function.walk([&](func::CallOp call) {
      if (!getCallees(call).empty())
        calls.push_back(call);
    });
  } while (!calls.empty());

  WalkResult result = function.walk([&](StencilOp stencil) {
    for (func::FuncOp boundary : getCallees(stencil)) {
      if (failed(flatten(boundary)))
        return WalkResult::interrupt();
      WalkResult nested = boundary.walk([&](Operation *op) -> WalkResult {
        if (auto assertion = dyn_cast<AssertOp>(op))
          return assertion.emitOpError("cannot stand in a scalar function");
        if (!isCollective(op) && !isa<CallRoutineOp>(op))
          return WalkResult::advance();
        return emitError(op->getLoc(), "a boundary function cannot work on "
                                       "whole arrays; loop with scf.for");
      });
      if (nested.wasInterrupted())
        return nested;
    }
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

namespace {
struct InlineCalls : accel::impl::InlineCallsBase<InlineCalls> {
  void runOnOperation() override {
    getOperation().walk(expandForeign);

    SmallVector<func::FuncOp> definitions;
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal())
        definitions.push_back(function);

    Inliner inliner(getOperation());
    for (func::FuncOp function : definitions)
      if (function.isPublic() && failed(inliner.flatten(function)))
        return signalPassFailure();
    for (func::FuncOp function : definitions)
      if (!inliner.isFlattened(function))
        function.erase();
  }
};
} // namespace
