//===- Translator.cpp - From versions of arrays to memory -----------------===//
//
// An array of rank 0 becomes a scalar. Any other that the loop carries becomes
// a handle, which stands for the latest version of that array. If an earlier
// version is still needed, the translation fails.
//
// An array that a kernel fills gets a handle too, on scratch memory. Where it
// replaces a carried array, it is copied there.
//
//===----------------------------------------------------------------------===//

#include "ScalarLoops.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::accel;

/// Whether a value is an array that cannot become a scalar.
static bool hasAxes(Value value) {
  return !isElementType(value.getType()) && getArrayType(value).getRank() > 0;
}

namespace {
class Translator {
public:
  /// The handles of the arrays with axes among some values.
  using Flow = Values;

  explicit Translator(ArrayEmitter &e) : e(e) {}

  void addHandle(Value out, Value array) { extents[out] = e.getExtents(array); }
  void addScratch(Value out, OpOperand *destination) {
    addHandle(out, destination->get());
    scratch[destination] = out;
  }
  /// Gives the op's results that are not handles, and leaves the others'
  /// handles in `flow`.
  Values translateControl(Operation *op, Flow &flow);

  bool hasFailed = false;
  /// The extents that must be equal for the copies.
  SmallVector<std::tuple<Value, Value>> assumed;

private:
  Values getScalars(ValueRange values);
  Value getHandle(Value array);
  Flow getFlow(ValueRange values);
  void bind(ValueRange values, ValueRange scalars, const Flow &flow);

  Flow translateRegion(Region &from, Region &to, const Flow &flow);
  /// Copies arrays at the end of a region, so that it passes on `wanted`.
  void redirect(Region &region, const Flow &passed, const Flow &wanted);
  void translateRow(KernelOp kernel);
  void translateKernel(KernelOp kernel);
  void translateChecks(scf::IfOp branch);
  void translateStore(Operation *op);
  void copy(Operation *op);
  void translate(Operation *op);

  ArrayEmitter &e;
  /// Also maps an array to its element or its handle.
  IRMapping scope;
  DenseMap<Value, Values> extents;
  /// For each handle, the version that it has now.
  DenseMap<Value, Value> versions;
  llvm::MapVector<OpOperand *, Value> scratch;
};
} // namespace

Values Translator::getScalars(ValueRange values) {
  Values scalars;
  for (Value value : values) {
    Value own = scope.lookupOrDefault(value);
    if (!hasAxes(value))
      scalars.push_back(
          isElementType(own.getType()) ? own : e.read(own, e.index(0))[0]);
  }
  return scalars;
}

Value Translator::getHandle(Value array) {
  Value handle = scope.lookupOrNull(array);
  hasFailed |= !handle || versions.lookup(handle) != array;
  return handle;
}

Translator::Flow Translator::getFlow(ValueRange values) {
  return llvm::map_to_vector(llvm::make_filter_range(values, hasAxes),
                             [&](Value array) { return getHandle(array); });
}

void Translator::bind(ValueRange values, ValueRange scalars, const Flow &flow) {
  auto nextScalar = scalars.begin();
  const Value *nextHandle = flow.begin();
  for (Value value : hasFailed ? ValueRange() : values) {
    Value own = hasAxes(value) ? *nextHandle++ : *nextScalar++;
    scope.map(value, own);
    if (hasAxes(value))
      versions[own] = value;
  }
}

static SmallVector<Type> getScalarTypes(ValueRange values) {
  return getElementTypes(
      ValueRange(llvm::filter_to_vector(values, std::not_fn(hasAxes)))
          .getTypes());
}

/// A region must pass on each array that it updates.
Translator::Flow Translator::translateRegion(Region &from, Region &to,
                                             const Flow &flow) {
  if (from.empty() || hasFailed)
    return {};
  OpBuilder::InsertionGuard restore(e);
  SmallVector<Type> types = getScalarTypes(from.getArguments());
  Block *block = e.createBlock(&to, {}, types,
                               SmallVector<Location>(types.size(), e.getLoc()));
  DenseMap<Value, Value> before = versions;
  bind(from.getArguments(), block->getArguments(), flow);
  for (Operation &op : from.front().without_terminator())
    if (!hasFailed)
      translate(&op);
  if (hasFailed)
    return {};

  Operation *end = from.front().getTerminator();
  e.OpBuilder::create(end->getLoc(), end->getName().getIdentifier(),
                      getScalars(end->getOperands()));
  Flow passed = getFlow(end->getOperands());
  for (auto [handle, version] : versions)
    hasFailed |= before.lookup_or(handle, version) != version &&
                 !llvm::is_contained(passed, handle) &&
                 !llvm::is_contained(flow, handle);
  versions = before;
  return passed;
}

