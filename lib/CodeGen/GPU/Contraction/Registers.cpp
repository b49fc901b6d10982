//===- Registers.cpp - A contraction with any operator --------------------===//
//
// Register tiling, as in Volkov and Demmel (2008). A block stages a few
// positions of each side's operands in shared memory, as [position][row]. At
// each position a thread loads those of its rows and of its columns, in runs of
// up to four, and takes every pair of them.
//
// There are two such buffers. The operands for the one are on their way from
// memory while the other is used, so a round needs just one barrier.
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;
using Side = Contraction::Side;

/// The threads along each side of a square tile.
static const Knob kSide("tile-side", {16, 8}, {8, 16, true});
/// The words of totals that a thread may hold.
static const Knob kWords("tile-words", {64, 16}, {4, 128, true});
static const Knob kDepth("tile-depth", {8, 8}, {4, 32, true});

constexpr int kPadding = 4;

namespace {
struct RegisterTiles final : TileVariant {
  static void match(Planner &p);

  int getSize(Side side) const { return side ? shape.columns : shape.rows; }
  int getOwn(Side side) const { return side ? ownColumns : ownRows; }
  /// A thread's runs are a turn of all the threads apart.
  Int locate(Side side, Int place, Int own) const {
    int turn = getSize(side) / getOwn(side) * adjacent;
    return own / adjacent * turn + place * adjacent + own % adjacent;
  }

  std::string describeMethod() const override { return describeTile(); }
  std::pair<Int, Int> getPlace(Gpu &g) const override;
  Int getRow(Int down, Int own) const override {
    return locate(Contraction::kRows, down, own);
  }
  Int getColumn(Int across, int own) const override {
    return across * adjacent + (own / adjacent * countAcross() * adjacent) +
           (own % adjacent);
  }
  int64_t countStagedBytes(const Contraction &c) const override;
  SmallVector<Values> foldTile(Gpu &g, const Pairs &pairs, Value memory,
                               Int firstColumn) const override;
};

/// One side's operands, on their way from memory to the threads that use them.
class Panel {
public:
  /// Takes its room from `memory`.
  Panel(Gpu &g, const RegisterTiles &v, const Pairs &pairs, Side side,
        Int first, Value &memory);

  static int countCells(const RegisterTiles &v, Side side) {
    return static_cast<int>(
        llvm::alignTo(v.shape.depth * (v.getSize(side) + kPadding), 8));
  }
  /// The thread's share of the positions from `start`.
  Values fetch(Int start) const;
  void store(ValueRange fetched, Int buffer) const;
  /// Those of each of the thread's rows or columns.
  SmallVector<Values> load(Int buffer, Int position) const;

private:
  Value locate(size_t operand, Int buffer, Int position, Int index) const;

  struct Item {
    Int index, position;
    IRMapping scope;
  };

  Gpu &g;
  const RegisterTiles &v;
  const Pairs &pairs;
  Side side;
  SmallVector<Type> types;
  Values tables;
  std::vector<Item> items;
};
} // namespace

Panel::Panel(Gpu &g, const RegisterTiles &v, const Pairs &pairs, Side side,
             Int first, Value &memory)
    : g(g), v(v), pairs(pairs), side(side),
      types(pairs.c.getStagedTypes(side)) {
  for (Type type : types) {
    tables.push_back(memory);
    memory = g.advance(memory, type, 2 * countCells(v, side));
  }
  // Threads that are too many repeat the work of others.
  int size = v.getSize(side);
  int depth = v.shape.depth;
  bool isAlongDepth = pairs.c.runsAlongDepth(side);
  for (int done = 0; done < size * depth; done += v.tiling.threads) {
    Int number = g.getThread() % (size * depth);
    int fast = isAlongDepth ? depth : size;
    Int index = number % fast + done % fast;
    Int position = number / fast + done / fast;
    if (isAlongDepth)
      std::swap(index, position);
    items.push_back(
        {index, position, pairs.enter(side, first + index.toIndex())});
  }
}

