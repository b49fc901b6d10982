//===- Chains.cpp - A product of a product, such as attention -------------===//
//
// As in FlashAttention-2 (Dao, 2023). A warp has whole rows of the tile. In
// each round it multiplies them by a few positions, applies the program's
// function to those scores, and multiplies the results by the columns.
// `mma.sync` leaves its totals just as it takes its left operand, so the scores
// stay in registers.
//
// If the fold rescales, a row's exponentials are taken from a base that follows
// the greatest score only when that has grown by much. They are rounded to
// halves, so approximate ones are enough.
//
//===----------------------------------------------------------------------===//

#include "Halves.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::accel;

static const Knob kWarpRows("chain-rows", {32, 16}, {16, 32, true});
static const Knob kWarps("chain-warps", {4, 2}, {1, 8, true});
/// The positions of a round, and half as many if there are many columns.
static const Knob kDepth("chain-depth", {64, 32}, {32, 128, true});
static const Knob kResident("chain-resident", {2, 1}, kAnyCount);

namespace {
struct ChainedTiles final : TensorVariant {
  static void match(Planner &p);

  void mapParameters(Parameters &parameters) override {
    TileVariant::mapParameters(parameters);
    parameters.map("inner", innerDepth);
  }
  /// Of the inner product's operands, and of the columns.
  std::array<HalfPanel::Shape, 3> getPanels() const {
    return {{{shape.rows, innerDepth, 1},
             {shape.depth, innerDepth, 2, /*movesAcross=*/true},
             {shape.columns, shape.depth, 2}}};
  }
  std::string describeMethod() const override {
    return describeTile() + ", chained to an inner one on tensor cores";
  }
  int64_t countStagedBytes(const Contraction &) const override {
    int64_t cells = 0;
    for (const HalfPanel::Shape &panel : getPanels())
      cells += int64_t{panel.buffers} * panel.countCells();
    return 2 * cells;
  }
  SmallVector<Values> foldTile(Gpu &g, const Pairs &pairs, Value memory,
                               Int firstColumn) const override;

  /// No inner fold is longer.
  int innerDepth = 0;
};

/// What a lane keeps of each of its rows, from round to round.
struct Totals {
  Totals(ValueRange packed, size_t rows)
      : maxima(packed.take_front(rows)), bases(packed.slice(rows, rows)),
        sums(packed.slice(2 * rows, rows)),
        products(packed.drop_front(3 * rows)) {}
  Values pack() const { return join(maxima, bases, sums, products); }

  /// Turns a round's scores into their exponentials.
  void weigh(Gpu &g, MutableArrayRef<Value> scores);
  /// Makes each row's greatest score its base.
  void rescale(Gpu &g);

  Values maxima, bases, sums, products;
};
} // namespace

/// Combines the values of the four lanes that have one row.
template <typename Op>
static Value foldRow(Gpu &g, Value own) {
  for (int distance : {1, 2})
    own = Op::create(g, own, g.shuffle(own, g.getLane() ^ distance)[0]);
  return own;
}

static Value expFrom(Gpu &g, Value x, Value base) {
  return math::ExpOp::create(g, arith::SubFOp::create(g, x, base),
                             arith::FastMathFlags::afn);
}

void Totals::rescale(Gpu &g) {
  size_t columns = products.size() / maxima.size();
  for (size_t row : llvm::seq(maxima.size())) {
    Value base = foldRow<arith::MaximumFOp>(
        g, arith::MaximumFOp::create(g, maxima[row], bases[row]));
    Value scale = expFrom(g, std::exchange(bases[row], base), base);
    for (Value &product :
         MutableArrayRef(products).slice(row * columns, columns))
      product = arith::MulFOp::create(g, product, scale);
    sums[row] = arith::MulFOp::create(g, sums[row], scale);
  }
}

void Totals::weigh(Gpu &g, MutableArrayRef<Value> scores) {
  constexpr double kSlack = 4;
  size_t width = scores.size() / maxima.size();
  for (auto [number, score] : llvm::enumerate(scores))
    maxima[number / width] =
        arith::MaximumFOp::create(g, maxima[number / width], score);
  Int isBehind = g.boolean(false);
  for (auto [most, base] : llvm::zip(maxima, bases))
    isBehind =
        isBehind | arith::CmpFOp::create(g, arith::CmpFPredicate::OGT,
                                         arith::SubFOp::create(g, most, base),
                                         g.real(base.getType(), kSlack))
                       .getResult();
  auto catchUp = [&] {
    Totals later = *this;
    later.rescale(g);
    return later.pack();
  };
  *this = Totals(g.choose(g.ballot(isBehind).ne(0), catchUp, pack()),
                 maxima.size());
  for (auto [number, score] : llvm::enumerate(scores)) {
    score = expFrom(g, score, bases[number / width]);
    sums[number / width] =
        arith::AddFOp::create(g, sums[number / width], score);
  }
}

