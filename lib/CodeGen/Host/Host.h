//===- Host.h - The host function, and its calls to the runtime -*- C++ -*-===//

#ifndef ACC_LIB_CODEGEN_HOST_HOST_H
#define ACC_LIB_CODEGEN_HOST_HOST_H

#include "CodeGen/Common/Memory.h"
#include "CodeGen/Plan/Skeleton.h"
#include "CodeGen/Plan/Tuning.h"

#include "AccDialect/Analysis/Sharing.h"
#include "AccDialect/CodeGen/Tables.h"

namespace mlir::accel {

/// What all the code emitted for one module shares.
struct Program {
  static FailureOr<Program> open(ModuleOp module, StringRef target,
                                 StringRef tuning);

  ModuleOp module;
  SymbolTable symbols;
  TargetInfo target;
  Tuning tuning;
  Tables tables;
  /// Whether any kernel has a check, so that later ones may see garbage.
  bool hasDeviceChecks = false;
  /// If not, garbage could fault, so no kernel may leave a loop early.
  bool isChecked = true;
  /// If not, kernels get only their names and their launches.
  bool definesKernels = true;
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

  /// Starts the code of a variant, and names each function that it emits.
  void startVariant(StringRef label);
  std::string takeName();

  Program &program;

private:
  Value currentCall;
  std::string label;
  int names = 0;
};

/// Turns each public function of a module into a host function, which launches
/// the first variant of each kernel that suits.
LogicalResult lowerProgram(Program &program);
/// Emits the code of one variant, and leaves the functions in no useful state.
LogicalResult emitAlone(Program &program, VariantOp op);

} // namespace mlir::accel

#endif // ACC_LIB_CODEGEN_HOST_HOST_H
