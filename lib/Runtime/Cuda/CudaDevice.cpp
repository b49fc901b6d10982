//===- CudaDevice.cpp - The CUDA target -----------------------------------===//
//
// Everything is enqueued on the caller's stream.
//
// While a graph is being captured anywhere in the process, the driver by
// default refuses calls that a replay would miss, such as allocating beside the
// capture or waiting for another stream. We make those on purpose, so a thread
// is in the relaxed capture mode for as long as the device is current on it.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/HostDevice.h"
#include "CudaMemory.h"

#include <algorithm>

namespace acc::rt {
namespace {

static_assert(int{ACC_WAIT_AT_LEAST} == CU_STREAM_WAIT_VALUE_GEQ &&
              int{ACC_WAIT_EQUAL} == CU_STREAM_WAIT_VALUE_EQ &&
              int{ACC_WAIT_ANY_BIT} == CU_STREAM_WAIT_VALUE_AND);

class CudaEvent final : public Event {
public:
  /// Records a new event.
  CudaEvent(CUcontext context, CUstream stream)
      : context(context), owned(context) {
    CUresult result = owned.initialize([](CUevent *created) {
      return cuda().eventCreate(created, CU_EVENT_DEFAULT);
    });
    check(result, "create an event");
    event = owned.get();
    check(cuda().eventRecord(event, stream), "record an event");
  }
  /// Borrows the caller's.
  CudaEvent(CUcontext context, CUevent event)
      : context(context), owned(context), event(event) {}

  void *getHandle() const override { return event; }

  void wait() const override {
    pushContext(context);
    CUresult result = cuda().eventSynchronize(event);
    popContext();
    check(result, "wait for an event");
  }

  double getSecondsSince(const Event &start) const override {
    start.wait();
    wait();
    float milliseconds = 0;
    check(cuda().eventElapsedTime(
              &milliseconds, static_cast<CUevent>(start.getHandle()), event),
          "time two events");
    return milliseconds / 1e3;
  }

private:
  CUcontext context;
  Owned<CUevent, &CudaDriver::eventDestroy> owned;
  CUevent event = nullptr;
};

/// The caller's context, or a reference to a device's primary one.
class CudaContext {
public:
  CudaContext(int32_t ordinal, CUcontext borrowed)
      : device(getCudaDevice(ordinal)), context(borrowed),
        isPrimary(!borrowed) {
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
  CUdevice getDevice() const { return device; }

private:
  CUdevice device;
  CUcontext context;
  bool isPrimary;
};

int32_t findOrdinal(CUcontext context) {
  CUdevice device = 0;
  pushContext(context);
  CUresult result = cuda().ctxGetDevice(&device);
  popContext();
  check(result, "find the device of the CUDA context");
  for (int32_t ordinal = countCudaDevices(); ordinal-- > 0;)
    if (getCudaDevice(ordinal) == device)
      return ordinal;
  throw invalidArgument("the CUDA context is on no visible device");
}

/// Memory that the driver does not know has zero for every attribute.
template <size_t Count>
void lookUp(const void *data, std::array<CUpointer_attribute, Count> attributes,
            std::array<void *, Count> values) {
  check(cuda().pointerGetAttributes(Count, attributes.data(), values.data(),
                                    toAddress(data)),
        "look up a pointer");
}

class CudaDevice final : public Device {
public:
  CudaDevice(int32_t ordinal, CUcontext borrowed)
      : Device(getCudaDeviceInfo(ordinal)), context(ordinal, borrowed) {
    checkCudaChip(getInfo());
    DeviceScope scope(*this);
    memory.emplace(context.get(), getInfo());
  }

  void *allocate(int64_t bytes, Stream stream) override {
    return memory->allocate(bytes, toCuda(stream));
  }

  void deallocate(void *data, int64_t bytes, Stream stream) override {
    memory->deallocate(data, bytes, toCuda(stream));
  }

  MappedMemory allocateMapped(int64_t bytes) override {
    return pinner.allocate(bytes);
  }

  void deallocateMapped(MappedMemory mapped, int64_t bytes) override {
    pinner.deallocate(mapped.host, bytes);
  }

  std::optional<Place> locate(const void *data) override {
    unsigned type = 0;
    int ordinal = 0;
    lookUp<2>(
        data,
        {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL},
        {&type, &ordinal});
    if (type == 0)
      return std::nullopt;
    if (type != CU_MEMORYTYPE_DEVICE || ordinal == getInfo().ordinal)
      return Place::Local;
    return gainAccess(data, ordinal) ? Place::Peer : Place::Remote;
  }

  bool isPinned(const void *host) override {
    unsigned type = 0;
    lookUp<1>(host, {CU_POINTER_ATTRIBUTE_MEMORY_TYPE}, {&type});
    return type == CU_MEMORYTYPE_HOST;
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
      check(cuda().memcpyAsync(toAddress(to), toAddress(from), bytes,
                               toCuda(stream)),
            "copy within the GPU");
      break;
    }
  }

  void write(void *to, const void *host, int64_t bytes,
             Stream stream) override {
    if (isCapturing(stream))
      copy(to, memory->snapshot(host, bytes, toCuda(stream)), bytes,
           Direction::WithinDevice, stream);
    else
      Device::write(to, host, bytes, stream);
  }

  Stream createStream(const acc_stream_options &options) override {
    CUstream stream = nullptr;
    unsigned flags =
        options.non_blocking ? CU_STREAM_NON_BLOCKING : CU_STREAM_DEFAULT;
    check(cuda().streamCreate(&stream, flags, options.priority),
          "create a stream");
    return stream;
  }

  void destroyStream(Stream stream) override {
    memory->forget(toCuda(stream));
    check(cuda().streamDestroy(toCuda(stream)), "destroy a stream");
  }

