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
        return isStage(&op) || isa<SegmentsOp>(op);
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

LogicalResult SegmentsOp::verify() {
  auto isRival = [&](Operation &op) {
    return isStage(&op) || (isa<SegmentsOp>(op) && &op != *this);
  };
  if (llvm::any_of(*(*this)->getBlock(), isRival) ||
      llvm::any_of(getOperands(), [&](Value operand) {
        return operand.getParentBlock() == (*this)->getBlock();
      }))
    return emitOpError("expects operands from outside its kernel, and no "
                       "stage beside it");
  TypeRange fields = ValueRange(getCombiner().getArguments())
                         .take_front(getCombiner().getNumArguments() / 2);
  Type index = getLength().getType();
  SmallVector<Type> written{index, IntegerType::get(getContext(), 1)};
  llvm::append_range(written, fields);
  return failure(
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
  return failure(failed(verifyOnHost(*this)) || failed(verifyCheck(*this)));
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
