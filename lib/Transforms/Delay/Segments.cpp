//===- Segments.cpp - Segmented ops as scans along the merge path ---------===//
//
// Merging a row's elements with the ends of its segments gives a path of at
// most n + k steps (Merrill and Garland's merge-based decomposition). The path
// is cut into chunks of equal length, so that skew costs nothing, and a plain
// scan runs over the chunks:
//
//  - its reader finds where a chunk starts by binary search, walks the chunk,
//    and yields the running total at its end and whether a segment ended;
//  - its writer gets the running total that enters the chunk, and finishes what
//    had to wait for that.
//
// Offsets are clamped as they are read, so a bad descriptor is harmless while
// the chunks check it.
//
//===----------------------------------------------------------------------===//

#include "Delayer.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

/// Chunks come in whole warps, as `acc.fetch` asks.
constexpr int64_t kChunkGroup = 32;

/// A chunk's elements take at most 128 bytes of fast memory. An odd number
/// keeps the lanes of a warp on different banks of it.
static int64_t getChunkSteps(ValueRange arrays) {
  int64_t fitting = 128 / getStorageSize(getElementTypes(arrays.getTypes()));
  return std::clamp<int64_t>(fitting - 1, 0, 31) | 1;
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

/// The total of some elements of one segment: a flag that says whether there
/// are any, then the fields.
using Partial = Values;

/// The merge path of an op's rows, which a right scan walks from the end.
class MergePath {
public:
  template <typename Op>
  MergePath(Delayer &e, Op op, Direction direction);

  ValueRange getOuterExtents() const { return ArrayRef(extents).drop_back(); }
  Int getSegmentCount() const { return segments; }
  Partial getNothing();
  Partial merge(ValueRange earlier, ValueRange later);
  /// `init`, combined with the partial total if there is one.
  Values seed(ValueRange init, ValueRange partial);

  /// Emits the scan over chunks. The reader returns whether a segment ended,
  /// the partial total, and values to pass on.
  void
  scan(ArrayEmitter::Reader reader,
       function_ref<void(Int chunk, ValueRange entering, ValueRange passed)>
           writer);

  /// The segment that a chunk starts in.
  Int search(Int chunk);

  struct Visitor {
    /// Gets an element's offset and the partial totals around it.
    function_ref<void(Int offset, ValueRange before, ValueRange after)> element;
    /// Gets a segment and its partial total, and returns the next state.
    function_ref<Values(Int segment, ValueRange total, ValueRange state)> end;
  };
  /// Returns the partial total at the chunk's end, then the visitor's state.
  Values walk(ValueRange row, Int chunk, Int segment, ValueRange entering,
              ValueRange state, Visitor visitor);

private:
  Int getBoundary(Value number);
  Int countValidSteps(Int chunk);
  Int locate(ValueRange row, Int position);
  Values fetch(ValueRange row, Int begin);

  Delayer &e;
  ValueRange arrays;
  Region &combiner;
  Direction direction;
  bool mustCover;
  bool isUnsigned;
  Values extents;
  int64_t chunkSteps;
  Int length, segments;
  Value offsets;
};

} // namespace

template <typename Op>
MergePath::MergePath(Delayer &e, Op op, Direction direction)
    : e(e), arrays(op.getArrays()), combiner(op.getCombiner()),
      direction(direction), mustCover(isa<ScanSegOp>(op.getOperation())),
      isUnsigned(op->hasAttr(kUnsignedSegments)),
      extents(e.getTupleExtents(arrays)), chunkSteps(getChunkSteps(arrays)),
      length(e, extents.back()), segments(e, e.getExtents(op.getSegments())[0]),
      offsets(op.getSegments()) {
  if (!op.getByOffsets()) {
    offsets = sumLengths(e, offsets, length, isUnsigned);
    return;
  }
  e.require(segments > 0,
            {Fault::Size, "k segments take k + 1 offsets, but there are none"});
  segments = segments - 1;
}

Partial MergePath::getNothing() {
  Value none = e.boolean(false);
  return join(none, e.zeros(getElementTypes(arrays.getTypes())));
}

Partial MergePath::merge(ValueRange earlier, ValueRange later) {
  Values either = e.select(later[0], later, earlier);
  Values fields = e.choose(
      e(earlier[0]) & later[0],
      [&] {
        return inScanOrder(e, combiner, direction)(earlier.drop_front(),
                                                   later.drop_front());
      },
      ArrayRef(either).drop_front());
  return join(either[0], fields);
}

Values MergePath::seed(ValueRange init, ValueRange partial) {
  return Values(ArrayRef<Value>(merge(join(e.boolean(true), init), partial))
                    .drop_front());
}

