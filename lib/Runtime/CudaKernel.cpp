//===- CudaKernel.cpp - Loading and launching PTX -------------------------===//
//
// A grid barrier completes only if every block is resident. So a cooperative
// kernel gets no more blocks than occupancy allows, and must stride over its
// work by the size of the grid that it finds.
//
//===----------------------------------------------------------------------===//

#include "CudaSupport.h"
#include "Profiling.h"

#include <algorithm>

namespace acc::rt {
namespace {

class CudaKernel final : public Kernel {
public:
  CudaKernel(CUcontext context, const acc_device_info &device,
             const KernelImage &image)
      : image(image), module(context), launching("launch " + image.name) {
    loadModule();
    check(cuda().moduleGetFunction(&function, module.get(), image.name.c_str()),
          "find the kernel " + image.name);
    // Past 48 KiB, static shared memory included, a kernel has to opt in.
    if (image.sharedBytes > 0)
      check(cuda().funcSetAttribute(
                function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                image.sharedBytes),
            concat("give ", image.name, " ", image.sharedBytes,
                   " bytes of shared memory"));
    if (image.cooperative)
      residentBlocks = countResidentBlocks(device);
  }

  void launch(int64_t blocks, std::span<const Slot> parameters,
              Stream stream) override {
    // The driver copies the values before it returns.
    std::array<void *, kMaxKernelParameters> pointers;
    for (size_t i = 0; i < parameters.size(); ++i)
      pointers[i] = const_cast<Slot *>(&parameters[i]);
    CUresult result =
        image.cooperative
            ? cuda().launchCooperativeKernel(
                  function, std::min(blocks, residentBlocks), 1, 1,
                  image.threads, 1, 1, image.sharedBytes, toCuda(stream),
                  pointers.data())
            : cuda().launchKernel(function, blocks, 1, 1, image.threads, 1, 1,
                                  image.sharedBytes, toCuda(stream),
                                  pointers.data(), nullptr);
    check(result, launching);
  }

private:
  void loadModule() {
    std::array<char, 8192> log{};
    std::array options{CU_JIT_ERROR_LOG_BUFFER,
                       CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    // An option that is a number takes the place of its pointer.
    std::array<void *, 2> values{log.data(),
                                 std::bit_cast<void *>(log.size() - 1)};
    CUresult result = module.initialize([&](CUmodule *created) {
      return cuda().moduleLoadDataEx(created, image.ptx.c_str(), options.size(),
                                     options.data(), values.data());
    });
    cuda().check(result, "load the kernel " + image.name, log.data());
  }

  int64_t countResidentBlocks(const acc_device_info &device) const {
    int perProcessor = 0;
    if (device.cooperative_launch)
      check(cuda().maxActiveBlocks(&perProcessor, function, image.threads,
                                   image.sharedBytes),
            "find the occupancy of " + image.name);
    if (perProcessor == 0)
      throw Error(ACC_ERROR_DEVICE, device.name, " cannot launch ", image.name,
                  " cooperatively");
    return int64_t{perProcessor} * device.processors;
  }

  const KernelImage &image;
  Owned<CUmodule, &CudaDriver::moduleUnload> module;
  CUfunction function = nullptr;
  int64_t residentBlocks = 0;
  std::string launching;
};

} // namespace

std::unique_ptr<Kernel> loadCudaKernel(CUcontext context,
                                       const acc_device_info &device,
                                       const KernelImage &image) {
  ProfiledRange range(("acc: load " + image.name).c_str());
  return std::make_unique<CudaKernel>(context, device, image);
}

} // namespace acc::rt
