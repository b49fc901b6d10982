//===- Contract.cpp - Contractions ----------------------------------------===//
//
// A contraction is a delayed array over its first loops, and each element is
// one fold over all the others.
//
//===----------------------------------------------------------------------===//

#include "IR/Verification.h"

#include "AccDialect/IR/Array/Delayer.h"

using namespace mlir;
using namespace mlir::accel;

/// What the types say of each loop's extent.
static FailureOr<Shape> verifyLoops(ContractOp op) {
  if (op.getArrays().empty() || op.getArrays().size() != op.getLoops().size())
    return op.emitOpError("expects at least one array, and a list of loops for "
                          "each");
  DenseMap<uint64_t, int64_t> extents;
  for (auto [position, array] : llvm::enumerate(op.getArrays())) {
    ArrayRef<int64_t> shape = getArrayType(array).getShape();
    ArrayRef<int64_t> loops = op.getLoopsOf(position);
    if (loops.size() != shape.size())
      return op.emitOpError("expects a loop for each axis of ")
             << array.getType() << ", but has [" << loops << "]";
    for (auto [loop, extent] : llvm::zip(loops, shape)) {
      if (loop < 0)
        return op.emitOpError("has the negative loop ") << loop;
      int64_t &known = extents.try_emplace(loop, extent).first->second;
      if (ShapedType::isDynamic(known))
        known = extent;
      else if (ShapedType::isStatic(extent) && extent != known)
        return op.emitOpError("cannot contract the extents ")
               << known << " and " << extent;
    }
  }

  size_t rank = getArrayType(op.getResult(0)).getRank();
  Shape shape;
  for (size_t loop : llvm::seq(std::max<size_t>(rank, extents.size()))) {
    if (!extents.contains(loop))
      return op.emitOpError("has no array with an axis for loop ") << loop;
    shape.push_back(extents[loop]);
  }
  return shape;
}

LogicalResult ContractOp::verify() {
  if (failed(verifyOneRank(*this, getResultTypes(), "result")))
    return failure();
  FailureOr<Shape> shape = verifyLoops(*this);
  if (failed(shape))
    return failure();
  shape->truncate(getArrayType(getResult(0)).getRank());
  SmallVector<Type> fields = getElementTypes(getResultTypes());
  if (!getInit().empty() && !llvm::equal(getInit().getTypes(), fields))
    return emitOpError("expects an init of type (") << fields << ")";
  return failure(
      failed(verifyResults(*this, getResultTypes(), *shape, fields)) ||
      failed(
          verifyFunction(*this, getBody(), "body", getFields(*this), fields)) ||
      failed(verifyCombiner(*this, getCombiner(), fields)));
}

std::optional<CombiningLoop> ContractOp::getCombiningLoop() {
  return CombiningLoop{.combiner = getCombiner(),
                       .arrays = getArrays(),
                       .init = getInit(),
                       .elementFunction = &getBody()};
}

/// The extents of the loops that are kept, and of those that are folded.
static std::pair<Values, Values> getLoopExtents(Delayer &e, ContractOp op) {
  Values extents;
  for (auto [position, array] : llvm::enumerate(op.getArrays())) {
    Values own = e.getExtents(array);
    for (auto [loop, extent] : llvm::zip_equal(op.getLoopsOf(position), own)) {
      extents.resize(std::max<size_t>(extents.size(), loop + 1));
      Value &first = extents[loop];
      if (!first)
        first = extent;
      e.require(e(first).eq(extent), {Fault::Size,
                                      "cannot contract the extents {0} and {1}",
                                      {first, extent}});
    }
  }
  size_t rank = getArrayType(op.getResult(0)).getRank();
  return {Values(ArrayRef(extents).take_front(rank)),
          Values(ArrayRef(extents).drop_front(rank))};
}

Values ContractOp::inferExtents(Delayer &e) {
  return getLoopExtents(e, *this).first;
}

Values ContractOp::delay(Delayer &e) {
  auto [kept, folded] = getLoopExtents(e, *this);
  e.requireValid(kept);
  e.requireValid(folded);
  Value length = e.product(folded);
  if (getInit().empty())
    e.requireElements(kept, length);

  Values extents = join(kept, folded);
  return e.produce(kept, [&](ValueRange row) {
    auto read = [&](Int position) {
      Values index = join(row, e.delinearize(position, folded));
      Values elements;
      for (auto [number, array] : llvm::enumerate(getArrays())) {
        auto pick = [&](ValueRange values) -> Values {
          return llvm::map_to_vector(
              getLoopsOf(number), [&](int64_t loop) { return values[loop]; });
        };
        elements.append(e.read(array, e.linearize(pick(index), pick(extents))));
      }
      return e.apply(getBody(), elements);
    };
    return e.fold(length, getInit(), read, getCombiner(), getCommutative());
  });
}
