// CUB's versions of the programs in ../programs.py, for cub.py to call.
//
// Each takes scratch memory, the program's inputs, its results and then sizes.
// As in CUB, a call with no scratch only sets `bytes`.

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cub/device/device_transform.cuh>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/tuple.h>

#include <cstdint>

namespace {

using Pair = thrust::tuple<float, float>;

struct Saxpy {
  __device__ float operator()(float x, float y) const { return 2.5f * x + y; }
};

struct Product {
  __host__ __device__ float operator()(Pair pair) const {
    return thrust::get<0>(pair) * thrust::get<1>(pair);
  }
};

struct RowStart {
  __host__ __device__ int operator()(int row) const { return row * length; }
  int length;
};

struct IsLow {
  __device__ bool operator()(float x) const { return x < 0.5f; }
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

} // namespace

extern "C" {

int version() { return CUB_VERSION; }

int saxpy(void *scratch, size_t &, float *x, float *y, float *out, int n) {
  if (!scratch)
    return cudaSuccess;
  return cub::DeviceTransform::Transform(cuda::std::make_tuple(x, y), out, n,
                                         Saxpy{});
}

int dot(void *scratch, size_t &bytes, float *x, float *y, float *out, int n) {
  auto pairs = thrust::make_zip_iterator(x, y);
  auto products = thrust::make_transform_iterator(pairs, Product{});
  return cub::DeviceReduce::Sum(scratch, bytes, products, out, n);
}

int argmax(void *scratch, size_t &bytes, float *x, int64_t *position,
           float *greatest, int n) {
  return cub::DeviceReduce::ArgMax(scratch, bytes, x, greatest, position, n);
}

#if CUB_VERSION >= 300100
int row_sums(void *scratch, size_t &bytes, float *x, float *out, int rows,
             int length) {
  return cub::DeviceSegmentedReduce::Sum(scratch, bytes, x, out, rows, length);
}
#endif

int row_sums_by_offsets(void *scratch, size_t &bytes, float *x, float *out,
                        int rows, int length) {
  auto starts = thrust::make_transform_iterator(
      thrust::counting_iterator<int>(0), RowStart{length});
  return cub::DeviceSegmentedReduce::Sum(scratch, bytes, x, out, rows, starts,
                                         starts + 1);
}

int prefix_sum(void *scratch, size_t &bytes, float *x, float *out, int n) {
  return cub::DeviceScan::InclusiveSum(scratch, bytes, x, out, n);
}

int recurrence(void *scratch, size_t &bytes, float *a, float *b, float *out,
               int n) {
  auto pairs = thrust::make_zip_iterator(a, b);
  auto steps = thrust::make_transform_iterator(pairs, Pack{});
  auto offsets = thrust::make_transform_output_iterator(out, GetOffset{});
  return cub::DeviceScan::InclusiveScan(scratch, bytes, steps, offsets,
                                        Compose{}, n);
}

int segmented_sum(void *scratch, size_t &bytes, int *offsets, float *x,
                  float *out, int segments) {
  return cub::DeviceSegmentedReduce::Sum(scratch, bytes, x, out, segments,
                                         offsets, offsets + 1);
}

int histogram(void *scratch, size_t &bytes, int *keys, int bins, int *counts,
              int n) {
  return cub::DeviceHistogram::HistogramEven(scratch, bytes, keys, counts,
                                             bins + 1, 0, bins, n);
}

int keep_half(void *scratch, size_t &bytes, float *x, float *out, int *count,
              int n) {
  return cub::DeviceSelect::If(scratch, bytes, x, out, count, n, IsLow{});
}

} // extern "C"
