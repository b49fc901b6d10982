//===- Cufft.cpp - cuFFT, loaded at run time ------------------------------===//
//
// A plan is made for each shape. It has no workspace of its own, so it can
// serve several streams, and a transform can be captured into a graph.
//
//===----------------------------------------------------------------------===//

#include "Library.h"

#include <algorithm>
#include <list>
#include <mutex>

namespace acc::rt {
namespace {

// From cufft.h, which the build does not need.
constexpr int kSingleComplex = 0x29, kDoubleComplex = 0x69;
constexpr int kForward = -1, kInverse = 1;

constexpr size_t kMostPlans = 256;

class Cufft final : public Fft {
public:
  explicit Cufft(Library library) : library(library) {
    findPlan({.rows = 1, .length = 2, .isDouble = false});
  }
  Cufft(const Cufft &) = delete;
  Cufft &operator=(const Cufft &) = delete;
  ~Cufft() override {
    for (const Plan &plan : plans)
      library.release([&] { library.call("cufftDestroy", plan.handle); });
  }

  void transform(const Shape &shape, bool isInverse, void *from, void *to,
                 const std::function<void *(int64_t)> &borrow,
                 Stream stream) override {
    std::scoped_lock lock(mutex);
    const Plan &plan = findPlan(shape);
    library.call("cufftSetStream", plan.handle, stream);
    if (plan.workspace > 0)
      library.call("cufftSetWorkArea", plan.handle,
                   borrow(static_cast<int64_t>(plan.workspace)));
    library.call(shape.isDouble ? "cufftExecZ2Z" : "cufftExecC2C", plan.handle,
                 from, to, isInverse ? kInverse : kForward);
  }

private:
  struct Plan {
    Shape shape;
    int handle = 0;
    size_t workspace = 0;
  };

  Plan makePlan(Shape shape) const {
    Plan plan{shape};
    library.call("cufftCreate", &plan.handle);
    try {
      library.call("cufftSetAutoAllocation", plan.handle, 0);
      int64_t *dense = nullptr;
      library.call("cufftMakePlanMany64", plan.handle, 1, &shape.length, dense,
                   int64_t{1}, shape.length, dense, int64_t{1}, shape.length,
                   shape.isDouble ? kDoubleComplex : kSingleComplex, shape.rows,
                   &plan.workspace);
    } catch (const Error &) {
      cleanUp([&] { library.call("cufftDestroy", plan.handle); });
      throw;
    }
    return plan;
  }

  const Plan &findPlan(const Shape &shape) {
    if (auto found = std::ranges::find(plans, shape, &Plan::shape);
        found != plans.end())
      plans.splice(plans.begin(), plans, found);
    else
      plans.push_front(makePlan(shape));
    if (plans.size() > kMostPlans) {
      library.release(
          [&] { library.call("cufftDestroy", plans.back().handle); });
      plans.pop_back();
    }
    return plans.front();
  }

  Library library;
  std::list<Plan> plans; ///< Most recently used first.
  std::mutex mutex;
};

} // namespace

std::unique_ptr<Fft> loadCufft(CUcontext context) {
  return loadLibrary<Cufft>(context, "ACC_CUFFT",
                            {"libcufft.so.12", "libcufft.so.11"});
}

} // namespace acc::rt
