//===- Lines.cpp - Runs of items along one axis ---------------------------===//
//
// A slice, a broadcast or a gathered row is no stream over a function's
// positions, but it is one within a line. So where a run lies in one line:
//
//   - what depends only on the outer indices is computed once for the run;
//   - a read or a store that moves one element with the last index is one
//     wide access;
//   - the taps of a stencil share one such access, and add the few elements
//     that lie beyond it;
//   - a check or a branch that all its items take alike is entered once, and
//     the same holds inside it.
//
// A run that a branch parts, as at the seam of a concatenation, takes that
// branch item by item.
//
//===----------------------------------------------------------------------===//

#include "Lines.h"

#include "Packing.h"

#include "CodeGen/Common/Updates.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Bounds.h"
#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::accel;

/// From this many times a thread's items, few warps meet the end of a line.
constexpr int kLongLineItems = 2 * kWarpSize;

//===----------------------------------------------------------------------===//
// Analysis
//===----------------------------------------------------------------------===//

Lines::Lines(Block &function, DelinearizeOp split, unsigned axis)
    : split(split), axis(axis),
      index(split ? Value(split.getResult(axis)) : function.getArgument(0)),
      strides(function, index) {}

std::optional<Lines> Lines::find(Block &function) {
  Strides flat(function);
  DelinearizeOp split = findSplit(*function.getParent());
  Lines lines(function, split, split ? split.getNumResults() - 1 : 0);
  // Any other update is an access for each item, which wants adjacent lanes.
  // And a reload must not pass an update.
  bool hasUpdated = false;
  if (llvm::any_of(function, [&](Operation &op) {
        bool updates = holds<UpdateOp>(&op);
        hasUpdated |= updates;
        return (updates && !lines.isLineStore(&op)) ||
               (hasUpdated && holds<ReloadOp>(&op));
      }))
    return std::nullopt;
  auto gains = [&](Operation &op) {
    auto access = dyn_cast<AccessOpInterface>(op);
    if (flat.isInvariant(&op) || (access && flat[access.getOffset()].isUnit()))
      return false;
    return (isa<ReadOp>(op) &&
            lines.strides[access.getOffset()].kind == Stride::Kind::Exact) ||
           lines.isStream(&op) || lines.isBranch(&op) || lines.isLineStore(&op);
  };
  return llvm::any_of(function, gains) ? std::optional(lines) : std::nullopt;
}

bool Lines::isLineStore(Operation *op) const {
  if (auto write = dyn_cast<WriteOp>(op))
    return strides.get(write.getOffset()) == 1;
  return isStore(op) && strides.get(cast<UpdateOp>(op).getOffset()) == 1 &&
         strides[cast<UpdateOp>(op).getCondition()].isZero();
}

bool Lines::isStream(Operation *op) const {
  return isa<ReadOp, ReloadOp>(op) &&
         (strides[cast<AccessOpInterface>(op).getOffset()].isUnit() ||
          findTap(op));
}

bool Lines::isAlongLine(Operation *op) const {
  auto neighbour = dyn_cast_if_present<NeighbourOp>(op);
  return split && neighbour && neighbour.getIndex() == index &&
         haveSameExtents(neighbour.getExtent(), getLength());
}

std::optional<Tap> Lines::findTap(Operation *op) const {
  auto read = dyn_cast<ReadOp>(op);
  auto offset = read ? read.getOffset().getDefiningOp<LinearizeOp>() : nullptr;
  if (!offset ||
      !llvm::all_of(join(offset.getIndices().drop_back(), offset.getExtents()),
                    [&](Value each) { return strides[each].isZero(); }))
    return std::nullopt;
  Value last = offset.getIndices().back();
  if (std::optional<int64_t> distance = getDistance(index, last))
    return Tap{*distance};
  auto neighbour = last.getDefiningOp<NeighbourOp>();
  if (isAlongLine(neighbour) &&
      haveSameExtents(offset.getExtents().back(), getLength()))
    return Tap{neighbour.getDistance(), neighbour};
  return std::nullopt;
}

