//===- Batcher.cpp - Applies a function along a new first axis ------------===//
//
// A value that differs within the batch becomes an array with one more axis,
// and an op on such values becomes the op that one would write for those
// arrays. An op with no such form runs in a loop over the batch. If its extents
// may differ too, as a filter's do, then the whole function does.
//
//===----------------------------------------------------------------------===//

#include "Batcher.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
class Batcher {
public:
  Batcher(ArrayBuilder &e, Value size) : e(e), size(size) {}

  /// Copies a function, some of whose arguments and results have the new axis.
  Values apply(Region &function, ValueRange arguments, const BitVector &given,
               const BitVector &wanted);
  Values stackByTurns(ValueRange models, function_ref<Values(Value)> run);

  /// Set if what has been emitted cannot be used.
  bool isRagged = false;

private:
  bool mayBeRagged(Operation *op) const;
  bool differs(Value value) const { return differing.contains(value); }
  bool anyDiffers(const auto &values) const {
    return llvm::any_of(values, [&](Value value) { return differs(value); });
  }
  Value get(Value value) const { return scope.lookupOrDefault(value); }
  Values get(ValueRange values) const {
    return llvm::map_to_vector(values, [&](Value value) { return get(value); });
  }
  /// With the new axis, whether or not it differs along that.
  Value stack(Value value);
  Values stack(ValueRange values) {
    return llvm::map_to_vector(values,
                               [&](Value value) { return stack(value); });
  }
  Type getStackedType(Type type) const;
  SmallVector<Type> getStackedTypes(Operation *op) const {
    return llvm::map_to_vector(op->getResultTypes(),
                               [&](Type type) { return getStackedType(type); });
  }

  /// Copies scalar code for one member of the batch.
  Values copyAt(Value member, iterator_range<Block::iterator> ops,
                IRMapping inner, ValueRange results);
  Values applyAt(Value member, Region &function, ValueRange arguments);

  // These give nothing for an op that they have no form for.
  using Results = std::optional<Values>;
  Results batchElements(Operation *op);
  Results batchAxes(Operation *op);
  Results batchControl(Operation *op);
  Values batchCustom(CustomVjpOp op);
  Values batchByTurns(Operation *op);
  void visit(Operation *op);

  ArrayBuilder &e;
  Value size;
  IRMapping scope;
  DenseSet<Value> differing;
};
} // namespace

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
// Ops that only gain an axis
//===----------------------------------------------------------------------===//

static SmallVector<int64_t> prepend(int64_t first, ArrayRef<int64_t> list,
                                    int64_t added = 0) {
  SmallVector<int64_t> longer{first};
  for (int64_t entry : list)
    longer.push_back(entry + added);
  return longer;
}

Batcher::Results Batcher::batchAxes(Operation *op) {
  constexpr int64_t kValue = ShapedType::kDynamic;
  auto segments =
      isa<FoldSegOp, ScanSegOp>(op) ? op->getOperands().back() : Value();
  if (!isa<ComputeOp, ReshapeOp, ReplicateOp, BroadcastOp, TransposeOp, SliceOp,
           FoldOp, ScanOp, FoldSegOp, ScanSegOp, SortOp, ContractOp, StencilOp,
           tensor::CastOp, tensor::ConcatOp, tensor::PadOp,
           tensor::ExtractSliceOp, tensor::InsertSliceOp>(op) ||
      differs(segments) ||
      llvm::any_of(
          op->getOperands(),
          [&](Value each) { return differs(each) && !isArray(each); }) ||
      llvm::any_of(op->getRegions(), [&](Region &region) {
        return anyDiffers(getCaptures(region));
      }))
    return std::nullopt;
  if (auto stencil = dyn_cast<StencilOp>(op))
    for (unsigned array : llvm::seq<unsigned>(stencil.getArrays().size()))
      if (stencil.getBoundary(array).function)
        return std::nullopt;

  Values operands = get(op->getOperands());
  for (auto [operand, original] : llvm::zip(operands, op->getOperands()))
    if (isArray(original) && original != segments && !isa<ContractOp>(op))
      operand = stack(original);
  if (isa<BroadcastOp>(op))
    for (Value &array :
         MutableArrayRef(operands).take_front(op->getNumResults()))
      while (getRank(array) <= getRank(op->getResult(0))) {
        SmallVector<int64_t> shape(getArrayType(array).getShape());
        shape.insert(shape.begin() + 1, 1);
        array = e.recast(e.spread(array, 1, e.index(1)),
                         getArrayType(array).clone(shape));
      }
  Operation *copy = e.clone(*op, scope);
  copy->setOperands(operands);
  for (auto [result, type] : llvm::zip(copy->getResults(), getStackedTypes(op)))
    result.setType(type);

  llvm::TypeSwitch<Operation *>(copy)
      .Case<ReplicateOp, SliceOp>(
          [&](auto each) { each.setList(prepend(kAll, each.getList())); })
      .Case<ReshapeOp, BroadcastOp>([&](auto each) {
        each.setList(prepend(kValue, each.getList()));
        each.getListValuesMutable().assign(join(size, each.getListValues()));
      })
      .Case([&](TransposeOp each) {
        each.setAxes(prepend(0, each.getAxes(), 1));
      })
      .Case<FoldOp, ScanOp, SortOp>([&](auto each) {
        if (each.getAxis())
          each.setAxis(*each.getAxis() + 1);
      })
      .Case([&](tensor::ConcatOp each) { each.setDim(each.getDim() + 1); })
      .Case([&](tensor::PadOp each) {
        each.setStaticLow(prepend(0, each.getStaticLow()));
        each.setStaticHigh(prepend(0, each.getStaticHigh()));
        each.getRegion().insertArgument(0U, e.getIndexType(), e.getLoc());
      })
      .Case<tensor::ExtractSliceOp, tensor::InsertSliceOp>([&](auto each) {
        each.setStaticOffsets(prepend(0, each.getStaticOffsets()));
        each.setStaticSizes(prepend(kValue, each.getStaticSizes()));
        each.setStaticStrides(prepend(1, each.getStaticStrides()));
        each.getSizesMutable().assign(join(size, each.getSizes()));
      })
      .Case([&](ContractOp each) {
        SmallVector<Attribute> lists;
        for (auto [number, array] :
             llvm::enumerate(cast<ContractOp>(op).getArrays()))
          lists.push_back(e.getDenseI64ArrayAttr(
              ArrayRef<int64_t>(prepend(0, each.getLoopsOf(number), 1))
                  .drop_front(!differs(array))));
        each.setLoopsAttr(e.getArrayAttr(lists));
      })
      .Case([&](StencilOp each) {
        each.walk(
            [](TapOp tap) { tap.setOffsets(prepend(0, tap.getOffsets())); });
        SmallVector<Attribute> boundaries(each.getBoundaries().getValue());
        for (Attribute &boundary : boundaries)
          if (auto modes = dyn_cast<ArrayAttr>(boundary);
              modes && modes.size() > 1) {
            SmallVector<Attribute> longer{modes[0]};
            llvm::append_range(longer, modes);
            boundary = e.getArrayAttr(longer);
          }
        each.setBoundariesAttr(e.getArrayAttr(boundaries));
      });
  return Values(copy->getResults());
}

