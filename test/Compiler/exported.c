/* Calls two exported programs through their headers, on the target named. */

#include "mixed.h"
#include "positive.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void expect(bool holds, int line) {
  if (holds)
    return;
  fprintf(stderr, "line %d fails; last error: %s\n", line, acc_last_error());
  exit(1);
}
#define EXPECT(condition) expect(condition, __LINE__)

static void testOwnOutputs(acc_context *context) {
  const double values[] = {1.0, -2.5};
  uint16_t brains[2], halves[2];
  uint8_t twice = 0;
  bool flag = false;
  double sine = 0;
  mixed_const_f64_2d input = {values, ACC_MEMORY_HOST, {1, 2}};
  mixed_bf16_2d brain = {brains, ACC_MEMORY_HOST, {1, 2}};
  mixed_f16_2d half = {halves, ACC_MEMORY_HOST, {1, 2}};
  mixed_bool_0d unit = {&flag, ACC_MEMORY_HOST};
  acc_program *program = NULL;

  EXPECT(mixed_load(context, &program) == ACC_OK);
  EXPECT(mixed_run(context, program, NULL, input, 100, true, brain, half,
                   &twice, unit, &sine) == ACC_OK);
  EXPECT(brains[0] == 0x3F80 && brains[1] == 0xC020);
  EXPECT(halves[0] == 0x3C00 && halves[1] == 0xC100);
  EXPECT(twice == 200 && flag && fabs(sine - sin(1.0)) < 1e-15);

  input.extents[0] = brain.extents[0] = half.extents[0] = 0;
  EXPECT(mixed_run(context, program, NULL, input, 100, true, brain, half,
                   &twice, unit, &sine) == ACC_ERROR_INDEX);
  EXPECT(strstr(acc_last_error(), "exported.mlir:13:") != NULL);
  acc_program_free(program);
}

static void testNewBuffers(acc_context *context) {
  const int32_t values[] = {3, -1, 0, 7};
  int32_t kept[2] = {0, 0};
  positive_const_i32_1d input = {values, ACC_MEMORY_HOST, {4}};
  acc_program *program = NULL;
  acc_buffer *result = NULL;

  EXPECT(positive_load(context, &program) == ACC_OK);
  EXPECT(positive_run_new(context, program, NULL, input, &result) == ACC_OK);
  EXPECT(acc_buffer_array(result)->extents[0] == 2);
  EXPECT(acc_buffer_read(result, kept, sizeof(kept)) == ACC_OK);
  EXPECT(kept[0] == 3 && kept[1] == 7);
  acc_buffer_free(result);

  acc_array last = {(void *)(values + 3), ACC_I32, ACC_MEMORY_HOST, 1, {4}};
  const int64_t backwards = -1, *strides = &backwards;
  EXPECT(acc_run_strided(context, program, NULL, &last, &strides, 1, NULL,
                         &result, 1) == ACC_OK);
  EXPECT(acc_buffer_read(result, kept, sizeof(kept)) == ACC_OK);
  EXPECT(kept[0] == 7 && kept[1] == 3);
  acc_buffer_free(result);
  acc_program_free(program);
}

int main(int argc, char **argv) {
  acc_context_options options = {.size = sizeof(options)};
  acc_context *context = NULL;
  EXPECT(argc == 2);
  options.target =
      strcmp(argv[1], "cuda") == 0 ? ACC_TARGET_CUDA : ACC_TARGET_CPU;
  EXPECT(acc_context_create(&options, &context) == ACC_OK);
  testOwnOutputs(context);
  testNewBuffers(context);
  acc_context_free(context);
  puts("done");
  return 0;
}
