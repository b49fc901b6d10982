//===- CudaDriver.h - The CUDA driver, loaded at run time -------*- C++ -*-===//
//
// Nothing of CUDA is linked, so the library loads on a machine with no driver.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_CUDADRIVER_H
#define ACCDIALECT_LIB_RUNTIME_CUDADRIVER_H

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Fork.h"

#include <cuda.h>

#include <string>

#define ACC_STRINGIFY(expanded) #expanded

// cuda.h defines many of these names as macros, `cuMemcpyHtoDAsync` as
// `cuMemcpyHtoDAsync_v2`. Expanding each once, for both its type and its
// symbol, keeps the two in step.
#define ACC_CUDA_FUNCTIONS(X)                                                  \
  X(init, cuInit)                                                              \
  X(driverGetVersion, cuDriverGetVersion)                                      \
  X(getErrorName, cuGetErrorName)                                              \
  X(getErrorString, cuGetErrorString)                                          \
  X(deviceGetCount, cuDeviceGetCount)                                          \
  X(deviceGet, cuDeviceGet)                                                    \
  X(deviceGetName, cuDeviceGetName)                                            \
  X(deviceGetPCIBusId, cuDeviceGetPCIBusId)                                    \
  X(deviceGetAttribute, cuDeviceGetAttribute)                                  \
  X(deviceGetP2PAttribute, cuDeviceGetP2PAttribute)                            \
  X(deviceCanAccessPeer, cuDeviceCanAccessPeer)                                \
  X(deviceTotalMem, cuDeviceTotalMem)                                          \
  X(primaryCtxRetain, cuDevicePrimaryCtxRetain)                                \
  X(primaryCtxRelease, cuDevicePrimaryCtxRelease)                              \
  X(ctxPushCurrent, cuCtxPushCurrent)                                          \
  X(ctxPopCurrent, cuCtxPopCurrent)                                            \
  X(ctxGetDevice, cuCtxGetDevice)                                              \
  X(ctxEnablePeerAccess, cuCtxEnablePeerAccess)                                \
  X(ctxSynchronize, cuCtxSynchronize)                                          \
  X(exchangeCaptureMode, cuThreadExchangeStreamCaptureMode)                    \
  X(streamCreate, cuStreamCreateWithPriority)                                  \
  X(streamDestroy, cuStreamDestroy)                                            \
  X(streamIsCapturing, cuStreamIsCapturing)                                    \
  X(streamSynchronize, cuStreamSynchronize)                                    \
  X(streamWaitEvent, cuStreamWaitEvent)                                        \
  X(memPoolCreate, cuMemPoolCreate)                                            \
  X(memPoolDestroy, cuMemPoolDestroy)                                          \
  X(memPoolSetAccess, cuMemPoolSetAccess)                                      \
  X(memPoolSetAttribute, cuMemPoolSetAttribute)                                \
  X(memPoolTrimTo, cuMemPoolTrimTo)                                            \
  X(memAllocFromPoolAsync, cuMemAllocFromPoolAsync)                            \
  X(memAlloc, cuMemAlloc)                                                      \
  X(memFree, cuMemFree)                                                        \
  X(memFreeAsync, cuMemFreeAsync)                                              \
  X(memHostAlloc, cuMemHostAlloc)                                              \
  X(memHostGetDevicePointer, cuMemHostGetDevicePointer)                        \
  X(memHostRegister, cuMemHostRegister)                                        \
  X(memHostUnregister, cuMemHostUnregister)                                    \
  X(memFreeHost, cuMemFreeHost)                                                \
  X(pointerGetAttributes, cuPointerGetAttributes)                              \
  X(memsetD8Async, cuMemsetD8Async)                                            \
  X(memcpyAsync, cuMemcpyAsync)                                                \
  X(memcpyHtoDAsync, cuMemcpyHtoDAsync)                                        \
  X(memcpyDtoHAsync, cuMemcpyDtoHAsync)                                        \
  X(moduleLoadDataEx, cuModuleLoadDataEx)                                      \
  X(moduleUnload, cuModuleUnload)                                              \
  X(moduleGetFunction, cuModuleGetFunction)                                    \
  X(funcSetAttribute, cuFuncSetAttribute)                                      \
  X(maxActiveBlocks, cuOccupancyMaxActiveBlocksPerMultiprocessor)              \
  X(launchKernel, cuLaunchKernel)                                              \
  X(launchCooperativeKernel, cuLaunchCooperativeKernel)                        \
  X(graphCreate, cuGraphCreate)                                                \
  X(graphDestroy, cuGraphDestroy)                                              \
  X(graphLaunch, cuGraphLaunch)                                                \
  X(graphExecDestroy, cuGraphExecDestroy)                                      \
  X(eventCreate, cuEventCreate)                                                \
  X(eventDestroy, cuEventDestroy)                                              \
  X(eventRecord, cuEventRecord)                                                \
  X(eventSynchronize, cuEventSynchronize)

