//===- WidenSums.cpp - Keep running sums in a wider type ------------------===//
//
// A sum stops growing once its terms are below its last place: at 256 for ones
// in bf16, and at 2^24 in f32. So where a stage only adds a field, or chooses
// between sums of it, the field is extended as it is read, and rounded where it
// leaves the stage.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/IR/Emitter.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::accel {
#define GEN_PASS_DEF_WIDENSUMS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// The values of a combiner that hold a field, if all that it does with them is
/// to add them and to choose among them. Otherwise none.
static SetVector<Value> findSum(Region &combiner, unsigned field) {
  SetVector<Value> sums;
  sums.insert(combiner.getArgument(field));
  sums.insert(combiner.getArgument(combiner.getNumArguments() / 2 + field));
  Values terms{getYielded(combiner)[field]};
  bool adds = false;
  for (size_t next = 0; next < sums.size(); ++next) {
    for (OpOperand &use : sums[next].getUses()) {
      Operation *user = use.getOwner();
      unsigned position = use.getOperandNumber();
      if (isa<arith::AddFOp, arith::SelectOp>(user)) {
        adds |= isa<arith::AddFOp>(user);
        sums.insert(user->getResult(0));
        llvm::append_range(terms, user->getOperands().take_back(2));
      } else if (auto branch = dyn_cast<scf::IfOp>(user->getParentOp());
                 branch && isa<scf::YieldOp>(user)) {
        sums.insert(branch.getResult(position));
        for (Region &region : branch->getRegions())
          terms.push_back(getYielded(region)[position]);
      } else if (user != combiner.front().getTerminator() ||
                 position != field) {
        return {};
      }
    }
  }
  bool isClosed =
      llvm::all_of(terms, [&](Value term) { return sums.contains(term); });
  return adds && isClosed ? sums : SetVector<Value>();
}

static void extend(OpOperand &use, Type wide) {
  Emitter e(use.getOwner());
  auto extended = arith::ExtFOp::create(e, wide, use.get());
  extended->setAttr(kWidened, e.getUnitAttr());
  use.set(extended);
}

/// Gives a value a wider type, and its users the value rounded to the old one.
static void retype(Value value, Type wide) {
  Emitter e(value.getLoc(), value.getContext());
  e.setInsertionPointAfterValue(value);
  Type narrow = value.getType();
  value.setType(wide);
  if (value.use_empty())
    return;
  auto rounded = arith::TruncFOp::create(e, narrow, value);
  value.replaceAllUsesExcept(rounded, rounded);
}

/// Widens the sums of a combiner, whose terms `source` yields. Calls `finish`
/// for each.
static void widen(Region &source, Region &combiner, FloatType wide,
                  function_ref<void(unsigned field)> finish) {
  for (unsigned field : llvm::seq(combiner.getNumArguments() / 2)) {
    auto type = dyn_cast<FloatType>(combiner.getArgument(field).getType());
    if (!type || type.getWidth() >= wide.getWidth())
      continue;
    SetVector<Value> sums = findSum(combiner, field);
    if (sums.empty())
      continue;
    for (Value sum : sums)
      sum.setType(wide);
    extend(source.front().getTerminator()->getOpOperand(field), wide);
    finish(field);
  }
}

static void widen(FoldStageOp fold, FloatType wide) {
  widen(fold.getReader(), fold.getCombiner(), wide, [&](unsigned field) {
    if (!fold.getInit().empty())
      extend(fold.getInitMutable()[field], wide);
    retype(fold.getResult(field), wide);
  });
}

static void widen(ScanStageOp scan, FloatType wide) {
  widen(scan.getReader(), scan.getCombiner(), wide, [&](unsigned field) {
    retype(scan.getWriter().getArgument(1 + field), wide);
    retype(scan.getWriter().getArgument(1 + scan.getNumFields() + field), wide);
    if (scan.getInit().empty())
      return;
    extend(scan.getInitMutable()[field], wide);
    if (!scan.isReducing())
      retype(scan.getResult(field), wide);
  });
  if (scan.isReducing())
    widen(scan.getWriter(), scan.getReducer(), wide,
          [&](unsigned field) { retype(scan.getResult(field), wide); });
}

static void widen(SegmentsOp fold, FloatType wide) {
  widen(fold.getReader(), fold.getCombiner(), wide, [&](unsigned field) {
    retype(fold.getWriter().getArgument(2 + field), wide);
  });
}

namespace {
struct WidenSums : accel::impl::WidenSumsBase<WidenSums> {
  using Base::Base;

  void runOnOperation() override {
    Builder builder(&getContext());
    FloatType wide = toDouble ? builder.getF64Type() : builder.getF32Type();
    getOperation().walk([&](Operation *op) {
      if (auto fold = dyn_cast<FoldStageOp>(op))
        widen(fold, wide);
      else if (auto scan = dyn_cast<ScanStageOp>(op))
        widen(scan, wide);
      else if (auto segments = dyn_cast<SegmentsOp>(op))
        widen(segments, wide);
    });
  }
};
} // namespace
