//===- Importer.cpp - Builds the ops that users write ---------------------===//

#include "Importer.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::accel;

SmallVector<Type> Importer::getArrayTypes(size_t rank, TypeRange elements) {
  return llvm::map_to_vector(getElementTypes(elements), [&](Type each) -> Type {
    return RankedTensorType::get(getDynamic(rank), each);
  });
}

Value Importer::zero(Type type) {
  auto pair = dyn_cast<ComplexType>(type);
  if (!pair)
    return Emitter::zero(type);
  Value part = zero(pair.getElementType());
  return complex::CreateOp::create(*this, type, part, part);
}

/// Nothing then needs an array that only gives a shape.
Value Importer::getExtent(Value array, unsigned axis) {
  RankedTensorType type = getArrayType(array);
  if (!type.isDynamicDim(axis))
    return index(type.getDimSize(axis));
  if (auto empty = array.getDefiningOp<tensor::EmptyOp>())
    return empty.getDynamicSize(axis);
  return tensor::DimOp::create(*this, array, static_cast<int64_t>(axis));
}

Value Importer::readAt(Value array, ValueRange index) {
  return accel::IndexOp::create(*this, array, index, getDynamic(index.size()));
}

Values Importer::generate(TypeRange elements, ValueRange extents,
                          Function body) {
  auto op = GenerateOp::create(*this, getArrayTypes(extents.size(), elements),
                               extents, getDynamic(extents.size()));
  define(op.getBody(), extents.getTypes(), body);
  return op.getResults();
}

Values Importer::map(TypeRange elements, ValueRange arrays, Function body) {
  size_t rank = getArrayType(arrays[0]).getRank();
  auto op = MapOp::create(*this, getArrayTypes(rank, elements), arrays);
  define(op.getBody(), getElementTypes(arrays.getTypes()), body);
  return op.getResults();
}

Values Importer::reshape(ValueRange arrays, ValueRange extents) {
  return ReshapeOp::create(*this,
                           getArrayTypes(extents.size(), arrays.getTypes()),
                           arrays, extents, getDynamic(extents.size()))
      .getResults();
}

Value Importer::replicate(Value array, ArrayRef<Value> extents) {
  SmallVector<int64_t> list;
  Values added;
  for (Value extent : extents) {
    list.push_back(extent ? ShapedType::kDynamic : kAll);
    if (extent)
      added.push_back(extent);
  }
  if (added.empty())
    return array;
  return ReplicateOp::create(*this, getArrayTypes(list.size(), array.getType()),
                             array, added, list)
      .getResult(0);
}

Value Importer::slice(Value array, ArrayRef<int64_t> picks) {
  size_t rank = llvm::count(picks, kAll);
  if (rank == picks.size())
    return array;
  return SliceOp::create(*this, getArrayTypes(rank, array.getType()), array, {},
                         picks)
      .getResult(0);
}

void Importer::replace(Value old, Value array) {
  if (array.use_empty())
    array.setType(old.getType());
  else if (array.getType() != old.getType())
    array = tensor::CastOp::create(*this, old.getType(), array);
  old.replaceAllUsesWith(array);
}
