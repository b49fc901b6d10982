//===- CudaDriver.h - The CUDA driver, loaded at run time -------*- C++ -*-===//
//
// Nothing of CUDA is linked, so the library loads on a machine with no driver.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_CUDADRIVER_H
#define ACCDIALECT_LIB_RUNTIME_CUDADRIVER_H

#include <cuda.h>

#include <string>

// cuda.h defines many of these names as macros, `cuMemcpyHtoDAsync` as
// `cuMemcpyHtoDAsync_v2`. Expanding each once, for both its type and its
// symbol, keeps the two in step.
#define ACC_CUDA_FUNCTIONS(X)                                                  \
  X(init, cuInit)                                                              \
  X(getErrorName, cuGetErrorName)                                              \
  X(getErrorString, cuGetErrorString)                                          \
  X(deviceGetCount, cuDeviceGetCount)                                          \
  X(deviceGet, cuDeviceGet)                                                    \
  X(deviceGetName, cuDeviceGetName)                                            \
  X(deviceGetAttribute, cuDeviceGetAttribute)                                  \
  X(deviceTotalMem, cuDeviceTotalMem)                                          \
  X(primaryCtxRetain, cuDevicePrimaryCtxRetain)                                \
  X(primaryCtxRelease, cuDevicePrimaryCtxRelease)                              \
  X(ctxPushCurrent, cuCtxPushCurrent)                                          \
  X(ctxPopCurrent, cuCtxPopCurrent)                                            \
  X(ctxGetDevice, cuCtxGetDevice)                                              \
  X(ctxSynchronize, cuCtxSynchronize)                                          \
  X(streamSynchronize, cuStreamSynchronize)                                    \
  X(memPoolCreate, cuMemPoolCreate)                                            \
  X(memPoolDestroy, cuMemPoolDestroy)                                          \
  X(memPoolSetAttribute, cuMemPoolSetAttribute)                                \
  X(memPoolTrimTo, cuMemPoolTrimTo)                                            \
  X(memAllocFromPoolAsync, cuMemAllocFromPoolAsync)                            \
  X(memFreeAsync, cuMemFreeAsync)                                              \
  X(memHostAlloc, cuMemHostAlloc)                                              \
  X(memHostGetDevicePointer, cuMemHostGetDevicePointer)                        \
  X(memFreeHost, cuMemFreeHost)                                                \
  X(pointerGetAttributes, cuPointerGetAttributes)                              \
  X(memsetD8Async, cuMemsetD8Async)                                            \
  X(memcpyHtoDAsync, cuMemcpyHtoDAsync)                                        \
  X(memcpyDtoHAsync, cuMemcpyDtoHAsync)                                        \
  X(memcpyDtoDAsync, cuMemcpyDtoDAsync)                                        \
  X(moduleLoadDataEx, cuModuleLoadDataEx)                                      \
  X(moduleUnload, cuModuleUnload)                                              \
  X(moduleGetFunction, cuModuleGetFunction)                                    \
  X(funcSetAttribute, cuFuncSetAttribute)                                      \
  X(launchKernel, cuLaunchKernel)                                              \
  X(eventCreate, cuEventCreate)                                                \
  X(eventDestroy, cuEventDestroy)                                              \
  X(eventRecord, cuEventRecord)                                                \
  X(eventSynchronize, cuEventSynchronize)

namespace acc::rt {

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

  // NOLINTNEXTLINE(bugprone-macro-parentheses)
#define ACC_DECLARE(member, function) decltype(&(function)) member = nullptr;
  ACC_CUDA_FUNCTIONS(ACC_DECLARE)
  ACC_DECLARE(eventElapsedTime, cuEventElapsedTime)
#undef ACC_DECLARE

private:
  CudaDriver();
  [[noreturn]] void fail(CUresult result, std::string_view action,
                         std::string_view detail) const;
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_CUDADRIVER_H
