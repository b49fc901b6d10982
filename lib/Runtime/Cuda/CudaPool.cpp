//===- CudaPool.cpp - Where GPU memory comes from -------------------------===//
//
// `cuMemFree` waits for the device, and `cuMemAlloc` is as slow. So the cache
// keeps a freed block with an event, for which its next user's stream waits.
//
//===----------------------------------------------------------------------===//

#include "CudaPool.h"

#include <limits>
#include <map>
#include <mutex>

namespace acc::rt {
namespace {

class DriversPool final : public CudaPool {
public:
  DriversPool(CUcontext context, int32_t ordinal) : pool(context) {
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.handleTypes = CU_MEM_HANDLE_TYPE_NONE;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = ordinal;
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

  CUresult allocate(CUdeviceptr &address, size_t bytes,
                    CUstream stream) override {
    return cuda().memAllocFromPoolAsync(&address, bytes, pool.get(), stream);
  }

  CUresult deallocate(CUdeviceptr address, CUstream stream) override {
    return cuda().memFreeAsync(address, stream);
  }

  CUresult trim() override { return cuda().memPoolTrimTo(pool.get(), 0); }

private:
  Owned<CUmemoryPool, &CudaDriver::memPoolDestroy> pool;
};

class BlockCache final : public CudaPool {
public:
  BlockCache(CUcontext context, int64_t memoryBytes)
      : context(context), maxFreeBytes(memoryBytes / 4) {}

  ~BlockCache() override {
    cleanUp([&] {
      pushContext(context);
      release();
      popContext();
    });
  }

  CUresult allocate(CUdeviceptr &address, size_t bytes,
                    CUstream stream) override {
    bytes = roundUp(bytes);
    std::scoped_lock lock(mutex);
    if (auto found = free.find(bytes); found != free.end()) {
      address = found->second;
      CUresult result =
          cuda().streamWaitEvent(stream, blocks.at(address).freed.get(), 0);
      if (result == CUDA_SUCCESS) {
        free.erase(found);
        freeBytes -= bytes;
      }
      return result;
    }
    if (freeBytes > maxFreeBytes)
      release();
    return addBlock(address, bytes);
  }

  CUresult deallocate(CUdeviceptr address, CUstream stream) override {
    std::scoped_lock lock(mutex);
    const Block &block = blocks.at(address);
    CUresult result = cuda().eventRecord(block.freed.get(), stream);
    if (result != CUDA_SUCCESS)
      cuda().streamSynchronize(stream);
    free.emplace(block.bytes, address);
    freeBytes += block.bytes;
    return result;
  }

  CUresult trim() override {
    std::scoped_lock lock(mutex);
    release();
    return CUDA_SUCCESS;
  }

private:
  struct Block {
    Block(CUcontext context, size_t bytes) : bytes(bytes), freed(context) {}
    size_t bytes;
    Owned<CUevent, &CudaDriver::eventDestroy> freed;
  };

  /// By at most an eighth, so that arrays of nearly one size share blocks.
  static size_t roundUp(size_t bytes) {
    size_t step = std::max<size_t>(std::bit_floor(bytes) / 8, 256);
    return (bytes + step - 1) / step * step;
  }

  CUresult addBlock(CUdeviceptr &address, size_t bytes) {
    CUresult result = cuda().memAlloc(&address, bytes);
    if (result != CUDA_SUCCESS)
      return result;
    Block &block = blocks.try_emplace(address, context, bytes).first->second;
    result = block.freed.initialize([](CUevent *created) {
      return cuda().eventCreate(created, CU_EVENT_DISABLE_TIMING);
    });
    if (result != CUDA_SUCCESS)
      removeBlock(address);
    return result;
  }

  void removeBlock(CUdeviceptr address) {
    cuda().memFree(address);
    blocks.erase(address);
  }

  /// If a wait fails, the device is broken and runs nothing more.
  void release() {
    for (auto [bytes, address] : free) {
      cuda().eventSynchronize(blocks.at(address).freed.get());
      removeBlock(address);
    }
    free.clear();
    freeBytes = 0;
  }

  CUcontext context;
  size_t maxFreeBytes;
  std::mutex mutex;
  std::map<CUdeviceptr, Block> blocks;
  std::multimap<size_t, CUdeviceptr> free;
  size_t freeBytes = 0;
};

} // namespace

std::unique_ptr<CudaPool> CudaPool::create(CUcontext context,
                                           const acc_device_info &device) {
  int hasPools = 0;
  check(cuda().deviceGetAttribute(&hasPools,
                                  CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
                                  getCudaDevice(device.ordinal)),
        "query the CUDA device");
  if (hasPools)
    return std::make_unique<DriversPool>(context, device.ordinal);
  return std::make_unique<BlockCache>(context, device.memory_bytes);
}

} // namespace acc::rt
