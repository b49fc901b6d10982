/*===- acc.h - The C API ------------------------------------------*- C -*-===
 *
 * Compiles programs in the `acc` dialect, and runs them on a GPU or the CPU.
 *
 * A function that can fail returns a status, and `acc_last_error` says why.
 * Any function may be called from any thread, and on one handle from several
 * threads at once, except the function that frees that handle. Those accept
 * null. A struct that starts with `size` may gain fields at its end: zero it,
 * which gives the defaults, and set `size` to its `sizeof`. A null pointer to
 * one also gives the defaults.
 *
 *===----------------------------------------------------------------------===*/

#ifndef ACC_H
#define ACC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*,readability-identifier-naming,*-enum-size) */

#define ACC_API __attribute__((visibility("default")))
#define ACC_MAX_RANK 8
/** Bounds each extent, and the product of an array's non-zero extents. */
#define ACC_MAX_ELEMENTS ((int64_t)1 << 48)
/** In a signature, an extent that is known only at run time. */
#define ACC_DYNAMIC_EXTENT (-1)

/*===-- Errors ------------------------------------------------------------===*/

typedef enum acc_status {
  ACC_OK = 0,
  ACC_ERROR_INVALID_ARGUMENT = 1,
  ACC_ERROR_COMPILE = 2,
  ACC_ERROR_INDEX = 3,    /**< The program used an index out of bounds. */
  ACC_ERROR_SIZE = 4,     /**< The program met extents that do not fit. */
  ACC_ERROR_DIVISION = 5, /**< The program divided an integer by zero. */
  ACC_ERROR_OUT_OF_MEMORY = 6,
  ACC_ERROR_DEVICE = 7,    /**< No driver, no device, or the driver failed. */
  ACC_ERROR_FOREIGN = 8,   /**< A routine failed, or gave a wrong result. */
  ACC_ERROR_INTERNAL = 9,  /**< A bug in this library. */
  ACC_ERROR_OVERFLOW = 10, /**< The program met an integer that does not fit. */
  ACC_ERROR_INTERRUPTED = 11 /**< `acc_interrupt` ended the call. */
} acc_status;

/** The message of this thread's last failure, valid until its next one. */
ACC_API const char *acc_last_error(void);
ACC_API const char *acc_version(void);

/*===-- Values ------------------------------------------------------------===*/

/** `index` is `ACC_I64`. A bool takes a byte that holds 0 or 1. Integers are
 * unsigned where the argument or result has the attribute `acc.unsigned`. */
typedef enum acc_dtype {
  ACC_BOOL = 0,
  ACC_I8 = 1,
  ACC_I16 = 2,
  ACC_I32 = 3,
  ACC_I64 = 4,
  ACC_F16 = 5,
  ACC_BF16 = 6,
  ACC_F32 = 7,
  ACC_F64 = 8,
  ACC_U8 = 9,
  ACC_U16 = 10,
  ACC_U32 = 11,
  ACC_U64 = 12,
  ACC_C64 = 13, /**< `complex<f32>`: the real part, then the imaginary one. */
  ACC_C128 = 14
} acc_dtype;

/** The bytes of one element, or 0 if `dtype` is none of the above. */
ACC_API size_t acc_dtype_size(acc_dtype dtype);
/** "bool", "i8", "u8", "f32" and so on, or null. */
ACC_API const char *acc_dtype_name(acc_dtype dtype);

typedef enum acc_memory {
  ACC_MEMORY_HOST = 0,
  /** The context's GPU, or another, which is read through peer access if there
   * is any, and else copied from. On the CPU target the two are the same. */
  ACC_MEMORY_DEVICE = 1
} acc_memory;

/** A view of an array, which is dense and row-major unless a function takes
 * strides beside it. A scalar is one of rank 0 on the host. */
typedef struct acc_array {
  void *data; /**< Aligned to an element. May be null if there are none. */
  acc_dtype dtype;
  acc_memory memory;
  int32_t rank;
  int64_t extents[ACC_MAX_RANK];
} acc_array;

