//===- Folds.cpp - Derivatives of folds and scans -------------------------===//
//
// For a scan with the results y, the cotangent r[i] of the running total is
//
//   r[i] = g[i] + pull(y[i], x[i + 1], r[i + 1])
//
// where `pull` gives the cotangent of the operator's first operand. That is
// itself a scan in the other direction, of the triples (y[i], x[i + 1], g[i]).
// It can be regrouped whenever the operator can, and needs no neutral element.
// A fold by any operator but a sum or an extreme is the last element of a scan.
//
//===----------------------------------------------------------------------===//

#include "Reverser.h"

#include "AccDialect/IR/Fields.h"

using namespace mlir;
using namespace mlir::accel;

Values accel::scanLike(ArrayBuilder &e, Operation *model, ValueRange arrays,
                       unsigned axis, Direction direction,
                       function_ref<Values(ValueRange, ValueRange)> combine) {
  auto scan =
      ScanOp::create(e, e.getArrayTypes(getRank(arrays[0]), arrays.getTypes()),
                     arrays, ValueRange(), direction, /*exclusive=*/false,
                     e.getI64IntegerAttr(axis), /*commutative=*/false);
  scan->setAttr(model->hasAttr(kInOrder) ? kInOrder : kAssociative,
                e.getUnitAttr());
  e.define(scan.getCombiner(),
           getElementTypes(ValueRange(join(arrays, arrays)).getTypes()),
           [&](ValueRange both) {
             ValueRange left = both.take_front(arrays.size());
             ValueRange right = both.drop_front(arrays.size());
             return direction == Direction::Left ? combine(left, right)
                                                 : combine(right, left);
           });
  return scan.getResults();
}

Values accel::shift(ArrayBuilder &e, ValueRange arrays, unsigned axis,
                    int distance) {
  return llvm::map_to_vector(arrays, [&](Value array) {
    Values extents = e.measure(array);
    return e.generate(getElement(array), extents, [&](Values index) {
      index[axis] = NeighbourOp::create(e, index[axis], distance, extents[axis],
                                        Edge::Clamp);
      return Values{e.readAt(array, index)};
    })[0];
  });
}

/// The function of an earlier total and a later element.
static auto inOrderOf(ArrayBuilder &e, Region &combiner, Direction direction) {
  return [&e, &combiner, direction](ValueRange earlier, ValueRange later) {
    return e.apply(combiner, direction == Direction::Left
                                 ? join(earlier, later)
                                 : join(later, earlier));
  };
}

/// Each array, with a scalar before the start of its rows.
static Values prepend(ArrayBuilder &e, ValueRange init, ValueRange arrays,
                      unsigned axis, Direction direction) {
  Values joined = arrays;
  for (auto [array, scalar] : llvm::zip(joined, init)) {
    Values extents = e.measure(array);
    extents[axis] = e.index(1);
    Value first = e.fill(extents, scalar);
    array = e.concat(direction == Direction::Left ? join(first, array)
                                                  : join(array, first),
                     axis);
  }
  return joined;
}

//===----------------------------------------------------------------------===//
// Folds
//===----------------------------------------------------------------------===//

bool Reverser::pullPlainFields(Operation *op, Region &combiner,
                               const Bins &bins, Values &seeds) {
  for (auto [field, seed] : llvm::enumerate(seeds)) {
    Operation *combine = getFieldOperator(combiner, field);
    if (!seed ||
        !isa_and_present<arith::AddFOp, arith::MaximumFOp, arith::MinimumFOp,
                         arith::MaxNumFOp, arith::MinNumFOp>(combine))
      continue;
    Value array = bins.arrays[field];
    Value init = bins.inits.empty() ? Value() : bins.inits[field];
    Value share = std::exchange(seed, nullptr);
    auto addToInit = [&](Value shares) {
      return isArray(init) ? shares : e.sumAll(shares);
    };
    if (isa<arith::AddFOp>(combine)) {
      add(array, [&] { return bins.spread(share); });
      add(init, [&] { return addToInit(share); });
      continue;
    }

    // The elements that tie for an extreme share its cotangent equally.
    Value totals = primal(op->getResult(field));
    Type wide = e.widen(getElement(totals));
    auto whereEqual = [&](Value own, Value others, Value values) {
      return e.map(wide, {own, others, values}, [&](ValueRange x) {
        Value wins =
            arith::CmpFOp::create(e, arith::CmpFPredicate::OEQ, x[0], x[1]);
        return e.select(wins, x[2], e.zero(wide))[0];
      });
    };
    auto onesLike = [&](Value model) {
      return e.fill(e.measure(model), e.real(wide, 1));
    };
    Value elements = primal(array);
    Value inits = !init || isArray(init)
                      ? primal(init)
                      : e.fill(e.measure(totals), primal(init));
    Value ties =
        bins.sum(whereEqual(elements, bins.spread(totals), onesLike(elements)));
    if (init)
      ties = e.add(ties, whereEqual(inits, totals, onesLike(totals)));
    share = e.map(wide, {share, ties}, [&](ValueRange x) {
      return arith::DivFOp::create(
          e, e.convert(x[0], wide),
          arith::MaxNumFOp::create(e, x[1], e.real(wide, 1)));
    });
    add(array, [&] {
      return whereEqual(elements, bins.spread(totals), bins.spread(share));
    });
    add(init, [&] { return addToInit(whereEqual(inits, totals, share)); });
  }
  return llvm::any_of(seeds, std::identity());
}

