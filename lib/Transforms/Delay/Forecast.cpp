//===- Forecast.cpp - Extents that follow from the arguments --------------===//
//
// Each scalar and extent on the host is a term in the function's arguments, or
// is unknown. Where control flow merges two terms, the first stands for both,
// and their equality joins the condition. For a loop this is an induction: an
// array that one turn leaves with the extents that it had keeps them for good.
//
// An equality that never holds would make the whole condition useless. So the
// terms are tried on a made-up call with large, equal extents. A merge whose
// terms then differ is unknown, like the extent of an array that a loop grows.
// The trial decides only what the condition covers, never whether it holds.
//
//===----------------------------------------------------------------------===//

#include "Forecast.h"

#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/IR/ArrayEmitter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::accel;

/// The numbers of the made-up call. Most divisions leave no remainder of them.
constexpr int64_t kSampleExtent = 5040;
constexpr int64_t kSampleScalar = 60;

//===----------------------------------------------------------------------===//
// Terms
//===----------------------------------------------------------------------===//

/// The axes of an array, or for an integer the one that stands for it.
static auto getAxes(Value value) {
  if (isArrayType(value.getType()))
    return llvm::seq<int64_t>(getArrayType(value).getRank());
  return llvm::seq<int64_t>(value.getType().isIntOrIndex() ? -1 : 0, 0);
}

static SetVector<Value> getUsedValues(Operation *op) {
  SetVector<Value> used(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return used;
}

/// Whether the op computes a scalar in a way that can be repeated on entry.
static bool isRepeatable(Operation *op) {
  if (op->getNumResults() != 1 || !isElementType(op->getResultTypes()[0]))
    return false;
  if (auto guard = dyn_cast<GuardOp>(op))
    return llvm::all_of(guard.getBody().front().without_terminator(),
                        [](Operation &nested) {
                          return isa<arith::ArithDialect>(nested.getDialect());
                        });
  return isa<BroadcastExtentOp>(op) || isSafeToSpeculate(op);
}

Forecast::TermId Forecast::add(Term::Kind kind, Key key,
                               ArrayRef<TermId> inputs) {
  terms.push_back({kind, key.first, key.second, llvm::to_vector<2>(inputs)});
  return ids[key] = terms.size() - 1;
}

Forecast::TermId Forecast::find(Value value, int64_t axis) {
  if (axis == kScalar || ids.contains({value, axis}))
    return ids.lookup({value, axis});
  if (!getArrayType(value).isDynamicDim(axis))
    return add(Term::Kind::Given, {value, axis});
  if (std::optional<ValueRange> extents = findExtents(value))
    return find((*extents)[axis]);
  Value source = getShapeSource(value);
  return source == value ? kUnknown : find(source, axis);
}

void Forecast::alias(ValueRange values, ValueRange sources) {
  for (auto [value, source] : llvm::zip_equal(values, sources))
    for (int64_t axis : getAxes(value)) {
      TermId id = find(source, axis);
      ids[{value, axis}] = id;
    }
}

void Forecast::beginMerge(ValueRange values, ValueRange first) {
  for (auto [value, source] : llvm::zip_equal(values, first))
    for (int64_t axis : getAxes(value))
      add(Term::Kind::Merged, {value, axis}, find(source, axis));
}

void Forecast::endMerge(ValueRange values, ValueRange second) {
  for (auto [value, source] : llvm::zip_equal(values, second))
    for (int64_t axis : getAxes(value)) {
      TermId id = find(source, axis);
      terms[find(value, axis)].inputs.push_back(id);
    }
}

void Forecast::visit(Block &block) {
  for (Operation &op : block)
    visit(&op);
}

void Forecast::visit(Operation *op) {
  if (auto dim = dyn_cast<tensor::DimOp>(op)) {
    TermId id = find(dim.getSource(), dim.getConstantIndex().value_or(0));
    ids[{dim, kScalar}] = id;
  } else if (auto counted = dyn_cast<scf::ForOp>(op)) {
    beginMerge(counted.getRegionIterArgs(), counted.getInitArgs());
    visit(*counted.getBody());
    endMerge(counted.getRegionIterArgs(), counted.getYieldedValues());
    alias(op->getResults(), counted.getRegionIterArgs());
  } else if (auto open = dyn_cast<scf::WhileOp>(op)) {
    beginMerge(open.getBeforeArguments(), open.getInits());
    visit(*open.getBeforeBody());
    alias(open.getAfterArguments(), open.getConditionOp().getArgs());
    visit(*open.getAfterBody());
    endMerge(open.getBeforeArguments(), open.getYieldedValues());
    alias(op->getResults(), open.getAfterArguments());
  } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
    visit(*branch.thenBlock());
    if (!branch.elseBlock())
      return;
    visit(*branch.elseBlock());
    beginMerge(op->getResults(), branch.thenYield().getResults());
    endMerge(op->getResults(), branch.elseYield().getResults());
  } else if (isRepeatable(op)) {
    add(Term::Kind::Computed, {op->getResult(0), kScalar},
        llvm::map_to_vector(getUsedValues(op),
                            [&](Value used) { return find(used); }));
  } else if (auto choice = dyn_cast<arith::SelectOp>(op)) {
    beginMerge(op->getResults(), choice.getTrueValue());
    endMerge(op->getResults(), choice.getFalseValue());
  }
}

