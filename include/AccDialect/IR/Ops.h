//===- Ops.h - The acc dialect ----------------------------------*- C++ -*-===//

#ifndef ACCDIALECT_IR_OPS_H
#define ACCDIALECT_IR_OPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

namespace mlir::accel {

inline constexpr int64_t kMaxRank = 8;
/// The limits of a kernel with `acc.shift`, and the furthest that one reaches.
inline constexpr size_t kMaxShiftedRank = 3;
inline constexpr int64_t kMaxShiftedExtent = int64_t{1} << 30;
inline constexpr int64_t kMaxShift = 8;
/// Bounds each extent, and the product of an array's non-zero extents, so that
/// no arithmetic on offsets overflows.
inline constexpr int64_t kMaxElements = int64_t{1} << 48;
/// In a bracketed list: the keyword `all`. A value is `ShapedType::kDynamic`.
inline constexpr int64_t kAll = ShapedType::kDynamic + 1;

bool isElementType(Type type);
bool isArrayType(Type type);
inline RankedTensorType getArrayType(Value array) {
  return cast<RankedTensorType>(array.getType());
}
SmallVector<Type> getElementTypes(TypeRange arrays);

/// What a single-block region yields.
inline OperandRange getYielded(Region &region) {
  return region.front().getTerminator()->getOperands();
}

/// The innermost op around `op` that runs it for each element, or null if `op`
/// runs on the host.
Operation *getEnclosingArrayOp(Operation *op);

/// Whether `op` is or holds an op of one of these kinds.
template <typename... Ops>
bool holds(Operation *op) {
  WalkResult result = op->walk([](Operation *each) {
    return isa<Ops...>(each) ? WalkResult::interrupt() : WalkResult::advance();
  });
  return result.wasInterrupted();
}
/// The same for an op of one kind that passes a test.
template <typename Op = Operation *>
bool holds(Operation *op, std::predicate<Op> auto test) {
  WalkResult result = op->walk([&](Op each) {
    return test(each) ? WalkResult::interrupt() : WalkResult::advance();
  });
  return result.wasInterrupted();
}

/// What lies outside one array of a stencil.
struct Boundary {
  enum class Mode : uint8_t { Clamp, Mirror, Wrap, Constant, Function };

  /// One mode for all axes, or one of the first three for each.
  SmallVector<Mode> modes;
  FlatSymbolRefAttr function;
  /// The constant, or the function's captures.
  ValueRange operands;

  Mode getMode(unsigned axis) const {
    return modes[modes.size() == 1 ? 0 : axis];
  }
};

/// A loop `total = combiner(total, element)`.
struct CombiningLoop {
  Region &combiner;
  ValueRange arrays;
  /// The first total, if any: scalars, or arrays with one in each element.
  ValueRange init;
  /// Whether the combiner takes the total last.
  bool isFlipped = false;
  /// Whether threads would also change the order of the elements.
  bool isUnordered = false;
  /// If not null, what makes an element of the loop from one of each array.
  Region *elementFunction = nullptr;
};

class Delayer;

/// An op that users and front ends write. The compiler makes the others.
template <typename Op>
struct UserFacing : OpTrait::TraitBase<Op, UserFacing> {};

/// Whether `op` works on whole arrays: it has the trait below, or is one of the
/// ops of `tensor` that a program may hold.
bool isCollective(Operation *op);
LogicalResult verifyCollective(Operation *op);

/// An op on whole arrays.
template <typename Op>
struct Collective : OpTrait::TraitBase<Op, Collective> {
  static LogicalResult verifyTrait(Operation *op) {
    return verifyCollective(op);
  }
};

} // namespace mlir::accel

#include "AccDialect/IR/Array/Interfaces.h.inc"
#include "AccDialect/IR/Dialect.h.inc"
#include "AccDialect/IR/Enums.h.inc"
#include "AccDialect/IR/Kernel/Interfaces.h.inc"

#define GET_TYPEDEF_CLASSES
#include "AccDialect/IR/Types.h.inc"

#define GET_OP_CLASSES
#include "AccDialect/IR/Ops.h.inc"

namespace mlir::accel {

inline bool isStage(Operation *op) { return isa<StageOpInterface>(op); }
inline Value getStageLength(Operation *stage) {
  return cast<StageOpInterface>(stage).getLength();
}
/// The function of the position, of a stage or an op on whole rows.
inline Region &getReader(Operation *op) {
  auto stage = dyn_cast<StageOpInterface>(op);
  return stage ? stage.getReader() : cast<RowOpInterface>(op).getReader();
}
inline Region &getCombiner(Operation *op) {
  return cast<ReducingOpInterface>(op).getCombiner();
}
/// Whether a region of such an op is a function of two tuples.
inline bool isCombiner(Region *region) {
  auto owner = dyn_cast<ReducingOpInterface>(region->getParentOp());
  return owner && owner.isOperator(region);
}

/// The write that is the only use of a kernel's handle, if there is such a one.
inline WriteOp getOnlyWrite(Value out) {
  return out.hasOneUse() ? dyn_cast<WriteOp>(*out.user_begin()) : nullptr;
}

/// The axis that a fold, a scan or a sort runs along.
template <typename Op>
unsigned getCombinedAxis(Op op) {
  return op.getAxis().value_or(getArrayType(op.getArrays()[0]).getRank() - 1);
}

/// On a segmented op, says that its descriptor is unsigned. ODS cannot name an
/// attribute after a C++ keyword.
inline constexpr StringLiteral kUnsignedSegments = "unsigned";
/// On an op with a combiner, promises that it can be regrouped.
inline constexpr StringLiteral kAssociative = "associative";
/// On such an op, has it apply the combiner to one element after another. The
/// loop that does so has the mark too.
inline constexpr StringLiteral kInOrder = "in_order";
/// On an `acc.generate`, says that no element is read before it is overwritten.
inline constexpr StringLiteral kBlank = "acc.blank";
/// On the `arith.extf` of a term, says that its sum need not be that precise.
inline constexpr StringLiteral kWidened = "widened";

} // namespace mlir::accel

#endif // ACCDIALECT_IR_OPS_H
