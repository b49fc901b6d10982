//===- KernelOps.cpp - Verifiers of delayed arrays and kernels ------------===//

#include "IR/Verification.h"

using namespace mlir;
using namespace mlir::accel;

static LogicalResult verifyOnHost(Operation *op) {
  if (getEnclosingArrayOp(op))
    return op->emitOpError("cannot stand in a scalar function");
  return success();
}

static LogicalResult verifyInKernel(Operation *op) {
  if (!isa_and_present<DelayOp, KernelOp>(getEnclosingArrayOp(op)))
    return op->emitOpError("must stand in a kernel or a delayed array");
  return success();
}

static SmallVector<Type> getOutTypes(Operation *op, TypeRange values) {
  return llvm::map_to_vector(getElementTypes(values), [&](Type type) -> Type {
    return OutType::get(op->getContext(), type);
  });
}

LogicalResult DelayOp::verify() {
  SmallVector<Type> fields = getElementTypes(getResultTypes());
  Shape shape(getExtents().size(), ShapedType::kDynamic);
  if (failed(verifyOnHost(*this)) ||
      failed(verifyResults(*this, getResultTypes(), shape, fields)))
    return failure();
  return verifyFunction(*this, getBody(), "body", getExtents().getTypes(),
                        fields);
}

bool KernelOp::hasShifts() { return !getBody().getOps<ShiftOp>().empty(); }

LogicalResult KernelOp::verify() {
  if (!llvm::equal(getDestinations().getTypes(), getResultTypes()))
    return emitOpError("expects a result of the type of each destination");
  if (failed(verifyOnHost(*this)))
    return failure();
  if (hasShifts() && llvm::any_of(getBody().getOps(), [](Operation &op) {
        return isStage(&op) || isa<RowOpInterface>(op);
      }))
    return emitOpError("cannot have both shifts and stages");
  SmallVector<Type> arguments(getExtents().getTypes());
  llvm::append_range(arguments, getOutTypes(*this, getResultTypes()));
  return verifyFunction(*this, getBody(), "body", arguments, {});
}

LogicalResult MapStageOp::verify() {
  if (failed(verifyInKernel(*this)))
    return failure();
  return verifyFunction(*this, getBody(), "body", getLength().getType(), {});
}

LogicalResult LoopStageOp::verify() {
  if (failed(verifyInKernel(*this)))
    return failure();
  return verifyFunction(*this, getBody(), "body", getLength().getType(), {});
}

LogicalResult FoldStageOp::verify() {
  TypeRange fields = getResultTypes();
  if (!getInit().empty() && !llvm::equal(getInit().getTypes(), fields))
    return emitOpError("expects an init of type (") << fields << ")";
  if (failed(verifyInKernel(*this)) ||
      failed(verifyCombiner(*this, getCombiner(), fields)))
    return failure();
  return verifyFunction(*this, getReader(), "reader", getLength().getType(),
                        fields);
}

LogicalResult ScanStageOp::verify() {
  TypeRange fields =
      ValueRange(getCombiner().getArguments()).take_front(getNumFields());
  if (!getInit().empty() && !llvm::equal(getInit().getTypes(), fields))
    return emitOpError("expects an init of type (") << fields << ")";
  TypeRange reduced = isReducing() ? TypeRange(getResultTypes()) : TypeRange();
  if (!isReducing() && !llvm::equal(getInit().getTypes(), getResultTypes()))
    return emitOpError("expects a result for each init");
  if (isReducing() && failed(verifyCombiner(*this, getReducer(), reduced)))
    return failure();
  if (failed(verifyInKernel(*this)) ||
      failed(verifyCombiner(*this, getCombiner(), fields)))
    return failure();

  SmallVector<Type> read(fields);
  SmallVector<Type> written{getLength().getType()};
  llvm::append_range(written, getCombiner().getArgumentTypes());
  for (Value passed :
       getWriter().getArguments().drop_while([&](BlockArgument each) {
         return each.getArgNumber() <= 2 * fields.size();
       })) {
    read.push_back(passed.getType());
    written.push_back(passed.getType());
  }
  if (failed(verifyFunction(*this, getReader(), "reader", getLength().getType(),
                            read)))
    return failure();
  return verifyFunction(*this, getWriter(), "writer", written, reduced);
}

