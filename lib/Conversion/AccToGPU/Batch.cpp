//===- Batch.cpp - A thread's share of a tile -----------------------------===//
//
// A function is copied op by op for all items, so that the loads of all of them
// are in flight before anything waits. Its ops are emitted in five groups:
//
//   1. those that are the same at each position, once;
//   2. the streams: reads that move one element with each position;
//   3. the rest of the computation;
//   4. the streams that are written;
//   5. updates, where the warp has converged again.
//
// Streams use one access for each run if the addresses allow it. Items past the
// end repeat the thread's first item, so reads need no branch; only what writes
// is predicated. Alignment changes how elements move, never who gets them.
//
//===----------------------------------------------------------------------===//

#include "Batch.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

Batch::Batch(Gpu &g, const Lanes &lanes, Int begin, Int end)
    : lanes(lanes), g(g) {
  Int skipped = lanes.number * lanes.width;
  first = begin + skipped.toIndex();
  Int size = lanes.getStretchSize().toIndex();
  length = (end - begin).clamp(0, size).toI32();
  remaining = length - skipped;
}

Batch Batch::asWhole() const {
  Batch whole = *this;
  whole.isTakenWhole = true;
  return whole;
}

Batch Batch::slice(int firstRun, int runs) const {
  Batch part = *this;
  part.lanes.runs = runs;
  Int skipped = lanes.getTurnSize() * firstRun;
  part.first = first + skipped.toIndex();
  part.remaining = remaining - skipped;
  part.length = (length - skipped).clamp(0, part.lanes.getStretchSize());
  return part;
}

Int Batch::exists(int item) const {
  return isTakenWhole ? g.boolean(true) : getDistance(item) < remaining;
}

Int Batch::getDistance(int item) const {
  return lanes.getTurnSize() * (item / lanes.width) + item % lanes.width;
}

Int Batch::getPosition(int item) const {
  if (item == 0)
    return first;
  Int distance = getDistance(item);
  return first + exists(item).select(distance, 0).toIndex();
}

Int Batch::countLanes(int run) const {
  if (isTakenWhole)
    return lanes.count;
  Int left = length - lanes.getTurnSize() * run;
  return left.max(0).ceilDiv(lanes.width).min(lanes.count);
}

namespace {

/// A read or a write that moves one element with each position.
struct Stream {
  Operation *op;
  Value element;
  bool isReversed;
  /// Where the thread's first item is.
  Value start;
};

class Application {
public:
  Application(Gpu &g, const Batch &batch, Block &body, const IRMapping &scope,
              Value mayWrite, ArrayRef<Values> arguments);

  /// Emits groups 1 to 4, for a thread that has an item. Returns the values of
  /// `wanted` for each item in turn.
  Values run(ValueRange wanted);
  void prefetch();

private:
  std::optional<Stream> asStream(Operation *op) const;
  Value evaluateAtFirst(Value value);
  Int canUseVectors(ArrayRef<Stream> streams);
  Value locate(const Stream &stream, Int distance);
  Value locateRun(const Stream &stream, Int distance);
  void load(MutableArrayRef<Stream> streams);
  void repeatFirstItem(ArrayRef<Stream> streams);
  void store(MutableArrayRef<Stream> streams);
  void compute(Operation &op);
  void findStarts(MutableArrayRef<Stream> streams);

  Gpu &g;
  const Batch &batch;
  Block &body;
  Strides strides;
  Value mayWrite;
  ArrayRef<Values> arguments;
  IRMapping shared;
  SmallVector<IRMapping, 0> items;
};

} // namespace

Application::Application(Gpu &g, const Batch &batch, Block &body,
                         const IRMapping &scope, Value mayWrite,
                         ArrayRef<Values> arguments)
    : g(g), batch(batch), body(body), strides(body), mayWrite(mayWrite),
      arguments(arguments), shared(scope) {}

std::optional<Stream> Application::asStream(Operation *op) const {
  Value element;
  if (isa<ReadOp, ReloadOp>(op))
    element = op->getResult(0);
  else if (auto write = dyn_cast<WriteOp>(op))
    element = write.getValue();
  int64_t stride =
      element ? strides.get(op->getOperands().back()).value_or(0) : 0;
  if (std::abs(stride) != 1)
    return std::nullopt;
  return Stream{op, element, stride < 0, {}};
}

/// Computes a stream's offset, or a part of it, at the first item.
Value Application::evaluateAtFirst(Value value) {
  if (value == body.getArgument(0))
    return batch.first;
  Operation *op = value.getDefiningOp();
  if (strides.get(value) == 0)
    return shared.lookupOrDefault(value);
  IRMapping operands;
  for (Value operand : op->getOperands())
    operands.map(operand, evaluateAtFirst(operand));
  return g.clone(*op, operands)->getResult(0);
}

