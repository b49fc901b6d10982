// Steps an exported function on this program's own buffers and stream, and
// prints where the bodies end up. Without nvcc, it builds for the CPU alone.
//
// usage: nbody cuda|cpu BODIES STEPS

#include "nbody.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#ifndef __CUDACC__
#define __host__
#define __device__
#endif

namespace {

[[noreturn]] void fail(const char *message) {
  std::fprintf(stderr, "nbody: %s\n", message);
  std::exit(1);
}

void check(acc_status status) {
  if (status != ACC_OK)
    fail(acc_last_error());
}

/// Arrays in one block of memory: two states, which take turns, and the masses.
struct Bodies {
  static size_t countFloats(int64_t n) { return 13 * n; }

  __host__ __device__ float *positions(int turn) const {
    return block + 6 * n * turn;
  }
  __host__ __device__ float *velocities(int turn) const {
    return positions(turn) + 3 * n;
  }
  __host__ __device__ float *masses() const { return block + 12 * n; }

  /// Puts a body on a turning helix.
  __host__ __device__ void place(int64_t i) const {
    float height = float(i) / float(n);
    float x = cosf(20 * height), y = sinf(20 * height);
    float position[] = {x, y, height}, velocity[] = {-y / 2, x / 2, 0};
    for (int axis = 0; axis < 3; ++axis) {
      positions(0)[3 * i + axis] = position[axis];
      velocities(0)[3 * i + axis] = velocity[axis];
    }
    masses()[i] = (1 + height) / float(n);
  }

  float *block;
  int64_t n;
};

/// Enqueues the steps, and gives the array that will hold the last positions.
const float *simulate(acc_context *context, const acc_program *program,
                      acc_stream stream, Bodies bodies, int steps) {
  const acc_memory there = ACC_MEMORY_DEVICE;
  const int64_t n = bodies.n;
  for (int step = 0; step < steps; ++step) {
    int now = step % 2, next = 1 - now;
    check(nbody_run(
        context, program, stream, {bodies.positions(now), there, {n, 3}},
        {bodies.velocities(now), there, {n, 3}}, {bodies.masses(), there, {n}},
        0.01F, {bodies.positions(next), there, {n, 3}},
        {bodies.velocities(next), there, {n, 3}}));
  }
  return bodies.positions(steps % 2);
}

std::vector<float> runOnCpu(acc_context *context, const acc_program *program,
                            int64_t n, int steps) {
  std::vector<float> block(Bodies::countFloats(n));
  Bodies bodies{block.data(), n};
  for (int64_t i = 0; i < n; ++i)
    bodies.place(i);
  const float *last = simulate(context, program, nullptr, bodies, steps);
  return {last, last + 3 * n};
}

#ifdef __CUDACC__
void check(cudaError_t error) {
  if (error != cudaSuccess)
    fail(cudaGetErrorString(error));
}

__global__ void placeAll(Bodies bodies) {
  for (int64_t i = threadIdx.x; i < bodies.n; i += blockDim.x)
    bodies.place(i);
}

/// acc works in the primary context, as CUDA's runtime does. So the stream
/// alone orders our kernel, the steps and the copy.
std::vector<float> runOnGpu(acc_context *context, const acc_program *program,
                            int64_t n, int steps) {
  cudaStream_t stream;
  Bodies bodies{nullptr, n};
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMalloc(&bodies.block, Bodies::countFloats(n) * sizeof(float)));

  placeAll<<<1, 256, 0, stream>>>(bodies);
  check(cudaGetLastError());
  const float *last = simulate(context, program, stream, bodies, steps);
  std::vector<float> positions(3 * n);
  check(cudaMemcpyAsync(positions.data(), last, 3 * n * sizeof(float),
                        cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));

  check(cudaFree(bodies.block));
  check(cudaStreamDestroy(stream));
  return positions;
}
#else
std::vector<float> runOnGpu(acc_context *, const acc_program *, int64_t, int) {
  fail("this program was built without nvcc");
}
#endif

} // namespace

int main(int argc, char **argv) {
  std::string target = argc == 4 ? argv[1] : "";
  if (target != "cuda" && target != "cpu")
    fail("usage: nbody cuda|cpu BODIES STEPS");
  int n = std::atoi(argv[2]), steps = std::atoi(argv[3]);
  if (n < 1 || steps < 0)
    fail("expected at least one body, and no fewer than zero steps");

  acc_context_options options{};
  options.size = sizeof(options);
  options.target = target == "cuda" ? ACC_TARGET_CUDA : ACC_TARGET_CPU;
  acc_context *context = nullptr;
  acc_program *program = nullptr;
  check(acc_context_create(&options, &context));
  check(nbody_load(context, &program));

  auto run = target == "cuda" ? runOnGpu : runOnCpu;
  std::vector<float> positions = run(context, program, n, steps);
  for (size_t i = 0; i < positions.size(); i += 3)
    std::printf("%.7g %.7g %.7g\n", positions[i], positions[i + 1],
                positions[i + 2]);
  acc_program_free(program);
  acc_context_free(context);
}
