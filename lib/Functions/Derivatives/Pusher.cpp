//===- Pusher.cpp - Pushes tangents through a function --------------------===//
//
// Branches, loops and maps take the tangents along beside their values. No
// other op needs a rule of its own: its pull-back is linear in the cotangents,
// and the pull-back of that is the push-forward.
//
//===----------------------------------------------------------------------===//

#include "Pusher.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// A dual list has some values, and then a tangent for each float among them.
class Pusher {
public:
  Pusher(ArrayBuilder &e, Reverser::Setting setting)
      : e(e), setting(std::move(setting)) {}

  /// From a dual list to one.
  Values apply(Region &function, ValueRange arguments);

private:
  Values primals(ValueRange values) const {
    return llvm::map_to_vector(
        values, [&](Value value) { return scope.lookupOrDefault(value); });
  }
  Values getDual(ValueRange values);
  void setDual(ValueRange values, ValueRange dual);
  Values applyToElement(Region &function, ValueRange arguments);
  Values pushWhile(scf::WhileOp op);
  Values transpose(Operation *op);
  void visit(Operation *op);

  ArrayBuilder &e;
  Reverser::Setting setting;
  IRMapping scope;
  /// Those that are not zero.
  DenseMap<Value, Value> tangents;
};
} // namespace

static SmallVector<Type> getDualTypes(ValueRange values) {
  return SmallVector<Type>(
      ValueRange(join(values, llvm::filter_to_vector(values, isFloat)))
          .getTypes());
}

Values Pusher::getDual(ValueRange values) {
  Values dual = primals(values);
  for (Value value : llvm::make_filter_range(values, isFloat)) {
    Value tangent = tangents.lookup(value);
    dual.push_back(
        e.recast(tangent ? tangent : e.zerosLike(scope.lookupOrDefault(value)),
                 value.getType()));
  }
  return dual;
}

void Pusher::setDual(ValueRange values, ValueRange dual) {
  auto next = dual.begin() + std::ssize(values);
  for (auto [value, primal] : llvm::zip(values, dual)) {
    scope.map(value, e.recast(primal, value.getType()));
    if (isFloat(value))
      tangents[value] = e.recast(*next++, value.getType());
  }
}

Values Pusher::apply(Region &function, ValueRange arguments) {
  setDual(function.getArguments(), arguments);
  for (Operation &op : function.front().without_terminator())
    visit(&op);
  return getDual(getYielded(function));
}

Values Pusher::applyToElement(Region &function, ValueRange arguments) {
  bool wasScalar = std::exchange(setting.isScalar, true);
  Values results = apply(function, arguments);
  setting.isScalar = wasScalar;
  return results;
}

Values Pusher::pushWhile(scf::WhileOp op) {
  Values inits = getDual(op.getInits());
  auto loop = scf::WhileOp::create(e, getDualTypes(op.getResults()), inits);
  OpBuilder::InsertionGuard restore(e);
  auto enter = [&](Region &region, TypeRange types) {
    return e
        .createBlock(&region, {}, types,
                     SmallVector<Location>(types.size(), e.getLoc()))
        ->getArguments();
  };
  Values tested = apply(op.getBefore(),
                        enter(loop.getBefore(), ValueRange(inits).getTypes()));
  scf::ConditionOp::create(e, tested[0], ArrayRef(tested).drop_front());
  scf::YieldOp::create(
      e, apply(op.getAfter(), enter(loop.getAfter(), loop.getResultTypes())));
  return loop.getResults();
}