Value Panel::locate(size_t operand, Int buffer, Int position, Int index) const {
  Int cell =
      buffer * countCells(v, side) + position * (v.getSize(side) + kPadding);
  return g.advance(tables[operand], types[operand], cell + index);
}

Values Panel::fetch(Int start) const {
  Values fetched;
  for (const Item &item : items) {
    Int position = (start + item.position.toIndex()).min(pairs.endPosition - 1);
    fetched.append(pairs.getOperands(side, item.scope, position));
  }
  return fetched;
}

void Panel::store(ValueRange fetched, Int buffer) const {
  for (auto [number, item] : llvm::enumerate(items))
    for (auto [operand, value] : llvm::enumerate(
             pairs.prepare(fetched.slice(number * types.size(), types.size()))))
      g.store(value, locate(operand, buffer, item.position, item.index));
}

SmallVector<Values> Panel::load(Int buffer, Int position) const {
  auto [down, across] = v.getPlace(g);
  SmallVector<Values> operands(v.getOwn(side));
  for (int first = 0; first < v.getOwn(side); first += v.adjacent)
    for (auto [operand, type] : llvm::enumerate(types)) {
      Int index = v.locate(side, side ? across : down, g.i32(first));
      for (auto [place, value] : llvm::enumerate(g.loadVector(
               type, v.adjacent, locate(operand, buffer, position, index))))
        operands[first + place].push_back(value);
    }
  return operands;
}

/// A warp is up to eight threads wide, so that it loads few distinct operands.
std::pair<Int, Int> RegisterTiles::getPlace(Gpu &g) const {
  int height = std::min(kWarpSize / std::min(countAcross(), 8), countDown());
  int width = kWarpSize / height;
  int warpsAcross = countAcross() / width;
  Int warp = g.getThread() / kWarpSize;
  return {warp / warpsAcross * height + g.getLane() / width,
          warp % warpsAcross * width + g.getLane() % width};
}

int64_t RegisterTiles::countStagedBytes(const Contraction &c) const {
  int64_t bytes = 0;
  for (Side side : {Contraction::kRows, Contraction::kColumns})
    bytes += 2 * getStorageSize(c.getStagedTypes(side)) *
             Panel::countCells(*this, side);
  return bytes;
}

SmallVector<Values> RegisterTiles::foldTile(Gpu &g, const Pairs &pairs,
                                            Value memory,
                                            Int firstColumn) const {
  Panel left(g, *this, pairs, Contraction::kRows, pairs.firstRow, memory);
  Panel right(g, *this, pairs, Contraction::kColumns, firstColumn, memory);
  size_t fields = pairs.c.fold.getNumResults();
  auto step = [&](Int buffer, Int position, ValueRange before) {
    SmallVector<Values> rows = left.load(buffer, position);
    SmallVector<Values> columns = right.load(buffer, position);
    Values after;
    for (const Values &row : rows)
      for (const Values &column : columns)
        after.append(pairs.step(
            before.empty() ? before : before.slice(after.size(), fields), row,
            column));
    return after;
  };

  Int zero = g.i32(0);
  std::array fetched{left.fetch(pairs.firstPosition),
                     right.fetch(pairs.firstPosition)};
  left.store(fetched[0], zero);
  right.store(fetched[1], zero);
  g.barrier();
  // Without zeros to start from, the first position is taken ahead of the rest.
  Values zeros = pairs.getZeros();
  Values totals = zeros.empty() ? step(zero, zero, {}) : Values();
  for (int pair = 0; pair < tiling.width; ++pair)
    totals.append(zeros);

  int64_t affordable = g.tuning[kUnrollBudget] / (pairs.c.work * tiling.width);
  int unrolled = static_cast<int>(llvm::bit_floor<uint64_t>(
      std::clamp<int64_t>(affordable, 1, shape.depth)));
  Int length = pairs.endPosition - pairs.firstPosition;
  Int whole = (length - 1) / shape.depth;
  Int skipped = g.i32(zeros.empty() ? 1 : 0);
  auto takeSome = [&](Int buffer, Int begin, Int end, ValueRange before) {
    return g.loop(begin, end, 1, before, [&](Int position, ValueRange now) {
      return step(buffer, position, now);
    });
  };
  totals =
      g.loop(g.index(0), whole, 1, totals, [&](Int round, ValueRange before) {
        Int buffer = round.toI32() % 2;
        Int next = pairs.firstPosition + (round + 1) * shape.depth;
        fetched = {left.fetch(next), right.fetch(next)};
        Values after = g.choose(
            round.eq(0) & skipped.eq(1),
            [&] {
              return takeSome(buffer, skipped, g.i32(shape.depth), before);
            },
            [&] {
              return g.loop(zero, g.i32(shape.depth), unrolled, before,
                            [&](Int first, Values now) {
                              for (int more : llvm::seq(unrolled))
                                now = step(buffer, first + more, now);
                              return now;
                            });
            });
        left.store(fetched[0], buffer ^ 1);
        right.store(fetched[1], buffer ^ 1);
        g.barrier();
        return after;
      });
  totals = takeSome(whole.toI32() % 2, whole.eq(0).select(skipped, 0),
                    (length - whole * shape.depth).toI32(), totals);

  return llvm::map_to_vector(llvm::seq(tiling.width), [&](int pair) {
    return pairs.widen(Values(ArrayRef(totals).slice(pair * fields, fields)));
  });
}

