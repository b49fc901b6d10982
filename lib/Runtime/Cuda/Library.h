//===- Library.h - One of NVIDIA's libraries, loaded at run time -*- C++ -*-==//

#ifndef ACCDIALECT_LIB_RUNTIME_LIBRARY_H
#define ACCDIALECT_LIB_RUNTIME_LIBRARY_H

#include "AccDialect/Runtime/HostDevice.h"
#include "CudaSupport.h"

#include <dlfcn.h>

namespace acc::rt {

struct Library {
  /// Its functions return a status, which is zero on success.
  template <typename... Arguments>
  void call(const char *name, Arguments... arguments) const {
    auto *function =
        reinterpret_cast<int (*)(Arguments...)>(dlsym(handle, name));
    if (!function)
      throw Error(ACC_ERROR_DEVICE, "the installed library lacks ", name);
    if (int status = function(arguments...))
      throw Error(ACC_ERROR_DEVICE, name, " failed with the status ", status);
  }

  /// Runs a destructor's calls, with the context made current.
  template <typename Function>
  void release(Function calls) const {
    cleanUp([&] {
      pushContext(context);
      cleanUp(calls);
      popContext();
    });
  }

  CUcontext context;
  void *handle;
};

/// Gives null if the environment variable is 0. A library that the process has
/// loaded already, as PyTorch does, comes first. One that cannot start, as with
/// an older driver, counts as absent.
template <typename Wrapper>
std::unique_ptr<Wrapper>
loadLibrary(CUcontext context, const char *variable,
            std::initializer_list<const char *> names) {
  std::unique_ptr<Wrapper> wrapper;
  if (getEnvironmentInteger(variable, 0, 1) == 0)
    return wrapper;
  for (int mode : {RTLD_NOLOAD, 0})
    for (const char *name : names)
      if (void *handle =
              wrapper ? nullptr : dlopen(name, RTLD_LAZY | RTLD_LOCAL | mode))
        cleanUp([&] {
          wrapper = std::make_unique<Wrapper>(Library{context, handle});
        });
  return wrapper;
}

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_LIBRARY_H