//===----------------------------------------------------------------------===//
// Control
//===----------------------------------------------------------------------===//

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

Batcher::Results Batcher::batchControl(Operation *op) {
  BitVector all(op->getNumResults(), true);
  if (auto branch = dyn_cast<scf::IfOp>(op); branch &&
                                             !differs(branch.getCondition()) &&
                                             !branch.getElseRegion().empty())
    return e.choose(
        get(branch.getCondition()),
        [&] { return apply(branch.getThenRegion(), {}, {}, all); },
        [&] { return apply(branch.getElseRegion(), {}, {}, all); });

  auto loop = dyn_cast<scf::ForOp>(op);
  if (!loop ||
      anyDiffers(op->getOperands().take_front(loop.getNumControlOperands())) ||
      loop.getUnsignedCmp())
    return std::nullopt;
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

Values Batcher::batchCustom(CustomVjpOp op) {
  Values outputs = stack(op.getOutputs());
  auto made = CustomVjpOp::create(e, ValueRange(outputs).getTypes(), outputs,
                                  get(op.getInputs()));
  e.define(made.getBody(), made.getResultTypes(), [&](ValueRange seeds) {
    Values shares = apply(op.getBody(), seeds, BitVector(seeds.size(), true),
                          BitVector(op.getInputs().size(), true));
    for (auto [share, input] : llvm::zip(shares, op.getInputs()))
      if (!differs(input))
        share = isArray(input) ? e.sum(share, 0) : e.sumAll(share);
    return shares;
  });
  return made.getResults();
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
  isRagged |= mayBeRagged(op);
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
  return e.choose(e(size) > 0, runAll, [&]() -> Values {
    return llvm::map_to_vector(models, [&](Value result) {
      Values extents{size};
      for (unsigned axis : llvm::seq(getRank(result)))
        extents.push_back(e.index(
            std::max<int64_t>(getArrayType(result).getDimSize(axis), 0)));
      return e.fill(extents, e.zero(getElement(result)));
    });
  });
}

void Batcher::visit(Operation *op) {
  e.setLoc(op->getLoc());
  if (!anyDiffers(getSources(op)))
    return (void)e.clone(*op, scope);
  if (auto dim = dyn_cast<tensor::DimOp>(op))
    return scope.map(Value(dim), e.getExtent(get(dim.getSource()),
                                             *dim.getConstantIndex() + 1));

  Results results;
  if (isa<StopGradientOp>(op))
    results = {StopGradientOp::create(e, stack(op->getOperand(0)))};
  else if (auto custom = dyn_cast<CustomVjpOp>(op))
    results = batchCustom(custom);
  for (auto rule :
       {&Batcher::batchAxes, &Batcher::batchElements, &Batcher::batchControl})
    if (!results && op->getNumResults() > 0)
      results = (this->*rule)(op);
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
  Batcher batcher(e, size);
  Draft draft(e);
  e.define(draft.get(), {}, [&](ValueRange) {
    return batcher.apply(op.getBody(), op.getArrays(),
                         BitVector(op.getArrays().size(), true),
                         BitVector(op.getNumResults(), true));
  });
  if (!batcher.isRagged)
    return e.apply(draft.get(), {});
  return batcher.stackByTurns(getYielded(op.getBody()), [&](Value member) {
    Values slices;
    for (auto [array, type] :
         llvm::zip(op.getArrays(), op.getBody().getArgumentTypes()))
      slices.push_back(e.peek(array, member, type));
    return e.apply(op.getBody(), slices);
  });
}
