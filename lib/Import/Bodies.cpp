//===- Bodies.cpp - The parts of a structured op's body -------------------===//
//
// A body mixes what it makes of its inputs with how it adds that to its totals,
// and a fold wants the two apart. Any split gives the loop's result. A natural
// one also gives an associative operator, which the compiler then finds out.
//
//===----------------------------------------------------------------------===//

#include "Bodies.h"

#include "AccDialect/Analysis/Access.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Slices
//===----------------------------------------------------------------------===//

BodySlice::BodySlice(Block &body, ValueRange roots, ValueRange given)
    : BodySlice(body, roots, given, /*hasChecks=*/false) {}

BodySlice BodySlice::withChecks(Block &body, ValueRange roots) {
  return {body, roots, {}, /*hasChecks=*/true};
}

BodySlice::BodySlice(Block &body, ValueRange roots, ValueRange given,
                     bool hasChecks)
    : roots(roots) {
  DenseSet<Value> needed(llvm::from_range, roots);
  auto isNeeded = [&](Value value) {
    return needed.contains(value) && !llvm::is_contained(given, value);
  };
  for (Operation &op : llvm::reverse(body)) {
    if (isa<linalg::IndexOp>(op) || !(llvm::any_of(op.getResults(), isNeeded) ||
                                      (hasChecks && holds<cf::AssertOp>(&op))))
      continue;
    ops.push_back(&op);
    needed.insert_range(getInputs(&op));
  }
  std::ranges::reverse(ops);
  sources.insert_range(llvm::make_filter_range(body.getArguments(), isNeeded));
  for (auto counter : body.getOps<linalg::IndexOp>())
    if (isNeeded(counter))
      sources.insert(counter);
}

Values BodySlice::emit(Emitter &e, IRMapping scope) const {
  for (Operation *op : ops)
    e.clone(*op, scope);
  return llvm::map_to_vector(
      roots, [&](Value root) { return scope.lookupOrDefault(root); });
}

//===----------------------------------------------------------------------===//
// Groups
//===----------------------------------------------------------------------===//

FailureOr<std::vector<ResultGroup>> accel::groupResults(linalg::LinalgOp op) {
  Block &body = *op.getBlock();
  auto totals = op.getRegionOutputArgs();
  llvm::MapVector<AffineMap, SetVector<unsigned>> members;
  for (OpResult result : op->getResults())
    if (!result.use_empty())
      members[op.getIndexingMapMatchingResult(result)].insert(
          result.getResultNumber());

  std::vector<ResultGroup> groups;
  for (auto &[map, numbers] : members) {
    ResultGroup &group = groups.emplace_back(ResultGroup{.map = map});
    for (size_t next = 0; next < numbers.size(); ++next) {
      OpResult result = op->getResult(numbers[next]);
      if (op.getIndexingMapMatchingResult(result) != map)
        return failure();
      group.results.push_back(result);
      group.inits.push_back(op.getDpsInits()[numbers[next]]);
      group.totals.push_back(totals[numbers[next]]);
      group.yielded.push_back(body.getTerminator()->getOperand(numbers[next]));
      auto slice = BodySlice::withChecks(body, group.yielded.back());
      for (auto [number, total] : llvm::enumerate(totals))
        if (slice.sources.contains(total))
          numbers.insert(number);
    }
  }
  return groups;
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

/// The nearest value of a type that flows into `yielded`, and is `carried` by
/// no total. A condition comes last, and so does a constant.
static Value findElement(Value yielded, const DenseSet<Value> &carried) {
  SetVector<Value> seen;
  seen.insert(yielded);
  Value constant;
  for (size_t next = 0; next < seen.size(); ++next) {
    Value value = seen[next];
    if (!carried.contains(value)) {
      if (value.getType() != yielded.getType())
        continue;
      if (!matchPattern(value, m_Constant()))
        return value;
      constant = constant ? constant : value;
    } else if (Operation *op = value.getDefiningOp()) {
      seen.insert_range(llvm::reverse(getInputs(op)));
    }
  }
  return constant;
}

std::optional<Reduction> Reduction::find(Block &body,
                                         const ResultGroup &group) {
  DenseSet<Value> carried(llvm::from_range, group.totals);
  auto isCarried = [&](Value value) { return carried.contains(value); };
  for (Operation &op : body)
    if (llvm::any_of(getInputs(&op), isCarried))
      carried.insert_range(op.getResults());

  Reduction found(body, group);
  for (Value yielded : group.yielded)
    found.elements.push_back(findElement(yielded, carried));
  if (llvm::is_contained(found.elements, Value()) ||
      llvm::any_of(found.elements,
                   [&](Value element) {
                     Operation *op = element.getDefiningOp();
                     return op && op->getNumResults() > 1;
                   }) ||
      llvm::any_of(BodySlice::withChecks(body, {}).sources, isCarried) ||
      !BodySlice(body, group.yielded, join(group.totals, found.elements))
           .sources.empty())
    return std::nullopt;
  return found;
}

/// Several fields may have one element, and then each takes its own copy.
Values Reduction::combine(Emitter &e, ValueRange left, ValueRange right) const {
  Values results;
  for (auto [own, element, value] : llvm::zip(yielded, elements, right)) {
    IRMapping scope;
    scope.map(totals, left);
    for (auto [other, copy] : llvm::zip(elements, right))
      if (Value(other).getParentBlock() == body)
        scope.map(Value(other), copy);
    scope.map(element, value);
    results.append(
        BodySlice(*body, own, join(totals, elements)).emit(e, scope));
  }
  return results;
}

void Reduction::define(Emitter &e, Region &combiner) const {
  e.define(combiner, ValueRange(join(totals, totals)).getTypes(),
           [&](ValueRange both) {
             ValueRange first = both.take_front(totals.size());
             ValueRange second = both.drop_front(totals.size());
             return combine(e, first, second);
           });
}

bool Reduction::isPlain() const {
  return llvm::all_of(llvm::zip(yielded, totals, elements), [](auto field) {
    auto [result, total, element] = field;
    Operation *op = result.getDefiningOp();
    return isa_and_present<arith::AddFOp, arith::MulFOp, arith::MaximumFOp,
                           arith::MinimumFOp, arith::MaxNumFOp,
                           arith::MinNumFOp, arith::AddIOp, arith::MulIOp,
                           arith::AndIOp, arith::OrIOp, arith::XOrIOp,
                           arith::MaxSIOp, arith::MinSIOp, arith::MaxUIOp,
                           arith::MinUIOp>(op) &&
           llvm::is_contained(op->getOperands(), total) &&
           llvm::is_contained(op->getOperands(), element);
  });
}

Values Reduction::getNeutral(Emitter &e) const {
  return llvm::map_to_vector(yielded, [&](Value result) -> Value {
    Operation *op = result.getDefiningOp();
    Type type = result.getType();
    // Upstream's is +0, which would turn a sum of -0 positive.
    if (isa<arith::AddFOp>(op))
      return e.real(type, -0.0);
    if (isa<arith::MaxNumFOp, arith::MinNumFOp>(op))
      return e.real(type, NAN);
    if (isa<arith::MaximumFOp, arith::MinimumFOp>(op))
      return e.real(type, isa<arith::MaximumFOp>(op) ? -INFINITY : INFINITY);
    if (!type.isIndex())
      return arith::ConstantOp::create(e, *arith::getNeutralElement(op));
    // Upstream needs a width.
    OwningOpRef<Operation *> twin = op->clone();
    twin->getResult(0).setType(e.getI64Type());
    return e.index(
        cast<IntegerAttr>(*arith::getNeutralElement(*twin)).getInt());
  });
}
