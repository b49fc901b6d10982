//===- Elements.cpp - Derivatives of maps and gathers ---------------------===//
//
// The derivative of a map is a map of its function's derivative. A scalar that
// the function captures gets a sum. An array that it reads gets a sum along the
// axes that the index ignores, and then a scatter, unless that index is the
// map's own.
//
//===----------------------------------------------------------------------===//

#include "Reverser.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

class Reverser::Elements {
public:
  /// With no arrays, the function takes indices.
  Elements(Reverser &r, Region &function, ValueRange arrays, ValueRange seeds);
  void pull();

private:
  Pulled pullOne(ValueRange element, const Setting &setting) const;
  /// The arrays of some values of `reversed`.
  Values compute(ValueRange values);
  /// Its arguments at an index.
  Values readInputs(ValueRange index);
  SetVector<Value> findNeeded(ValueRange values) const;
  Values copy(ValueRange values, IRMapping scope);
  SmallVector<unsigned> findIgnoredAxes(const Deposit &deposit);
  void make(const Deposit &deposit);
  void updateInLoops(ValueRange read);

  Reverser &r;
  ArrayBuilder &e;
  Region &function;
  Values arrays, seeds, extents;
  /// The primal arrays or the indices, and then the seeds that are not zero.
  Values inputs;
  Draft draft{e};
  Region &reversed = draft.get();
};

Reverser::Elements::Elements(Reverser &r, Region &function, ValueRange arrays,
                             ValueRange seeds)
    : r(r), e(r.e), function(function), arrays(arrays), seeds(seeds) {
  Values given = llvm::filter_to_vector(seeds, std::identity());
  extents = e.measure(given[0]);
  inputs =
      join(arrays.empty() ? e.enumerate(extents) : r.primals(arrays), given);
}

Reverser::Pulled Reverser::Elements::pullOne(ValueRange element,
                                             const Setting &setting) const {
  Call call{.arguments = element.take_front(function.getNumArguments())};
  for (Value array : arrays)
    call.varies.push_back(r.varies(array));
  size_t next = call.arguments.size();
  for (Value seed : seeds)
    call.seeds.push_back(seed ? element[next++] : Value());
  return r.pull(function, call, setting);
}

SetVector<Value> Reverser::Elements::findNeeded(ValueRange values) const {
  SetVector<Value> needed(llvm::from_range, values);
  for (size_t next = 0; next < needed.size(); ++next)
    if (Operation *op = needed[next].getDefiningOp();
        op && op->getParentRegion() == &reversed)
      needed.insert_range(getSources(op));
  return needed;
}

Values Reverser::Elements::copy(ValueRange values, IRMapping scope) {
  SetVector<Value> needed = findNeeded(values);
  for (Operation &op : reversed.getOps())
    if (llvm::any_of(op.getResults(),
                     [&](Value result) { return needed.contains(result); }))
      e.clone(op, scope);
  return llvm::map_to_vector(
      values, [&](Value value) { return scope.lookupOrDefault(value); });
}

/// A loop keeps whatever these read, so they read no more than they must.
Values Reverser::Elements::compute(ValueRange values) {
  // A further derivative must still see which reads are at the own index.
  if (arrays.empty())
    return e.generate(values.getTypes(), extents, [&](ValueRange index) {
      IRMapping scope;
      scope.map(reversed.getArguments(), readInputs(index));
      return copy(values, scope);
    });
  SetVector<Value> needed = findNeeded(values);
  Values arguments, read;
  for (auto [argument, input] : llvm::zip(reversed.getArguments(), inputs))
    if (needed.contains(argument) ||
        argument == reversed.getArguments().back()) {
      arguments.push_back(argument);
      read.push_back(input);
    }
  return e.Importer::map(values.getTypes(), read, [&](ValueRange element) {
    IRMapping scope;
    scope.map(arguments, element);
    return copy(values, scope);
  });
}

Values Reverser::Elements::readInputs(ValueRange index) {
  Values element = arrays.empty() ? index : ValueRange();
  for (Value array : ArrayRef(inputs).drop_front(element.size()))
    element.push_back(e.readAt(array, index));
  return element;
}

SmallVector<unsigned>
Reverser::Elements::findIgnoredAxes(const Deposit &deposit) {
  SetVector<Value> needed =
      findNeeded(deposit.condition ? join(deposit.condition, deposit.indices)
                                   : deposit.indices);
  auto isNeeded = [&](Value argument) { return needed.contains(argument); };
  size_t indices = arrays.empty() ? extents.size() : 0;
  if (llvm::any_of(reversed.getArguments().drop_front(indices), isNeeded))
    return {};
  return llvm::filter_to_vector(
      llvm::seq<unsigned>(extents.size()), [&](unsigned axis) {
        return axis >= indices || !isNeeded(reversed.getArgument(axis));
      });
}

