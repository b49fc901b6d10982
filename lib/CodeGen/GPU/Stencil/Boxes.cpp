//===- Boxes.cpp - How warps share a kernel with shifts -------------------===//
//
// The cells are cut into boxes, one for each warp. A box is as wide as a warp's
// registers allow, and as long as still fills the device. Most boxes touch no
// edge, and run a version of the window that knows it.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/GpuVariant.h"
#include "Window.h"

#include "AccDialect/Analysis/Operator.h"

using namespace mlir;
using namespace mlir::accel;

/// A thread's cells on the last axis of a window, and in all for 3 axes.
static const Knob kWidth("window-width", {4, 2}, {1, 16, true});
static const Knob kCells("window-cells", {12, 4}, {1, 64});
static const Knob kThreads("window-threads", {128, 64}, kBlockSizes);
/// The steps along the first axis whose loads are in flight together.
static const Knob kSteps("window-steps", {4, 2}, {1, 16});
/// The most steps that a warp takes for each step of its halo, if that leaves
/// `window-warps` for each multiprocessor.
static const Knob kSpan("window-span", {6, 2}, kWaveCounts);
static const Knob kWarps("window-warps", {16, 2}, kWaveCounts);
/// The registers that a thread needs besides those of its planes.
static const Knob kRegisters("window-registers", {64, 48}, {1, 255});
/// Up to so many elements, a thread has one cell, so that more can run.
static const Knob kSmall("small-window", {1 << 19, 500}, kAnyCount);

namespace {
class Windows final : public GpuVariant {
public:
  static void match(Planner &p);

  void mapParameters(Parameters &parameters) override {
    GpuVariant::mapParameters(parameters);
    parameters.map("steps", steps, 1);
    parameters.map("small", isSmall);
  }
  Twins getTwins() const override { return {false, false, false}; }

private:
  static Windows plan(Planner &p, const ShiftedKernel &kernel, int width);

  std::string describeMethod() const override {
    return "a window in each warp's registers";
  }
  void launch(Host &h, Gpu &g, const KernelInterface &interface) const override;
  void runBox(Gpu &g, const Frame &frame, const ShiftedKernel &kernel) const;

  /// The steps of the window that a thread takes at a time.
  int steps = 1;
  /// Whether it is for small arrays, in which most boxes touch an edge.
  bool isSmall = false;
};
} // namespace

Windows Windows::plan(Planner &p, const ShiftedKernel &kernel, int width) {
  size_t rank = kernel.getRank();
  Windows variant;
  Tiling &tiling = variant.tiling;
  tiling.threads = p.tuning[kThreads];
  tiling.width = std::max(width / (rank == 3 ? 2 : 1), 1);
  // Half of the box at least is written.
  while (kernel.halo.back() > int64_t{tiling.width} * kWarpSize / 4)
    tiling.width *= 2;
  if (rank == 3)
    tiling.runs = std::max({p.tuning[kCells] / tiling.width,
                            static_cast<int>(4 * kernel.halo[1]), 1});
  int64_t affordable = int64_t{2} * p.tuning[kUnrollBudget] /
                       (estimateWork(p.kernel.getBody()) * tiling.getItems());
  int wanted = p.tuning[kSteps] / (rank == 3 ? 4 : 1);
  if (rank > 1)
    variant.steps = static_cast<int>(
        std::max<int64_t>(std::min<int64_t>(affordable, wanted), 1));

  // Left alone, `ptxas` would take all the registers to overlap the steps.
  int64_t words = 0;
  for (Operation &each : kernel.getOps())
    for (Value result : each.getResults())
      words +=
          countHeldBytes(result.getType()) / kWordBytes *
          (kernel.getAge(result) + (isa<ReadOp>(each) ? variant.steps : 0));
  int64_t registers = (words * tiling.getItems()) + p.tuning[kRegisters];
  // Weights from an array stay in registers too.
  for (Operation &each : kernel.getOps())
    if (kernel.getKind(&each) == ShiftedKernel::Kind::Uniform &&
        holds<ReadOp>(&each))
      registers += countHeldBytes(each.getResultTypes()) / kWordBytes;
  tiling.residentBlocks = static_cast<int>(std::max<int64_t>(
      p.target.registersPerProcessor / (registers * tiling.threads), 1));
  return variant;
}

void Windows::match(Planner &p) {
  // With less of a halo, a warp's steps are few enough at any width.
  constexpr int64_t kDeepHalo = 4;
  if (!p.kernel.hasShifts())
    return;
  ShiftedKernel kernel(p.kernel);
  if (kernel.getRank() == 2 && kernel.halo[0] >= kDeepHalo) {
    Windows small = plan(p, kernel, 1);
    small.isSmall = true;
    p.offer(small, p.rows <= p.tuning[kSmall]);
  }
  p.offer(plan(p, kernel, p.tuning[kWidth]));
}