/** The type of an argument or result. */
typedef struct acc_type {
  acc_dtype dtype;
  int32_t is_scalar; /**< `f32` rather than `tensor<f32>`. */
  int32_t rank;
  int64_t extents[ACC_MAX_RANK];
} acc_type;

/*===-- Devices and contexts ----------------------------------------------===*/

typedef enum acc_target {
  ACC_TARGET_AUTO = 0, /**< CUDA if there is a usable device, else the CPU. */
  ACC_TARGET_CUDA = 1,
  ACC_TARGET_CPU = 2,
  ACC_TARGET_SIM = 3 /**< GPU kernels simulated on the CPU, for tests. */
} acc_target;

typedef struct acc_device_info {
  size_t size;
  acc_target target;
  int32_t ordinal;
  int32_t processors; /**< Multiprocessors of a GPU, or threads of the CPU. */
  int64_t memory_bytes;
  char name[256];
  char chip[16]; /**< Such as "sm_90". Empty for the CPU. */
  /* The rest is zero unless the target is CUDA. */
  char pci_bus_id[16];
  int64_t l2_cache_bytes;
  int32_t shared_memory_bytes; /**< The most that a block can have. */
  int32_t threads_per_processor;
  int32_t clock_khz;
  int32_t memory_clock_khz;
  int32_t memory_bus_bits;
  int32_t copy_engines; /**< With two, uploads overlap downloads. */
  int32_t cooperative_launch;
} acc_device_info;

/** How one CUDA device reaches the memory of another. */
typedef struct acc_peer_info {
  size_t size;
  int32_t access;
  int32_t native_atomics;
  int32_t performance_rank; /**< Of the link; lower is faster. */
} acc_peer_info;

/** Versions are 1000 * major + 10 * minor. This is that of the `cuda.h` that
 * the library was built with. */
ACC_API int32_t acc_cuda_api_version(void);
/** The newest version of CUDA that the installed driver supports. */
ACC_API acc_status acc_cuda_driver_version(int32_t *version);

/** Counts the CUDA devices. With no usable driver, sets 0 and fails. */
ACC_API acc_status acc_device_count(int32_t *count);
ACC_API acc_status acc_device_get_info(int32_t ordinal, acc_device_info *info);
ACC_API acc_status acc_device_get_peer_info(int32_t ordinal, int32_t peer,
                                            acc_peer_info *info);

/** A device, its memory pool, and the routines registered for it. Buffers and
 * events keep their context alive, so handles may be freed in any order. */
typedef struct acc_context acc_context;
/** A `CUstream` of the context, or null for the default one. Targets other
 * than CUDA ignore it, and finish their work before they return. */
typedef void *acc_stream;

/** Replaces the context's pool as the source of results, temporaries and
 * buffers. It is called from any thread that uses the context, with the CUDA
 * context current, until the context and its last buffer have been freed. */
typedef struct acc_allocator {
  void *user_data;
  /** Returns memory of the device that is aligned to 64 bytes and that work on
   * `stream` may use, or null if there is none. `bytes` is not zero. */
  void *(*allocate)(void *user_data, size_t bytes, acc_stream stream);
  /** Gets the `bytes` and `stream` of the allocation. Work that is already on
   * the stream may still be using the memory. */
  void (*deallocate)(void *user_data, void *data, size_t bytes,
                     acc_stream stream);
} acc_allocator;

typedef struct acc_context_options {
  size_t size;
  acc_target target;
  int32_t device; /**< The ordinal of a CUDA device. */
  /** A `CUcontext` that outlives this context and replaces `device`, or null
   * for the device's primary context. */
  void *cuda_context;
  acc_allocator allocator; /**< Has both functions, or neither. */
} acc_context_options;

ACC_API acc_status acc_context_create(const acc_context_options *options,
                                      acc_context **context);
