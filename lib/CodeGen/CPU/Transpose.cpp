//===- Transpose.cpp - Maps whose reads cross their writes, on the CPU ----===//
//
// An item is a square in the plane of the kernel's last axis and of the axis
// that some reads move along. Those reads are made first, along their own axis,
// into tables on the stack. The kernel's body then runs along the last axis,
// and finds them in the nearest cache. Memory is thus only ever read and
// written in whole runs of cache lines, whatever the arrays' pitch.
//
//===----------------------------------------------------------------------===//

#include "Cpu.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

/// Shorter runs cost more to copy than to read once for each of their cells.
constexpr int64_t kShortestRun = 4;
/// Spare cells after each line of a table spread its lines over a cache's sets.
constexpr int64_t kPadding = 16;

namespace {
class Square {
public:
  Square(MemoryEmitter &e, const Frame &frame, Transposition plane,
         int64_t side, Int number);

  void load();
  void run();

private:
  /// A place in the square, on the crossed axis and on the last.
  struct Cell {
    Int crossed, last;
  };
  IRMapping enter(Cell cell);
  Value locate(Value element, Cell cell);
  void runCell(Cell cell);

  MemoryEmitter &e;
  const Frame &frame;
  Transposition plane;
  int64_t pitch;
  Values extents, origin;
  /// Less than the side at an edge of the plane.
  Cell size;
  DenseMap<Value, Value> tables;
};
} // namespace

static bool isInPlane(Transposition &plane, size_t axis) {
  return axis == plane.axis || axis + 1 == plane.split.getNumResults();
}

Square::Square(MemoryEmitter &e, const Frame &frame, Transposition found,
               int64_t side, Int number)
    : e(e), frame(frame), plane(std::move(found)), pitch(side + kPadding) {
  for (Value extent : plane.split.getExtents())
    extents.push_back(frame.lookup(extent));
  origin.resize(extents.size());
  for (size_t axis : llvm::reverse(llvm::seq(extents.size()))) {
    int64_t step = isInPlane(plane, axis) ? side : 1;
    Int squares = e(extents[axis]).ceilDiv(step);
    origin[axis] = number % squares * step;
    number = number / squares;
  }
  size.crossed = (e(extents[plane.axis]) - origin[plane.axis]).min(side);
  size.last = (e(extents.back()) - origin.back()).min(side);
  for (Operation *source : plane.sources)
    for (Value element : source->getResults())
      tables[element] = e.allocateOnStack(element.getType(), side * pitch);
}

IRMapping Square::enter(Cell cell) {
  Values index = origin;
  index[plane.axis] = cell.crossed + index[plane.axis];
  index.back() = cell.last + index.back();
  IRMapping scope = frame.scope;
  scope.map(plane.split.getIndices(), index);
  scope.map(plane.split.getOffset(),
            LinearizeOp::create(e, index, extents).getResult());
  return scope;
}

Value Square::locate(Value element, Cell cell) {
  return e.advance(tables[element], element.getType(),
                   cell.last * pitch + cell.crossed);
}

void Square::load() {
  Value zero = e.index(0);
  for (Operation *source : plane.sources)
    e.loop(zero, size.last, 1, [&](Int last) {
      e.loop(zero, size.crossed, 1, [&](Int crossed) {
        IRMapping scope = enter({crossed, last});
        for (Value element : source->getResults()) {
          Value own = recompute(e, element, scope);
          e.store(own, locate(element, {crossed, last}));
        }
      });
    });
}

void Square::runCell(Cell cell) {
  IRMapping scope = enter(cell);
  for (Operation &op : plane.split->getBlock()->without_terminator()) {
    if (llvm::is_contained(plane.sources, &op)) {
      for (Value element : op.getResults())
        scope.map(element, e.load(element.getType(), locate(element, cell)));
    } else if (&op != plane.split) {
      e.clone(op, scope);
    }
  }
}

void Square::run() {
  Value zero = e.index(0);
  e.loop(zero, size.crossed, 1, [&](Int crossed) {
    e.loop(zero, size.last, 1, [&](Int last) { runCell({crossed, last}); });
  });
}

/// A power of two. The tables take up to two bytes for each cell of a stencil's
/// tile, which by default leaves them in the first-level cache.
static int64_t chooseSide(const Transposition &plane, const Tuning &tuning) {
  int64_t cells =
      std::max<int64_t>(tuning[kCpuTile] * int64_t{2} / plane.countBytes(), 1);
  return int64_t{1} << (llvm::Log2_64(cells) / 2);
}

namespace {
struct Squares final : Variant {
  static void match(Planner &p) {
    std::optional<Transposition> plane = p.pattern.findTransposition();
    if (!plane)
      return;
    OperandRange extents = plane->split.getExtents();
    Int hasRuns = p(extents[plane->axis]) >= kShortestRun;
    p.offer(Squares(), hasRuns & (p(extents.back()) > 1));
  }
  std::string describe() const override {
    return "squares whose transposed reads go through the stack";
  }
  void emit(Host &h, const KernelInterface &interface) const override;
};
} // namespace

void Squares::emit(Host &h, const KernelInterface &interface) const {
  Transposition plane = *interface.pattern->findTransposition();
  int64_t side = chooseSide(plane, h.program.tuning);
  Int count = h.index(1);
  for (auto [axis, extent] : llvm::enumerate(plane.split.getExtents()))
    count = count * h(extent).ceilDiv(isInPlane(plane, axis) ? side : 1);
  Int cells = h(interface.getRows()) / count.max(1);
  Int work = cells * estimateWork(interface.getBody()) + 1;
  runInParallel(h, interface, count, work, {},
                [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
                  e.loop(begin, end, 1, [&](Int number) {
                    Square square(e, frame, plane, side, number);
                    square.load();
                    square.run();
                  });
                });
}

const Skeleton cpu::kSquares = Skeleton::of<Squares>("transposing-tile");
