//===- Contraction.cpp - Folds over pairs of operands ---------------------===//

#include "AccDialect/Analysis/Contraction.h"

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
  bool findChain();

  Contraction &c;
  DelinearizeOp split;
  DenseMap<Value, Mask> masks;
  Mask rows = 0, columns = 0;
};

Contraction::Finder::Finder(Contraction &found)
    : c(found), split(found.kernel.getIndices().size() == 1
                          ? findSplit(found.kernel.getBody())
                          : nullptr) {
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
  c.productType = nullptr;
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
  return !c.inner || findChain();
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

static bool isHalf(Value value) {
  return value.getType().isF16() || value.getType().isBF16();
}

bool Contraction::Finder::findChain() {
  auto product =
      getYielded(c.inner.getReader())[0].getDefiningOp<arith::MulFOp>();
  if (!product || c.inner.getNumResults() != 1 || !product.getType().isF32() ||
      !isa_and_present<arith::AddFOp>(
          getFieldOperator(c.inner.getCombiner(), 0)) ||
      c.inner.getInit().empty() ||
      !matchPattern(c.inner.getInit()[0], m_Constant()) ||
      c.sides[kRows].operands.size() != 1 ||
      c.sides[kColumns].operands.size() != 1)
    return false;
  auto &[left, right] = c.innerFactors;
  left = narrow(product.getLhs());
  right = narrow(product.getRhs());
  if (masks.lookup(left) & kDepth)
    std::swap(left, right);
  if (masks.lookup(left) & (kDepth | columns) ||
      masks.lookup(right) & (rows | columns) || !isHalf(left) ||
      left.getType() != right.getType())
    return false;

  Value &weight = c.sides[kColumns].operands[0];
  Value score = c.sides[kRows].operands[0];
  if (!c.fold->hasAttr(kRescales))
    return c.productType && c.productType.isF32() && isHalf(score) &&
           score.getType() == weight.getType();
  ValueRange fields = getYielded(c.fold.getReader());
  bool hasTotal = fields.size() == 3 && matchPattern(fields[1], m_OneFloat());
  if (fields.size() != 2U + hasTotal || fields[0] != score ||
      !score.getType().isF32() || fields.back() != weight)
    return false;
  weight = narrow(weight);
  return isHalf(weight);
}

/// The columns had best lie side by side in the results.
std::optional<Contraction> Contraction::findColumns(Contraction c) {
  Finder finder(c);
  auto isAdjacent = [&](unsigned axis) {
    return llvm::any_of(c.kernel.getOps<WriteOp>(), [&](WriteOp write) {
      return c.getStride(write.getOffset(), c.all.indices[axis]).isUnit();
    });
  };
  for (bool wanted : {true, false})
    for (unsigned axis : llvm::reverse(llvm::seq(c.all.indices.size())))
      if (isAdjacent(axis) == wanted && finder.tryColumns(axis))
        return c;
  return std::nullopt;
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
  c.fold = cast<FoldStageOp>(stages.back());
  if (stages.size() == 1)
    return findColumns(c);
  c.inner = cast<FoldStageOp>(stages[0]);
  if (c.inner->getParentRegion() != &c.fold.getReader())
    return std::nullopt;
  if (std::optional<Contraction> chain = findColumns(c))
    return chain;

  c.outer = std::exchange(c.fold, std::exchange(c.inner, nullptr));
  Finder finder(c);
  bool isFound =
      (c.outer.getCommutative() || isCommutative(c.outer.getCombiner())) &&
      finder.tryColumns(finder.axes.indices.size() - 1);
  return isFound ? std::optional(c) : std::nullopt;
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

bool Contraction::isSum(unsigned field) const {
  return isa_and_present<arith::AddFOp, arith::AddIOp>(
      getFieldOperator(fold.getCombiner(), field));
}

bool Contraction::sumsInSingles() const {
  return llvm::all_of(
      llvm::enumerate(getYielded(fold.getReader())), [&](auto term) {
        Operation *op = term.value().getDefiningOp();
        return op && op->hasAttr(kWidened) && isSum(term.index()) &&
               term.value().getType().isF64() &&
               op->getOperand(0).getType().isF32() &&
               llvm::none_of(sides, [&](const Group &side) {
                 return llvm::is_contained(side.operands, term.value());
               });
      });
}

SmallVector<Type> Contraction::getStepTypes() const {
  if (productType)
    return {productType};
  SmallVector<Type> types(fold.getResultTypes());
  if (sumsInSingles())
    llvm::fill(types, Float32Type::get(fold.getContext()));
  return types;
}

Stride Contraction::getStride(Value value, Value index) const {
  return Strides(*index.getParentBlock(), index)[value];
}

std::pair<Value, Value> Contraction::getInnermost(FoldStageOp fold) {
  if (DelinearizeOp split = findSplit(fold.getReader()))
    return {split.getIndices().back(), split.getExtents().back()};
  return {fold.getReader().getArgument(0), fold.getLength()};
}

bool Contraction::runsAlong(ValueRange operands, Value along,
                            Value across) const {
  int64_t saved = 0;
  SetVector<Value> needed(llvm::from_range, operands);
  for (size_t next = 0; next < needed.size(); ++next) {
    Operation *op = needed[next].getDefiningOp();
    if (!op || !kernel->isProperAncestor(op))
      continue;
    needed.insert_range(getInputs(op));
    op->walk([&](ReadOp read) {
      Stride down = getStride(read.getOffset(), along);
      Stride side = getStride(read.getOffset(), across);
      if (!down.isZero() && !side.isZero())
        saved += side.estimateTraffic() - down.estimateTraffic();
    });
  }
  return saved >= 0;
}
