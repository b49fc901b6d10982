//===- CudaDriver.cpp - The CUDA driver, loaded at run time ---------------===//
//
// Finds the driver's functions, and words its errors.
//
//===----------------------------------------------------------------------===//

#include "CudaDriver.h"

#include "AccDialect/Runtime/Device.h"

#include <dlfcn.h>

namespace acc::rt {
namespace {

/// The first CUDA with stream-ordered pools.
constexpr int kOldestVersion = 11020;

template <typename Function>
void resolve(void *library, const char *symbol, Function *&function) {
  function = reinterpret_cast<Function *>(dlsym(library, symbol));
  if (!function)
    throw tooOld(symbol, kOldestVersion);
}

template <typename Function>
void resolve(void *library, RecentFunction<Function> &recent) {
  recent.function = reinterpret_cast<Function *>(dlsym(library, recent.symbol));
}

} // namespace

std::string describeCudaVersion(int version) {
  return concat(version / 1000, ".", version % 1000 / 10);
}

Error tooOld(const char *missingSymbol, int neededVersion) {
  return {ACC_ERROR_DEVICE,
          "the CUDA driver is too old: it lacks ",
          missingSymbol,
          ", and this needs a driver for CUDA ",
          describeCudaVersion(neededVersion),
          " or later"};
}

CudaDriver::CudaDriver() {
  // The driver starts threads of its own, so it is never unloaded.
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    throw Error(ACC_ERROR_DEVICE, "no CUDA driver: ", dlerror());

#define ACC_RESOLVE(member, function)                                          \
  resolve(library, ACC_STRINGIFY(function), member);
  ACC_CUDA_FUNCTIONS(ACC_RESOLVE)
#undef ACC_RESOLVE
  // The `_v2` that cuda.h asks for has the same type, but only recent drivers
  // have it.
  resolve(library, "cuEventElapsedTime", eventElapsedTime);

#define ACC_RESOLVE(member, function, version) resolve(library, member);
  ACC_RECENT_CUDA_FUNCTIONS(ACC_RESOLVE)
#undef ACC_RESOLVE
  resolve(library, streamGetCaptureInfo);

  check(init(0), "start the CUDA driver");
}

const CudaDriver &CudaDriver::get() {
  static const CudaDriver driver;
  return driver;
}

void CudaDriver::checkProcess() const {
  if (origin.isInherited())
    throw Error(ACC_ERROR_DEVICE,
                "CUDA does not work in the forked child of a process that has "
                "used it; spawn the child instead");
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
  if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    reason +=
        concat("; the CUDA driver is too old for this PTX, as it supports "
               "CUDA ",
               describeCudaVersion(getCudaDriverVersion()));
  throw Error(result == CUDA_ERROR_OUT_OF_MEMORY ? ACC_ERROR_OUT_OF_MEMORY
                                                 : ACC_ERROR_DEVICE,
              "cannot ", action, ": ", reason, detail.empty() ? "" : "\n",
              detail);
}

} // namespace acc::rt
