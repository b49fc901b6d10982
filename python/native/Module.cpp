//===- Module.cpp - acc._native, a binding of the C API -------------------===//
//
// Policy is left to Python. Only what a warm call does for each argument is
// here, in `Arguments`.
//
//===----------------------------------------------------------------------===//

#include "Handles.h"
#include "TorchPool.h"
#include "Xla.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cstring>

namespace acc::python {

namespace {

using Address = uintptr_t;

acc_stream toStream(Address address) {
  return reinterpret_cast<acc_stream>(address);
}

/// The inputs of one call.
struct Arguments {
  nb::tuple objects;
  std::vector<acc_array> arrays;
  /// For each input its strides, or null if it is dense. Empty if they all are.
  std::vector<const int64_t *> strides;
  std::vector<std::vector<int64_t>> strideLists;
  /// Python's numbers, as the program reads them.
  std::vector<int64_t> numbers;
  /// What a program is specific to: for each input its dtype, its rank or 'w'
  /// if it is weak or 's' if it is another scalar, and a bit for each extent
  /// that is 1; then the device, plus one.
  std::string key;
  /// What else the results are specific to: the class of each array, and
  /// whether its library tracks its gradient.
  std::string origins;
  int32_t device = kHost;
  acc_stream stream = nullptr;

  const int64_t *const *getStrides() const {
    return strides.empty() ? nullptr : strides.data();
  }

  bool addNumber(nb::handle object) {
    int64_t bits = 0;
    acc_dtype dtype = ACC_I64;
    if (PyFloat_CheckExact(object.ptr())) {
      auto number = nb::cast<double>(object);
      std::memcpy(&bits, &number, sizeof(bits));
      dtype = ACC_F64;
    } else if (!PyLong_CheckExact(object.ptr()) ||
               !nb::try_cast(object, bits)) {
      return false;
    }
    arrays.push_back({.data = &numbers.emplace_back(bits), .dtype = dtype});
    key += {static_cast<char>(dtype), 'w', 0};
    return true;
  }

  bool addArray(nb::handle object) {
    Elements elements;
    if (nb::isinstance<View>(object))
      elements = nb::cast<const View &>(object);
    else if (!borrowDirectly(object, elements, stream))
      return false;
    auto &[array, home, steps, isTracked] = elements;
    if (home != kHost && device != kHost && home != device)
      return false;
    device = std::max(device, home);

    int ones = 0;
    for (int32_t axis = 0; axis < array.rank; ++axis)
      ones |= (array.extents[axis] == 1) << axis;
    bool isScalar = array.rank == 0 && array.memory == ACC_MEMORY_HOST;
    key += {static_cast<char>(array.dtype),
            isScalar ? 's' : static_cast<char>(array.rank),
            static_cast<char>(ones)};
    auto origin = Address(object.type().ptr()) | Address(isTracked);
    origins.append(reinterpret_cast<const char *>(&origin), sizeof(origin));
    if (!steps.empty()) {
      strides.resize(objects.size());
      strides[arrays.size()] =
          strideLists.emplace_back(std::move(steps)).data();
    }
    arrays.push_back(array);
    return true;
  }

  /// The key, the origins, and then all the extents.
  nb::bytes getExactKey() const {
    std::string exact = key + origins;
    for (const acc_array &array : arrays)
      exact.append(reinterpret_cast<const char *>(array.extents),
                   array.rank * sizeof(int64_t));
    return nb::bytes(exact.data(), exact.size());
  }

  /// The extents of all the inputs, one input after another.
  nb::list listExtents() const {
    nb::list extents;
    for (const acc_array &array : arrays)
      for (int32_t axis = 0; axis < array.rank; ++axis)
        extents.append(array.extents[axis]);
    return extents;
  }
};

std::optional<Arguments> describeArguments(const nb::tuple &objects) {
  Arguments arguments{.objects = objects};
  arguments.arrays.reserve(objects.size());
  arguments.numbers.reserve(objects.size());
  for (nb::handle object : objects)
    if (!arguments.addNumber(object) && !arguments.addArray(object))
      return std::nullopt;
  arguments.key += static_cast<char>(arguments.device + 1);
  return arguments;
}

View wrap(acc_buffer *buffer, const Context &context, acc_stream stream) {
  View view;
  view.array = *acc_buffer_array(buffer);
  view.context = &context;
  view.stream = stream;
  view.buffer.reset(buffer);
  if (context.info.target == ACC_TARGET_CPU)
    view.array.memory = ACC_MEMORY_HOST;
  else if (context.info.target == ACC_TARGET_CUDA &&
           view.array.memory == ACC_MEMORY_DEVICE)
    view.device = context.info.ordinal;
  return view;
}

struct Program {
  const Context *context;
  Owned<acc_program, acc_program_free> handle;