void Application::findStarts(MutableArrayRef<Stream> streams) {
  for (Stream &stream : streams) {
    ValueRange place = stream.op->getOperands().take_back(2);
    Value array = g.getPointer(shared.lookup(place[0]));
    stream.start =
        g.advance(array, stream.element.getType(), evaluateAtFirst(place[1]));
  }
}

Value Application::locate(const Stream &stream, Int distance) {
  Int offset = distance.toI64();
  return g.advance(stream.start, stream.element.getType(),
                   stream.isReversed ? offset * -1 : offset);
}

/// The lowest address of the run that starts at `distance`.
Value Application::locateRun(const Stream &stream, Int distance) {
  int last = batch.lanes.width - 1;
  return locate(stream, stream.isReversed ? distance + last : distance);
}

Int Application::canUseVectors(ArrayRef<Stream> streams) {
  int width = batch.lanes.width;
  if (width == 1)
    return g.boolean(true);
  Int misfit = batch.isTakenWhole ? g.i32(0) : batch.length % width;
  for (const Stream &stream : streams) {
    Int address = g.getAddress(locateRun(stream, g.i32(0))).toI32();
    misfit =
        misfit | address % Gpu::getAlignment(stream.element.getType(), width);
  }
  return misfit.eq(0);
}

void Application::load(MutableArrayRef<Stream> streams) {
  if (streams.empty())
    return;
  findStarts(streams);
  int width = batch.lanes.width;
  auto loadRuns = [&] {
    Values elements;
    for (int item = 0; item < batch.size(); item += width) {
      Int distance = batch.getDistance(item);
      distance = batch.exists(item).select(distance, 0);
      SmallVector<Values> runs;
      for (const Stream &stream : streams)
        runs.push_back(g.loadVector(stream.element.getType(), width,
                                    locateRun(stream, distance)));
      for (int place : llvm::seq(width))
        for (auto [stream, run] : llvm::zip(streams, runs))
          elements.push_back(
              run[stream.isReversed ? width - 1 - place : place]);
    }
    return elements;
  };
  // An address for each item would take more registers than the items do.
  auto loadEach = [&] {
    Values zeros =
        g.zeros(llvm::map_to_vector(streams, [](const Stream &stream) {
          return stream.element.getType();
        }));
    Values elements;
    for (int item : llvm::seq(batch.size())) {
      Int distance = batch.getDistance(item);
      auto loadItem = [&]() -> Values {
        return llvm::map_to_vector(streams, [&](const Stream &stream) {
          return g.load(stream.element.getType(), locate(stream, distance));
        });
      };
      elements.append(g.choose(batch.exists(item), loadItem, zeros));
    }
    return elements;
  };
  Values elements = g.choose(canUseVectors(streams), loadRuns, loadEach);

  const Value *next = elements.begin();
  for (IRMapping &item : items)
    for (const Stream &stream : streams)
      item.map(stream.element, *next++);
}

/// Gives the items that do not exist the elements of the first.
void Application::repeatFirstItem(ArrayRef<Stream> streams) {
  for (int number : llvm::seq(1, batch.size()))
    for (const Stream &stream : streams)
      items[number].map(
          stream.element,
          batch.exists(number).select(items[number].lookup(stream.element),
                                      items[0].lookup(stream.element)));
}

void Application::store(MutableArrayRef<Stream> streams) {
  if (streams.empty())
    return;
  findStarts(streams);
  auto storeBy = [&](int width) {
    for (int item = 0; item < batch.size(); item += width) {
      Int distance = batch.getDistance(item);
      g.when(batch.exists(item) & mayWrite, [&] {
        for (const Stream &stream : streams) {
          Values run;
          for (const IRMapping &each : llvm::reverse_conditionally(
                   ArrayRef(items).slice(item, width), stream.isReversed))
            run.push_back(each.lookupOrDefault(stream.element));
          g.storeVector(run, width == 1 ? locate(stream, distance)
                                        : locateRun(stream, distance));
        }
      });
    }
    return Values();
  };
  g.choose(
      canUseVectors(streams), [&] { return storeBy(batch.lanes.width); },
      [&] { return storeBy(1); });
}

void Application::compute(Operation &op) {
  // Further arguments are garbage where an item does not exist.
  bool isPredicated =
      writesArrays(&op) || (!arguments.empty() && !isSafeToSpeculate(&op));
  for (auto [number, item] : llvm::enumerate(items)) {
    if (!isPredicated) {
      g.clone(op, item);
      continue;
    }
    Values results = g.choose(
        batch.exists(static_cast<int>(number)),
        [&]() -> Values { return cloneWritingIf(g, op, item, mayWrite); },
        [&] { return g.zeros(op.getResultTypes()); });
    item.map(op.getResults(), results);
  }
}