// Those that only some features need, each with the CUDA that brought it.
#define ACC_RECENT_CUDA_FUNCTIONS(X)                                           \
  X(userObjectCreate, cuUserObjectCreate, 11030)                               \
  X(userObjectRelease, cuUserObjectRelease, 11030)                             \
  X(graphRetainUserObject, cuGraphRetainUserObject, 11030)                     \
  X(streamWriteValue32, cuStreamWriteValue32, 11070)                           \
  X(streamWriteValue64, cuStreamWriteValue64, 11070)                           \
  X(streamWaitValue32, cuStreamWaitValue32, 11070)                             \
  X(streamWaitValue64, cuStreamWaitValue64, 11070)                             \
  X(streamGetId, cuStreamGetId, 12000)                                         \
  X(graphInstantiate, cuGraphInstantiate, 12000)                               \
  X(graphAddKernelNode, cuGraphAddKernelNode, 12000)                           \
  X(graphUpdateKernelNode, cuGraphExecKernelNodeSetParams, 12000)

namespace acc::rt {

/// "12.4" for 12040.
std::string describeCudaVersion(int version);

Error tooOld(const char *missingSymbol, int neededVersion);

/// A function that the driver may lack, in which case calling it throws.
template <typename Function>
struct RecentFunction {
  explicit operator bool() const { return function != nullptr; }
  CUresult operator()(auto... arguments) const {
    if (!function)
      throw tooOld(symbol, version);
    return function(arguments...);
  }

  const char *symbol;
  int version;
  Function *function = nullptr;
};

struct CudaDriver {
  /// Loads and initialises the driver on first use. Throws if it cannot.
  static const CudaDriver &get();

  /// Throws unless the result is success. `action` completes "cannot ...", and
  /// `detail` goes on the lines below.
  void check(CUresult result, std::string_view action,
             std::string_view detail = {}) const {
    if (result != CUDA_SUCCESS)
      fail(result, action, detail);
  }

  /// Throws in a forked child, where the parent's driver does not work.
  void checkProcess() const;

  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define ACC_DECLARE(member, function) decltype(&(function)) member = nullptr;
  ACC_CUDA_FUNCTIONS(ACC_DECLARE)
  ACC_DECLARE(eventElapsedTime, cuEventElapsedTime)
#undef ACC_DECLARE

  // NOLINTBEGIN(bugprone-macro-parentheses)
#define ACC_DECLARE(member, function, version)                                 \
  RecentFunction<decltype(function)> member{ACC_STRINGIFY(function), version};
  // NOLINTEND(bugprone-macro-parentheses)
  ACC_RECENT_CUDA_FUNCTIONS(ACC_DECLARE)
#undef ACC_DECLARE
  /// cuda.h has moved on to a `_v3`, which needs a newer driver.
  RecentFunction<CUresult(CUstream, CUstreamCaptureStatus *, cuuint64_t *,
                          CUgraph *, const CUgraphNode **, size_t *)>
      streamGetCaptureInfo{"cuStreamGetCaptureInfo_v2", 11030};

private:
  CudaDriver();
  [[noreturn]] void fail(CUresult result, std::string_view action,
                         std::string_view detail) const;

  Origin origin;
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_CUDADRIVER_H
