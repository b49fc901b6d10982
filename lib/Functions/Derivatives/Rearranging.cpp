//===- Rearranging.cpp - Derivatives of ops that only move elements -------===//

#include "Reverser.h"

#include "AccDialect/Analysis/Bounds.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::accel;

void Reverser::addToPart(Value array, const Part &part, Value cotangent) {
  if (!varies(array))
    return;
  cotangent = e.convert(cotangent, getElement(array));
  // In a loop, a turn must take no longer than its part is large.
  auto isSmall = [&] {
    return !llvm::all_of_zip(part.sizes, e.measure(primal(array)), isNearlyAll);
  };
  if (carried.contains(array) && isSmall()) {
    Value &total = cotangents[array];
    total = e.insert(e.add(e.extract(total, part), cotangent), total, part);
  } else if (llvm::all_of(part.strides,
                          [](Value each) { return isOneInteger(each); })) {
    add(array,
        e.padWithZeros(cotangent, part.starts, e.measure(primal(array))));
  } else {
    add(array, e.insert(cotangent, e.zerosLike(primal(array)), part));
  }
}

void Reverser::pullIndex(Value array, ValueRange indices, Value seed) {
  if (!setting.isScalar) {
    Values ones(indices.size(), e.index(1));
    return indices.empty()
               ? add(array, e.fill({}, seed))
               : addToPart(array, {indices, ones, ones}, e.fill(ones, seed));
  }
  Value handle = setting.handles.lookup(array);
  if (!handle)
    return deposits.push_back({array, nullptr, indices, seed});
  auto update = UpdateOp::create(e, seed, handle,
                                 e.linearize(indices, e.measure(primal(array))),
                                 e.boolean(true), /*unique=*/false);
  e.define(update.getCombiner(), {seed.getType(), seed.getType()},
           [&](ValueRange both) { return Values{e.add(both[0], both[1])}; });
}

void Reverser::pullRead(Operation *op, ValueRange seeds) {
  Value array = op->getOperand(0);
  Values indices = primals(op->getOperands().drop_front());
  if (auto list = op->getAttrOfType<DenseI64ArrayAttr>("list"))
    indices = e.getValues(list, indices);
  if (isa<LinearIndexOp>(op)) {
    Int rest = e(indices[0]);
    indices = e.measure(primal(array));
    for (Value &index : llvm::reverse(indices))
      std::tie(index, rest) = std::pair(rest % index, rest / index);
  }
  pullIndex(array, indices, seeds[0]);
}

void Reverser::pullSelect(arith::SelectOp op, ValueRange seeds) {
  if (!isArray(op))
    return pullScalar(op, seeds);
  pullThrough(seeds, [&] {
    return e.choose(
        op.getCondition(), [&] { return Values{op.getTrueValue()}; },
        op.getFalseValue());
  });
}

//===----------------------------------------------------------------------===//
// Whole arrays
//===----------------------------------------------------------------------===//

void Reverser::pullEach(Operation *op, ValueRange seeds,
                        function_ref<Value(Value, Value)> rule) {
  for (auto [array, seed] : llvm::zip(op->getOperands(), seeds))
    if (seed && varies(array))
      add(array, rule(primal(array), seed));
}

void Reverser::pullCast(tensor::CastOp op, ValueRange seeds) {
  add(op.getSource(), seeds[0]);
}

void Reverser::pullCompute(ComputeOp op, ValueRange seeds) {
  pullEach(op, seeds, [&](Value, Value seed) {
    return ComputeOp::create(e, seed.getType(), seed).getResult(0);
  });
}

void Reverser::pullReshape(ReshapeOp op, ValueRange seeds) {
  pullEach(op, seeds, [&](Value array, Value seed) {
    return e.reshape(seed, e.measure(array))[0];
  });
}

void Reverser::pullTranspose(TransposeOp op, ValueRange seeds) {
  pullEach(op, seeds, [&](Value, Value seed) {
    return e.transpose(seed, invertPermutationVector(op.getAxes()));
  });
}

/// As a real matrix, its transpose is the transform with the other sign.
void Reverser::pullFft(FftOp op, ValueRange seeds) {
  pullEach(op, seeds, [&](Value, Value seed) {
    return FftOp::create(e, seed.getType(), seed, op.getLength(),
                         !op.getInverse(), op.getAxisAttr())
        .getResult(0);
  });
}