/// A comparison of values with exact strides changes at most twice in a line.
bool Lines::changesRarely(Value condition, int depth) const {
  constexpr int kMostDepth = 8;
  if (strides[condition].isZero())
    return true;
  Operation *op = condition.getDefiningOp();
  if (isa_and_present<arith::CmpIOp>(op))
    return llvm::all_of(op->getOperands(), [&](Value side) {
      return strides[side].kind == Stride::Kind::Exact;
    });
  return isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op) &&
         depth < kMostDepth &&
         llvm::all_of(
             op->getOperands(),
             [&](Value part) { return changesRarely(part, depth + 1); });
}

bool Lines::isBranch(Operation *op) const {
  auto isFixed = [&](Value value) { return strides[value].isZero(); };
  bool isShared =
      isa<scf::IfOp>(op)
          ? changesRarely(op->getOperand(0))
          : isa<GuardOp>(op) && llvm::all_of(op->getOperands(), isFixed);
  return isShared && op->getNumResults() > 0 && !writesArrays(op) &&
         holds(op, [&](Operation *each) { return isStream(each); });
}

Int Lines::suit(Int length, const Tiling &tiling) {
  Int isLong = length >= kLongLineItems * tiling.getItems();
  return (length % tiling.width).eq(0) | isLong;
}

Int Lines::holdRuns(Gpu &g, const Batch &batch, const IRMapping &scope) const {
  if (!split)
    return g.boolean(true);
  int width = batch.lanes.width;
  Int length = g(scope.lookupOrDefault(getLength()));
  Int fit = length >= kLongLineItems * batch.size();
  for (int item = 0; item < batch.size(); item += width) {
    IRMapping own = scope;
    own.map(split.getOffset(), Value(batch.getPosition(item)));
    Int last = g(g.clone(*split, own)->getResult(axis));
    fit = fit & (last + width <= length);
  }
  return ((length | batch.first) % width).eq(0) | fit;
}

//===----------------------------------------------------------------------===//
// Emitting
//===----------------------------------------------------------------------===//

class Lines::Runs {
public:
  Runs(Gpu &g, const Lines &lines, int width, ValueRange mayWrite)
      : g(g), lines(lines), width(width), mayWrite(mayWrite) {}

  void compute(SmallVector<Operation *> ops, Items items,
               function_ref<bool(Operation *)> isPlain,
               function_ref<void(Operation &)> byItem);

private:
  /// Streams that take their elements from one wide access for each run.
  struct Group {
    /// How far each is ahead of the access. The first tells where that is.
    SmallVector<std::pair<AccessOpInterface, int64_t>> members;
    /// If they are taps, how far the access is ahead of the line's index.
    std::optional<int64_t> distance;
  };

  void computeOnce(Operation &op, Items run);
  void findNeighbours(Operation &op, Items run);
  SmallVector<Group> group(SmallVector<AccessOpInterface> streams) const;
  Value locate(const Group &group, Items run);
  Int isAligned(ValueRange addresses, Type element);
  void load(ArrayRef<Group> groups, Items items);
  void store(Operation *op, Items items);
  Operation *getChained(Region &branch) const;
  bool mayPart(Operation *branch) const;
  Values enter(Region &branch, Items run);
  Values tryBranch(Operation *op, Items run);
  void takeBranch(Operation &op, Items run);

  Gpu &g;
  const Lines &lines;
  int width;
  ValueRange mayWrite;
};

/// The results of `op` for one item after another.
static void assign(Operation *op, ValueRange results, Lines::Items run) {
  for (auto [place, item] : llvm::enumerate(run))
    item.map(op->getResults(),
             results.slice(place * op->getNumResults(), op->getNumResults()));
}

