//===- Batcher.cpp - Applies a function along a new first axis ------------===//

#include "Batcher.h"

#include "Nesting.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

Type Batcher::getStackedType(Type type) const {
  SmallVector<int64_t> shape{ShapedType::kDynamic};
  if (auto array = dyn_cast<RankedTensorType>(type))
    llvm::append_range(shape, array.getShape());
  return RankedTensorType::get(shape, getElementTypeOrSelf(type));
}

Value Batcher::stack(Value value) {
  Value own = get(value);
  if (!differs(value))
    own = isArray(own) ? e.spread(own, 0, size) : e.fill(size, own);
  return e.recast(own, getStackedType(value.getType()));
}

Values Batcher::apply(Region &function, ValueRange arguments,
                      const BitVector &given, const BitVector &wanted) {
  scope.map(function.getArguments(), arguments);
  for (unsigned number : given.set_bits())
    differing.insert(function.getArgument(number));
  for (Operation &op : function.front().without_terminator())
    visit(&op);
  Values results;
  for (auto [number, result] : llvm::enumerate(getYielded(function)))
    results.push_back(wanted[number] ? stack(result) : get(result));
  return results;
}

Values Batcher::apply(Region &function, ValueRange arguments) {
  return apply(function, arguments, BitVector(arguments.size(), true),
               BitVector(getYielded(function).size(), true));
}

//===----------------------------------------------------------------------===//
// Scalar code
//===----------------------------------------------------------------------===//

Values Batcher::copyAt(Value member, iterator_range<Block::iterator> ops,
                       IRMapping inner, ValueRange results) {
  auto bring = [&](Value value) {
    if (!inner.contains(value))
      inner.map(value, differs(value) && !isArray(value)
                           ? e.readAt(get(value), member)
                           : get(value));
    return inner.lookup(value);
  };
  for (Operation &op : ops) {
    llvm::for_each(getSources(&op), bring);
    e.clone(op, inner);
    op.walk([&](Operation *original) {
      if (!isa<IndexOp, LinearIndexOp, tensor::ExtractOp, tensor::DimOp>(
              original) ||
          !differs(original->getOperand(0)))
        return;
      Operation *copy = inner.lookup(original->getResult(0)).getDefiningOp();
      ArrayBuilder at(copy);
      Value array = copy->getOperand(0);
      Values index = copy->getOperands().drop_front();
      if (auto list = copy->getAttrOfType<DenseI64ArrayAttr>("list"))
        index = at.getValues(list, index);
      if (isa<LinearIndexOp>(copy)) {
        Values extents = at.measure(array);
        Int rest = at(index.pop_back_val());
        for (size_t axis = extents.size() - 1; axis > 1; --axis)
          index.insert(index.begin(),
                       std::exchange(rest, rest / extents[axis]) %
                           extents[axis]);
        index.insert(index.begin(), extents.size() > 1, rest);
      }
      Value own = isa<tensor::DimOp>(copy)
                      ? at.getExtent(array, *getConstantIntValue(index[0]) + 1)
                      : at.readAt(array, join(member, index));
      copy->getResult(0).replaceAllUsesWith(own);
      inner.map(Value(original->getResult(0)), own);
      copy->erase();
    });
  }
  return llvm::map_to_vector(results, bring);
}

Values Batcher::applyAt(Value member, Region &function, ValueRange arguments) {
  IRMapping inner;
  inner.map(function.getArguments(), arguments);
  return copyAt(member, function.front().without_terminator(), inner,
                getYielded(function));
}