/// Where segment `number` starts, counting in the direction of the walk.
Int MergePath::getBoundary(Value number) {
  if (direction == Direction::Left)
    return readEntry(e, offsets, number, isUnsigned).clamp(0, length);
  return length -
         readEntry(e, offsets, segments - number, isUnsigned).clamp(0, length);
}

Int MergePath::search(Int chunk) {
  Int diagonal = chunk * chunkSteps;
  Int reach = getBoundary(e.index(0)) + diagonal;
  Values bounds = e.repeat(
      {(diagonal - length).clamp(0, segments), segments.min(diagonal)},
      [&](ValueRange bounds) { return e(bounds[0]) < bounds[1]; },
      [&](ValueRange bounds) -> Values {
        Int middle = (e(bounds[0]) + bounds[1]) >> 1;
        Int hasEnded = getBoundary(middle + 1) + middle < reach;
        return {hasEnded.select(middle + 1, bounds[0]),
                hasEnded.select(bounds[1], middle)};
      });
  return e(bounds[0]);
}

/// Checks a chunk's share of the offsets. Gives the chunk's number of steps, or
/// zero if a check fails.
Int MergePath::countValidSteps(Int chunk) {
  Int first = chunk * chunkSteps;
  Int end = (first + chunkSteps).min(segments + 1);
  auto check = [&](Int number, ValueRange steps) {
    Values result = steps;
    auto require = [&](Value condition, const Complaint &complaint) {
      result = e.guard(condition, complaint, [&] { return result; });
    };
    Int offset = readEntry(e, offsets, number, isUnsigned);
    Int previous = readEntry(e, offsets, (number - 1).max(0), isUnsigned);
    require(offset.below(length + 1),
            {Fault::Size,
             "segments reach the offset {0}, which is not within 0 and {1}",
             {offset, length}});
    require(previous <= offset,
            {Fault::Size,
             "segment offsets cannot decrease, but {0} comes before {1}",
             {previous, offset}});
    if (mustCover) {
      Int isInner = number.ne(0);
      require(isInner | offset.eq(0),
              {Fault::Size, "segments must start at 0, not at {0}", {offset}});
      isInner = number.ne(segments);
      require(isInner | offset.eq(length),
              {Fault::Size,
               "segments end at {0}, but must cover all {1} elements",
               {offset, length}});
    }
    return result;
  };
  return e(e.loop(first, end, 1, e.index(chunkSteps), check)[0]);
}

Int MergePath::locate(ValueRange row, Int position) {
  Int column = direction == Direction::Left ? position : length - 1 - position;
  return e.linearize(join(row, column), extents);
}

/// Copies to local arrays all the elements that a chunk may meet.
Values MergePath::fetch(ValueRange row, Int begin) {
  SmallVector<Type> types;
  for (Type field : getElementTypes(arrays.getTypes()))
    types.push_back(e.getType<OutType>(field));
  auto op = FetchOp::create(e, types, begin, getBoundary(segments), chunkSteps);
  e.define(op.getBody(), e.getIndexType(), [&](ValueRange position) {
    return e.read(arrays, locate(row, e(position[0])), /*once=*/true);
  });
  return op.getResults();
}

Values MergePath::walk(ValueRange row, Int chunk, Int segment,
                       ValueRange entering, ValueRange state, Visitor visitor) {
  // Within the chunk, positions and segments count from its start in 32 bits.
  Int start = getBoundary(e.index(0));
  Int begin = start + chunk * chunkSteps - segment;
  Values run = fetch(row, begin);
  auto getEnd = [&](Int ended) {
    Int following = segment + ended.toIndex() + 1;
    Int end = getBoundary(following.min(segments)) - begin;
    return end.clamp(0, chunkSteps).toI32();
  };
  Int endsLeft = (segments - segment).min(chunkSteps).toI32();

  auto step = [&](Int number, ValueRange now) {
    Int ended = e(now[0]);
    Int taken = number - ended;
    Int end = e(now[1]);
    ValueRange partial = now.slice(2, entering.size());
    ValueRange rest = now.take_back(state.size());

    auto takeElement = [&] {
      Values element{e.boolean(true)};
      for (auto [local, field] : llvm::zip(run, partial.drop_front()))
        element.push_back(
            ReloadOp::create(e, field.getType(), local, taken.toIndex()));
      Partial next = merge(partial, element);
      if (visitor.element)
        visitor.element(locate(row, begin + taken.toIndex()), partial, next);
      return join(ended, end, next, rest);
    };
    auto endSegment = [&] {
      Values next = visitor.end
                        ? visitor.end(segment + ended.toIndex(), partial, rest)
                        : Values(rest);
      Int following = ended + 1;
      Int followingEnd = getEnd(following);
      return join(following, followingEnd, getNothing(), next);
    };
    return e.choose(
        ended < endsLeft,
        [&] { return e.choose(taken < end, takeElement, endSegment); }, now);
  };

  Int none = e.i32(0);
  Int steps = countValidSteps(chunk).toI32();
  Values last =
      e.loop(none, steps, 1, join(none, getEnd(none), entering, state), step);
  return Values(ArrayRef(last).drop_front(2));
}

