//===- Contraction.cpp - Folds over pairs of operands ---------------------===//

#include "Contraction.h"

#include "AccDialect/Analysis/Access.h"
#include "AccDialect/Analysis/Operator.h"
#include "AccDialect/Analysis/Sharing.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::accel;

/// What a value depends on: a bit for each axis, and these.
using Mask = uint64_t;
constexpr Mask kDepth = Mask{1} << 63, kMemory = Mask{1} << 62;
constexpr Mask kAxes = kMemory - 1;

class Contraction::Finder {
public:
  explicit Finder(Contraction &found);
  bool tryColumns(unsigned axis);

  /// The kernel's axes, and then the outer fold's.
  Group axes;

private:
  void visit(Block &block);
  Mask getMask(Operation *op) const;
  bool isPairwise(Mask mask) const { return (mask & rows) && (mask & columns); }
  bool cut();
  void findFactors();

  Contraction &c;
  DelinearizeOp split;
  DenseMap<Value, Mask> masks;
  Mask rows = 0, columns = 0;
};

Contraction::Finder::Finder(Contraction &found)
    : c(found), split(findSplit(found.kernel.getBody())) {
  c.all.indices =
      split ? Values(split.getIndices()) : Values(c.kernel.getIndices());
  c.all.extents = split ? split.getExtents() : c.kernel.getExtents();
  axes = c.all;
  masks[c.kernel.getIndices()[0]] = (Mask{1} << axes.indices.size()) - 1;
  if (c.outer) {
    axes.indices.push_back(c.outer.getReader().getArgument(0));
    axes.extents.push_back(c.outer.getLength());
  }
  for (auto [axis, index] : llvm::enumerate(axes.indices))
    masks[index] = Mask{1} << axis;
  masks[c.fold.getReader().getArgument(0)] = kDepth;
  visit(c.kernel.getBody().front());
}

Mask Contraction::Finder::getMask(Operation *op) const {
  Mask mask = holds<ReadOp>(op) ? kMemory : 0;
  for (Value input : getInputs(op))
    mask |= masks.lookup(input);
  return mask;
}

void Contraction::Finder::visit(Block &block) {
  for (Operation &op : block) {
    if (isStage(&op))
      visit(getReader(&op).front());
    if (&op != split)
      for (Value result : op.getResults())
        masks[result] = getMask(&op);
  }
}

bool Contraction::Finder::tryColumns(unsigned axis) {
  Mask left = 0;
  Mask right = 0;
  for (Operation &op : c.fold.getReader().getOps())
    if (Mask mask = getMask(&op); holds<ReadOp>(&op) && (mask & kDepth))
      (mask >> axis & 1 ? right : left) |= mask & kAxes;
  rows = left & ~right;
  columns = c.outer ? right & (Mask{1} << axis) : right & ~left;
  if (!rows || !columns)
    return false;

  c.sides = {};
  c.batch = {};
  auto order = llvm::to_vector(llvm::seq<unsigned>(axes.indices.size()));
  std::rotate(&order[axis], &order[axis] + 1, order.end());
  for (unsigned each : order) {
    Group &group = rows >> each & 1      ? c.sides[kRows]
                   : columns >> each & 1 ? c.sides[kColumns]
                                         : c.batch;
    group.indices.push_back(axes.indices[each]);
    group.extents.push_back(axes.extents[each]);
  }
  if (!cut())
    return false;
  findFactors();
  return true;
}

/// Goes back from what the fold takes to the values that depend on one side.
/// What lies between runs for every pair, even for some that do not exist.
bool Contraction::Finder::cut() {
  Region &combiner = c.fold.getCombiner();
  SetVector<Value> needed(llvm::from_range, c.fold.getInit());
  getUsedValuesDefinedAbove(combiner, needed);
  if (c.outer)
    getUsedValuesDefinedAbove(c.outer.getCombiner(), needed);
  if (!isSafeToSpeculate(combiner) || llvm::any_of(needed, [&](Value value) {
        return masks.lookup(value) & (rows | columns);
      }))
    return false;

  c.uniforms.clear();
  c.work = estimateWork(combiner);
  c.pairwise = llvm::to_vector(llvm::make_pointer_range(combiner.front()));
  needed.insert_range(getYielded(c.fold.getReader()));
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    Mask mask = masks.lookup(value);
    Operation *op = value.getDefiningOp();
    if (isPairwise(mask)) {
      if (!op || op == split || !isSafeToSpeculate(op))
        return false;
      c.work += estimateWork(op);
      c.pairwise.push_back(op);
      needed.insert_range(getInputs(op));
    } else if (mask & columns) {
      c.sides[kColumns].operands.push_back(value);
    } else if (mask & (rows | kDepth)) {
      c.sides[kRows].operands.push_back(value);
    } else {
      c.uniforms.push_back(value);
    }
  }
  return !c.sides[kRows].operands.empty() &&
         !c.sides[kColumns].operands.empty();
}

