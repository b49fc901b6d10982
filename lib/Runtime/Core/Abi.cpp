//===- Abi.cpp - What compiled code calls ---------------------------------===//
//
// The border between compiled code, which tests return values, and `Call`,
// which throws.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Abi.h"

#include "AccDialect/Runtime/Values.h"
#include "Call.h"
#include "Runtime/Cpu/Builtins.h"

namespace acc::rt {
namespace {

/// Attempts a step that gives an array, and blames its failure on a site.
ArrayHeader *attemptAt(Call *call, int32_t site, const auto &step) {
  ArrayHeader *result = nullptr;
  call->attempt([&] {
    try {
      result = &step();
    } catch (const Error &error) {
      const std::vector<Site> &sites = call->getExecutable().sites;
      if (site < 0 || site >= std::ssize(sites))
        throw;
      throw error.at(sites[site].location);
    }
  });
  return result;
}

} // namespace

ArrayHeader *acc_rt_allocate(Call *call, int32_t site, int32_t element,
                             int32_t rank, const int64_t *extents,
                             int32_t result, ArrayHeader *donor) {
  return attemptAt(call, site, [&]() -> Array & {
    acc_array shape = makeArray(static_cast<acc_dtype>(element),
                                {extents, static_cast<size_t>(rank)});
    if (!countElements(getExtents(shape)))
      throw Error(ACC_ERROR_SIZE, "cannot allocate a ", describe(shape));
    return call->allocate(shape, result, donor ? &toArray(donor) : nullptr);
  });
}

int32_t acc_rt_clear(Call *call, ArrayHeader *array, int64_t bytes) {
  return call->attempt([&] { call->clear(toArray(array), bytes); });
}

void acc_rt_retain(Call *, ArrayHeader *array) { ++toArray(array).references; }

void acc_rt_release(Call *call, ArrayHeader *array) {
  call->attempt([&] { call->getHeap().release(toArray(array)); });
}

ArrayHeader *acc_rt_own(Call *call, int32_t site, ArrayHeader *array) {
  return attemptAt(call, site,
                   [&]() -> Array & { return call->own(toArray(array)); });
}

ArrayHeader *acc_rt_truncate(Call *call, int32_t site, ArrayHeader *array,
                             int64_t length) {
  return attemptAt(call, site, [&]() -> Array & {
    return call->truncate(toArray(array), length);
  });
}

ArrayHeader *acc_rt_constant(Call *call, int32_t index) {
  ArrayHeader *result = nullptr;
  call->attempt([&] { result = &call->getConstant(index); });
  return result;
}

int32_t acc_rt_read(Call *call, ArrayHeader *array, int64_t offset,
                    Slot *value) {
  return call->attempt([&] { *value = call->read(toArray(array), offset); });
}

void acc_rt_fail(Call *call, int32_t site, int64_t first, int64_t second) {
  call->attempt([&] { throw call->describeFailure(site, first, second); });
}

FailureRecord *acc_rt_failure_record(Call *call) {
  FailureRecord *record = nullptr;
  call->attempt([&] { record = call->getFailureRecord(); });
  return record;
}

FailureRecord *acc_rt_interrupt_record(Call *call) {
  FailureRecord *record = nullptr;
  call->attempt([&] { record = call->getInterruptRecord(); });
  return record;
}

int32_t acc_rt_poll(Call *call) {
  return call->attempt([&] { call->pollChecks(); });
}

int64_t acc_rt_processors(Call *call) {
  return call->getContext().getDevice().getInfo().processors;
}

int64_t acc_rt_shared_bytes(Call *call) {
  return call->getContext().getDevice().getInfo().shared_memory_bytes;
}

int32_t acc_rt_launch(Call *call, int32_t kernel, int64_t blocks,
                      const Slot *slots, int32_t slotCount) {
  return call->attempt([&] {
    call->launch(kernel, blocks, {slots, static_cast<size_t>(slotCount)});
  });
}

Task acc_rt_task(Call *call, int32_t kernel) {
  Task task = nullptr;
  call->attempt([&] { task = call->getTask(kernel); });
  return task;
}

int32_t acc_rt_parallel(Call *call, Task task, const Slot *slots, int64_t count,
                        int64_t grain) {
  return call->attempt([&] { call->runTask(task, slots, count, grain); });
}

int64_t acc_rt_has_blas(Call *call) {
  bool hasBlas = false;
  call->attempt([&] { hasBlas = call->getContext().getDevice().getBlas(); });
  return hasBlas;
}

int32_t acc_rt_multiply(Call *call, const MatrixProduct *product) {
  return call->attempt([&] { call->multiply(*product); });
}

int64_t acc_rt_has_fft(Call *call) {
  bool hasFft = false;
  call->attempt([&] { hasFft = call->getContext().getDevice().getFft(); });
  return hasFft;
}

ArrayHeader *acc_rt_fft(Call *call, int32_t site, ArrayHeader *array,
                        int32_t isInverse, int32_t result) {
  return attemptAt(call, site, [&]() -> Array & {
    return call->transform(toArray(array), isInverse, result);
  });
}

int32_t acc_rt_has_routine(Call *call, int32_t routine) {
  return call->getRoutine(routine).function != nullptr;
}

int32_t acc_rt_call_routine(Call *call, int32_t routine, const Slot *arguments,
                            Slot *results) {
  return call->attempt(
      [&] { callRoutine(*call, routine, arguments, results); });
}

int32_t acc_rt_trace(Call *call, int32_t site, ArrayHeader *array) {
  return call->attempt([&] { call->trace(site, toArray(array)); });
}

std::span<const Symbol> getAbiSymbols() {
#define ACC_SYMBOL(function)                                                   \
  Symbol { #function, reinterpret_cast<void *>(function) }
  static const std::vector<Symbol> symbols = [] {
    std::vector<Symbol> all = getBuiltinSymbols();
    all.insert(
        all.end(),
        {ACC_SYMBOL(acc_rt_allocate),    ACC_SYMBOL(acc_rt_clear),
         ACC_SYMBOL(acc_rt_retain),      ACC_SYMBOL(acc_rt_release),
         ACC_SYMBOL(acc_rt_own),         ACC_SYMBOL(acc_rt_truncate),
         ACC_SYMBOL(acc_rt_constant),    ACC_SYMBOL(acc_rt_read),
         ACC_SYMBOL(acc_rt_fail),        ACC_SYMBOL(acc_rt_failure_record),
         ACC_SYMBOL(acc_rt_processors),  ACC_SYMBOL(acc_rt_shared_bytes),
         ACC_SYMBOL(acc_rt_launch),      ACC_SYMBOL(acc_rt_parallel),
         ACC_SYMBOL(acc_rt_has_routine), ACC_SYMBOL(acc_rt_call_routine),
         ACC_SYMBOL(acc_rt_trace),       ACC_SYMBOL(acc_rt_interrupt_record),
         ACC_SYMBOL(acc_rt_poll),        ACC_SYMBOL(acc_rt_has_blas),
         ACC_SYMBOL(acc_rt_multiply),    ACC_SYMBOL(acc_rt_has_fft),
         ACC_SYMBOL(acc_rt_fft),         ACC_SYMBOL(acc_rt_task)});
    return all;
  }();
#undef ACC_SYMBOL
  return symbols;
}

} // namespace acc::rt