void Lines::Runs::computeOnce(Operation &op, Items run) {
  Values results = g.clone(op, run[0])->getResults();
  for (IRMapping &item : run.drop_front()) {
    if (&op == lines.split)
      results[lines.axis] = g(results[lines.axis]) + 1;
    item.map(op.getResults(), results);
  }
}

/// A neighbour within the run meets no edge, so tests for one fold away.
void Lines::Runs::findNeighbours(Operation &op, Items run) {
  for (auto [place, item] : llvm::enumerate(run))
    if (size_t other = place + cast<NeighbourOp>(op).getDistance();
        other < run.size())
      item.map(op.getResult(0), run[other].lookup(lines.index));
    else
      g.clone(op, item);
}

/// The taps of one line of an array join the lowest, or if they may meet an
/// edge, the run at the line's own index.
SmallVector<Lines::Runs::Group>
Lines::Runs::group(SmallVector<AccessOpInterface> streams) const {
  auto getLine = [](AccessOpInterface tap) {
    auto offset = tap.getOffset().getDefiningOp<LinearizeOp>();
    return join(tap.getArray(), offset.getIndices().drop_back(),
                offset.getExtents());
  };
  std::ranges::sort(streams, {}, [&](AccessOpInterface stream) {
    Tap tap = lines.findTap(stream).value_or(Tap());
    return std::pair(!tap.neighbour, tap.distance);
  });
  SmallVector<Group> groups;
  for (AccessOpInterface stream : streams) {
    std::optional<Tap> tap = lines.findTap(stream);
    if (!tap) {
      groups.push_back({.members = {{stream, 0}}});
      continue;
    }
    Group *near = llvm::find_if(groups, [&](const Group &each) {
      return each.distance &&
             getLine(each.members[0].first) == getLine(stream) &&
             (tap->neighbour ||
              std::abs(tap->distance - *each.distance) <= width / 2);
    });
    if (near == groups.end())
      near = &groups.emplace_back(
          Group{.distance = tap->neighbour ? 0 : tap->distance});
    near->members.emplace_back(stream,
                               tap->distance - near->distance.value_or(0));
  }
  return groups;
}

/// The lowest address of a group's access.
Value Lines::Runs::locate(const Group &group, Items run) {
  AccessOpInterface first = group.members[0].first;
  bool isReversed = lines.strides[first.getOffset()].constant < 0;
  IRMapping &item = isReversed ? run.back() : run.front();
  Value offset = item.lookup(first.getOffset());
  if (group.distance) {
    auto copy = cast<LinearizeOp>(g.insert(offset.getDefiningOp()->clone()));
    Emitter before(copy);
    copy->setOperand(copy.getIndices().size() - 1,
                     before(item.lookup(lines.index)) + *group.distance);
    offset = copy;
  }
  return g.advance(g.getPointer(item.lookup(first.getArray())),
                   first.getElementType(), offset);
}

Int Lines::Runs::isAligned(ValueRange addresses, Type element) {
  Int misfit = g.i32(0);
  for (Value address : width > 1 ? addresses : ValueRange())
    misfit = misfit | g.getAddress(address).toI32();
  return (misfit % Gpu::getAlignment(element, width)).eq(0);
}

