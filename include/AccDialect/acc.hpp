//===- acc.hpp - The C API, with destructors and exceptions -----*- C++ -*-===//
//
// Each class owns one handle of acc.h, which documents what the calls do. It
// can be moved but not copied, and `get` gives the handle. Needs C++17, and
// nothing but acc.h.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_ACC_HPP
#define ACCDIALECT_ACC_HPP

#include "acc.h"

#include <algorithm>
#include <complex>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <type_traits>
#include <vector>

namespace acc {

class Error : public std::runtime_error {
public:
  Error(acc_status status, const char *message)
      : std::runtime_error(message), status(status) {}
  acc_status getStatus() const { return status; }

private:
  acc_status status;
};

/// Throws this thread's last error unless the status is success.
inline void check(acc_status status) {
  if (status != ACC_OK)
    throw Error(status, acc_last_error());
}

template <typename T>
constexpr acc_dtype getDtype() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "T is no dtype");
  constexpr int kLog2 = (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4);
  if (std::is_same_v<T, bool>)
    return ACC_BOOL;
  if (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? ACC_F32 : ACC_F64;
  return static_cast<acc_dtype>((std::is_signed_v<T> ? ACC_I8 : ACC_U8) +
                                kLog2);
}

template <>
constexpr acc_dtype getDtype<std::complex<float>>() {
  return ACC_C64;
}
template <>
constexpr acc_dtype getDtype<std::complex<double>>() {
  return ACC_C128;
}

/// A view of an array. With no extents, it is a scalar.
template <typename T>
acc_array view(const T *data, std::initializer_list<int64_t> extents,
               acc_memory memory = ACC_MEMORY_HOST) {
  if (extents.size() > ACC_MAX_RANK)
    throw Error(ACC_ERROR_INVALID_ARGUMENT, "expected a rank from 0 to 8");
  acc_array array{const_cast<T *>(data),
                  getDtype<T>(),
                  memory,
                  static_cast<int32_t>(extents.size()),
                  {}};
  std::copy(extents.begin(), extents.end(), array.extents);
  return array;
}

template <typename T>
acc_array view(const std::vector<T> &elements) {
  return view(elements.data(), {static_cast<int64_t>(elements.size())});
}

/// An input that need not be dense.
struct Strided {
  /// The strides count elements. With none, the array is dense.
  Strided(const acc_array &array, std::vector<int64_t> strides = {})
      : array(array), strides(std::move(strides)) {}

  acc_array array;
  std::vector<int64_t> strides;
};

namespace detail {

/// Inputs as acc.h takes them. They must outlive this.
struct StridedInputs {
  explicit StridedInputs(const std::vector<Strided> &inputs) {
    for (const auto &[array, given] : inputs) {
      if (!given.empty() && given.size() != static_cast<size_t>(array.rank))
        throw Error(ACC_ERROR_INVALID_ARGUMENT,
                    "expected a stride for each axis, or none");
      arrays.push_back(array);
      strides.push_back(given.empty() ? nullptr : given.data());
    }
  }

  std::vector<acc_array> arrays;
  std::vector<const int64_t *> strides;
};

template <typename Raw, void (*Free)(Raw *)>
class Handle {
public:
  /// Takes over a handle from the C API.
  explicit Handle(Raw *handle = nullptr) : handle(handle) {}
  Raw *get() const { return handle.get(); }

protected:
  /// The handle that a function sets through its last parameter.
  template <typename Function, typename... Arguments>
  static Raw *create(Function function, Arguments... arguments) {
    Raw *created = nullptr;
    check(function(arguments..., &created));
    return created;
  }

private:
  struct Deleter {
    void operator()(Raw *owned) const { Free(owned); }
  };
  std::unique_ptr<Raw, Deleter> handle;
};

template <typename Struct>
const Struct *sized(Struct &options) {
  options.size = sizeof(options);
  return &options;
}

} // namespace detail

/// Here and below, the `size` of a struct of options need not be set.
class Context : public detail::Handle<acc_context, acc_context_free> {
public:
  explicit Context(acc_context_options options = {})
      : Handle(create(acc_context_create, detail::sized(options))) {}

