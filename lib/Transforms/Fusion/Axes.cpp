//===- Axes.cpp - Choosing the axes of a kernel ---------------------------===//
//
// A kernel starts with the axes of the array that it writes. Those need not be
// the ones that its folds share, nor be in the order in which its operands lie.
//
//===----------------------------------------------------------------------===//

#include "Axes.h"

#include "AccDialect/Analysis/AccessPattern.h"
#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// Splits
//===----------------------------------------------------------------------===//

/// The fewest axes from the end of each list that have the same product. The
/// first of each is left, as it takes whatever remains of an offset.
static std::optional<std::pair<size_t, size_t>> findGroup(ValueRange made,
                                                          ValueRange split) {
  // An axis of extent 1 would otherwise be a group by itself, and lose its
  // index.
  if (made.size() > 1 && split.size() > 1 &&
      haveSameExtents(made.back(), split.back()))
    return std::pair(1, 1);
  for (size_t total : llvm::seq<size_t>(1, made.size() + split.size()))
    for (size_t own : llvm::seq(total + 1))
      if (own < made.size() && total - own < split.size() &&
          haveSameProduct(made.take_back(own), split.take_back(total - own)))
        return std::pair(own, total - own);
  return std::nullopt;
}

Values accel::splitOffset(ArrayEmitter &e, Value offset, ValueRange extents) {
  auto op = offset.getDefiningOp<LinearizeOp>();
  if (!op)
    return e.delinearize(offset, extents);
  ValueRange indices = op.getIndices();
  ValueRange made = op.getExtents();
  Values results;
  while (!extents.empty()) {
    auto [own, other] = findGroup(made, extents)
                            .value_or(std::pair(made.size(), extents.size()));
    Value part = e.linearize(indices.take_back(own), made.take_back(own));
    results = join(e.delinearize(part, extents.take_back(other)), results);
    indices = indices.drop_back(own);
    made = made.drop_back(own);
    extents = extents.drop_back(other);
  }
  return results;
}

void accel::joinSplits(Operation *root) {
  root->walk([](DelinearizeOp inner) {
    auto outer = inner.getOffset().getDefiningOp<DelinearizeOp>();
    KernelOp kernel = getKernel(inner);
    if (!outer || !kernel)
      return;
    unsigned axis = cast<OpResult>(inner.getOffset()).getResultNumber();
    ValueRange extents = outer.getExtents();
    ValueRange parts = inner.getExtents();
    if (!haveSameProduct(parts, extents[axis]) ||
        !llvm::all_of(parts,
                      [&](Value part) { return isFromHost(part, kernel); }))
      return;

    ArrayEmitter e(outer);
    Values indices =
        e.delinearize(outer.getOffset(), join(extents.take_front(axis), parts,
                                              extents.drop_front(axis + 1)));
    ArrayRef<Value> all = indices;
    ArrayRef<Value> own = all.slice(axis, parts.size());
    outer->replaceAllUsesWith(join(all.take_front(axis),
                                   e.linearize(own, parts),
                                   all.drop_front(axis + own.size())));
    inner->replaceAllUsesWith(own);
    inner.erase();
    outer.erase();
  });
}

/// Gives a kernel new indices, from which `findOld` tells the old ones.
static void replaceAxes(KernelOp kernel, const Values &extents,
                        function_ref<Values(ValueRange)> findOld) {
  Block &body = kernel.getBody().front();
  size_t count = kernel.getExtents().size();
  Values indices;
  for (Value extent : extents)
    indices.push_back(body.insertArgument(count + indices.size(),
                                          extent.getType(), kernel.getLoc()));
  for (auto [old, index] : llvm::zip(body.getArguments(), findOld(indices)))
    old.replaceAllUsesWith(index);
  body.eraseArguments(0, count);
  kernel.getExtentsMutable().assign(extents);
}

