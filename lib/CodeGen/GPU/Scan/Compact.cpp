//===- Compact.cpp - Scans that write only flagged items: filters ---------===//
//
// Each run has one item for each lane, so a lane's rank in it is a count of the
// bits of a ballot. A warp at once packs the flagged items of its stretch into
// shared memory, and holds no register while the tile waits for its prefix.
// The writer then runs on those alone, with all lanes busy and on adjacent
// results.
//
//   shared, for each value that the writer takes:  | a stretch for each warp |
//
//===----------------------------------------------------------------------===//

#include "Stretch.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::accel;

/// The runs whose loads are in flight together.
constexpr int kRunsAtOnce = 16;

namespace {
class CompactedStretch final : public Stretch {
public:
  CompactedStretch(const Team &team, const Row &row, ScanStageOp stage,
                   Int tileBegin);
  SmallVector<Values> write(const Partial &prefix) override;

private:
  Value allocate(Type type) const;
  Int keep(const Batch &part, Int kept) const;

  Value flag;
  /// For what the reader yields, and for an item's place in the stretch. Null
  /// where the writer needs none.
  Values columns;
  Value places;
  Int begin, count;
};
} // namespace

CompactedStretch::CompactedStretch(const Team &team, const Row &row,
                                   ScanStageOp stage, Int tileBegin)
    : Stretch(team, row, stage, tileBegin), flag(getCountedFlag(stage)),
      begin(tileBegin + team.getStretchOffset()) {
  for (Value source : getYielded(stage.getReader()).drop_front())
    columns.push_back(source == flag ? Value() : allocate(source.getType()));
  if (!stage.getWriter().getArgument(0).use_empty())
    places = allocate(g.getI32Type());

  auto keepWhole = [&] {
    int runsAtOnce = std::min(team.lanes.runs, kRunsAtOnce);
    Int kept = g.i32(0);
    for (int run = 0; run < team.lanes.runs; run += runsAtOnce)
      kept = keep(batch.asWhole().slice(run, runsAtOnce), kept);
    return Values{kept};
  };
  auto keepRunByRun = [&] {
    Lanes lanes = team.lanes;
    lanes.runs = 1;
    Int end = begin + batch.length.toIndex();
    return g.loop(
        begin, end, kWarpSize, g.i32(0), [&](Int first, ValueRange kept) {
          return Values{keep(Batch(g, lanes, first, end), g(kept[0]))};
        });
  };
  count = g(g.choose(batch.isWhole(), keepWhole, keepRunByRun)[0]);
  total = {batch.length > 0, {count.to(combiner.getFields()[0])}};
}

Value CompactedStretch::allocate(Type type) const {
  Value all = g.allocateShared(type, g.tiling.getTileSize());
  return g.advance(all, type, team.getStretchOffset());
}

/// Appends the flagged items to the `kept` that are there. Returns their
/// number.
Int CompactedStretch::keep(const Batch &part, Int kept) const {
  Int earlierLanes = (g.i32(1) << team.lanes.number) - 1;
  SmallVector<Values> items =
      part.apply(getReader(stage), row.scope, team.hasOwnRow);
  for (int item : llvm::seq(part.size())) {
    Int isSet = g(items[item][0]).ne(0);
    isSet = isSet & part.exists(item);
    Int ballot = g.ballot(isSet);
    Int rank = kept + (ballot & earlierLanes).countOnes();
    g.when(isSet, [&] {
      for (auto [column, value] :
           llvm::zip(columns, llvm::drop_begin(items[item])))
        if (column)
          g.store(value, g.advance(column, value.getType(), rank));
      if (places) {
        Int place = (part.first - begin).toI32();
        g.store(place + part.getDistance(item),
                g.advance(places, place.getType(), rank));
      }
    });
    kept = kept + ballot.countOnes();
  }
  return kept;
}

/// A barrier of the block has come between `keep` and this.
SmallVector<Values> CompactedStretch::write(const Partial &prefix) {
  Int start = g(prefix.exists).select(prefix.fields[0], 0);
  // Each turn of the warp starts at a multiple of its size.
  Int lead = start.toI32() % kWarpSize;
  g.loop(team.lanes.number - lead, count, kWarpSize, [&](Int rank) {
    auto load = [&](Value column, Type type) {
      return g.load(type, g.advance(column, type, rank));
    };
    g.when(rank >= 0, [&] {
      Int before = start + rank.to(start.getType());
      Values arguments{begin, before, before + 1};
      if (places)
        arguments[0] = begin + g(load(places, g.getI32Type())).toIndex();
      for (auto [column, source] :
           llvm::zip(columns, getYielded(stage.getReader()).drop_front()))
        arguments.push_back(column ? load(column, source.getType())
                                   : g.boolean(true));
      g.apply(stage.getWriter(), arguments, row.scope);
    });
  });
  return {};
}

std::unique_ptr<Stretch> accel::compactStretch(const Team &team, const Row &row,
                                               ScanStageOp stage,
                                               Int tileBegin) {
  return std::make_unique<CompactedStretch>(team, row, stage, tileBegin);
}

bool accel::writesOnlyFlagged(ScanStageOp stage) {
  Value flag = getCountedFlag(stage);
  Block &writer = stage.getWriter().front();
  ValueRange passed = getYielded(stage.getReader()).drop_front();
  SmallPtrSet<Value, 2> flags;
  for (auto [source, argument] :
       llvm::zip(passed, writer.getArguments().take_back(passed.size())))
    if (source == flag)
      flags.insert(argument);
  return flag && !stage.isReducing() && !holds<UpdateOp>(stage) &&
         llvm::all_of(writer.without_terminator(), [&](Operation &op) {
           auto branch = dyn_cast<scf::IfOp>(op);
           return isSafeToSpeculate(&op) ||
                  (branch && !branch.elseBlock() &&
                   flags.contains(branch.getCondition()));
         });
}