/// Nothing is unpacked until all the loads are in flight.
void Lines::Runs::load(ArrayRef<Group> groups, Items items) {
  SmallVector<Values> loaded;
  for (const Group &group : groups) {
    Type element = AccessOpInterface(group.members[0].first).getElementType();
    Values addresses;
    for (size_t item = 0; item < items.size(); item += width)
      addresses.push_back(locate(group, items.slice(item, width)));
    auto loadAll = [&](auto method) {
      Values runs;
      for (Value address : addresses)
        runs.append((Packing(g, element, width).*method)(address));
      return runs;
    };
    loaded.push_back(g.choose(
        isAligned(addresses, element),
        [&] { return loadAll(&Packing::loadAligned); },
        [&] { return loadAll(&Packing::loadMisaligned); }));
    for (auto [stream, ahead] : group.members)
      for (auto [number, item] : llvm::enumerate(items))
        if (std::cmp_greater_equal(number % width + ahead, width))
          g.clone(*stream, item);
  }
  for (auto [group, runs] : llvm::zip(groups, loaded)) {
    AccessOpInterface first = group.members[0].first;
    Packing packing(g, first.getElementType(), width);
    for (size_t run : llvm::seq(items.size() / width)) {
      Values elements = packing.unpack(
          ArrayRef(runs).slice(run * packing.size(), packing.size()));
      if (lines.strides[first.getOffset()].constant < 0)
        std::ranges::reverse(elements);
      for (auto [stream, ahead] : group.members)
        for (auto [place, item] :
             llvm::enumerate(items.slice(run * width, width)))
          if (place + ahead < elements.size())
            item.map(stream->getResult(0), elements[place + ahead]);
    }
  }
}

/// A write and an update both take a value, a handle and an offset.
void Lines::Runs::store(Operation *op, Items items) {
  Value stored = op->getOperand(0);
  Type element = stored.getType();
  for (auto [number, condition] : llvm::enumerate(mayWrite)) {
    Items own = items.slice(number * width, width);
    Values run = llvm::map_to_vector(own, [&](const IRMapping &each) {
      return each.lookupOrDefault(stored);
    });
    Value address = g.advance(g.getPointer(own[0].lookup(op->getOperand(1))),
                              element, own[0].lookup(op->getOperand(2)));
    Int isWide = isAligned(address, element);
    Int isWanted = g(condition);
    if (auto update = dyn_cast<UpdateOp>(op))
      isWanted = isWanted & own[0].lookupOrDefault(update.getCondition());
    g.when(isWanted & isWide, [&] { g.storeVector(run, address); });
    g.when(isWanted & ~isWide, [&] {
      for (auto [place, each] : llvm::enumerate(run))
        g.store(each, g.advance(address, element, place));
    });
  }
}

/// The branch that ends one side of an `scf.if`. Nothing there sees its
/// results, so if it parts a run, it can leave that to the outer one.
Operation *Lines::Runs::getChained(Region &branch) const {
  Operation *last = branch.front().getTerminator()->getPrevNode();
  return isa<scf::IfOp>(branch.getParentOp()) && last && lines.isBranch(last)
             ? last
             : nullptr;
}

bool Lines::Runs::mayPart(Operation *branch) const {
  return !lines.strides[branch->getOperand(0)].isZero() ||
         llvm::any_of(branch->getRegions(), [&](Region &side) {
           Operation *chained = getChained(side);
           return chained && mayPart(chained);
         });
}

/// Returns whether the run stayed together, and if so what each item yields.
Values Lines::Runs::enter(Region &branch, Items run) {
  SmallVector<IRMapping, 0> items(run.begin(), run.end());
  auto ops = llvm::to_vector(
      llvm::make_pointer_range(branch.front().without_terminator()));
  Operation *chained = getChained(branch);
  ops.pop_back_n(chained ? 1 : 0);
  compute(
      ops, items, [](Operation *) { return true; },
      [&](Operation &op) {
        for (IRMapping &item : items)
          g.clone(op, item);
      });

  Values results{g.boolean(true)};
  if (chained) {
    Values tried = tryBranch(chained, items);
    results[0] = tried[0];
    assign(chained, ArrayRef(tried).drop_front(), items);
  }
  for (const IRMapping &item : items)
    for (Value yielded : branch.front().getTerminator()->getOperands())
      results.push_back(item.lookupOrDefault(yielded));
  return results;
}

