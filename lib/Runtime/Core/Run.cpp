//===- Run.cpp - Running a program ----------------------------------------===//
//
// Four phases: validate the caller's arrays, bind them to slots, invoke the
// host function, and deliver its results.
//
// The host function may return an input, a constant, or one array twice, and an
// output may overlap an input. So delivery first moves every result out of
// memory that is shared or about to be written, and only then fills the
// outputs.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Run.h"

#include "AccDialect/Runtime/Values.h"
#include "Call.h"
#include "Runtime/Cuda/Profiling.h"
#include "Runtime/Values/Validation.h"

#include <algorithm>
#include <cstring>

namespace acc::rt {
namespace {

/// Compiled code may assume this of any array that it allocates, so an output
/// that is less aligned is filled by a copy.
constexpr uintptr_t kResultAlignment = 16;

class Runner {
public:
  Runner(Context &context, const Program &program, Stream stream,
         std::span<const acc_array> inputs,
         std::span<const acc_array *const> outputs)
      : context(context), device(context.getDevice()), program(program),
        types(program.getTypes()), stream(stream), inputs(inputs),
        outputs(outputs), results(types.results.size()) {}

  std::vector<std::unique_ptr<Buffer>> run() {
    validate();

    Call call(context, program, stream);
    std::vector<Slot> arguments(inputs.size());
    for (size_t i = 0; i < inputs.size(); ++i)
      arguments[i] = types.arguments[i].is_scalar
                         ? bindScalar(i)
                         : toSlot(bindArray(call.getHeap(), i));
    for (size_t i = 0; i < outputs.size(); ++i)
      if (canWriteDirectly(i))
        call.offerOutput(i, *outputs[i]);

    call.invoke(arguments.data(), results.data());

    for (size_t i = 0; i < results.size(); ++i)
      if (!types.results[i].is_scalar)
        results[i] = toSlot(isolate(call.getHeap(), i));
    std::vector<std::unique_ptr<Buffer>> buffers(results.size());
    for (size_t i = 0; i < results.size(); ++i)
      buffers[i] = types.results[i].is_scalar ? deliverScalar(i)
                                              : deliverArray(call.getHeap(), i);
    if (usesHostMemory)
      device.synchronize(stream);
    call.finish();
    return buffers;
  }

private:
  void validate() {
    validateTarget(program, device);
    inputPlaces = validateInputs(inputs, program, device);
    outputPlaces.resize(outputs.size());
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!outputs[i])
        continue;
      Subject subject{.noun = "output", .index = i};
      validateType(*outputs[i], types.results[i], subject);
      outputPlaces[i] = validateData(*outputs[i], subject, device);
      if (outputPlaces[i] == Place::Host && !types.results[i].is_scalar)
        device.checkCanWait(stream, "copy a result to the host");
      for (size_t j = 0; j < i; ++j)
        if (outputs[j] && overlap(*outputs[j], *outputs[i]))
          throw invalidArgument("output ", i, " overlaps output ", j);
    }
  }

  Slot bindScalar(size_t index) {
    const acc_array &input = inputs[index];
    Slot value = 0;
    if (input.memory == ACC_MEMORY_HOST) {
      std::memcpy(&value, input.data, countBytes(input));
    } else {
      device.checkCanWait(stream, "read a scalar argument from the device");
      device.copy(&value, input.data, countBytes(input),
                  Direction::DeviceToHost, stream);
      device.synchronize(stream);
    }
    if (input.dtype == ACC_BOOL && value > 1)
      throw invalidArgument("argument ", index,
                            ": expected a bool of 0 or 1, found ", value);
    return value;
  }

  Array &bindArray(Heap &heap, size_t index) {
    acc_array input = viewParts(inputs[index]);
    Place place = inputPlaces[index];
    if (place == Place::Local || place == Place::Peer)
      return heap.borrow(input, Ownership::ReadOnly);
    if (place == Place::Host)
      device.checkCanWait(stream, "copy an argument from the host");
    Array &array = heap.allocate(input);
    copy(array.data, input.data, countBytes(input),
         place == Place::Host ? Direction::HostToDevice
                              : Direction::WithinDevice);
    return array;
  }

