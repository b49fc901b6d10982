//===- Scalars.cpp - Index arithmetic and assertions ----------------------===//

#include "Importer.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Index/IR/IndexDialect.h"
#include "mlir/Dialect/Index/IR/IndexOps.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

/// The op of `arith` with the same operands and results, for one of `index`.
static StringRef getArithName(Operation *op) {
  static const llvm::StringMap<StringRef> kNames{
      {"add", "addi"},           {"sub", "subi"},
      {"mul", "muli"},           {"divs", "divsi"},
      {"divu", "divui"},         {"rems", "remsi"},
      {"remu", "remui"},         {"maxs", "maxsi"},
      {"maxu", "maxui"},         {"mins", "minsi"},
      {"minu", "minui"},         {"shl", "shli"},
      {"shrs", "shrsi"},         {"shru", "shrui"},
      {"and", "andi"},           {"or", "ori"},
      {"xor", "xori"},           {"ceildivs", "ceildivsi"},
      {"ceildivu", "ceildivui"}, {"floordivs", "floordivsi"},
      {"casts", "index_cast"},   {"castu", "index_castui"}};
  return isa_and_present<index::IndexDialect>(op->getDialect())
             ? kNames.lookup(op->getName().stripDialect())
             : "";
}

template <typename Op>
static Values evaluate(Emitter &e, Op op) {
  AffineMap map = op.getAffineMap();
  ValueRange operands = op.getMapOperands();
  return llvm::map_to_vector(map.getResults(), [&](AffineExpr each) {
    return affine::expandAffineExpr(e, e.getLoc(), each,
                                    operands.take_front(map.getNumDims()),
                                    operands.drop_front(map.getNumDims()));
  });
}

/// Null if an affine map divides by a constant that is not positive.
static Value convert(Emitter &e, Operation *op) {
  if (StringRef name = getArithName(op); !name.empty())
    return e
        .OpBuilder::create(e.getLoc(), e.getStringAttr("arith." + name),
                           op->getOperands(), op->getResultTypes())
        ->getResult(0);
  return llvm::TypeSwitch<Operation *, Value>(op)
      .Case<index::ConstantOp, index::BoolConstantOp>([&](auto constant) {
        return arith::ConstantOp::create(e, constant.getValueAttr());
      })
      .Case([&](index::SizeOfOp) { return e.index(64); })
      .Case([&](index::CmpOp test) {
        auto predicate = arith::symbolizeCmpIPredicate(
            index::stringifyIndexCmpPredicate(test.getPred()));
        return arith::CmpIOp::create(e, *predicate, test.getLhs(),
                                     test.getRhs());
      })
      .Case([&](affine::AffineApplyOp apply) { return evaluate(e, apply)[0]; })
      .Case<affine::AffineMinOp, affine::AffineMaxOp>(
          [&](auto extreme) -> Value {
            Values values = evaluate(e, extreme);
            if (llvm::is_contained(values, Value()))
              return {};
            Int best = e(values[0]);
            for (Value other : ArrayRef(values).drop_front())
              best = isa<affine::AffineMinOp>(op) ? best.min(other)
                                                  : best.max(other);
            return best;
          })
      .Case([&](ub::PoisonOp poison) {
        return Importer(op).zero(poison.getType());
      });
}

//===----------------------------------------------------------------------===//
// Assertions
//===----------------------------------------------------------------------===//

/// The message stays as it is, even where it looks like a placeholder.
static Complaint describe(Emitter &e, cf::AssertOp op, Fault fault) {
  Complaint complaint{fault};
  for (StringRef rest = op.getMsg(); !rest.empty();) {
    bool isPlaceholder = rest.starts_with("{0}") || rest.starts_with("{1}");
    StringRef piece = rest.take_front(isPlaceholder ? 3 : 1);
    rest = rest.drop_front(piece.size());
    complaint.message +=
        isPlaceholder ? ("{" + piece + "}").str() : piece.str();
    if (isPlaceholder)
      complaint.values = {e.index(0), e.index(1)};
  }
  return complaint;
}

/// In a scalar function, it guards the rest of its block.
static void convertAssertion(cf::AssertOp op) {
  ArrayEmitter e(op);
  if (!getEnclosingArrayOp(op)) {
    e.require(op.getArg(), describe(e, op, Fault::Size));
    return op.erase();
  }
  Operation *end = op->getBlock()->getTerminator();
  auto rest = llvm::to_vector(llvm::make_pointer_range(
      llvm::make_range(std::next(op->getIterator()), end->getIterator())));
  end->setOperands(e.guard(op.getArg(), describe(e, op, Fault::Index), [&] {
    for (Operation *each : rest)
      each->moveBefore(e.getInsertionBlock(), e.getInsertionPoint());
    return Values(end->getOperands());
  }));
  op.erase();
}

bool accel::isImportableScalar(Operation *op) {
  // A guard needs values to protect.
  if (isa<cf::AssertOp>(op))
    return op->getBlock()->getTerminator()->getNumOperands() > 0 ||
           !getEnclosingArrayOp(op);
  return (isa_and_present<index::IndexDialect>(op->getDialect()) ||
          isa<affine::AffineApplyOp, affine::AffineMinOp, affine::AffineMaxOp,
              ub::PoisonOp>(op)) &&
         llvm::all_of(op->getOperandTypes(), isElementType) &&
         llvm::all_of(op->getResultTypes(), isElementType);
}

void accel::importScalars(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isImportableScalar(op))
      ops.push_back(op);
  });
  for (Operation *op : llvm::reverse(ops)) {
    Emitter e(op);
    if (auto assertion = dyn_cast<cf::AssertOp>(op)) {
      convertAssertion(assertion);
    } else if (Value result = convert(e, op)) {
      op->getResult(0).replaceAllUsesWith(result);
      op->erase();
    }
  }
}
