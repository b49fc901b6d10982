//===- BindExtents.cpp - Specialise a planned function for its extents ----===//
//
// The extents of the arguments are followed through the host's code. Branches
// and variants that cannot run are dropped, and each index that is known
// becomes an `acc.known`. No kernel changes, and no two values become one. So
// what is left is just what the general function would have run.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Analysis/Constants.h"
#include "AccDialect/CodeGen/Passes.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::accel {
#define GEN_PASS_DEF_BINDEXTENTS
#include "AccDialect/CodeGen/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

/// The extents of an array, with null for those that are not known.
using KnownShape = SmallVector<IntegerAttr, 2>;

namespace {
/// One pass over a function. It takes a loop to keep the extents that it starts
/// with, except in the results that are known to be `changing`.
class Propagation {
public:
  explicit Propagation(DenseSet<Value> &changing) : changing(changing) {}

  void visit(Block &block);

  Constants constants;
  DenseMap<Value, KnownShape> shapes;
  bool hasGuessedWrong = false;
  /// Whether to take it that all loops change their arrays' extents.
  bool isCautious = false;

private:
  KnownShape getShape(Value array);
  void pass(ValueRange from, ValueRange to);
  void visitBranch(scf::IfOp op);
  void visitLoop(Operation *loop);

  DenseSet<Value> &changing;
};
} // namespace

KnownShape Propagation::getShape(Value array) {
  if (auto found = shapes.find(array); found != shapes.end())
    return found->second;
  Builder b(array.getContext());
  return llvm::map_to_vector<2>(getArrayType(array).getShape(), [&](int64_t n) {
    return ShapedType::isStatic(n) ? b.getIndexAttr(n) : nullptr;
  });
}

void Propagation::pass(ValueRange from, ValueRange to) {
  for (auto [source, value] : llvm::zip(from, to)) {
    if (!isArrayType(source.getType()) || changing.contains(value))
      continue;
    KnownShape shape = getShape(source);
    shapes[value] = shape;
  }
}

void Propagation::visitBranch(scf::IfOp op) {
  for (Region &region : op->getRegions())
    for (Block &block : region)
      visit(block);
  std::optional<bool> holds = constants.holds(op.getCondition());
  for (OpResult result : op.getResults()) {
    auto get = [&](bool isFirst) {
      Region &taken = op->getRegion(holds.value_or(isFirst) ? 0 : 1);
      return getYielded(taken)[result.getResultNumber()];
    };
    if (isArrayType(result.getType())) {
      if (getShape(get(true)) == getShape(get(false)))
        pass(get(true), result);
    } else if (constants.get(get(true)) == constants.get(get(false))) {
      constants.assume(result, constants.get(get(true)));
    }
  }
}

void Propagation::visitLoop(Operation *loop) {
  auto like = cast<LoopLikeOpInterface>(loop);
  Block::BlockArgListType carried = like.getRegionIterArgs();
  if (!isCautious)
    pass(like.getInits(), carried);
  if (auto repeat = dyn_cast<scf::WhileOp>(loop)) {
    visit(*repeat.getBeforeBody());
    pass(repeat.getConditionOp().getArgs(), repeat.getAfterArguments());
    pass(repeat.getConditionOp().getArgs(), repeat.getResults());
  } else {
    pass(carried, loop->getResults());
  }
  visit(loop->getRegions().back().front());

  for (auto [before, after] : llvm::zip(carried, like.getYieldedValues()))
    if (shapes.contains(before) && getShape(before) != getShape(after))
      hasGuessedWrong |= changing.insert(before).second;
}

void Propagation::visit(Block &block) {
  auto setShape = [&](Value array, ValueRange extents) {
    shapes[array] = llvm::map_to_vector<2>(
        extents, [&](Value extent) { return constants.get(extent); });
  };
  for (Operation &op : block) {
    if (auto dim = dyn_cast<tensor::DimOp>(op))
      constants.assume(dim, getShape(dim.getSource())[*dim.getConstantIndex()]);
    else if (auto alloc = dyn_cast<AllocOp>(op))
      setShape(alloc, alloc.getExtents());
    else if (auto kernel = dyn_cast<KernelOp>(op))
      pass(kernel.getDestinations(), kernel.getResults());
    else if (isa<tensor::CastOp, LibraryFftOp>(op))
      pass(op.getOperands(), op.getResults());
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      visitBranch(branch);
    else if (isa<scf::ForOp, scf::WhileOp>(op))
      visitLoop(&op);
    else if (auto guard = dyn_cast<GuardOp>(op);
             guard && constants.holds(guard.getCondition()) == true) {
      visit(guard.getBody().front());
      for (auto [value, result] :
           llvm::zip(getYielded(guard.getBody()), guard.getResults()))
        constants.assume(result, constants.get(value));
    }
  }
}

