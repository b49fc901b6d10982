// Times CUB on what the programs in examples/ compute, by the method of
// `acc-run --bench`, and prints a name and the milliseconds for each.
//
//   nvcc -O3 -std=c++17 -arch=sm_90 cub.cu -o cub && ./cub 268435456

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_transform.cuh>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int kRounds = 7;
constexpr int kCalls = 5;
constexpr std::chrono::milliseconds kWarmUp(100);

void check(cudaError_t status) {
  if (status != cudaSuccess) {
    std::fprintf(stderr, "cub: %s\n", cudaGetErrorString(status));
    std::exit(EXIT_FAILURE);
  }
}

__device__ float uniform(uint32_t x) {
  for (int round = 0; round < 3; ++round)
    x = (x ^ x >> 15) * 0x9e3779b1U;
  return (x >> 8) * 0x1p-24f;
}

__global__ void fill(float *xs, float *ys, unsigned n) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) {
    xs[i] = uniform(i);
    ys[i] = uniform(~i);
  }
}

using Pair = thrust::tuple<float, float>;

struct Saxpy {
  __device__ float operator()(float x, float y) const { return a * x + y; }
  float a;
};

struct Product {
  __host__ __device__ float operator()(Pair pair) const {
    return thrust::get<0>(pair) * thrust::get<1>(pair);
  }
};

/// The step h -> a h + b in one word. CUB scans primitive types about twice as
/// fast as tuples, so this is its best case.
using Step = unsigned long long;

__device__ Step pack(float a, float b) {
  return Step{__float_as_uint(a)} << 32 | __float_as_uint(b);
}

struct Pack {
  __device__ Step operator()(Pair pair) const {
    return pack(thrust::get<0>(pair), thrust::get<1>(pair));
  }
};

struct GetOffset {
  __device__ float operator()(Step step) const { return __uint_as_float(step); }
};

struct Compose {
  __device__ Step operator()(Step first, Step second) const {
    float gain = __uint_as_float(second >> 32);
    return pack(__uint_as_float(first >> 32) * gain,
                GetOffset{}(first)*gain + GetOffset{}(second));
  }
};

/// As in CUB, `call(scratch, bytes)` asks for its bytes when `scratch` is null.
template <typename Call>
void measure(const char *name, Call call) {
  void *scratch = nullptr;
  size_t bytes = 1;
  check(call(scratch, bytes));
  check(cudaMalloc(&scratch, bytes));

  auto deadline = std::chrono::steady_clock::now() + kWarmUp;
  do {
    check(call(scratch, bytes));
    check(cudaDeviceSynchronize());
  } while (std::chrono::steady_clock::now() < deadline);

  cudaEvent_t start, end;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  std::array<float, kRounds> times;
  for (float &milliseconds : times) {
    check(cudaEventRecord(start));
    for (int i = 0; i < kCalls; ++i)
      check(call(scratch, bytes));
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    check(cudaEventElapsedTime(&milliseconds, start, end));
  }
  std::sort(times.begin(), times.end());
  std::printf("%s %.5f\n", name, times[kRounds / 2] / kCalls);
  check(cudaFree(scratch));
}

} // namespace

int main(int argc, char **argv) {
  int n = argc == 2 ? std::atoi(argv[1]) : 0;
  if (n <= 0) {
    std::fputs("usage: cub ELEMENTS\n", stderr);
    return EXIT_FAILURE;
  }
  float *xs, *ys, *out;
  for (float **array : {&xs, &ys, &out})
    check(cudaMalloc(array, n * sizeof(float)));
  fill<<<(n - 1) / 256 + 1, 256>>>(xs, ys, n);
  check(cudaGetLastError());
  auto pairs = thrust::make_zip_iterator(xs, ys);

  measure("saxpy", [&](void *, size_t &) {
    return cub::DeviceTransform::Transform(cuda::std::make_tuple(xs, ys), out,
                                           n, Saxpy{2.5f});
  });
  measure("dot", [&](void *scratch, size_t &bytes) {
    auto products = thrust::make_transform_iterator(pairs, Product{});
    return cub::DeviceReduce::Sum(scratch, bytes, products, out, n);
  });
  measure("prefix_sum", [&](void *scratch, size_t &bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, xs, out, n);
  });
  measure("recurrence", [&](void *scratch, size_t &bytes) {
    auto steps = thrust::make_transform_iterator(pairs, Pack{});
    auto offsets = thrust::make_transform_output_iterator(out, GetOffset{});
    return cub::DeviceScan::InclusiveScan(scratch, bytes, steps, offsets,
                                          Compose{}, n);
  });
}
