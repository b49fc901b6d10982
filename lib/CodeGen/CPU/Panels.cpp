//===- Panels.cpp - Contractions on the CPU -------------------------------===//
//
// As in Goto and van de Geijn (2008). A task takes a tile, a few hundred
// positions at a time. It packs the columns' operands into panels two vectors
// wide, which stay in the second-level cache, and those of a few rows into the
// first. The innermost loop keeps the totals of those rows with one panel in
// registers.
//
// That loop is the user's function, with vectors for its scalars.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "CodeGen/Common/Pairs.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace mlir::accel;
using Side = Contraction::Side;

/// The compiler sets this for the processor.
static const Knob kVectorBytes("cpu-vector-bytes", {32, 16}, {16, 64, true});
/// The positions and the columns of a tile, for operands of four bytes.
static const Knob kSide("cpu-panel", {256, 16}, {16, 256, true});

constexpr int kStripsInTile = 16;
constexpr int64_t kManyTasks = 32;

//===----------------------------------------------------------------------===//
// Vectors
//===----------------------------------------------------------------------===//

static bool canVectorize(Operation *op) {
  auto isPlain = [](Type type) { return !type.isBF16() && !type.isF16(); };
  return isa<YieldOp, arith::ConstantOp>(op) ||
         ((isa<arith::ArithDialect>(op->getDialect()) ||
           isa<math::AbsFOp, math::AbsIOp, math::FmaOp, math::SqrtOp,
               math::CtPopOp>(op)) &&
          !isa<arith::RemFOp>(op) &&
          llvm::all_of(op->getOperandTypes(), isPlain) &&
          llvm::all_of(op->getResultTypes(), isPlain));
}

static Value splat(Emitter &e, Value scalar, int lanes) {
  if (scalar.getType().isIndex())
    return arith::IndexCastOp::create(e,
                                      VectorType::get(lanes, e.getIndexType()),
                                      splat(e, e(scalar).toI64(), lanes));
  Value blank =
      LLVM::PoisonOp::create(e, VectorType::get(lanes, scalar.getType()));
  Value first = LLVM::InsertElementOp::create(e, blank, scalar, e.i32(0));
  return LLVM::ShuffleVectorOp::create(e, first, blank,
                                       SmallVector<int32_t>(lanes, 0));
}

/// Runs `body`, whose ops may get vectors for some scalars, and mends its
/// types.
static Values vectorize(Emitter &e, int lanes, function_ref<Values()> body) {
  Operation *marker = e.i32(0).getDefiningOp();
  Values results = body();
  for (Operation &op :
       llvm::make_range(marker->getIterator(), e.getInsertionPoint())) {
    if (llvm::none_of(op.getOperandTypes(), llvm::IsaPred<VectorType>))
      continue;
    Emitter before(&op);
    for (OpOperand &operand : op.getOpOperands())
      if (!isa<VectorType>(operand.get().getType()))
        operand.set(splat(before, operand.get(), lanes));
    for (Value result : op.getResults())
      result.setType(VectorType::get(lanes, getElementTypeOrSelf(result)));
  }
  for (Value &result : results)
    if (!isa<VectorType>(result.getType()))
      result = splat(e, result, lanes);
  return results;
}

namespace {
/// A table on the stack for each field of a tuple.
class Table {
public:
  Table(MemoryEmitter &e, TypeRange types, int64_t cells) : e(e), types(types) {
    for (Type type : types) {
      columns.push_back(e.allocateOnStack(type, cells));
      columns.back().getDefiningOp<LLVM::AllocaOp>().setAlignment(64);
    }
  }

  /// With `lanes`, vectors of so many cells.
  Values load(Int cell, int lanes = 0) const {
    Values tuple;
    for (auto [type, column] : llvm::zip(types, columns)) {
      Value address = e.advance(column, type, cell);
      if (!lanes) {
        tuple.push_back(e.load(type, address));
        continue;
      }
      Type stored = type.isIndex() ? e.getI64Type() : type;
      tuple.push_back(LLVM::LoadOp::create(e, VectorType::get(lanes, stored),
                                           address, getStorageSize(type)));
      if (type.isIndex())
        tuple.back() = arith::IndexCastOp::create(
            e, VectorType::get(lanes, type), tuple.back());
    }
    return tuple;
  }
  void store(Int cell, ValueRange tuple) const {
    for (auto [type, column, given] : llvm::zip(types, columns, tuple)) {
      Value address = e.advance(column, type, cell);
      auto vector = dyn_cast<VectorType>(given.getType());
      if (!vector) {
        e.store(given, address);
        continue;
      }
      Value stored = type.isIndex()
                         ? arith::IndexCastOp::create(
                               e, vector.clone(e.getI64Type()), given)
                         : given;
      LLVM::StoreOp::create(e, stored, address, getStorageSize(type));
    }
  }

private:
  MemoryEmitter &e;
  SmallVector<Type> types;
  Values columns;
};

//===----------------------------------------------------------------------===//
// Tiles
//===----------------------------------------------------------------------===//

struct Panels final : Variant {
  static void match(Planner &p);
  void mapParameters(Parameters &parameters) override {
    parameters.map("strip", strip);
    parameters.map("lanes", lanes);
    parameters.map("side", side);
  }
  std::string describe() const override {
    return "a contraction in tiles, from packed panels";
  }
  void emit(Host &h, const KernelInterface &interface) const override;