void Reverser::Elements::make(const Deposit &deposit) {
  SmallVector<unsigned> ignored = findIgnoredAxes(deposit);
  Value shares = e.sum(compute(deposit.value)[0], ignored);
  Value array = r.primal(deposit.array);
  Values kept;
  for (unsigned axis : llvm::seq<unsigned>(arrays.empty() ? extents.size() : 0))
    if (!llvm::is_contained(ignored, axis))
      kept.push_back(reversed.getArgument(axis));
  if (!deposit.condition && getRank(shares) == kept.size() &&
      std::ranges::is_permutation(kept, deposit.indices)) {
    auto order =
        llvm::map_to_vector(deposit.indices, [&](Value index) -> int64_t {
          return llvm::find(kept, index) - kept.begin();
        });
    return r.add(deposit.array, e.padWithZeros(e.transpose(shares, order),
                                               Values(kept.size(), e.index(0)),
                                               e.measure(array)));
  }

  auto target = [&](ValueRange own) {
    Values index = own;
    Int exists = e.boolean(true);
    for (unsigned axis : ignored) {
      index.insert(index.begin() + axis, e.index(0));
      exists = exists & (e(extents[axis]) > 0);
    }
    Values wanted =
        join(deposit.condition ? deposit.condition : e.boolean(true),
             deposit.indices);
    auto find = [&] {
      IRMapping scope;
      scope.map(reversed.getArguments(), readInputs(index));
      return copy(wanted, scope);
    };
    return e.choose(exists, find, e.zeros(ValueRange(wanted).getTypes()));
  };
  bool isInPlace = getElement(shares) == getElement(array);
  Value total =
      isInPlace ? std::exchange(r.cotangents[deposit.array], nullptr) : nullptr;
  total = e.scatter(
      shares,
      total ? total : e.fill(e.measure(array), e.zero(getElement(shares))),
      target, std::bind_front(&ArrayBuilder::add, &e));
  r.add(deposit.array, total);
  r.sparse.insert(total);
}

/// A loop reads any number of elements, so only a kernel can scatter to them.
void Reverser::Elements::updateInLoops(ValueRange read) {
  auto zeros = llvm::map_to_vector(read, [&](Value array) {
    return e.fill(e.measure(r.primal(array)),
                  e.zero(e.widen(getElement(array))));
  });
  KernelOp kernel =
      e.kernel(extents, zeros, [&](ValueRange index, ValueRange outs) {
        Setting setting = r.asScalar();
        for (auto [array, out] : llvm::zip(read, outs))
          setting.handles[array] = out;
        pullOne(readInputs(index), setting);
      });
  for (auto [array, total] : llvm::zip(read, kernel.getResults()))
    r.add(array, total);
}

void Reverser::Elements::pull() {
  Pulled pulled;
  Values shares, takers;
  e.define(reversed, getElementTypes(ValueRange(inputs).getTypes()),
           [&](ValueRange element) {
             pulled = pullOne(element, r.asScalar());
             for (auto [array, share] : llvm::zip(arrays, pulled.arguments))
               if (share) {
                 takers.push_back(array);
                 shares.push_back(e.convert(share, getElement(array)));
               }
             return Values();
           });
  // Fusion stores all the results of a map or none, so cheap ones stand apart.
  constexpr int64_t kMostRepeatedWork = 64;
  size_t together =
      estimateWork(reversed) <= kMostRepeatedWork ? 1 : shares.size();
  for (size_t first = 0; first < shares.size(); first += together)
    for (auto [array, share] :
         llvm::zip(ArrayRef(takers).drop_front(first),
                   compute(ArrayRef(shares).slice(first, together))))
      r.add(array, share);
  for (auto [scalar, share] : pulled.captured)
    r.add(scalar, e.sumAll(compute(share)[0]));

  SetVector<Value> readInLoops;
  function.walk([&](LoopLikeOpInterface loop) {
    for (Value input : getSources(loop))
      if (isArray(input) && r.varies(input))
        readInLoops.insert(input);
  });
  for (const Deposit &deposit : pulled.deposits)
    if (!readInLoops.contains(deposit.array))
      make(deposit);
  if (!readInLoops.empty())
    updateInLoops(readInLoops.getArrayRef());
}

//===----------------------------------------------------------------------===//
// Ops
//===----------------------------------------------------------------------===//

/// Sends each cotangent back to the position on an axis that its element came
/// from.
static Value sendBack(ArrayBuilder &e, Value seed, Value positions, Value array,
                      unsigned axis) {
  return e.scatter(seed, e.zerosLike(array), [&](Values index) {
    index[axis] = e.readAt(positions, index);
    return join(e.boolean(true), index);
  });
}

void Reverser::pullMap(Operation *op, ValueRange seeds) {
  ValueRange arrays = isa<MapOp>(op) ? op->getOperands() : ValueRange();
  Elements(*this, op->getRegion(0), arrays, seeds).pull();
}

