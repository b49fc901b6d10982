//===- LowerProgram.cpp - Ops on buffers to calls of the runtime ----------===//
//
// An array stays a tensor here, viewed as a pointer to its header where the
// runtime needs it. The lowering to LLVM makes it one.
//
//===----------------------------------------------------------------------===//

#include "Failures.h"
#include "Frame.h"

#include "AccDialect/Runtime/Abi.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::accel;

/// With more kernels than this, a function may run long without any loop.
constexpr size_t kFewKernels = 16;

template <typename Op>
static void lowerCheck(Host &h, Op op) {
  h.when(~h(op.getCondition()), [&] {
    Values values = op.getValues();
    values.resize(2, h.index(0));
    h.call("fail", {}, join(h.getSite(op.getFault(), op.getMessage()), values));
  });
  h.returnUnless(op.getCondition());
}

static Values lowerGuard(Host &h, GuardOp op) {
  lowerCheck(h, op);
  Block &body = op.getBody().front();
  op->getBlock()->getOperations().splice(op->getIterator(),
                                         body.getOperations(), body.begin(),
                                         std::prev(body.end()));
  return getYielded(op.getBody());
}

static Value lowerRead(Host &h, ReadOp op) {
  Value slot = h.allocateOnStack(h.getI64Type());
  h.callOrReturn("read", h.getI32Type(), {op.getArray(), op.getOffset(), slot});
  return h.load(op.getType(), slot);
}

static Values lowerRoutine(Host &h, CallRoutineOp op) {
  Value slots = h.allocateOnStack(h.getI64Type(), op.getNumResults());
  h.callOrReturn("call_routine", h.getI32Type(),
                 {h.i32(h.program.tables.addRoutine(op)),
                  h.storeSlots(op.getInputs()), slots});
  return llvm::map_to_vector(op.getResults(), [&](OpResult result) {
    return h.loadSlot(slots, result.getResultNumber(), result.getType());
  });
}

namespace {
struct PlannedVariant {
  std::unique_ptr<Variant> variant;
  StringRef label;
  /// Null if it suits any extents.
  Value condition;

  void emit(Host &h, const KernelInterface &interface) const {
    h.startVariant(label);
    variant->emit(h, interface);
  }
};
using Plan = std::vector<PlannedVariant>;
} // namespace

/// Takes the variants out of a kernel, which leaves what skeletons copy.
static FailureOr<Plan> takePlan(KernelOp kernel, const TargetInfo &target) {
  Plan plan;
  for (auto op : llvm::make_early_inc_range(kernel.getOps<VariantOp>())) {
    plan.push_back(
        {BackEnd::get(target).load(op), op.getLabel(), op.getCondition()});
    if (!plan.back().variant)
      return failure();
    op.erase();
  }
  if (plan.empty() || plan.back().condition)
    return kernel.emitOpError("has no variant for some extents; plan it with "
                              "--acc-plan-kernels");
  return plan;
}

static Values lowerKernel(Host &h, KernelOp op, const Plan &plan) {
  Values destinations = op.getDestinations();
  for (Value &array : destinations)
    if (!array.getDefiningOp<AllocOp>())
      array = h.callOrReturn("own", h.getPointerType(), {h.getSite(), array});
  KernelInterface::open(h, op, destinations, [&](const KernelInterface &each) {
    Int isPending = h.boolean(true);
    for (const PlannedVariant &planned : plan) {
      Int suits = planned.condition ? h(planned.condition) : h.boolean(true);
      h.when(isPending & suits, [&] { planned.emit(h, each); });
      isPending = isPending & ~suits;
    }
  });
  // Unfolded, so that a later kernel does not take it for its own allocation.
  for (auto [array, type] : llvm::zip(destinations, op.getResultTypes()))
    array = UnrealizedConversionCastOp::create(h, type, h.getPointer(array))
                .getResult(0);
  return destinations;
}

namespace {
class FunctionLowering {
public:
  FunctionLowering(Program &program, func::FuncOp function)
      : program(program), function(function) {
    program.isChecked = !function->removeAttr("unchecked");
    lowerSignature();
  }