void Translator::redirect(Region &region, const Flow &passed,
                          const Flow &wanted) {
  OpBuilder::InsertionGuard restore(e);
  for (auto [from, to] : llvm::zip(passed, wanted)) {
    if (from == to || hasFailed)
      continue;
    hasFailed |=
        llvm::is_contained(wanted, from) || llvm::count(wanted, to) > 1;
    llvm::append_range(assumed, llvm::zip(extents[from], extents[to]));
    e.setInsertionPoint(region.front().getTerminator());
    e.loop(e.index(0), e.product(extents[from]), 1, [&](Int offset) {
      Type element = cast<OutType>(from.getType()).getElementType();
      UpdateOp::create(e, ReloadOp::create(e, element, from, offset).getValue(),
                       to, offset, e.boolean(true), /*unique=*/true);
    });
  }
}

Values Translator::translateControl(Operation *op, Flow &flow) {
  OperationState state(
      op->getLoc(), op->getName(), getScalars(op->getOperands()),
      getScalarTypes(op->getResults()), op->getAttrDictionary().getValue());
  for (size_t count = op->getNumRegions(); count > 0; --count)
    state.addRegion();
  Operation *made = e.OpBuilder::create(state);
  auto enter = [&](unsigned number, const Flow &given) {
    return translateRegion(op->getRegion(number), made->getRegion(number),
                           given);
  };
  Flow entering = std::exchange(flow, enter(0, flow));
  if (isa<scf::ForOp>(op)) {
    redirect(made->getRegion(0), flow, entering);
    flow = entering;
  } else if (isa<scf::WhileOp>(op)) {
    redirect(made->getRegion(1), enter(1, flow), entering);
    for (Value handle : entering)
      versions[handle] = nullptr;
  } else {
    // An array that one side leaves as it is takes the other side's.
    std::array<Flow, 2> sides{flow, enter(1, {})};
    for (auto [handle, other] : llvm::zip(flow, sides[1]))
      handle = versions.contains(other) ? other : handle;
    for (auto [region, side] : llvm::zip(made->getRegions(), sides))
      redirect(region, side, flow);
  }
  return made->getResults();
}

/// Copies scalar code.
void Translator::copy(Operation *op) {
  op->walk([&](Operation *each) {
    for (Value operand : each->getOperands())
      if (isArrayType(operand.getType()) && scope.contains(operand)) {
        hasFailed |= !isa<ReadOp, tensor::DimOp>(each);
        if (hasAxes(operand) && isa<ReadOp>(each))
          getHandle(operand);
      }
  });
  if (hasFailed)
    return;
  e.clone(*op, scope);
  op->walk([&](Operation *original) {
    if (!isa<ReadOp, tensor::DimOp>(original))
      return;
    Value result = original->getResult(0);
    Operation *read = scope.lookup(result).getDefiningOp();
    Value value = read->getOperand(0);
    ArrayEmitter at(read);
    if (auto dim = dyn_cast<tensor::DimOp>(original))
      value = (extents.contains(value)
                   ? extents[value]
                   : at.getExtents(value))[dim.getConstantIndex().value_or(0)];
    else if (isa<OutType>(value.getType()))
      value =
          ReloadOp::create(at, result.getType(), value, read->getOperand(1));
    else if (isArrayType(value.getType()))
      return;
    read->getResult(0).replaceAllUsesWith(value);
    scope.map(result, value);
    read->erase();
  });
}

/// A write or an update. Its `outs` stand for scalars, or else for handles.
void Translator::translateStore(Operation *op) {
  auto update = dyn_cast<UpdateOp>(op);
  size_t count = update ? update.getOuts().size() : 1;
  Values values = getScalars(op->getOperands().take_front(count));
  ValueRange outs = op->getOperands().slice(count, count);
  Values places =
      llvm::map_to_vector(outs, [&](Value out) { return scope.lookup(out); });
  Value offset = scope.lookupOrDefault(op->getOperand(2 * count));
  Value condition =
      update ? scope.lookupOrDefault(update.getCondition()) : e.boolean(true);
  auto combine = [&](ValueRange old) {
    hasFailed |= update && holds<ReadOp>(update);
    return update && !update.getCombiner().empty() && !hasFailed
               ? e.apply(update.getCombiner(), join(values, old), scope)
               : values;
  };
  if (isElementType(places[0].getType()))
    return scope.map(
        outs, e.choose(condition, [&] { return combine(places); }, places));
  e.when(condition, [&] {
    Values old;
    for (auto [value, place] : llvm::zip(values, places))
      old.push_back(ReloadOp::create(e, value.getType(), place, offset));
    for (auto [value, place] : llvm::zip(combine(old), places))
      UpdateOp::create(e, value, place, offset, e.boolean(true),
                       /*unique=*/true);
  });
}

