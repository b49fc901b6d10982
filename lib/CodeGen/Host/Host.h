//===- Host.h - The host function, and its calls to the runtime -*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_HOST_HOST_H
#define ACC_LIB_CODEGEN_HOST_HOST_H

#include "CodeGen/Common/Memory.h"

#include "AccDialect/CodeGen/Plan.h"
#include "AccDialect/CodeGen/Tables.h"

namespace mlir::accel {

/// What all the code emitted for one module shares.
struct Program {
  SymbolTable symbols;
  Tuning tuning;
  Tables tables;
  /// Whether any kernel has a check, so that later ones may see garbage.
  bool hasDeviceChecks = false;
  /// If not, garbage could fault, so no kernel may leave a loop early.
  bool isChecked = true;
  /// If not negative, the one GPU kernel in the tables that gets device code.
  int32_t onlyKernel = -1;
};

/// Emits in a host function. See Runtime/Abi.h for what it can call.
class Host : public MemoryEmitter {
public:
  Host(Program &program, Value call, Operation *before)
      : MemoryEmitter(before), program(program), currentCall(call) {}

  /// Calls `acc_rt_<name>`, with the current call as its first argument.
  Value call(StringRef name, Type result, ValueRange arguments = {});
  /// The same for a function that can fail, upon which the host returns.
  Value callOrReturn(StringRef name, Type result, ValueRange arguments = {});
  void returnUnless(Value condition);

  Int getSite(Fault fault = Fault::Size, StringRef message = {});

  Int countProcessors() {
    return Int(*this, call("processors", getI64Type())).toIndex();
  }

  Value getData(Value array);
  Int getExtent(Value array, int64_t axis);

  /// A pointer, an array or a scalar as the 64 bits of a slot, and back.
  Value toSlot(Value value);
  Value loadSlot(Value slots, int64_t position, Type type);
  /// Returns the address of the values as slots on the stack.
  Value storeSlots(ValueRange values);

  Value allocate(Type element, ValueRange extents, int32_t returned = -1,
                 Value donor = {});
  /// Runs `body` with device memory whose first `zeroed` bytes are zero.
  void withScratch(Value bytes, Value zeroed, function_ref<void(Value)> body);

  Program &program;

private:
  Value currentCall;
};

class KernelInterface;

/// Turns each public function of a module into a host function, in which the
/// back end emits the launches of each kernel.
using BackEnd = function_ref<void(Host &, const KernelInterface &)>;
LogicalResult lowerProgram(ModuleOp module, StringRef tuning, BackEnd backEnd,
                           int32_t onlyKernel = -1);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_HOST_HOST_H
