//===- Segments.cpp - Segmented folds and scans ---------------------------===//
//
// A fold of the last axis is one kernel, which the back ends share out along
// the merge path. Along any other, neighbouring columns go down a segment
// together. A scan marks the first element of each segment, and is then a plain
// scan whose operator starts afresh at a mark. An operator that is not
// associative gets a loop for each segment.
//
//===----------------------------------------------------------------------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::accel;

template <typename Op>
static FailureOr<Shape> verifySegmented(Op op) {
  // The generated verifier trusts the generic form to give this group one.
  if (op.getOperandTypes().size() !=
      op.getArrays().size() + op.getInit().size() + 1)
    return op.emitOpError("expects one operand for its segments");
  RankedTensorType segments = getArrayType(op.getSegments());
  if (segments.getRank() != 1 || !segments.getElementType().isIntOrIndex())
    return op.emitOpError("expects segments as a vector of integers, but has ")
           << segments;
  FailureOr<Shape> shape =
      verifyCombining(op, op.getArrays(), op.getInit(), op.getCombiner());
  if (failed(shape) || failed(verifyAxis(op, op.getAxisAttr(), *shape)))
    return failure();
  return shape;
}

//===----------------------------------------------------------------------===//
// Descriptors
//===----------------------------------------------------------------------===//

template <typename Op>
static Int countSegments(Delayer &e, Op op) {
  Int entries = e(e.getExtents(op.getSegments())[0]);
  if (!op.getByOffsets())
    return entries;
  e.require(entries > 0,
            {Fault::Size, "k segments take k + 1 offsets, but there are none"});
  return entries - 1;
}

/// Reads an entry of a descriptor. An unsigned one past 2^63 reads as negative.
static Int readEntry(Delayer &e, Value array, Value position, bool isUnsigned) {
  Int entry = e(e.read(array, position)[0]);
  return isUnsigned ? entry.toIndex() : entry.toSigned(e.getIndexType());
}

/// The k + 1 offsets of k lengths. Their sum saturates rather than wraps.
static Value sumLengths(Delayer &e, Value lengths, Int limit, bool isUnsigned) {
  Int count = e(e.getExtents(lengths)[0]);
  Type type = RankedTensorType::get(ShapedType::kDynamic, e.getIndexType());
  Values offsets = e.allocate(type, count + 1, "segments are found by offsets");
  auto kernel = e.kernel({}, offsets, [&](ValueRange, ValueRange outs) {
    Values total = e.scanStage(
        count, e.getIndexType(), e.index(0),
        [&](Int segment) {
          Int length = readEntry(e, lengths, segment, isUnsigned);
          return e.guard(length.below(limit + 1),
                         {Fault::Size,
                          "the segment length {0} is not within 0 and {1}",
                          {length, limit}},
                         [&] { return Values{length}; });
        },
        [&](ValueRange left, ValueRange right) -> Values {
          return {(e(left[0]) + right[0]).min(int64_t{1} << 61)};
        },
        [&](const ArrayEmitter::Scanned &at) {
          e.write(at.before, outs, at.position);
        });
    e.write(total, outs, count);
  });
  return kernel.getResult(0);
}

namespace {
/// The segments of an op's axis, by their offsets.
class Descriptor : public RowLayout {
public:
  template <typename Op>
  Descriptor(Delayer &e, Op op);

  Int locate(ValueRange row, Value position) const {
    return RowLayout::getOffset(e, row, position);
  }
  Int getOffset(Value number) const {
    return readEntry(e, offsets, number, isUnsigned);
  }
  /// Gives `flag` if these can be the ends of a segment.
  Int check(Value flag, Int start, Int end) const;
  /// Gives `flag` if the segments cover the axis.
  Int checkCover(Value flag) const;
  /// Where a segment starts and how long it is, which is 0 if it is bad.
  std::pair<Int, Int> getRange(Int number) const;
  Int require(Value flag, Value condition, const Complaint &complaint) const {
    return e(e.guard(condition, complaint, [&] { return Values{flag}; })[0]);
  }

