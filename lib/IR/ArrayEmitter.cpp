//===- ArrayEmitter.cpp - Builds delayed arrays and kernels ---------------===//

#include "AccDialect/IR/ArrayEmitter.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Checks
//===----------------------------------------------------------------------===//

void ArrayEmitter::require(Value condition, const Complaint &complaint) {
  if (!matchPattern(condition, m_One()))
    AssertOp::create(*this, condition, complaint.fault, complaint.message,
                     complaint.values);
}

Values ArrayEmitter::guard(Value condition, const Complaint &complaint,
                           function_ref<Values()> body) {
  if (matchPattern(condition, m_One()))
    return body();
  // The types are not known yet, and the body must be able to see its parents.
  OwningOpRef<GuardOp> draft =
      GuardOp::create(*this, TypeRange(), condition, complaint.fault,
                      complaint.message, complaint.values);
  Region &region = draft->getBody();
  define(region, {}, [&](ValueRange) { return body(); });
  auto op =
      GuardOp::create(*this, getYielded(region).getTypes(), condition,
                      complaint.fault, complaint.message, complaint.values);
  op.getBody().takeBody(region);
  return op.getResults();
}

//===----------------------------------------------------------------------===//
// Extents and accesses
//===----------------------------------------------------------------------===//

Value accel::getShapeSource(Value array) {
  while (auto result = dyn_cast<OpResult>(array)) {
    Operation *op = result.getOwner();
    if (auto kernel = dyn_cast<KernelOp>(op))
      array = kernel.getDestinations()[result.getResultNumber()];
    else if (isa<ComputeOp, LibraryFftOp, tensor::CastOp>(op))
      array = op->getOperand(result.getResultNumber());
    else
      break;
  }
  return array;
}

std::optional<ValueRange> accel::findExtents(Value array) {
  Operation *op = getShapeSource(array).getDefiningOp();
  if (auto delay = dyn_cast_if_present<DelayOp>(op))
    return delay.getExtents();
  if (auto stretch = dyn_cast_if_present<StretchOp>(op))
    return stretch.getTo();
  if (auto alloc = dyn_cast_if_present<AllocOp>(op))
    return alloc.getExtents();
  if (isa_and_present<TruncateOp>(op))
    return op->getOperands().drop_front();
  return std::nullopt;
}

Values ArrayEmitter::getExtents(Value array) {
  if (std::optional<ValueRange> extents = findExtents(array))
    return *extents;
  Value source = getShapeSource(array);
  InsertionGuard restore(*this);
  setInsertionPointAfterValue(source);
  Values extents;
  for (auto [axis, extent] : llvm::enumerate(getArrayType(source).getShape())) {
    if (ShapedType::isStatic(extent))
      extents.push_back(index(extent));
    else
      extents.push_back(
          tensor::DimOp::create(*this, source, static_cast<int64_t>(axis)));
  }
  return extents;
}

Int ArrayEmitter::linearize(ValueRange indices, ValueRange extents) {
  return {*this, createOrFold<LinearizeOp>(indices, extents)};
}

Values ArrayEmitter::delinearize(Value offset, ValueRange extents) {
  Values indices;
  if (!extents.empty())
    createOrFold<DelinearizeOp>(indices, extents.getTypes(), offset, extents);
  return indices;
}

Values ArrayEmitter::read(ValueRange arrays, Value offset) {
  return llvm::map_to_vector(arrays, [&](Value array) -> Value {
    return ReadOp::create(*this, array, offset);
  });
}

void ArrayEmitter::write(ValueRange values, ValueRange outs, Value offset) {
  for (auto [value, out] : llvm::zip_equal(values, outs))
    WriteOp::create(*this, value, out, offset);
}

//===----------------------------------------------------------------------===//
// Arrays
//===----------------------------------------------------------------------===//

Values ArrayEmitter::delay(TypeRange types, ValueRange extents,
                           function_ref<Values(ValueRange)> body) {
  auto op = DelayOp::create(*this, types, extents);
  define(op.getBody(), extents.getTypes(), body);
  return op.getResults();
}

Values ArrayEmitter::allocate(TypeRange types, ValueRange extents,
                              StringRef reason) {
  return llvm::map_to_vector(types, [&](Type type) -> Value {
    return AllocOp::create(*this, type, extents, /*donor=*/Value(),
                           getStringAttr(reason), /*returned=*/IntegerAttr());
  });
}

KernelOp ArrayEmitter::kernel(ValueRange extents, ValueRange destinations,
                              function_ref<void(ValueRange, ValueRange)> body) {
  auto op =
      KernelOp::create(*this, destinations.getTypes(), extents, destinations);
  SmallVector<Type> arguments(extents.getTypes());
  for (Type element : getElementTypes(destinations.getTypes()))
    arguments.push_back(OutType::get(getContext(), element));
  define(op.getBody(), arguments, [&](ValueRange given) {
    body(given.take_front(extents.size()), given.drop_front(extents.size()));
    return Values();
  });
  return op;
}

//===----------------------------------------------------------------------===//
// Stages
//===----------------------------------------------------------------------===//

template <typename Op>
static void createLoop(Emitter &e, Value length, function_ref<void(Int)> body) {
  e.define(Op::create(e, length).getBody(), e.getIndexType(),
           [&](ValueRange given) {
             body(e(given[0]));
             return Values();
           });
}

void ArrayEmitter::mapStage(Value length, function_ref<void(Int)> body) {
  createLoop<MapStageOp>(*this, length, body);
}

void ArrayEmitter::loopStage(Value length, function_ref<void(Int)> body) {
  createLoop<LoopStageOp>(*this, length, body);
}

void ArrayEmitter::defineStage(Operation *stage, TypeRange fields,
                               Reader reader, Combiner combiner) {
  define(getReader(stage), getIndexType(),
         [&](ValueRange given) { return reader({*this, given[0]}); });
  SmallVector<Type> both(fields);
  llvm::append_range(both, fields);
  define(getCombiner(stage), both, [&](ValueRange given) {
    return combiner(given.take_front(fields.size()),
                    given.drop_front(fields.size()));
  });
}

FoldStageOp ArrayEmitter::foldStage(Value length, TypeRange fields,
                                    ValueRange init, Reader reader,
                                    Combiner combiner) {
  auto op = FoldStageOp::create(*this, fields, length, init,
                                /*commutative=*/false);
  defineStage(op, fields, reader, combiner);
  return op;
}

Values ArrayEmitter::scanStage(Value length, TypeRange fields, ValueRange init,
                               Reader reader, Combiner combiner,
                               function_ref<void(const Scanned &)> writer) {
  auto op = ScanStageOp::create(*this, init.getTypes(), length, init);
  defineStage(op, fields, reader, combiner);

  size_t count = fields.size();
  SmallVector<Type> arguments{getIndexType()};
  llvm::append_range(arguments, fields);
  llvm::append_range(arguments, getYielded(op.getReader()).getTypes());
  define(op.getWriter(), arguments, [&](ValueRange given) {
    writer({.position = {*this, given[0]},
            .before = given.slice(1, count),
            .after = given.slice(1 + count, count),
            .passed = given.drop_front(1 + 2 * count)});
    return Values();
  });
  return op.getResults();
}