ACC_API void acc_context_free(acc_context *context);
ACC_API acc_status acc_context_get_info(const acc_context *context,
                                        acc_device_info *info);
/** Waits for the work on a stream. */
ACC_API acc_status acc_synchronize(acc_context *context, acc_stream stream);

/** Counts since the context was created, of arrays in the device's memory. A
 * program's constants are left out. */
typedef struct acc_statistics {
  size_t size;
  int64_t live_bytes;
  int64_t peak_bytes;
  int64_t allocations;
  int64_t copies;    /**< Of an array, within the device. */
  int64_t transfers; /**< Of an array, between the host and the device. */
  int64_t launches;  /**< Of a kernel, on any target. */
} acc_statistics;

ACC_API acc_status acc_context_get_statistics(const acc_context *context,
                                              acc_statistics *statistics);
/** Lowers `peak_bytes` to `live_bytes`. */
ACC_API void acc_context_reset_peak(acc_context *context);

/*===-- Buffers -----------------------------------------------------------===*/

/** An array that the library owns. It belongs to the stream that made it. */
typedef struct acc_buffer acc_buffer;

/** A buffer on the device with the dtype and extents of `like`, holding a copy
 * of `like->data` unless that is null. */
ACC_API acc_status acc_buffer_create(acc_context *context, acc_stream stream,
                                     const acc_array *like,
                                     acc_buffer **buffer);
/** The same, but on the host, in page-locked memory that a GPU copies at full
 * speed and that its kernels and streams can address. `like` is on the host. */
ACC_API acc_status acc_buffer_create_pinned(acc_context *context,
                                            const acc_array *like,
                                            acc_buffer **buffer);
/** The view stays valid until the buffer is freed, and may be an input. */
ACC_API const acc_array *acc_buffer_array(const acc_buffer *buffer);
/** Copies the elements to `host`, which has room for `capacity` bytes, and
 * waits for the copy. */
ACC_API acc_status acc_buffer_read(const acc_buffer *buffer, void *host,
                                   size_t capacity);
/** Overwrites a buffer on the device with an array of its dtype and extents.
 * The copy is enqueued on `stream`, which then shares the buffer, and comes
 * between the earlier and the later work of all streams that do. */
ACC_API acc_status acc_buffer_write(acc_buffer *buffer, acc_stream stream,
                                    const acc_array *source);
/** Lets work that is enqueued on another stream from now on read the buffer.
 * If that stream is being captured, its graph keeps the memory. */
ACC_API acc_status acc_buffer_share(acc_buffer *buffer, acc_stream stream);
/** The memory is reused after the work already on the buffer's stream and those
 * that share it, which must still exist. Work on any other stream must have
 * finished with it. */
ACC_API void acc_buffer_free(acc_buffer *buffer);

/*===-- Programs ----------------------------------------------------------===*/

/** Compiled code. It runs on any context of its target. */
typedef struct acc_program acc_program;

typedef struct acc_compile_options {
  size_t size;
  /** By default the context's target, or CUDA if there is no context. */
  acc_target target;
  const char *entry; /**< By default "main". */
  const char *chip;  /**< By default the context's GPU, or else "sm_90". */
  int32_t unchecked; /**< Drops the checks in kernels. */
  int32_t contract;  /**< Allows fused multiply-add. */
  int32_t fast_math; /**< Allows that, and approximate functions. */
  int32_t no_fuse;   /**< Stores every array. */
  /** Paths of LLVM bitcode files that define scalar foreign functions. */
  const char *const *bitcode_files;
  size_t bitcode_file_count;
  /** Overrides of the planner's tunings, as "name=value,name=value". */
  const char *tuning;
} acc_compile_options;

/** Compiles MLIR text or bytecode; `name` is what messages call it. `context`
 * only supplies defaults and may be null: compiling needs no GPU. */
ACC_API acc_status acc_compile(const acc_context *context, const char *source,
                               size_t source_size, const char *name,
                               const acc_compile_options *options,
                               acc_program **program);