//===----------------------------------------------------------------------===//
// Values while compiling
//===----------------------------------------------------------------------===//

static bool differ(Attribute lhs, Attribute rhs) {
  return lhs && rhs && lhs != rhs;
}

/// The value of each term, or null where it does not follow from the others.
SmallVector<Attribute>
Forecast::evaluate(function_ref<Attribute(const Term &)> getGiven) const {
  SmallVector<Attribute> numbers(terms.size());
  auto fold = [&](Operation *op) -> Attribute {
    auto getNumber = [&](Value value) {
      return numbers[ids.lookup({value, kScalar})];
    };
    auto operands = llvm::map_to_vector(op->getOperands(), getNumber);
    // A folder may change its op.
    OwningOpRef<Operation *> copy = op->clone();
    SmallVector<OpFoldResult, 1> folded;
    if (failed(copy.get()->fold(operands, folded)) || folded.empty())
      return {};
    auto value = dyn_cast<Value>(folded[0]);
    return value ? getNumber(value)
                 : dyn_cast<TypedAttr>(cast<Attribute>(folded[0]));
  };
  for (auto [number, term] : llvm::drop_begin(llvm::zip(numbers, terms))) {
    if (term.kind == Term::Kind::Merged)
      number = numbers[term.inputs[0]];
    else if (term.kind == Term::Kind::Computed)
      number = fold(term.value.getDefiningOp());
    else if (term.axis == kScalar ||
             getArrayType(term.value).isDynamicDim(term.axis))
      number = getGiven(term);
    else
      number =
          Builder(term.value.getContext())
              .getIndexAttr(getArrayType(term.value).getDimSize(term.axis));
  }
  return numbers;
}

void Forecast::spreadUnknown() {
  SmallVector<SmallVector<TermId, 2>> users(terms.size());
  SmallVector<TermId> pending{kUnknown};
  for (auto [id, term] : llvm::enumerate(terms)) {
    for (TermId input : term.inputs)
      users[input].push_back(id);
    if (term.kind == Term::Kind::Merged &&
        differ(sample[id], sample[term.inputs[1]]))
      pending.push_back(id);
  }
  while (!pending.empty()) {
    TermId id = pending.pop_back_val();
    if (std::exchange(terms[id].isKnown, false))
      pending.append(users[id]);
  }
}

