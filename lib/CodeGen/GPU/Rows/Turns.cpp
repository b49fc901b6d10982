//===- Turns.cpp - Scans that take turns, and add into one result ---------===//
//
// Run as written, each turn would go through the whole row, load again what all
// turns read, and load and store the result. Here the loops are exchanged: a
// tile goes through up to 32 turns with all of that in registers. Lane t keeps
// the total that turn t carries from one tile to the next.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Scan/Stretch.h"
#include "Teams.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

namespace {
/// A loop stage's scan, taken apart into functions of a position.
class Turns {
public:
  Turns(Gpu &g, LoopStageOp loop, ScanStageOp scan);

  bool isExchangeable() const;
  void define();
  void run(const Team &team, const Row &row, Int firstTurn, Int lastTurn);

private:
  /// Copies the ops of a function that are the same in each turn.
  IRMapping copyFixed(Region &function, Value position);
  /// Defines a copy of a function, in which further arguments stand for the
  /// results of `reads`. If it has `writes`, it yields their values instead.
  void defineWithout(Region &copy, Region &function, ArrayRef<Value> reads,
                     ArrayRef<WriteOp> writes);
  Values runTurn(const Team &team, const Row &row, Int tile, Int turn,
                 ArrayRef<Values> loaded, ValueRange state);

  Gpu &g;
  LoopStageOp loop;
  ScanStageOp scan;
  Strides byTurn;
  /// The reader's reads that no turn changes, and the writer's accesses.
  Values reads, reloads;
  SmallVector<WriteOp> writes;
  Region load, reader, writer, store;
};
} // namespace

Turns::Turns(Gpu &g, LoopStageOp loop, ScanStageOp scan)
    : g(g), loop(loop), scan(scan), byTurn(loop.getBody().front()),
      writes(scan.getWriter().getOps<WriteOp>()) {
  for (auto read : scan.getReader().getOps<ReadOp>())
    if (byTurn.isInvariant(read))
      reads.push_back(read);
  for (auto reload : scan.getWriter().getOps<ReloadOp>())
    reloads.push_back(reload);
}

bool Turns::isExchangeable() const {
  auto isAccumulated = [&](Value reloaded, WriteOp write) {
    auto reload = reloaded.getDefiningOp<ReloadOp>();
    return byTurn[reload.getOffset()].isZero() &&
           reload.getOut() == write.getOut() &&
           reload.getOffset() == write.getOffset();
  };
  auto isOtherEffect = [&](Operation *op) {
    return isa<UpdateOp, ReloadOp, WriteOp>(op) &&
           !llvm::is_contained(writes, op) &&
           !llvm::any_of(
               reloads, [&](Value each) { return each.getDefiningOp() == op; });
  };
  return scan->use_empty() && !getReducer(scan) && isSharedStage(scan) &&
         llvm::equal(reloads, writes, isAccumulated) &&
         !holds(loop, isOtherEffect);
}

IRMapping Turns::copyFixed(Region &function, Value position) {
  IRMapping scope;
  scope.map(function.getArgument(0), position);
  for (Region *region : {&loop.getBody(), &function})
    for (Operation &op : region->front().without_terminator())
      if (isa<ReloadOp>(op) ||
          (byTurn.isInvariant(&op) && &op != scan && !isa<WriteOp>(op)))
        g.clone(op, scope);
  return scope;
}

void Turns::defineWithout(Region &copy, Region &function, ArrayRef<Value> given,
                          ArrayRef<WriteOp> taken) {
  Values arguments = join(function.getArguments(), given);
  g.define(copy, ValueRange(arguments).getTypes(), [&](ValueRange own) {
    IRMapping scope;
    scope.map(arguments, own);
    for (Operation &op : function.front().without_terminator())
      if (!llvm::is_contained(taken, &op) &&
          !(op.getNumResults() == 1 && scope.contains(op.getResult(0))))
        g.clone(op, scope);
    Values results = getYielded(function);
    for (WriteOp write : taken)
      results.push_back(write.getValue());
    for (Value &result : results)
      result = scope.lookupOrDefault(result);
    return results;
  });
}

