//===- Device.cpp - Where arrays live and kernels run ---------------------===//
//
// A program runs only on a device of its own target, so only a miscompiled one
// reaches these defaults.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Device.h"

#include "AccDialect/Runtime/Error.h"

namespace acc::rt {

std::unique_ptr<Kernel> Device::load(const KernelImage &image) {
  throw Error(ACC_ERROR_INTERNAL, "internal error: ", info.name,
              " cannot run the GPU kernel ", image.name);
}

void Device::runTask(Task, const Slot *, int64_t, int64_t) {
  throw Error(ACC_ERROR_INTERNAL, "internal error: ", info.name,
              " cannot run a CPU kernel");
}

} // namespace acc::rt
