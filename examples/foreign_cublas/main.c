// Runs gemv.mlir twice: with its fallback, then with cuBLAS registered for its
// `acc.foreign`. With acc installed in $ACC:
//
//   nvcc main.c -I$ACC/include -L$ACC/lib -lacc -lcublas -o gemv
//   LD_LIBRARY_PATH=$ACC/lib ./gemv gemv.mlir

#include <acc.h>
#include <cublas_v2.h>

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { kRows = 300, kColumns = 1000, kMaxSourceBytes = 1 << 16 };

typedef struct {
  cublasHandle_t handle;
  int calls;
} Blas;

static void require(int condition, const char *message) {
  if (!condition) {
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
  }
}

static void check(acc_status status) {
  if (status != ACC_OK)
    require(0, acc_last_error());
}

/// Gets device buffers, and enqueues its work on the call's stream.
static const char *sgemv(const acc_routine_call *call) {
  Blas *blas = call->user_data;
  const acc_array *matrix = &call->arguments[0], *vector = &call->arguments[1];
  int64_t rows = matrix->extents[0], columns = matrix->extents[1];
  if (vector->extents[0] != columns)
    return "the vector's length differs from the matrix's width";
  if (columns == 0 || columns > INT_MAX || rows > INT_MAX)
    return "cuBLAS does not take a matrix of this shape";

  void *product = NULL;
  if (call->allocate(call, 0, &rows, &product) != ACC_OK)
    return "no memory for the product";

  // To cuBLAS, which is column-major, the matrix is its own transpose.
  const float one = 1, zero = 0;
  cublasStatus_t status = cublasSetStream(blas->handle, call->stream);
  if (status == CUBLAS_STATUS_SUCCESS)
    status = cublasSgemv(blas->handle, CUBLAS_OP_T, (int)columns, (int)rows,
                         &one, matrix->data, (int)columns, vector->data, 1,
                         &zero, product, 1);
  ++blas->calls;
  return status == CUBLAS_STATUS_SUCCESS ? NULL : cublasGetStatusString(status);
}

static acc_program *compileFile(const acc_context *context, const char *path) {
  static char source[kMaxSourceBytes];
  FILE *file = fopen(path, "rb");
  require(file != NULL, "cannot open the program");
  size_t size = fread(source, 1, sizeof source, file);
  require(feof(file), "cannot read the whole program");
  fclose(file);

  acc_program *program = NULL;
  check(acc_compile(context, source, size, path, NULL, &program));
  return program;
}

static void run(acc_context *context, const acc_program *program,
                float *result) {
  // Small integers, whose sums are exact in any order.
  static float matrix[kRows * kColumns], vector[kColumns];
  for (int i = 0; i < kRows * kColumns; ++i)
    matrix[i] = (float)(i % 17 - 8);
  for (int i = 0; i < kColumns; ++i)
    vector[i] = (float)(i % 5 - 2);

  acc_array inputs[] = {
      {matrix, ACC_F32, ACC_MEMORY_HOST, 2, {kRows, kColumns}},
      {vector, ACC_F32, ACC_MEMORY_HOST, 1, {kColumns}}};
  acc_array output = {result, ACC_F32, ACC_MEMORY_HOST, 1, {kRows}};
  check(acc_run(context, program, NULL, inputs, 2, &output, NULL, 1));
}

int main(int argc, char **argv) {
  require(argc == 2, "usage: gemv gemv.mlir");
  acc_context_options options = {.size = sizeof options,
                                 .target = ACC_TARGET_CUDA};
  acc_context *context = NULL;
  check(acc_context_create(&options, &context));
  acc_program *program = compileFile(context, argv[1]);

  float fallback[kRows], native[kRows];
  run(context, program, fallback);

  // Both libraries use the device's primary context.
  Blas blas = {0};
  require(cublasCreate(&blas.handle) == CUBLAS_STATUS_SUCCESS,
          "cannot start cuBLAS");
  check(acc_register_routine(context, "sgemv", sgemv, &blas));
  run(context, program, native);

  require(blas.calls == 1, "cuBLAS was not called");
  for (int i = 0; i < kRows; ++i)
    require(native[i] == fallback[i], "cuBLAS and the fallback differ");
  printf("cuBLAS agrees with the fallback on %d rows\n", kRows);

  cublasDestroy(blas.handle);
  acc_program_free(program);
  acc_context_free(context);
  return EXIT_SUCCESS;
}
