//===- Run.cpp - The C API: buffers, running and timing -------------------===//
//
// These check only pointers and counts. The runtime checks what they point to.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Run.h"
#include "Support.h"

using namespace acc;
using namespace acc::capi;

// NOLINTBEGIN(readability-identifier-naming)

acc_status acc_buffer_create(acc_context *context, acc_stream stream,
                             const acc_array *like, acc_buffer **buffer) {
  return guard([&] {
    require(buffer, "buffer") = nullptr;
    *buffer = wrap(rt::Buffer::create(*require(context, "context").context,
                                      stream, require(like, "like")));
  });
}

const acc_array *acc_buffer_array(const acc_buffer *buffer) {
  return buffer ? &unwrap(buffer)->getArray() : nullptr;
}

acc_status acc_buffer_read(const acc_buffer *buffer, void *host,
                           size_t capacity) {
  return guard([&] { require(unwrap(buffer), "buffer").read(host, capacity); });
}

void acc_buffer_free(acc_buffer *buffer) { delete unwrap(buffer); }

acc_status acc_run(acc_context *context, const acc_program *program,
                   acc_stream stream, const acc_array *inputs,
                   size_t input_count, const acc_array *outputs,
                   acc_buffer **results, size_t result_count) {
  return guard([&] {
    if (results)
      std::fill_n(results, result_count, nullptr);
    const rt::Program &code = require(program, "program").program;
    size_t expected = code.getTypes().results.size();
    if (result_count != expected)
      throw rt::invalidArgument("expected room for ",
                                rt::pluralize(expected, "result"), ", found ",
                                result_count);
    if (input_count > 0)
      require(inputs, "inputs");
    if (result_count > 0 && !outputs)
      require(results, "results");

    // With nowhere to put a buffer, even null data, as an empty array may have,
    // stands for an output.
    std::vector<const acc_array *> wanted(result_count);
    for (size_t i = 0; outputs && i < result_count; ++i)
      if (outputs[i].data || !results)
        wanted[i] = &outputs[i];

    std::vector<std::unique_ptr<rt::Buffer>> buffers =
        rt::run(*require(context, "context").context, code, stream,
                {inputs, input_count}, wanted);
    for (size_t i = 0; results && i < result_count; ++i)
      results[i] = wrap(std::move(buffers[i]));
  });
}

acc_status acc_event_record(acc_context *context, acc_stream stream,
                            acc_event **event) {
  return guard([&] {
    require(event, "event") = nullptr;
    rt::Device &device = require(context, "context").context->getDevice();
    rt::DeviceScope scope(device);
    *event = new acc_event{.context = context->context,
                           .event = device.recordEvent(stream)};
  });
}

acc_status acc_event_elapsed(const acc_event *start, const acc_event *end,
                             double *seconds) {
  return guard([&] {
    if (require(start, "start").context != require(end, "end").context)
      throw rt::invalidArgument("the events belong to different contexts");
    rt::DeviceScope scope(end->context->getDevice());
    require(seconds, "seconds") = end->event->getSecondsSince(*start->event);
  });
}

void acc_event_free(acc_event *event) { delete event; }

// NOLINTEND(readability-identifier-naming)
