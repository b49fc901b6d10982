//===- Frame.cpp - A kernel's values, on the host and the device ----------===//

#include "Frame.h"

#include "CodeGen/Common/Stages.h"
#include "CodeGen/Common/Updates.h"
#include "Failures.h"

#include "AccDialect/Analysis/Constants.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

//===----------------------------------------------------------------------===//
// On the host
//===----------------------------------------------------------------------===//

/// Whether LLVM may round a quotient differently if its divisor is a constant.
static bool mayUseReciprocals(KernelOp kernel) {
  return holds<arith::DivFOp>(kernel, [](arith::DivFOp op) {
    return bitEnumContainsAny(op.getFastmath(), arith::FastMathFlags::arcp);
  });
}

KernelInterface::KernelInterface(Host &h, KernelOp kernel,
                                 ValueRange destinations)
    : kernel(kernel), pattern(std::make_shared<AccessPattern>(kernel)),
      program(h.program), destinations(destinations), sources(kernel.getOuts()),
      isSpecialized(!mayUseReciprocals(kernel)) {
  for (Value destination : destinations)
    slots.push_back(h.getData(destination));

  SetVector<Value> used;
  used.insert_range(kernel.getExtents());
  getUsedValuesDefinedAbove(kernel.getBody(), used);
  for (Value value : used) {
    bool isArray = isArrayType(value.getType());
    if (!isArray && matchPattern(value, m_Constant())) {
      constants.push_back(value.getDefiningOp());
      continue;
    }
    sources.push_back(value);
    slots.push_back(isArray ? h.getData(value) : value);
  }

  if (Value record = prepareForFailures(h, kernel)) {
    recordSlot = slots.size();
    slots.push_back(record);
  }
}

void KernelInterface::open(Host &h, KernelOp kernel, ValueRange destinations,
                           function_ref<void(const KernelInterface &)> body) {
  KernelInterface interface(h, kernel, destinations);
  if (!needsLocks(kernel))
    return body(interface);
  Value bytes = h.index(kLockCount * sizeof(int32_t));
  h.withScratch(bytes, bytes, [&](Value locks) {
    interface.locksSlot = interface.slots.size();
    interface.slots.push_back(locks);
    body(interface);
  });
}

KernelInterface KernelInterface::asNarrow(Host &h) const {
  KernelInterface narrow = *this;
  auto &places = narrow.reciprocalSlots.emplace();
  for (Value divisor : getDivisors(kernel)) {
    if (findConstant(divisor))
      continue;
    places.emplace_back(divisor, narrow.slots.size());
    narrow.slots.push_back(computeReciprocal(h, divisor));
  }
  return narrow;
}

Values KernelInterface::getUpdatedLengths(Host &h) const {
  Values lengths;
  for (auto update : getBody().getOps<UpdateOp>()) {
    size_t position =
        llvm::find(sources, update.getOuts()[0]) - sources.begin();
    Int length = h.index(1);
    for (int64_t axis :
         llvm::seq(getArrayType(kernel->getResult(position)).getRank()))
      length = length * h.getExtent(destinations[position], axis);
    lengths.push_back(length);
  }
  return lengths;
}

IntegerAttr KernelInterface::findConstant(Value value) const {
  if (isSpecialized)
    return Constants().get(value);
  IntegerAttr constant;
  return matchPattern(value, m_Constant(&constant)) ? constant : nullptr;
}

//===----------------------------------------------------------------------===//
// On the device
//===----------------------------------------------------------------------===//

SmallVector<Type> KernelInterface::getParameters(ValueRange extras,
                                                 size_t limit) const {
  Builder b(kernel->getContext());
  Type pointer = b.getType<LLVM::LLVMPointerType>();
  SmallVector<Type> types;
  for (Value slot : getSlots(extras))
    types.push_back(slot.getType() == pointer ? pointer : b.getI64Type());
  if (types.size() > limit) {
    types.resize(limit);
    types.back() = pointer;
  }
  return types;
}

/// Inputs are only read, and each destination is a buffer of its own, unless it
/// may have taken an input's.
void KernelInterface::declareAliasing(FunctionOpInterface function) const {
  KernelOp op = kernel;
  DenseSet<Value> shared;
  for (auto [destination, out] : llvm::zip(op.getDestinations(), op.getOuts()))
    if (auto alloc = destination.getDefiningOp<AllocOp>())
      if (alloc.getDonor())
        shared.insert_range(Values{out, alloc.getDonor()});

  auto unit = UnitAttr::get(op.getContext());
  for (auto [position, source] : llvm::enumerate(
           ArrayRef(sources).take_front(function.getNumArguments() - 1))) {
    if (isElementType(source.getType()) || shared.contains(source))
      continue;
    function.setArgAttr(position, LLVM::LLVMDialect::getNoAliasAttrName(),
                        unit);
    if (isArrayType(source.getType()))
      function.setArgAttr(position, LLVM::LLVMDialect::getReadonlyAttrName(),
                          unit);
  }
}