static LogicalResult verifyAlone(Operation *op) {
  auto isRival = [&](Operation &other) {
    return isStage(&other) || (isa<RowOpInterface>(other) && &other != op);
  };
  if (llvm::any_of(*op->getBlock(), isRival) ||
      llvm::any_of(op->getOperands(), [&](Value operand) {
        return operand.getParentBlock() == op->getBlock();
      }))
    return op->emitOpError("expects operands from outside its kernel, and no "
                           "stage beside it");
  return success();
}

LogicalResult SortStageOp::verify() {
  TypeRange fields = getKey().getArgumentTypes();
  Type index = getLength().getType();
  SmallVector<Type> written{index};
  llvm::append_range(written, fields);
  if (failed(verifyAlone(*this)) ||
      failed(verifyFunction(*this, getReader(), "reader", index, fields)) ||
      failed(verifyFunction(*this, getWriter(), "writer", written, {})))
    return failure();
  Block &key = getKey().front();
  auto yield = key.empty() ? nullptr : dyn_cast<YieldOp>(key.back());
  if (!yield || yield.getValues().empty() ||
      !llvm::all_of(yield.getOperandTypes(), [](Type type) {
        return isElementType(type) && type.isInteger() && !type.isInteger(1);
      }))
    return emitOpError("expects a key of integers that have 8 to 64 bits");
  if (holds((*this)->getParentOp(), [&](Operation *op) {
        return isa<WriteOp, UpdateOp>(op) &&
               !getWriter().findAncestorOpInRegion(*op);
      }))
    return emitOpError("expects its kernel to write only in its writer");
  return success();
}

LogicalResult SegmentsOp::verify() {
  TypeRange fields = ValueRange(getCombiner().getArguments())
                         .take_front(getCombiner().getNumArguments() / 2);
  Type index = getLength().getType();
  SmallVector<Type> written{index, IntegerType::get(getContext(), 1)};
  llvm::append_range(written, fields);
  return failure(
      failed(verifyAlone(*this)) ||
      failed(verifyCombiner(*this, getCombiner(), fields)) ||
      failed(verifyFunction(*this, getReader(), "reader", index, fields)) ||
      failed(verifyFunction(*this, getWriter(), "writer", written, {})) ||
      failed(verifyFunction(*this, getBoundary(), "boundary", index, index)));
}

LogicalResult ShiftOp::verify() {
  size_t rank = (*this)->getParentOfType<KernelOp>().getExtents().size();
  if (rank > kMaxShiftedRank || getAxis() >= rank)
    return emitOpError("expects an axis of a kernel that has at most ")
           << kMaxShiftedRank;
  return success();
}

LogicalResult DelinearizeOp::verify() {
  if (getIndices().size() != getExtents().size())
    return emitOpError("expects a result for each extent");
  return success();
}

LogicalResult UpdateOp::verify() {
  TypeRange fields = getValues().getTypes();
  if (fields.empty() ||
      !llvm::equal(getOuts().getTypes(), getOutTypes(*this, fields)))
    return emitOpError("expects a destination of the type of each value");
  return getCombiner().empty() ? success()
                               : verifyCombiner(*this, getCombiner(), fields);
}

template <typename Op>
static LogicalResult verifyCheck(Op op) {
  if (op.getValues().size() > 2)
    return op.emitOpError("can report at most 2 values");
  return success();
}

LogicalResult AssertOp::verify() {
  if (isa_and_present<DelayOp, KernelOp>(getEnclosingArrayOp(*this)))
    return emitOpError("cannot stand in a kernel or a delayed array");
  return verifyCheck(*this);
}

LogicalResult GuardOp::verify() {
  if (failed(verifyCheck(*this)))
    return failure();
  return verifyFunction(*this, getBody(), "body", {}, getResultTypes());
}

LogicalResult VariantOp::verify() {
  Operation *previous = (*this)->getPrevNode();
  if (previous && !isa<VariantOp>(previous))
    return emitOpError("must stand at the start of its kernel");
  if (getCondition() && getCondition().getParentBlock() == (*this)->getBlock())
    return emitOpError("expects a condition from outside its kernel");
  return success();
}

LogicalResult AllocOp::verify() {
  if (std::ssize(getExtents()) != getType().getRank())
    return emitOpError("expects an extent for each axis");
  return verifyOnHost(*this);
}
