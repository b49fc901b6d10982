//===- Boxes.cpp - How warps share a kernel with shifts -------------------===//
//
// The cells are cut into boxes, one for each warp. A box is as wide as a warp's
// registers allow, and as long as still fills the device. Most boxes touch no
// edge, and run a version of the window that knows it.
//
//===----------------------------------------------------------------------===//

#include "CodeGen/GPU/Skeletons.h"
#include "Window.h"

using namespace mlir;
using namespace mlir::accel;

/// The extents and halos, on the host or the device. The last halo is whole
/// lanes, so that accesses stay aligned.
static Axes getAxes(Emitter &e, const ShiftedKernel &kernel, ValueRange extents,
                    const Variant &variant) {
  Axes axes;
  axes.fill({.extent = e.i32(1)});
  for (auto [axis, extent] : llvm::enumerate(extents))
    axes[getRole(axis, extents.size())] = {.extent = e(extent).toI32(),
                                           .halo = kernel.halo[axis],
                                           .neighbours =
                                               kernel.neighbours[axis]};
  axes[2].halo =
      static_cast<int64_t>(llvm::alignTo(axes[2].halo, variant.width));
  return axes;
}

/// The cells that a warp writes on each axis.
static std::array<Int, 3> getSizes(Emitter &e, const Axes &axes,
                                   const Variant &variant, Int span) {
  return {span, e.i32(variant.runs - (2 * axes[1].halo)),
          e.i32((int64_t{variant.width} * kWarpSize) - (2 * axes[2].halo))};
}

static void runBox(Gpu &g, const Frame &frame, const ShiftedKernel &kernel) {
  Values extents =
      llvm::map_to_vector(KernelOp(frame.kernel).getExtents(),
                          [&](Value extent) { return frame.lookup(extent); });
  Axes axes = getAxes(g, kernel, extents, g.variant);
  std::array<Int, 3> sizes = getSizes(g, axes, g.variant, g(frame.extras[0]));
  Int firstWarp = g.getBlockNumber().toI32() * g.getWarpCount();
  Int rest = firstWarp + g.getWarp();
  // A variant for small arrays has few boxes that are.
  Int isInterior = g.boolean(!g.variant.maxLength);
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
  g.when(exists & isInterior, [&] { runWindow(g, frame, kernel, interior); });
  g.when(exists & ~isInterior, [&] { runWindow(g, frame, kernel, axes); });
}

void accel::launchWindow(Host &h, Gpu &g, const KernelInterface &interface) {
  KernelOp op = interface.kernel;
  ShiftedKernel kernel(op);
  Axes axes = getAxes(h, kernel, op.getExtents(), g.variant);
  std::array<Int, 3> sizes = getSizes(h, axes, g.variant, h.i32(1));
  Int strips = axes[1].extent.ceilDiv(sizes[1]).toIndex();
  strips = strips * axes[2].extent.ceilDiv(sizes[2]).toIndex();

  // A long span repays its halo, and a short one fills the device. With its
  // halo, it is a whole number of turns of the loop.
  int64_t halo = 2 * axes[0].halo;
  Int planes = axes[0].extent.toIndex();
  int64_t longest = std::max<int64_t>(halo, 1) *
                    std::min<int64_t>((axes[0].halo * g.variant.runs) + 1,
                                      g.tuning.windowSpan);
  Int wanted = h.countProcessors() * g.tuning.windowWarps;
  Int span = (planes * strips / wanted).clamp(1, longest);
  span = (span + halo).ceilDiv(g.variant.steps) * g.variant.steps - halo;

  Int blocks = (planes.ceilDiv(span) * strips).ceilDiv(g.getWarpCount());
  g.launch(h, interface, blocks, span.toI32(),
           [&](Frame &frame) { runBox(g, frame, kernel); });
}
