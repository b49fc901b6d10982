//===- Scatters.cpp - Derivatives of segmented ops and scatters -----------===//
//
// Sums and extremes take a gather. For any other operator, segments become a
// scan of flagged elements, and a scatter a sort by target and then segments.
//
//===----------------------------------------------------------------------===//

#include "Reverser.h"

using namespace mlir;
using namespace mlir::accel;

static Value countEach(ArrayBuilder &e, Value keys, Value bins) {
  return e.scatter(
      e.fill(e.measure(keys), e.index(1)), e.fill(bins, e.index(0)),
      [&](ValueRange index) {
        Value key = e.readAt(keys, index);
        return Values{e(key).below(bins), key};
      },
      std::bind_front(&ArrayBuilder::add, &e));
}

static Value sumUp(ArrayBuilder &e, Value counts, ValueRange init) {
  auto scan = ScanOp::create(
      e, e.loosen(counts).getType(), counts, init, Direction::Left,
      /*exclusive=*/false, IntegerAttr(), /*commutative=*/true);
  e.define(scan.getCombiner(), {e.getIndexType(), e.getIndexType()},
           [&](ValueRange both) { return Values{e.add(both[0], both[1])}; });
  return scan.getResult(0);
}

static Value sumSegments(ArrayBuilder &e, Value array, Value offsets,
                         unsigned axis) {
  Type element = getElement(array);
  auto fold = FoldSegOp::create(e, e.getArrayTypes(getRank(array), element),
                                array, e.zero(element), offsets,
                                /*byOffsets=*/true, /*commutative=*/true);
  fold.setAxis(axis);
  e.define(fold.getCombiner(), {element, element},
           [&](ValueRange both) { return Values{e.add(both[0], both[1])}; });
  return fold.getResult(0);
}

//===----------------------------------------------------------------------===//
// Segments
//===----------------------------------------------------------------------===//

class Reverser::Segments {
public:
  template <typename Op>
  Segments(Reverser &r, Op op);

  Value spread(Value totals);
  /// Whether each element is the first of its segment that a scan meets.
  Value markHeads(Direction direction);
  /// Inclusive, within each segment.
  Values scan(ValueRange arrays, Value heads, Direction direction);

  ArrayBuilder &e;
  Operation *op;
  Values extents;
  unsigned axis;
  Value offsets;
  /// For each position, how many offsets are at it.
  Value starts;
};

template <typename Op>
Reverser::Segments::Segments(Reverser &r, Op op)
    : e(r.e), op(op), extents(e.measure(r.primal(op.getArrays()[0]))),
      axis(getCombinedAxis(op)) {
  offsets =
      e.map(e.getIndexType(), r.primal(op.getSegments()), [&](ValueRange x) {
        return op->hasAttr(kUnsignedSegments)
                   ? e(x[0]).toIndex()
                   : e(x[0]).toSigned(e.getIndexType());
      });
  if (!op.getByOffsets())
    offsets = sumUp(e, offsets, e.index(0));
  starts = countEach(e, offsets, e(extents[axis]) + 1);
}

Value Reverser::Segments::spread(Value totals) {
  Value passed = sumUp(e, starts, {});
  Value count = e.getExtent(totals, axis);
  return e.generate(getElement(totals), extents, [&](Values index) {
    index[axis] = e(e.readAt(passed, index[axis])) - 1;
    return e.choose(
        e(index[axis]).below(count),
        [&] { return Values{e.readAt(totals, index)}; },
        e.zero(getElement(totals)));
  })[0];
}

Value Reverser::Segments::markHeads(Direction direction) {
  return e.generate(e.getI1Type(), extents, [&](ValueRange index) {
    return Values{e(e.readAt(starts, e(index[axis]) +
                                         (direction == Direction::Right))) > 0};
  })[0];
}