static Values receive(MemoryEmitter &e, ValueRange parameters,
                      TypeRange types) {
  size_t direct =
      parameters.size() - (parameters.size() < types.size() ? 1 : 0);
  Values values;
  for (auto [position, type] : llvm::enumerate(types)) {
    if (position >= direct)
      values.push_back(e.load(type, e.advance(parameters.back(), e.getI64Type(),
                                              position - direct)));
    else if (isElementType(type))
      values.push_back(e.fromBits(parameters[position], type));
    else
      values.push_back(parameters[position]);
  }
  return values;
}

static void lowerAccess(MemoryEmitter &e, Operation *op, Value locks,
                        const NarrowOffsets *narrow) {
  e.setInsertionPoint(op);
  e.setLoc(op->getLoc());
  std::optional<Values> results =
      llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
          .Case<ReadOp, ReloadOp>([&](auto read) {
            Value array = e.getPointer(op->getOperand(0));
            return Values{
                e.load(read.getType(),
                       e.advance(array, read.getType(), read.getOffset()))};
          })
          .Case([&](WriteOp write) {
            Value value = write.getValue();
            Value array = e.getPointer(write.getOut());
            e.store(value,
                    e.advance(array, value.getType(), write.getOffset()));
            return Values();
          })
          .Case([&](UpdateOp update) {
            lowerUpdate(e, update, locks);
            return Values();
          })
          .Default([&](Operation *) -> std::optional<Values> {
            if (!isStage(op))
              return lowerIndexOp(e, op, narrow);
            return runSequentially(e, op, IRMapping());
          });
  if (results) {
    op->replaceAllUsesWith(*results);
    op->erase();
  }
}

void KernelInterface::bindParameters(Block &function, ValueRange given) const {
  Emitter e(kernel->getLoc(), &function.front());
  for (auto [parameter, slot] : llvm::zip(function.getArguments(), given))
    if (IntegerAttr constant = findConstant(slot);
        constant && parameter.getType().isInteger())
      parameter.replaceAllUsesWith(
          e.i64(static_cast<int64_t>(constant.getValue().getZExtValue())));
}

void KernelInterface::define(MemoryEmitter &e, FunctionOpInterface function,
                             ValueRange extras,
                             function_ref<void(Frame &)> skeleton) const {
  declareAliasing(function);
  Block &body = function.front();
  e.setInsertionPointToStart(&body);
  Values values =
      receive(e, body.getArguments(), ValueRange(getSlots(extras)).getTypes());

  for (auto [value, slot] : llvm::zip(values, getSlots(extras)))
    if (IntegerAttr constant; matchPattern(slot, m_Constant(&constant)))
      value = arith::ConstantOp::create(e, constant);

  Frame frame{.kernel = kernel,
              .extras = Values(ArrayRef(values).take_back(extras.size()))};
  for (auto [source, value] : llvm::zip(sources, values))
    frame.scope.map(source, e.view(value, source.getType()));
  for (Operation *constant : constants)
    e.clone(*constant, frame.scope);
  frame.rows = e(frame.lookup(frame.kernel.getExtents()[0]));

  std::optional<FailureState> failures;
  if (recordSlot)
    failures.emplace(e, kernel, values[*recordSlot], program);
  DenseMap<Value, Value> host = frame.scope.getValueMap();
  skeleton(frame);

  std::optional<NarrowOffsets> narrow;
  if (reciprocalSlots) {
    narrow.emplace().hostValues.insert_range(llvm::make_second_range(host));
    for (auto [divisor, slot] : *reciprocalSlots)
      narrow->reciprocals[host.at(divisor)] = values[slot];
  }
  cancelOffsets(body);
  // Inner ops come first, so what an op copies from its regions is lowered.
  Value locks = locksSlot ? values[*locksSlot] : Value();
  body.walk([&](Operation *op) {
    lowerAccess(e, op, locks, narrow ? &*narrow : nullptr);
  });
  e.setInsertionPointToEnd(&body);
  if (failures)
    failures->lowerAndReport(body, program.tables);
  // Only now, so that the skeleton has emitted what it does for any extents.
  bindParameters(body, getSlots(extras));
  for (auto view :
       llvm::make_early_inc_range(body.getOps<UnrealizedConversionCastOp>()))
    if (view.use_empty())
      view.erase();
}

void accel::defineSlotWrapper(MemoryEmitter &e, StringRef name,
                              FunctionOpInterface callee, TypeRange extra) {
  SmallVector<Type> types{e.getPointerType()};
  llvm::append_range(types, extra);
  e.setInsertionPointAfter(callee);
  auto wrapper = func::FuncOp::create(e, name, e.getFunctionType(types, {}));
  e.setInsertionPointToStart(wrapper.addEntryBlock());

  Values arguments;
  for (Type type : callee.getArgumentTypes().drop_back(extra.size()))
    arguments.push_back(
        e.load(type, e.advance(wrapper.getArgument(0), e.getI64Type(),
                               arguments.size())));
  llvm::append_range(arguments, wrapper.getArguments().drop_front());
  func::CallOp::create(e, callee.getName(), TypeRange(), arguments);
  func::ReturnOp::create(e);
}
