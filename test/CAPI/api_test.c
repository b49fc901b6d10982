//===- api_test.c - The C API, used from C --------------------------------===//
//
// usage: api_test programs.mlir cpu|sim|cuda CASE
//
// Every case must leave no memory live on the context.
//
//===----------------------------------------------------------------------===//

#include <acc.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check((condition), #condition, __LINE__)
#define OK(call) CHECK((call) == ACC_OK)
#define FAILS(call, status, text)                                              \
  CHECK((call) == (status) && strstr(acc_last_error(), (text)) != NULL)
#define INVALID(call, text) FAILS(call, ACC_ERROR_INVALID_ARGUMENT, text)
#define INTS(...) ((int32_t[]){__VA_ARGS__})

enum { kLength = 3, kBytes = kLength * sizeof(int32_t) };

static acc_context *context;
static char source[1 << 16];

static void check(int holds, const char *condition, int line) {
  if (holds)
    return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition,
          acc_last_error());
  exit(1);
}

static acc_program *compile(const char *entry) {
  acc_compile_options options = {.size = sizeof(options), .entry = entry};
  acc_program *program = NULL;
  OK(acc_compile(context, source, strlen(source), "programs.mlir", &options,
                 &program));
  return program;
}

static acc_array onHost(int32_t *data) {
  return (acc_array){
      .data = data, .dtype = ACC_I32, .rank = 1, .extents = {kLength}};
}

static acc_buffer *upload(int32_t *data) {
  acc_array array = onHost(data);
  acc_buffer *buffer = NULL;
  OK(acc_buffer_create(context, NULL, &array, &buffer));
  return buffer;
}

/// Whether a buffer holds these elements. Frees it.
static int takeEqual(acc_buffer *buffer, const int32_t *expected) {
  int32_t found[kLength];
  CHECK(acc_buffer_array(buffer)->extents[0] == kLength);
  OK(acc_buffer_read(buffer, found, sizeof(found)));
  acc_buffer_free(buffer);
  return memcmp(found, expected, kBytes) == 0;
}

static acc_statistics getStatistics(void) {
  acc_statistics statistics = {.size = sizeof(statistics)};
  OK(acc_context_get_statistics(context, &statistics));
  return statistics;
}

static acc_status runOne(const acc_program *program, acc_array input,
                         acc_buffer **result) {
  return acc_run(context, program, NULL, &input, 1, NULL, result, 1);
}

static void testSignature(void) {
  acc_program *program = compile("iota");
  CHECK(acc_program_argument_count(program) == 1);
  const acc_type *argument = acc_program_argument(program, 0);
  CHECK(argument->is_scalar && argument->dtype == ACC_I64);
  const acc_type *result = acc_program_result(program, 0);
  CHECK(result->rank == 1 && result->extents[0] == ACC_DYNAMIC_EXTENT);
  CHECK(acc_program_result(program, 1) == NULL);
  acc_program_free(program);

  FAILS(acc_compile(context, "nonsense", 8, "bad.mlir", NULL, &program),
        ACC_ERROR_COMPILE, "bad.mlir:1:");
  CHECK(program == NULL);
  acc_compile_options unsized = {0};
  INVALID(acc_compile(context, "", 0, "", &unsized, &program), "size");
}

static void testOutputs(void) {
  acc_program *program = compile("increment");
  acc_buffer *from = upload(INTS(1, 2, 3));
  acc_buffer *to = upload(NULL);
  const acc_array *input = acc_buffer_array(from);

  acc_statistics before = getStatistics();
  OK(acc_run(context, program, NULL, input, 1, acc_buffer_array(to), NULL, 1));
  CHECK(getStatistics().allocations == before.allocations);
  CHECK(getStatistics().copies == before.copies);
  CHECK(takeEqual(to, INTS(2, 3, 4)));

  int32_t host[kLength + 1] = {0};
  acc_array output = onHost(host + 1);
  acc_buffer *result = from;
  OK(acc_run(context, program, NULL, input, 1, &output, &result, 1));
  CHECK(result == NULL && memcmp(host, INTS(0, 2, 3, 4), sizeof(host)) == 0);

  output.extents[0] = 2;
  INVALID(acc_run(context, program, NULL, input, 1, &output, NULL, 1),
          "output 0: expected tensor<3xi32>, found tensor<2xi32>");
  CHECK(takeEqual(from, INTS(1, 2, 3)));
  acc_program_free(program);
}