/// The weights of 16 positions from `first`, as a left operand.
static Fragments toFragments(Gpu &g, Type half, ArrayRef<Value> weights,
                             size_t rows, size_t first) {
  size_t width = weights.size() / rows;
  Fragments fragments(rows / 2);
  for (auto [number, words] : llvm::enumerate(fragments))
    for (size_t word : llvm::seq(size_t{4})) {
      size_t at =
          (((2 * number) + (word % 2)) * width) + (first / 4) + (word / 2 * 2);
      Value pair = LLVM::PoisonOp::create(g, VectorType::get(2, half));
      for (int place : {0, 1}) {
        Value weight = weights[at + place];
        if (weight.getType() != half)
          weight = arith::TruncFOp::create(g, half, weight);
        pair = LLVM::InsertElementOp::create(g, pair, weight, g.i32(place));
      }
      words.push_back(LLVM::BitcastOp::create(g, g.getI32Type(), pair));
    }
  return fragments;
}

static std::array<HalfMatrix, 2> getInnerMatrices(Gpu &g, const Pairs &pairs) {
  FoldStageOp inner = pairs.c.inner;
  HalfMatrix left = HalfMatrix::of(pairs, Contraction::kRows);
  IRMapping uniform = left.enter(pairs.firstRow, pairs.firstPosition);
  HalfMatrix::Axis along{Contraction::getInnermost(inner), g.index(0),
                         g(uniform.lookup(inner.getLength()))};
  auto enter = [=](Int row, Int position, Int own) mutable {
    IRMapping scope = left.enter(row, position);
    scope.map(Value(inner.getReader().getArgument(0)), Value(own));
    return scope;
  };
  return {{{pairs.c.innerFactors[0], left.across, along,
            [=, &pairs](Int row, Int own) mutable {
              return enter(row, pairs.firstPosition, own);
            }},
           {pairs.c.innerFactors[1], left.along, along,
            [=, &pairs](Int position, Int own) mutable {
              return enter(pairs.firstRow, position, own);
            }}}};
}

