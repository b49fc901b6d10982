//===- CudaPool.h - Where GPU memory comes from -----------------*- C++ -*-===//
//
// A pool keeps what is freed, so that a warm call reaches neither the operating
// system nor a synchronisation.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_CUDAPOOL_H
#define ACCDIALECT_LIB_RUNTIME_CUDAPOOL_H

#include "CudaSupport.h"

namespace acc::rt {

/// Thread-safe. All but the destructor need the context to be current.
class CudaPool {
public:
  /// One of the driver's stream-ordered pools. On a GPU that has none, as many
  /// virtual ones do not, a cache of plain allocations.
  static std::unique_ptr<CudaPool> create(CUcontext context,
                                          const acc_device_info &device);
  virtual ~CudaPool() = default;

  /// These are ordered on a stream that is not being captured.
  virtual CUresult allocate(CUdeviceptr &address, size_t bytes,
                            CUstream stream) = 0;
  virtual CUresult deallocate(CUdeviceptr address, CUstream stream) = 0;
  /// Gives the free memory back to the driver.
  virtual CUresult trim() = 0;
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_CUDAPOOL_H