static Constants findConstants(const DenseMap<Value, KnownShape> &given,
                               func::FuncOp function) {
  constexpr int kMostGuesses = 4;
  DenseSet<Value> changing;
  for (int guesses = 0;; ++guesses) {
    Propagation propagation(changing);
    propagation.shapes = given;
    propagation.isCautious = guesses == kMostGuesses;
    propagation.visit(function.front());
    if (!propagation.hasGuessedWrong)
      return std::move(propagation.constants);
  }
}

//===----------------------------------------------------------------------===//
// Rewriting
//===----------------------------------------------------------------------===//

static SmallVector<Operation *> getHostOps(func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    ops.push_back(op);
    return isa<KernelOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return ops;
}

/// Gives null if the condition is not known.
static Region *findTakenBranch(scf::IfOp op, Constants &constants) {
  std::optional<bool> holds = constants.holds(op.getCondition());
  return holds ? &op->getRegion(*holds ? 0 : 1) : nullptr;
}

static void dropVariants(KernelOp kernel, Constants &constants) {
  bool isSettled = false;
  for (auto op : llvm::make_early_inc_range(kernel.getOps<VariantOp>())) {
    std::optional<bool> holds =
        op.getCondition() ? constants.holds(op.getCondition()) : true;
    if (isSettled || holds == false) {
      op.erase();
    } else if (holds) {
      op.getConditionMutable().clear();
      isSettled = true;
    }
  }
}

static void specialize(func::FuncOp function, Constants &constants) {
  // Ask first, as the answers go by values that are about to be replaced.
  SmallVector<std::pair<Value, int64_t>> indices;
  DenseMap<Operation *, Region *> taken;
  DenseSet<Operation *> met;
  for (Operation *op : getHostOps(function)) {
    if (auto kernel = dyn_cast<KernelOp>(op))
      dropVariants(kernel, constants);
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      taken[op] = findTakenBranch(branch, constants);
    else if (auto check = dyn_cast<AssertOp>(op);
             check && constants.holds(check.getCondition()) == true)
      met.insert(op);
    for (Value result : op->getResults())
      if (result.getType().isIndex() && !op->hasTrait<OpTrait::ConstantLike>())
        if (IntegerAttr constant = constants.get(result))
          indices.emplace_back(result, constant.getInt());
  }

  for (auto [index, constant] : indices) {
    Emitter e(index.getDefiningOp());
    index.replaceAllUsesWith(KnownOp::create(e, constant));
  }
  // Inner ops and users come first.
  IRRewriter rewriter(function.getContext());
  SmallVector<Operation *> ops = getHostOps(function);
  for (Operation *op : llvm::reverse(ops)) {
    Region *branch = taken.lookup(op);
    if (branch && !branch->empty()) {
      Operation *yield = branch->front().getTerminator();
      rewriter.inlineBlockBefore(&branch->front(), op);
      op->replaceAllUsesWith(yield->getOperands());
      yield->erase();
    }
    bool isScalar =
        !isa<KernelOp>(op) && llvm::all_of(op->getResultTypes(), isElementType);
    if (branch || met.contains(op) || (isScalar && isOpTriviallyDead(op)))
      op->erase();
  }
}

namespace {
struct BindExtents : accel::impl::BindExtentsBase<BindExtents> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    std::string name = AccDialect::getExtentsAttrName();
    Builder b(&getContext());
    DenseMap<Value, KnownShape> given;
    for (BlockArgument argument : function.getBody().getArguments())
      if (auto extents = function.getArgAttrOfType<DenseI64ArrayAttr>(
              argument.getArgNumber(), name))
        for (int64_t extent : extents.asArrayRef())
          given[argument].push_back(extent < 0 ? nullptr
                                               : b.getIndexAttr(extent));
    if (given.empty())
      return;
    Constants constants = findConstants(given, function);
    specialize(function, constants);
  }
};
} // namespace
