//===- Control.cpp - Branches and loops of a batch ------------------------===//
//
// Where members take different paths, those that take one are gathered into a
// smaller batch. So no member runs code that it would not have run alone.
//
//===----------------------------------------------------------------------===//

#include "Batcher.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

/// Which results of a function depend on some of its arguments, or on values
/// that differ.
static BitVector trace(Region &function, const BitVector &arguments,
                       DenseSet<Value> differing) {
  for (unsigned number : arguments.set_bits())
    differing.insert(function.getArgument(number));
  auto differs = [&](Value value) { return differing.contains(value); };
  for (Operation &op : function.getOps())
    if (!isa<tensor::DimOp>(op) && llvm::any_of(getSources(&op), differs))
      differing.insert_range(op.getResults());
  BitVector results;
  for (Value result : getYielded(function))
    results.push_back(differs(result));
  return results;
}

static Value findMembers(ArrayBuilder &e, Value mask) {
  Values arrays{e.enumerate(e.measure(mask))[0], e.loosen(mask)};
  auto filter = FilterOp::create(e, ValueRange(arrays).getTypes(), arrays);
  e.define(filter.getBody(), {e.getIndexType(), e.getI1Type()},
           [](ValueRange x) { return Values{x[1]}; });
  return filter.getResult(0);
}

/// The members outside the mask keep their part of `others`, which may be
/// empty if that is never read.
Values Batcher::applyWhere(Value mask, Region &function, ValueRange arguments,
                           ValueRange others) {
  Value members = findMembers(e, mask);
  Int count = e(e.getExtent(members, 0));
  auto locate = [&](Values index) {
    index[0] = e.readAt(members, index[0]);
    return index;
  };
  auto gather = [&](Value array) {
    Values extents = e.measure(array);
    extents[0] = count;
    return e.generate(getElement(array), extents, [&](ValueRange index) {
      return Values{e.readAt(array, locate(index))};
    })[0];
  };
  auto scatter = [&](Value part, Value other) {
    Values extents = e.measure(part);
    extents[0] = size;
    Int isNew = count.eq(size) | e(e.getExtent(other, 0)).eq(0);
    auto clear = [&] {
      return Values{
          e.recast(e.fill(extents, e.zero(getElement(part))), other.getType())};
    };
    Value whole = e.choose(isNew, clear, other)[0];
    for (auto [own, wanted] : llvm::zip(extents, e.measure(whole)))
      e.require(e(own).eq(wanted),
                {Fault::Size,
                 "members of a batch have the extents {0} and {1}",
                 {own, wanted}});
    return e.scatter(part, whole, [&](ValueRange index) {
      return join(e.boolean(true), locate(index));
    });
  };

  auto run = [&] {
    Batcher some(e, count, outcome);
    for (Value value : getCaptures(function)) {
      some.scope.map(value, differs(value) ? gather(get(value)) : get(value));
      if (differs(value))
        some.differing.insert(value);
    }
    Values results =
        some.apply(function, llvm::map_to_vector(arguments, gather));
    for (auto [result, other] : llvm::zip(results, others))
      result = scatter(result, other);
    return results;
  };
  // An empty batch takes each path, for the extents of its results.
  return e.choose((count > 0) | count.eq(size), run, others);
}

Values Batcher::batchBranch(scf::IfOp op) {
  auto enter = [&](Region &region) {
    return [&] { return region.empty() ? Values() : apply(region, {}); };
  };
  Value mask = get(op.getCondition());
  if (!differs(op.getCondition()))
    return e.choose(mask, enter(op.getThenRegion()), enter(op.getElseRegion()));
  Values results = applyWhere(mask, op.getThenRegion(), {},
                              makeEmptyStacks(op.getResults()));
  if (op.getElseRegion().empty())
    return results;
  mask = e.map(e.getI1Type(), mask, [&](ValueRange x) { return ~e(x[0]); });
  return applyWhere(mask, op.getElseRegion(), {}, results);
}