void Reverser::pullZip(ZipWithOp op, ValueRange seeds) {
  pullThrough(seeds, [&] {
    Values sizes = e.measure(primal(op.getResult(0)));
    Part common{Values(sizes.size(), e.index(0)), sizes,
                Values(sizes.size(), e.index(1))};
    Values parts = llvm::map_to_vector(
        op.getArrays(), [&](Value array) { return e.extract(array, common); });
    return e.Importer::map(op.getResultTypes(), parts, [&](ValueRange element) {
      return e.apply(op.getBody(), element);
    });
  });
}

void Reverser::pullGather(BackpermuteOp op, ValueRange seeds) {
  pullThrough(seeds, [&] {
    return e.generate(op.getResultTypes(), e.measure(primal(op.getResult(0))),
                      [&](ValueRange index) -> Values {
                        Values source = e.apply(op.getBody(), index);
                        return llvm::map_to_vector(
                            op.getArrays(), [&](Value array) {
                              return e.readAt(array, source);
                            });
                      });
  });
}

/// A sort or a filter, which runs again with the positions beside it.
void Reverser::pullSelection(Operation *op, ValueRange seeds) {
  auto sort = dyn_cast<SortOp>(op);
  unsigned axis = sort ? getCombinedAxis(sort) : 0;
  Values arrays = primals(sort ? sort.getArrays() : op->getOperands());
  arrays.push_back(e.enumerate(e.measure(arrays[0]))[axis]);
  auto types =
      e.getArrayTypes(getRank(arrays[0]), ValueRange(arrays).getTypes());
  Operation *again =
      sort ? SortOp::create(e, types, arrays,
                            sort.getCount() ? primal(sort.getCount()) : Value(),
                            sort.getDescendingAttr(),
                            sort.getUnsignedKeysAttr(), sort.getAxisAttr())
                 .getOperation()
           : FilterOp::create(e, types, arrays);
  if (!sort)
    e.define(again->getRegion(0), getElementTypes(types),
             [&](ValueRange element) {
               return apply(op->getRegion(0), element.drop_back());
             });
  for (auto [array, seed] : llvm::zip(op->getOperands(), seeds))
    if (seed)
      add(array, [&] {
        return sendBack(e, seed, again->getResults().back(), primal(array),
                        axis);
      });
}

/// A cotangent that was only extended can then go to tensor cores as it was.
static Value storeAsHalves(ArrayBuilder &e, Value seed) {
  auto map = seed ? seed.getDefiningOp<MapOp>() : nullptr;
  auto extension =
      map ? getYielded(map.getBody())[0].getDefiningOp<arith::ExtFOp>()
          : nullptr;
  if (!extension || map.getNumResults() != 1 ||
      extension.getIn() != map.getBody().getArgument(0))
    return seed;
  Value halves = map.getArrays()[0];
  return e.convert(ComputeOp::create(e, halves.getType(), halves).getResult(0),
                   getElement(seed));
}

/// A cotangent is then a sum of products again, which a test of each for zero
/// would hide from the tiles.
void Reverser::pullContraction(ContractOp op, ValueRange seeds) {
  bool hadChoices =
      std::exchange(setting.hasChoices, holds<arith::SelectOp, scf::IfOp>(op));
  pullThrough(
      llvm::map_to_vector(seeds, std::bind_front(storeAsHalves, std::ref(e))),
      [&] {
        Values extents;
        for (auto [number, array] : llvm::enumerate(op.getArrays()))
          for (auto [axis, loop] : llvm::enumerate(op.getLoopsOf(number))) {
            extents.resize(std::max<size_t>(extents.size(), loop + 1));
            extents[loop] =
                extents[loop] ? extents[loop] : e.getExtent(array, axis);
          }
        unsigned kept = getRank(op.getResult(0));
        Values terms =
            e.generate(op.getResultTypes(), extents, [&](ValueRange index) {
              Values element;
              for (auto [number, array] : llvm::enumerate(op.getArrays()))
                element.push_back(
                    e.readAt(array, llvm::map_to_vector(op.getLoopsOf(number),
                                                        [&](int64_t loop) {
                                                          return index[loop];
                                                        })));
              return e.apply(op.getBody(), element);
            });
        if (extents.size() != kept + 1)
          terms = e.reshape(
              terms, join(ArrayRef(extents).take_front(kept),
                          e.product(ArrayRef(extents).drop_front(kept))));
        auto fold = FoldOp::create(e, op.getResultTypes(), terms, op.getInit(),
                                   IntegerAttr(), op.getCommutative());
        fold->setDiscardableAttrs(op->getDiscardableAttrDictionary());
        IRMapping none;
        op.getCombiner().cloneInto(&fold.getCombiner(), none);
        return Values(fold.getResults());
      });
  setting.hasChoices = hadChoices;
}