SmallVector<Values> ChainedTiles::foldTile(Gpu &g, const Pairs &pairs,
                                           Value memory, Int) const {
  constexpr int kMostHeld = 256;
  const Contraction &c = pairs.c;
  bool rescales = c.fold->hasAttr(kRescales);
  Type f32 = g.getF32Type();
  Type half = c.sides[Contraction::kColumns].operands[0].getType();
  auto [left, right] = getInnerMatrices(g, pairs);
  HalfPanel queries(g, c, left, getPanels()[0], memory);
  HalfPanel keys(g, c, right, getPanels()[1], memory);
  HalfPanel values(g, c, HalfMatrix::of(pairs, Contraction::kColumns),
                   getPanels()[2], memory);
  auto [down, across] = getPlace(g);
  Int zero = g.i32(0);
  Int count = (pairs.endPosition - pairs.firstPosition).ceilDiv(shape.depth);
  auto stage = [&](Int round) {
    keys.stage(round.toI32() % 2, round);
    values.stage(round.toI32() % 2, round);
  };
  queries.stage(zero, g.index(0));
  stage(g.index(0));
  g.awaitCopies();
  g.barrier();

  auto loadQueries = [&](int position) {
    return queries.load(Contraction::kRows, zero, down / 8 * (8 * ownRows),
                        8 * ownRows, position);
  };
  SmallVector<Fragments> held;
  if (ownRows * innerDepth <= kMostHeld)
    for (int position = 0; position < innerDepth; position += kMatrixStep)
      held.push_back(loadQueries(position));
  auto scopes = llvm::map_to_vector(llvm::seq(ownRows), [&](int own) {
    return pairs.enter(Contraction::kRows,
                       pairs.firstRow + getRow(down, g.i32(own)).toIndex());
  });

  int width = shape.depth / 4;
  auto score = [&](Int round) {
    Values scores(static_cast<size_t>(ownRows) * width,
                  recompute(g, c.inner.getInit()[0], scopes[0]));
    for (int position = 0; position < innerDepth; position += kMatrixStep)
      multiplyFragments(g, left.operand.getType(),
                        held.empty() ? loadQueries(position)
                                     : held[position / kMatrixStep],
                        keys.load(Contraction::kColumns, round.toI32() % 2,
                                  zero, shape.depth, position),
                        scores);
    Int start = pairs.firstPosition + round * shape.depth;
    Int size = (pairs.endPosition - start).min(shape.depth).toI32();
    auto getPlace = [&](size_t number) {
      return getColumn(across, static_cast<int>(number % width));
    };
    for (auto [number, total] : llvm::enumerate(scores)) {
      IRMapping scope = scopes[number / width];
      scope.map(c.inner.getResult(0), total);
      total = pairs.getOperands(
          Contraction::kRows, scope,
          start + getPlace(number).min(size - 1).toIndex())[0];
    }
    auto mask = [&] {
      Value nothing = g.real(scores[0].getType(), rescales ? -INFINITY : 0);
      Values masked;
      for (auto [number, own] : llvm::enumerate(scores))
        masked.append(g.select(getPlace(number) < size, own, nothing));
      return masked;
    };
    return g.choose(size < shape.depth, mask, scores);
  };

  // With a finite base, a row that is all masked so far gets zeros and not NaN.
  Values blank =
      join(Values(ownRows, g.real(f32, -INFINITY)),
           Values(ownRows, g.real(f32, std::numeric_limits<float>::lowest())),
           Values(ownRows + tiling.width, g.zero(f32)));
  Totals totals(
      g.loop(g.index(0), count, 1, blank,
             [&](Int round, ValueRange before) {
               g.when(round + 1 < count, [&] { stage(round + 1); });
               Totals now(before, ownRows);
               Values weights = score(round);
               if (rescales)
                 now.weigh(g, weights);
               for (int position = 0; position < shape.depth;
                    position += kMatrixStep)
                 multiplyFragments(
                     g, half, toFragments(g, half, weights, ownRows, position),
                     values.load(Contraction::kColumns, round.toI32() % 2, zero,
                                 shape.columns, position),
                     now.products);
               g.awaitCopies();
               g.barrier();
               return now.pack();
             }),
      ownRows);

  if (rescales)
    totals.rescale(g);
  SmallVector<Values> tuples;
  for (int row : llvm::seq(ownRows)) {
    Values ofRow;
    if (rescales)
      ofRow = {foldRow<arith::MaximumFOp>(g, totals.maxima[row]),
               foldRow<arith::AddFOp>(g, totals.sums[row])};
    ofRow.resize(c.fold.getNumResults() - 1);
    for (int column : llvm::seq(ownColumns))
      tuples.push_back(
          join(ofRow, totals.products[(row * ownColumns) + column]));
  }
  return tuples;
}

void ChainedTiles::match(Planner &p) {
  constexpr int kFew = Contraction::kLongestInner / 2,
                kMany = Contraction::kLongestInner;
  std::optional<Contraction> c = Contraction::find(p.kernel);
  if (!c || !c->inner || !p.target.hasTensorCores)
    return;
  Int length = p(c->inner.getLength());
  Int columns = c->count(p, c->sides[Contraction::kColumns]);
  Int suits = (length > 0) & (p(c->getDepth()) > 0);
  for (auto [innerDepth, width] : {std::pair(kFew / 2, kFew / 2),
                                   {kFew, kFew},
                                   {kMany, kFew},
                                   {kMany, kMany}}) {
    ChainedTiles variant;
    variant.setPart(p.tuning[kWarpRows], width);
    variant.shape = {p.tuning[kWarps] * p.tuning[kWarpRows], width,
                     p.tuning[kDepth] / (width > kFew ? 2 : 1)};
    variant.innerDepth = innerDepth;
    variant.tiling.residentBlocks = p.tuning[kResident];
    variant.isLarge = width == kMany;
    offer(p, *c, variant,
          suits & (length <= innerDepth) &
              ((columns <= width) | variant.isLarge));
  }
}

const Skeleton accel::kChainedTiles =
    Skeleton::of<ChainedTiles>("chained-tiles");