/// Whether an axis has stretched may be known only when the program runs.
void Reverser::pullBroadcast(BroadcastOp op, ValueRange seeds) {
  pullEach(op, seeds, [&](Value array, Value seed) {
    seed = e.loosen(e.sum(
        seed, llvm::to_vector(llvm::seq(getRank(seed) - getRank(array)))));
    for (auto [axis, known] : llvm::enumerate(getArrayType(array).getShape())) {
      auto shrink = [&] {
        return Values{e.spread(e.sum(seed, axis), axis, e.index(1))};
      };
      if (known == 1)
        seed = shrink()[0];
      else if (ShapedType::isDynamic(known))
        seed = e.choose(e(e.getExtent(array, axis)).ne(e.getExtent(seed, axis)),
                        shrink, seed)[0];
    }
    return seed;
  });
}

void Reverser::pullReplicate(ReplicateOp op, ValueRange seeds) {
  SmallVector<int64_t> picks;
  SmallVector<unsigned> added;
  for (int64_t entry : op.getList()) {
    if (entry != kAll && entry != 1)
      added.push_back(llvm::count(picks, kAll));
    picks.push_back(entry == 1 ? 0 : kAll);
  }
  pullEach(op, seeds, [&](Value, Value seed) {
    return e.sum(e.slice(seed, picks), added);
  });
}

//===----------------------------------------------------------------------===//
// Parts of arrays
//===----------------------------------------------------------------------===//

Reverser::Part Reverser::getPart(OffsetSizeAndStrideOpInterface op) const {
  auto get = [&](ArrayRef<int64_t> list, ValueRange values) {
    return e.getValues(list, primals(values));
  };
  return {get(op.getStaticOffsets(), op.getOffsets()),
          get(op.getStaticSizes(), op.getSizes()),
          get(op.getStaticStrides(), op.getStrides())};
}

/// Adds or drops axes of 1.
static Value setRank(ArrayBuilder &e, Value array, ValueRange extents) {
  return getRank(array) == extents.size() ? array
                                          : e.reshape(array, extents)[0];
}

void Reverser::pullSlice(SliceOp op, ValueRange seeds) {
  Values picks = e.getValues(op.getList(), primals(op.getListValues()));
  for (auto [array, seed] : llvm::zip(op.getArrays(), seeds)) {
    Part part{{}, e.measure(primal(array)), Values(picks.size(), e.index(1))};
    Values added;
    for (auto [pick, size] : llvm::zip(picks, part.sizes)) {
      part.starts.push_back(pick ? pick : e.index(0));
      added.push_back(pick ? size = e.index(1) : Value());
    }
    if (seed)
      addToPart(array, part, e.replicate(seed, added));
  }
}

void Reverser::pullExtraction(tensor::ExtractSliceOp op, ValueRange seeds) {
  Part part = getPart(op);
  addToPart(op.getSource(), part, setRank(e, seeds[0], part.sizes));
}

void Reverser::pullInsertion(tensor::InsertSliceOp op, ValueRange seeds) {
  Part part = getPart(op);
  add(op.getSource(), [&] {
    Value share = e.extract(seeds[0], part);
    return setRank(e, share, e.measure(primal(op.getSource())));
  });
  add(op.getDest(), [&] {
    return e.insert(e.fill(part.sizes, e.zero(getElement(op))), seeds[0], part);
  });
}

void Reverser::pullConcat(tensor::ConcatOp op, ValueRange seeds) {
  Int start = e.index(0);
  for (Value array : op.getInputs()) {
    Value size = e.getExtent(primal(array), op.getDim());
    add(array, [&] {
      return e.extract(seeds[0], e.getPart(seeds[0], op.getDim(), start, size));
    });
    start = start + size;
  }
}

void Reverser::pullPad(tensor::PadOp op, ValueRange seeds) {
  Values low = e.getValues(op.getStaticLow(), op.getLow());
  Values ones(low.size(), e.index(1));
  if (llvm::none_of(getCaptures(op.getRegion()),
                    [&](Value each) { return varies(each); }))
    return add(op.getSource(),
               e.extract(seeds[0], {primals(low),
                                    e.measure(primal(op.getSource())), ones}));
  pullThrough(seeds, [&] {
    auto getPadding = [&](ValueRange index) {
      return e.apply(op.getRegion(), index);
    };
    Value padding =
        e.generate(getElement(op), e.measure(primal(op)), getPadding)[0];
    return Values{e.insert(op.getSource(), padding,
                           {low, e.measure(op.getSource()), ones})};
  });
}
