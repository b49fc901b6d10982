//===- CudaDriver.cpp - The CUDA driver, loaded at run time ---------------===//
//
// Finds the driver's functions, words its errors, and lists its devices.
//
//===----------------------------------------------------------------------===//

#include "CudaDriver.h"

#include "AccDialect/Runtime/Device.h"
#include "AccDialect/Runtime/Error.h"

#include <dlfcn.h>

namespace acc::rt {
namespace {

template <typename Function>
void resolve(void *library, const char *symbol, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, symbol));
  if (!function)
    throw Error(ACC_ERROR_DEVICE, "the CUDA driver is too old: it lacks ",
                symbol, ", and acc needs a driver for CUDA 11.2 or later");
}

} // namespace

CudaDriver::CudaDriver() {
  // The driver starts threads of its own, so it is never unloaded.
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw Error(ACC_ERROR_DEVICE, "no CUDA driver: ", dlerror());

#define ACC_STRINGIFY(expanded) #expanded
#define ACC_RESOLVE(member, function)                                          \
  resolve(library, ACC_STRINGIFY(function), member);
  ACC_CUDA_FUNCTIONS(ACC_RESOLVE)
#undef ACC_RESOLVE
#undef ACC_STRINGIFY
  // The `_v2` that cuda.h asks for has the same type, but only recent drivers
  // have it.
  resolve(library, "cuEventElapsedTime", eventElapsedTime);

  check(init(0), "start the CUDA driver");
}

const CudaDriver &CudaDriver::get() {
  static const CudaDriver driver;
  return driver;
}

void CudaDriver::fail(CUresult result, std::string_view action,
                      std::string_view detail) const {
  const char *name = nullptr;
  const char *meaning = nullptr;
  bool isKnown = getErrorName(result, &name) == CUDA_SUCCESS &&
                 getErrorString(result, &meaning) == CUDA_SUCCESS;
  std::string reason = isKnown
                           ? concat(meaning, " (", name, ")")
                           : concat("CUDA error ", static_cast<int>(result));
  throw Error(result == CUDA_ERROR_OUT_OF_MEMORY ? ACC_ERROR_OUT_OF_MEMORY
                                                 : ACC_ERROR_DEVICE,
              "cannot ", action, ": ", reason, detail.empty() ? "" : "\n",
              detail);
}

int32_t countCudaDevices() {
  const CudaDriver &cuda = CudaDriver::get();
  int count = 0;
  cuda.check(cuda.deviceGetCount(&count), "count the CUDA devices");
  return count;
}

acc_device_info getCudaDeviceInfo(int32_t ordinal) {
  int32_t count = countCudaDevices();
  if (ordinal < 0 || ordinal >= count)
    throw Error(ACC_ERROR_DEVICE, "no CUDA device ", ordinal,
                ": this machine has ", pluralize(count, "device"));

  const CudaDriver &cuda = CudaDriver::get();
  constexpr std::string_view kAction = "query the CUDA device";
  CUdevice device = 0;
  cuda.check(cuda.deviceGet(&device, ordinal), kAction);
  auto getAttribute = [&](CUdevice_attribute attribute) {
    int value = 0;
    cuda.check(cuda.deviceGetAttribute(&value, attribute, device), kAction);
    return value;
  };
  size_t memoryBytes = 0;
  cuda.check(cuda.deviceTotalMem(&memoryBytes, device), kAction);

  acc_device_info info{
      .size = sizeof(acc_device_info),
      .target = ACC_TARGET_CUDA,
      .ordinal = ordinal,
      .processors = getAttribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .memory_bytes = static_cast<int64_t>(memoryBytes)};
  cuda.check(cuda.deviceGetName(info.name, sizeof(info.name) - 1, device),
             kAction);
  int major = getAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  int minor = getAttribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  concat("sm_", major, minor).copy(info.chip, sizeof(info.chip) - 1);
  return info;
}

} // namespace acc::rt
