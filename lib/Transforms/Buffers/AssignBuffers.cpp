//===- AssignBuffers.cpp - Reference counts, and reuse of dead arrays -----===//
//
// Each block owns one reference to each array that it defines or receives. An
// op either borrows an array or consumes a reference to it. The last use moves
// the block's reference if it can, and any other consumer gets a new one. So an
// array dies right after its last use, a loop passes handles, and a kernel that
// holds the only reference to its destination writes it in place.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Transforms/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"

namespace mlir::accel {
#define GEN_PASS_DEF_ASSIGNBUFFERS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Allocations
//===----------------------------------------------------------------------===//

/// Equal allocations have been merged. Gives each destination its own, as late
/// as possible.
static void separate(AllocOp op) {
  for (OpOperand &use : llvm::make_early_inc_range(op->getUses()))
    if (!use.getOwner()->getParentOfType<KernelOp>())
      use.set(OpBuilder(use.getOwner()).clone(*op)->getResult(0));
  if (op->use_empty())
    op.erase();
}

/// The last op of `block` that uses `array` or holds an op that does.
static Operation *findLastUser(Value array, Block *block) {
  Operation *last = nullptr;
  for (Operation *user : array.getUsers())
    if (Operation *op = block->findAncestorOpInBlock(*user))
      if (!last || last->isBeforeInBlock(op))
        last = op;
  return last;
}

/// Finds a dead array that the kernel reads only where it is about to write.
static Value findDonor(KernelOp kernel, Value out, DenseSet<Value> &taken) {
  Block &body = kernel.getBody().front();
  WriteOp write = getOnlyWrite(out);
  if (!write || write->getBlock() != &body)
    return {};
  int64_t size = getStorageSize(write.getValue().getType());

  for (auto read : body.getOps<ReadOp>()) {
    Value array = read.getArray();
    auto isHarmless = [&](Operation *user) {
      if (!kernel->isAncestor(user))
        return true;
      auto other = dyn_cast<ReadOp>(user);
      return other && other->getBlock() == &body &&
             other->isBeforeInBlock(write) &&
             areEquivalent(other.getOffset(), write.getOffset());
    };
    // The caller's arrays are never dead.
    bool isInput = isa<BlockArgument>(array) &&
                   isa<func::FuncOp>(array.getParentBlock()->getParentOp());
    if (!isInput && array.getParentBlock() == kernel->getBlock() &&
        getStorageSize(read.getType()) == size &&
        findLastUser(array, kernel->getBlock()) == kernel &&
        llvm::all_of(array.getUsers(), isHarmless) &&
        taken.insert(array).second)
      return array;
  }
  return {};
}

static Value findHeir(OpOperand &use);

/// Whether a turn of a loop only updates an array that it carries.
static bool isUpdatedInPlace(scf::ForOp loop, BlockArgument carried) {
  Value last = loop.getTiedLoopYieldedValue(carried)->get();
  SetVector<Value> heirs;
  heirs.insert(carried);
  for (size_t next = 0; next < heirs.size() && !heirs.contains(last); ++next)
    for (OpOperand &use : heirs[next].getUses())
      if (Value heir = findHeir(use))
        heirs.insert(heir);
  return heirs.contains(last);
}

/// The array that takes over an operand's memory, if one can.
static Value findHeir(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto kernel = dyn_cast<KernelOp>(user))
    return kernel.getResult(use.getOperandNumber() -
                            kernel.getExtents().size());
  if (auto loop = dyn_cast<scf::ForOp>(user))
    return isUpdatedInPlace(loop, loop.getTiedLoopRegionIterArg(&use))
               ? loop.getTiedLoopResult(&use)
               : Value();
  if (isa<scf::YieldOp>(user) && isa<scf::IfOp>(user->getParentOp()))
    return user->getParentOp()->getResult(use.getOperandNumber());
  return isa<tensor::CastOp>(user) ? user->getResult(0) : Value();
}

/// Where the function returns each array, as it is or after updates.
static DenseMap<Value, uint32_t> findReturnPositions(func::FuncOp function) {
  DenseMap<Value, uint32_t> positions;
  function.walk<WalkOrder::PreOrder, ReverseIterator>([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (isa<func::ReturnOp>(op))
        positions.try_emplace(use.get(), use.getOperandNumber());
      else if (Value heir =
                   isArrayType(use.get().getType()) ? findHeir(use) : Value();
               positions.contains(heir))
        positions.try_emplace(use.get(), positions.lookup(heir));
    return isa<KernelOp>(op) ? WalkResult::skip() : WalkResult::advance();
  });
  return positions;
}