  acc_device_info getInfo() const { return query(acc_context_get_info); }
  acc_statistics getStatistics() const {
    return query(acc_context_get_statistics);
  }
  void synchronize(acc_stream stream = nullptr) const {
    check(acc_synchronize(get(), stream));
  }
  void registerRoutine(const char *name, acc_routine routine,
                       void *userData = nullptr) const {
    check(acc_register_routine(get(), name, routine, userData));
  }

private:
  template <typename Struct>
  Struct query(acc_status (*function)(const acc_context *, Struct *)) const {
    Struct result{};
    result.size = sizeof(result);
    check(function(get(), &result));
    return result;
  }
};

class Event : public detail::Handle<acc_event, acc_event_free> {
public:
  using Handle::Handle;
  /// Records the event.
  explicit Event(const Context &context, acc_stream stream = nullptr)
      : Handle(create(acc_event_record, context.get(), stream)) {}
  static Event borrow(const Context &context, void *cudaEvent) {
    return Event(create(acc_event_import, context.get(), cudaEvent));
  }

  void synchronize() const { check(acc_event_synchronize(get())); }
  double getSecondsSince(const Event &start) const {
    double seconds = 0;
    check(acc_event_elapsed(start.get(), get(), &seconds));
    return seconds;
  }
};

/// Must be destroyed after its buffers, and before its context.
class Stream {
public:
  explicit Stream(const Context &context, acc_stream_options options = {})
      : stream(nullptr, Deleter{context.get()}) {
    acc_stream created = nullptr;
    check(acc_stream_create(context.get(), detail::sized(options), &created));
    stream.reset(created);
  }

  acc_stream get() const { return stream.get(); }
  operator acc_stream() const { return get(); }

  void synchronize() const { check(acc_synchronize(getContext(), get())); }
  void wait(const Event &event) const {
    check(acc_stream_wait_event(getContext(), get(), event.get()));
  }
  /// A word is an unsigned integer of 32 or 64 bits.
  template <typename Word>
  void write(Word *word, uint64_t value) const {
    check(acc_stream_write_value(getContext(), get(), word, 8 * sizeof(Word),
                                 value));
  }
  template <typename Word>
  void wait(const Word *word, uint64_t value,
            acc_comparison comparison = ACC_WAIT_AT_LEAST) const {
    check(acc_stream_wait_value(getContext(), get(), word, 8 * sizeof(Word),
                                value, comparison));
  }

private:
  struct Deleter {
    void operator()(acc_stream owned) const { acc_stream_free(context, owned); }
    acc_context *context;
  };

  acc_context *getContext() const { return stream.get_deleter().context; }

  std::unique_ptr<void, Deleter> stream;
};

class Buffer : public detail::Handle<acc_buffer, acc_buffer_free> {
public:
  using Handle::Handle;
  Buffer(const Context &context, const acc_array &like,
         acc_stream stream = nullptr)
      : Handle(create(acc_buffer_create, context.get(), stream, &like)) {}
  static Buffer pinned(const Context &context, const acc_array &like) {
    return Buffer(create(acc_buffer_create_pinned, context.get(), &like));
  }

  const acc_array &getArray() const { return *acc_buffer_array(get()); }
  operator const acc_array &() const { return getArray(); }

  size_t countElements() const {
    size_t count = 1;
    for (int32_t axis = 0; axis < getArray().rank; ++axis)
      count *= getArray().extents[axis];
    return count;
  }

  /// The elements, wherever they lie. Throws unless `T` is their dtype.
  template <typename T>
  T *getData() const {
    if (getArray().dtype != getDtype<T>())
      throw Error(ACC_ERROR_INVALID_ARGUMENT, "the buffer has another dtype");
    return static_cast<T *>(getArray().data);
  }

  void write(const acc_array &source, acc_stream stream = nullptr) const {
    check(acc_buffer_write(get(), stream, &source));
  }
  void share(acc_stream stream) const {
    check(acc_buffer_share(get(), stream));
  }

  /// Copies the elements to the host, and waits for that.
  template <typename T>
  std::vector<T> read() const {
    getData<T>();
    std::vector<T> elements(countElements());
    check(acc_buffer_read(get(), elements.data(), elements.size() * sizeof(T)));
    return elements;
  }
};