void Reverser::pullFold(FoldOp op, Values seeds) {
  unsigned axis = getCombinedAxis(op);
  Value length = e.getExtent(primal(op.getArrays()[0]), axis);
  auto spread = [&](Value totals) { return e.spread(totals, axis, length); };
  auto sum = [&](Value elements) { return e.sum(elements, axis); };
  if (!pullPlainFields(op, op.getCombiner(),
                       {op.getArrays(), op.getInit(), spread, sum}, seeds))
    return;
  pullThrough(seeds, [&] {
    Values totals = scanLike(
        e, op, prepend(e, op.getInit(), op.getArrays(), axis, Direction::Left),
        axis, Direction::Left, inOrderOf(e, op.getCombiner(), Direction::Left));
    // A fold with no init may have no rows, and then no last element either.
    Int last = e(e.getExtent(totals[0], axis)) - 1;
    for (Value &total : totals) {
      Part part = e.getPart(total, axis, last, e.index(1));
      total = e.reshape(e.extract(total, part),
                        e.measure(primal(op.getResult(0))))[0];
    }
    return totals;
  });
}

//===----------------------------------------------------------------------===//
// Scans
//===----------------------------------------------------------------------===//

void Reverser::pullScan(ScanOp op, ValueRange seeds) {
  if (op.getInit().empty())
    return pullInclusiveScan(op, seeds);
  unsigned axis = getCombinedAxis(op);
  Direction direction = op.getDirection();
  pullThrough(seeds, [&] {
    Values all = scanLike(
        e, op, prepend(e, op.getInit(), op.getArrays(), axis, direction), axis,
        direction, inOrderOf(e, op.getCombiner(), direction));
    if (!op.getExclusive())
      return all;
    bool isLeft = direction == Direction::Left;
    Value length = e.getExtent(op.getArrays()[0], axis);
    Values before, totals;
    for (Value array : all) {
      before.push_back(e.extract(
          array, e.getPart(array, axis, e.index(isLeft ? 0 : 1), length)));
      totals.push_back(e.pick(array, axis, isLeft ? length : e.index(0)));
    }
    return join(before, totals);
  });
}

/// The fields of a total that the seeded ones come to depend on.
static SmallVector<unsigned> findLiveFields(Region &combiner, ValueRange seeds,
                                            unsigned firstTotal) {
  SetVector<Value> needed;
  SmallVector<unsigned> live;
  auto take = [&](unsigned field) {
    if (isFloat(getYielded(combiner)[field]) &&
        !llvm::is_contained(live, field)) {
      live.push_back(field);
      needed.insert(getYielded(combiner)[field]);
    }
  };
  for (auto [field, seed] : llvm::enumerate(seeds))
    if (seed)
      take(field);
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (value.getParentRegion() != &combiner || !isFloat(value))
      continue;
    if (Operation *op = value.getDefiningOp())
      needed.insert_range(getSources(op));
    else if (unsigned field =
                 cast<BlockArgument>(value).getArgNumber() - firstTotal;
             field < seeds.size())
      take(field);
  }
  return live;
}

void Reverser::pullInclusiveScan(ScanOp op, ValueRange seeds) {
  Region &combiner = op.getCombiner();
  unsigned axis = getCombinedAxis(op);
  bool isLeft = op.getDirection() == Direction::Left;
  size_t count = seeds.size();
  size_t firstTotal = isLeft ? 0 : count;
  auto inOrder = [&](ValueRange earlier, ValueRange later) {
    return isLeft ? join(earlier, later) : join(later, earlier);
  };
  SmallVector<unsigned> live = findLiveFields(combiner, seeds, firstTotal);
  Values totals = primals(op.getResults());
  Values triples =
      join(totals, shift(e, primals(op.getArrays()), axis, isLeft ? 1 : -1));
  for (unsigned field : live)
    triples.push_back(
        e.convert(seeds[field] ? seeds[field] : e.zerosLike(totals[field]),
                  e.widen(getElement(totals[field]))));

  auto combine = [&](ValueRange later, ValueRange earlier) {
    Call call{inOrder(earlier.take_front(count), earlier.slice(count, count)),
              SmallVector<bool>(2 * count), Values(count)};
    for (auto [field, seed] : llvm::zip(live, later.drop_front(2 * count))) {
      call.varies[firstTotal + field] = true;
      call.seeds[field] = seed;
    }
    Values shares = pull(combiner, call, asScalar()).arguments;
    Values triple = join(earlier.take_front(count),
                         apply(combiner, inOrder(earlier.slice(count, count),
                                                 later.slice(count, count))));
    for (auto [field, own] : llvm::zip(live, earlier.drop_front(2 * count))) {
      Value share = shares[firstTotal + field];
      triple.push_back(share ? e.add(own, share) : own);
    }
    return triple;
  };
  triples = scanLike(e, op, triples, axis,
                     isLeft ? Direction::Right : Direction::Left, combine);

  Values running(count);
  for (auto [field, array] :
       llvm::zip(live, ArrayRef(triples).drop_front(2 * count)))
    running[field] = array;
  Values before = shift(e, totals, axis, isLeft ? -1 : 1);
  Values extents = e.measure(totals[0]);
  Value positions = e.enumerate(extents)[axis];
  Value first = isLeft ? e.index(0) : e(extents[axis]) - 1;
  pullThrough(running, [&] {
    return e.Importer::map(
        op.getResultTypes(), join(before, op.getArrays(), positions),
        [&](ValueRange x) {
          ValueRange element = x.slice(count, count);
          return e.choose(
              e(x.back()).ne(first),
              [&] {
                return e.apply(combiner, inOrder(x.take_front(count), element));
              },
              element);
        });
  });
}