  /// Has `produce` fill a buffer for each result, and wraps them.
  nb::list collect(acc_stream stream, const auto &produce) const {
    std::vector<acc_buffer *> buffers(acc_program_result_count(handle.get()));
    checkUnlocked([&] { return produce(buffers.data(), buffers.size()); },
                  acc_program_may_run_long(handle.get()));
    nb::list views;
    for (acc_buffer *buffer : buffers)
      views.append(nb::cast(wrap(buffer, *context, stream)));
    return views;
  }

  nb::list run(const Arguments &inputs) const {
    return collect(inputs.stream, [&](acc_buffer **results, size_t count) {
      return acc_run_strided(context->handle, handle.get(), inputs.stream,
                             inputs.arrays.data(), inputs.getStrides(),
                             inputs.arrays.size(), nullptr, results, count);
    });
  }

  /// Gives each result as a view, and a capsule of the tensor that holds its
  /// elements. That is None for a view that holds them itself.
  nb::list runInTorchPool(const Arguments &inputs) const {
    bool isBeside =
        inputs.device != kHost || context->info.target == ACC_TARGET_CPU;
    acc_context *runner =
        isBeside ? getTorchContext(*context) : context->handle;
    nb::list views =
        collect(inputs.stream, [&](acc_buffer **results, size_t count) {
          return acc_run_strided(runner, handle.get(), inputs.stream,
                                 inputs.arrays.data(), inputs.getStrides(),
                                 inputs.arrays.size(), nullptr, results, count);
        });
    nb::list pairs;
    for (nb::handle view : views) {
      View &own = nb::cast<View &>(view);
      nb::object holder = nb::none();
      if (void *tensor = takeTensor(own.array)) {
        own.buffer.reset();
        holder = nb::capsule(tensor);
      }
      pairs.append(nb::make_tuple(view, holder));
    }
    return pairs;
  }

  /// Writes to dense tensors, on PyTorch's current stream if they are on a GPU.
  /// On the CPU, temporaries are quicker from acc's pool, which keeps its
  /// pages.
  void runInto(const Arguments &inputs, const nb::tuple &objects) const {
    acc_stream stream = inputs.stream;
    std::vector<acc_array> outputs;
    outputs.reserve(objects.size());
    for (nb::handle object : objects) {
      Elements elements;
      if (!borrowDirectly(object, elements, stream) ||
          !elements.strides.empty())
        throw nb::type_error("an output must be a dense array with memory");
      outputs.push_back(elements.array);
    }
    acc_context *runner =
        inputs.device == kHost ? context->handle : getTorchContext(*context);
    checkUnlocked(
        [&] {
          return acc_run_strided(runner, handle.get(), stream,
                                 inputs.arrays.data(), inputs.getStrides(),
                                 inputs.arrays.size(), outputs.data(), nullptr,
                                 outputs.size());
        },
        acc_program_may_run_long(handle.get()));
  }

