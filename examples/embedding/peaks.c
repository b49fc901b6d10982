// The running maximum, from C: compiled at run time, and run on a stream of our
// own into our own array. It uses a GPU if there is one.

#include <acc.h>

#include <stdio.h>

static const char source[] =
    "func.func @main(%xs: tensor<?xi32>) -> tensor<?xi32> {\n"
    "  %peaks = acc.scan left %xs : tensor<?xi32> -> tensor<?xi32>\n"
    "    (%a: i32, %b: i32) {\n"
    "      %higher = arith.maxsi %a, %b : i32\n"
    "      acc.yield %higher : i32\n"
    "    }\n"
    "  return %peaks : tensor<?xi32>\n"
    "}\n";

enum { kLength = 6 };

int main(void) {
  int32_t heights[kLength] = {3, 1, 4, 1, 5, 2};
  int32_t peaks[kLength];
  acc_array input = {heights, ACC_I32, ACC_MEMORY_HOST, 1, {kLength}};
  acc_array output = {peaks, ACC_I32, ACC_MEMORY_HOST, 1, {kLength}};

  acc_context *context = NULL;
  acc_program *program = NULL;
  acc_stream stream = NULL;
  int failed = acc_context_create(NULL, &context) ||
               acc_compile(context, source, sizeof(source) - 1, "peaks", NULL,
                           &program) ||
               acc_stream_create(context, NULL, &stream) ||
               acc_run(context, program, stream, &input, 1, &output, NULL, 1);
  if (failed)
    fprintf(stderr, "%s\n", acc_last_error());
  else
    for (int i = 0; i < kLength; ++i)
      printf("%d\n", peaks[i]);

  acc_stream_free(context, stream);
  acc_program_free(program);
  acc_context_free(context);
  return failed;
}