/** Sets a flag for each of a program's `count` inputs that it reads, and clears
 * it if at most the extents are needed. This runs only the first passes of the
 * compiler. A null `entry` means "main". */
ACC_API acc_status acc_find_read_inputs(const char *source, size_t source_size,
                                        const char *name, const char *entry,
                                        int32_t *flags, size_t count);

/** A program in a file from `acc-export`, whose header gives its address. */
typedef struct acc_image acc_image;
/** Takes the image's code for the context's target. Unlike `acc_compile`, this
 * is in libacc-runtime too. The image must outlive the program. */
ACC_API acc_status acc_program_load(const acc_context *context,
                                    const acc_image *image,
                                    acc_program **program);
ACC_API void acc_program_free(acc_program *program);

/* What these return lives as long as the program. Past the last argument,
 * result or kernel, it is null. */

ACC_API size_t acc_program_argument_count(const acc_program *program);
ACC_API const acc_type *acc_program_argument(const acc_program *program,
                                             size_t index);
ACC_API size_t acc_program_result_count(const acc_program *program);
ACC_API const acc_type *acc_program_result(const acc_program *program,
                                           size_t index);
/** The compiler's warnings, or "". */
ACC_API const char *acc_program_warnings(const acc_program *program);
/** The kernels, what fused into each, their strategies and the temporaries. */
ACC_API const char *acc_program_explanation(const acc_program *program);
/** Whether `acc_compile` found the program in the disk cache. */
ACC_API int32_t acc_program_is_cached(const acc_program *program);
/** Whether it has loops or many kernels, and so is worth interrupting. */
ACC_API int32_t acc_program_may_run_long(const acc_program *program);
/** Each variant of each GPU kernel is a PTX module of its own. */
ACC_API size_t acc_program_kernel_count(const acc_program *program);
ACC_API const char *acc_program_kernel_name(const acc_program *program,
                                            size_t index);
/** Compiles the variant if no call has yet, and is null if that fails. */
ACC_API const char *acc_program_kernel_ptx(const acc_program *program,
                                           size_t index);
/** All the variants in one module, which is "" if there are none. */
ACC_API const char *acc_program_ptx(const acc_program *program);

/*===-- Running -----------------------------------------------------------===*/

/** Runs a program on a stream. Inputs never change, and results never alias
 * inputs or each other. Host inputs are copied for a GPU, and may be reused as
 * soon as the call returns.
 *
 * `outputs` is null, or has an entry for each result. An entry whose `data` is
 * not null receives its result, and must have that result's dtype and extents.
 * It may overlap an input, at the price of a copy, but not another output. If
 * the call fails, its contents are undefined.
 *
 * `results` has an entry for each result. Each is set to a new buffer, or to
 * null if the result went to `outputs` or the call failed. A scalar's buffer is
 * on the host. `results` may be null if every result has an output.
 *
 * The call waits for the stream only if it has checks left in its kernels,
 * needs a value on the host, or copies an array from or to the host. On a
 * stream that is being captured into a CUDA graph, such a call fails and the
 * capture goes on. The context must outlive the graph. */
ACC_API acc_status acc_run(acc_context *context, const acc_program *program,
                           acc_stream stream, const acc_array *inputs,
                           size_t input_count, const acc_array *outputs,
                           acc_buffer **results, size_t result_count);

/** The same for inputs that need not be dense. `strides` is null, or has an
 * entry for each input: null if it is dense, or else a stride for each axis.
 * Strides count elements, and may be zero or negative. `data` points to the
 * element whose indices are all zero. The memory from the lowest element to the
 * highest, called the span, must be readable and have at most
 * `ACC_MAX_ELEMENTS`. An output overlaps an input if it overlaps its span.
 *
 * Inputs are read in place, by a version of the program that is compiled when a
 * call first has their layouts. A layout is the order of the axes in memory,
 * and which of them are contiguous, reversed or broadcast. A program from
 * `acc_program_load` has no other versions: it copies a strided input on the
 * host, and refuses one on a GPU. */