static void testOutputsOverInputs(void) {
  acc_buffer *first = upload(INTS(10, 20, 30));
  acc_buffer *second = upload(INTS(2, 0, 1));
  acc_array both[] = {*acc_buffer_array(first), *acc_buffer_array(second)};
  acc_program *gather = compile("gather");
  OK(acc_run(context, gather, NULL, both, 2, both, NULL, 1));
  acc_program *swap = compile("swap");
  OK(acc_run(context, swap, NULL, both, 2, both, NULL, 2));

  acc_array same[] = {both[0], both[0]};
  INVALID(acc_run(context, swap, NULL, both, 2, same, NULL, 2),
          "output 1 overlaps output 0");
  CHECK(takeEqual(first, INTS(2, 0, 1)));
  CHECK(takeEqual(second, INTS(30, 10, 20)));
  acc_program_free(gather);
  acc_program_free(swap);
}

static void testResultsAreDistinct(void) {
  acc_buffer *input = upload(INTS(1, 2, 3));
  acc_array inputs[] = {*acc_buffer_array(input), *acc_buffer_array(input)};
  for (int32_t added = 0; added < 2; ++added) {
    acc_program *program = compile(added ? "twice" : "swap");
    acc_buffer *results[2];
    OK(acc_run(context, program, NULL, inputs, 2 - added, NULL, results, 2));
    acc_program_free(program);
    void *first = acc_buffer_array(results[0])->data;
    void *second = acc_buffer_array(results[1])->data;
    CHECK(first != second && first != inputs->data && second != inputs->data);
    for (int i = 0; i < 2; ++i)
      CHECK(takeEqual(results[i], INTS(1 + added, 2 + added, 3 + added)));
  }
  acc_buffer_free(input);
}

static void testBadInputs(void) {
  acc_program *program = compile("increment");
  int32_t data[kLength + 1] = {0};
  acc_buffer *result = NULL;
  INVALID(acc_run(context, program, NULL, NULL, 0, NULL, &result, 1),
          "expected 1 input, found 0");
  INVALID(runOne(NULL, onHost(data), &result), "`program` is null");
  INVALID(runOne(program, onHost(NULL), &result), "a null pointer");

  acc_array input = onHost(data);
  input.data = (char *)data + 1;
  INVALID(runOne(program, input, &result), "aligned to 4 bytes");
  input.dtype = ACC_F32;
  INVALID(runOne(program, input, &result),
          "argument 0: expected tensor<?xi32>, found tensor<3xf32>");
  input = onHost(data);
  input.extents[0] = -1;
  INVALID(runOne(program, input, &result), "negative");
  input.extents[0] = ACC_MAX_ELEMENTS + 1;
  INVALID(runOne(program, input, &result), "2^48");
  input.rank = 0;
  INVALID(runOne(program, input, &result), "found tensor<i32>");
  input.rank = ACC_MAX_RANK + 1;
  INVALID(runOne(program, input, &result), "a rank from 0 to 8");
  acc_program_free(program);
}

static void testStrides(void) {
  acc_program *program = compile("gather");
  int32_t table[] = {10, 0, 20, 0, 30};
  acc_array inputs[] = {onHost(table + 4), onHost(INTS(0, 2, 1))};
  const int64_t *strides[] = {(int64_t[]){-2}, NULL};
  acc_buffer *result = NULL;
  OK(acc_run_strided(context, program, NULL, inputs, strides, 2, NULL, &result,
                     1));
  CHECK(takeEqual(result, INTS(30, 10, 20)));
  inputs[0].data = table;
  OK(acc_run_strided(context, program, NULL, inputs, NULL, 2, NULL, &result,
                     1));
  CHECK(takeEqual(result, INTS(10, 20, 0)));
  acc_program_free(program);
}

static void testOutOfMemory(void) {
  acc_program *program = compile("iota");
  int64_t length = (int64_t)1 << 38;
  acc_array input = {.data = &length, .dtype = ACC_I64};
  acc_buffer *result = NULL;
  FAILS(runOne(program, input, &result), ACC_ERROR_OUT_OF_MEMORY,
        "out of memory");
  length = kLength;
  OK(runOne(program, input, &result));
  CHECK(takeEqual(result, INTS(0, 1, 2)));
  acc_program_free(program);
}

/// Alternates calls that fail and succeed, on an index that is this thread's.
static void *gatherRepeatedly(void *program) {
  int32_t indices[kLength] = {2, 1, 0};
  int32_t outside = 1000 + (int32_t)(((uintptr_t)indices >> 12) % 1000000);
  char text[16];
  snprintf(text, sizeof(text), "%d", outside);
  acc_array inputs[] = {onHost(INTS(10, 20, 30)), onHost(indices)};
  for (int i = 0; i < 100; ++i) {
    acc_buffer *result = NULL;
    indices[1] = outside;
    FAILS(acc_run(context, program, NULL, inputs, 2, NULL, &result, 1),
          ACC_ERROR_INDEX, text);
    CHECK(result == NULL && strstr(acc_last_error(), "programs.mlir:") != NULL);
    indices[1] = 1;
    OK(acc_run(context, program, NULL, inputs, 2, NULL, &result, 1));
    CHECK(takeEqual(result, INTS(30, 20, 10)));
  }
  return NULL;
}

