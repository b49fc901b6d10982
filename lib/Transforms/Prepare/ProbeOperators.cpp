//===- ProbeOperators.cpp - Which operators must run in order -------------===//
//
// People write the body of their loop as the operator of a fold. Unless it is
// associative, threads cannot share that loop. One that is associative only on
// some numbers, as `min(a + b, 100)` is on those that are not negative, gets
// both versions and a look at the data.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Analysis/Associativity.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "AccDialect/Transforms/Passes.h"
#include "AccDialect/Transforms/Supported.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace mlir::accel {
#define GEN_PASS_DEF_PROBEOPERATORS
#include "AccDialect/Transforms/Passes.h.inc"
} // namespace mlir::accel

using namespace mlir;
using namespace mlir::accel;

static Int isWithin(Emitter &e, Value x, Domain domain) {
  Type type = x.getType();
  if (domain == Domain::Any || type.isInteger(1))
    return e.boolean(true);
  if (type.isIntOrIndex())
    return domain == Domain::Flags    ? e(x).below(2)
           : domain == Domain::NotNaN ? e.boolean(true)
                                      : e(x) >= 0;

  using enum arith::CmpFPredicate;
  auto compare = [&](arith::CmpFPredicate predicate, Value other) {
    return e(arith::CmpFOp::create(e, predicate, x, other));
  };
  Int holds = compare(domain == Domain::NotNaN ? ORD : OGE, e.zero(type));
  if (domain <= Domain::Counts)
    holds = holds & compare(OEQ, math::FloorOp::create(e, x));
  if (domain == Domain::Flags)
    holds = holds & compare(OLE, e.real(type, 1));
  return holds;
}

/// Whether each field of every element is in its domain.
static Value areWithin(Emitter &e, ValueRange arrays,
                       ArrayRef<Domain> domains) {
  Type flag = e.getI1Type();
  RankedTensorType type = getArrayType(arrays[0]).clone(flag);
  auto map = MapOp::create(e, type, arrays);
  e.define(map.getBody(), getElementTypes(arrays.getTypes()),
           [&](ValueRange element) {
             Int all = e.boolean(true);
             for (auto [x, domain] : llvm::zip_equal(element, domains))
               all = all & isWithin(e, x, domain);
             return Values{all};
           });
  Value flags = map.getResult(0);
  while (type.getRank() > 0) {
    type = type.clone(type.getShape().drop_back());
    auto fold = FoldOp::create(e, type, flags, e.boolean(true),
                               /*axis=*/IntegerAttr(), /*commutative=*/true);
    e.define(fold.getCombiner(), {flag, flag},
             [&](ValueRange both) { return Values{e(both[0]) & both[1]}; });
    flags = fold.getResult(0);
  }
  return accel::IndexOp::create(e, flags, ValueRange(), ArrayRef<int64_t>());
}

static void probe(Operation *op, const CombiningLoop &loop) {
  Emitter e(op);
  std::optional<SmallVector<Domain>> domains = findAssociativeDomain(loop);
  if (!domains)
    return op->setAttr(kInOrder, e.getUnitAttr());
  if (llvm::all_of(*domains, [](Domain each) { return each == Domain::Any; }))
    return;
  // These elements are in no array, and computing them twice would cost more
  // than it saves.
  if (loop.elementFunction)
    return op->setAttr(kInOrder, e.getUnitAttr());

  auto copyAs = [&](StringRef mark) -> Values {
    Operation *copy = e.clone(*op);
    copy->setAttr(mark, e.getUnitAttr());
    return copy->getResults();
  };
  op->replaceAllUsesWith(e.choose(
      areWithin(e, loop.arrays, *domains), [&] { return copyAs(kAssociative); },
      [&] { return copyAs(kInOrder); }));
  op->erase();
}

void accel::probeOperators(Operation *root) {
  root->walk([](OperatorOpInterface op) {
    std::optional<CombiningLoop> loop = op.getCombiningLoop();
    if (loop && !op->hasAttr(kAssociative) && !op->hasAttr(kInOrder))
      probe(op, *loop);
  });
}

namespace {
struct ProbeOperators : accel::impl::ProbeOperatorsBase<ProbeOperators> {
  void runOnOperation() override { probeOperators(getOperation()); }
};
} // namespace