  TileShape getShape() const { return {strip * kStripsInTile, side, side}; }

  /// The rows and the columns whose totals are in registers.
  int strip = 0, lanes = 0;
  int side = 0;
};

class Tile {
public:
  Tile(MemoryEmitter &e, const Frame &frame, const Contraction &c,
       const Panels &v, Int number)
      : e(e), v(v), pairs(e, frame, c, v.getShape(), number),
        left(e, c.getStagedTypes(Contraction::kRows),
             int64_t{v.strip} * v.side),
        right(e, c.getStagedTypes(Contraction::kColumns),
              int64_t{v.side} * v.side),
        totals(e, c.fold.getResultTypes(), int64_t{pairs.shape.rows} * v.side),
        rows((pairs.counts[Contraction::kRows] - pairs.firstRow)
                 .min(pairs.shape.rows)) {}

  void finishPairs();
  void foldColumns();

private:
  void repeat(Int count, function_ref<void(Int)> body) {
    e.loop(e.index(0), count, 1, body);
  }
  void pack(Side side, Int first, Int count, Int start, Int depth,
            function_ref<void(Int index, Int position, ValueRange)> store);
  void multiply(Int row, Int column, Int depth, Int isFirst);
  /// Returns the number of its columns.
  Int fold(Int firstColumn);

  MemoryEmitter &e;
  const Panels &v;
  Pairs pairs;
  Table left, right, totals;
  Int rows;
};
} // namespace

void Tile::pack(Side side, Int first, Int count, Int start, Int depth,
                function_ref<void(Int, Int, ValueRange)> store) {
  auto copy = [&](Int index, Int position) {
    IRMapping scope = pairs.enter(side, first + index, /*mayBePast=*/false);
    store(index, position,
          pairs.prepare(pairs.getOperands(side, scope, start + position)));
  };
  if (pairs.c.runsAlongDepth(side))
    repeat(count, [&](Int index) {
      repeat(depth, [&](Int position) { copy(index, position); });
    });
  else
    repeat(depth, [&](Int position) {
      repeat(count, [&](Int index) { copy(index, position); });
    });
}

/// Cells past the end of a side hold leftovers, and give totals that nothing
/// uses.
void Tile::multiply(Int row, Int column, Int depth, Int isFirst) {
  size_t fields = pairs.c.fold.getNumResults();
  auto step = [&](Int position, ValueRange before) {
    Values columns = right.load(column * v.side + position * v.lanes, v.lanes);
    Values after;
    for (int own : llvm::seq(v.strip)) {
      Values operands = left.load(position + (own * v.side));
      for (Value &operand : operands)
        operand = splat(e, operand, v.lanes);
      ValueRange total =
          before.empty() ? before : before.slice(own * fields, fields);
      after.append(vectorize(
          e, v.lanes, [&] { return pairs.step(total, operands, columns); }));
    }
    return after;
  };
  Values first = step(e.index(0), {});
  Values all = e.loop(e.index(1), depth, 1, first, step);
  for (int own : llvm::seq(v.strip)) {
    Int cell = (row + own) * v.side + column;
    Values total =
        pairs.widen(Values(ArrayRef(all).slice(own * fields, fields)));
    auto addToEarlier = [&] {
      Values earlier = totals.load(cell, v.lanes);
      return vectorize(e, v.lanes,
                       [&] { return pairs.getCombiner()(earlier, total); });
    };
    totals.store(cell, e.choose(~isFirst, addToEarlier, total));
  }
}

Int Tile::fold(Int firstColumn) {
  Int columns = (pairs.endColumn - firstColumn).min(v.side);
  Int zero = e.index(0);
  e.loop(pairs.firstPosition, pairs.endPosition, v.side, [&](Int start) {
    Int depth = (pairs.endPosition - start).min(v.side);
    e.loop(zero, columns, v.lanes, [&](Int column) {
      auto store = [&](Int lane, Int position, ValueRange operands) {
        right.store(column * v.side + position * v.lanes + lane, operands);
      };
      Int count = columns - column;
      auto packSome = [&](Int some) {
        pack(Contraction::kColumns, firstColumn + column, some, start, depth,
             store);
      };
      e.when(count >= v.lanes, [&] { packSome(e.index(v.lanes)); });
      e.when(count < v.lanes, [&] {
        repeat(depth * v.lanes, [&](Int cell) {
          right.store(column * v.side + cell,
                      e.zeros(pairs.c.getStagedTypes(Contraction::kColumns)));
        });
        packSome(count);
      });
    });
    e.loop(zero, rows, v.strip, [&](Int row) {
      pack(Contraction::kRows, pairs.firstRow + row, (rows - row).min(v.strip),
           start, depth, [&](Int own, Int position, ValueRange operands) {
             left.store(own * v.side + position, operands);
           });
      e.loop(zero, columns, v.lanes, [&](Int column) {
        multiply(row, column, depth, start.eq(pairs.firstPosition));
      });
    });
  });
  return columns;
}