  Program forArguments(const Arguments &inputs) const {
    acc_program *version = nullptr;
    checkUnlocked([&] {
      return acc_program_for_strides(handle.get(), inputs.arrays.data(),
                                     inputs.getStrides(), inputs.arrays.size(),
                                     &version);
    });
    return {context, decltype(handle)(version)};
  }
};

Program compile(const Context *context, const std::string &source, bool checked,
                bool contract, bool fastMath, bool fuse,
                const std::string &tuning,
                const std::optional<std::string> &chip) {
  acc_compile_options options{.size = sizeof(options),
                              .chip = chip ? chip->c_str() : nullptr,
                              .unchecked = !checked,
                              .contract = contract,
                              .fast_math = fastMath,
                              .no_fuse = !fuse,
                              .tuning = tuning.c_str()};
  acc_program *program = nullptr;
  checkUnlocked([&] {
    return acc_compile(context ? context->handle : nullptr, source.data(),
                       source.size(), "<traced>", &options, &program);
  });
  return {context, decltype(Program::handle)(program)};
}

nb::list findReadInputs(const std::string &source, size_t count) {
  std::vector<int32_t> flags(count);
  checkUnlocked([&] {
    return acc_find_read_inputs(source.data(), source.size(), "<traced>",
                                nullptr, flags.data(), count);
  });
  nb::list list;
  for (int32_t flag : flags)
    list.append(flag != 0);
  return list;
}

struct Pipeline {
  const Program *program;
  Owned<acc_pipeline, acc_pipeline_free> handle;

