//===- TensorCores.cpp - Sums of products of halves -----------------------===//
//
// Each warp takes a part of the tile in `mma.sync` steps of 16 by 8 by 16, with
// totals in f32. A side lies in shared memory as it does in its array, with
// spare cells after each line, and `ldmatrix` transposes it if it has to.
//
// Several rounds of positions are on their way at once. A run of an array that
// is whole and aligned is copied there without the thread. Any other is
// computed, and is zero past the last position.
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"

using namespace mlir;
using namespace mlir::accel;
using Side = Contraction::Side;

/// The rows and columns of a warp's part of a large tile, which has 2 by 2.
static const Knob kWarpRows("mma-rows", {64, 16}, {16, 64, true});
static const Knob kWarpColumns("mma-columns", {64, 32}, {16, 64, true});
static const Knob kWarpsAcross("mma-warps", {2, 2}, {1, 4, true});
static const Knob kRounds("mma-rounds", {3, 2}, {2, 6});

constexpr int kStep = 16, kRun = 8, kDepth = 32;

namespace {
struct TensorTiles final : TileVariant {
  static void match(Planner &p);

  void mapParameters(Parameters &parameters) override {
    TileVariant::mapParameters(parameters);
    parameters.map("rounds", rounds);
  }
  int getSize(Side side) const { return side ? shape.columns : shape.rows; }
  /// The rows or columns of a warp.
  int getPart(Side side) const { return side ? 4 * ownColumns : 8 * ownRows; }
  /// The cells of a side for one round, whichever way it lies.
  int countCells(Side side) const {
    return (getSize(side) * kDepth) + (std::max(getSize(side), kDepth) * kRun);
  }

  std::string describeMethod() const override {
    return describeTile() + ", on tensor cores";
  }
  std::pair<Int, Int> getPlace(Gpu &g) const override {
    int warpsAcross = countAcross() / 4;
    Int warp = g.getThread() / kWarpSize;
    return {warp / warpsAcross * 8 + g.getLane() / 4,
            warp % warpsAcross * 4 + g.getLane() % 4};
  }
  Int getRow(Int down, Int own) const override {
    return down / 8 * getPart(Contraction::kRows) + down % 8 + own * 8;
  }
  Int getColumn(Int across, int own) const override {
    return across / 4 * getPart(Contraction::kColumns) + across % 4 * 2 +
           ((own / 2 * 8) + (own % 2));
  }
  int64_t countStagedBytes(const Contraction &) const override {
    return int64_t{2} * rounds *
           (countCells(Contraction::kRows) + countCells(Contraction::kColumns));
  }
  SmallVector<Values> foldTile(Gpu &g, const Pairs &pairs, Value memory,
                               Int firstColumn) const override;

  int rounds = 0;
};

class Panel {
public:
  /// Takes its room from `memory`.
  Panel(Gpu &g, const TensorTiles &v, const Pairs &pairs, Side side, Int first,
        Value &memory)
      : g(g), v(v), pairs(pairs), side(side), first(first),
        operand(pairs.c.sides[side].operands[0]),
        isAlongDepth(pairs.c.runsAlongDepth(side)),
        table(std::exchange(memory, g.advance(memory, operand.getType(),
                                              v.rounds * v.countCells(side)))) {
  }

  void stage(Int buffer, Int start) const;
  /// For each 16 of the warp's rows or columns, the four words of a lane.
  SmallVector<Values> load(Int buffer, Int part, int position) const;

private:
  Value locate(Int buffer, Int index, Int position) const {
    Int cell = isAlongDepth ? index * (kDepth + kRun) + position
                            : position * (v.getSize(side) + kRun) + index;
    return g.advance(table, operand.getType(),
                     buffer * v.countCells(side) + cell);
  }
  /// Where a run starts in its array, and whether it can be copied from there.
  std::pair<Value, Int> findSource(Int index, Int position) const;
  void computeRun(Int index, Int position, Value to) const;

