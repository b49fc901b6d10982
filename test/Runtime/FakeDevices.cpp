//===- FakeDevices.cpp - The fake driver: devices and memory --------------===//
//
// The environment makes other machines: `FAKE_CUDA_NO_DEVICE` one with only a
// driver, `FAKE_CUDA_NO_POOLS` one with virtual GPUs, and `FAKE_CUDA_CHIP=75`
// one with sm_75.
//
//===----------------------------------------------------------------------===//

#include "FakeState.h"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace fake;

namespace {

struct Allocation {
  size_t bytes;
  CUmemorytype type;
  CUcontext context;
  CUmemoryPool pool;
  bool isRegistered = false;
};

std::recursive_mutex mutex;
std::array<CUctx_st, 2> contexts{{{.device = 0}, {.device = 1}}};
thread_local std::vector<CUcontext> contextStack;
std::map<CUdeviceptr, Allocation> allocations;

bool hasPools() { return !std::getenv("FAKE_CUDA_NO_POOLS"); }

void *toPointer(CUdeviceptr address) {
  return reinterpret_cast<void *>(address);
}

const Allocation *find(CUdeviceptr address, size_t bytes) {
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return nullptr;
  const auto &[base, allocation] = *std::prev(after);
  return address + bytes <= base + allocation.bytes ? &allocation : nullptr;
}

CUresult allocate(CUdeviceptr *address, size_t bytes, CUmemorytype type,
                  CUmemoryPool pool) {
  require(bytes > 0, "an allocation has bytes");
  noteUnsafeCall();
  if (type == CU_MEMORYTYPE_DEVICE) {
    if (controls.deviceBytes + bytes > kMemoryBytes)
      return CUDA_ERROR_OUT_OF_MEMORY;
    controls.deviceBytes += bytes;
  }
  void *data = nullptr;
  require(posix_memalign(&data, 256, bytes) == 0, "the host has memory");
  *address = reinterpret_cast<CUdeviceptr>(std::memset(data, 0xAB, bytes));
  allocations[*address] = {
      .bytes = bytes, .type = type, .context = getContext(), .pool = pool};
  ++controls.liveObjects;
  return CUDA_SUCCESS;
}

void release(CUdeviceptr address) {
  auto allocation = allocations.extract(address);
  require(!allocation.empty(), "memory is freed once");
  require(!allocation.mapped().isRegistered, "the driver frees what it made");
  if (allocation.mapped().type == CU_MEMORYTYPE_DEVICE)
    controls.deviceBytes -= allocation.mapped().bytes;
  std::free(toPointer(address));
  --controls.liveObjects;
}

} // namespace

Controls fake::controls; // NOLINT(bugprone-throwing-static-initialization)
Controls *getFakeCudaControls() { return &controls; }

Call::Call(const char *name) : lock(mutex) {
  ++controls.calls[name];
  if (controls.callsToFailure == 0)
    return;
  if (--controls.callsToFailure == 0) {
    controls.failedCall = name;
    result = controls.failure;
  }
}

void fake::require(bool condition, const char *rule) {
  if (condition)
    return;
  std::fprintf(stderr, "fake driver: broken rule: %s\n", rule);
  std::abort();
}

CUcontext fake::getContext() {
  require(!contextStack.empty(), "a context is current");
  return contextStack.back();
}

void fake::requireMemory(CUdeviceptr address, size_t bytes, CUcontext reader) {
  const Allocation *found = find(address, bytes);
  require(found, "work touches only live memory");
  if (reader && found->type == CU_MEMORYTYPE_DEVICE && found->context != reader)
    require(found->pool ? found->pool->readers.contains(reader->device)
                        : reader->readsPeer,
            "a kernel has access to the peer that it reads");
}

// NOLINTBEGIN(readability-identifier-naming)

