//===- ResolveBroadcasts.cpp - A version in which nothing stretches -------===//
//
// Two extents that meet in a broadcast are nearly always equal. To allow for a
// 1 costs a stride that only the run knows, and that hides from fusion and
// planning which elements a kernel reads. So the function gets two versions:
//
//   if (the extents that meet are equal)
//     the function, requiring that they are
//   else
//     the function as it was
//
// There is one test, on entry, so the code at most doubles. It covers the
// extents that follow from the arguments. Others stay general in both versions.
//
//===----------------------------------------------------------------------===//

#include "Forecast.h"

#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::accel {
#define GEN_PASS_DEF_RESOLVEBROADCASTS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

namespace {
/// Two extents that are equal unless one is 1.
struct Meeting {
  OpOperand *extent;
  Value other;
};
} // namespace

static SmallVector<Meeting> findMeetings(func::FuncOp function) {
  SmallVector<Meeting> meetings;
  function.walk([&](Operation *op) {
    if (auto common = dyn_cast<BroadcastExtentOp>(op))
      meetings.push_back({&common.getRhsMutable(), common.getLhs()});
    else if (auto stretch = dyn_cast<StretchOp>(op))
      for (auto [axis, to] : llvm::enumerate(stretch.getMatched()))
        if (!stretch.isSettled(axis))
          meetings.push_back({&stretch.getFromMutable()[axis], to});
  });
  return meetings;
}

/// Moves the function's ops under the condition, with a copy for the other
/// case.
static void fork(func::FuncOp function, const Forecast &forecast) {
  Block &body = function.front();
  Operation *first = &body.front();
  Operation *exit = body.getTerminator();
  Emitter e(function.getLoc(), first);
  auto branch =
      scf::IfOp::create(e, exit->getOperandTypes(), forecast.emitCondition(e),
                        /*addThenBlock=*/true, /*addElseBlock=*/false);
  Block *plain = branch.thenBlock();
  plain->getOperations().splice(plain->end(), body.getOperations(),
                                first->getIterator(), exit->getIterator());
  e.setInsertionPointToEnd(plain);
  scf::YieldOp::create(e, exit->getOperands());
  exit->setOperands(branch.getResults());
  IRMapping copies;
  branch.getThenRegion().cloneInto(&branch.getElseRegion(), copies);
}

/// The check never fails. It is what lets one extent stand for both.
static void assumeEqual(const Meeting &meeting) {
  ArrayEmitter e(meeting.extent->getOwner());
  Value extent = meeting.extent->get();
  e.require(
      e(meeting.other).eq(extent),
      {Fault::Size, "the extents {0} and {1} differ", {meeting.other, extent}});
  meeting.extent->set(meeting.other);
}

/// Says whether the function has changed.
static bool addPlainVersion(func::FuncOp function,
                            SmallVector<Meeting> meetings) {
  Forecast forecast(function);
  llvm::erase_if(meetings, [&](const Meeting &meeting) {
    return !forecast.expectEqual(meeting.extent->get(), meeting.other);
  });
  std::optional<bool> verdict = forecast.decide();
  if (meetings.empty() || verdict == false)
    return false;
  if (!verdict)
    fork(function, forecast);
  llvm::for_each(meetings, assumeEqual);
  return true;
}

static void expandExtent(BroadcastExtentOp op) {
  Emitter e(op);
  Int lhs = e(op.getLhs());
  op.replaceAllUsesWith(Value(lhs.eq(1).select(op.getRhs(), lhs)));
  op.erase();
}

namespace {
struct ResolveBroadcasts
    : accel::impl::ResolveBroadcastsBase<ResolveBroadcasts> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    SmallVector<Meeting> meetings = findMeetings(function);
    if (!meetings.empty() && addPlainVersion(function, std::move(meetings))) {
      OpPassManager simplify(func::FuncOp::getOperationName());
      simplify.addPass(createSimplify());
      if (failed(runPipeline(simplify, function)))
        return signalPassFailure();
    }
    function.walk([](StretchOp op) {
      IRRewriter rewriter(op);
      op.expand(rewriter);
    });
    function.walk(expandExtent);
  }
};
} // namespace