/// The stores come last, as the kernel reads the versions from before it.
void Translator::translateRow(KernelOp kernel) {
  auto isStore = llvm::IsaPred<WriteOp, UpdateOp>;
  auto ops =
      llvm::make_pointer_range(kernel.getBody().front().without_terminator());
  for (Operation *op : llvm::make_filter_range(ops, std::not_fn(isStore))) {
    hasFailed |=
        holds<UpdateOp>(op) ||
        holds<AccessOpInterface>(op, [&](AccessOpInterface access) {
          return !isa<ReadOp>(access) &&
                 isElementType(scope.lookup(access.getArray()).getType());
        });
    copy(op);
  }
  for (Operation *store : llvm::make_filter_range(ops, isStore))
    if (!hasFailed)
      translateStore(store);
}

void Translator::translateKernel(KernelOp kernel) {
  Flow flow;
  bool isOneRow = llvm::all_of(kernel.getExtents(),
                               [](Value each) { return isOneInteger(each); });
  for (auto [use, out] :
       llvm::zip(kernel.getDestinationsMutable(), kernel.getOuts())) {
    Value array = use.get();
    if (!hasAxes(array)) {
      hasFailed |= !isOneRow;
      scope.map(Value(out), getScalars(array)[0]);
      continue;
    }
    Value handle = scratch.contains(&use) ? scratch[&use] : getHandle(array);
    // Later rows would read what earlier ones have written.
    hasFailed |= llvm::is_contained(flow, handle) ||
                 ((!isOneRow || holds<WriteOp>(kernel)) &&
                  holds<ReadOp>(kernel, [&](ReadOp read) {
                    return read.getArray() == array;
                  }));
    if (hasFailed)
      return;
    flow.push_back(handle);
    scope.map(Value(out), handle);
  }

  OpBuilder::InsertPoint after = e.saveInsertionPoint();
  for (auto [index, extent] :
       llvm::zip(kernel.getIndices(), kernel.getExtents())) {
    scope.map(Value(index), Value(e.index(0)));
    if (isOneInteger(extent))
      continue;
    auto loop = scf::ForOp::create(e, e.index(0), scope.lookupOrDefault(extent),
                                   e.index(1));
    scope.map(Value(index), loop.getInductionVar());
    e.setInsertionPoint(loop.getBody()->getTerminator());
  }
  if (!hasFailed)
    translateRow(kernel);
  e.restoreInsertionPoint(after);
  Values scalars;
  for (auto [result, out] : llvm::zip(kernel.getResults(), kernel.getOuts()))
    if (!hasAxes(result))
      scalars.push_back(scope.lookup(out));
  bind(kernel.getResults(), scalars, flow);
}

static bool onlyChecks(scf::IfOp branch) {
  return branch.getNumResults() == 0 && branch.getElseRegion().empty() &&
         llvm::all_of(branch.thenBlock()->without_terminator(),
                      [](Operation &op) {
                        return isa<AssertOp>(op) ||
                               (isSafeToSpeculate(&op) &&
                                !holds<ReadOp, KernelOp, AllocOp>(&op));
                      });
}

/// An assertion is to guard what follows it, so it must leave such a branch.
void Translator::translateChecks(scf::IfOp branch) {
  Int skips = ~e(scope.lookupOrDefault(branch.getCondition()));
  for (Operation &op : branch.thenBlock()->without_terminator()) {
    auto check = dyn_cast<AssertOp>(op);
    if (!check) {
      copy(&op);
      continue;
    }
    Value holds = skips | scope.lookupOrDefault(check.getCondition());
    cast<AssertOp>(e.clone(op, scope)).getConditionMutable().assign(holds);
  }
}