  LogicalResult run() {
    SmallVector<Operation *> kernels, others;
    function.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (auto call = dyn_cast<CallRoutineOp>(op))
        routines[call.getRoutineAttr()] = program.tables.addRoutine(call);
      if (!isa<YieldOp>(op))
        (isa<KernelOp>(op) ? kernels : others).push_back(op);
      return isa<KernelOp>(op) ? WalkResult::skip() : WalkResult::advance();
    });
    for (Operation *kernel : kernels) {
      FailureOr<Plan> plan = takePlan(cast<KernelOp>(kernel), program.target);
      if (failed(plan))
        return failure();
      plans[kernel] = std::move(*plan);
    }
    if (kernels.size() > kFewKernels)
      program.tables.addSite(function.getLoc(), Fault::Size,
                             rt::kInterruptibleSite);
    // Kernels go first, while they can still see what made their operands.
    for (Operation *op : llvm::concat<Operation *>(kernels, others)) {
      Host h(program, function.getArgument(0), op);
      std::optional<Values> results = lower(h, op);
      if (!results)
        continue;
      for (auto [old, value] : llvm::zip_equal(op->getResults(), *results))
        old.replaceAllUsesWith(h.view(value, old.getType()));
      op->erase();
    }
    return success();
  }

private:
  void lowerSignature();
  void pollIn(Host &h, Block &loopBody);
  /// What replaces the op's results, or nothing if the op stays.
  std::optional<Values> lower(Host &h, Operation *op);

  Program &program;
  func::FuncOp function;
  DenseMap<Operation *, Plan> plans;
  DenseMap<StringAttr, int32_t> routines;
  std::optional<TurnCounter> counter;
};
} // namespace

/// Gives the function the type of `rt::Executable::entry`.
void FunctionLowering::lowerSignature() {
  Block &body = function.front();
  unsigned count = body.getNumArguments();
  Host h(program, {}, &body.front());
  SmallVector<Type> types(3, h.getPointerType());
  body.addArguments(types, SmallVector<Location>(3, function.getLoc()));

  for (BlockArgument argument : body.getArguments().take_front(count))
    argument.replaceAllUsesWith(h.loadSlot(body.getArgument(count + 1),
                                           argument.getArgNumber(),
                                           argument.getType()));
  body.eraseArguments(0, count);

  Operation *exit = body.getTerminator();
  h.setInsertionPoint(exit);
  for (auto [position, result] : llvm::enumerate(exit->getOperands())) {
    Value bits = h.toSlot(result);
    h.store(bits, h.advance(body.getArgument(2), h.getI64Type(), position));
  }
  exit->setOperands({});
  function.removeArgAttrsAttr();
  function.removeResAttrsAttr();
  function.setType(h.getFunctionType(types, {}));
}

/// Launches poll too, but a loop may have none.
void FunctionLowering::pollIn(Host &h, Block &loopBody) {
  h.setInsertionPointToStart(&function.front());
  h.getSite(Fault::Size, rt::kInterruptibleSite);
  if (!counter)
    counter.emplace(h);
  h.setInsertionPoint(loopBody.getTerminator());
  counter->add(h, h.i32(1),
               [&](Int) { h.callOrReturn("poll", h.getI32Type()); });
}