void Turns::define() {
  Type index = g.getIndexType();
  g.define(load, index, [&](ValueRange position) {
    IRMapping inReader = copyFixed(scan.getReader(), position[0]);
    IRMapping inWriter = copyFixed(scan.getWriter(), position[0]);
    Values loaded;
    for (Value read : reads)
      loaded.push_back(inReader.lookup(read));
    for (Value reload : reloads)
      loaded.push_back(inWriter.lookup(reload));
    return loaded;
  });
  defineWithout(reader, scan.getReader(), reads, {});
  defineWithout(writer, scan.getWriter(), reloads, writes);

  SmallVector<Type> types{index};
  llvm::append_range(types, ValueRange(reloads).getTypes());
  g.define(store, types, [&](ValueRange given) {
    IRMapping scope = copyFixed(scan.getWriter(), given[0]);
    for (auto [write, value] : llvm::zip(writes, given.drop_front()))
      WriteOp::create(g, value, write.getOut(),
                      scope.lookupOrDefault(write.getOffset()));
    return Values();
  });
}

/// Cuts values into a tuple for each item.
static SmallVector<Values> byItem(ValueRange values, int items) {
  size_t size = values.size() / items;
  return llvm::map_to_vector(llvm::seq(items), [&](int item) {
    return Values(values.slice(item * size, size));
  });
}

/// The state is the lane's carry, and then the results of the tile.
Values Turns::runTurn(const Team &team, const Row &outer, Int tile, Int turn,
                      ArrayRef<Values> loaded, ValueRange state) {
  ValueRange carries = state.take_front(scan.getNumFields());
  Row row(g, loop.getBody(), outer.scope, turn);
  row.advance(g.boolean(false));
  std::unique_ptr<Stretch> stretch = scanStretch(
      team, row, scan, tile, {&reader, SmallVector<Values>(loaded)},
      {&writer, byItem(state.drop_front(carries.size()), g.tiling.getItems())});
  const Combiner &combiner = stretch->combiner;

  Int keeper = turn.toI32() % kWarpSize;
  Values kept = Partial{g.boolean(true), g.shuffle(carries, keeper)}.pack();
  Partial carry =
      Partial::unpack(g.select(tile > 0, kept, row.getInit(scan).pack()));
  Team::WarpTotals warps = team.scanWarps(combiner, stretch->total);
  SmallVector<Values> results =
      stretch->write(combiner.merge(carry, warps.before));
  if (team.warps > 1)
    g.barrier();

  Values total = combiner.merge(carry, warps.all).fields;
  Values next = g.select(g.getLane().eq(keeper), total, carries);
  for (const Values &own : results)
    next.append(own);
  return next;
}

void Turns::run(const Team &team, const Row &row, Int firstTurn, Int lastTurn) {
  Values blank = g.zeros(getYielded(scan.getCombiner()).getTypes());
  Int length = row.getLength(scan);
  auto runTile = [&](Int tile, ValueRange carries) {
    Batch batch = team.getBatch(tile, length);
    SmallVector<Values> loaded = batch.apply(load, row.scope, team.hasOwnRow);
    Values state = carries;
    for (Values &own : loaded) {
      llvm::append_range(state, ArrayRef(own).take_back(reloads.size()));
      own.truncate(reads.size());
    }
    state =
        g.loop(firstTurn, lastTurn, 1, state, [&](Int turn, ValueRange now) {
          return runTurn(team, row, tile, turn, loaded, now);
        });
    batch.apply(store, row.scope, team.hasOwnRow,
                byItem(ArrayRef(state).drop_front(blank.size()), batch.size()));
    return Values(ArrayRef(state).take_front(blank.size()));
  };
  g.loop(g.index(0), length, team.getTileSize(), blank, runTile);
}

LogicalResult accel::runTurnsInRegisters(const Team &team, const Row &row,
                                         LoopStageOp loop) {
  Block &body = loop.getBody().front();
  auto scan =
      dyn_cast_if_present<ScanStageOp>(body.getTerminator()->getPrevNode());
  if (!scan || llvm::count_if(llvm::make_pointer_range(body), isStage) > 1)
    return failure();
  Gpu &g = team.g;
  Turns turns(g, loop, scan);
  if (!turns.isExchangeable())
    return failure();
  turns.define();
  Int count = row.getLength(loop);
  g.loop(g.index(0), count, kWarpSize, [&](Int first) {
    turns.run(team, row, first, (first + kWarpSize).min(count));
  });
  return success();
}