  Int length, count;

private:
  Complaint describeRange(Int offset) const {
    return {Fault::Size,
            "segments reach the offset {0}, which is not within 0 and {1}",
            {offset, length}};
  }

  Delayer &e;
  Value offsets;
  bool isUnsigned;
};
} // namespace

template <typename Op>
Descriptor::Descriptor(Delayer &e, Op op)
    : RowLayout{e.getTupleExtents(op.getArrays()), getCombinedAxis(op)},
      length(e, getLength()), count(countSegments(e, op)), e(e),
      offsets(op.getSegments()), isUnsigned(op->hasAttr(kUnsignedSegments)) {
  if (!op.getByOffsets()) {
    offsets = sumLengths(e, offsets, length, isUnsigned);
    return;
  }
  // A lone offset belongs to no segment that would check it.
  e.when(count.eq(0), [&] {
    Int only = getOffset(e.index(0));
    e.require(only.below(length + 1), describeRange(only));
  });
}

Int Descriptor::check(Value flag, Int start, Int end) const {
  for (Int offset : {start, end})
    flag = require(flag, offset.below(length + 1), describeRange(offset));
  return require(flag, start <= end,
                 {Fault::Size,
                  "segment offsets cannot decrease, but {0} comes before {1}",
                  {start, end}});
}

Int Descriptor::checkCover(Value flag) const {
  Int start = getOffset(e.index(0));
  Int end = getOffset(count);
  flag =
      require(flag, start.eq(0),
              {Fault::Size, "segments must start at 0, not at {0}", {start}});
  return require(flag, end.eq(length),
                 {Fault::Size,
                  "segments end at {0}, but must cover all {1} elements",
                  {end, length}});
}

std::pair<Int, Int> Descriptor::getRange(Int number) const {
  Int start = getOffset(number);
  Int end = getOffset(number + 1);
  return {start, check(end - start, start, end)};
}

//===----------------------------------------------------------------------===//
// acc.fold_seg
//===----------------------------------------------------------------------===//

LogicalResult FoldSegOp::verify() {
  FailureOr<Shape> shape = verifySegmented(*this);
  if (failed(shape))
    return failure();
  int64_t count = getArrayType(getSegments()).getDimSize(0);
  if (getByOffsets() && ShapedType::isStatic(count))
    count = count == 0 ? ShapedType::kDynamic : count - 1;
  (*shape)[getCombinedAxis(*this)] = count;
  return verifySameFields(*this, *shape);
}

std::optional<CombiningLoop> FoldSegOp::getCombiningLoop() {
  return CombiningLoop{getCombiner(), getArrays(), getInit()};
}

Values FoldSegOp::inferExtents(Delayer &e) {
  Values extents = e.getTupleExtents(getArrays());
  extents[getCombinedAxis(*this)] = countSegments(e, *this);
  return extents;
}

static Values requireElements(Delayer &e, Int segment, Value exists,
                              ValueRange total) {
  return e.guard(exists,
                 {Fault::Size,
                  "segment {0} is empty, and the fold has no init",
                  {segment}},
                 [&] { return Values(total); });
}

static Values foldInOrder(Delayer &e, FoldSegOp op, const Descriptor &segments,
                          ValueRange extents) {
  return e.produce(extents, [&](ValueRange index) {
    Int segment = e(index[segments.axis]);
    auto [start, length] = segments.getRange(segment);
    Values total = e.scanInOrder(
        length, getElementTypes(op.getResultTypes()), op.getInit(),
        [&](Int position) {
          return e.read(
              op.getArrays(),
              segments.locate(segments.dropAxis(index), start + position));
        },
        inScanOrder(e, op.getCombiner(), Direction::Left));
    return op.getInit().empty() ? requireElements(e, segment, length > 0, total)
                                : total;
  });
}

constexpr int64_t kChunk = 512;