Forecast::Forecast(func::FuncOp function) : function(function) {
  terms.emplace_back();
  for (Value argument : function.getArguments()) {
    if (isElementType(argument.getType()))
      add(Term::Kind::Given, {argument, kScalar});
    else
      for (int64_t axis : getAxes(argument))
        add(Term::Kind::Given, {argument, axis});
  }
  visit(function.front());

  Builder builder(function);
  sample = evaluate([&](const Term &term) -> Attribute {
    if (term.axis != kScalar)
      return builder.getIndexAttr(kSampleExtent);
    Type type = term.value.getType();
    if (!type.isIntOrIndex() || type.isInteger(1))
      return {};
    return builder.getIntegerAttr(type, kSampleScalar);
  });
  spreadUnknown();
}

//===----------------------------------------------------------------------===//
// The condition
//===----------------------------------------------------------------------===//

bool Forecast::expectEqual(Value lhs, Value rhs) {
  SmallVector<TermId> pending{find(lhs), find(rhs)};
  auto isKnown = [&](TermId id) { return terms[id].isKnown; };
  auto isOne = [&](TermId id) {
    return sample[id] && isOneInteger(sample[id]);
  };
  if (!llvm::all_of(pending, isKnown) || isOne(pending[0]) != isOne(pending[1]))
    return false;

  equalities.insert({pending[0], pending[1]});
  while (!pending.empty()) {
    Term &term = terms[pending.pop_back_val()];
    if (std::exchange(term.isNeeded, true))
      continue;
    pending.append(term.inputs);
    if (term.kind == Term::Kind::Merged)
      equalities.insert({term.inputs[0], term.inputs[1]});
  }
  return true;
}

std::optional<bool> Forecast::decide() const {
  SmallVector<Attribute> numbers = evaluate([&](const Term &term) -> Attribute {
    auto extents = func::FuncOp(function).getArgAttrOfType<DenseI64ArrayAttr>(
        cast<BlockArgument>(term.value).getArgNumber(),
        AccDialect::getExtentsAttrName());
    if (!extents || extents[term.axis] < 0)
      return {};
    return Builder(term.value.getContext()).getIndexAttr(extents[term.axis]);
  });
  std::optional<bool> verdict = true;
  for (auto [lhs, rhs] : equalities) {
    if (differ(numbers[lhs], numbers[rhs]))
      return false;
    if (lhs != rhs && !(numbers[lhs] && numbers[rhs]))
      verdict = std::nullopt;
  }
  return verdict;
}

/// Computes an op's result ahead of time, where it must not fail.
static Value repeat(Emitter &e, Operation *op, ValueRange inputs) {
  IRMapping scope;
  scope.map(getUsedValues(op).getArrayRef(), inputs);
  auto guard = dyn_cast<GuardOp>(op);
  if (!guard)
    return e.clone(*op, scope)->getResult(0);
  return e.choose(
      scope.lookup(guard.getCondition()),
      [&] { return e.apply(guard.getBody(), {}, scope); },
      e.zeros(op->getResultTypes()))[0];
}

Value Forecast::emitCondition(Emitter &e) const {
  Values values(terms.size());
  for (auto [value, term] : llvm::zip(values, terms)) {
    if (!term.isNeeded)
      continue;
    Values inputs = llvm::map_to_vector(
        term.inputs, [&](TermId input) { return values[input]; });
    if (term.kind == Term::Kind::Merged)
      value = inputs[0];
    else if (term.kind == Term::Kind::Computed)
      value = repeat(e, term.value.getDefiningOp(), inputs);
    else if (term.axis == kScalar)
      value = term.value;
    else if (getArrayType(term.value).isDynamicDim(term.axis))
      value = tensor::DimOp::create(e, term.value, term.axis);
    else
      value = e.index(getArrayType(term.value).getDimSize(term.axis));
  }
  // A comparison here would be merged with the one that the function requires,
  // and the requirement would fold away before it had unified the extents.
  Int differences = e.index(0);
  for (auto [lhs, rhs] : equalities)
    differences = differences | (e(values[lhs]) ^ values[rhs]).toIndex();
  return differences.eq(0);
}