/// Returns what `enter` does.
Values Lines::Runs::tryBranch(Operation *op, Items run) {
  SmallVector<Type> types;
  for (int place = 0; place < width; ++place)
    llvm::append_range(types, op->getResultTypes());
  if (auto guard = dyn_cast<GuardOp>(op)) {
    Values operands = llvm::map_to_vector(op->getOperands(), [&](Value value) {
      return run[0].lookupOrDefault(value);
    });
    auto copy =
        GuardOp::create(g, types, operands[0], guard.getFault(),
                        guard.getMessage(), ArrayRef(operands).drop_front());
    copy->setLoc(op->getLoc());
    g.define(copy.getBody(), {}, [&](ValueRange) {
      return Values(ArrayRef(enter(guard.getBody(), run)).drop_front());
    });
    return join(g.boolean(true), copy.getResults());
  }

  Value condition = op->getOperand(0);
  Int all = g(run[0].lookupOrDefault(condition));
  Int any = g.boolean(false);
  if (!lines.strides[condition].isZero())
    for (const IRMapping &item : run) {
      all = all & item.lookup(condition);
      any = any | item.lookup(condition);
    }
  auto giveUp = [&] { return join(g.boolean(false), g.zeros(types)); };
  return g.choose(
      all, [&] { return enter(op->getRegion(0), run); },
      [&] {
        return g.choose(any, giveUp,
                        [&] { return enter(op->getRegion(1), run); });
      });
}

void Lines::Runs::takeBranch(Operation &op, Items run) {
  Values tried = tryBranch(&op, run);
  auto byItem = [&] {
    Values results;
    for (IRMapping item : run)
      llvm::append_range(results, g.clone(op, item)->getResults());
    return results;
  };
  Int isParted = mayPart(&op) ? ~g(tried[0]) : g.boolean(false);
  assign(&op, g.choose(isParted, byItem, ArrayRef(tried).drop_front()), run);
}

/// It goes in rounds, each of which loads all the streams that it can reach.
void Lines::Runs::compute(SmallVector<Operation *> ops, Items items,
                          function_ref<bool(Operation *)> isPlain,
                          function_ref<void(Operation &)> byItem) {
  auto byRun = [&](auto method, Operation *op) {
    for (size_t item = 0; item < items.size(); item += width)
      (this->*method)(*op, items.slice(item, width));
  };
  while (!ops.empty()) {
    SmallVector<AccessOpInterface> streams;
    DenseSet<Operation *> waiting;
    auto mustWait = [&](Operation *op) {
      bool keepsOrder =
          op->getNumRegions() > 0 ||
          !(isa<ReadOp, ReloadOp, NeighbourOp>(op) || isSafeToSpeculate(op));
      return (keepsOrder && !waiting.empty()) ||
             llvm::any_of(op->getOperands(), [&](Value operand) {
               return waiting.contains(operand.getDefiningOp());
             });
    };
    for (Operation *op : std::exchange(ops, {})) {
      bool isOnce =
          op == lines.split || (lines.isInvariant(op) && !writesArrays(op));
      if (mustWait(op)) {
        ops.push_back(op);
        waiting.insert(op);
      } else if (lines.isStream(op)) {
        streams.push_back(cast<AccessOpInterface>(op));
        waiting.insert(op);
      } else if (lines.isLineStore(op)) {
        store(op, items);
      } else if (isOnce) {
        byRun(&Runs::computeOnce, op);
      } else if (lines.isAlongLine(op)) {
        byRun(&Runs::findNeighbours, op);
      } else if (width > 1 && isPlain(op) && lines.isBranch(op)) {
        byRun(&Runs::takeBranch, op);
      } else {
        byItem(*op);
      }
    }
    load(group(streams), items);
  }
}

void Lines::compute(Gpu &g, ValueRange mayWrite, ArrayRef<Operation *> ops,
                    Items items, function_ref<bool(Operation *)> isPlain,
                    function_ref<void(Operation &)> byItem) const {
  Runs(g, *this, static_cast<int>(items.size() / mayWrite.size()), mayWrite)
      .compute(llvm::to_vector(ops), items, isPlain, byItem);
}
