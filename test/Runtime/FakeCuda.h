//===- FakeCuda.h - A CUDA driver for tests ---------------------*- C++ -*-===//
//
// A libcuda.so.1 with two devices made of host memory. It is as late as a
// driver may be: a stream's work runs only when something waits for it, so a
// missing wait gives a wrong result. It aborts on what a GPU would fault on, or
// silently get wrong.
//
// It cannot run PTX. Of the kernels that it launches, those of Programs.cpp
// have twins on the host, and the others do nothing.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_TEST_RUNTIME_FAKECUDA_H
#define ACCDIALECT_TEST_RUNTIME_FAKECUDA_H

#include <cuda.h>

#include <map>
#include <string>

namespace fake {

inline constexpr size_t kMemoryBytes = size_t{256} << 20;
inline constexpr int kProcessors = 4;
inline constexpr int kBlocksPerProcessor = 3;

/// For a test to read and write while no other thread is in the driver.
struct Controls {
  /// If positive, the call that brings this to zero fails. One that destroys
  /// something or waits for a stream still does so, as nobody could try again.
  int callsToFailure = 0;
  CUresult failure = CUDA_ERROR_UNKNOWN;
  std::string failedCall;

  bool hasPeerAccess = true;
  bool refusesPtx = false;

  std::map<std::string, int, std::less<>> calls;
  /// Allocations, handles, references to contexts, and pushed contexts.
  int liveObjects = 0;
  size_t deviceBytes = 0;
  unsigned lastGrid = 0;
};

} // namespace fake

extern "C" fake::Controls *getFakeCudaControls();

#endif // ACCDIALECT_TEST_RUNTIME_FAKECUDA_H
