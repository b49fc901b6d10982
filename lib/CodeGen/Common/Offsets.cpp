//===- Offsets.cpp - Index arithmetic, in 64 bits or in 32 ----------------===//
//
// For n < 2^31 and s = 31 + ceil(log2 d), n / d is n * (2^s / d + 1) >> s, and
// that multiplier has 32 bits (Granlund and Montgomery). A reciprocal is the
// multiplier, with s in the word above it.
//
//===----------------------------------------------------------------------===//

#include "Offsets.h"

#include "AccDialect/Analysis/Access.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/TypeSwitch.h"

#include <set>

using namespace mlir;
using namespace mlir::accel;

/// A narrow index may move this far, and still not overflow.
constexpr int64_t kNarrowDistance = 1 << 20;

/// The extents of an index op that could be narrow.
static Values getExtents(Operation *op) {
  return llvm::TypeSwitch<Operation *, Values>(op)
      .Case<LinearizeOp, DelinearizeOp>(
          [](auto each) { return Values(each.getExtents()); })
      .Case([](NeighbourOp each) {
        bool isNear = std::abs(each.getDistance()) <= kNarrowDistance;
        return isNear ? Values{each.getExtent()} : Values();
      })
      .Default(Values());
}

static bool hasOnly(Operation *op, function_ref<bool(Value)> isKnown) {
  Values extents = getExtents(op);
  return !extents.empty() && llvm::all_of(extents, isKnown);
}

static bool hasHostExtents(Operation *op, KernelOp kernel) {
  return hasOnly(op, [&](Value extent) { return isFromHost(extent, kernel); });
}

Int accel::fitsNarrowOffsets(Emitter &host, KernelOp kernel, int64_t limit) {
  Int fits = host.boolean(true);
  std::set<SmallVector<void *>> seen;
  kernel.walk([&](Operation *op) {
    Values extents = getExtents(op);
    auto key =
        llvm::map_to_vector(extents, std::mem_fn(&Value::getAsOpaquePointer));
    if (hasHostExtents(op, kernel) && seen.insert(key).second)
      fits = fits & (host.product(extents) <= limit);
  });
  return fits;
}

Values accel::getDivisors(KernelOp kernel) {
  SetVector<Value> divisors;
  kernel.walk([&](DelinearizeOp op) {
    if (hasHostExtents(op, kernel))
      divisors.insert_range(op.getExtents().drop_front());
  });
  return llvm::to_vector(divisors);
}

Value accel::computeReciprocal(Emitter &host, Value divisor) {
  Int d = host(divisor).toI64().clamp(1, INT32_MAX);
  Int shift = d.ceilLog2() + 31;
  Int multiplier = (host.i64(1) << shift) / d + 1;
  return multiplier | shift << 32;
}

/// `(index + distance) mod period`, for an index within the period.
static Int rotate(Emitter &e, Int index, int64_t distance, Int period) {
  Int step = e.constant(index.getType(), std::abs(distance));
  if (std::abs(distance) > 1)
    step = step % period;
  if (distance < 0) {
    Int moved = index - step;
    return moved + (moved < 0).select(period, 0);
  }
  Int moved = index + step;
  return moved - (moved >= period).select(period, 0);
}

Int accel::findNeighbour(Emitter &e, Int index, int64_t distance, Int extent,
                         Edge edge) {
  extent = extent.max(1);
  if (edge == Edge::Wrap)
    return rotate(e, index, distance, extent);
  Int last = extent - 1;
  if (edge == Edge::Clamp)
    return distance < 0 ? (index + distance).max(0)
                        : (index + distance).min(last);
  Int period = (last * 2).max(1);
  Int phase = rotate(e, index, distance, period);
  return phase.min(period - phase);
}

void accel::cancelOffsets(Block &function) {
  function.walk([](DelinearizeOp op) {
    Values indices;
    if (succeeded(OpBuilder(op).tryFold(op, indices)) && !indices.empty()) {
      op->replaceAllUsesWith(indices);
      op.erase();
    }
  });
}

static Int divide(Emitter &e, Int dividend, Int divisor, Value reciprocal) {
  if (!reciprocal)
    return dividend / divisor;
  Int multiplier = e(reciprocal).toI32().toI64();
  Int product = dividend.toI64() * multiplier;
  return (product >> (e(reciprocal) >> 32)).toI32();
}

std::optional<Values> accel::lowerIndexOp(Emitter &e, Operation *op,
                                          const NarrowOffsets *narrow) {
  bool isNarrow = narrow && hasOnly(op, [&](Value extent) {
                    return narrow->hostValues.contains(extent);
                  });
  auto cut = [&](Value index) {
    return isNarrow ? e(index).toI32() : e(index);
  };

  auto linearize = [&](LinearizeOp each) {
    Int offset = cut(e.index(0));
    for (auto [index, extent] :
         llvm::zip(each.getIndices(), each.getExtents())) {
      offset = offset * cut(extent);
      offset = offset + cut(index);
    }
    return Values{offset.toIndex()};
  };
  auto delinearize = [&](DelinearizeOp each) {
    Values indices(each.getNumResults());
    Int rest = cut(each.getOffset());
    for (size_t axis = indices.size(); axis-- > 1;) {
      Value extent = each.getExtents()[axis];
      Int divisor = cut(extent);
      Int quotient =
          divide(e, rest, divisor,
                 isNarrow ? narrow->reciprocals.lookup(extent) : Value());
      indices[axis] = (rest - quotient * divisor).toIndex();
      rest = quotient;
    }
    if (!indices.empty())
      indices[0] = rest.toIndex();
    return indices;
  };
  auto move = [&](NeighbourOp each) {
    Int index = cut(each.getIndex());
    Int extent = cut(each.getExtent());
    return Values{
        findNeighbour(e, index, each.getDistance(), extent, each.getEdge())
            .toIndex()};
  };
  return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case<LinearizeOp>(linearize)
      .Case<DelinearizeOp>(delinearize)
      .Case<NeighbourOp>(move)
      .Default(std::nullopt);
}
