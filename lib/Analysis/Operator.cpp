//===- Operator.cpp - What is known of a scalar function ------------------===//

#include "AccDialect/Analysis/Operator.h"

#include "AccDialect/IR/Emitter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

#include <map>

using namespace mlir;
using namespace mlir::accel;

static bool isDivision(Operation *op) {
  return isa<arith::DivSIOp, arith::DivUIOp, arith::RemSIOp, arith::RemUIOp>(
      op);
}

bool accel::isSafeToSpeculate(Operation *op) {
  // Upstream holds remainders and counted loops to be safe on any operands.
  if (isDivision(op))
    return getConstantIntValue(op->getOperand(1)).value_or(0) > 0;
  if (isa<scf::IfOp>(op))
    return llvm::all_of(op->getRegions(), [](Region &branch) {
      return isSafeToSpeculate(branch);
    });
  return op->getNumRegions() == 0 && isPure(op);
}

bool accel::isSafeToSpeculate(Region &function) {
  return llvm::all_of(function.getOps(),
                      [](Operation &op) { return isSafeToSpeculate(&op); });
}

//===----------------------------------------------------------------------===//
// Combiners
//===----------------------------------------------------------------------===//

namespace {
/// Numbers expressions so that equal ones, up to the order of commutative ops'
/// operands, have equal numbers.
class ExpressionNumbers {
public:
  SmallVector<uintptr_t> evaluate(Block &block, unsigned rotation) {
    DenseMap<Value, uintptr_t> numbers;
    for (BlockArgument argument : block.getArguments())
      numbers[argument] = number(
          {(argument.getArgNumber() + rotation) % block.getNumArguments()});
    auto numberAll = [&](ValueRange values) {
      return llvm::map_to_vector(values, [&](Value value) {
        return numbers.lookup_or(value, address(value));
      });
    };
    for (Operation &op : block.without_terminator()) {
      SmallVector<uintptr_t> key = numberAll(op.getOperands());
      if (op.hasTrait<OpTrait::IsCommutative>())
        llvm::sort(key);
      key.append({address(op.getName()), address(op.getAttrDictionary())});
      for (Value result : op.getResults()) {
        key.push_back(address(result.getType()));
        numbers[result] = number(key);
      }
    }
    return numberAll(block.getTerminator()->getOperands());
  }

private:
  static uintptr_t address(auto handle) {
    return reinterpret_cast<uintptr_t>(handle.getAsOpaquePointer());
  }
  /// Odd, so that it is no address.
  uintptr_t number(const SmallVector<uintptr_t> &key) {
    return table.try_emplace(key, 2 * table.size() + 1).first->second;
  }

  std::map<SmallVector<uintptr_t>, uintptr_t> table;
};
} // namespace

bool accel::isCommutative(Region &combiner) {
  Block &block = combiner.front();
  if (llvm::any_of(block, [](Operation &op) { return op.getNumRegions(); }))
    return false;
  ExpressionNumbers numbers;
  SmallVector<uintptr_t> straight = numbers.evaluate(block, 0);
  return straight == numbers.evaluate(block, block.getNumArguments() / 2);
}

//===----------------------------------------------------------------------===//
// Costs
//===----------------------------------------------------------------------===//

constexpr int64_t kDivisionWork = 12;
constexpr int64_t kFunctionWork = 20;
constexpr int64_t kAssumedTripCount = 32;
constexpr int64_t kMaxWork = int64_t{1} << 30;

int64_t accel::estimateWork(Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>() ||
      op->hasTrait<OpTrait::IsTerminator>() ||
      isa<LinearizeOp, DelinearizeOp>(op))
    return 0;
  if (isa<ReadOp, NeighbourOp, ShiftOp>(op))
    return kAccessWork;
  if (isDivision(op) || isa<arith::DivFOp, math::SqrtOp, math::RsqrtOp>(op))
    return kDivisionWork;
  if (isa<math::AbsFOp, math::AbsIOp, math::FmaOp, math::FloorOp, math::CeilOp,
          math::CopySignOp, math::IsNaNOp>(op))
    return 1;
  if (isa<func::CallOp, arith::RemFOp>(op) ||
      isa<math::MathDialect>(op->getDialect()))
    return kFunctionWork;

  int64_t work = 1;
  for (Region &region : op->getRegions())
    work += estimateWork(region);
  if (isStage(op) || isa<LoopLikeOpInterface>(op))
    work *= kAssumedTripCount;
  return std::min(work, kMaxWork);
}

int64_t accel::estimateWork(Region &function) {
  int64_t work = 0;
  for (Operation &op : function.getOps())
    work += estimateWork(&op);
  return work;
}

int64_t accel::getStorageSize(Type element) {
  return llvm::divideCeil(getBitWidth(element), 8);
}

int64_t accel::getStorageSize(TypeRange fields) {
  int64_t size = 0;
  for (Type field : fields)
    size += getStorageSize(field);
  return size;
}
