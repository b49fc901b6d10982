//===- BatchApply.cpp - A function, run on all items of a batch -----------===//
//
// A function is copied op by op for all items, so that the loads of all of them
// are in flight before anything waits. Its ops are emitted in five groups:
//
//   1. those that are the same at each position, once;
//   2. the streams: reads that move one element with each position;
//   3. the rest of the computation, by runs where Lines.cpp can;
//   4. the streams that are written;
//   5. updates that combine, where the warp has converged again.
//
// Streams use one access for each run if the addresses allow it. Items past the
// end repeat the thread's first ones, so reads need no branch; only what writes
// is predicated. Alignment changes how elements move, never who gets them.
//
//===----------------------------------------------------------------------===//

#include "Batch.h"

#include "Lines.h"
#include "Packing.h"

#include "CodeGen/Common/Updates.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Analysis/Strides.h"

using namespace mlir;
using namespace mlir::accel;

namespace {

/// A read or a write that moves one element with each position.
struct Stream {
  AccessOpInterface op;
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
  /// `wanted` for each item in turn. If there are `lines`, they hold the runs.
  Values run(ValueRange wanted, const Lines *lines);
  void prefetch();

private:
  std::optional<Stream> asStream(Operation *op) const;
  Value evaluateAtFirst(Value value);
  Int areAligned(ArrayRef<Stream> streams);
  Value locate(const Stream &stream, Int distance);
  Value locateRun(const Stream &stream, Int distance);
  Values loadRuns(ArrayRef<Stream> streams, bool isAligned);
  Values loadItems(ArrayRef<Stream> streams);
  void load(MutableArrayRef<Stream> streams);
  void repeatFirstItems(ArrayRef<Stream> streams);
  void store(MutableArrayRef<Stream> streams);
  bool isPlain(Operation *op) const;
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
  auto access = dyn_cast<AccessOpInterface>(op);
  Stride stride = access ? strides[access.getOffset()] : Stride();
  if (!stride.isUnit())
    return std::nullopt;
  return Stream{access, access.getElement(), stride.constant < 0, {}};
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
    Value array = g.getPointer(shared.lookup(stream.op.getArray()));
    stream.start = g.advance(array, stream.element.getType(),
                             evaluateAtFirst(stream.op.getOffset()));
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

Int Application::areAligned(ArrayRef<Stream> streams) {
  int width = batch.lanes.width;
  Int misfit = g.i32(0);
  for (const Stream &stream : streams) {
    if (width == 1 ||
        (g.tiling.isAligned && isPlainStream(stream.op, g.kernel)))
      continue;
    Int address = g.getAddress(locateRun(stream, g.i32(0))).toI32();
    misfit =
        misfit | address % Gpu::getAlignment(stream.element.getType(), width);
  }
  return misfit.eq(0);
}

/// Returns each stream's packed run, for one run after another.
Values Application::loadRuns(ArrayRef<Stream> streams, bool isAligned) {
  Values runs;
  for (int item = 0; item < batch.size(); item += batch.lanes.width) {
    Int distance = batch.getDistance(item);
    distance = batch.exists(item).select(distance, 0);
    for (const Stream &stream : streams) {
      Packing packing(g, stream.element.getType(), batch.lanes.width);
      Value address = locateRun(stream, distance);
      runs.append(isAligned ? packing.loadAligned(address)
                            : packing.loadMisaligned(address));
    }
  }
  return runs;
}

/// The same if the last run may be cut. Items that do not exist are skipped, as
/// an address for each would take more registers than the items do.
Values Application::loadItems(ArrayRef<Stream> streams) {
  int width = batch.lanes.width;
  Values zeros = g.zeros(llvm::map_to_vector(
      streams, [](const Stream &stream) { return stream.element.getType(); }));
  SmallVector<Values> elements;
  for (int item : llvm::seq(batch.size())) {
    Int distance = batch.getDistance(item);
    auto loadItem = [&]() -> Values {
      return llvm::map_to_vector(streams, [&](const Stream &stream) {
        return g.load(stream.element.getType(), locate(stream, distance));
      });
    };
    elements.push_back(g.choose(batch.exists(item), loadItem, zeros));
  }
  Values runs;
  for (int item = 0; item < batch.size(); item += width)
    for (auto [number, stream] : llvm::enumerate(streams)) {
      Values run;
      for (const Values &each : llvm::reverse_conditionally(
               ArrayRef(elements).slice(item, width), stream.isReversed))
        run.push_back(each[number]);
      runs.append(Packing(g, stream.element.getType(), width).pack(run));
    }
  return runs;
}

void Application::load(MutableArrayRef<Stream> streams) {
  if (streams.empty())
    return;
  findStarts(streams);
  int width = batch.lanes.width;
  bool isPacked = llvm::any_of(streams, [&](const Stream &stream) {
    return Packing(g, stream.element.getType(), width).isPacked();
  });
  Int isWhole = batch.hasWholeRuns();
  auto loadOtherwise = [&] {
    return g.choose(
        isWhole & g.boolean(isPacked),
        [&] { return loadRuns(streams, /*isAligned=*/false); },
        [&] { return loadItems(streams); });
  };
  Values runs = g.choose(
      isWhole & areAligned(streams),
      [&] { return loadRuns(streams, /*isAligned=*/true); }, loadOtherwise);

  ArrayRef<Value> rest = runs;
  for (int item = 0; item < batch.size(); item += width)
    for (const Stream &stream : streams) {
      Packing packing(g, stream.element.getType(), width);
      Values run = packing.unpack(rest.take_front(packing.size()));
      rest = rest.drop_front(packing.size());
      for (int place : llvm::seq(width))
        items[item + place].map(
            stream.element, run[stream.isReversed ? width - 1 - place : place]);
    }
}

/// Gives the items that do not exist the elements at their positions.
void Application::repeatFirstItems(ArrayRef<Stream> streams) {
  int kept = batch.areRunsWhole ? batch.lanes.width : 1;
  for (int number : llvm::seq(kept, batch.size()))
    for (const Stream &stream : streams)
      items[number].map(stream.element,
                        batch.exists(number).select(
                            items[number].lookup(stream.element),
                            items[number % kept].lookup(stream.element)));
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
  Int isWhole = batch.hasWholeRuns();
  g.choose(
      isWhole & areAligned(streams), [&] { return storeBy(batch.lanes.width); },
      [&] { return storeBy(1); });
}

/// Whether an op may run for an item that does not exist, whose further
/// arguments are garbage.
bool Application::isPlain(Operation *op) const {
  return !writesArrays(op) && (arguments.empty() || isSafeToSpeculate(op));
}

void Application::compute(Operation &op) {
  bool isPredicated = !isPlain(&op);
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

Values Application::run(ValueRange wanted, const Lines *lines) {
  SmallVector<Stream> reads, writes;
  SmallVector<Operation *> rest;
  bool hasStored = false;
  for (Operation &op : body.without_terminator()) {
    hasStored |=
        holds<UpdateOp>(&op, [](UpdateOp each) { return isStore(each); });
    bool keepsPlace = hasStored && isa<ReloadOp>(op);
    if (std::optional<Stream> stream = asStream(&op); stream && !keepsPlace)
      (isa<WriteOp>(op) ? writes : reads).push_back(*stream);
    else if (strides.isInvariant(&op) && !writesArrays(&op))
      g.clone(op, shared);
    else if (!isa<UpdateOp>(op) || isStore(&op))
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
    repeatFirstItems(reads);
  auto byItem = [&](Operation &op) { compute(op); };
  if (lines) {
    Values byRun;
    for (int item = 0; item < batch.size(); item += batch.lanes.width)
      byRun.push_back(batch.exists(item) & mayWrite);
    lines->compute(
        g, byRun, rest, items, [&](Operation *op) { return isPlain(op); },
        byItem);
  } else {
    llvm::for_each(llvm::make_pointee_range(rest), byItem);
  }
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
  auto updates = llvm::filter_to_vector(
      function.getOps<UpdateOp>(), [](UpdateOp op) { return !isStore(op); });
  for (UpdateOp update : updates)
    update.walk([&](Operation *op) {
      for (Value operand : op->getOperands())
        if (operand.getParentRegion() == &function &&
            isElementType(operand.getType()))
          wanted.push_back(operand);
    });

  auto run = [&](const Batch &batch, const Lines *lines) {
    return Application(g, batch, function.front(), scope, mayWrite, arguments)
        .run(wanted, lines);
  };
  auto runByLines = [&] {
    std::optional<Lines> lines =
        lanes.width > 1 ? Lines::find(function.front()) : std::nullopt;
    return g.choose(
        lines ? hasWholeRuns() & lines->holdRuns(g, *this, scope)
              : g.boolean(false),
        [&] { return run(withWholeRuns(), &*lines); },
        [&] { return run(*this, nullptr); });
  };
  Values all = g.choose(exists(0), runByLines, [&] {
    Values zeros = g.zeros(ValueRange(wanted).getTypes());
    Values repeated;
    for (int item = 0; item < size(); ++item)
      repeated.append(zeros);
    return repeated;
  });

  SmallVector<Values> results;
  for (int item : llvm::seq(size()))
    results.emplace_back(ArrayRef(all).slice(item * wanted.size(), yielded));
  for (UpdateOp update : updates) {
    SmallVector<IRMapping, 0> scopes(size(), scope);
    Values conditions;
    for (int item : llvm::seq(size())) {
      scopes[item].map(
          wanted, ArrayRef(all).slice(item * wanted.size(), wanted.size()));
      conditions.push_back(exists(item) & mayWrite);
    }
    emitConvergedUpdates(g, update, scopes, conditions, lanes.width);
  }
  return results;
}

bool accel::isPlainStream(AccessOpInterface access, KernelOp kernel) {
  Value position = access->getBlock()->getArgument(0);
  auto matrix = access.getOffset().getDefiningOp<LinearizeOp>();
  if (!matrix)
    return access.getOffset() == position;
  // The function may be a skeleton's copy, which stands outside the kernel.
  Region *source = matrix.getExtents().back().getParentRegion();
  return matrix.getIndices().back() == position &&
         source->isProperAncestor(&kernel.getBody());
}
