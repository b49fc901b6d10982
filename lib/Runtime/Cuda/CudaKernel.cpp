//===- CudaKernel.cpp - Loading and launching PTX -------------------------===//
//
// A grid barrier completes only if every block is resident. So a cooperative
// kernel gets no more blocks than occupancy allows, and must stride over its
// work by the size of the grid that it finds.
//
// A graph is a chain of kernels and nothing else. Even a clear is a kernel
// there: the driver replays such a chain in constant time on the host, but one
// with memset nodes node by node.
//
//===----------------------------------------------------------------------===//

#include "CudaSupport.h"
#include "Profiling.h"

#include <algorithm>

namespace acc::rt {
namespace {

/// A thread zeroes a byte. The parameters are the address and the size.
constexpr const char *kClearPtx = R"(.version 6.3
.target sm_75
.address_size 64
.entry acc_clear(.param .u64 data, .param .u64 size) {
  .reg .pred %inside;
  .reg .u32 %block, %threads, %thread;
  .reg .u64 %data, %size, %byte;
  ld.param.u64 %data, [data];
  ld.param.u64 %size, [size];
  mov.u32 %block, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  cvt.u64.u32 %byte, %thread;
  mad.wide.u32 %byte, %block, %threads, %byte;
  setp.lt.u64 %inside, %byte, %size;
  add.u64 %data, %data, %byte;
  @%inside st.global.u8 [%data], 0;
  ret;
}
)";

/// Parameters as the driver takes them. It copies the values before it returns.
class ParameterTable {
public:
  explicit ParameterTable(std::span<const Slot> parameters) {
    for (size_t i = 0; i < parameters.size(); ++i)
      pointers[i] = const_cast<Slot *>(&parameters[i]);
  }
  void **data() { return pointers.data(); }

private:
  std::array<void *, kMaxKernelParameters> pointers;
};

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
    ParameterTable pointers(parameters);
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

  bool canJoinGraph() const override { return !image.cooperative; }

  /// Calls `use` with a description of a launch, and returns what it does.
  CUresult withNode(int64_t blocks, std::span<const Slot> parameters,
                    const auto &use) const {
    ParameterTable pointers(parameters);
    return use(CUDA_KERNEL_NODE_PARAMS{
        .func = function,
        .gridDimX = static_cast<unsigned>(blocks),
        .gridDimY = 1,
        .gridDimZ = 1,
        .blockDimX = static_cast<unsigned>(image.threads),
        .blockDimY = 1,
        .blockDimZ = 1,
        .sharedMemBytes = static_cast<unsigned>(image.sharedBytes),
        .kernelParams = pointers.data()});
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
      return cuda().moduleLoadDataEx(created, image.code.c_str(),
                                     options.size(), options.data(),
                                     values.data());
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

class CudaGraph final : public Graph {
public:
  CudaGraph(CUcontext context, std::span<const Command> commands,
            const Kernel *clearer)
      : clearer(clearer), graph(context), executable(context) {
    constexpr std::string_view kAction = "build a CUDA graph";
    CUresult result = graph.initialize(
        [](CUgraph *created) { return cuda().graphCreate(created, 0); });
    check(result, kAction);
    for (const Command &command : commands)
      check(append(command), kAction);
    result = executable.initialize([&](CUgraphExec *created) {
      return cuda().graphInstantiate(created, graph.get(), 0);
    });
    check(result, kAction);
  }

  void update(size_t index, const Command &command) override {
    CUresult result = withNode(command, [&](const auto &node) {
      return cuda().graphUpdateKernelNode(executable.get(), nodes[index],
                                          &node);
    });
    check(result, "update a CUDA graph");
  }

  void launch(Stream stream) override {
    check(cuda().graphLaunch(executable.get(), toCuda(stream)),
          "launch a CUDA graph");
  }

private:
  CUresult append(const Command &command) {
    CUgraphNode last = nodes.empty() ? nullptr : nodes.back();
    return withNode(command, [&](const auto &node) {
      return cuda().graphAddKernelNode(&nodes.emplace_back(), graph.get(),
                                       &last, last ? 1 : 0, &node);
    });
  }

  CUresult withNode(const Command &command, const auto &use) const {
    const auto &[kernel, size, parameters] = command;
    if (kernel)
      return static_cast<const CudaKernel *>(kernel)->withNode(size, parameters,
                                                               use);
    int64_t blocks = ((size - 1) / getClearImage().threads) + 1;
    std::array range{parameters[0], static_cast<Slot>(size)};
    return static_cast<const CudaKernel *>(clearer)->withNode(blocks, range,
                                                              use);
  }

  const Kernel *clearer;
  /// Kept because its nodes name those of the executable.
  Owned<CUgraph, &CudaDriver::graphDestroy> graph;
  Owned<CUgraphExec, &CudaDriver::graphExecDestroy> executable;
  std::vector<CUgraphNode> nodes;
};

} // namespace

std::unique_ptr<Kernel> loadCudaKernel(CUcontext context,
                                       const acc_device_info &device,
                                       const KernelImage &image) {
  ProfiledRange range(("acc: load " + image.name).c_str());
  return std::make_unique<CudaKernel>(context, device, image);
}

const KernelImage &getClearImage() {
  static const KernelImage image{
      .name = "acc_clear", .threads = 256, .code = kClearPtx};
  return image;
}

std::unique_ptr<Graph> createCudaGraph(CUcontext context,
                                       std::span<const Command> commands,
                                       const Kernel *clearer) {
  return std::make_unique<CudaGraph>(context, commands, clearer);
}

} // namespace acc::rt
