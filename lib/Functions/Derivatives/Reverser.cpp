//===- Reverser.cpp - Pulls cotangents back through a function ------------===//

#include "Reverser.h"

#include "AccDialect/IR/Marks.h"

using namespace mlir;
using namespace mlir::accel;

Reverser::Setting Reverser::asScalar() const {
  Setting scalar = setting;
  scalar.isScalar = true;
  return scalar;
}

void Reverser::refuse(Operation *op, const Twine &reason) const {
  if (!std::exchange(*setting.hasFailed, true))
    emitError(op->getLoc())
        << "cannot differentiate '" << op->getName() << "'" << reason;
}

Values Reverser::primals(ValueRange values) const {
  return llvm::map_to_vector(values,
                             [&](Value value) { return primal(value); });
}

Values Reverser::apply(Region &function, ValueRange arguments) const {
  IRMapping captures;
  for (Value value : getCaptures(function))
    captures.map(value, primal(value));
  return e.apply(function, arguments, std::move(captures));
}

Values Reverser::getSeeds(Operation *op) const {
  return llvm::map_to_vector(op->getResults(), [&](Value result) {
    return cotangents.lookup(result);
  });
}

Value Reverser::getZero(Value model) const {
  return isArray(model) ? e.zerosLike(model) : e.zero(e.widen(model.getType()));
}

void Reverser::add(Value value, function_ref<Value()> compute) {
  if (varies(value))
    add(value, compute());
}

void Reverser::add(Value value, Value cotangent) {
  if (!cotangent || !varies(value))
    return;
  cotangent = e.convert(cotangent, isArray(value) ? getElement(value)
                                                  : e.widen(value.getType()));
  Value &total = cotangents[value];
  if (total && sparse.contains(cotangent))
    std::swap(total, cotangent);
  auto scatter = total ? total.getDefiningOp<PermuteOp>() : nullptr;
  if (!scatter || !sparse.contains(total) || !total.use_empty() ||
      total == cotangent) {
    total = total ? e.add(total, cotangent) : cotangent;
    return;
  }
  // A scatter comes last, and so updates the sum of the others in place.
  OpOperand &others = scatter.getDefaultsMutable()[0];
  others.set(e.recast(e.add(others.get(), cotangent), total.getType()));
  scatter->moveBefore(e.getInsertionBlock(), e.getInsertionPoint());
}

void Reverser::add(const Pulled &pulled) {
  sparse.insert_range(pulled.sparse);
  for (auto [value, cotangent] : pulled.captured)
    add(value, cotangent);
  deposits.append(pulled.deposits);
}

void Reverser::pullThrough(ValueRange seeds, function_ref<Values()> build) {
  Draft draft(e);
  Region &simpler = draft.get();
  e.define(simpler, {}, [&](ValueRange) { return build(); });
  Call call{.seeds = seeds};
  for (Value value : getCaptures(simpler))
    if (carried.contains(value))
      call.totals[value] = std::exchange(cotangents[value], nullptr);
  add(pull(simpler, call));
}

Reverser::Pulled Reverser::pull(Region &function, const Call &call,
                                const Setting &inner) const {
  Reverser r(e, inner);
  SetVector<Value> captures = getCaptures(function);
  for (Value value : captures) {
    r.scope.map(value, primal(value));
    if (varies(value))
      r.varying.insert(value);
  }
  r.scope.map(function.getArguments(), call.arguments);
  for (auto [argument, varies] :
       llvm::zip(function.getArguments(), call.varies))
    if (varies)
      r.varying.insert(argument);
  for (auto [value, total] : call.totals) {
    r.cotangents[value] = total;
    r.carried.insert(value);
  }

  auto ops = function.front().without_terminator();
  for (Operation &op : ops) {
    e.clone(op, r.scope);
    if (!isa<StopGradientOp>(op) &&
        llvm::any_of(getSources(&op),
                     [&](Value input) { return r.varies(input); }))
      r.varying.insert_range(llvm::make_filter_range(op.getResults(), isFloat));
  }
  for (auto [result, seed] : llvm::zip(getYielded(function), call.seeds))
    r.add(result, seed);
  Location place = e.getLoc();
  for (Operation &op : llvm::reverse(ops))
    r.visit(&op);
  e.setLoc(place);

  Pulled pulled{.results = r.primals(getYielded(function)),
                .deposits = r.deposits,
                .sparse = r.sparse};
  for (Value argument : function.getArguments())
    pulled.arguments.push_back(r.cotangents.lookup(argument));
  for (Value value : captures)
    if (Value cotangent = r.cotangents.lookup(value))
      pulled.captured[value] = cotangent;
  return pulled;
}

void Reverser::visit(Operation *op) {
  Values seeds = getSeeds(op);
  if (llvm::none_of(seeds, std::identity()) || *setting.hasFailed)
    return;
  if (llvm::any_of(op->getResults(),
                   [](Value result) { return getRank(result) >= kMaxRank; }) &&
      isa<scf::ForOp, scf::WhileOp>(op))
    return refuse(op, ", as an array that it carries has no axis to spare");
  for (Value seed : seeds)
    sparse.erase(seed);
  e.setLoc(NameLoc::get(e.getStringAttr(kGradientMark), op->getLoc()));
  if (auto rule = dyn_cast<PullBackOpInterface>(op))
    rule.pullBack(*this, seeds);
  else
    pullScalar(op, seeds);
}

Values accel::pullBack(ArrayBuilder &e, Region &function, ValueRange arguments,
                       ValueRange seeds, const Reverser::Setting &setting) {
  Reverser::Pulled pulled =
      Reverser(e, setting)
          .pull(function,
                {arguments, SmallVector<bool>(arguments.size(), true), seeds});
  for (auto [argument, cotangent] : llvm::zip(arguments, pulled.arguments))
    pulled.results.push_back(e.recast(
        cotangent ? cotangent : e.zerosLike(argument), argument.getType()));
  return pulled.results;
}

void accel::checkSeeds(ArrayBuilder &e, ValueRange seeds, ValueRange values) {
  for (auto [seed, value] : llvm::zip(seeds, values))
    for (auto [given, wanted] : llvm::zip(e.measure(seed), e.measure(value)))
      e.require(
          e(given).eq(wanted),
          {Fault::Size,
           "a tangent or cotangent has the extent {0}, but its value has {1}",
           {given, wanted}});
}
