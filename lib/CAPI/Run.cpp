//===- Run.cpp - The C API: buffers, calls and pipelines ------------------===//
//
// These check only pointers and counts. The runtime checks what they point to.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Run.h"
#include "AccDialect/Runtime/Interrupter.h"
#include "AccDialect/Runtime/Pipeline.h"
#include "Support.h"

using namespace acc;
using namespace acc::capi;

struct acc_pipeline {
  const rt::Program &program;
  std::unique_ptr<rt::Pipeline> pipeline;
  rt::Origin origin;
};

struct acc_interrupter : rt::Interrupter {};

static rt::Pipeline &getPipeline(const acc_pipeline *handle) {
  if (require(handle, "pipeline").origin.isInherited())
    throw rt::invalidArgument(
        "a forked child cannot use its parent's pipeline");
  return *handle->pipeline;
}

/// Whether the pipeline exists, and this process has its worker.
static bool isLive(const acc_pipeline *handle) {
  return handle && !handle->origin.isInherited();
}

static void checkResultCount(const rt::Program &program, size_t count) {
  size_t expected = program.getTypes().results.size();
  if (count != expected)
    throw rt::invalidArgument("expected room for ",
                              rt::pluralize(expected, "result"), ", found ",
                              count);
}

// NOLINTBEGIN(readability-identifier-naming)

acc_status acc_buffer_create(acc_context *context, acc_stream stream,
                             const acc_array *like, acc_buffer **buffer) {
  return guard([&] {
    require(buffer, "buffer") = nullptr;
    *buffer = wrap(rt::Buffer::create(*require(context, "context").context,
                                      stream, require(like, "like")));
  });
}

acc_status acc_buffer_create_pinned(acc_context *context, const acc_array *like,
                                    acc_buffer **buffer) {
  return guard([&] {
    require(buffer, "buffer") = nullptr;
    *buffer = wrap(rt::Buffer::createPinned(
        *require(context, "context").context, require(like, "like")));
  });
}

const acc_array *acc_buffer_array(const acc_buffer *buffer) {
  return buffer ? &unwrap(buffer)->getArray() : nullptr;
}

acc_status acc_buffer_read(const acc_buffer *buffer, void *host,
                           size_t capacity) {
  return guard([&] { require(unwrap(buffer), "buffer").read(host, capacity); });
}

acc_status acc_buffer_write(acc_buffer *buffer, acc_stream stream,
                            const acc_array *source) {
  return guard([&] {
    require(unwrap(buffer), "buffer").write(require(source, "source"), stream);
  });
}

acc_status acc_buffer_share(acc_buffer *buffer, acc_stream stream) {
  return guard([&] { require(unwrap(buffer), "buffer").share(stream); });
}

void acc_buffer_free(acc_buffer *buffer) { delete unwrap(buffer); }

acc_status acc_run(acc_context *context, const acc_program *program,
                   acc_stream stream, const acc_array *inputs,
                   size_t input_count, const acc_array *outputs,
                   acc_buffer **results, size_t result_count) {
  return acc_run_strided(context, program, stream, inputs, nullptr, input_count,
                         outputs, results, result_count);
}

acc_status acc_run_strided(acc_context *context, const acc_program *program,
                           acc_stream stream, const acc_array *inputs,
                           const int64_t *const *strides, size_t input_count,
                           const acc_array *outputs, acc_buffer **results,
                           size_t result_count) {
  return guard([&] {
    if (results)
      std::fill_n(results, result_count, nullptr);
    rt::Versions &versions = *require(program, "program").versions;
    checkResultCount(versions.getDense(), result_count);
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
        rt::run(*require(context, "context").context, versions, stream,
                {{inputs, input_count}, strides}, wanted);
    for (size_t i = 0; results && i < result_count; ++i)
      results[i] = wrap(std::move(buffers[i]));
  });
}

acc_status acc_interrupter_create(acc_interrupter **interrupter) {
  return guard([&] {
    require(interrupter, "interrupter") = nullptr;
    *interrupter = new acc_interrupter();
  });
}

void acc_interrupter_free(acc_interrupter *interrupter) {
  if (rt::Interrupter::getWatched() == interrupter)
    rt::Interrupter::setWatched(nullptr);
  delete interrupter;
}

void acc_interrupter_watch(acc_interrupter *interrupter) {
  rt::Interrupter::setWatched(interrupter);
}

void acc_interrupt(acc_interrupter *interrupter) {
  if (interrupter)
    interrupter->interrupt();
}

acc_status acc_pipeline_create(acc_context *context, const acc_program *program,
                               const acc_pipeline_options *options,
                               acc_pipeline **pipeline) {
  return guard([&] {
    require(pipeline, "pipeline") = nullptr;
    rt::Versions &versions = *require(program, "program").versions;
    *pipeline =
        new acc_pipeline{.program = versions.getDense(),
                         .pipeline = rt::Pipeline::create(
                             *require(context, "context").context, versions,
                             readVersioned(options, "options"))};
  });
}

void acc_pipeline_free(acc_pipeline *pipeline) {
  if (isLive(pipeline))
    delete pipeline;
}

size_t acc_pipeline_pending(const acc_pipeline *pipeline) {
  return isLive(pipeline) ? pipeline->pipeline->countPending() : 0;
}

int32_t acc_pipeline_is_full(const acc_pipeline *pipeline) {
  return isLive(pipeline) && pipeline->pipeline->isFull();
}

acc_status acc_pipeline_push(acc_pipeline *pipeline, const acc_array *inputs,
                             size_t input_count) {
  return acc_pipeline_push_strided(pipeline, inputs, nullptr, input_count);
}

acc_status acc_pipeline_push_strided(acc_pipeline *pipeline,
                                     const acc_array *inputs,
                                     const int64_t *const *strides,
                                     size_t input_count) {
  return guard([&] {
    if (input_count > 0)
      require(inputs, "inputs");
    getPipeline(pipeline).push({{inputs, input_count}, strides});
  });
}

acc_status acc_pipeline_pop(acc_pipeline *pipeline, acc_buffer **results,
                            size_t result_count) {
  return guard([&] {
    if (result_count > 0)
      std::fill_n(&require(results, "results"), result_count, nullptr);
    checkResultCount(require(pipeline, "pipeline").program, result_count);
    std::vector<std::unique_ptr<rt::Buffer>> buffers =
        getPipeline(pipeline).pop();
    for (size_t i = 0; i < result_count; ++i)
      results[i] = wrap(std::move(buffers[i]));
  });
}

// NOLINTEND(readability-identifier-naming)
