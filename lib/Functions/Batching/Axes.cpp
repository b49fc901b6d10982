//===- Axes.cpp - Ops that only gain an axis ------------------------------===//

#include "Batcher.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

static SmallVector<int64_t> prepend(int64_t first, ArrayRef<int64_t> list,
                                    int64_t added = 0) {
  SmallVector<int64_t> longer{first};
  for (int64_t entry : list)
    longer.push_back(entry + added);
  return longer;
}

Batcher::Results Batcher::batchAxes(Operation *op) {
  constexpr int64_t kValue = ShapedType::kDynamic;
  auto segments =
      isa<FoldSegOp, ScanSegOp>(op) ? op->getOperands().back() : Value();
  if (!isa<ComputeOp, ReshapeOp, ReplicateOp, BroadcastOp, TransposeOp, SliceOp,
           FoldOp, ScanOp, FoldSegOp, ScanSegOp, SortOp, FftOp, ContractOp,
           StencilOp, tensor::CastOp, tensor::ConcatOp, tensor::PadOp,
           tensor::ExtractSliceOp, tensor::InsertSliceOp>(op) ||
      differs(segments) ||
      llvm::any_of(
          op->getOperands(),
          [&](Value each) { return differs(each) && !isArray(each); }) ||
      llvm::any_of(op->getRegions(), [&](Region &region) {
        return anyDiffers(getCaptures(region));
      }))
    return std::nullopt;
  if (auto stencil = dyn_cast<StencilOp>(op))
    for (unsigned array : llvm::seq<unsigned>(stencil.getArrays().size()))
      if (stencil.getBoundary(array).function)
        return std::nullopt;

  Values operands = get(op->getOperands());
  for (auto [operand, original] : llvm::zip(operands, op->getOperands()))
    if (isArray(original) && original != segments && !isa<ContractOp>(op))
      operand = stack(original);
  if (isa<BroadcastOp>(op))
    for (Value &array :
         MutableArrayRef(operands).take_front(op->getNumResults()))
      while (getRank(array) <= getRank(op->getResult(0))) {
        SmallVector<int64_t> shape(getArrayType(array).getShape());
        shape.insert(shape.begin() + 1, 1);
        array = e.recast(e.spread(array, 1, e.index(1)),
                         getArrayType(array).clone(shape));
      }
  Operation *copy = e.clone(*op, scope);
  copy->setOperands(operands);
  for (auto [result, type] : llvm::zip(copy->getResults(), getStackedTypes(op)))
    result.setType(type);

  llvm::TypeSwitch<Operation *>(copy)
      .Case<ReplicateOp, SliceOp>(
          [&](auto each) { each.setList(prepend(kAll, each.getList())); })
      .Case<ReshapeOp, BroadcastOp>([&](auto each) {
        each.setList(prepend(kValue, each.getList()));
        each.getListValuesMutable().assign(join(size, each.getListValues()));
      })
      .Case([&](TransposeOp each) {
        each.setAxes(prepend(0, each.getAxes(), 1));
      })
      .Case<FoldOp, ScanOp, FoldSegOp, ScanSegOp, SortOp, FftOp>(
          [&](auto each) {
            if (each.getAxis())
              each.setAxis(*each.getAxis() + 1);
          })
      .Case([&](tensor::ConcatOp each) { each.setDim(each.getDim() + 1); })
      .Case([&](tensor::PadOp each) {
        each.setStaticLow(prepend(0, each.getStaticLow()));
        each.setStaticHigh(prepend(0, each.getStaticHigh()));
        each.getRegion().insertArgument(0U, e.getIndexType(), e.getLoc());
      })
      .Case<tensor::ExtractSliceOp, tensor::InsertSliceOp>([&](auto each) {
        each.setStaticOffsets(prepend(0, each.getStaticOffsets()));
        each.setStaticSizes(prepend(kValue, each.getStaticSizes()));
        each.setStaticStrides(prepend(1, each.getStaticStrides()));
        each.getSizesMutable().assign(join(size, each.getSizes()));
      })
      .Case([&](ContractOp each) {
        SmallVector<Attribute> lists;
        for (auto [number, array] :
             llvm::enumerate(cast<ContractOp>(op).getArrays()))
          lists.push_back(e.getDenseI64ArrayAttr(
              ArrayRef<int64_t>(prepend(0, each.getLoopsOf(number), 1))
                  .drop_front(!differs(array))));
        each.setLoopsAttr(e.getArrayAttr(lists));
      })
      .Case([&](StencilOp each) {
        each.walk(
            [](TapOp tap) { tap.setOffsets(prepend(0, tap.getOffsets())); });
        SmallVector<Attribute> boundaries(each.getBoundaries().getValue());
        for (Attribute &boundary : boundaries)
          if (auto modes = dyn_cast<ArrayAttr>(boundary);
              modes && modes.size() > 1) {
            SmallVector<Attribute> longer{modes[0]};
            llvm::append_range(longer, modes);
            boundary = e.getArrayAttr(longer);
          }
        each.setBoundariesAttr(e.getArrayAttr(boundaries));
      });
  return Values(copy->getResults());
}
