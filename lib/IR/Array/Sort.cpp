//===- Sort.cpp - A stable sort -------------------------------------------===//
//
// In a short row, each element counts those that come before it. A long row
// takes a radix sort from the least significant digit, whose passes send each
// element to the sum of three counts:
//
//   1. the keys before it in its group of 32 that have its digit;
//   2. those in the earlier groups of its tile;
//   3. those in earlier tiles, and all the keys with smaller digits.
//
// The first needs no scan. For each bit of the digit, a word marks the group's
// keys that lack it, as a warp's ballot would. The keys that have some digit
// are then a mask.
//
//===----------------------------------------------------------------------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

constexpr int64_t kDigitBits = 4;
constexpr int64_t kDigits = 1 << kDigitBits;
constexpr int64_t kGroup = 32;
constexpr int64_t kGroupsInTile = 32;
constexpr int64_t kTile = kGroup * kGroupsInTile;
/// Up to this length, comparing all the pairs is less work than the passes.
constexpr int64_t kLongestCounted = 64;

LogicalResult SortOp::verify() {
  FailureOr<Shape> shape = verifyTuple(*this, getOperandTypes(), "array");
  if (failed(shape))
    return failure();
  if (shape->empty())
    return emitOpError("expects arrays of rank 1 or more");
  size_t keys = getDescending().size();
  if (keys == 0 || keys > getArrays().size() ||
      keys != getUnsignedKeys().size())
    return emitOpError("expects from 1 to ")
           << getArrays().size() << " keys, but has " << keys;
  for (auto [isUnsigned, field] :
       llvm::zip(getUnsignedKeys(), getFields(*this)))
    if (isUnsigned && !field.isIntOrIndex())
      return emitOpError("cannot take a key of type ")
             << field << " as unsigned";
  return failure(failed(verifyAxis(*this, getAxisAttr(), *shape)) ||
                 failed(verifySameFields(*this, *shape)));
}

Values SortOp::inferExtents(Delayer &e) {
  return e.getTupleExtents(getArrays());
}

static SmallVector<Type> getDynamicTypes(ArrayRef<Type> fields, size_t rank) {
  return llvm::map_to_vector(fields, [&](Type field) -> Type {
    return RankedTensorType::get(Shape(rank, ShapedType::kDynamic), field);
  });
}

namespace {
/// Sorts the rows of a vector or of a matrix.
class Sorter {
public:
  Sorter(Delayer &e, SortOp op, ValueRange extents)
      : e(e), op(op), outer(extents.drop_back()), length(e, extents.back()) {}

  Values countSmaller(ValueRange arrays);
  Values sortByDigits(Values arrays);

private:
  using Function = function_ref<Int(ValueRange row, Int position)>;

  /// Reads arrays whose extents are those of the rows and then `inner`.
  Values read(ValueRange arrays, ValueRange index, ValueRange inner) {
    return e.read(arrays, e.linearize(index, join(outer, inner)));
  }
  Int readKey(ValueRange arrays, unsigned key, ValueRange row, Value position);
  Values move(ValueRange arrays, Function destination);
  Values vote(Int groups, Function digitAt);
  std::pair<Value, Value> sumUp(const RowLayout &rows, Type type,
                                Function term);
  Values split(ValueRange arrays, Function digitAt);

  Delayer &e;
  SortOp op;
  Values outer;
  Int length;
};
} // namespace

static Values add(Emitter &e, ValueRange left, ValueRange right) {
  return {e(left[0]) + right[0]};
}

/// A key as an unsigned integer of a byte or more, which is to be ascending.
Int Sorter::readKey(ValueRange arrays, unsigned key, ValueRange row,
                    Value position) {
  Value x = read(arrays[key], join(row, position), length)[0];
  Int bits = e.toBits(x);
  int64_t sign = llvm::minIntN(getBitWidth(x.getType()));
  if (isa<FloatType>(x.getType())) {
    auto compare = [&](arith::CmpFPredicate predicate) {
      return e(arith::CmpFOp::create(e, predicate, x, e.zero(x.getType())));
    };
    Int ifNegative = ~bits;
    Int ifPositive = bits | sign;
    bits = compare(arith::CmpFPredicate::OLT).select(ifNegative, ifPositive);
    bits = compare(arith::CmpFPredicate::ORD).select(bits, -1);
  } else if (x.getType().isInteger(1)) {
    bits = bits.to(e.getI8Type());
  } else if (!op.getUnsignedKeys()[key]) {
    bits = bits ^ sign;
  }
  return op.getDescending()[key] ? ~bits : bits;
}