void accel::reshapeKernel(KernelOp kernel, ValueRange extents) {
  SmallVector<LinearizeOp> own;
  kernel.walk([&](LinearizeOp op) {
    if (isOwnOffset(op, kernel))
      own.push_back(op);
  });
  ArrayEmitter e(&kernel.getBody().front().front());
  replaceAxes(kernel, extents, [&](ValueRange indices) {
    Value offset = e.linearize(indices, extents);
    for (LinearizeOp op : own)
      op.replaceAllUsesWith(offset);
    return splitOffset(e, offset, kernel.getExtents());
  });
}

void accel::dropFirstAxis(KernelOp kernel) {
  Value index = kernel.getIndices()[0];
  for (Operation *user : llvm::to_vector(index.getUsers()))
    if (isa<arith::AddIOp>(user))
      user->getResult(0).replaceAllUsesWith(
          user->getOperand(user->getOperand(0) == index));
  Value zero = Emitter(kernel).index(0);
  replaceAxes(kernel, kernel.getExtents().drop_front(),
              [&](ValueRange indices) { return join(zero, indices); });
}

//===----------------------------------------------------------------------===//
// Order
//===----------------------------------------------------------------------===//

/// If the accesses in `stages` would move less memory with another index last:
/// the indices in the order in which one of those accesses has them.
static std::optional<SmallVector<int64_t>>
findOrder(Block &function, ValueRange indices, ValueRange extents,
          ArrayRef<Operation *> stages) {
  SmallVector<AccessOpInterface> accesses;
  for (Operation *stage : stages)
    stage->walk([&](AccessOpInterface op) { accesses.push_back(op); });

  SmallVector<SmallVector<Stride>> strides(indices.size());
  SmallVector<int64_t> traffic(indices.size());
  std::optional<size_t> best, last;
  for (auto [axis, index] : llvm::enumerate(indices)) {
    Strides along(function, index);
    for (AccessOpInterface access : accesses) {
      const Stride &stride =
          strides[axis].emplace_back(along[access.getOffset()]);
      traffic[axis] += weighTraffic(access, stride);
    }
    if (isOneInteger(extents[axis]))
      continue;
    last = axis;
    best = best && traffic[*best] < traffic[axis] ? best : axis;
  }
  if (best == last)
    return std::nullopt;
  size_t model = llvm::find_if(strides[*best], std::mem_fn(&Stride::isUnit)) -
                 strides[*best].begin();
  if (model == accesses.size())
    return std::nullopt;

  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(indices)));
  std::ranges::sort(order, std::greater(), [&](size_t axis) {
    const Stride &stride = strides[axis][model];
    return std::tuple(axis != best, stride.constant == 0, stride.factors.size(),
                      std::abs(stride.constant), indices.size() - axis);
  });
  return order;
}

static void orderPositions(FoldStageOp fold) {
  DelinearizeOp split = findSplit(fold.getReader());
  if (!split || !haveSameProduct(split.getExtents(), fold.getLength()) ||
      !(fold.getCommutative() || isCommutative(fold.getCombiner())))
    return;
  Block &reader = fold.getReader().front();
  Values extents = split.getExtents();
  std::optional<SmallVector<int64_t>> order =
      findOrder(reader, split.getIndices(), extents, fold.getOperation());
  if (!order)
    return;

  ArrayEmitter e(&reader.front());
  Value position = reader.getArgument(0);
  Values ordered = e.delinearize(position, applyPermutation(extents, *order));
  Values indices = applyPermutation(ordered, invertPermutationVector(*order));
  position.replaceAllUsesExcept(e.linearize(indices, extents),
                                ordered[0].getDefiningOp());
  split->replaceAllUsesWith(indices);
  split.erase();
}

void accel::orderAxes(KernelOp kernel) {
  SmallVector<Operation *> stages = getStages(kernel);
  if (stages.empty())
    return;
  joinSplits(kernel);
  llvm::for_each(kernel.getOps<FoldStageOp>(), orderPositions);

  Values extents = kernel.getExtents();
  if (std::optional<SmallVector<int64_t>> order = findOrder(
          kernel.getBody().front(), kernel.getIndices(), extents, stages))
    replaceAxes(kernel, applyPermutation(extents, *order), [&](ValueRange to) {
      return applyPermutation(Values(to), invertPermutationVector(*order));
    });
}