Values Reverser::Segments::scan(ValueRange arrays, Value heads,
                                Direction direction) {
  Values totals = scanLike(
      e, op, join(arrays, heads), axis, direction,
      [&](ValueRange earlier, ValueRange later) {
        auto combine = [&] {
          return e.apply(op->getRegion(0),
                         direction == Direction::Left
                             ? join(earlier.drop_back(), later.drop_back())
                             : join(later.drop_back(), earlier.drop_back()));
        };
        return join(e.choose(~e(later.back()), combine, later.drop_back()),
                    e(earlier.back()) | later.back());
      });
  totals.pop_back();
  return totals;
}

void Reverser::pullSegmentedFold(FoldSegOp op, Values seeds) {
  Segments segments(*this, op);
  auto spread = [&](Value totals) { return segments.spread(totals); };
  auto sum = [&](Value elements) {
    return sumSegments(e, elements, segments.offsets, segments.axis);
  };
  if (!pullPlainFields(op, op.getCombiner(),
                       {op.getArrays(), op.getInit(), spread, sum}, seeds))
    return;
  Value heads = segments.markHeads(Direction::Left);
  pullThrough(seeds, [&] {
    Values arrays = op.getArrays();
    Values init = op.getInit().empty()
                      ? e.zeros(getElementTypes(op.getResultTypes()))
                      : Values(op.getInit());
    if (!op.getInit().empty())
      arrays = e.Importer::map(
          op.getResultTypes(), join(arrays, heads), [&](ValueRange x) {
            return e.choose(
                x.back(),
                [&] {
                  return e.apply(op.getCombiner(), join(init, x.drop_back()));
                },
                x.drop_back());
          });
    Values totals = segments.scan(arrays, heads, Direction::Left);
    return e.generate(op.getResultTypes(), e.measure(primal(op.getResult(0))),
                      [&](Values index) {
                        Int segment = e(index[segments.axis]);
                        Int end = e(e.readAt(segments.offsets, segment + 1));
                        index[segments.axis] = end - 1;
                        auto readLast = [&]() -> Values {
                          return llvm::map_to_vector(totals, [&](Value array) {
                            return e.readAt(array, index);
                          });
                        };
                        return e.choose(end >
                                            e.readAt(segments.offsets, segment),
                                        readLast, init);
                      });
  });
}

void Reverser::pullSegmentedScan(ScanSegOp op, ValueRange seeds) {
  Segments segments(*this, op);
  Direction direction = op.getDirection();
  Value heads = segments.markHeads(direction);
  pullThrough(seeds, [&] {
    Values arrays = op.getArrays();
    if (op.getExclusive())
      arrays = e.Importer::map(
          op.getResultTypes(),
          join(shift(e, arrays, segments.axis,
                     direction == Direction::Left ? -1 : 1),
               heads),
          [&](ValueRange x) {
            return e.select(x.back(), op.getInit(), x.drop_back());
          });
    return segments.scan(arrays, heads, direction);
  });
}

//===----------------------------------------------------------------------===//
// Scatters
//===----------------------------------------------------------------------===//

/// For each element, its target's element of an array, or else zero.
static Value gather(ArrayBuilder &e, Value totals, ValueRange extents,
                    Importer::Function target) {
  return e.generate(getElement(totals), extents, [&](ValueRange index) {
    Values found = target(index);
    return e.choose(
        found[0],
        [&] { return Values{e.readAt(totals, ArrayRef(found).drop_front())}; },
        e.zero(getElement(totals)));
  })[0];
}

static Int flatten(Emitter &e, ValueRange index, ValueRange extents) {
  Int offset = e.index(0);
  for (auto [own, extent] : llvm::zip(index, extents))
    offset = offset * extent + own;
  return offset;
}