CUresult cuInit(unsigned) {
  return std::getenv("FAKE_CUDA_NO_DEVICE") ? CUDA_ERROR_NO_DEVICE
                                            : CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult, const char **name) {
  *name = "CUDA_ERROR_FAKE";
  return CUDA_SUCCESS;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = error == CUDA_ERROR_NO_DEVICE ? "there is no device" : "it failed";
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) { FAKE_ANSWER(version, 12040); }
CUresult cuDeviceGetCount(int *count) { FAKE_ANSWER(count, 2); }
CUresult cuDeviceGet(CUdevice *device, int n) { FAKE_ANSWER(device, n); }
CUresult cuDeviceTotalMem(size_t *bytes, CUdevice) {
  FAKE_ANSWER(bytes, kMemoryBytes);
}
CUresult cuCtxGetDevice(CUdevice *device) {
  FAKE_ANSWER(device, getContext()->device);
}
CUresult cuDeviceCanAccessPeer(int *can, CUdevice, CUdevice) {
  FAKE_ANSWER(can, controls.hasPeerAccess);
}

CUresult cuDeviceGetP2PAttribute(int *value, CUdevice_P2PAttribute attribute,
                                 CUdevice from, CUdevice) {
  FAKE_ANSWER(value, attribute == CU_DEVICE_P2P_ATTRIBUTE_ACCESS_SUPPORTED
                         ? controls.hasPeerAccess
                         : from);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  const char *chosen = std::getenv("FAKE_CUDA_CHIP");
  int chip = chosen ? std::stoi(chosen) : 90;
  std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, chip / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, chip % 10},
      {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, hasPools()},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, kProcessors},
      {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 1 << 20},
      {CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 1},
      {CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM,
       device == 0}};
  FAKE_ANSWER(value, values[attribute]);
}

CUresult cuDeviceGetName(char *name, int room, CUdevice device) {
  FAKE_CALL();
  std::snprintf(name, room, "Fake GPU %d", device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *id, int room, CUdevice device) {
  FAKE_CALL();
  std::snprintf(id, room, "0000:0%d:00.0", device);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  FAKE_CALL();
  *context = &contexts.at(device);
  ++controls.liveObjects;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  Call call(__func__);
  contextStack.push_back(&contexts.at(device));
  finish(nullptr);
  contextStack.pop_back();
  --controls.liveObjects;
  return call.result;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  FAKE_CALL();
  contextStack.push_back(context);
  ++controls.liveObjects;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  Call call(__func__);
  *context = getContext();
  contextStack.pop_back();
  --controls.liveObjects;
  return call.result;
}

CUresult cuCtxEnablePeerAccess(CUcontext, unsigned) {
  FAKE_CALL();
  require(controls.hasPeerAccess, "peers are linked");
  if (getContext()->readsPeer)
    return CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED;
  getContext()->readsPeer = true;
  return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  FAKE_CALL();
  if (!hasPools())
    return CUDA_ERROR_NOT_SUPPORTED;
  require(properties->location.id == getContext()->device, "a pool is local");
  return create(pool, {});
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) { return destroy(__func__, pool); }
CUresult cuMemPoolSetAttribute(CUmemoryPool, CUmemPool_attribute, void *) {
  return Call(__func__).result;
}
CUresult cuMemPoolTrimTo(CUmemoryPool, size_t) { return Call(__func__).result; }

CUresult cuMemPoolSetAccess(CUmemoryPool pool, const CUmemAccessDesc *access,
                            size_t) {
  FAKE_CALL();
  require(controls.hasPeerAccess, "peers are linked");
  pool->readers.insert(access->location.id);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes,
                                 CUmemoryPool pool, CUstream stream) {
  FAKE_CALL();
  require(!isCaptured(stream), "a graph has no allocation nodes");
  return allocate(address, bytes, CU_MEMORYTYPE_DEVICE, pool);
}

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  Call call(__func__);
  require(!isCaptured(stream), "a graph has no allocation nodes");
  require(hasPools(), "only a GPU with pools frees in stream order");
  noteUnsafeCall();
  enqueue(stream, [=] { release(address); });
  return call.result;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  FAKE_CALL();
  return allocate(address, bytes, CU_MEMORYTYPE_DEVICE, nullptr);
}

