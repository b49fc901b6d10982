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
  Square(MemoryEmitter &e, const Frame &frame, Crossing crossing, int64_t side,
         Int number);

  void load();
  void run();

private:
  /// A place in the square, on the crossed axis and on the last.
  struct Cell {
    Int crossed, last;
  };
  IRMapping enter(Cell cell);
  Value locate(ReadOp read, Cell cell);
  void runCell(Cell cell);

  MemoryEmitter &e;
  const Frame &frame;
  Crossing crossing;
  int64_t pitch;
  Values extents, origin;
  /// Less than the side at an edge of the plane.
  Cell size;
  DenseMap<Operation *, Value> tables;
};
} // namespace

static bool isInPlane(Crossing &crossing, size_t axis) {
  return axis == crossing.axis || axis + 1 == crossing.split.getNumResults();
}

Square::Square(MemoryEmitter &e, const Frame &frame, Crossing found,
               int64_t side, Int number)
    : e(e), frame(frame), crossing(std::move(found)), pitch(side + kPadding) {
  for (Value extent : crossing.split.getExtents())
    extents.push_back(frame.lookup(extent));
  origin.resize(extents.size());
  for (size_t axis : llvm::reverse(llvm::seq(extents.size()))) {
    int64_t step = isInPlane(crossing, axis) ? side : 1;
    Int squares = e(extents[axis]).ceilDiv(step);
    origin[axis] = number % squares * step;
    number = number / squares;
  }
  size.crossed = (e(extents[crossing.axis]) - origin[crossing.axis]).min(side);
  size.last = (e(extents.back()) - origin.back()).min(side);
  for (ReadOp read : crossing.reads)
    tables[read] = e.allocateOnStack(read.getType(), side * pitch);
}

IRMapping Square::enter(Cell cell) {
  Values index = origin;
  index[crossing.axis] = cell.crossed + index[crossing.axis];
  index.back() = cell.last + index.back();
  IRMapping scope = frame.scope;
  scope.map(crossing.split.getIndices(), index);
  scope.map(crossing.split.getOffset(),
            LinearizeOp::create(e, index, extents).getResult());
  return scope;
}

Value Square::locate(ReadOp read, Cell cell) {
  return e.advance(tables[read], read.getType(),
                   cell.last * pitch + cell.crossed);
}

void Square::load() {
  Value zero = e.index(0);
  for (ReadOp read : crossing.reads)
    e.loop(zero, size.last, 1, [&](Int last) {
      e.loop(zero, size.crossed, 1, [&](Int crossed) {
        IRMapping scope = enter({crossed, last});
        Value element = recompute(e, read, scope);
        e.store(element, locate(read, {crossed, last}));
      });
    });
}

void Square::runCell(Cell cell) {
  IRMapping scope = enter(cell);
  for (Operation &op : crossing.split->getBlock()->without_terminator()) {
    if (tables.contains(&op)) {
      auto read = cast<ReadOp>(op);
      scope.map(read.getResult(), e.load(read.getType(), locate(read, cell)));
    } else if (&op != crossing.split) {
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
static int64_t chooseSide(const Crossing &crossing, const Tuning &tuning) {
  int64_t bytes = 0;
  for (ReadOp read : crossing.reads)
    bytes += getStorageSize(read.getType());
  int64_t cells = std::max<int64_t>(tuning.cpuTile * int64_t{2} / bytes, 1);
  return int64_t{1} << (llvm::Log2_64(cells) / 2);
}

Int accel::suitsSquares(Host &h, Crossing crossing) {
  if (!getSharedStages(crossing.split->getParentOfType<KernelOp>()).empty())
    return h.boolean(false);
  OperandRange extents = crossing.split.getExtents();
  Int hasRuns = h(extents[crossing.axis]) >= kShortestRun;
  return hasRuns & (h(extents.back()) > 1);
}

void accel::runSquares(Host &h, const KernelInterface &interface,
                       Crossing crossing) {
  int64_t side = chooseSide(crossing, h.program.tuning);
  Int count = h.index(1);
  for (auto [axis, extent] : llvm::enumerate(crossing.split.getExtents()))
    count = count * h(extent).ceilDiv(isInPlane(crossing, axis) ? side : 1);
  Int cells = h(interface.getRows()) / count.max(1);
  Int work = cells * estimateWork(interface.getBody()) + 1;
  runInParallel(h, interface, count, work, {},
                [&](MemoryEmitter &e, Frame &frame, Int begin, Int end) {
                  e.loop(begin, end, 1, [&](Int number) {
                    Square square(e, frame, crossing, side, number);
                    square.load();
                    square.run();
                  });
                });
}