  nb::list pop() {
    try {
      return program->collect(nullptr, [&](acc_buffer **results, size_t count) {
        return acc_pipeline_pop(handle.get(), results, count);
      });
    } catch (const nb::python_error &error) {
      // Ctrl-C ends the items too, though its traceback keeps this alive.
      if (!error.matches(PyExc_Exception))
        handle.reset();
      throw;
    }
  }
};

struct Event {
  Owned<acc_event, acc_event_free> handle;
};

void bindContext(nb::module_ &m) {
  nb::class_<Event>(m, "Event").def("wait", [](const Event &self) {
    checkUnlocked([&] { return acc_event_synchronize(self.handle.get()); });
  });
  m.def("count_devices", [] {
    int32_t count = 0;
    acc_device_count(&count); // With no driver, there are none.
    return count;
  });
  m.def(
      "create_context",
      [](int target, int32_t device) {
        acc_context_options options{.size = sizeof(options),
                                    .target = static_cast<acc_target>(target),
                                    .device = device};
        auto context = std::make_unique<Context>();
        checkUnlocked(
            [&] { return acc_context_create(&options, &context->handle); });
        check(acc_context_get_info(context->handle, &context->info));
        return context.release();
      },
      nb::rv_policy::reference);
  nb::class_<Context>(m, "Context")
      .def_prop_ro("target",
                   [](const Context &self) -> int { return self.info.target; })
      .def_prop_ro("ordinal",
                   [](const Context &self) { return self.info.ordinal; })
      .def("record",
           [](const Context &self, Address stream) {
             acc_event *event = nullptr;
             check(acc_event_record(self.handle, toStream(stream), &event));
             return Event{decltype(Event::handle)(event)};
           })
      .def("statistics", [](const Context &self) {
        nb::list all;
        for (acc_context *each : {self.handle, self.forTorch}) {
          acc_statistics counts{.size = sizeof(counts)};
          if (each)
            check(acc_context_get_statistics(each, &counts));
          all.append(nb::make_tuple(counts.live_bytes, counts.peak_bytes,
                                    counts.allocations, counts.copies,
                                    counts.transfers, counts.launches));
        }
        return all;
      });
}

void bindView(nb::module_ &m) {
  m.def("from_capsule", importCapsule);
  m.def("to_capsule", exportCapsule);
  nb::class_<View>(m, "View")
      .def_ro("device", &View::device)
      .def_ro("strides", &View::strides)
      .def_rw("keep", &View::keep)
      .def_prop_ro(
          "context", [](const View &self) { return self.context; },
          nb::rv_policy::reference)
      .def_prop_ro("stream",
                   [](const View &self) { return Address(self.stream); })
      .def_prop_ro("address",
                   [](const View &self) { return Address(self.array.data); })
      .def_prop_ro(
          "is_on_host",
          [](const View &self) { return self.array.memory == ACC_MEMORY_HOST; })
      .def_prop_rw(
          "dtype", [](const View &self) -> int { return self.array.dtype; },
          [](View &self, int dtype) {
            self.array.dtype = static_cast<acc_dtype>(dtype);
          })
      .def_prop_ro("shape",
                   [](const View &self) {
                     return std::vector(self.array.extents,
                                        self.array.extents + self.array.rank);
                   })
      .def("read",
           [](const View &self, Address host, size_t bytes) {
             checkUnlocked([&] {
               return acc_buffer_read(self.buffer.get(),
                                      reinterpret_cast<void *>(host), bytes);
             });
           })
      .def("write",
           [](View &self, const View &source, Address stream) {
             checkUnlocked([&] {
               return acc_buffer_write(self.buffer.get(), toStream(stream),
                                       &source.array);
             });
           })
      .def("share",
           [](View &self, Address reader) {
             check(acc_buffer_share(self.buffer.get(), toStream(reader)));
           })
      .def("copy", [](const View &self, Address stream) {
        acc_buffer *copy = nullptr;
        checkUnlocked([&] {
          return acc_buffer_create(self.context->handle, toStream(stream),
                                   &self.array, &copy);
        });
        return wrap(copy, *self.context, toStream(stream));
      });
}

void bindProgram(nb::module_ &m) {
  using namespace nb::literals;
  m.def("describe", describeArguments);
  m.def("xla_handler", [](bool isForGpu) -> nb::object {
    void *handler = getXlaHandler(isForGpu);
    return handler ? nb::object(nb::capsule(handler)) : nb::none();
  });
  nb::class_<Arguments>(m, "Arguments")
      .def_prop_ro("key",
                   [](const Arguments &self) {
                     return nb::bytes(self.key.data(), self.key.size());
                   })
      .def_prop_ro("exact_key", &Arguments::getExactKey)
      .def_prop_ro("extents", &Arguments::listExtents)
      .def_ro("device", &Arguments::device)
      .def_prop_rw(
          "stream", [](const Arguments &self) { return Address(self.stream); },
          [](Arguments &self, Address to) { self.stream = toStream(to); });

  m.def("compile", compile, "context"_a.none(), "source"_a, "checked"_a,
        "contract"_a, "fast_math"_a, "fuse"_a, "tuning"_a, "chip"_a.none());
  m.def("find_read_inputs", findReadInputs, "source"_a, "count"_a);
  nb::class_<Program>(m, "Program")
      .def("run", &Program::run)
      .def("run_in_torch_pool", &Program::runInTorchPool)
      .def("run_into", &Program::runInto)
      .def("offer_to_xla",
           [](nb::pointer_and_handle<Program> self, const std::string &name,
              int32_t device, const Context &context) {
             self.h.inc_ref(); // XLA does not say when it is done with it.
             offerToXla(name, device, context.handle, self.p->handle.get());
           })
      .def("for_arguments", &Program::forArguments)
      .def_prop_ro("is_cached",
                   [](const Program &self) {
                     return acc_program_is_cached(self.handle.get()) != 0;
                   })
      .def_prop_ro("explanation",
                   [](const Program &self) {
                     return acc_program_explanation(self.handle.get());
                   })
      .def_prop_ro("ptx", [](const Program &self) {
        const char *ptx = acc_program_ptx(self.handle.get());
        check(ptx ? ACC_OK : ACC_ERROR_INTERNAL);
        return ptx;
      });

  nb::class_<Pipeline>(m, "Pipeline")
      .def(
          "__init__",
          [](Pipeline *self, const Program &program, int32_t depth) {
            acc_pipeline_options options{.size = sizeof(options),
                                         .depth = depth};
            acc_pipeline *pipeline = nullptr;
            check(acc_pipeline_create(program.context->handle,
                                      program.handle.get(), &options,
                                      &pipeline));
            new (self) Pipeline{&program, decltype(self->handle)(pipeline)};
          },
          nb::keep_alive<1, 2>())
      .def("push",
           [](Pipeline &self, const Arguments &inputs) {
             checkUnlocked([&] {
               return acc_pipeline_push_strided(
                   self.handle.get(), inputs.arrays.data(), inputs.getStrides(),
                   inputs.arrays.size());
             });
           })
      .def("pop", &Pipeline::pop);
}

} // namespace
} // namespace acc::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_native, m) {
  // Other libraries may still hold results when Python ends.
  nanobind::set_leak_warnings(false);
  m.attr("version") = acc_version();
  acc::python::Unlocked::install();
  acc::python::bindContext(m);
  acc::python::bindView(m);
  acc::python::bindProgram(m);
}