/// A member that has finished keeps its state, and so fails each later test.
Values Batcher::batchWhile(scf::WhileOp op) {
  Values inits = stack(op.getInits());
  auto loop = scf::WhileOp::create(e, ValueRange(inits).getTypes(), inits);
  OpBuilder::InsertionGuard restore(e);
  auto enter = [&](Region &region) {
    return e
        .createBlock(&region, {}, loop.getResultTypes(),
                     SmallVector<Location>(inits.size(), e.getLoc()))
        ->getArguments();
  };
  auto test = [&](ValueRange state) {
    return Batcher(*this).apply(op.getBefore(), state);
  };

  ValueRange state = enter(loop.getBefore());
  Value goesOn = e.fold(test(state)[0], 0, e.boolean(false),
                        [&](Value a, Value b) { return e(a) | b; });
  scf::ConditionOp::create(e, e.readAt(goesOn, {}), state);

  state = enter(loop.getAfter());
  Values tested = test(state);
  scf::YieldOp::create(e, applyWhere(tested[0], op.getAfter(),
                                     ArrayRef(tested).drop_front(), state));

  e.setInsertionPointAfter(loop);
  return Values(ArrayRef(test(loop.getResults())).drop_front());
}

Values Batcher::batchUnevenFor(scf::ForOp op) {
  Draft draft(e);
  e.define(draft.get(), {}, [&](ValueRange) {
    Int begin = e(op.getLowerBound());
    Int end = e(op.getUpperBound());
    Int step = e(op.getStep());
    e.require(op.getUnsignedCmp() ? step.ne(0) : step > 0,
              {Fault::Size,
               "the step of a loop must be positive, but is {0}",
               {step.toSigned(e.getIndexType())}});
    Int runs = op.getUnsignedCmp() ? begin.below(end) : begin < end;
    Int count = runs.select(((end - begin - 1) / step) + 1, 0);
    Values state = e.repeat(
        join(e.zero(step.getType()), op.getInitArgs()),
        [&](ValueRange now) { return e(now[0]).below(count); },
        [&](ValueRange now) {
          Values next = e.apply(op.getRegion(), join(begin + (e(now[0]) * step),
                                                     now.drop_front()));
          return join(e(now[0]) + 1, next);
        });
    return Values(ArrayRef(state).drop_front());
  });
  return Batcher(*this).apply(draft.get(), {});
}

Values Batcher::batchFor(scf::ForOp loop) {
  if (anyDiffers(
          loop->getOperands().take_front(loop.getNumControlOperands())) ||
      loop.getUnsignedCmp())
    return batchUnevenFor(loop);
  BitVector carried;
  for (Value init : loop.getInitArgs())
    carried.push_back(differs(init));
  BitVector arguments;
  for (size_t count = SIZE_MAX;
       std::exchange(count, carried.count()) != carried.count();) {
    arguments = carried;
    arguments.resize(carried.size() + 1);
    arguments <<= 1;
    carried |= trace(loop.getRegion(), arguments, differing);
  }
  Values state;
  for (auto [number, init] : llvm::enumerate(loop.getInitArgs()))
    state.push_back(carried[number] ? stack(init) : get(init));
  state = e.loop(get(loop.getLowerBound()), get(loop.getUpperBound()),
                 get(loop.getStep()), state, [&](Int counter, ValueRange now) {
                   return apply(loop.getRegion(), join(counter, now), arguments,
                                carried);
                 });
  for (auto [number, result] : llvm::enumerate(state))
    if (!carried[number])
      result =
          isArray(result) ? e.spread(result, 0, size) : e.fill(size, result);
  return state;
}

Batcher::Results Batcher::batchControl(Operation *op) {
  return llvm::TypeSwitch<Operation *, Results>(op)
      .Case([&](scf::IfOp branch) { return batchBranch(branch); })
      .Case([&](scf::ForOp loop) { return batchFor(loop); })
      .Case([&](scf::WhileOp loop) { return batchWhile(loop); })
      .Default(std::nullopt);
}