Values Application::run(ValueRange wanted) {
  SmallVector<Stream> reads, writes;
  SmallVector<Operation *> rest;
  for (Operation &op : body.without_terminator()) {
    if (std::optional<Stream> stream = asStream(&op))
      (isa<WriteOp>(op) ? writes : reads).push_back(*stream);
    else if (strides.isInvariant(&op) && !writesArrays(&op))
      g.clone(op, shared);
    else if (!isa<UpdateOp>(op))
      rest.push_back(&op);
  }

  items.assign(batch.size(), shared);
  for (auto [number, item] : llvm::enumerate(items)) {
    item.map(body.getArgument(0), batch.getPosition(static_cast<int>(number)));
    if (!arguments.empty())
      item.map(body.getArguments().drop_front(), arguments[number]);
  }
  load(reads);
  if (arguments.empty() &&
      !llvm::all_of(rest, [](Operation *op) { return isSafeToSpeculate(op); }))
    repeatFirstItem(reads);
  for (Operation *op : rest)
    compute(*op);
  store(writes);

  Values results;
  for (const IRMapping &item : items)
    for (Value value : wanted)
      results.push_back(item.lookupOrDefault(value));
  return results;
}

void Application::prefetch() {
  constexpr int64_t kLineBytes = 128;
  SmallVector<Stream> streams;
  for (Operation &op : body.without_terminator())
    if (std::optional<Stream> stream = asStream(&op); stream && isa<ReadOp>(op))
      streams.push_back(*stream);
    else if (strides.isInvariant(&op) && !writesArrays(&op))
      g.clone(op, shared);
  findStarts(streams);

  const Lanes &lanes = batch.lanes;
  for (const Stream &stream : streams) {
    int64_t line = kLineBytes / getStorageSize(stream.element.getType());
    for (int64_t first = 0; first < int64_t{batch.size()} * kWarpSize;
         first += line * kWarpSize) {
      Int place = lanes.number * line + first;
      g.when(place < batch.length, [&] {
        g.prefetch(locate(stream, place - lanes.number * lanes.width));
      });
    }
  }
}

void Batch::prefetch(Region &function, const IRMapping &scope) const {
  g.when(isWhole(), [&] {
    Application(g, *this, function.front(), scope, {}, {}).prefetch();
  });
}

SmallVector<Values> Batch::apply(Region &function, const IRMapping &scope,
                                 Value mayWrite,
                                 ArrayRef<Values> arguments) const {
  Values wanted = getYielded(function);
  size_t yielded = wanted.size();
  for (auto update : function.getOps<UpdateOp>())
    update.walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (operand.getParentRegion() == &function &&
            isElementType(operand.getType()))
          wanted.push_back(operand);
    });

  Values all = g.choose(
      exists(0),
      [&] {
        return Application(g, *this, function.front(), scope, mayWrite,
                           arguments)
            .run(wanted);
      },
      [&] {
        Values zeros = g.zeros(ValueRange(wanted).getTypes());
        Values repeated;
        for (int item = 0; item < size(); ++item)
          repeated.append(zeros);
        return repeated;
      });

  SmallVector<Values> results;
  for (int item : llvm::seq(size())) {
    ArrayRef<Value> own =
        ArrayRef(all).slice(item * wanted.size(), wanted.size());
    results.emplace_back(own.take_front(yielded));
    for (auto update : function.getOps<UpdateOp>()) {
      IRMapping known = scope;
      known.map(wanted, own);
      emitConvergedUpdate(g, update, known, exists(item) & mayWrite);
    }
  }
  return results;
}

Values
accel::forEachBatch(Gpu &g, const Lanes &lanes, Int begin, Int end, Int step,
                    ValueRange state,
                    function_ref<Values(const Batch &, ValueRange)> body) {
  Int wholeEnd = end - lanes.getStretchSize().toIndex() + 1;
  Values last = g.loop(begin, wholeEnd, step, join(begin, state),
                       [&](Int position, ValueRange now) {
                         Batch batch(g, lanes, position, end);
                         Values next = body(batch.asWhole(), now.drop_front());
                         return join(position + step, next);
                       });
  Int rest = g(last[0]);
  ValueRange now = ArrayRef(last).drop_front();
  return g.choose(
      rest < end, [&] { return body(Batch(g, lanes, rest, end), now); }, now);
}