static Values loopOverSpan(Delayer &e, Value begin, Value end, ValueRange state,
                           function_ref<Values(Int, ValueRange)> body) {
  return e.loop(begin, end, 1, state, [&](Int position, ValueRange now) {
    scf::getForInductionVarOwner(position)->setAttr(kSpans, e.getUnitAttr());
    return body(position, now);
  });
}

/// The total of each chunk that lies within one segment. It keeps a long
/// segment from being one thread's work.
static Values foldChunks(Delayer &e, FoldSegOp op, const Descriptor &segments,
                         const RowLayout &chunks) {
  SmallVector<Type> fields = getElementTypes(op.getResultTypes());
  auto body = [&](ValueRange index, ValueRange outs) {
    Int first = e(index[segments.axis]) * kChunk;
    Values found = e.repeat(
        {e.index(0), segments.count},
        [&](ValueRange range) { return e(range[0]) < range[1]; },
        [&](ValueRange range) {
          Int middle = (e(range[0]) + range[1]) / 2;
          Int isPast = segments.getOffset(middle) > first;
          return e.select(isPast, {range[0], middle}, {middle + 1, range[1]});
        });
    Int isWhole =
        (e(found[0]) > 0) & (segments.getOffset(found[0]) >= first + kChunk);
    auto read = [&](Int position) {
      return e.read(op.getArrays(),
                    segments.locate(segments.dropAxis(index), position));
    };
    auto fold = [&] {
      return loopOverSpan(
          e, first, first + kChunk, e.zeros(fields),
          [&](Int position, ValueRange total) {
            Values element = read(position);
            return e.choose(
                position > first,
                [&] { return e.apply(op.getCombiner(), join(total, element)); },
                element);
          });
    };
    e.write(e.choose(isWhole, fold, e.zeros(fields)), outs,
            e.linearize(index, chunks.extents));
  };
  SmallVector<Type> types =
      llvm::map_to_vector(fields, [&](Type field) -> Type {
        return RankedTensorType::get(
            Shape(chunks.extents.size(), ShapedType::kDynamic), field);
      });
  return e
      .kernel(chunks.extents,
              e.allocate(types, chunks.extents,
                         "it has the totals of long segments' chunks"),
              body)
      .getResults();
}

/// A segment is some elements, some whole chunks, and some more elements.
static Values foldColumns(Delayer &e, FoldSegOp op, const Descriptor &segments,
                          ValueRange extents) {
  RowLayout chunks{
      segments.getIndex(segments.getOuterExtents(), segments.length / kChunk),
      segments.axis};
  Values totals = foldChunks(e, op, segments, chunks);
  // The state says whether there is a total yet, and then has that.
  auto add = [&](ValueRange state, ValueRange element) {
    auto combine = [&] {
      return e.apply(op.getCombiner(), join(state.drop_front(), element));
    };
    return join(e.boolean(true),
                e.choose(op.getInit().empty() ? state[0] : e.boolean(true),
                         combine, element));
  };
  return e.produce(extents, [&](ValueRange index) {
    Values row = segments.dropAxis(index);
    Int segment = e(index[segments.axis]);
    auto [start, length] = segments.getRange(segment);
    Int end = start + length;
    Int firstChunk = (length > 0).select(start.ceilDiv(kChunk), 0);
    Int endChunk = (length > 0).select(end / kChunk, 0);
    Int gap = (firstChunk < endChunk).select(firstChunk * kChunk, end);
    Int width = (endChunk - firstChunk).max(0) * kChunk;
    Values state = join(e.boolean(false),
                        op.getInit().empty()
                            ? e.zeros(getElementTypes(op.getResultTypes()))
                            : Values(op.getInit()));
    state = e.loop(
        e.index(0), e.index(2), 1, state, [&](Int side, ValueRange before) {
          Int isHead = side.eq(0);
          Values after = loopOverSpan(
              e, isHead.select(start, gap + width), isHead.select(gap, end),
              before, [&](Int position, ValueRange now) {
                return add(now, e.read(op.getArrays(),
                                       segments.locate(row, position)));
              });
          return e.loop(firstChunk, isHead.select(endChunk, firstChunk), 1,
                        after, [&](Int chunk, ValueRange now) {
                          return add(now, e.read(totals, chunks.getOffset(
                                                             e, row, chunk)));
                        });
        });
    Values total(ArrayRef(state).drop_front());
    return op.getInit().empty() ? requireElements(e, segment, length > 0, total)
                                : total;
  });
}