Batcher::Results Batcher::batchElements(Operation *op) {
  auto generate = [&](ValueRange extents,
                      function_ref<Values(Value, ValueRange)> body) {
    return e.generate(
        op->getResultTypes(), join(size, extents),
        [&](ValueRange index) { return body(index[0], index.drop_front()); });
  };
  auto read = [&](ValueRange arrays, Value member, ValueRange index) -> Values {
    return llvm::map_to_vector(arrays, [&](Value array) {
      return e.readAt(get(array),
                      differs(array) ? join(member, index) : Values(index));
    });
  };
  auto at = [&](Value member, ArrayRef<int64_t> list, ValueRange values) {
    return e.getValues(list, copyAt(member, {{}, {}}, {}, values));
  };
  auto measure = [&](Value array) {
    return Values(ArrayRef(e.measure(get(array))).drop_front(differs(array)));
  };

  if (!holds(op, [](Operation *each) {
        return isCollective(each) || isa<AssertOp>(each) ||
               llvm::any_of(each->getResults(), isArray);
      }))
    return generate({}, [&](Value member, ValueRange) {
      return copyAt(member, {op->getIterator(), std::next(op->getIterator())},
                    {}, op->getResults());
    });
  return llvm::TypeSwitch<Operation *, Results>(op)
      .Case([&](MapOp map) {
        Values arrays = stack(map.getArrays());
        Value members = e.enumerate(e.measure(arrays[0]))[0];
        return e.Importer::map(
            op->getResultTypes(), join(arrays, members), [&](ValueRange x) {
              return applyAt(x.back(), map.getBody(), x.drop_back());
            });
      })
      .Case<GenerateOp, BackpermuteOp>([&](auto each) -> Results {
        if (anyDiffers(each.getListValues()))
          return std::nullopt;
        return generate(e.getValues(each.getList(), get(each.getListValues())),
                        [&](Value member, ValueRange index) {
                          Values found = applyAt(member, each.getBody(), index);
                          return isa<GenerateOp>(op)
                                     ? found
                                     : read(op->getOperands().take_front(
                                                op->getNumResults()),
                                            member, found);
                        });
      })
      .Case([&](SliceOp slice) {
        Values extents;
        for (auto [entry, extent] :
             llvm::zip(slice.getList(), measure(slice.getArrays()[0])))
          extents.append(entry == kAll, extent);
        return generate(extents, [&](Value member, ValueRange index) {
          Values source = at(member, slice.getList(), slice.getListValues());
          auto next = index.begin();
          for (Value &own : source)
            own = own ? own : *next++;
          return read(slice.getArrays(), member, source);
        });
      })
      .Case([&](tensor::ExtractSliceOp slice) -> Results {
        if (anyDiffers(slice.getSizes()) || anyDiffers(slice.getStrides()))
          return std::nullopt;
        llvm::SmallBitVector dropped = slice.getDroppedDims();
        Values strides =
            e.getValues(slice.getStaticStrides(), get(slice.getStrides()));
        Values extents;
        for (auto [axis, extent] : llvm::enumerate(
                 e.getValues(slice.getStaticSizes(), get(slice.getSizes()))))
          extents.append(!dropped[axis], extent);
        return generate(extents, [&](Value member, ValueRange index) {
          Values source =
              at(member, slice.getStaticOffsets(), slice.getOffsets());
          auto next = index.begin();
          for (auto [axis, own] : llvm::enumerate(source))
            own = dropped[axis] ? own : e(*next++) * strides[axis] + own;
          return read(slice.getSource(), member, source);
        });
      })
      .Case([&](PermuteOp scatter) -> Results {
        if (anyDiffers(getCaptures(scatter.getCombiner())))
          return std::nullopt;
        Values arrays = stack(scatter.getArrays());
        Values defaults = stack(scatter.getDefaults());
        auto made = PermuteOp::create(e, ValueRange(defaults).getTypes(),
                                      arrays, defaults, scatter.getUnique());
        made->setDiscardableAttrs(op->getDiscardableAttrDictionary());
        scatter.getCombiner().cloneInto(&made.getCombiner(), scope);
        e.define(made.getTarget(),
                 SmallVector<Type>(getRank(arrays[0]), e.getIndexType()),
                 [&](ValueRange index) {
                   Values found = applyAt(index[0], scatter.getTarget(),
                                          index.drop_front());
                   found.insert(found.begin() + 1, index[0]);
                   return found;
                 });
        return Values(made.getResults());
      })
      .Default(std::nullopt);
}

//===----------------------------------------------------------------------===//
// Other ops
//===----------------------------------------------------------------------===//

Values Batcher::batchCustom(CustomVjpOp op) {
  Values outputs = stack(op.getOutputs());
  auto made = CustomVjpOp::create(e, ValueRange(outputs).getTypes(), outputs,
                                  get(op.getInputs()));
  e.define(made.getBody(), made.getResultTypes(), [&](ValueRange seeds) {
    Values shares = apply(op.getBody(), seeds);
    for (auto [share, input] : llvm::zip(shares, op.getInputs()))
      if (!differs(input))
        share = isArray(input) ? e.sum(share, 0) : e.sumAll(share);
    return shares;
  });
  return made.getResults();
}

/// Reports for the first member that fails.
void Batcher::batchAssertion(AssertOp op) {
  Value numbers = e.generate(e.getIndexType(), size, [&](ValueRange member) {
    return e.select(copyAt(member[0], {{}, {}}, {}, op.getCondition())[0], size,
                    member);
  })[0];
  Value least = e.fold(numbers, 0, e.index(kMaxElements),
                       [&](Value a, Value b) { return e(a).min(b); });
  Int first = e(e.readAt(least, {}));
  Values shown = e.choose(
      first < size, [&] { return copyAt(first, {{}, {}}, {}, op.getValues()); },
      e.zeros(op.getValues().getTypes()));
  e.require(first >= size, {op.getFault(), op.getMessage().str(), shown});
}

