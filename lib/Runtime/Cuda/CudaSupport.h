//===- CudaSupport.h - What the parts of the CUDA target share --*- C++ -*-===//
//
// Checked calls, conversions, and ownership of the driver's handles.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_CUDASUPPORT_H
#define ACCDIALECT_LIB_RUNTIME_CUDASUPPORT_H

#include "AccDialect/Runtime/Device.h"
#include "CudaDriver.h"

#include <bit>

namespace acc::rt {

inline const CudaDriver &cuda() { return CudaDriver::get(); }

inline void check(CUresult result, std::string_view action) {
  cuda().check(result, action);
}

inline CUstream toCuda(Stream stream) { return static_cast<CUstream>(stream); }
inline CUdeviceptr toAddress(const void *data) {
  return std::bit_cast<CUdeviceptr>(data);
}

/// The device with this ordinal, which must exist.
CUdevice getCudaDevice(int32_t ordinal);

inline void pushContext(CUcontext context) {
  cuda().checkProcess();
  check(cuda().ctxPushCurrent(context), "make the CUDA context current");
}

/// Fails only if the context has been destroyed, which others report.
inline void popContext() {
  CUcontext popped = nullptr;
  cuda().ctxPopCurrent(&popped);
}

/// Owns a handle of the driver, which is destroyed with its context current.
template <typename Handle, auto Destroy>
class Owned {
public:
  explicit Owned(CUcontext context) : context(context) {}
  Owned(const Owned &) = delete;
  Owned &operator=(const Owned &) = delete;
  ~Owned() {
    if (handle)
      cleanUp([&] {
        pushContext(context);
        (cuda().*Destroy)(handle);
        popContext();
      });
  }

  Handle get() const { return handle; }

  /// Takes the handle that `create` writes, only if it succeeds.
  CUresult initialize(const auto &create) {
    Handle created = nullptr;
    CUresult result = create(&created);
    if (result == CUDA_SUCCESS)
      handle = created;
    return result;
  }

private:
  CUcontext context;
  Handle handle = nullptr;
};

/// Allocates page-locked host memory, with the device's context current.
class Pinner {
public:
  explicit Pinner(CUdevice device);
  MappedMemory allocate(int64_t bytes) const;
  void deallocate(void *host, int64_t bytes) const;

private:
  bool registers(int64_t bytes) const;

  int canRegister = 0;
};

/// Compiles a kernel's PTX for the current context, which is `context`.
std::unique_ptr<Kernel> loadCudaKernel(CUcontext context,
                                       const acc_device_info &device,
                                       const KernelImage &image);

/// For the current context; or null if the library is not installed.
std::unique_ptr<Blas> loadCublas(CUcontext context);
std::unique_ptr<Fft> loadCufft(CUcontext context);

/// The kernel that stands for a clear in a graph.
const KernelImage &getClearImage();
/// `clearer` is that kernel, and may be null if no command is a clear.
std::unique_ptr<Graph> createCudaGraph(CUcontext context,
                                       std::span<const Command> commands,
                                       const Kernel *clearer);

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_CUDASUPPORT_H