ACC_API acc_status acc_run_strided(acc_context *context,
                                   const acc_program *program,
                                   acc_stream stream, const acc_array *inputs,
                                   const int64_t *const *strides,
                                   size_t input_count, const acc_array *outputs,
                                   acc_buffer **results, size_t result_count);

/** Compiles now the version that `acc_run_strided` would run for these inputs,
 * whose `data` is ignored. Gives a new handle that runs as `program` does, but
 * whose warnings, explanation and kernels are those of the version. */
ACC_API acc_status acc_program_for_strides(const acc_program *program,
                                           const acc_array *inputs,
                                           const int64_t *const *strides,
                                           size_t input_count,
                                           acc_program **version);

/*===-- Interrupting ------------------------------------------------------===*/

/** A request that a thread's calls end, such as a user's Ctrl-C. */
typedef struct acc_interrupter acc_interrupter;

ACC_API acc_status acc_interrupter_create(acc_interrupter **interrupter);
ACC_API void acc_interrupter_free(acc_interrupter *interrupter);
/** Makes this thread's calls of `acc_run` and `acc_pipeline_pop` watch the
 * interrupter, or none if it is null. One thread at a time may watch it. Such a
 * call waits for kernels that have loops, as it does for those with checks. */
ACC_API void acc_interrupter_watch(acc_interrupter *interrupter);
/** Fails the watching thread's current call and its later ones, with
 * `ACC_ERROR_INTERRUPTED`. A signal handler may call this. */
ACC_API void acc_interrupt(acc_interrupter *interrupter);

/*===-- Pipelines: a sequence of inputs through one program ---------------===*/

/** A queue of calls, called items. While one runs, the next is uploaded and the
 * one before is downloaded. It works on streams and a thread of its own, on
 * which native routines are called too. One thread may push while another pops.
 *
 *     while (there are inputs, or acc_pipeline_pending(pipeline) > 0)
 *       if (there are inputs, and !acc_pipeline_is_full(pipeline))
 *         acc_pipeline_push(pipeline, inputs, input_count);
 *       else
 *         acc_pipeline_pop(pipeline, results, result_count);
 */
typedef struct acc_pipeline acc_pipeline;

typedef struct acc_pipeline_options {
  size_t size;
  /** The most items pushed and not yet popped, which bounds the memory in use.
   * By default 3, and at most 64. */
  int32_t depth;
} acc_pipeline_options;

/** The program must outlive the pipeline. */
ACC_API acc_status acc_pipeline_create(acc_context *context,
                                       const acc_program *program,
                                       const acc_pipeline_options *options,
                                       acc_pipeline **pipeline);
/** Drops the items that have not started, and interrupts the others. */
ACC_API void acc_pipeline_free(acc_pipeline *pipeline);
/** The items pushed and not yet popped. */
ACC_API size_t acc_pipeline_pending(const acc_pipeline *pipeline);
ACC_API int32_t acc_pipeline_is_full(const acc_pipeline *pipeline);

/** Adds an item, unless it fails, as it does if the pipeline is full. Extents
 * may differ between items. Host inputs are copied, and may be reused as soon
 * as this returns. Device inputs are read in place: they must be complete now,
 * and stay unchanged until the item is popped. */
ACC_API acc_status acc_pipeline_push(acc_pipeline *pipeline,
                                     const acc_array *inputs,
                                     size_t input_count);
/** The same, with strides as for `acc_run_strided`. */
ACC_API acc_status acc_pipeline_push_strided(acc_pipeline *pipeline,
                                             const acc_array *inputs,
                                             const int64_t *const *strides,
                                             size_t input_count);
/** Waits for the oldest item and removes it. Sets each of `results` to a new
 * buffer on the host, which may outlive the pipeline, and whose memory a later
 * item reuses once it is freed. If the item's call failed, returns that failure
 * and sets them to null; the other items are unaffected. If the wait is
 * interrupted, the item stays. */