static Value narrow(Value value) {
  while (auto extension = value.getDefiningOp<arith::ExtFOp>())
    value = extension.getIn();
  return value;
}

void Contraction::Finder::findFactors() {
  Value term = getYielded(c.fold.getReader())[0];
  if (Operation *op = term.getDefiningOp(); op && op->hasAttr(kWidened))
    term = op->getOperand(0);
  auto product = term.getDefiningOp<arith::MulFOp>();
  Values operands = join(c.sides[kRows].operands, c.sides[kColumns].operands);
  if (c.fold.getNumResults() != 1 || !product ||
      !isa_and_present<arith::AddFOp>(
          getFieldOperator(c.fold.getCombiner(), 0)) ||
      !std::ranges::is_permutation(operands, Values(product.getOperands())))
    return;
  c.productType = term.getType().isF64() ? cast<FloatType>(term.getType())
                                         : Float32Type::get(term.getContext());
  for (Group &side : c.sides)
    side.operands[0] = narrow(side.operands[0]);
}

std::optional<Contraction> Contraction::find(KernelOp kernel) {
  SmallVector<Operation *> stages;
  kernel.walk([&](StageOpInterface stage) { stages.push_back(stage); });
  if (stages.empty() || stages.size() > 2 || holds<RowOpInterface>(kernel) ||
      !llvm::all_of(stages, llvm::IsaPred<FoldStageOp>) ||
      !isSharedStage(stages.back()) || writesArrays(stages.back()) ||
      !isFromHost(getStageLength(stages[0]), kernel))
    return std::nullopt;
  Contraction c;
  c.kernel = kernel;
  c.fold = cast<FoldStageOp>(stages[0]);
  if (stages.size() == 2) {
    c.outer = cast<FoldStageOp>(stages[1]);
    Region &combiner = c.outer.getCombiner();
    if (c.fold->getParentRegion() != &c.outer.getReader() ||
        !(c.outer.getCommutative() || isCommutative(combiner)))
      return std::nullopt;
  }

  Finder finder(c);
  unsigned count = finder.axes.indices.size();
  if (c.outer)
    return finder.tryColumns(count - 1) ? std::optional(c) : std::nullopt;
  // The columns had best lie side by side in the results.
  auto isAdjacent = [&](unsigned axis) {
    return llvm::any_of(kernel.getOps<WriteOp>(), [&](WriteOp write) {
      return c.getStride(write.getOffset(), c.all.indices[axis]).isUnit();
    });
  };
  for (bool wanted : {true, false})
    for (unsigned axis : llvm::reverse(llvm::seq(count)))
      if (isAdjacent(axis) == wanted && finder.tryColumns(axis))
        return c;
  return std::nullopt;
}

Int Contraction::count(Emitter &e, const Group &group,
                       const IRMapping &scope) const {
  return e.product(llvm::map_to_vector(
      group.extents, [&](Value each) { return scope.lookupOrDefault(each); }));
}

SmallVector<Type> Contraction::getStagedTypes(Side side) const {
  if (productType)
    return {productType};
  return SmallVector<Type>(ValueRange(sides[side].operands).getTypes());
}

Stride Contraction::getStride(Value value, Value index) const {
  return Strides(*index.getParentBlock(), index)[value];
}

std::pair<Value, Value> Contraction::getInnermost() const {
  if (DelinearizeOp split = findSplit(fold.getReader()))
    return {split.getIndices().back(), split.getExtents().back()};
  return {fold.getReader().getArgument(0), fold.getLength()};
}

bool Contraction::runsAlongDepth(Side side) const {
  int64_t saved = 0;
  fold.getReader().walk([&](ReadOp read) {
    Stride across = getStride(read.getOffset(), sides[side].indices.back());
    Stride along = getStride(read.getOffset(), getInnermost().first);
    if (!across.isZero() && !along.isZero())
      saved += across.estimateTraffic() - along.estimateTraffic();
  });
  return saved >= 0;
}
