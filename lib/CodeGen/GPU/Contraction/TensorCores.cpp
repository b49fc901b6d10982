//===- TensorCores.cpp - Sums of products of halves -----------------------===//
//
// Each warp takes a part of the tile in `mma.sync` steps of 16 by 8 by 16, with
// totals in f32. Several rounds of positions are on their way at once.
//
//===----------------------------------------------------------------------===//

#include "Halves.h"

using namespace mlir;
using namespace mlir::accel;

/// The rows and columns of a warp's part of a large tile, which is 2 warps
/// high.
static const Knob kWarpRows("mma-rows", {64, 16}, {16, 64, true});
static const Knob kWarpColumns("mma-columns", {64, 32}, {16, 64, true});
static const Knob kWarpsAcross("mma-warps", {2, 2}, {1, 4, true});
static const Knob kRounds("mma-rounds", {3, 2}, {2, 6});
static const Knob kDepth("mma-depth", {32, 32}, {16, 64, true});

namespace {
struct TensorTiles final : TensorVariant {
  static void match(Planner &p);

  void mapParameters(Parameters &parameters) override {
    TileVariant::mapParameters(parameters);
    parameters.map("rounds", rounds);
  }
  HalfPanel::Shape getPanel(int size) const {
    return {size, shape.depth, rounds};
  }

  std::string describeMethod() const override {
    return describeTile() + ", on tensor cores";
  }
  int64_t countStagedBytes(const Contraction &) const override {
    return int64_t{2} * rounds *
           (getPanel(shape.rows).countCells() +
            getPanel(shape.columns).countCells());
  }
  SmallVector<Values> foldTile(Gpu &g, const Pairs &pairs, Value memory,
                               Int firstColumn) const override;

  int rounds = 0;
};
} // namespace

SmallVector<Values> TensorTiles::foldTile(Gpu &g, const Pairs &pairs,
                                          Value memory, Int firstColumn) const {
  HalfMatrix columns = HalfMatrix::of(pairs, Contraction::kColumns);
  columns.across.first = firstColumn;
  HalfPanel left(g, pairs.c, HalfMatrix::of(pairs, Contraction::kRows),
                 getPanel(shape.rows), memory);
  HalfPanel right(g, pairs.c, columns, getPanel(shape.columns), memory);
  auto [down, across] = getPlace(g);
  auto load = [&](Int buffer, int position) {
    return std::pair(left.load(Contraction::kRows, buffer,
                               down / 8 * (8 * ownRows), 8 * ownRows, position),
                     right.load(Contraction::kColumns, buffer,
                                across / 4 * (4 * ownColumns), 4 * ownColumns,
                                position));
  };

  Int count = (pairs.endPosition - pairs.firstPosition).ceilDiv(shape.depth);
  auto stage = [&](Int round, Int buffer) {
    g.when(round < count, [&] {
      left.stage(buffer, round);
      right.stage(buffer, round);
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
        Values totals = before.drop_front();
        auto fragments = load(buffer, 0);
        stage(round + (rounds - 1),
              buffer.eq(0).select(g.i32(rounds - 1), buffer - 1));
        for (int next = kMatrixStep; next <= shape.depth; next += kMatrixStep) {
          auto now = next < shape.depth
                         ? std::exchange(fragments, load(buffer, next))
                         : fragments;
          multiplyFragments(g, columns.operand.getType(), now.first, now.second,
                            totals);
        }
        return join(buffer.eq(rounds - 1).select(g.i32(0), buffer + 1), totals);
      });
  return llvm::map_to_vector(ArrayRef(state).drop_front(),
                             [](Value total) { return Values{total}; });
}

void TensorTiles::match(Planner &p) {
  std::optional<Contraction> c = Contraction::find(p.kernel);
  if (!c || c->inner || !p.target.hasTensorCores || !c->productType ||
      !c->productType.isF32())
    return;
  Type half = c->sides[0].operands[0].getType();
  if (getBitWidth(half) != 16 || c->sides[1].operands[0].getType() != half)
    return;

  auto make = [&](int warpRows, int warpColumns, int warpsAcross) {
    TensorTiles variant;
    warpRows = std::max(warpRows, kMatrixStep);
    warpColumns = std::max(warpColumns, kMatrixStep);
    variant.setPart(warpRows, warpColumns);
    variant.shape = {2 * warpRows, warpsAcross * warpColumns, p.tuning[kDepth]};
    variant.rounds = p.tuning[kRounds];
    variant.tiling.residentBlocks =
        warpRows * warpColumns * warpsAcross > 8192 ? 1 : 2;
    return variant;
  };
  int rows = p.tuning[kWarpRows];
  int columns = p.tuning[kWarpColumns];
  Int suits = hasPairs(p, *c) & (p(c->getDepth()) >= kHalfRun);
  // An outer fold needs registers of its own.
  TensorTiles large =
      make(c->outer ? rows / 2 : rows, columns, p.tuning[kWarpsAcross]);
  large.isLarge = true;
  offer(p, *c, large, suits & fillsDevice(p, *c, large.shape));
  offer(p, *c, make(rows / 2, columns / 2, 2), suits);
}

const Skeleton accel::kTensorTiles = Skeleton::of<TensorTiles>("tensor-cores");