static void testThreads(void) {
  acc_program *program = compile("gather");
  pthread_t threads[8];
  for (int i = 0; i < 8; ++i)
    CHECK(pthread_create(&threads[i], NULL, gatherRepeatedly, program) == 0);
  for (int i = 0; i < 8; ++i)
    CHECK(pthread_join(threads[i], NULL) == 0);
  acc_program_free(program);
}

/// Computes its result by running the program in `user_data` twice.
static const char *stepTwice(const acc_routine_call *call) {
  acc_array output = call->arguments[0];
  OK(call->allocate(call, 0, output.extents, &output.data));
  OK(acc_run(context, call->user_data, call->stream, call->arguments, 1,
             &output, NULL, 1));
  OK(acc_run(context, call->user_data, call->stream, &output, 1, &output, NULL,
             1));
  return NULL;
}

/// Allocates nothing, and returns `user_data`.
static const char *giveUp(const acc_routine_call *call) {
  return call->user_data;
}

static const char *allocateBadly(const acc_routine_call *call) {
  void *data = NULL;
  CHECK(call->allocate(call, 0, (int64_t[]){-5}, &data) == ACC_ERROR_FOREIGN);
  return NULL;
}

static void testRoutines(void) {
  acc_program *program = compile("foreign");
  acc_program *increment = compile("increment");
  acc_array input = onHost(INTS(1, 2, 3));
  acc_buffer *result = NULL;
  OK(acc_register_routine(context, "step", stepTwice, increment));
  OK(runOne(program, input, &result));
  CHECK(takeEqual(result, INTS(3, 4, 5)));

  OK(acc_register_routine(context, "step", giveUp, "no luck"));
  FAILS(runOne(program, input, &result), ACC_ERROR_FOREIGN, "'step': no luck");
  OK(acc_register_routine(context, "step", giveUp, NULL));
  FAILS(runOne(program, input, &result), ACC_ERROR_FOREIGN, "not allocated");
  OK(acc_register_routine(context, "step", allocateBadly, NULL));
  FAILS(runOne(program, input, &result), ACC_ERROR_FOREIGN, "found -5");

  OK(acc_register_routine(context, "step", NULL, NULL));
  OK(runOne(program, input, &result));
  CHECK(takeEqual(result, INTS(2, 3, 4)));
  acc_program_free(program);
  acc_program_free(increment);
}

static void testHandlesOutliveContext(void) {
  acc_device_info info = {.size = sizeof(info)};
  OK(acc_context_get_info(context, &info));
  acc_context_options options = {.size = sizeof(options),
                                 .target = info.target};
  acc_context *brief = NULL;
  OK(acc_context_create(&options, &brief));
  acc_program *program = compile("increment");
  acc_array input = onHost(INTS(1, 2, 3));
  acc_buffer *result = NULL;
  acc_event *start = NULL, *end = NULL;
  OK(acc_event_record(brief, NULL, &start));
  OK(acc_run(brief, program, NULL, &input, 1, NULL, &result, 1));
  OK(acc_event_record(brief, NULL, &end));
  acc_context_free(brief);

  double seconds = 0;
  OK(acc_event_elapsed(start, end, &seconds));
  CHECK(seconds > 0);
  acc_event_free(start);
  acc_event_free(end);
  CHECK(takeEqual(result, INTS(2, 3, 4)));
  acc_program_free(program);
}

int main(int argc, char **argv) {
  CHECK(argc == 4);
  FILE *file = fopen(argv[1], "rb");
  CHECK(file && fread(source, 1, sizeof(source) - 1, file) > 0);
  fclose(file);
  acc_context_options options = {.size = sizeof(options),
                                 .target = ACC_TARGET_CUDA};
  if (strcmp(argv[2], "cuda") != 0)
    options.target =
        strcmp(argv[2], "cpu") == 0 ? ACC_TARGET_CPU : ACC_TARGET_SIM;
  OK(acc_context_create(&options, &context));

  static const struct {
    const char *name;
    void (*run)(void);
  } cases[] = {{"signature", testSignature},
               {"outputs", testOutputs},
               {"outputs-over-inputs", testOutputsOverInputs},
               {"distinct-results", testResultsAreDistinct},
               {"bad-inputs", testBadInputs},
               {"strides", testStrides},
               {"out-of-memory", testOutOfMemory},
               {"threads", testThreads},
               {"routines", testRoutines},
               {"lifetimes", testHandlesOutliveContext}};
  int ran = 0;
  for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); ++i) {
    if (strcmp(argv[3], cases[i].name) == 0) {
      cases[i].run();
      ++ran;
    }
  }
  CHECK(ran == 1 && getStatistics().live_bytes == 0);
  acc_context_free(context);
  return 0;
}