Values FoldSegOp::delay(Delayer &e) {
  Descriptor segments(e, *this);
  Values extents =
      segments.getIndex(segments.getOuterExtents(), segments.count);
  e.requireValid(extents);
  if (e.isInOrder())
    return foldInOrder(e, *this, segments, extents);
  if (segments.axis + 1 < extents.size())
    return foldColumns(e, *this, segments, extents);
  Values arrays = e.allocateResults(getResultTypes(), extents);

  auto finish = [&](Int segment, Value exists, ValueRange total) {
    Int start = segments.getOffset(segment);
    exists = segments.check(exists, start, segments.getOffset(segment + 1));
    if (getInit().empty())
      return requireElements(e, segment, exists, total);
    auto addInit = [&] {
      return e.apply(getCombiner(), join(getInit(), total));
    };
    return e.choose(exists, addInit, getInit());
  };

  auto body = [&](ValueRange row, ValueRange outs) {
    auto fold = SegmentsOp::create(e, segments.length, segments.count);
    Type index = e.getIndexType();
    e.define(fold.getReader(), index, [&](ValueRange position) {
      return e.read(getArrays(), segments.locate(row, position[0]));
    });
    e.define(fold.getCombiner(), getCombiner().getArgumentTypes(),
             [&](ValueRange both) { return e.apply(getCombiner(), both); });
    SmallVector<Type> written{index, e.getI1Type()};
    written.append(getElementTypes(getResultTypes()));
    e.define(fold.getWriter(), written, [&](ValueRange given) {
      Values result = finish(e(given[0]), given[1], given.drop_front(2));
      e.write(result, outs, e.linearize(join(row, given[0]), extents));
      return Values();
    });
    e.define(fold.getBoundary(), index, [&](ValueRange number) {
      return Values{segments.getOffset(number[0])};
    });
  };
  return e.kernel(segments.getOuterExtents(), arrays, body).getResults();
}

//===----------------------------------------------------------------------===//
// acc.scan_seg
//===----------------------------------------------------------------------===//

LogicalResult ScanSegOp::verify() {
  FailureOr<Shape> shape = verifySegmented(*this);
  if (failed(shape))
    return failure();
  if (getExclusive() == getInit().empty())
    return emitOpError("takes an init if it is exclusive, and only then");
  return verifySameFields(*this, *shape);
}

std::optional<CombiningLoop> ScanSegOp::getCombiningLoop() {
  return CombiningLoop{getCombiner(), getArrays(), getInit(),
                       getDirection() == Direction::Right};
}

Values ScanSegOp::inferExtents(Delayer &e) {
  return e.getTupleExtents(getArrays());
}

constexpr int64_t kMarkBits = 32;

/// A bit for each of a scan's positions: whether it is its segment's first.
static Value markHeads(Delayer &e, const Descriptor &segments,
                       Direction direction) {
  Type word = e.getIntegerType(kMarkBits);
  Int words = segments.length / kMarkBits + 1;
  Values heads = e.allocate(RankedTensorType::get(ShapedType::kDynamic, word),
                            words, "it marks where segments start");
  // There is always a word, but there may be no segment to check these.
  auto clear = [&](ValueRange at, ValueRange outs) {
    e.write(segments.checkCover(e.zero(word)), outs, at[0]);
  };
  heads = e.kernel(words, heads, clear).getResults();

  auto mark = [&](ValueRange at, ValueRange outs) {
    Int number = e(at[0]);
    Int start = segments.getOffset(number);
    Int end = segments.getOffset(number + 1);
    Int exists = segments.check(start < end, start, end);
    Int head = direction == Direction::Left ? start : segments.length - end;
    Value bit = e.constant(word, 1) << (head % kMarkBits).to(word);
    auto update = UpdateOp::create(e, bit, outs, head / kMarkBits, exists,
                                   /*unique=*/false);
    e.define(update.getCombiner(), {word, word},
             [&](ValueRange both) { return Values{e(both[0]) | both[1]}; });
  };
  return e.kernel(segments.count, heads, mark).getResult(0);
}

