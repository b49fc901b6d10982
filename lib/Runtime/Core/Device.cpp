//===- Device.cpp - Where arrays live and kernels run ---------------------===//
//
// A program runs only on a device of its own target, so only a miscompiled one
// reaches the defaults of `load` and `runTask`.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Device.h"

#include "AccDialect/Runtime/Error.h"

namespace acc::rt {

void Device::write(void *to, const void *host, int64_t bytes, Stream stream) {
  copy(to, host, bytes, Direction::HostToDevice, stream);
  synchronize(stream);
}

void Device::checkCanWait(Stream stream, std::string_view step) {
  if (isCapturing(stream))
    throw invalidArgument("a CUDA graph is being captured, so nothing can wait "
                          "for the stream, which is needed to ",
                          step);
}

std::unique_ptr<Event> Device::importEvent(void *) {
  throw invalidArgument("only the CUDA target can import a CUDA event");
}

std::unique_ptr<Kernel> Device::load(const KernelImage &image) {
  throw Error(ACC_ERROR_INTERNAL, "internal error: ", info.name,
              " cannot run the GPU kernel ", image.name);
}

void Device::runTask(Task, const Slot *, int64_t, int64_t) {
  throw Error(ACC_ERROR_INTERNAL, "internal error: ", info.name,
              " cannot run a CPU kernel");
}

std::unique_ptr<Graph> Device::createGraph(std::span<const Command>) {
  throw Error(ACC_ERROR_INTERNAL, "internal error: ", info.name,
              " has no graphs");
}

} // namespace acc::rt