ACC_API acc_status acc_pipeline_pop(acc_pipeline *pipeline,
                                    acc_buffer **results, size_t result_count);

/*===-- Native routines, for `acc.foreign` --------------------------------===*/

typedef struct acc_routine_call acc_routine_call;
struct acc_routine_call {
  void *user_data;
  /** Where to enqueue work. On a GPU, the CUDA context is current. */
  acc_stream stream;
  /** Read only. Arrays are on the device, and scalars on the host. */
  const acc_array *arguments;
  size_t argument_count;
  const acc_type *result_types;
  size_t result_count;
  /** Call once for each result, with an extent for each of its axes. Sets
   * `*data` to where to write it: on the device, or the host for a scalar. */
  acc_status (*allocate)(const acc_routine_call *call, size_t result,
                         const int64_t *extents, void **data);
};

/** Returns null, or a message that fails the call and outlives the routine. */
typedef const char *(*acc_routine)(const acc_routine_call *call);

/** Makes later calls on this context use `routine` instead of the fallback of
 * an `acc.foreign` with this name. A null routine restores the fallback. */
ACC_API acc_status acc_register_routine(acc_context *context, const char *name,
                                        acc_routine routine, void *user_data);

/*===-- Streams and events ------------------------------------------------===*/

typedef struct acc_stream_options {
  size_t size;
  int32_t non_blocking; /**< Is not ordered with the default stream. */
  /** Lower is more urgent. It is clamped to the device's range. */
  int32_t priority;
} acc_stream_options;

/** Gives null on targets other than CUDA. */
ACC_API acc_status acc_stream_create(acc_context *context,
                                     const acc_stream_options *options,
                                     acc_stream *stream);
/** Work that is already on the stream still runs. */
ACC_API void acc_stream_free(acc_context *context, acc_stream stream);

typedef enum acc_comparison {
  /** The word minus the value is not negative, as a signed word. */
  ACC_WAIT_AT_LEAST = 0,
  ACC_WAIT_EQUAL = 1,
  ACC_WAIT_ANY_BIT = 2 /**< The word and the value have a set bit in common. */
} acc_comparison;

/** Stores to a word of 32 or 64 `bits`, in device or pinned memory, after the
 * work that is already on the stream. */
ACC_API acc_status acc_stream_write_value(acc_context *context,
                                          acc_stream stream, void *word,
                                          int32_t bits, uint64_t value);
/** Holds back later work on the stream until such a word passes a comparison.
 * On targets other than CUDA, the calling thread waits. */
ACC_API acc_status acc_stream_wait_value(acc_context *context,
                                         acc_stream stream, const void *word,
                                         int32_t bits, uint64_t value,
                                         acc_comparison comparison);

/** A point in a stream, stamped with the time when the device reaches it. */
typedef struct acc_event acc_event;

ACC_API acc_status acc_event_record(acc_context *context, acc_stream stream,
                                    acc_event **event);
/** Stands for the caller's `CUevent`, which must outlive it. */
ACC_API acc_status acc_event_import(acc_context *context, void *cuda_event,
                                    acc_event **event);
/** The event's `CUevent`, or null on targets other than CUDA. */
ACC_API void *acc_event_cuda_handle(const acc_event *event);
ACC_API acc_status acc_event_synchronize(const acc_event *event);
/** Holds back later work on the stream until an event of any context. */
ACC_API acc_status acc_stream_wait_event(acc_context *context,
                                         acc_stream stream,
                                         const acc_event *event);
/** Waits for two events of one context, and gives the time between them. */
ACC_API acc_status acc_event_elapsed(const acc_event *start,
                                     const acc_event *end, double *seconds);
ACC_API void acc_event_free(acc_event *event);

/* NOLINTEND(modernize-*,readability-identifier-naming,*-enum-size) */

#ifdef __cplusplus
}
#endif

#endif /* ACC_H */
