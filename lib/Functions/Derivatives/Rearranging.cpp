//===- Rearranging.cpp - Derivatives of ops that only move elements -------===//

#include "Reverser.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

void Reverser::addToPart(Value array, const Part &part, Value cotangent) {
  if (!varies(array))
    return;
  cotangent = e.convert(cotangent, getElement(array));
  if (carried.contains(array)) {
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

/// Whether an axis has stretched may be known only when the program runs.
Value Reverser::pullBroadcast(Value array, Value seed) {
  seed = e.loosen(
      e.sum(seed, llvm::to_vector(llvm::seq(getRank(seed) - getRank(array)))));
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
}

LogicalResult Reverser::pullRearranging(Operation *op, ValueRange seeds) {
  /// For an op that treats its arrays alike.
  auto each = [&](function_ref<Value(Value array, Value seed)> rule) {
    for (auto [array, seed] : llvm::zip(op->getOperands(), seeds))
      if (seed && varies(array))
        add(array, rule(primal(array), seed));
  };
  auto getPart = [&](auto slice) -> Part {
    auto get = [&](ArrayRef<int64_t> list, ValueRange values) {
      return e.getValues(list, primals(values));
    };
    return {get(slice.getStaticOffsets(), slice.getOffsets()),
            get(slice.getStaticSizes(), slice.getSizes()),
            get(slice.getStaticStrides(), slice.getStrides())};
  };
  auto reshape = [&](Value array, ValueRange extents) {
    return getRank(array) == extents.size() ? array
                                            : e.reshape(array, extents)[0];
  };

  bool isKnown = true;
  llvm::TypeSwitch<Operation *>(op)
      .Case<tensor::CastOp>([&](auto) { add(op->getOperand(0), seeds[0]); })
      .Case([&](ComputeOp) {
        each([&](Value, Value seed) {
          return ComputeOp::create(e, seed.getType(), seed).getResult(0);
        });
      })
      .Case([&](ReshapeOp) {
        each([&](Value array, Value seed) {
          return e.reshape(seed, e.measure(array))[0];
        });
      })
      .Case([&](TransposeOp transpose) {
        each([&](Value, Value seed) {
          return e.transpose(seed,
                             invertPermutationVector(transpose.getAxes()));
        });
      })
      .Case([&](FftOp fft) {
        each([&](Value, Value seed) {
          return FftOp::create(e, seed.getType(), seed, fft.getLength(),
                               !fft.getInverse(), fft.getAxisAttr())
              .getResult(0);
        });
      })
      .Case([&](BroadcastOp) {
        each(std::bind_front(&Reverser::pullBroadcast, this));
      })
      .Case([&](ReplicateOp replicate) {
        each([&](Value, Value seed) {
          SmallVector<int64_t> picks;
          SmallVector<unsigned> added;
          for (int64_t entry : replicate.getList()) {
            if (entry != kAll && entry != 1)
              added.push_back(llvm::count(picks, kAll));
            picks.push_back(entry == 1 ? 0 : kAll);
          }
          return e.sum(e.slice(seed, picks), added);
        });
      })
      .Case([&](SliceOp slice) {
        Values picks =
            e.getValues(slice.getList(), primals(slice.getListValues()));
        for (auto [array, seed] : llvm::zip(slice.getArrays(), seeds)) {
          Part part{
              {}, e.measure(primal(array)), Values(picks.size(), e.index(1))};
          Values added;
          for (auto [pick, size] : llvm::zip(picks, part.sizes)) {
            part.starts.push_back(pick ? pick : e.index(0));
            added.push_back(pick ? size = e.index(1) : Value());
          }
          if (seed)
            addToPart(array, part, e.replicate(seed, added));
        }
      })
      .Case([&](tensor::ExtractSliceOp slice) {
        Part part = getPart(slice);
        addToPart(slice.getSource(), part, reshape(seeds[0], part.sizes));
      })
      .Case([&](tensor::InsertSliceOp slice) {
        Part part = getPart(slice);
        add(slice.getSource(), [&] {
          return reshape(e.extract(seeds[0], part),
                         e.measure(primal(slice.getSource())));
        });
        add(slice.getDest(), [&] {
          return e.insert(e.fill(part.sizes, e.zero(getElement(slice))),
                          seeds[0], part);
        });
      })
      .Case([&](tensor::ConcatOp concat) {
        Int start = e.index(0);
        for (Value array : concat.getInputs()) {
          Value size = e.getExtent(primal(array), concat.getDim());
          add(array, [&] {
            return e.extract(seeds[0],
                             e.getPart(seeds[0], concat.getDim(), start, size));
          });
          start = start + size;
        }
      })
      .Case([&](tensor::PadOp pad) {
        Values low = e.getValues(pad.getStaticLow(), pad.getLow());
        Values ones(low.size(), e.index(1));
        if (llvm::none_of(getCaptures(pad.getRegion()),
                          [&](Value each) { return varies(each); }))
          return add(
              pad.getSource(),
              e.extract(seeds[0], {primals(low),
                                   e.measure(primal(pad.getSource())), ones}));
        pullThrough(seeds, [&] {
          Value padding = e.generate(getElement(pad), e.measure(primal(pad)),
                                     [&](ValueRange index) {
                                       return e.apply(pad.getRegion(), index);
                                     })[0];
          return Values{e.insert(pad.getSource(), padding,
                                 {low, e.measure(pad.getSource()), ones})};
        });
      })
      .Case([&](IndexOp read) {
        pullIndex(read.getArray(),
                  e.getValues(read.getList(), primals(read.getListValues())),
                  seeds[0]);
      })
      .Case([&](tensor::ExtractOp read) {
        pullIndex(read.getTensor(), primals(read.getIndices()), seeds[0]);
      })
      .Case([&](LinearIndexOp read) {
        Int rest =
            e(e.getValues(read.getList(), primals(read.getListValues()))[0]);
        Values indices = e.measure(primal(read.getArray()));
        for (Value &index : llvm::reverse(indices))
          std::tie(index, rest) = std::pair(rest % index, rest / index);
        pullIndex(read.getArray(), indices, seeds[0]);
      })
      .Case([&](arith::SelectOp select) {
        isKnown = isArray(select);
        if (isKnown)
          pullThrough(seeds, [&] {
            return e.choose(
                select.getCondition(),
                [&] { return Values{select.getTrueValue()}; },
                select.getFalseValue());
          });
      })
      .Default([&](Operation *) { isKnown = false; });
  return success(isKnown);
}
