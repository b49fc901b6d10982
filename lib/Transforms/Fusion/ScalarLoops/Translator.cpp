//===- Translator.cpp - From versions of arrays to memory -----------------===//
//
// An array of rank 0 becomes a scalar. Any other that the loop carries becomes
// a handle, which stands for the latest version of that array. If an earlier
// version is still needed, the translation fails.
//
//===----------------------------------------------------------------------===//

#include "ScalarLoops.h"

#include "AccDialect/Analysis/Operator.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"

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
  /// Gives the op's results that are not handles, and leaves the others'
  /// handles in `flow`.
  Values translateControl(Operation *op, Flow &flow);

  bool hasFailed = false;

private:
  Values getScalars(ValueRange values);
  Value getHandle(Value array);
  Flow getFlow(ValueRange values);
  void bind(ValueRange values, ValueRange scalars, const Flow &flow);

  Flow translateRegion(Region &from, Region &to, const Flow &flow);
  void translateKernel(KernelOp kernel);
  void translateStore(Operation *op);
  void copy(Operation *op);
  void translate(Operation *op);

  ArrayEmitter &e;
  /// Also maps an array to its element or its handle.
  IRMapping scope;
  DenseMap<Value, Values> extents;
  /// For each handle, the version that it has now.
  DenseMap<Value, Value> versions;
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
    hasFailed |=
        !llvm::is_contained(passed, handle) && before.lookup(handle) != version;
  versions = before;
  return passed;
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
  if (isa<scf::IfOp>(op))
    hasFailed |= enter(1, {}) != flow;
  else
    hasFailed |= (isa<scf::WhileOp>(op) ? enter(1, flow) : flow) != entering;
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
void Translator::translateKernel(KernelOp kernel) {
  for (Value index : kernel.getIndices())
    scope.map(index, e.index(0));
  Flow flow = getFlow(kernel.getDestinations());
  hasFailed |= DenseSet<Value>(flow.begin(), flow.end()).size() != flow.size();
  if (hasFailed)
    return;
  for (auto [array, out] :
       llvm::zip(kernel.getDestinations(), kernel.getOuts()))
    scope.map(out, hasAxes(array) ? getHandle(array) : getScalars(array)[0]);

  SmallVector<Operation *> stores;
  for (Operation &op : kernel.getBody().front().without_terminator()) {
    if (isa<WriteOp, UpdateOp>(op)) {
      stores.push_back(&op);
      continue;
    }
    hasFailed |= writesArrays(&op) || holds<ReloadOp>(&op);
    copy(&op);
  }
  if (hasFailed)
    return;
  for (Operation *store : stores)
    translateStore(store);
  Values scalars;
  for (auto [result, out] : llvm::zip(kernel.getResults(), kernel.getOuts()))
    if (!hasAxes(result))
      scalars.push_back(scope.lookup(out));
  bind(kernel.getResults(), scalars, flow);
}

void Translator::translate(Operation *op) {
  e.setLoc(op->getLoc());
  if (auto kernel = dyn_cast<KernelOp>(op))
    return translateKernel(kernel);
  if (isa<scf::ForOp, scf::WhileOp, scf::IfOp>(op)) {
    Flow flow = getFlow(op->getOperands());
    Values scalars = translateControl(op, flow);
    return bind(op->getResults(), scalars, flow);
  }
  if (auto alloc = dyn_cast<AllocOp>(op); alloc && !hasAxes(alloc))
    return scope.map(Value(alloc), e.zero(alloc.getType().getElementType()));
  hasFailed |= !llvm::all_of(op->getResultTypes(), isElementType);
  copy(op);
}

std::optional<Values> accel::translateLoop(ArrayEmitter &e, Operation *loop,
                                           KernelOp &kernel) {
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

  Translator translator(e);
  Translator::Flow flow;
  kernel = e.kernel({}, arrays, [&](ValueRange, ValueRange outs) {
    flow = outs.take_front(count);
    for (auto [out, array] : llvm::zip(flow, arrays))
      translator.addHandle(out, array);
    auto out = outs.drop_front(count).begin();
    for (auto [old, value] :
         llvm::zip(scalars, translator.translateControl(loop, flow)))
      if (!old.use_empty())
        e.write(value, *out++, e.index(0));
  });
  if (translator.hasFailed)
    return std::nullopt;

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
  return results;
}
