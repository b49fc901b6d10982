//===- Stencils.cpp - Derivatives of stencils -----------------------------===//
//
// A stencil is a map of its taps, and the derivative of the taps is the flipped
// stencil. Where a boundary repeats the array's own elements, an edge also gets
// the shares of the taps that fell outside.
//
//===----------------------------------------------------------------------===//

#include "Reverser.h"

using namespace mlir;
using namespace mlir::accel;
using Mode = Boundary::Mode;

/// A stencil with the same arrays and boundaries, which gives a result for each
/// tap.
static Values takeTaps(ArrayBuilder &e, StencilOp op, ArrayRef<TapOp> taps) {
  OperationState state(e.getLoc(), op->getName(), op->getOperands(), {},
                       op->getAttrs());
  for (TapOp tap : taps)
    state.addTypes(e.getArrayTypes(getRank(op.getResult(0)), tap.getType()));
  state.addRegion();
  Operation *made = e.create(state);
  e.define(made->getRegion(0), op.getBody().getArgumentTypes(),
           [&](ValueRange windows) {
             IRMapping scope;
             scope.map(op.getBody().getArguments(), windows);
             return llvm::map_to_vector(taps, [&](TapOp tap) -> Value {
               return e.clone(*tap, scope)->getResult(0);
             });
           });
  return made->getResults();
}

void Reverser::pullStencil(StencilOp op, ValueRange seeds) {
  SmallVector<TapOp> taps;
  op.walk([&](TapOp tap) { taps.push_back(tap); });
  if (!taps.empty() && llvm::all_of(getYielded(op.getBody()), [](Value each) {
        return each.getDefiningOp<TapOp>();
      }))
    return pullTaps(op, seeds);
  pullThrough(seeds, [&] {
    Values arrays =
        taps.empty()
            ? Values{e.fill(e.measure(primal(op.getResult(0))), e.index(0))}
            : takeTaps(e, op, taps);
    return e.Importer::map(
        op.getResultTypes(), arrays, [&](ValueRange element) {
          IRMapping scope;
          for (Operation &each : op.getBody().front().without_terminator())
            e.clone(each, scope);
          Values results =
              llvm::map_to_vector(getYielded(op.getBody()), [&](Value each) {
                return scope.lookupOrDefault(each);
              });
          for (auto [tap, value] : llvm::zip(taps, element)) {
            Value copy = scope.lookup(tap.getResult());
            llvm::replace(results, copy, value);
            copy.replaceAllUsesWith(value);
            copy.getDefiningOp()->erase();
          }
          return results;
        });
  });
}

/// The index within an extent that stands for one outside it.
static Int bringInside(Emitter &e, Int index, Int extent, Mode mode) {
  if (mode == Mode::Clamp)
    return index.clamp(0, extent - 1);
  Int period = mode == Mode::Wrap ? extent : (extent * 2 - 2).max(1);
  Int phase = e(ModOp::create(e, index, period));
  return mode == Mode::Wrap ? phase : phase.min(period - phase);
}

/// The cotangent of an array, from that of its elements so far along an axis.
static Value unshift(ArrayBuilder &e, Value seed, unsigned axis,
                     int64_t distance, Mode mode) {
  constexpr int64_t kMostUnrolled = 8;
  Values extents = e.measure(seed);
  Int extent = e(extents[axis]);
  int64_t reach = std::abs(distance);
  return e.generate(getElement(seed), extents, [&](ValueRange index) {
    Int own = e(index[axis]);
    auto addIf = [&](Value condition, Int position, ValueRange total) {
      Values source = index;
      source[axis] = position;
      return e.choose(
          condition,
          [&] { return Values{e.add(total[0], e.readAt(seed, source))}; },
          total);
    };
    auto addOutside = [&](Int count, ValueRange total) {
      Int position = distance < 0 ? count : extent - 1 - count;
      return addIf(
          (count < extent) &
              bringInside(e, position + distance, extent, mode).eq(own),
          position, total);
    };
    Values inside = addIf((own - distance).below(extent), own - distance,
                          e.zero(getElement(seed)));
    // Its reads are at constant distances, so it is a stencil in turn.
    auto addClamped = [&] {
      Values total = inside;
      for (int64_t count : llvm::seq(reach)) {
        Int position = distance < 0 ? own + count : own - count;
        total = addIf(position.below(extent), position, total);
      }
      return total;
    };
    if (mode == Mode::Clamp && reach <= kMostUnrolled)
      return e.choose(distance < 0 ? own.eq(0) : own.eq(extent - 1), addClamped,
                      inside);
    auto addEdge = [&] {
      if (reach > kMostUnrolled)
        return e.loop(e.index(0), extent.min(reach), 1, inside, addOutside);
      Values total = inside;
      for (int64_t count : llvm::seq(reach))
        total = addOutside(e.index(count), total);
      return total;
    };
    return e.choose(own.min(extent - 1 - own) <= reach, addEdge, inside);
  })[0];
}