  Gpu &g;
  const TensorTiles &v;
  const Pairs &pairs;
  Side side;
  Int first;
  Value operand;
  bool isAlongDepth;
  Value table;
};
} // namespace

std::pair<Value, Int> Panel::findSource(Int index, Int position) const {
  const Contraction &c = pairs.c;
  auto [axis, extent] = isAlongDepth ? c.getInnermost()
                                     : std::pair(c.sides[side].indices.back(),
                                                 c.sides[side].extents.back());
  auto read = operand.getDefiningOp<ReadOp>();
  if (!read || c.getStride(read.getOffset(), axis).getConstant() != 1)
    return {{}, g.boolean(false)};
  IRMapping scope = pairs.enter(side, index);
  scope.map(Value(c.fold.getReader().getArgument(0)),
            Value(position.min(pairs.endPosition - 1)));
  Value from =
      g.advance(g.getPointer(scope.lookup(read.getArray())), operand.getType(),
                recompute(g, read.getOffset(), scope));
  Int isWhole = g(recompute(g, axis, scope)) + kRun <= scope.lookup(extent);
  Int isAligned = (g.getAddress(from).toI32() % Gpu::kWidestAccess).eq(0);
  return {from, (position < pairs.endPosition) & isWhole & isAligned};
}

void Panel::computeRun(Int index, Int position, Value to) const {
  Values run;
  for (int place : llvm::seq(kRun)) {
    Int own = position + (isAlongDepth ? place : 0);
    Value element = pairs.getOperands(
        side, pairs.enter(side, index + (isAlongDepth ? 0 : place)),
        own.min(pairs.endPosition - 1))[0];
    run.append(
        g.select(own < pairs.endPosition, element, g.zero(element.getType())));
  }
  g.storeVector(run, to);
}

void Panel::stage(Int buffer, Int start) const {
  int runs = v.getSize(side) * kDepth / kRun;
  int perLine = (isAlongDepth ? kDepth : v.getSize(side)) / kRun;
  struct Run {
    Int index, position;
    Value to;
  };
  auto getRun = [&](Int done) -> Run {
    Int number = g.getThread() % runs;
    Int index = number % perLine * kRun;
    Int position = number / perLine + done / perLine;
    if (isAlongDepth)
      std::swap(index, position);
    return {first + index.toIndex(), start + position.toIndex(),
            locate(buffer, index, position)};
  };

  Int areAllCopied = g.boolean(true);
  for (int done = 0; done < runs; done += v.tiling.threads) {
    Run run = getRun(g.i32(done));
    auto [from, canCopy] = findSource(run.index, run.position);
    if (!from) {
      computeRun(run.index, run.position, run.to);
      continue;
    }
    g.when(canCopy, [&] { g.startCopy(from, run.to); });
    areAllCopied = areAllCopied & canCopy;
  }
  g.when(~areAllCopied, [&] {
    g.loop(g.i32(0), g.i32(runs), v.tiling.threads, [&](Int done) {
      Run run = getRun(done);
      g.when(~findSource(run.index, run.position).second,
             [&] { computeRun(run.index, run.position, run.to); });
    });
  });
}

SmallVector<Values> Panel::load(Int buffer, Int part, int position) const {
  Int line = g.getLane() % 8;
  Int index = part * v.getPart(side) + g.getLane() / 8 % 2 * 8;
  Int own = g.getLane() / 16 * 8 + position;
  (isAlongDepth ? index : own) = (isAlongDepth ? index : own) + line;
  SmallVector<Values> fragments;
  for (int done = 0; done < v.getPart(side); done += kStep)
    fragments.push_back(
        g.loadMatrices(locate(buffer, index + done, own), !isAlongDepth));
  return fragments;
}

