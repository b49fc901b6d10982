//===- Count.cpp - Scans that count flags, such as a filter's -------------===//
//
// Each run has one item for each lane, so its flags are one ballot, and a
// lane's rank in it is a count of bits. Lane k keeps the ballot of run k and
// the count before it. No item then holds a total while the tile waits for its
// prefix, and the elements that a filter keeps of a run go to adjacent places.
//
//===----------------------------------------------------------------------===//

#include "Stretch.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace mlir::accel;

/// The runs whose ranks are in registers at once.
constexpr int kRunsAtOnce = 8;

namespace {
class CountedStretch final : public Stretch {
public:
  CountedStretch(const Team &team, const Row &row, ScanStageOp stage,
                 Int tileBegin);
  SmallVector<Values> write(const Partial &prefix) override;

private:
  Values read(const Batch &all, int runsAtOnce) const;
  Values getArguments(int run, Int start) const;

  Value flag;
  int runs;
  /// For each 32 runs.
  Values ballots, counts;
};
} // namespace

CountedStretch::CountedStretch(const Team &team, const Row &row,
                               ScanStageOp stage, Int tileBegin)
    : Stretch(team, row, stage, tileBegin), flag(getCountedFlag(stage)),
      runs(team.lanes.runs) {
  Values values = g.choose(
      batch.isWhole(), [&] { return read(batch.asWhole(), runs); },
      [&] { return read(batch, std::min(runs, kRunsAtOnce)); });
  ballots.assign(
      ArrayRef(values).take_front(llvm::divideCeil(runs, kWarpSize)));
  size_t each = (values.size() - ballots.size()) / runs;
  for (int run : llvm::seq(runs))
    passed.emplace_back(
        ArrayRef(values).slice(ballots.size() + run * each, each));

  Combiner add(
      g, g.getI32Type(),
      [&](ValueRange a, ValueRange b) { return Values{g(a[0]) + b[0]}; },
      /*isHarmless=*/true);
  Int sum = g.i32(0);
  for (Value ballot : ballots) {
    Int own = g(ballot).countOnes();
    Int upTo = g(team.scanLanes(add, own, g.i32(kWarpSize))[0]) + sum;
    counts.push_back(upTo - own);
    sum = g(g.shuffle(upTo, g.i32(kWarpSize - 1))[0]);
  }
  total = {batch.length > 0, {sum.to(combiner.getFields()[0])}};
}

/// Returns the ballots, and then what each item passes on besides its flag.
Values CountedStretch::read(const Batch &all, int runsAtOnce) const {
  Values kept(llvm::divideCeil(runs, kWarpSize), g.i32(0));
  Values sources = getYielded(getReader(stage));
  for (int first = 0; first < runs; first += runsAtOnce) {
    Batch part = all.slice(first, runsAtOnce);
    SmallVector<Values> items =
        part.apply(getReader(stage), row.scope, team.hasOwnRow);
    for (int item : llvm::seq(runsAtOnce)) {
      int run = first + item;
      Int isSet = g(items[item][0]).ne(0);
      Int ballot = g.ballot(isSet & part.exists(item));
      Value &own = kept[run / kWarpSize];
      own = team.lanes.number.eq(run % kWarpSize).select(ballot, own);
      for (size_t field : llvm::seq<size_t>(1, sources.size()))
        if (sources[field] != flag)
          kept.push_back(items[item][field]);
    }
  }
  return kept;
}

Values CountedStretch::getArguments(int run, Int start) const {
  Values pair{ballots[run / kWarpSize], counts[run / kWarpSize]};
  pair = g.shuffle(pair, g.i32(run));
  Int bit = g.i32(1) << team.lanes.number;
  Int isSet = (bit & pair[0]).ne(0);
  Int rank = ((bit - 1) & pair[0]).countOnes() + pair[1];
  Int before = start + rank.to(start.getType());

  Values arguments{before, before + isSet.to(start.getType())};
  const Value *next = passed[run].begin();
  for (Value source : getYielded(getReader(stage)).drop_front())
    arguments.push_back(source == flag ? isSet : *next++);
  return arguments;
}

SmallVector<Values> CountedStretch::write(const Partial &prefix) {
  Int start = g(prefix.exists).select(prefix.fields[0], 0);
  int runsAtOnce = std::min(runs, kRunsAtOnce);
  SmallVector<Values> written;
  for (int first = 0; first < runs; first += runsAtOnce) {
    SmallVector<Values> arguments;
    for (int run : llvm::seq(first, first + runsAtOnce))
      arguments.push_back(getArguments(run, start));
    written.append(
        batch.slice(first, runsAtOnce)
            .apply(stage.getWriter(), row.scope, team.hasOwnRow, arguments));
  }
  return written;
}

std::unique_ptr<Stretch> accel::countStretch(const Team &team, const Row &row,
                                             ScanStageOp stage, Int tileBegin) {
  return std::make_unique<CountedStretch>(team, row, stage, tileBegin);
}

Value accel::getCountedFlag(ScanStageOp stage) {
  if (stage.getNumFields() != 1 ||
      !isa_and_present<arith::AddIOp>(getFieldOperator(stage.getCombiner(), 0)))
    return {};
  Value count = getYielded(stage.getReader())[0];
  while (!count.getType().isInteger(1)) {
    Operation *cast = count.getDefiningOp();
    if (!isa_and_present<arith::ExtUIOp, arith::IndexCastUIOp>(cast))
      return {};
    count = cast->getOperand(0);
  }
  return count;
}