/// The extents and halos, on the host or the device. The last halo is whole
/// lanes, so that accesses stay aligned.
static Axes getAxes(Emitter &e, const ShiftedKernel &kernel, ValueRange extents,
                    const Tiling &tiling) {
  Axes axes;
  axes.fill({.extent = e.i32(1)});
  for (auto [axis, extent] : llvm::enumerate(extents))
    axes[getRole(axis, extents.size())] = {.extent = e(extent).toI32(),
                                           .halo = kernel.halo[axis],
                                           .neighbours =
                                               kernel.neighbours[axis]};
  axes[2].halo =
      static_cast<int64_t>(llvm::alignTo(axes[2].halo, tiling.width));
  return axes;
}

/// The cells that a warp writes on each axis.
static std::array<Int, 3> getSizes(Emitter &e, const Axes &axes,
                                   const Tiling &tiling, Int span) {
  return {span, e.i32(tiling.runs - (2 * axes[1].halo)),
          e.i32((int64_t{tiling.width} * kWarpSize) - (2 * axes[2].halo))};
}

void Windows::runBox(Gpu &g, const Frame &frame,
                     const ShiftedKernel &kernel) const {
  Values extents =
      llvm::map_to_vector(KernelOp(frame.kernel).getExtents(),
                          [&](Value extent) { return frame.lookup(extent); });
  Axes axes = getAxes(g, kernel, extents, g.tiling);
  std::array<Int, 3> sizes = getSizes(g, axes, g.tiling, g(frame.extras[0]));
  Int firstWarp = g.getBlockNumber().toI32() * g.getWarpCount();
  Int rest = firstWarp + g.getWarp();
  Int isInterior = g.boolean(!isSmall);
  Axes interior;
  for (size_t role : {2, 1, 0}) {
    Axis &axis = axes[role];
    Int boxes = axis.extent.ceilDiv(sizes[role]);
    axis.begin = (role > 0 ? rest % boxes : rest) * sizes[role];
    axis.end = (axis.begin + sizes[role]).min(axis.extent);
    rest = rest / boxes;
    interior[role] = axis;

    // With three axes, the first is often short, and its edges cost little.
    if (role == 0 && kernel.getRank() == kMaxShiftedRank)
      continue;
    interior[role].isClear = true;
    // The first steps load before the halo.
    int64_t margin = axis.halo + axis.neighbours;
    Int low = axis.begin - (margin + (role == 0 ? axis.halo : 0));
    Int high = axis.begin + sizes[role] + margin;
    isInterior = isInterior & (low >= 0);
    isInterior = isInterior & (high <= axis.extent);
  }

  Int exists = axes[0].begin < axes[0].extent;
  g.when(exists & isInterior,
         [&] { runWindow(g, frame, kernel, interior, steps, isSmall); });
  g.when(exists & ~isInterior, [&] {
    runWindow(g, frame, kernel, axes, isSmall ? steps : 1, isSmall);
  });
}

void Windows::launch(Host &h, Gpu &g, const KernelInterface &interface) const {
  KernelOp op = interface.kernel;
  ShiftedKernel kernel(op);
  Axes axes = getAxes(h, kernel, op.getExtents(), g.tiling);
  std::array<Int, 3> sizes = getSizes(h, axes, g.tiling, h.i32(1));
  Int strips = axes[1].extent.ceilDiv(sizes[1]).toIndex();
  strips = strips * axes[2].extent.ceilDiv(sizes[2]).toIndex();

  // A long span repays its halo, and a short one fills the device. With its
  // halo, it is a whole number of turns of the loop.
  int64_t halo = 2 * axes[0].halo;
  Int planes = axes[0].extent.toIndex();
  int64_t longest =
      std::max<int64_t>(halo, 1) *
      std::min<int64_t>((axes[0].halo * g.tiling.runs) + 1, g.tuning[kSpan]);
  Int wanted = h.countProcessors() * g.tuning[kWarps];
  Int span = (planes * strips / wanted).clamp(1, longest);
  span = (span + halo).ceilDiv(steps) * steps - halo;

  Int blocks = (planes.ceilDiv(span) * strips).ceilDiv(g.getWarpCount());
  g.launch(h, interface, blocks, span.toI32(),
           [&](Frame &frame) { runBox(g, frame, kernel); });
}

const Skeleton accel::kWindow = Skeleton::of<Windows>("window");