static void addDonors(KernelOp kernel) {
  // Several threads run the body of a kernel with stages or shifts.
  bool isRepeated = llvm::any_of(kernel.getBody().getOps(), [](Operation &op) {
    return isStage(&op) || isa<ShiftOp, RowOpInterface>(op);
  });
  DenseSet<Value> donors;
  for (auto [destination, out] :
       llvm::zip(kernel.getDestinations(), kernel.getOuts())) {
    auto alloc = destination.getDefiningOp<AllocOp>();
    if (!alloc)
      continue;
    if (Value donor = isRepeated ? Value() : findDonor(kernel, out, donors))
      alloc.getDonorMutable().assign(donor);
  }
}

//===----------------------------------------------------------------------===//
// References
//===----------------------------------------------------------------------===//

static bool consumes(Operation *op) {
  return op->hasTrait<OpTrait::IsTerminator>() ||
         isa<KernelOp, TruncateOp, tensor::CastOp, scf::ForOp, scf::WhileOp>(
             op);
}

namespace {
class Ownership {
public:
  explicit Ownership(func::FuncOp function) {
    SmallVector<Value> arrays;
    auto collect = [&](ValueRange values) {
      llvm::copy_if(values, std::back_inserter(arrays),
                    [](Value value) { return isArrayType(value.getType()); });
    };
    function.walk([&](Block *block) { collect(block->getArguments()); });
    function.walk([&](Operation *op) { collect(op->getResults()); });

    // Plan first: each insertion would cost the block its order of ops.
    for (Value array : arrays) {
      dispose(array, array.getParentBlock());
      for (OpOperand &use : array.getUses())
        if (consumes(use.getOwner()) && !moved.contains(&use))
          retained.push_back(&use);
    }
  }

  void emit(MLIRContext *context) {
    OpBuilder builder(context);
    for (auto [array, block, after] : released) {
      if (after)
        builder.setInsertionPointAfter(after);
      else
        builder.setInsertionPointToStart(block);
      ReleaseOp::create(builder, array.getLoc(), array);
    }
    for (OpOperand *use : retained) {
      builder.setInsertionPoint(use->getOwner());
      RetainOp::create(builder, use->getOwner()->getLoc(), use->get());
    }
  }

private:
  /// Plans how `block` gives up its reference to `array`.
  void dispose(Value array, Block *block) {
    Operation *last = findLastUser(array, block);
    if (!last) {
      Operation *definition =
          array.getParentBlock() == block ? array.getDefiningOp() : nullptr;
      released.push_back({array, block, definition});
      return;
    }
    if (auto branch = dyn_cast<scf::IfOp>(last); branch && branch.elseBlock()) {
      dispose(array, branch.thenBlock());
      dispose(array, branch.elseBlock());
      return;
    }
    bool isBorrowed = llvm::any_of(array.getUsers(), [&](Operation *user) {
      return last->isProperAncestor(user);
    });
    if (!consumes(last) || isBorrowed) {
      released.push_back({array, block, last});
      return;
    }
    moved.insert(llvm::find_if(last->getOpOperands(), [&](OpOperand &use) {
      return use.get() == array;
    }));
  }

  struct Release {
    Value array;
    Block *block;
    Operation *after;
  };
  SmallVector<Release> released;
  SmallVector<OpOperand *> retained;
  DenseSet<OpOperand *> moved;
};

struct AssignBuffers : accel::impl::AssignBuffersBase<AssignBuffers> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    SmallVector<AllocOp> allocations;
    function.walk([&](AllocOp op) { allocations.push_back(op); });
    llvm::for_each(allocations, separate);

    // As a branch, a choice between arrays follows the rules above.
    function.walk([](arith::SelectOp op) {
      if (!isArrayType(op.getType()))
        return;
      Emitter e(op);
      op->replaceAllUsesWith(e.choose(
          op.getCondition(), [&] { return Values{op.getTrueValue()}; },
          op.getFalseValue()));
      op.erase();
    });

    function.walk(addDonors);
    for (auto [array, position] : findReturnPositions(function))
      if (auto alloc = array.getDefiningOp<AllocOp>())
        alloc.setReturned(position);
      else if (auto fft = array.getDefiningOp<LibraryFftOp>())
        fft.setReturned(position);
    Ownership(function).emit(&getContext());
  }
};
} // namespace