static Int isMarked(Delayer &e, Value heads, Int position) {
  Int word = e(e.read(heads, position / kMarkBits)[0]);
  return ((word >> (position % kMarkBits).to(word.getType())) & 1).ne(0);
}

static Values scanInOrder(Delayer &e, ScanSegOp op,
                          const Descriptor &segments) {
  auto body = [&](ValueRange index, ValueRange outs) {
    Int number = e(index.back());
    Values range = e.choose(number < segments.count,
                            [&] {
                              auto [start, length] = segments.getRange(number);
                              return Values{start, length};
                            },
                            {e.index(0), e.index(0)});
    Int start = e(range[0]);
    Int length = segments.checkCover(range[1]);
    auto locate = [&](Int position) {
      if (op.getDirection() == Direction::Right)
        position = length - 1 - position;
      return segments.locate(index.drop_back(), start + position);
    };
    e.scanInOrder(
        length, getElementTypes(op.getResultTypes()), op.getInit(),
        [&](Int position) { return e.read(op.getArrays(), locate(position)); },
        inScanOrder(e, op.getCombiner(), op.getDirection()),
        [&](const ArrayEmitter::Scanned &at) {
          e.write(op.getExclusive() ? at.before : at.after, outs,
                  locate(at.position));
        });
  };
  // Even with no segments, a row checks that they cover the axis.
  Values extents = join(segments.getOuterExtents(), segments.count.max(1));
  Values arrays = e.allocateResults(op.getResultTypes(), segments.extents);
  return e.kernel(extents, arrays, body).getResults();
}

Values ScanSegOp::delay(Delayer &e) {
  Descriptor segments(e, *this);
  if (e.isInOrder())
    return scanInOrder(e, *this, segments);
  Value heads = markHeads(e, segments, getDirection());
  Values arrays = e.allocateResults(getResultTypes(), segments.extents);
  SmallVector<Type> fields{e.getI1Type()};
  fields.append(getElementTypes(getResultTypes()));

  auto combine = inScanOrder(e, getCombiner(), getDirection());
  auto continueWith = [&](ValueRange earlier, Value isHead, ValueRange later,
                          ValueRange afresh) {
    return e.choose(
        ~e(isHead), [&] { return combine(earlier, later); }, afresh);
  };
  auto getColumn = [&](Int position) {
    return getDirection() == Direction::Left ? position
                                             : segments.length - 1 - position;
  };

  auto body = [&](ValueRange row, ValueRange outs) {
    auto locate = [&](Int position) {
      return segments.locate(row, getColumn(position));
    };
    e.scanStage(
        segments.length, fields, {},
        [&](Int position) {
          Value isHead = isMarked(e, heads, position);
          return join(isHead, e.read(getArrays(), locate(position)), isHead);
        },
        [&](ValueRange left, ValueRange right) {
          Value either = e(left[0]) | right[0];
          return join(either,
                      continueWith(left.drop_front(), right[0],
                                   right.drop_front(), right.drop_front()));
        },
        [&](const ArrayEmitter::Scanned &at) {
          Values result = getExclusive()
                              ? continueWith(getInit(), at.passed[0],
                                             at.before.drop_front(), getInit())
                              : Values(at.after.drop_front());
          e.write(result, outs, locate(at.position));
        });
  };
  return e.kernel(segments.getOuterExtents(), arrays, body).getResults();
}
