//===- Frame.h - A kernel's values, on the host and the device --*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_HOST_FRAME_H
#define ACC_LIB_CODEGEN_HOST_FRAME_H

#include "CodeGen/Common/Offsets.h"
#include "Host.h"

#include "AccDialect/Analysis/AccessPattern.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::accel {

/// A kernel as a device function sees it.
struct Frame {
  KernelOp kernel;
  /// Maps what the kernel uses from the host, and its destinations.
  IRMapping scope;
  Int rows;
  /// What the skeleton's own launch passed.
  Values extras;

  Region &getBody() const { return KernelOp(kernel).getBody(); }
  Value lookup(Value value) const { return scope.lookupOrDefault(value); }
};

/// What the host passes to a kernel's device functions, a slot each: the
/// destinations, the values that the kernel uses, the failure record and the
/// locks if it needs them, reciprocals if it is narrow, and last what a
/// skeleton adds.
class KernelInterface {
public:
  /// Runs `body`, in which the host can launch the kernel.
  static void open(Host &h, KernelOp kernel, ValueRange destinations,
                   function_ref<void(const KernelInterface &)> body);

  /// An interface to variants that compute offsets in 32 bits.
  KernelInterface asNarrow(Host &h) const;

  Values getSlots(ValueRange extras) const { return join(slots, extras); }

  /// The parameters of a device function: pointers, and `i64` for scalars. Past
  /// `limit` of them, the last points to the slots of the rest.
  SmallVector<Type> getParameters(ValueRange extras, size_t limit) const;

  /// Fills in a function that has those parameters and an empty block. The
  /// skeleton may copy any op of the kernel, and they are all lowered after it.
  void define(MemoryEmitter &e, FunctionOpInterface function, ValueRange extras,
              function_ref<void(Frame &)> skeleton) const;

  /// For each update in the kernel's body, the elements of its destinations.
  Values getUpdatedLengths(Host &h) const;
  Region &getBody() const { return KernelOp(kernel).getBody(); }
  Value getRows() const { return kernel->getOperand(0); }

  KernelOp kernel;
  std::shared_ptr<const AccessPattern> pattern;

private:
  KernelInterface(Host &h, KernelOp kernel, ValueRange destinations);
  IntegerAttr findConstant(Value value) const;
  void bindParameters(Block &function, ValueRange given) const;
  void declareAliasing(FunctionOpInterface function) const;

  Program &program;
  Values destinations;
  /// The values of the kernel that the first slots stand for.
  Values sources;
  Values slots;
  SmallVector<Operation *> constants;
  /// Whether the kernel's code may take an `acc.known` as a constant.
  bool isSpecialized;
  std::optional<size_t> recordSlot, locksSlot;
  /// If it is narrow: the slot of each divisor's reciprocal.
  std::optional<SmallVector<std::pair<Value, size_t>>> reciprocalSlots;
};

/// Defines `void name(const Slot *slots, extra…)`, which calls `callee` with
/// its leading arguments taken from the slots.
void defineSlotWrapper(MemoryEmitter &e, StringRef name,
                       FunctionOpInterface callee, TypeRange extra);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_HOST_FRAME_H
