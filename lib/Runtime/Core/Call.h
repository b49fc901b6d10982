//===- Call.h - One run of a host function ----------------------*- C++ -*-===//
//
// The state behind the functions of Abi.h. The methods here throw; `attempt`
// turns that into the failed call that compiled code expects.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_CALL_H
#define ACCDIALECT_LIB_RUNTIME_CALL_H

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Interrupter.h"
#include "FailureChannel.h"
#include "Runtime/Cpu/Heap.h"

#include <bit>

namespace acc::rt {

class Call {
public:
  Call(Context &context, const Program &program, Stream stream);
  /// If the call did not finish, waits until the device is done with it.
  ~Call();

  Context &getContext() const { return context; }
  const Executable &getExecutable() const { return executable; }
  Stream getStream() const { return stream; }
  Heap &getHeap() { return heap; }

  /// Lets `allocate` put a result straight into the caller's memory.
  void offerOutput(size_t result, const acc_array &output);
  /// Runs the host function. Throws the first failure of it or its kernels.
  void invoke(const Slot *arguments, Slot *results);
  /// Ends a call whose results have all been released.
  void finish();

  /// Runs a step for compiled code, unless the call has failed. If the step
  /// throws, the call fails. Returns whether the step succeeded.
  bool attempt(const auto &step) noexcept {
    if (error)
      return false;
    try {
      step();
      return true;
    } catch (...) {
      error = getCurrentError();
      return false;
    }
  }

  /// As the functions of Abi.h.
  Array &allocate(const acc_array &shape, int32_t result, Array *donor);
  void clear(Array &array, int64_t bytes);
  Array &own(Array &array);
  Array &truncate(Array &array, int64_t length);
  Array &getConstant(int32_t index);
  Slot read(Array &array, int64_t offset);
  FailureRecord *getFailureRecord();
  FailureRecord *getInterruptRecord();
  void pollChecks() const;
  void launch(int32_t kernel, int64_t blocks, std::span<const Slot> slots);
  Task getTask(int32_t kernel) { return loaded.getTask(kernel); }
  void runTask(Task task, const Slot *slots, int64_t count, int64_t grain);
  void multiply(const MatrixProduct &product);
  Array &transform(Array &array, bool isInverse, int32_t result);
  void trace(int32_t site, const Array &array);

  /// As registered when the call began.
  const NativeRoutine &getRoutine(int32_t index) const {
    return routines[index];
  }

  /// The error of a check that failed on these values.
  Error describeFailure(int32_t site, int64_t first, int64_t second) const;
  /// Enqueues every kernel so far, and throws if a check in one fails, which
  /// may mean waiting.
  void awaitChecks();

private:
  void launchSpilling(Kernel &kernel, int64_t blocks,
                      std::span<const Slot> slots);
  void noteChecks(int64_t blocks, std::span<const Slot> slots);
  void download(void *host, const void *data, int64_t bytes);

  Context &context;
  Device &device;
  const Executable &executable;
  LoadedProgram &loaded;
  Stream stream;
  Batcher batcher;
  Heap heap;
  std::vector<NativeRoutine> routines;
  /// By result; an entry is removed once an array lives in it.
  std::vector<const acc_array *> outputs;
  std::unique_ptr<FailureChannel> channel;
  /// If set, no kernel after it has checks.
  std::unique_ptr<Event> endOfChecks;
  Interrupter *interrupter = Interrupter::getWatched();
  std::optional<Interrupter::Relay> relay;
  std::optional<Error> error;
  bool isFinished = false;
};

/// As `acc_rt_call_routine`.
void callRoutine(Call &call, int32_t index, const Slot *arguments,
                 Slot *results);

inline Array &toArray(ArrayHeader *header) {
  return *static_cast<Array *>(header);
}
inline Array &toArray(Slot slot) {
  return toArray(std::bit_cast<ArrayHeader *>(slot));
}
inline Slot toSlot(Array &array) {
  return std::bit_cast<Slot>(static_cast<ArrayHeader *>(&array));
}

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_CALL_H