/// The sum of each array's elements that lie its offsets back.
static Value flip(ArrayBuilder &e, ValueRange seeds, ArrayRef<TapOp> taps,
                  bool isWrapped) {
  Type element = getElement(seeds[0]);
  Values zero = isWrapped ? Values() : Values{e.zero(element)};
  auto op = StencilOp::create(
      e, e.getArrayTypes(getRank(seeds[0]), element), seeds,
      ArrayRef<ValueRange>{zero},
      e.getArrayAttr(e.getStringAttr(isWrapped ? "wrap" : "constant")));
  e.define(op.getBody(),
           SmallVector<Type>(seeds.size(), e.getType<WindowType>(element)),
           [&](ValueRange windows) {
             Value total;
             for (auto [window, tap] : llvm::zip(windows, taps)) {
               Value share = TapOp::create(
                   e, element, window,
                   llvm::map_to_vector(TapOp(tap).getOffsets(), std::negate()));
               total = total ? e.add(total, share) : share;
             }
             return Values{total};
           });
  return op.getResult(0);
}

/// The cotangent of a boundary's constant, from that of one tap.
static Value sumOutside(ArrayBuilder &e, Value seed, TapOp tap) {
  Values extents = e.measure(seed);
  return e.sumAll(e.map(
      getElement(seed), join(seed, e.enumerate(extents)), [&](ValueRange x) {
        Int isInside = e.boolean(true);
        for (auto [index, offset, extent] :
             llvm::zip(x.drop_front(), tap.getOffsets(), extents))
          isInside = isInside & (e(index) + offset).below(extent);
        return e.select(isInside, e.zero(x[0].getType()), x[0])[0];
      }));
}

void Reverser::pullTaps(StencilOp op, ValueRange seeds) {
  for (auto [number, array] : llvm::enumerate(op.getArrays())) {
    Boundary boundary = op.getBoundary(number);
    Values extents = e.measure(primal(array));
    SmallVector<TapOp> taps;
    Values shares;
    for (auto [result, seed] : llvm::zip(getYielded(op.getBody()), seeds))
      if (auto tap = result.getDefiningOp<TapOp>();
          seed && tap.getWindow() == op.getBody().getArgument(number)) {
        taps.push_back(tap);
        shares.push_back(
            op.getArrays().size() == 1
                ? seed
                : e.padWithZeros(seed, Values(extents.size(), e.index(0)),
                                 extents));
      }
    if (boundary.function && llvm::any_of(boundary.operands, [&](Value each) {
          return varies(each);
        }))
      return refuse(
          op, " by what its boundary function captures; pad the array instead");
    if (!boundary.function && !boundary.operands.empty())
      for (auto [tap, share] : llvm::zip(taps, shares))
        add(boundary.operands[0], [&] { return sumOutside(e, share, tap); });
    if (taps.empty() || !varies(array))
      continue;

    bool isWrapped = llvm::all_of(boundary.modes,
                                  [](Mode mode) { return mode == Mode::Wrap; });
    if (isWrapped || boundary.modes[0] >= Mode::Constant) {
      add(array, flip(e, shares, taps, isWrapped));
      continue;
    }
    for (auto [tap, share] : llvm::zip(taps, shares)) {
      for (auto [axis, distance] : llvm::enumerate(tap.getOffsets()))
        if (distance != 0)
          share = unshift(e, share, axis, distance, boundary.getMode(axis));
      add(array, share);
    }
  }
}