CUresult cuMemFree(CUdeviceptr address) {
  Call call(__func__);
  noteUnsafeCall();
  release(address);
  return call.result;
}

CUresult cuMemHostAlloc(void **host, size_t bytes, unsigned) {
  FAKE_CALL();
  CUdeviceptr address = 0;
  CUresult result = allocate(&address, bytes, CU_MEMORYTYPE_HOST, nullptr);
  *host = toPointer(address);
  return result;
}

CUresult cuMemHostRegister(void *host, size_t bytes, unsigned) {
  FAKE_CALL();
  require(getContext()->device == 0, "only the first device registers memory");
  noteUnsafeCall();
  allocations[reinterpret_cast<CUdeviceptr>(host)] = {.bytes = bytes,
                                                      .type =
                                                          CU_MEMORYTYPE_HOST,
                                                      .context = getContext(),
                                                      .isRegistered = true};
  ++controls.liveObjects;
  return CUDA_SUCCESS;
}

CUresult cuMemHostUnregister(void *host) {
  Call call(__func__);
  noteUnsafeCall();
  auto allocation = allocations.extract(reinterpret_cast<CUdeviceptr>(host));
  require(allocation && allocation.mapped().isRegistered,
          "memory is unregistered once");
  --controls.liveObjects;
  return call.result;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned) {
  FAKE_ANSWER(address, reinterpret_cast<CUdeviceptr>(host));
}

CUresult cuMemFreeHost(void *host) {
  Call call(__func__);
  noteUnsafeCall();
  release(reinterpret_cast<CUdeviceptr>(host));
  return call.result;
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes,
                                void **values, CUdeviceptr address) {
  FAKE_CALL();
  const Allocation *found = find(address, 1);
  for (unsigned i = 0; found && i < count; ++i) {
    if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
      *static_cast<unsigned *>(values[i]) = found->type;
    if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
      *static_cast<int *>(values[i]) = found->context->device;
    if (attributes[i] == CU_POINTER_ATTRIBUTE_CONTEXT && !found->pool)
      *static_cast<CUcontext *>(values[i]) = found->context;
    if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE)
      *static_cast<CUmemoryPool *>(values[i]) = found->pool;
  }
  return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char byte, size_t bytes,
                         CUstream stream) {
  FAKE_CALL();
  return enqueue(stream, [=] {
    requireMemory(to, bytes);
    std::memset(toPointer(to), byte, bytes);
  });
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes,
                       CUstream stream) {
  FAKE_CALL();
  return enqueue(stream, [=] {
    requireMemory(to, bytes);
    requireMemory(from, bytes);
    std::memcpy(toPointer(to), toPointer(from), bytes);
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes,
                           CUstream stream) {
  FAKE_CALL();
  require(!isCaptured(stream), "a graph reads no host memory");
  // The driver has staged pageable memory by the time that it returns.
  auto staged = std::make_shared<std::string>();
  if (!find(reinterpret_cast<CUdeviceptr>(from), bytes))
    from = staged->assign(static_cast<const char *>(from), bytes).data();
  return enqueue(stream, [to, from, bytes, staged] {
    requireMemory(to, bytes);
    std::memcpy(toPointer(to), from, bytes);
  });
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes,
                           CUstream stream) {
  FAKE_CALL();
  require(!isCaptured(stream), "a graph writes no host memory");
  enqueue(stream, [=] {
    requireMemory(from, bytes);
    std::memcpy(to, toPointer(from), bytes);
  });
  // A copy to pageable memory is complete on return.
  if (!find(reinterpret_cast<CUdeviceptr>(to), bytes))
    finish(stream);
  return CUDA_SUCCESS;
}

// NOLINTEND(readability-identifier-naming)