void Tile::finishPairs() {
  Int columns = fold(pairs.firstColumn);
  repeat(rows, [&](Int row) {
    repeat(columns, [&](Int column) {
      pairs.finish(pairs.firstRow + row, pairs.firstColumn + column,
                   totals.load(row * v.side + column));
    });
  });
}

/// Each column of the tile has an outer total of its own, so that they
/// vectorise.
void Tile::foldColumns() {
  Combiner combiner = pairs.getOuterCombiner();
  Table outer(e, combiner.getFields(), int64_t{pairs.shape.rows} * v.side);
  e.loop(pairs.firstColumn, pairs.endColumn, v.side, [&](Int first) {
    Int columns = fold(first);
    repeat(rows, [&](Int row) {
      IRMapping scope = pairs.enter(Contraction::kRows, pairs.firstRow + row);
      for (bool isLater : {false, true})
        e.when((first > pairs.firstColumn).eq(isLater), [&] {
          repeat(columns, [&](Int column) {
            Int cell = row * v.side + column;
            Values element =
                pairs.getOuterElement(scope, first + column, totals.load(cell));
            outer.store(cell, isLater ? combiner(outer.load(cell), element)
                                      : element);
          });
        });
    });
  });
  Int width = (pairs.endColumn - pairs.firstColumn).min(v.side);
  repeat(rows, [&](Int row) {
    Values first = outer.load(row * v.side);
    pairs.finish(
        pairs.firstRow + row, {},
        e.loop(e.index(1), width, 1, first, [&](Int column, ValueRange total) {
          return combiner(total, outer.load(row * v.side + column));
        }));
  });
}

void Panels::emit(Host &h, const KernelInterface &interface) const {
  Contraction c = *Contraction::find(interface.kernel);
  auto run = [&](Value count, Int work, ValueRange extras, auto body) {
    runInParallel(h, interface, count, work, extras,
                  [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
                    e.loop(begin, end, 1,
                           [&](Int number) { body(e, frame, number); });
                  });
  };
  auto tiles = [&](Int count, ValueRange extras) {
    Int pairs = h(interface.getRows()) / count.max(1) + 1;
    run(count, pairs * h(c.getStage().getLength()).min(side) / lanes + 1,
        extras, [&](MemoryEmitter &e, Frame &frame, Int number) {
          Tile tile(e, frame, c, *this, number);
          c.outer ? tile.foldColumns() : tile.finishPairs();
        });
  };
  auto merge = [&](ValueRange extras) {
    run(interface.getRows(), h.index(kManyTasks), extras,
        [&](MemoryEmitter &e, Frame &frame, Int number) {
          mergeSpans(e, frame, c, number);
        });
  };
  partitionPairs(h, c, getShape(), kManyTasks, int64_t{8} * side, tiles, merge);
}

void Panels::match(Planner &p) {
  constexpr int kRegisterRows = 6, kFewestRows = 4, kFewestColumns = 8;
  constexpr int64_t kMostBytes = 32;
  std::optional<Contraction> c = Contraction::find(p.kernel);
  if (!c || c->inner ||
      (!c->productType && !llvm::all_of(c->pairwise, canVectorize)))
    return;
  SmallVector<Type> staged = c->getStagedTypes(Contraction::kColumns);
  int64_t bytes = getStorageSize(staged);
  llvm::append_range(staged, c->fold.getResultTypes());
  if (getStorageSize(staged) > kMostBytes ||
      llvm::any_of(staged, [](Type type) {
        return type.isInteger(1) || type.isF16() || type.isBF16();
      }))
    return;

  Panels variant;
  variant.strip = std::max<int>(
      kRegisterRows / static_cast<int>(c->fold.getNumResults()), 1);
  variant.lanes = 2 * p.tuning[kVectorBytes] / (bytes > 4 ? 8 : 4);
  variant.side = std::max(p.tuning[kSide] / (bytes > 4 || c->outer ? 2 : 1),
                          variant.lanes);
  Int suits = c->count(p, c->sides[Contraction::kRows]) >= kFewestRows;
  suits =
      suits & (c->count(p, c->sides[Contraction::kColumns]) >= kFewestColumns);
  p.offer(variant, suits & (p(c->getDepth()) > 0));
}

const Skeleton cpu::kPanels = Skeleton::of<Panels>("panels");
