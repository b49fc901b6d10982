//===- Lines.cpp - Runs of items along the last axis ----------------------===//
//
// A slice, a broadcast or a gathered row is no stream over a function's
// positions, but it is one within a line. So where a run lies in one line:
//
//   - what depends only on the outer indices is computed once for the run;
//   - a read or a store that moves one element with the last index is one
//     wide access;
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

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Analysis
//===----------------------------------------------------------------------===//

Lines::Lines(Block &function, DelinearizeOp split)
    : split(split), strides(function, split ? Value(split.getIndices().back())
                                            : function.getArgument(0)) {}

static DelinearizeOp findFixedSplit(Block &function) {
  for (auto split : function.getOps<DelinearizeOp>())
    if (split.getOffset() == function.getArgument(0) &&
        split.getNumResults() > 1 &&
        llvm::none_of(split.getExtents(), [&](Value extent) {
          return extent.getParentBlock() == &function;
        }))
      return split;
  return nullptr;
}

std::optional<Lines> Lines::find(Block &function) {
  Strides flat(function);
  Lines lines(function, findFixedSplit(function));
  // Any other update is an access for each item, which wants adjacent lanes.
  if (llvm::any_of(function, [&](Operation &op) {
        return holds<UpdateOp>(&op) && !lines.isLineStore(&op);
      }))
    return std::nullopt;
  auto gains = [&](Operation &op) {
    auto read = dyn_cast<ReadOp>(op);
    if (flat.isInvariant(&op) || (read && flat[read.getOffset()].isUnit()))
      return false;
    return read ? lines.strides[read.getOffset()].kind == Stride::Kind::Exact
                : lines.isBranch(&op) || lines.isLineStore(&op);
  };
  return llvm::any_of(function, gains) ? std::optional(lines) : std::nullopt;
}

bool Lines::isInOrder(ReadOp read) const {
  return isInvariant(read) || isStream(read);
}

bool Lines::isLineStore(Operation *op) const {
  return isStore(op) && strides.get(cast<UpdateOp>(op).getOffset()) == 1 &&
         strides[cast<UpdateOp>(op).getCondition()].isZero();
}

bool Lines::isStream(Operation *op) const {
  auto read = dyn_cast<ReadOp>(op);
  return read && strides[read.getOffset()].isUnit();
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

Int Lines::holdRuns(Gpu &g, const Batch &batch, const IRMapping &scope) const {
  if (!split)
    return g.boolean(true);
  int width = batch.lanes.width;
  Int length = g(scope.lookupOrDefault(getLength()));
  Int fit = length >= kLongLineItems * batch.size();
  for (int item = 0; item < batch.size(); item += width) {
    IRMapping own = scope;
    own.map(split.getOffset(), Value(batch.getPosition(item)));
    Int last = g(g.clone(*split, own)->getResults().back());
    fit = fit & (last + width <= length);
  }
  return ((length | batch.first) % width).eq(0) | fit;
}

//===----------------------------------------------------------------------===//
// Emitting
//===----------------------------------------------------------------------===//

class Lines::Runs {
public:
  Runs(Gpu &g, const Lines &lines, const Batch &batch, Value mayWrite)
      : g(g), lines(lines), batch(batch), width(batch.lanes.width),
        mayWrite(mayWrite) {}

  void compute(SmallVector<Operation *> ops, Items items,
               function_ref<bool(Operation *)> isPlain,
               function_ref<void(Operation &)> byItem);

private:
  void computeOnce(Operation &op, Items run);
  void load(ArrayRef<ReadOp> streams, Items items);
  void store(UpdateOp op, Items items);
  Operation *getChained(Region &branch) const;
  bool mayPart(Operation *branch) const;
  Values enter(Region &branch, Items run);
  Values tryBranch(Operation *op, Items run);
  void takeBranch(Operation &op, Items run);

  Gpu &g;
  const Lines &lines;
  const Batch &batch;
  int width;
  Value mayWrite;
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
      results.back() = g(results.back()) + 1;
    item.map(op.getResults(), results);
  }
}