/// Sends each element to another position in its row.
Values Sorter::move(ValueRange arrays, Function destination) {
  Values extents = join(outer, length);
  auto send = [&](ValueRange index, ValueRange outs) {
    Values element = read(arrays, index, length);
    ValueRange row = index.drop_back();
    Int target =
        e.linearize(join(row, destination(row, e(index.back()))), extents);
    UpdateOp::create(e, element, outs, target, e.boolean(true),
                     /*unique=*/true);
  };
  Values moved = e.allocate(arrays.getTypes(), extents, "a sort writes it");
  return e.kernel(extents, moved, send).getResults();
}

Values Sorter::countSmaller(ValueRange arrays) {
  Type count = e.getI32Type();
  auto rank = [&](ValueRange index) -> Values {
    ValueRange row = index.drop_back();
    auto comesBefore = [&](Int rival) -> Values {
      Int isBefore = rival < index.back();
      for (unsigned key : llvm::reverse(llvm::seq(op.getDescending().size()))) {
        Int own = readKey(arrays, key, row, index.back());
        Int other = readKey(arrays, key, row, rival);
        Int isSmaller = other.below(own);
        isBefore = isSmaller | (other.eq(own) & isBefore);
      }
      return {isBefore.to(count)};
    };
    return e
        .foldStage(length, count, e.i32(0), comesBefore,
                   std::bind_front(add, std::ref(e)))
        .getResults();
  };
  Values ranks = e.delay(getDynamicTypes(count, outer.size() + 1),
                         join(outer, length), rank);
  return move(arrays, [&](ValueRange row, Int position) {
    return e(read(ranks, join(row, position), length)[0]).toIndex();
  });
}

/// For each bit of the digit and each group, the keys that lack that bit. Past
/// the end lies the greatest digit, where it displaces no key.
Values Sorter::vote(Int groups, Function digitAt) {
  SmallVector<Type> words(kDigitBits, e.getI32Type());
  auto ballot = [&](ValueRange index) {
    // A group that would pass the end steps back, so that no read needs a test.
    Int start = e(index.back()) * kGroup;
    Int first = start.min(length - kGroup);
    auto voteOnce = [&](Int lane) {
      Int digit = digitAt(index.drop_back(), first + lane);
      Int own = e.i32(1) << lane.toI32();
      Values votes;
      for (int64_t bit : llvm::seq(kDigitBits))
        votes.push_back((digit & (1 << bit)).eq(0).select(own, 0));
      return votes;
    };
    auto either = [&](ValueRange left, ValueRange right) {
      Values both;
      for (auto [a, b] : llvm::zip_equal(left, right))
        both.push_back(e(a) | b);
      return both;
    };
    Values masks =
        e.foldStage(e.index(kGroup), words, e.zeros(words), voteOnce, either)
            .getResults();
    Int excess = (start - first).min(kGroup).toI64();
    for (Value &mask : masks)
      mask = (e(mask).toI64() >> excess).toI32();
    return masks;
  };
  SmallVector<Type> types = getDynamicTypes(words, outer.size() + 1);
  return ComputeOp::create(e, types,
                           e.delay(types, join(outer, groups), ballot))
      .getResults();
}

/// The sum of the terms before each one in its row, and that of each row.
std::pair<Value, Value> Sorter::sumUp(const RowLayout &rows, Type type,
                                      Function term) {
  Values others = rows.getOuterExtents();
  Values sums;
  for (const Values &extents : {rows.extents, others})
    sums.append(e.allocate(getDynamicTypes(type, extents.size()), extents,
                           "a sort counts its digits"));
  auto scan = [&](ValueRange row, ValueRange outs) {
    Values total = e.scanStage(
        rows.getLength(), type, e.zero(type),
        [&](Int position) { return Values{term(row, position)}; },
        std::bind_front(add, std::ref(e)),
        [&](const ArrayEmitter::Scanned &at) {
          e.write(at.before, outs[0], rows.getOffset(e, row, at.position));
        });
    e.write(total, outs[1], e.linearize(row, others));
  };
  KernelOp kernel = e.kernel(others, sums, scan);
  return {kernel.getResult(0), kernel.getResult(1)};
}

