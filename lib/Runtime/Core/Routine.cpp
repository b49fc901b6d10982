//===- Routine.cpp - Calling native routines ------------------------------===//
//
// A routine is the user's code, so what it gives back is checked as an input
// is. It allocates its results through a callback, which keeps them on the
// call's heap and lets their extents depend on the data.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Values.h"
#include "Call.h"
#include "Runtime/Cuda/Profiling.h"
#include "Runtime/Values/Validation.h"

namespace acc::rt {
namespace {

class RoutineCall : acc_routine_call {
public:
  RoutineCall(Call &call, const Routine &routine, const Slot *argumentSlots,
              Slot *resultSlots)
      : acc_routine_call{}, call(call), types(routine.signature),
        slots(argumentSlots, argumentSlots + types.arguments.size()),
        resultSlots(resultSlots), isAllocated(types.results.size()) {
    for (size_t i = 0; i < slots.size(); ++i)
      views.push_back(getView(slots[i], types.arguments[i]));
    stream = call.getStream();
    arguments = views.data();
    argument_count = views.size();
    result_types = types.results.data();
    result_count = types.results.size();
    allocate = allocateCallback;
  }

  void run(const NativeRoutine &native) {
    user_data = native.userData;
    const char *message = native.function(this);
    if (error)
      throw Error(*error);
    if (message)
      throw Error(ACC_ERROR_FOREIGN, message);
    for (size_t i = 0; i < result_count; ++i) {
      if (!isAllocated[i])
        throw Error(ACC_ERROR_FOREIGN, "result ", i, " was not allocated");
      if (result_types[i].is_scalar && result_types[i].dtype == ACC_BOOL)
        resultSlots[i] = resultSlots[i] != 0;
    }
  }

private:
  static acc_array getView(Slot &slot, const acc_type &type) {
    acc_array view = makeArray(type.dtype, {});
    if (type.is_scalar)
      view.data = &slot;
    else
      view = toArray(slot).getView();
    view.dtype = type.dtype; // Only the signature knows what is unsigned.
    return view;
  }

  static acc_status allocateCallback(const acc_routine_call *base,
                                     size_t result, const int64_t *extents,
                                     void **data) noexcept {
    auto &self =
        *const_cast<RoutineCall *>(static_cast<const RoutineCall *>(base));
    try {
      if (!data)
        throw invalidArgument("result ", result, ": `data` is null");
      *data = self.allocateResult(result, extents);
      return ACC_OK;
    } catch (...) {
      Error error = getCurrentError();
      if (error.getStatus() == ACC_ERROR_INVALID_ARGUMENT)
        error = Error(ACC_ERROR_FOREIGN, error.what());
      if (!self.error)
        self.error = error;
      return error.getStatus();
    }
  }

  void *allocateResult(size_t result, const int64_t *extents) {
    if (result >= result_count)
      throw invalidArgument("there is no result ", result);
    if (isAllocated[result])
      throw invalidArgument("result ", result, " was allocated twice");
    const acc_type &type = result_types[result];
    if (type.rank > 0 && !extents)
      throw invalidArgument("result ", result, ": `extents` is null");
    acc_array shape = makeArray(type.dtype, {extents, getExtents(type).size()});
    validateType(shape, type, {.noun = "result", .index = result});

    isAllocated[result] = true;
    Slot &slot = resultSlots[result];
    if (type.is_scalar) {
      slot = 0;
      return &slot;
    }
    Array &array = call.getHeap().allocate(shape);
    slot = toSlot(array);
    return array.data;
  }

  Call &call;
  Types types;
  std::vector<Slot> slots;
  std::vector<acc_array> views;
  Slot *resultSlots;
  std::vector<bool> isAllocated;
  /// The first failure of the callback, which the routine may have ignored.
  std::optional<Error> error;
};

} // namespace

void callRoutine(Call &call, int32_t index, const Slot *arguments,
                 Slot *results) {
  // After a failed check the arguments hold garbage, on which a routine, unlike
  // a kernel, would go on working.
  call.awaitChecks();
  const Routine &routine = call.getExecutable().routines.at(index);
  ProfiledRange range(routine.name.c_str());
  try {
    RoutineCall(call, routine, arguments, results).run(call.getRoutine(index));
  } catch (const Error &error) {
    throw Error(error.getStatus(), "routine '", routine.name,
                "': ", error.what())
        .at(routine.location);
  }
}

} // namespace acc::rt