/// Nothing is unpacked until all the loads are in flight.
void Lines::Runs::load(ArrayRef<ReadOp> streams, Items items) {
  auto isReversed = [&](ReadOp read) {
    return lines.strides[read.getOffset()].constant < 0;
  };
  SmallVector<Values> loaded;
  for (ReadOp read : streams) {
    Type element = read.getType();
    Value array = g.getPointer(items[0].lookup(read.getArray()));
    Values addresses;
    Int misfit = g.i32(0);
    for (size_t item = isReversed(read) ? width - 1 : 0; item < items.size();
         item += width) {
      addresses.push_back(
          g.advance(array, element, items[item].lookup(read.getOffset())));
      misfit = misfit | g.getAddress(addresses.back()).toI32();
    }
    auto loadAll = [&](auto method) {
      Values runs;
      for (Value address : addresses)
        runs.append((Packing(g, element, width).*method)(address));
      return runs;
    };
    loaded.push_back(
        g.choose((misfit % Gpu::getAlignment(element, width)).eq(0),
                 [&] { return loadAll(&Packing::loadAligned); },
                 [&] { return loadAll(&Packing::loadMisaligned); }));
  }
  for (auto [stream, runs] : llvm::zip(streams, loaded)) {
    ReadOp read = stream;
    Packing packing(g, read.getType(), width);
    for (size_t run : llvm::seq(items.size() / width)) {
      Values elements = packing.unpack(
          ArrayRef(runs).slice(run * packing.size(), packing.size()));
      if (isReversed(read))
        std::ranges::reverse(elements);
      assign(read, elements, items.slice(run * width, width));
    }
  }
}

void Lines::Runs::store(UpdateOp op, Items items) {
  Value stored = op.getValues()[0];
  Type element = stored.getType();
  for (int item = 0; item < batch.size(); item += width) {
    const IRMapping &first = items[item];
    Values run = llvm::map_to_vector(
        items.slice(item, width),
        [&](const IRMapping &each) { return each.lookupOrDefault(stored); });
    Value address = g.advance(g.getPointer(first.lookup(op.getOuts()[0])),
                              element, first.lookup(op.getOffset()));
    Int isAligned =
        (g.getAddress(address).toI32() % Gpu::getAlignment(element, width))
            .eq(0);
    Int isWanted = batch.exists(item) & mayWrite;
    isWanted = isWanted & first.lookupOrDefault(op.getCondition());
    g.when(isWanted & isAligned, [&] { g.storeVector(run, address); });
    g.when(isWanted & ~isAligned, [&] {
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
  while (!ops.empty()) {
    SmallVector<ReadOp> streams;
    DenseSet<Operation *> waiting;
    auto mustWait = [&](Operation *op) {
      bool keepsOrder = op->getNumRegions() > 0 ||
                        (!isa<ReadOp>(op) && !isSafeToSpeculate(op));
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
        streams.push_back(cast<ReadOp>(op));
        waiting.insert(op);
      } else if (lines.isLineStore(op)) {
        store(cast<UpdateOp>(op), items);
      } else if (isOnce || (isPlain(op) && lines.isBranch(op))) {
        for (size_t item = 0; item < items.size(); item += width)
          (this->*(isOnce ? &Runs::computeOnce : &Runs::takeBranch))(
              *op, items.slice(item, width));
      } else {
        byItem(*op);
      }
    }
    load(streams, items);
  }
}

void Lines::compute(Gpu &g, const Batch &batch, Value mayWrite,
                    ArrayRef<Operation *> ops, Items items,
                    function_ref<bool(Operation *)> isPlain,
                    function_ref<void(Operation &)> byItem) const {
  Runs(g, *this, batch, mayWrite)
      .compute(llvm::to_vector(ops), items, isPlain, byItem);
}