/// Any element may win, so the copy of the op is made to take the last.
void Reverser::pullOverwrite(PermuteOp op, ValueRange seeds) {
  OpBuilder::InsertPoint backward = e.saveInsertionPoint();
  Operation *copy = primal(op.getResult(0)).getDefiningOp();
  auto target = [&](ValueRange index) { return apply(op.getTarget(), index); };
  if (!op.getUnique())
    e.setInsertionPoint(copy);
  Values extents = e.measure(primal(op.getArrays()[0]));
  Value numbers = e.generate(e.getIndexType(), extents, [&](ValueRange index) {
    return Values{flatten(e, index, extents) + 1};
  })[0];
  Value winners = e.scatter(
      numbers, e.fill(e.measure(primal(op.getDefaults()[0])), e.index(0)),
      target, [&](Value a, Value b) -> Value { return e(a).max(b); });
  if (!op.getUnique()) {
    Value winning = gather(e, winners, extents, target);
    Operation *end = copy->getRegion(0).front().getTerminator();
    e.setInsertionPoint(end);
    ValueRange index = copy->getRegion(0).getArguments();
    end->setOperand(
        0, e(e.readAt(winning, index)).eq(flatten(e, index, extents) + 1));
    cast<PermuteOp>(copy).setUnique(true);
    e.restoreInsertionPoint(backward);
  }

  auto whereEqual = [&](Value a, Value b, Value seed) {
    return e.map(getElement(seed), {a, b, seed}, [&](ValueRange x) {
      return e.select(e(x[0]).eq(x[1]), x[2], e.zero(x[2].getType()))[0];
    });
  };
  for (auto [array, old, seed] :
       llvm::zip(op.getArrays(), op.getDefaults(), seeds)) {
    if (!seed)
      continue;
    add(array, [&] {
      Value shares = gather(e, seed, extents, target);
      return op.getUnique() ? shares
                            : whereEqual(gather(e, winners, extents, target),
                                         numbers, shares);
    });
    add(old, [&] { return whereEqual(winners, e.zerosLike(winners), seed); });
  }
}

void Reverser::pullScatter(PermuteOp op, Values seeds) {
  if (op.getCombiner().empty())
    return pullOverwrite(op, seeds);
  Values extents = e.measure(primal(op.getArrays()[0]));
  Values bins = e.measure(primal(op.getDefaults()[0]));
  auto target = [&](ValueRange index) { return apply(op.getTarget(), index); };
  auto spread = [&](Value totals) {
    return gather(e, totals, extents, target);
  };
  auto sum = [&](Value elements) {
    return e.scatter(elements, e.fill(bins, e.zero(getElement(elements))),
                     target, std::bind_front(&ArrayBuilder::add, &e));
  };
  if (!pullPlainFields(op, op.getCombiner(),
                       {op.getArrays(), op.getDefaults(), spread, sum}, seeds))
    return;

  // Each old element comes first in its segment, and dropped ones after them
  // all.
  Int count = e.product(bins);
  Value keys = e.generate(e.getIndexType(), extents, [&](ValueRange index) {
    Values found = target(index);
    return Values{e(found[0]).select(
        flatten(e, ArrayRef(found).drop_front(), bins), count)};
  })[0];
  auto queue = [&](Value old, Value array) {
    return e.concat(
        join(e.reshape(old, count), e.reshape(array, e.product(extents))), 0);
  };
  keys = queue(e.enumerate(count)[0], keys);
  Value lengths = countEach(e, keys, count);
  pullThrough(seeds, [&] {
    Values arrays{keys};
    for (auto [old, array] : llvm::zip(op.getDefaults(), op.getArrays()))
      arrays.push_back(queue(old, array));
    auto no = e.getDenseBoolArrayAttr(false);
    ValueRange sorted = SortOp::create(e, ValueRange(arrays).getTypes(), arrays,
                                       Value(), no, no, IntegerAttr())
                            .getResults()
                            .drop_front();
    auto fold =
        FoldSegOp::create(e, sorted.getTypes(), sorted, ValueRange(), lengths,
                          /*byOffsets=*/false, /*commutative=*/false);
    fold->setDiscardableAttrs(op->getDiscardableAttrDictionary());
    e.define(fold.getCombiner(), op.getCombiner().getArgumentTypes(),
             [&](ValueRange both) {
               return e.apply(op.getCombiner(),
                              join(both.drop_front(sorted.size()),
                                   both.take_front(sorted.size())));
             });
    return e.reshape(fold.getResults(), bins);
  });
}