  Stream getSetupStream() const override { return memory->getSetupStream(); }

  /// The legacy default stream is ordered with every thread's own.
  Stream resolve(Stream stream) const override {
    bool isDefault =
        stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
    return isDefault ? nullptr : stream;
  }

  void synchronize(Stream stream) override {
    check(cuda().streamSynchronize(toCuda(stream)), "finish the GPU's work");
  }

  void synchronizeAllStreams() override {
    check(cuda().ctxSynchronize(), "finish the GPU's work");
  }

  bool isCapturing(Stream stream) override {
    return rt::isCapturing(toCuda(stream));
  }

  GraphEnd watchCapture(Stream stream) override {
    return isCapturing(stream) ? memory->watchCapture(toCuda(stream)) : nullptr;
  }

  void holdForCapture(void *data, Stream stream) override {
    memory->holdForCapture(data, toCuda(stream));
  }

  std::unique_ptr<Event> recordEvent(Stream stream) override {
    return std::make_unique<CudaEvent>(context.get(), toCuda(stream));
  }

  std::unique_ptr<Event> importEvent(void *handle) override {
    return std::make_unique<CudaEvent>(context.get(),
                                       static_cast<CUevent>(handle));
  }

  void awaitEvent(const Event &event, Stream stream) override {
    // Any other kind of event has happened by the time that it exists.
    if (auto *handle = static_cast<CUevent>(event.getHandle()))
      check(cuda().streamWaitEvent(toCuda(stream), handle, 0),
            "make a stream wait for an event");
  }

  void signal(Signal signal, Stream stream) override {
    auto write = [&](const auto &function) {
      return function(toCuda(stream), toAddress(signal.word), signal.value,
                      CU_STREAM_WRITE_VALUE_DEFAULT);
    };
    check(signal.bits == 32 ? write(cuda().streamWriteValue32)
                            : write(cuda().streamWriteValue64),
          "make a stream write a value");
  }

  void awaitSignal(Signal signal, acc_comparison comparison,
                   Stream stream) override {
    auto wait = [&](const auto &function) {
      return function(toCuda(stream), toAddress(signal.word), signal.value,
                      comparison);
    };
    check(signal.bits == 32 ? wait(cuda().streamWaitValue32)
                            : wait(cuda().streamWaitValue64),
          "make a stream wait for a value");
  }

  std::unique_ptr<Kernel> load(const KernelImage &image) override {
    return loadCudaKernel(context.get(), getInfo(), image);
  }

  Blas *getBlas() override {
    std::call_once(loadingBlas, [&] { blas = loadCublas(context.get()); });
    return blas.get();
  }

  Fft *getFft() override {
    std::call_once(loadingFft, [&] { fft = loadCufft(context.get()); });
    return fft.get();
  }

  std::optional<uint64_t> identifyForGraphs(Stream stream) override {
    // The caller's graph is better off with the kernels themselves.
    if (!usesGraphs || isCapturing(stream))
      return std::nullopt;
    return identify(toCuda(stream));
  }

  std::unique_ptr<Graph>
  createGraph(std::span<const Command> commands) override {
    bool clears = !std::ranges::all_of(commands, &Command::kernel);
    return createCudaGraph(context.get(), commands,
                           clears ? &getClearer() : nullptr);
  }

private:
  const Kernel &getClearer() {
    std::scoped_lock lock(loadingClearer);
    if (!clearer)
      clearer = load(getClearImage());
    return *clearer;
  }

  int enter() override {
    pushContext(context.get());
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cuda().exchangeCaptureMode(&mode); // Fails only for an unknown mode.
    return mode;
  }

  void leave(int saved) noexcept override {
    auto mode = static_cast<CUstreamCaptureMode>(saved);
    cuda().exchangeCaptureMode(&mode);
    popContext();
  }

  /// Tries to let kernels read memory of another device. Access to a pool is
  /// granted by that pool, and to other memory by its context.
  bool gainAccess(const void *data, int32_t ordinal) {
    unsigned isManaged = 0;
    CUcontext owner = nullptr;
    CUmemoryPool pool = nullptr;
    lookUp<3>(
        data,
        {CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_CONTEXT,
         CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE},
        {&isManaged, static_cast<void *>(&owner), static_cast<void *>(&pool)});
    if (isManaged)
      return true;
    int isPeer = 0;
    check(cuda().deviceCanAccessPeer(&isPeer, context.getDevice(),
                                     getCudaDevice(ordinal)),
          "query the link between two CUDA devices");
    if (!isPeer || (!pool && !owner))
      return false;
    if (pool) {
      CUmemAccessDesc access{};
      access.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
      access.location.id = getInfo().ordinal;
      access.flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
      return cuda().memPoolSetAccess(pool, &access, 1) == CUDA_SUCCESS;
    }
    CUresult result = cuda().ctxEnablePeerAccess(owner, 0);
    return result == CUDA_SUCCESS ||
           result == CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  }

  bool usesGraphs = getEnvironmentInteger("ACC_CUDA_GRAPHS", 0, 1) != 0;
  CudaContext context;
  Pinner pinner{context.getDevice()};
  std::once_flag loadingBlas;
  std::unique_ptr<Blas> blas;
  std::once_flag loadingFft;
  std::unique_ptr<Fft> fft;
  std::mutex loadingClearer;
  std::unique_ptr<Kernel> clearer;
  /// Never empty, but made with the context current.
  std::optional<CudaMemory> memory;
};

} // namespace

std::unique_ptr<Device> createCudaDevice(int32_t ordinal, void *context) {
  auto *borrowed = static_cast<CUcontext>(context);
  return std::make_unique<CudaDevice>(
      borrowed ? findOrdinal(borrowed) : ordinal, borrowed);
}

} // namespace acc::rt
