//===- Cublas.cpp - cuBLAS, loaded at run time ----------------------------===//
//
// The library counts in columns, so it is asked for the transposed product,
// unless the results lie in columns too. Its default mode never computes f32 as
// TF32, but may add partial sums of halves as halves, which is turned off here.
//
// With a workspace of the caller's it allocates nothing, so a product can be
// captured into a graph, and repeats bit for bit on any number of streams.
//
//===----------------------------------------------------------------------===//

#include "Library.h"

#include <mutex>

namespace acc::rt {
namespace {

// From cublas_api.h and library_types.h, which the build does not need.
constexpr int kComputeF32 = 68, kComputeF64 = 70, kDefaultAlgorithm = -1;
constexpr int kDisallowReducedPrecision = 16;
constexpr int64_t kWorkspaceAlignment = 256;

int toDataType(int64_t element) {
  switch (element) {
  case ACC_F64:
    return 1;
  case ACC_F16:
    return 2;
  case ACC_BF16:
    return 14;
  default:
    return 0;
  }
}

class Cublas final : public Blas {
public:
  explicit Cublas(Library library) : library(library) {
    library.call("cublasCreate_v2", &handle);
    library.call("cublasSetMathMode", handle, kDisallowReducedPrecision);
  }
  Cublas(const Cublas &) = delete;
  Cublas &operator=(const Cublas &) = delete;
  ~Cublas() override {
    library.release([&] { library.call("cublasDestroy_v2", handle); });
  }

  void multiply(const MatrixProduct &given, void *workspace,
                Stream stream) override {
    MatrixProduct p = given;
    if (p.results.across == 1) {
      std::swap(p.rows, p.columns);
      std::swap(p.left, p.right);
      for (MatrixProduct::Matrix *matrix : {&p.left, &p.right, &p.results})
        std::swap(matrix->down, matrix->across);
    }
    auto isTransposed = [](const MatrixProduct::Matrix &m) {
      return int{m.down != 1};
    };
    auto getPitch = [](const MatrixProduct::Matrix &m) {
      return static_cast<int>(std::max(m.down, m.across));
    };
    bool isDouble = p.left.element == ACC_F64;
    static constexpr std::array kDoubles{0.0, 1.0};
    static constexpr std::array kSingles{0.0F, 1.0F};
    auto getScalar = [&](size_t value) -> const void * {
      return isDouble ? static_cast<const void *>(&kDoubles[value])
                      : &kSingles[value];
    };
    int64_t skipped =
        -std::bit_cast<int64_t>(workspace) & (kWorkspaceAlignment - 1);

    std::scoped_lock lock(mutex);
    // Setting the stream forgets the workspace.
    library.call("cublasSetStream_v2", handle, stream);
    library.call("cublasSetWorkspace_v2", handle,
                 static_cast<char *>(workspace) + skipped,
                 size_t{kWorkspaceBytes - kWorkspaceAlignment});
    library.call("cublasGemmStridedBatchedEx", handle, isTransposed(p.left),
                 isTransposed(p.right), static_cast<int>(p.rows),
                 static_cast<int>(p.columns), static_cast<int>(p.depth),
                 getScalar(1), p.left.data, toDataType(p.left.element),
                 getPitch(p.left), p.left.toNext, p.right.data,
                 toDataType(p.right.element), getPitch(p.right), p.right.toNext,
                 getScalar(0), p.results.data, toDataType(p.results.element),
                 getPitch(p.results), p.results.toNext,
                 static_cast<int>(p.batches),
                 isDouble ? kComputeF64 : kComputeF32, kDefaultAlgorithm);
  }

private:
  Library library;
  void *handle = nullptr;
  std::mutex mutex;
};

} // namespace

std::unique_ptr<Blas> loadCublas(CUcontext context) {
  return loadLibrary<Cublas>(context, "ACC_CUBLAS",
                             {"libcublas.so.13", "libcublas.so.12"});
}

} // namespace acc::rt