SmallVector<Values> TensorTiles::foldTile(Gpu &g, const Pairs &pairs,
                                          Value memory, Int firstColumn) const {
  Panel left(g, *this, pairs, Contraction::kRows, pairs.firstRow, memory);
  Panel right(g, *this, pairs, Contraction::kColumns, firstColumn, memory);
  Type half = pairs.c.sides[0].operands[0].getType();
  auto [down, across] = getPlace(g);
  auto multiply = [&](Int buffer, Values totals) {
    for (int position = 0; position < kDepth; position += kStep) {
      SmallVector<Values> rows = left.load(buffer, down / 8, position);
      SmallVector<Values> columns = right.load(buffer, across / 4, position);
      for (int row = 0; row < ownRows; row += 2)
        for (int column = 0; column < ownColumns; column += 2) {
          Value *upper = &totals[(row * ownColumns) + column];
          Value *lower = upper + ownColumns;
          const Values &both = columns[column / 4];
          int which = column / 2 % 2;
          Values sums = g.multiplyMatrices(
              half, rows[row / 2], {both[which], both[which + 2]},
              {upper[0], upper[1], lower[0], lower[1]});
          std::tie(upper[0], upper[1], lower[0], lower[1]) =
              std::tuple(sums[0], sums[1], sums[2], sums[3]);
        }
    }
    return totals;
  };

  Int count = (pairs.endPosition - pairs.firstPosition).ceilDiv(kDepth);
  auto stage = [&](Int round, Int buffer) {
    g.when(round < count, [&] {
      for (const Panel *panel : {&left, &right})
        panel->stage(buffer, pairs.firstPosition + round * kDepth);
    });
    g.commitCopies();
  };
  g.loop(g.index(0), g.index(rounds - 1), 1,
         [&](Int round) { stage(round, round.toI32()); });
  Values state = join(g.i32(0), Values(tiling.width, g.zero(g.getF32Type())));
  state =
      g.loop(g.index(0), count, 1, state, [&](Int round, ValueRange before) {
        Int buffer = g(before[0]);
        g.awaitCommitted(rounds - 2);
        g.barrier();
        stage(round + (rounds - 1),
              buffer.eq(0).select(g.i32(rounds - 1), buffer - 1));
        Values after = multiply(buffer, before.drop_front());
        return join(buffer.eq(rounds - 1).select(g.i32(0), buffer + 1), after);
      });
  return llvm::map_to_vector(ArrayRef(state).drop_front(),
                             [](Value total) { return Values{total}; });
}

void TensorTiles::match(Planner &p) {
  std::optional<Contraction> c = Contraction::find(p.kernel);
  if (!c || !p.target.hasTensorCores || !c->productType ||
      !c->productType.isF32())
    return;
  Type half = c->sides[0].operands[0].getType();
  if (getBitWidth(half) != 16 || c->sides[1].operands[0].getType() != half)
    return;

  auto make = [&](int warpRows, int warpColumns, int warpsAcross) {
    TensorTiles variant;
    variant.ownRows = warpRows / 8;
    variant.ownColumns = warpColumns / 4;
    variant.adjacent = 2;
    variant.shape = {2 * warpRows, warpsAcross * warpColumns, kDepth};
    variant.rounds = p.tuning[kRounds];
    variant.tiling.residentBlocks = 2;
    return variant;
  };
  int rows = p.tuning[kWarpRows];
  int columns = p.tuning[kWarpColumns];
  Int suits = hasPairs(p, *c) & (p(c->getDepth()) >= kRun);
  // An outer fold needs registers of its own.
  TensorTiles large = make(c->outer ? std::max(rows / 2, kStep) : rows, columns,
                           p.tuning[kWarpsAcross]);
  large.isLarge = true;
  offer(p, *c, large, suits & fillsDevice(p, *c, large.shape));
  offer(p, *c, make(std::max(rows / 2, kStep), std::max(columns / 2, kStep), 2),
        suits);
}

const Skeleton accel::kTensorTiles = Skeleton::of<TensorTiles>("tensor-cores");
