//===- Abi.h - What compiled code calls -------------------------*- C++ -*-===//
//
// A function that can fail records the error in the call and returns null or
// zero, upon which the host function returns. The runtime then releases every
// array of the call. Work is enqueued on the call's stream. A `site` indexes
// `Executable::sites`.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_RUNTIME_ABI_H
#define ACCDIALECT_RUNTIME_ABI_H

#include "AccDialect/Runtime/Executable.h"

#include <array>
#include <span>

namespace acc::rt {

/// The part of a reference-counted, dense, row-major array that compiled code
/// reads. `data` is in the target's memory, and may be null if there is none.
struct ArrayHeader {
  void *data;
  std::array<int64_t, kMaxRank> extents;
};

/// The first check that failed in a kernel. It lies in host memory that the
/// device can write, so the host polls it without waiting.
struct FailureReport {
  std::array<int64_t, 2> values;
  int32_t sitePlusOne; ///< Zero if none. Written last, with release order.
  /// Set by the host. A thread that has looped for long reads it, and claims
  /// the record to tell the others.
  int32_t isInterrupted;
};

/// In device memory. The thread that swaps `claimed` from 0 to 1 fills in the
/// report, so a million failing threads cross the bus once.
struct FailureRecord {
  int32_t claimed;
  FailureReport *report;
};

/// A GPU kernel has at most this many parameters, of 8 bytes each. Given more
/// slots, a launch passes all but one of that many directly, and last a pointer
/// to a device copy of the rest.
inline constexpr int32_t kMaxKernelParameters = 500;

/// A program that may run for long has a site with this message.
inline constexpr const char *kInterruptibleSite = "may be interrupted";

/// `results = left * right`, for each matrix of a batch. Sums are kept in
/// `f32`, or in `f64` for operands of that type.
struct MatrixProduct {
  /// One of the first two strides is 1.
  struct Matrix {
    void *data;
    int64_t element;
    int64_t down, across, toNext;
  };
  int64_t rows, columns, depth, batches;
  Matrix left, right, results;
};

/// Runs items [begin, end) of a CPU kernel.
using Task = void (*)(const Slot *slots, int64_t begin, int64_t end);

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

/// A new array with undefined contents; the extents are within `kMaxElements`.
/// If `result` is not negative, the array will be returned at that position and
/// may live in the caller's output buffer. Otherwise, if `donor` is not null,
/// is not the caller's or a constant, has one reference and holds as many
/// bytes, the new array may share its storage: the donor is released after the
/// next kernel, which reads each of its elements before writing the same one.
ArrayHeader *acc_rt_allocate(Call *call, int32_t site, int32_t element,
                             int32_t rank, const int64_t *extents,
                             int32_t result, ArrayHeader *donor);
/// Zeroes the first `bytes` of an array.
int32_t acc_rt_clear(Call *call, ArrayHeader *array, int64_t bytes);
void acc_rt_retain(Call *call, ArrayHeader *array);
void acc_rt_release(Call *call, ArrayHeader *array);
/// Trades a reference for an array with the same contents that may be
/// overwritten: the same array if that was its only reference and it is not an
/// input or a constant, else a copy.
ArrayHeader *acc_rt_own(Call *call, int32_t site, ArrayHeader *array);
/// Trades a reference to a vector for one to its first `length` elements.
ArrayHeader *acc_rt_truncate(Call *call, int32_t site, ArrayHeader *array,
                             int64_t length);
/// A new reference to `Executable::constants[index]`.
ArrayHeader *acc_rt_constant(Call *call, int32_t index);
/// Waits for the stream and copies one element to the low bytes of `value`.
/// Fails if a kernel has.
int32_t acc_rt_read(Call *call, ArrayHeader *array, int64_t offset,
                    Slot *value);

/// Fails the call at a check on the host, unless an earlier kernel has failed.
void acc_rt_fail(Call *call, int32_t site, int64_t first, int64_t second);
/// The record for a kernel with checks. A call that has asked for it waits for
/// its kernels before it returns.
FailureRecord *acc_rt_failure_record(Call *call);
/// The same for a kernel with loops, in a program with no checks in kernels. It
/// is also null if nothing can interrupt the call, which then need not wait.
FailureRecord *acc_rt_interrupt_record(Call *call);
/// Fails if the call has been interrupted, or a kernel is known to have failed.
int32_t acc_rt_poll(Call *call);

/// The multiprocessors of a GPU, or the threads of the CPU.
int64_t acc_rt_processors(Call *call);
/// The most shared memory that a block can have, in bytes.
int64_t acc_rt_shared_bytes(Call *call);
/// Launches `Executable::kernels[kernel]` on 0 to 2^31 - 1 blocks. Fails if a
/// kernel is already known to have failed, which ends loops on the host.
int32_t acc_rt_launch(Call *call, int32_t kernel, int64_t blocks,
                      const Slot *slots, int32_t slotCount);
/// `Executable::kernels[kernel]` of the CPU, which this may have to compile.
Task acc_rt_task(Call *call, int32_t kernel);
/// Runs items [0, count) on the thread pool, in ranges of at least `grain`
/// items, and waits. Fails if a check did.
int32_t acc_rt_parallel(Call *call, Task task, const Slot *slots, int64_t count,
                        int64_t grain);

/// Whether the device has a library for the next function. This loads it.
int64_t acc_rt_has_blas(Call *call);
int32_t acc_rt_multiply(Call *call, const MatrixProduct *product);

/// The same for `acc.library_fft`. `result` is as for `acc_rt_allocate`.
int64_t acc_rt_has_fft(Call *call);
ArrayHeader *acc_rt_fft(Call *call, int32_t site, ArrayHeader *array,
                        int32_t isInverse, int32_t result);

/// Whether `Executable::routines[routine]` is registered. Never fails.
int32_t acc_rt_has_routine(Call *call, int32_t routine);
/// Borrows the arguments, and gives a reference to each result.
int32_t acc_rt_call_routine(Call *call, int32_t routine, const Slot *arguments,
                            Slot *results);
/// Prints the site's message and the array to standard error.
int32_t acc_rt_trace(Call *call, int32_t site, ArrayHeader *array);
}
// NOLINTEND(readability-identifier-naming)

struct Symbol {
  const char *name;
  void *address;
};

/// The functions above, for a JIT to link against.
std::span<const Symbol> getAbiSymbols();

} // namespace acc::rt

#endif // ACCDIALECT_RUNTIME_ABI_H