void RegisterTiles::match(Planner &p) {
  std::optional<Contraction> c = Contraction::find(p.kernel);
  if (!c || c->inner)
    return;
  int64_t words = countHeldBytes(c->getStepTypes()) / kWordBytes;
  // What an outer fold does for a pair is emitted once, and a step several
  // times.
  int64_t work = c->work;
  if (c->outer)
    work += (estimateWork(c->outer.getReader()) - estimateWork(c->fold) +
             estimateWork(c->outer.getCombiner())) /
            4;
  int64_t cells =
      std::min(p.tuning[kWords] / words, p.tuning[kUnrollBudget] / (2 * work));
  if (cells < 4)
    return;

  auto make = [&](int down, int across, int ownRows, int ownColumns) {
    RegisterTiles variant;
    variant.ownRows = ownRows;
    variant.ownColumns = ownColumns;
    variant.adjacent = std::min({ownRows, ownColumns, 4});
    bool isDeep = down == across && ownRows <= 4 && words == 1;
    variant.shape = {down * ownRows, across * ownColumns,
                     p.tuning[kDepth] * (isDeep ? 2 : 1)};
    variant.tiling.residentBlocks = 512 / (down * across);
    return variant;
  };
  int side = p.tuning[kSide];
  int own = cells >= 16 ? 4 : 2;
  Int suits = hasPairs(p, *c);
  Int rows = c->count(p, c->sides[Contraction::kRows]);
  Int columns = c->count(p, c->sides[Contraction::kColumns]);
  if (cells >= 32) {
    RegisterTiles large = make(side, side, 8, cells >= 64 ? 8 : 4);
    large.isLarge = true;
    offer(p, *c, large, suits & fillsDevice(p, *c, large.shape));
  }
  int thin = side / 4 * own;
  offer(p, *c, make(side * 4, side / 4, own, own),
        suits & (columns <= thin) & (rows > side * own));
  offer(p, *c, make(side / 4, side * 4, own, own),
        suits & (rows <= thin) & (columns > side * own));
  RegisterTiles medium = make(side, side, own, own);
  offer(p, *c, medium, suits & fillsDevice(p, *c, medium.shape));
  offer(p, *c, make(side, side, 2, 2), suits);
}

const Skeleton accel::kRegisterTiles =
    Skeleton::of<RegisterTiles>("register-tiles");
