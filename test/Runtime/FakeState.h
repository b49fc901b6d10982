//===- FakeState.h - What the fake driver's files share ---------*- C++ -*-===//
//
// One lock guards all of it.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TEST_RUNTIME_FAKESTATE_H
#define ACCDIALECT_TEST_RUNTIME_FAKESTATE_H

#include "FakeCuda.h"

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

// cuda.h leaves these for the driver to define.
// NOLINTBEGIN(readability-identifier-naming)
struct CUctx_st {
  int device;
  bool readsPeer = false;
};
struct CUmemPoolHandle_st {
  std::set<int> readers;
};
// NOLINTEND(readability-identifier-naming)

namespace fake {

using Work = std::function<void()>;

extern Controls controls;

/// Aborts unless the condition holds.
void require(bool condition, const char *rule);
CUcontext getContext();

/// Holds the lock and counts a call. `result` is a failure if one is due.
struct Call {
  explicit Call(const char *name);
  std::scoped_lock<std::recursive_mutex> lock;
  CUresult result = CUDA_SUCCESS;
};

/// Opens a function that returns at once if it is to fail.
#define FAKE_CALL()                                                            \
  const fake::Call call(__func__);                                             \
  if (call.result != CUDA_SUCCESS)                                             \
  return call.result

/// The body of a function that gives one value.
#define FAKE_ANSWER(target, value)                                             \
  FAKE_CALL();                                                                 \
  *(target) = (value);                                                         \
  return CUDA_SUCCESS

template <typename Object>
CUresult create(Object **handle, Object object) {
  *handle = new Object(std::move(object));
  ++controls.liveObjects;
  return CUDA_SUCCESS;
}

CUresult destroy(const char *name, auto *handle) {
  Call call(name);
  delete handle;
  --controls.liveObjects;
  return call.result;
}

/// Adds work to a stream, or to the graph that it is being captured into.
CUresult enqueue(CUstream stream, Work work);
/// Runs all the work on a stream.
void finish(CUstream stream);
bool isCaptured(CUstream stream);
/// Spoils every capture, unless this thread is in the relaxed mode.
void noteUnsafeCall();
/// Aborts unless these bytes are allocated. Kernels give their context, which
/// must have access.
void requireMemory(CUdeviceptr address, size_t bytes,
                   CUcontext reader = nullptr);

} // namespace fake

#endif // ACCDIALECT_TEST_RUNTIME_FAKESTATE_H