namespace detail {

/// The buffers that a function writes to an array of handles.
template <typename Function>
std::vector<Buffer> collect(size_t count, const Function &function) {
  std::vector<acc_buffer *> handles(count);
  std::vector<Buffer> buffers;
  buffers.reserve(count); // Nothing may throw once there are handles.
  check(function(handles.data()));
  for (acc_buffer *handle : handles)
    buffers.emplace_back(handle);
  return buffers;
}

} // namespace detail

class Program : public detail::Handle<acc_program, acc_program_free> {
public:
  using Handle::Handle;
  /// Compiles for the context's device.
  Program(const Context &context, std::string_view source,
          const char *name = nullptr, acc_compile_options options = {})
      : Handle(create(acc_compile, context.get(), source.data(), source.size(),
                      name, detail::sized(options))) {}

  size_t countArguments() const { return acc_program_argument_count(get()); }
  size_t countResults() const { return acc_program_result_count(get()); }
  const char *getWarnings() const { return acc_program_warnings(get()); }
  const char *getExplanation() const { return acc_program_explanation(get()); }

  std::vector<Buffer> run(const Context &context,
                          const std::vector<acc_array> &inputs,
                          acc_stream stream = nullptr) const {
    return detail::collect(countResults(), [&](acc_buffer **results) {
      return acc_run(context.get(), get(), stream, inputs.data(), inputs.size(),
                     nullptr, results, countResults());
    });
  }

  /// Writes the results into the caller's arrays.
  void runInto(const Context &context, const std::vector<acc_array> &inputs,
               const std::vector<acc_array> &outputs,
               acc_stream stream = nullptr) const {
    check(acc_run(context.get(), get(), stream, inputs.data(), inputs.size(),
                  outputs.data(), nullptr, outputs.size()));
  }

  std::vector<Buffer> runStrided(const Context &context,
                                 const std::vector<Strided> &inputs,
                                 acc_stream stream = nullptr) const {
    detail::StridedInputs given(inputs);
    return detail::collect(countResults(), [&](acc_buffer **results) {
      return acc_run_strided(context.get(), get(), stream, given.arrays.data(),
                             given.strides.data(), inputs.size(), nullptr,
                             results, countResults());
    });
  }

  void runStridedInto(const Context &context,
                      const std::vector<Strided> &inputs,
                      const std::vector<acc_array> &outputs,
                      acc_stream stream = nullptr) const {
    detail::StridedInputs given(inputs);
    check(acc_run_strided(context.get(), get(), stream, given.arrays.data(),
                          given.strides.data(), inputs.size(), outputs.data(),
                          nullptr, outputs.size()));
  }

  Program forStrides(const std::vector<Strided> &inputs) const {
    detail::StridedInputs given(inputs);
    return Program(create(acc_program_for_strides, get(), given.arrays.data(),
                          given.strides.data(), inputs.size()));
  }
};

class Interrupter
    : public detail::Handle<acc_interrupter, acc_interrupter_free> {
public:
  Interrupter() : Handle(create(acc_interrupter_create)) {}

  /// Lasts until this thread watches another, or destroys this one.
  void watch() const { acc_interrupter_watch(get()); }
  void interrupt() const { acc_interrupt(get()); }
};

/// Must be destroyed before its program.
class Pipeline : public detail::Handle<acc_pipeline, acc_pipeline_free> {
public:
  Pipeline(const Context &context, const Program &program,
           acc_pipeline_options options = {})
      : Handle(create(acc_pipeline_create, context.get(), program.get(),
                      detail::sized(options))),
        resultCount(program.countResults()) {}

  size_t countPending() const { return acc_pipeline_pending(get()); }
  bool isFull() const { return acc_pipeline_is_full(get()) != 0; }

  void push(const std::vector<acc_array> &inputs) const {
    check(acc_pipeline_push(get(), inputs.data(), inputs.size()));
  }
  void pushStrided(const std::vector<Strided> &inputs) const {
    detail::StridedInputs given(inputs);
    check(acc_pipeline_push_strided(get(), given.arrays.data(),
                                    given.strides.data(), inputs.size()));
  }
  std::vector<Buffer> pop() const {
    return detail::collect(resultCount, [&](acc_buffer **results) {
      return acc_pipeline_pop(get(), results, resultCount);
    });
  }

private:
  size_t resultCount;
};

} // namespace acc

#endif // ACCDIALECT_ACC_HPP
