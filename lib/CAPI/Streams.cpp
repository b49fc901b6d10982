//===- Streams.cpp - The C API: streams and events ------------------------===//
//
// How a caller orders our work against its own.
//
//===----------------------------------------------------------------------===//

#include "Support.h"

using namespace acc;
using namespace acc::capi;

struct acc_event {
  std::shared_ptr<acc::rt::Context> context;
  std::unique_ptr<acc::rt::Event> event;
};

namespace {

/// Runs the body of a function with the context's device current.
acc_status onDevice(acc_context *context, const auto &body) {
  return guard([&] {
    rt::Device &device = require(context, "context").context->getDevice();
    rt::DeviceScope scope(device);
    body(device);
  });
}

rt::Signal makeSignal(rt::Device &device, const void *word, int32_t bits,
                      uint64_t value) {
  if (bits != 32 && bits != 64)
    throw rt::invalidArgument("expected a word of 32 or 64 bits, found ", bits);
  if (bits == 32 && value > UINT32_MAX)
    throw rt::invalidArgument("expected a value of 32 bits, found ", value);
  if (!word || reinterpret_cast<uintptr_t>(word) % (bits / 8) != 0 ||
      !device.locate(word))
    throw rt::invalidArgument(
        "expected an aligned word in device or pinned memory");
  return {.word = const_cast<void *>(word), .bits = bits, .value = value};
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming)

acc_status acc_stream_create(acc_context *context,
                             const acc_stream_options *options,
                             acc_stream *stream) {
  if (stream)
    *stream = nullptr;
  return onDevice(context, [&](rt::Device &device) {
    acc_stream &created = require(stream, "stream");
    created = device.createStream(readVersioned(options, "options"));
  });
}

void acc_stream_free(acc_context *context, acc_stream stream) {
  if (context && stream)
    rt::cleanUp([&] {
      rt::DeviceScope scope(context->context->getDevice());
      context->context->getDevice().destroyStream(stream);
    });
}

acc_status acc_synchronize(acc_context *context, acc_stream stream) {
  return onDevice(context, [&](rt::Device &device) {
    device.checkCanWait(stream, "synchronise it");
    device.synchronize(stream);
  });
}

acc_status acc_stream_write_value(acc_context *context, acc_stream stream,
                                  void *word, int32_t bits, uint64_t value) {
  return onDevice(context, [&](rt::Device &device) {
    device.signal(makeSignal(device, word, bits, value), stream);
  });
}

acc_status acc_stream_wait_value(acc_context *context, acc_stream stream,
                                 const void *word, int32_t bits, uint64_t value,
                                 acc_comparison comparison) {
  return onDevice(context, [&](rt::Device &device) {
    if (static_cast<unsigned>(comparison) > ACC_WAIT_ANY_BIT)
      throw rt::invalidArgument("expected an acc_comparison, found ",
                                static_cast<int>(comparison));
    device.awaitSignal(makeSignal(device, word, bits, value), comparison,
                       stream);
  });
}

acc_status acc_stream_wait_event(acc_context *context, acc_stream stream,
                                 const acc_event *event) {
  return onDevice(context, [&](rt::Device &device) {
    device.awaitEvent(*require(event, "event").event, stream);
  });
}

acc_status acc_event_record(acc_context *context, acc_stream stream,
                            acc_event **event) {
  if (event)
    *event = nullptr;
  return onDevice(context, [&](rt::Device &device) {
    acc_event *&created = require(event, "event");
    created = new acc_event{.context = context->context,
                            .event = device.recordEvent(stream)};
  });
}

acc_status acc_event_import(acc_context *context, void *cuda_event,
                            acc_event **event) {
  return guard([&] {
    require(event, "event") = nullptr;
    require(static_cast<char *>(cuda_event), "cuda_event");
    rt::Device &device = require(context, "context").context->getDevice();
    *event = new acc_event{.context = context->context,
                           .event = device.importEvent(cuda_event)};
  });
}

void *acc_event_cuda_handle(const acc_event *event) {
  return event ? event->event->getHandle() : nullptr;
}

acc_status acc_event_synchronize(const acc_event *event) {
  return guard([&] {
    rt::DeviceScope scope(require(event, "event").context->getDevice());
    event->event->wait();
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