void Translator::translate(Operation *op) {
  e.setLoc(op->getLoc());
  if (auto kernel = dyn_cast<KernelOp>(op))
    return translateKernel(kernel);
  if (auto branch = dyn_cast<scf::IfOp>(op); branch && onlyChecks(branch))
    return translateChecks(branch);
  if (isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op)) {
    Flow flow = getFlow(op->getOperands());
    Values scalars = translateControl(op, flow);
    return bind(op->getResults(), scalars, flow);
  }
  if (auto alloc = dyn_cast<AllocOp>(op)) {
    if (!hasAxes(alloc))
      scope.map(Value(alloc), e.zero(alloc.getType().getElementType()));
    hasFailed |= hasAxes(alloc) &&
                 !llvm::all_of(op->getUsers(), llvm::IsaPred<KernelOp>);
    return;
  }
  if (auto choice = dyn_cast<arith::SelectOp>(op); choice && !hasAxes(choice)) {
    Values own = getScalars(op->getOperands());
    return scope.map(Value(choice), e.select(own[0], own[1], own[2])[0]);
  }
  hasFailed |= !llvm::all_of(op->getResultTypes(), isElementType);
  copy(op);
}

/// The destinations with axes that a turn fills, unless their extents may vary.
static FailureOr<SmallVector<OpOperand *>> findFilled(Operation *loop) {
  SmallVector<OpOperand *> filled;
  bool mayVary = holds<KernelOp>(loop, [&](KernelOp kernel) {
    for (OpOperand &use : kernel.getDestinationsMutable())
      if (auto alloc = use.get().getDefiningOp<AllocOp>();
          alloc && hasAxes(alloc)) {
        filled.push_back(&use);
        if (llvm::any_of(alloc.getExtents(), [&](Value extent) {
              return loop->isAncestor(extent.getParentRegion()->getParentOp());
            }))
          return true;
      }
    return false;
  });
  if (mayVary)
    return failure();
  return filled;
}

std::optional<Translation> accel::translateLoop(ArrayEmitter &e,
                                                Operation *loop) {
  FailureOr<SmallVector<OpOperand *>> filled = findFilled(loop);
  if (failed(filled))
    return std::nullopt;
  Values arrays =
      llvm::filter_to_vector(ValueRange(loop->getOperands()), hasAxes);
  size_t count = arrays.size();
  Values scalars = llvm::filter_to_vector(ValueRange(loop->getResults()),
                                          std::not_fn(hasAxes));
  for (Value scalar : scalars)
    if (!scalar.use_empty())
      arrays.append(
          e.allocate(RankedTensorType::get({}, getElementTypeOrSelf(scalar)),
                     {}, "a loop gives it"));

  for (OpOperand *use : *filled)
    arrays.append(e.allocate(
        RankedTensorType::get(ShapedType::kDynamic,
                              getElementTypeOrSelf(use->get())),
        e.product(*findExtents(use->get())), "a turn of a loop fills it"));

  Translator translator(e);
  Translator::Flow flow;
  KernelOp kernel = e.kernel({}, arrays, [&](ValueRange, ValueRange outs) {
    flow = outs.take_front(count);
    for (auto [out, array] : llvm::zip(flow, arrays))
      translator.addHandle(out, array);
    for (auto [out, use] : llvm::zip(outs.take_back(filled->size()), *filled))
      translator.addScratch(out, use);
    auto out = outs.drop_front(count).begin();
    for (auto [old, value] :
         llvm::zip(scalars, translator.translateControl(loop, flow)))
      if (!old.use_empty())
        e.write(value, *out++, e.index(0));
  });
  Values scratch(kernel.getOuts().take_back(filled->size()));
  if (translator.hasFailed || llvm::any_of(flow, [&](Value handle) {
        return llvm::is_contained(scratch, handle);
      }))
    return std::nullopt;
  for (Operation &op : kernel.getOps())
    if (op.getNumRegions() > 0)
      replaceStages(&op);
  Int fits = e.boolean(true);
  for (auto [extent, other] : translator.assumed)
    fits = fits & e(extent).eq(other);

  Values results;
  const Value *handle = flow.begin();
  for (Value old : loop->getResults()) {
    Value own;
    if (hasAxes(old))
      own = kernel.getResult(cast<BlockArgument>(*handle++).getArgNumber());
    else if (!old.use_empty())
      own = kernel.getResult(count++);
    else if (isElementType(old.getType()))
      own = e.zero(old.getType());
    else
      own = e.allocate(old.getType(), {}, "nothing reads it")[0];
    results.push_back(
        own.getType() == old.getType() ? own : e.read(own, e.index(0))[0]);
  }
  return Translation{kernel, results, fits, scratch};
}