void MergePath::scan(ArrayEmitter::Reader reader,
                     function_ref<void(Int, ValueRange, ValueRange)> writer) {
  Int chunks;
  {
    // Threads share a stage only if its length is known on the host.
    OpBuilder::InsertionGuard restore(e);
    e.setInsertionPoint(e.getBlock()->getParentOp());
    chunks =
        ((length + segments) / (chunkSteps * kChunkGroup) + 1) * kChunkGroup;
  }
  Value hasEnded = e.boolean(false);
  Values neutral = join(hasEnded, getNothing());
  e.scanStage(
      chunks, ValueRange(neutral).getTypes(), neutral, reader,
      [&](ValueRange left, ValueRange right) {
        Values earlier(left.drop_front());
        earlier[0] = ~e(right[0]) & earlier[0];
        Value either = e(left[0]) | right[0];
        return join(either, merge(earlier, right.drop_front()));
      },
      [&](const ArrayEmitter::Scanned &at) {
        writer(at.position, at.before.drop_front(), at.passed);
      });
}

/// The reader writes the segments that lie within its chunk. It passes the part
/// that it holds of the first one to the writer.
Values accel::delay(Delayer &e, FoldSegOp op) {
  MergePath path(e, op, Direction::Left);
  Values extents = join(path.getOuterExtents(), path.getSegmentCount());
  e.requireValid(extents);
  Values arrays = e.allocateResults(op.getResultTypes(), extents);

  auto body = [&](ValueRange row, ValueRange outs) {
    auto finish = [&](Value segment, ValueRange total) {
      Values result =
          !op.getInit().empty()
              ? path.seed(op.getInit(), total)
              : e.guard(total[0],
                        {Fault::Size,
                         "segment {0} is empty, and the fold has no init",
                         {segment}},
                        [&] { return Values(total.drop_front()); });
      e.write(result, outs, e.linearize(join(row, segment), extents));
    };
    // The state is whether a segment has ended, and the first one's total.
    auto atEnd = [&](Int segment, ValueRange total, ValueRange state) {
      e.when(state[0], [&] { finish(segment, total); });
      Values head = e.select(state[0], state.drop_front(), total);
      return join(e.boolean(true), head);
    };
    path.scan(
        [&](Int chunk) {
          Int first = path.search(chunk);
          Partial nothing = path.getNothing();
          Values last = path.walk(row, chunk, first, nothing,
                                  join(nothing[0], nothing), {.end = atEnd});
          ValueRange tail = ArrayRef(last).take_front(nothing.size());
          ValueRange state = ArrayRef(last).drop_front(nothing.size());
          return join(state[0], tail, first, state);
        },
        [&](Int, ValueRange entering, ValueRange passed) {
          e.when(passed[1], [&] {
            finish(passed[0], path.merge(entering, passed.drop_front(2)));
          });
        });
  };
  return e.kernel(path.getOuterExtents(), arrays, body).getResults();
}

/// The writer walks the chunk again, from the total that enters it.
Values accel::delay(Delayer &e, ScanSegOp op) {
  MergePath path(e, op, op.getDirection());
  Values arrays =
      e.allocateResults(op.getResultTypes(), e.getExtents(op.getArrays()[0]));

  auto body = [&](ValueRange row, ValueRange outs) {
    auto noteEnd = [&](Int, ValueRange, ValueRange) -> Values {
      return {e.boolean(true)};
    };
    auto write = [&](Int offset, ValueRange before, ValueRange after) {
      e.write(op.getExclusive() ? path.seed(op.getInit(), before)
                                : Values(after.drop_front()),
              outs, offset);
    };
    path.scan(
        [&](Int chunk) {
          Int first = path.search(chunk);
          Partial nothing = path.getNothing();
          Values last = path.walk(row, chunk, first, nothing, nothing[0],
                                  {.end = noteEnd});
          return join(last.back(), ArrayRef(last).drop_back(), first);
        },
        [&](Int chunk, ValueRange entering, ValueRange passed) {
          path.walk(row, chunk, e(passed[0]), entering, {}, {.element = write});
        });
  };
  return e.kernel(path.getOuterExtents(), arrays, body).getResults();
}