/// One stable pass, by a digit of a key.
Values Sorter::split(ValueRange arrays, Function digitAt) {
  Int tiles = length.ceilDiv(kTile);
  Int groups = length.ceilDiv(kGroup).min(kGroupsInTile);
  Int allGroups = tiles * groups;
  Int digits = e.index(kDigits);
  Values ballots = vote(allGroups, digitAt);
  auto having = [&](Int digit, ValueRange row, Int group) {
    Values masks = read(ballots, join(row, group), allGroups);
    Int agreeing = e.i32(-1);
    for (auto [bit, mask] : llvm::enumerate(masks))
      agreeing = agreeing & (((digit >> bit) & 1) * -1 ^ mask);
    return agreeing;
  };

  Values byGroup{tiles, groups, digits};
  RowLayout ofTiles{join(outer, byGroup),
                    static_cast<unsigned>(outer.size() + 1)};
  auto [inTile, totals] =
      sumUp(ofTiles, e.getI16Type(), [&](ValueRange index, Int group) {
        Int tile = e(index[outer.size()]);
        Int digit = e(index.back()).toI32();
        Int mask =
            having(digit, index.drop_back(2), tile * kGroupsInTile + group);
        return mask.countOnes().to(e.getI16Type());
      });

  Values byDigit{digits, tiles};
  Int counters = tiles * digits;
  RowLayout ofRows{join(outer, counters), static_cast<unsigned>(outer.size())};
  auto [starts, _] =
      sumUp(ofRows, e.getIndexType(), [&](ValueRange row, Int counter) {
        Values at = e.delinearize(counter, byDigit);
        return e(read(totals, join(row, at[1], at[0]), {tiles, digits})[0])
            .toIndex();
      });

  return move(arrays, [&](ValueRange row, Int position) {
    Int digit = digitAt(row, position);
    Int column = digit.toIndex();
    Int group = position / kGroup;
    Int tile = position / kTile;
    Int lane = (position % kGroup).toI32();
    Int earlier = (e.i32(1) << lane) - 1;
    Int near = (having(digit, row, group) & earlier).countOnes().toIndex();
    Int before = e(read(inTile, join(row, tile, group % kGroupsInTile, column),
                        byGroup)[0])
                     .toIndex();
    return e(read(starts, join(row, column * tiles + tile), counters)[0]) +
           before + near;
  });
}

Values Sorter::sortByDigits(Values arrays) {
  for (unsigned key : llvm::reverse(llvm::seq(op.getDescending().size()))) {
    auto pass = [&](Int place, ValueRange source) {
      return split(source, [&](ValueRange row, Int position) {
        Int bits = readKey(source, key, row, position);
        Int shift = (place * kDigitBits).to(bits.getType());
        return ((bits >> shift) & (kDigits - 1)).toI32();
      });
    };
    Int passes = e.index(
        llvm::divideCeilSigned(getBitWidth(getFields(op)[key]), kDigitBits));
    arrays = e.loop(e.index(0), passes, 1, arrays, pass);
  }
  return arrays;
}

/// Anything but a vector is sorted as a matrix, with the axis last.
Values SortOp::delay(Delayer &e) {
  RowLayout rows{inferExtents(e), getCombinedAxis(*this)};
  e.requireTyped(getResultTypes(), rows.extents);
  Values outer = rows.getOuterExtents();
  Values extents{rows.getLength()};
  if (!outer.empty())
    extents.insert(extents.begin(), e.product(outer));
  SmallVector<Type> types = getDynamicTypes(getFields(*this), extents.size());

  bool isReady =
      extents.size() == rows.extents.size() && rows.axis == outer.size();
  Values arrays = getArrays();
  if (isReady)
    for (auto [array, type] : llvm::zip_equal(arrays, types))
      array = e.createOrFold<tensor::CastOp>(type, array);
  else
    arrays = e.delay(types, extents, [&](ValueRange index) {
      Values row = e.delinearize(index[0], outer);
      return e.read(getArrays(), rows.getOffset(e, row, index[1]));
    });

  Sorter sorter(e, *this, extents);
  Values sorted = e.choose(
      e(rows.getLength()) <= kLongestCounted,
      [&] { return sorter.countSmaller(arrays); },
      [&] { return sorter.sortByDigits(arrays); });
  if (isReady)
    return e.castToResults(sorted);
  return e.produce(rows.extents, [&](ValueRange index) {
    Value row = e.linearize(rows.dropAxis(index), outer);
    return e.read(sorted, e.linearize({row, index[rows.axis]}, extents));
  });
}
