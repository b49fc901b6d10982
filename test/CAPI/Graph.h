//===- Graph.h - Capturing a stream, as a caller would ----------*- C++ -*-===//
//
// The driver is found at run time, so that a test can be built without CUDA.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TEST_CAPI_GRAPH_H
#define ACCDIALECT_TEST_CAPI_GRAPH_H

#include "Cases.h"

#include <dlfcn.h>

namespace test {

/// Calls a function of the driver, whose parameters have exactly these types.
template <typename... Arguments>
void callDriver(const char *name, Arguments... arguments) {
  static void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  auto *function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
  check(function != nullptr, name, __FILE__, __LINE__);
  if (int result = function(arguments...))
    throw std::runtime_error(name + (": CUDA error " + std::to_string(result)));
}

/// Makes the first GPU's primary context current.
class PrimaryContext {
public:
  PrimaryContext() {
    callDriver("cuInit", 0U);
    callDriver("cuDevicePrimaryCtxRetain", &handle, 0);
    callDriver("cuCtxPushCurrent_v2", handle);
  }
  PrimaryContext(const PrimaryContext &) = delete;
  PrimaryContext &operator=(const PrimaryContext &) = delete;
  ~PrimaryContext() noexcept(false) {
    callDriver("cuCtxPopCurrent_v2", &handle);
    callDriver("cuDevicePrimaryCtxRelease_v2", 0);
  }

  void *get() const { return handle; }

private:
  void *handle = nullptr;
};

/// What a function enqueues, captured in the strictest mode.
class Graph {
public:
  Graph(acc_stream stream, const auto &enqueue) : stream(stream) {
    void *graph = nullptr;
    callDriver("cuStreamBeginCapture_v2", stream, /*global mode*/ 0);
    enqueue();
    callDriver("cuStreamEndCapture", stream, &graph);
    callDriver("cuGraphInstantiateWithFlags", &executable, graph, 0ULL);
    callDriver("cuGraphDestroy", graph);
  }
  Graph(const Graph &) = delete;
  Graph &operator=(const Graph &) = delete;
  ~Graph() noexcept(false) { callDriver("cuGraphExecDestroy", executable); }

  void replay() const { callDriver("cuGraphLaunch", executable, stream); }

private:
  acc_stream stream;
  void *executable = nullptr;
};

} // namespace test

#endif // ACCDIALECT_TEST_CAPI_GRAPH_H
