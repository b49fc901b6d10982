//===- BFloat.cpp - bf16 as integers --------------------------------------===//
//
// LLVM rounds to bf16 by a call, and cannot vectorise the type. But a bf16 is
// the upper half of an f32. So a task holds it as an i16, and computes in f32.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::accel;

static bool isBFloat(Type type) { return type.isBF16(); }

static Value extend(Emitter &e, Value x) {
  return e.fromBits(e.toBits(x).toI32() << 16, e.getF32Type());
}

/// An f32 that rounds as an f64 does: its last bit is set unless it is exact.
static Value roundToOdd(Emitter &e, Value x) {
  Value single = arith::TruncFOp::create(e, e.getF32Type(), x);
  Value rounded =
      math::AbsFOp::create(e, arith::ExtFOp::create(e, x.getType(), single));
  auto compare = [&](arith::CmpFPredicate predicate) {
    return e(arith::CmpFOp::create(e, predicate, rounded,
                                   math::AbsFOp::create(e, x)))
        .toI32();
  };
  Int bits = e.toBits(single) - compare(arith::CmpFPredicate::OGT);
  return e.fromBits(bits | compare(arith::CmpFPredicate::ONE), e.getF32Type());
}

/// To the nearest, and on a tie to even. A NaN becomes a quiet one.
static Value round(Emitter &e, Value x) {
  constexpr int64_t kBelowHalf = 0x7FFF, kQuiet = 0x400000;
  if (x.getType().isF64())
    x = roundToOdd(e, x);
  Int bits = e.toBits(x);
  Int isNan = e(arith::CmpFOp::create(e, arith::CmpFPredicate::UNO, x, x));
  Int nearest = bits + kBelowHalf + ((bits >> 16) & 1);
  return e.fromBits(isNan.select(bits | kQuiet, nearest) >> 16,
                    e.getBF16Type());
}

/// Leaves an op of arithmetic no operand or result of the type.
static void computeInSingles(Operation *op) {
  Emitter e(op);
  for (OpOperand &operand : op->getOpOperands())
    if (isBFloat(operand.get().getType()))
      operand.set(extend(e, operand.get()));
  Value result = op->getResult(0);
  if (isa<arith::ExtFOp, arith::TruncFOp>(op) &&
      (isBFloat(result.getType()) || result.getType().isF32())) {
    Value x = op->getOperand(0);
    result.replaceAllUsesWith(isBFloat(result.getType()) ? round(e, x) : x);
    return op->erase();
  }
  if (!isBFloat(result.getType()))
    return;
  Operation *wide = e.clone(*op);
  wide->getResult(0).setType(e.getF32Type());
  result.replaceAllUsesWith(round(e, wide->getResult(0)));
  op->erase();
}

void accel::holdBFloatsAsIntegers(Operation *task) {
  // A foreign function takes the type as it is.
  if (holds<func::CallOp>(task, [](func::CallOp call) {
        return llvm::any_of(call.getOperandTypes(), isBFloat) ||
               llvm::any_of(call.getResultTypes(), isBFloat);
      }))
    return;
  task->walk([](Operation *op) {
    if (isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) &&
        !isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(op) &&
        (llvm::any_of(op->getOperandTypes(), isBFloat) ||
         llvm::any_of(op->getResultTypes(), isBFloat)))
      computeInSingles(op);
  });

  Type bits = IntegerType::get(task->getContext(), 16);
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](BFloat16Type) { return bits; });
  replacer.addReplacement([&](FloatAttr number) -> Attribute {
    if (!isBFloat(number.getType()))
      return number;
    return IntegerAttr::get(bits, number.getValue().bitcastToAPInt());
  });
  replacer.recursivelyReplaceElementsIn(task, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}