Values Pusher::transpose(Operation *op) {
  auto custom = dyn_cast<CustomVjpOp>(op);
  SetVector<Value> sources =
      custom ? SetVector<Value>(llvm::from_range, custom.getInputs())
             : getSources(op);
  sources.remove_if([&](Value value) { return !tangents.contains(value); });
  Values varying = primals(sources.getArrayRef());
  Draft alone(e);
  e.define(
      alone.get(), ValueRange(varying).getTypes(), [&](ValueRange arguments) {
        IRMapping inner;
        for (Value value : getSources(op))
          inner.map(value, scope.lookupOrDefault(value));
        if (!custom)
          inner.map(sources.getArrayRef(), arguments);
        Operation *copy = e.clone(*op, inner);
        for (OpOperand &use : copy->getOpOperands().drop_front(
                 custom ? custom.getOutputs().size() : op->getNumOperands()))
          if (const auto *found =
                  llvm::find(sources, op->getOperand(use.getOperandNumber()));
              found != sources.end())
            use.set(arguments[found - sources.begin()]);
        return llvm::filter_to_vector(ValueRange(copy->getResults()), isFloat);
      });

  Values results = e.clone(*op, scope)->getResults();
  Values zeros;
  for (Value result : llvm::make_filter_range(results, isFloat))
    zeros.push_back(e.zerosLike(result));
  Draft pullback(e);
  e.define(pullback.get(), ValueRange(zeros).getTypes(), [&](ValueRange seeds) {
    return Values(ArrayRef(pullBack(e, alone.get(), varying, seeds, setting))
                      .take_back(varying.size()));
  });
  Values seeds = llvm::map_to_vector(
      sources, [&](Value value) { return tangents[value]; });
  return join(results,
              ArrayRef(pullBack(e, pullback.get(), zeros, seeds, setting))
                  .take_back(zeros.size()));
}

void Pusher::visit(Operation *op) {
  auto varies = [&](Value value) { return tangents.contains(value); };
  e.setLoc(op->getLoc());
  if (isa<StopGradientOp>(op) || llvm::none_of(op->getResults(), isFloat) ||
      llvm::none_of(getSources(op), varies) || *setting.hasFailed)
    return (void)e.clone(*op, scope);
  if (auto custom = dyn_cast<CustomVjpOp>(op);
      custom && failed(checkInputs(custom, varies)))
    *setting.hasFailed = true;

  SmallVector<Type> types = getDualTypes(op->getResults());
  auto enter = [&](Region &region) {
    return [&] { return apply(region, {}); };
  };
  Values dual =
      llvm::TypeSwitch<Operation *, Values>(op)
          .Case([&](scf::IfOp branch) {
            return e.choose(primals(branch.getCondition())[0],
                            enter(branch.getThenRegion()),
                            enter(branch.getElseRegion()));
          })
          .Case([&](scf::ForOp loop) {
            Values range = primals(
                op->getOperands().take_front(loop.getNumControlOperands()));
            Values results = e.loop(
                range[0], range[1], range[2], getDual(loop.getInitArgs()),
                [&](Int counter, ValueRange state) {
                  return apply(loop.getRegion(), join(counter, state));
                });
            results[0].getDefiningOp<scf::ForOp>().setUnsignedCmp(
                loop.getUnsignedCmp());
            return results;
          })
          .Case([&](scf::WhileOp loop) { return pushWhile(loop); })
          .Case([&](GuardOp guard) {
            return e.guard(primals(guard.getCondition())[0],
                           {guard.getFault(), guard.getMessage().str(),
                            primals(guard.getValues())},
                           enter(guard.getBody()));
          })
          .Case([&](MapOp map) {
            return e.Importer::map(
                types, getDual(map.getArrays()),
                [&](ValueRange x) { return applyToElement(map.getBody(), x); });
          })
          .Case([&](GenerateOp generate) {
            return e.generate(types,
                              e.getValues(generate.getList(),
                                          primals(generate.getListValues())),
                              [&](ValueRange index) {
                                return applyToElement(generate.getBody(),
                                                      index);
                              });
          })
          .Case<IndexOp, LinearIndexOp, tensor::ExtractOp>([&](Operation *) {
            Operation *copy = e.clone(*op, scope);
            Operation *twin = e.clone(*copy);
            twin->setOperand(0, tangents[op->getOperand(0)]);
            return join(copy->getResults(), twin->getResults());
          })
          .Default([&](Operation *) { return transpose(op); });
  setDual(op->getResults(), dual);
}

Values accel::pushForward(ArrayBuilder &e, Region &function,
                          ValueRange arguments, ValueRange tangents,
                          const Reverser::Setting &setting) {
  return Pusher(e, setting).apply(function, join(arguments, tangents));
}
