//===- CudaDevice.cpp - The CUDA target -----------------------------------===//
//
// Everything is enqueued on the caller's stream. Arrays come from one
// stream-ordered pool that keeps what is freed, so a warm call reaches neither
// the operating system nor a synchronisation to get its memory.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Device.h"
#include "AccDialect/Runtime/Error.h"
#include "CudaDriver.h"

#include <bit>
#include <limits>

namespace acc::rt {
namespace {

const CudaDriver &cuda() { return CudaDriver::get(); }

void check(CUresult result, std::string_view action) {
  cuda().check(result, action);
}

CUstream toCuda(Stream stream) { return static_cast<CUstream>(stream); }
CUdeviceptr toAddress(const void *data) {
  return std::bit_cast<CUdeviceptr>(data);
}

void pushContext(CUcontext context) {
  check(cuda().ctxPushCurrent(context), "make the CUDA context current");
}

void popContext() {
  CUcontext popped = nullptr;
  check(cuda().ctxPopCurrent(&popped), "restore the CUDA context");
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
        CUresult result = (cuda().*Destroy)(handle);
        popContext();
        check(result, "destroy a CUDA object");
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

class CudaKernel final : public Kernel {
public:
  CudaKernel(CUcontext context, const KernelImage &image)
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
  }

  void launch(int64_t blocks, std::span<const Slot> parameters,
              Stream stream) override {
    // The driver copies the values before it returns.
    std::array<void *, kMaxKernelParameters> pointers;
    for (size_t i = 0; i < parameters.size(); ++i)
      pointers[i] = const_cast<Slot *>(&parameters[i]);
    check(cuda().launchKernel(function, static_cast<unsigned>(blocks), 1, 1,
                              image.threads, 1, 1, image.sharedBytes,
                              toCuda(stream), pointers.data(), nullptr),
          launching);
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

  const KernelImage &image;
  Owned<CUmodule, &CudaDriver::moduleUnload> module;
  CUfunction function = nullptr;
  std::string launching;
};

class CudaEvent final : public Event {
public:
  CudaEvent(CUcontext context, Stream stream) : event(context) {
    CUresult result = event.initialize([](CUevent *created) {
      return cuda().eventCreate(created, CU_EVENT_DEFAULT);
    });
    check(result, "create an event");
    check(cuda().eventRecord(event.get(), toCuda(stream)), "record an event");
  }

  double getSecondsSince(const Event &start) const override {
    CUevent earlier = static_cast<const CudaEvent &>(start).event.get();
    check(cuda().eventSynchronize(earlier), "wait for an event");
    check(cuda().eventSynchronize(event.get()), "wait for an event");
    float milliseconds = 0;
    check(cuda().eventElapsedTime(&milliseconds, earlier, event.get()),
          "time two events");
    return milliseconds / 1e3;
  }

private:
  Owned<CUevent, &CudaDriver::eventDestroy> event;
};

/// The caller's context, or a reference to a device's primary one.
class CudaContext {
public:
  CudaContext(int32_t ordinal, CUcontext borrowed)
      : context(borrowed), isPrimary(!borrowed) {
    check(cuda().deviceGet(&device, ordinal), "find the CUDA device");
    if (isPrimary)
      check(cuda().primaryCtxRetain(&context, device), "start the GPU");
  }
  CudaContext(const CudaContext &) = delete;
  CudaContext &operator=(const CudaContext &) = delete;
  ~CudaContext() {
    if (isPrimary)
      cleanUp([&] { check(cuda().primaryCtxRelease(device), "stop the GPU"); });
  }

  CUcontext get() const { return context; }

private:
  CUdevice device = 0;
  CUcontext context;
  bool isPrimary;
};

int32_t findOrdinal(CUcontext context) {
  CUdevice device = 0;
  pushContext(context);
  CUresult result = cuda().ctxGetDevice(&device);
  popContext();
  check(result, "find the device of the CUDA context");
  for (int32_t ordinal = countCudaDevices(); ordinal-- > 0;) {
    CUdevice candidate = 0;
    check(cuda().deviceGet(&candidate, ordinal), "find the CUDA device");
    if (candidate == device)
      return ordinal;
  }
  throw invalidArgument("the CUDA context is on no visible device");
}

class CudaDevice final : public Device {
public:
  CudaDevice(int32_t ordinal, CUcontext borrowed)
      : Device(getCudaDeviceInfo(ordinal)), context(ordinal, borrowed),
        pool(context.get()) {
    DeviceScope scope(*this);
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.handleTypes = CU_MEM_HANDLE_TYPE_NONE;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = getInfo().ordinal;
    CUresult result = pool.initialize([&](CUmemoryPool *created) {
      return cuda().memPoolCreate(created, &properties);
    });
    check(result, "create a stream-ordered memory pool");
    // By default a pool gives its free memory back at each synchronisation.
    auto threshold = std::numeric_limits<cuuint64_t>::max();
    check(cuda().memPoolSetAttribute(
              pool.get(), CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &threshold),
          "configure the memory pool");
  }

  void *allocate(int64_t bytes, Stream stream) override {
    // Asked for more than there is, a pool grows as far as it can first.
    if (bytes > getInfo().memory_bytes)
      throw outOfMemory(bytes);
    // Frees on other streams may be pending, or the pool may be fragmented.
    for (int attempt = 0; attempt < 2; ++attempt) {
      CUdeviceptr address = 0;
      CUresult result = cuda().memAllocFromPoolAsync(
          &address, (bytes + 3) / 4 * 4, pool.get(), toCuda(stream));
      if (result != CUDA_ERROR_OUT_OF_MEMORY) {
        check(result, "allocate GPU memory");
        return std::bit_cast<void *>(address);
      }
      synchronizeAllStreams();
      check(cuda().memPoolTrimTo(pool.get(), 0), "trim the memory pool");
    }
    throw outOfMemory(bytes);
  }

  void deallocate(void *data, int64_t, Stream stream) override {
    check(cuda().memFreeAsync(toAddress(data), toCuda(stream)),
          "free GPU memory");
  }

  MappedMemory allocateMapped(int64_t bytes) override {
    void *host = nullptr;
    check(cuda().memHostAlloc(&host, bytes, CU_MEMHOSTALLOC_DEVICEMAP),
          "allocate page-locked memory");
    CUdeviceptr address = 0;
    CUresult result = cuda().memHostGetDevicePointer(&address, host, 0);
    if (result != CUDA_SUCCESS)
      cleanUp([&] { deallocateMapped({.host = host}, bytes); });
    check(result, "map page-locked memory");
    return {.host = host, .device = std::bit_cast<void *>(address)};
  }

  void deallocateMapped(MappedMemory memory, int64_t) override {
    check(cuda().memFreeHost(memory.host), "free page-locked memory");
  }

  bool canAccess(const void *data) override {
    // Memory that the driver does not know has the type zero.
    CUpointer_attribute attribute = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 0;
    void *value = &type;
    check(cuda().pointerGetAttributes(1, &attribute, &value, toAddress(data)),
          "look up a pointer");
    return type != 0;
  }

  void clear(void *data, int64_t bytes, Stream stream) override {
    check(cuda().memsetD8Async(toAddress(data), 0, bytes, toCuda(stream)),
          "clear GPU memory");
  }

  void copy(void *to, const void *from, int64_t bytes, Direction direction,
            Stream stream) override {
    switch (direction) {
    case Direction::HostToDevice:
      check(cuda().memcpyHtoDAsync(toAddress(to), from, bytes, toCuda(stream)),
            "copy to the GPU");
      break;
    case Direction::DeviceToHost:
      check(cuda().memcpyDtoHAsync(to, toAddress(from), bytes, toCuda(stream)),
            "copy from the GPU");
      break;
    case Direction::WithinDevice:
      check(cuda().memcpyDtoDAsync(toAddress(to), toAddress(from), bytes,
                                   toCuda(stream)),
            "copy within the GPU");
      break;
    }
  }

  void synchronize(Stream stream) override {
    check(cuda().streamSynchronize(toCuda(stream)), "finish the GPU's work");
  }

  void synchronizeAllStreams() override {
    check(cuda().ctxSynchronize(), "finish the GPU's work");
  }

  std::unique_ptr<Event> recordEvent(Stream stream) override {
    return std::make_unique<CudaEvent>(context.get(), stream);
  }

  std::unique_ptr<Kernel> load(const KernelImage &image) override {
    return std::make_unique<CudaKernel>(context.get(), image);
  }

private:
  void enter() override { pushContext(context.get()); }
  void leave() noexcept override { cleanUp(popContext); }

  Error outOfMemory(int64_t bytes) const {
    return {ACC_ERROR_OUT_OF_MEMORY, "out of memory: cannot allocate ", bytes,
            " bytes on ", getInfo().name};
  }

  CudaContext context;
  Owned<CUmemoryPool, &CudaDriver::memPoolDestroy> pool;
};

} // namespace

std::unique_ptr<Device> createCudaDevice(int32_t ordinal, void *context) {
  auto *borrowed = static_cast<CUcontext>(context);
  return std::make_unique<CudaDevice>(
      borrowed ? findOrdinal(borrowed) : ordinal, borrowed);
}

} // namespace acc::rt