/// Whether an op's results may have other extents for each member.
bool Batcher::mayBeRagged(Operation *op) const {
  return holds<FilterOp>(op) ||
         (isCollective(op) && !isa<tensor::InsertSliceOp>(op) &&
          llvm::any_of(op->getOperands(), [&](Value each) {
            return differs(each) && each.getType().isIndex();
          }));
}

Values Batcher::batchByTurns(Operation *op) {
  outcome =
      std::max(outcome, mayBeRagged(op) ? Outcome::Ragged : Outcome::ByTurns);
  auto run = [&](Value member) {
    IRMapping inner;
    for (Value input : getSources(op))
      inner.map(input, differs(input)
                           ? e.peek(get(input), member, input.getType())
                           : get(input));
    return Values(e.clone(*op, inner)->getResults());
  };
  return stackByTurns(op->getResults(), run);
}

/// The first member gives the extents of the results.
Values Batcher::stackByTurns(ValueRange models,
                             function_ref<Values(Value)> run) {
  auto runAll = [&] {
    Values stacks = run(e.index(0));
    for (Value &first : stacks)
      first = e.push(e.makeStack(size, first), e.index(0), first);
    return e.loop(e.index(1), size, 1, stacks, [&](Int member, Values now) {
      for (auto [stack, result] : llvm::zip(now, run(member)))
        stack = e.push(stack, member, result);
      return now;
    });
  };
  return e.choose(
      e(size) > 0,
      [&] {
        Values stacks = runAll();
        for (auto [stack, model] : llvm::zip(stacks, models))
          stack = e.recast(stack, getStackedType(model.getType()));
        return stacks;
      },
      [&] { return makeEmptyStacks(models); });
}

Values Batcher::makeEmptyStacks(ValueRange models) {
  return llvm::map_to_vector(models, [&](Value model) {
    Values extents{e.index(0)};
    for (unsigned axis : llvm::seq(getRank(model)))
      extents.push_back(
          e.index(std::max<int64_t>(getArrayType(model).getDimSize(axis), 0)));
    return e.recast(e.fill(extents, e.zero(getElement(model))),
                    getStackedType(model.getType()));
  });
}

void Batcher::visit(Operation *op) {
  e.setLoc(op->getLoc());
  if (!anyDiffers(getSources(op)))
    return (void)e.clone(*op, scope);
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return scope.map(Value(dim), e.getExtent(get(dim.getSource()),
                                             *dim.getConstantIndex() + 1));

  if (auto assertion = dyn_cast<AssertOp>(op))
    return batchAssertion(assertion);
  if (isa<ReuseOp>(op))
    return;

  Results results;
  if (isa<StopGradientOp>(op))
    results = {StopGradientOp::create(e, stack(op->getOperand(0)))};
  else if (auto custom = dyn_cast<CustomVjpOp>(op))
    results = batchCustom(custom);
  for (auto rule : {&Batcher::batchAxes, &Batcher::batchElements})
    if (!results && op->getNumResults() > 0)
      results = (this->*rule)(op);
  if (!results)
    results = batchControl(op);
  if (!results)
    results = batchByTurns(op);
  for (auto [result, value, type] :
       llvm::zip(op->getResults(), *results, getStackedTypes(op))) {
    scope.map(Value(result), e.recast(value, type));
    differing.insert(result);
  }
}

Values accel::expandBatch(ArrayBuilder &e, VmapOp op) {
  Value size = e.getExtent(op.getArrays()[0], 0);
  for (Value array : op.getArrays().drop_front()) {
    Value own = e.getExtent(array, 0);
    e.require(e(own).eq(size), {Fault::Size,
                                "the mapped axes have the extents {0} and {1}",
                                {size, own}});
  }
  auto outcome = Batcher::Outcome::Regular;
  Batcher batcher(e, size, outcome);
  Draft draft(e);
  e.define(draft.get(), {}, [&](ValueRange) {
    return batcher.apply(op.getBody(), op.getArrays());
  });
  auto applyAt = [&](Value member) {
    Values slices;
    for (auto [array, type] :
         llvm::zip(op.getArrays(), op.getBody().getArgumentTypes()))
      slices.push_back(e.peek(array, member, type));
    return e.apply(op.getBody(), slices);
  };

  // A thread for each member is better than a launch for each.
  if (outcome != Batcher::Outcome::Regular && canSerialize(op) &&
      llvm::none_of(getYielded(op.getBody()), getRank)) {
    Values results =
        e.generate(op.getResultTypes(), size, [&](ValueRange member) {
          return llvm::map_to_vector(applyAt(member[0]), [&](Value result) {
            return isArray(result) ? e.readAt(result, {}) : result;
          });
        });
    hoistInvariants(results[0].getDefiningOp());
    serialize(results[0].getDefiningOp());
    return results;
  }
  if (outcome == Batcher::Outcome::Ragged)
    return batcher.stackByTurns(getYielded(op.getBody()), applyAt);
  return e.apply(draft.get(), {});
}