std::optional<Values> FunctionLowering::lower(Host &h, Operation *op) {
  Type pointer = h.getPointerType();
  return llvm::TypeSwitch<Operation *, std::optional<Values>>(op)
      .Case([&](KernelOp kernel) { return lowerKernel(h, kernel, plans[op]); })
      .Case([&](KnownOp known) { return Values{h.index(known.getValue())}; })
      .Case([&](QueryOp query) {
        StringRef name = stringifyDeviceLimit(query.getLimit());
        return Values{h(h.call(name, h.getI64Type())).toIndex()};
      })
      .Case([&](IsAlignedOp test) {
        Int address = h.getAddress(h.getData(test.getArray()));
        return Values{(address % Host::kWidestAccess).eq(0)};
      })
      .Case([&](GuardOp guard) { return lowerGuard(h, guard); })
      .Case<scf::ForOp, scf::WhileOp>([&](Operation *) {
        pollIn(h, op->getRegions().back().front());
        return std::nullopt;
      })
      .Case([&](ReadOp read) { return Values{lowerRead(h, read)}; })
      .Case<LinearizeOp, DelinearizeOp, NeighbourOp>(
          [&](Operation *) { return lowerIndexOp(h, op); })
      .Case([&](CallRoutineOp call) { return lowerRoutine(h, call); })
      .Case([&](tensor::CastOp cast) {
        return Values{h.getPointer(cast.getSource())};
      })
      .Case([&](AssertOp assertion) {
        lowerCheck(h, assertion);
        return Values();
      })
      .Case([&](tensor::DimOp dim) {
        int64_t axis = dim.getConstantIndex().value_or(0);
        return Values{h.getExtent(dim.getSource(), axis)};
      })
      .Case([&](AllocOp alloc) {
        return Values{
            h.allocate(alloc.getType().getElementType(), alloc.getExtents(),
                       static_cast<int32_t>(alloc.getReturned().value_or(-1)),
                       alloc.getDonor())};
      })
      .Case([&](LibraryFftOp fft) {
        auto returned = static_cast<int32_t>(fft.getReturned().value_or(-1));
        return Values{
            h.callOrReturn("fft", pointer,
                           {h.getSite(), fft.getArray(),
                            h.i32(fft.getInverse()), h.i32(returned)})};
      })
      .Case([&](TruncateOp) {
        return Values{h.callOrReturn("truncate", pointer,
                                     join(h.getSite(), op->getOperands()))};
      })
      .Case<RetainOp, ReleaseOp>([&](auto counted) {
        h.call(op->getName().stripDialect(), {}, counted.getArray());
        return Values();
      })
      .Case([&](TraceOp trace) {
        for (Value array : trace.getArrays())
          h.callOrReturn("trace", h.getI32Type(),
                         {h.getSite(Fault::Size, trace.getLabel()), array});
        return Values();
      })
      .Case([&](HasRoutineOp test) {
        // If the call was dead, only the fallback's size checks are left.
        if (!routines.contains(test.getRoutineAttr()))
          return Values{h.boolean(false)};
        Value routine = h.i32(routines.at(test.getRoutineAttr()));
        return Values{h(h.call("has_routine", h.getI32Type(), routine)).ne(0)};
      })
      .Case([&](arith::ConstantOp constant) -> std::optional<Values> {
        auto value = dyn_cast<DenseElementsAttr>(constant.getValue());
        if (!value)
          return std::nullopt;
        return Values{h.callOrReturn("constant", pointer,
                                     h.i32(program.tables.addConstant(value)))};
      })
      .Default(std::nullopt);
}

FailureOr<Program> Program::open(ModuleOp module, StringRef target,
                                 StringRef overrides) {
  FailureOr<Tuning> tuning = Tuning::parse(overrides, module.getContext());
  if (failed(tuning))
    return failure();
  Program program{module, SymbolTable(module), TargetInfo::get(target),
                  *tuning};
  // A check has the same number whichever kernels get device code.
  module.walk([&](GuardOp guard) {
    if (!getEnclosingArrayOp(guard))
      return;
    program.hasDeviceChecks = true;
    program.tables.addSite(guard.getLoc(), guard.getFault(),
                           guard.getMessage());
  });
  return program;
}

LogicalResult accel::lowerProgram(Program &program) {
  for (auto function : llvm::to_vector(program.module.getOps<func::FuncOp>()))
    if (!function.isExternal() &&
        failed(FunctionLowering(program, function).run()))
      return failure();
  program.tables.attachTo(program.module);
  return success();
}

LogicalResult accel::emitAlone(Program &program, VariantOp op) {
  auto kernel = op->getParentOfType<KernelOp>();
  auto function = kernel->getParentOfType<func::FuncOp>();
  auto position = std::distance(op->getBlock()->begin(), op->getIterator());
  FailureOr<Plan> plan = takePlan(kernel, program.target);
  if (failed(plan))
    return failure();
  FunctionLowering signature(program, function);
  Host h(program, function.getArgument(0), kernel);
  KernelInterface::open(
      h, kernel, kernel.getDestinations(),
      [&](const KernelInterface &each) { (*plan)[position].emit(h, each); });
  program.tables.attachTo(program.module);
  return success();
}
