//===- HoistScalars.cpp - Keep numbers off the device ---------------------===//
//
// An array of no axes that is made from the host's scalars alone, such as the
// time in a simulation, needs no kernel. The host computes it, and a loop
// carries it as a scalar. What is left of the array only yields that.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::accel {
#define GEN_PASS_DEF_HOISTSCALARS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// Whether the host could compute a delayed array, if it had the `known` ones.
static bool suitsHost(DelayOp op, const DenseSet<Value> &known) {
  return op.getExtents().empty() &&
         llvm::all_of(op.getOps(), [&](Operation &each) {
           auto read = dyn_cast<ReadOp>(each);
           return read ? known.contains(read.getArray())
                       : isSafeToSpeculate(&each);
         });
}

namespace {
class Hoister {
public:
  void visit(Block &block);

private:
  void wrap(ArrayEmitter &e, Value value);
  void bind(Value array, Value scalar);
  void hoist(DelayOp op);
  SmallVector<BlockArgument> findScalarCarries(scf::ForOp loop) const;
  void visitLoop(scf::ForOp loop);

  DenseMap<Value, Value> scalars;
  DenseSet<Value> known;
};
} // namespace

/// Gives the array's readers the scalar itself.
void Hoister::bind(Value array, Value scalar) {
  scalars[array] = scalar;
  known.insert(array);
  for (Operation *user : llvm::make_early_inc_range(array.getUsers()))
    if (isa<ReadOp>(user)) {
      user->replaceAllUsesWith(ValueRange(scalar));
      user->erase();
    }
}

/// Makes a scalar of what was an array, whose users get a delayed one.
void Hoister::wrap(ArrayEmitter &e, Value value) {
  Type type = value.getType();
  Value array = e.delay(type, {}, [&](ValueRange) { return Values{value}; })[0];
  value.replaceAllUsesExcept(
      array, &array.getDefiningOp()->getRegion(0).front().back());
  value.setType(cast<ShapedType>(type).getElementType());
  bind(array, value);
}

void Hoister::hoist(DelayOp op) {
  for (Operation &each :
       llvm::make_early_inc_range(op.getBody().front().without_terminator()))
    each.moveBefore(op);
  for (auto [array, scalar] :
       llvm::zip(op.getResults(), getYielded(op.getBody())))
    bind(array, scalar);
}

/// Takes all that start as scalars to stay so, until that is consistent.
SmallVector<BlockArgument> Hoister::findScalarCarries(scf::ForOp loop) const {
  SmallVector<BlockArgument> carries;
  for (auto [carry, init] :
       llvm::zip(loop.getRegionIterArgs(), loop.getInitArgs()))
    if (known.contains(init))
      carries.push_back(carry);
  for (size_t count = 0; count != carries.size();) {
    count = carries.size();
    DenseSet<Value> assumed = known;
    assumed.insert_range(carries);
    for (auto delay : loop.getOps<DelayOp>())
      if (suitsHost(delay, assumed))
        assumed.insert_range(delay.getResults());
    llvm::erase_if(carries, [&](BlockArgument carry) {
      return !assumed.contains(loop.getTiedLoopYieldedValue(carry)->get());
    });
  }
  return carries;
}

void Hoister::visitLoop(scf::ForOp loop) {
  SmallVector<BlockArgument> carries = findScalarCarries(loop);
  ArrayEmitter e(loop);
  e.setLoc(NameLoc::get(e.getStringAttr("scalar"), loop.getLoc()));
  for (BlockArgument carry : carries) {
    OpOperand *init = loop.getTiedLoopInit(carry);
    init->set(scalars.at(init->get()));
    e.setInsertionPointToStart(loop.getBody());
    wrap(e, carry);
    e.setInsertionPointAfter(loop);
    wrap(e, loop.getTiedLoopResult(carry));
  }
  visit(*loop.getBody());
  for (BlockArgument carry : carries) {
    OpOperand *next = loop.getTiedLoopYieldedValue(carry);
    next->set(scalars.at(next->get()));
  }
}

void Hoister::visit(Block &block) {
  for (Operation &op : block) {
    if (auto delay = dyn_cast<DelayOp>(op); delay && suitsHost(delay, known))
      hoist(delay);
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      visitLoop(loop);
    else if (isa<scf::IfOp, scf::WhileOp>(op))
      for (Region &region : op.getRegions())
        llvm::for_each(region, [&](Block &nested) { visit(nested); });
  }
}

namespace {
struct HoistScalars : accel::impl::HoistScalarsBase<HoistScalars> {
  void runOnOperation() override {
    for (Block &block : getOperation().getBody())
      Hoister().visit(block);
  }
};
} // namespace