  bool canWriteDirectly(size_t index) const {
    const acc_array *output = outputs[index];
    return output && !types.results[index].is_scalar &&
           outputPlaces[index] == Place::Local &&
           reinterpret_cast<uintptr_t>(output->data) % kResultAlignment == 0 &&
           std::ranges::none_of(inputs, [&](const acc_array &input) {
             return input.data && overlap(input, *output);
           });
  }

  /// Whether a result already lies in its output.
  bool isInPlace(const Array &array, size_t index) const {
    return outputs[index] && outputs[index]->data == array.data;
  }

  /// Moves a result to where delivering it or any other is safe.
  Array &isolate(Heap &heap, size_t index) {
    Array &array = toArray(results[index]);
    acc_array view = array.getView();
    const acc_array *output = outputs[index];
    if (!output)
      return array.isPrivate() ? array : heap.copy(array, view);

    acc_array whole = viewWhole(view, types.results[index].dtype);
    if (!std::ranges::equal(getExtents(whole), getExtents(*output)))
      throw invalidArgument("output ", index, ": expected ", describe(whole),
                            ", found ", describe(*output));
    for (size_t i = 0; i < outputs.size(); ++i)
      if (outputs[i] && overlap(view, *outputs[i]) && !keepsContents(i))
        return heap.copy(array, view);
    return array;
  }

  /// Whether an output needs no writing. Isolating keeps that so: outputs are
  /// disjoint, and a result that is in place overlaps only its own.
  bool keepsContents(size_t index) const {
    return !types.results[index].is_scalar &&
           isInPlace(toArray(results[index]), index);
  }

  std::unique_ptr<Buffer> deliverArray(Heap &heap, size_t index) {
    Array &array = toArray(results[index]);
    const acc_array *output = outputs[index];
    if (!output) {
      array.dtype = types.results[index].dtype;
      array.rank -= isComplex(array.dtype);
      return heap.detach(array);
    }
    if (!isInPlace(array, index))
      copy(output->data, array.data, countBytes(*output),
           outputPlaces[index] == Place::Host ? Direction::DeviceToHost
                                              : Direction::WithinDevice);
    heap.release(array);
    return nullptr;
  }

  std::unique_ptr<Buffer> deliverScalar(size_t index) {
    acc_dtype dtype = types.results[index].dtype;
    Slot &value = results[index];
    if (dtype == ACC_BOOL)
      value &= 1;
    const acc_array *output = outputs[index];
    if (!output)
      return std::make_unique<Buffer>(dtype, value);
    if (output->memory == ACC_MEMORY_DEVICE) {
      context.countTransfer();
      device.write(output->data, &value, countBytes(*output), stream);
      return nullptr;
    }
    // The output may overlap an input that is still being uploaded.
    if (usesHostMemory)
      device.synchronize(stream);
    std::memcpy(output->data, &value, countBytes(*output));
    return nullptr;
  }

  void copy(void *to, const void *from, int64_t bytes, Direction direction) {
    usesHostMemory |= bytes > 0 && direction != Direction::WithinDevice;
    context.copy(to, from, bytes, direction, stream);
  }

  Context &context;
  Device &device;
  const Program &program;
  const Types &types;
  Stream stream;
  std::span<const acc_array> inputs;
  std::span<const acc_array *const> outputs;
  std::vector<Place> inputPlaces, outputPlaces;
  std::vector<Slot> results;
  /// Whether the stream has work on memory that the caller may reuse at once.
  bool usesHostMemory = false;
};

} // namespace

std::vector<std::unique_ptr<Buffer>>
run(Context &context, const Program &program, Stream stream,
    std::span<const acc_array> inputs,
    std::span<const acc_array *const> outputs) {
  ProfiledRange range("acc: run");
  DeviceScope scope(context.getDevice());
  return Runner(context, program, stream, inputs, outputs).run();
}

std::vector<std::unique_ptr<Buffer>>
run(Context &context, Versions &versions, Stream stream, StridedInputs inputs,
    std::span<const acc_array *const> outputs) {
  const Program &dense = versions.getDense();
  if (!inputs.strides)
    return run(context, dense, stream, inputs.arrays, outputs);
  DenseCall call(versions, inputs, getHostInputs(dense), context.getDevice());
  return run(context, *call.getProgram(), stream, call.getArguments(), outputs);
}

} // namespace acc::rt
