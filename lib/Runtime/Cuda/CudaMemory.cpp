//===- CudaMemory.cpp - GPU memory, in stream order and in graphs ---------===//
//
// Outside a capture, the mutex is never held while waiting for the device.
//
//===----------------------------------------------------------------------===//

#include "CudaMemory.h"

#include <algorithm>
#include <utility>

namespace acc::rt {
namespace {

constexpr int64_t kMaxSpareBytes = int64_t{64} << 10;
constexpr size_t kMaxSpares = 128;

using Flag = std::shared_ptr<std::atomic<bool>>;

/// A flag that the driver sets, on a thread of its own, when the graph is gone.
Flag watch(CUgraph graph) {
  auto flag = std::make_shared<std::atomic<bool>>(false);
  auto driversCopy = std::make_unique<Flag>(flag);
  auto notify = [](void *copy) {
    std::unique_ptr<Flag>(static_cast<Flag *>(copy))->get()->store(true);
  };
  constexpr std::string_view kAction = "tie memory to the CUDA graph";
  CUuserObject object = nullptr;
  check(cuda().userObjectCreate(&object, driversCopy.get(), +notify, 1,
                                CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        kAction);
  std::ignore = driversCopy.release();
  CUresult result =
      cuda().graphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  if (result != CUDA_SUCCESS)
    cuda().userObjectRelease(object, 1);
  check(result, kAction);
  return flag;
}

} // namespace

std::optional<uint64_t> identify(CUstream stream) {
  unsigned long long id = 0;
  if (!cuda().streamGetId || cuda().streamGetId(stream, &id) != CUDA_SUCCESS)
    return std::nullopt;
  return id;
}

bool isCapturing(CUstream stream) {
  CUstreamCaptureStatus status{};
  check(cuda().streamIsCapturing(stream, &status), "use the stream");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

CudaMemory::CudaMemory(CUcontext context, const acc_device_info &device)
    : context(context), device(device), pool(CudaPool::create(context, device)),
      setup(context) {
  CUresult result = setup.initialize([](CUstream *created) {
    return cuda().streamCreate(created, CU_STREAM_NON_BLOCKING, 0);
  });
  check(result, "create a stream");
}

CudaMemory::~CudaMemory() {
  cleanUp([&] {
    pushContext(context);
    cuda().ctxSynchronize();
    for (const Spare &spare : spares)
      pool->deallocate(toAddress(spare.data), setup.get());
    stranded.clear();
    graphs.clear();
    popContext();
  });
}

Error CudaMemory::outOfMemory(int64_t bytes) const {
  return {ACC_ERROR_OUT_OF_MEMORY, "out of memory: cannot allocate ", bytes,
          " bytes on ", device.name};
}

void *CudaMemory::allocate(int64_t bytes, CUstream stream) {
  // Asked for more than there is, a pool grows as far as it can first.
  if (bytes > device.memory_bytes)
    throw outOfMemory(bytes);
  if (isCapturing(stream))
    return allocateInCapture(bytes, stream);
  std::optional<uint64_t> id =
      bytes <= kMaxSpareBytes ? identify(stream) : std::nullopt;
  {
    std::scoped_lock lock(mutex);
    if (void *data = id ? takeSpare(bytes, *id) : nullptr)
      return data;
    collectGraphs();
  }
  if (void *data = allocateFromPool(bytes, stream))
    return data;
  // Frees on other streams may be pending, or the pool may be fragmented.
  drain();
  check(pool->trim(), "trim the memory pool");
  if (void *data = allocateFromPool(bytes, stream))
    return data;
  throw outOfMemory(bytes);
}

void CudaMemory::deallocate(void *data, int64_t bytes, CUstream stream) {
  try {
    if (isCapturing(stream)) {
      deallocateInCapture(data, bytes, stream);
      return;
    }
    if (releaseShare(data, stream))
      return;
  } catch (const Error &) {
    // The stream is unusable, as the default one is while another is captured.
    std::scoped_lock lock(mutex);
    auto own = shares.extract(data);
    stranded.push_back(own ? own.mapped() : share(data));
    return;
  }
  if (bytes <= kMaxSpareBytes)
    if (std::optional<uint64_t> id = identify(stream))
      data = keepSpare({.data = data, .bytes = bytes, .stream = *id});
  if (data)
    check(pool->deallocate(toAddress(data), stream), "free GPU memory");
}

void *CudaMemory::allocateFromPool(int64_t bytes, CUstream stream) {
  CUdeviceptr address = 0;
  CUresult result = pool->allocate(address, (bytes + 3) / 4 * 4, stream);
  if (result == CUDA_ERROR_OUT_OF_MEMORY)
    return nullptr;
  check(result, "allocate GPU memory");
  return std::bit_cast<void *>(address);
}

//===----------------------------------------------------------------------===//
// Spares
//===----------------------------------------------------------------------===//

void *CudaMemory::takeSpare(int64_t bytes, uint64_t stream) {
  auto newest = std::find_if(spares.rbegin(), spares.rend(), [&](Spare &spare) {
    return spare.bytes == bytes && spare.stream == stream;
  });
  if (newest == spares.rend())
    return nullptr;
  void *data = newest->data;
  spares.erase(std::prev(newest.base()));
  return data;
}

void *CudaMemory::keepSpare(const Spare &spare) {
  std::scoped_lock lock(mutex);
  spares.push_back(spare);
  if (spares.size() <= kMaxSpares)
    return nullptr;
  auto oldest = std::ranges::find(spares, spare.stream, &Spare::stream);
  void *data = oldest->data;
  spares.erase(oldest);
  return data;
}

void CudaMemory::forget(CUstream stream) {
  std::optional<uint64_t> id = identify(stream);
  std::scoped_lock lock(mutex);
  std::erase_if(spares, [&](const Spare &spare) {
    if (spare.stream != id)
      return false;
    pool->deallocate(toAddress(spare.data), stream);
    return true;
  });
}

void CudaMemory::drain() {
  std::unique_lock lock(mutex);
  std::vector<SharedBlock> idle = std::exchange(stranded, {});
  for (const Spare &spare : std::exchange(spares, {}))
    idle.push_back(share(spare.data));
  lock.unlock();
  CUresult result = cuda().ctxSynchronize();
  if (result != CUDA_SUCCESS) {
    lock.lock();
    stranded.insert(stranded.end(), idle.begin(), idle.end());
  }
  check(result, "finish the GPU's work");
  idle.clear();
  check(cuda().streamSynchronize(setup.get()), "free GPU memory");
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

CudaMemory::Graph &CudaMemory::getGraph(CUstream stream) {
  CUstreamCaptureStatus status{};
  cuuint64_t id = 0;
  CUgraph graph = nullptr;
  check(cuda().streamGetCaptureInfo(stream, &status, &id, &graph, nullptr,
                                    nullptr),
        "find the CUDA graph that is being captured");
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
    throw Error(ACC_ERROR_DEVICE, "the capture of a CUDA graph has failed");
  if (auto found = graphs.find(id); found != graphs.end())
    return found->second;
  collectGraphs();
  return graphs.emplace(id, Graph{.isGone = watch(graph)}).first->second;
}

void CudaMemory::collectGraphs() {
  std::erase_if(graphs,
                [](const auto &entry) { return entry.second.isGone->load(); });
}

CudaMemory::SharedBlock CudaMemory::share(void *data) {
  return {data, [this](void *unused) {
            pool->deallocate(toAddress(unused), setup.get());
          }};
}

void *CudaMemory::allocateBeside(Graph &graph, int64_t bytes) {
  // Draining the pool would wait for the device, and so end the capture.
  void *data = allocateFromPool(bytes, setup.get());
  if (!data)
    throw outOfMemory(bytes);
  graph.blocks.emplace(data, share(data));
  check(cuda().streamSynchronize(setup.get()), "allocate GPU memory");
  return data;
}

void *CudaMemory::allocateInCapture(int64_t bytes, CUstream stream) {
  std::scoped_lock lock(mutex);
  Graph &graph = getGraph(stream);
  auto spare = graph.spares.extract({stream, bytes});
  void *data = spare ? spare.mapped() : allocateBeside(graph, bytes);
  shares.emplace(data, graph.blocks.at(data));
  return data;
}

void CudaMemory::deallocateInCapture(void *data, int64_t bytes,
                                     CUstream stream) {
  std::scoped_lock lock(mutex);
  Graph &graph = getGraph(stream);
  // An older array may be what replays read, so it is kept but never reused.
  hold(graph, data);
  shares.erase(data);
  if (graph.blocks.contains(data))
    graph.spares.emplace(std::pair(stream, bytes), data);
}

void CudaMemory::hold(Graph &graph, void *data) {
  if (graph.blocks.contains(data))
    return;
  SharedBlock &own = shares[data];
  if (!own)
    own = share(data);
  graph.inputs.emplace(data, own);
}

void CudaMemory::holdForCapture(void *data, CUstream stream) {
  std::scoped_lock lock(mutex);
  hold(getGraph(stream), data);
}

GraphEnd CudaMemory::watchCapture(CUstream stream) {
  std::scoped_lock lock(mutex);
  return getGraph(stream).isGone;
}

bool CudaMemory::releaseShare(void *data, CUstream stream) {
  std::unique_lock lock(mutex);
  auto own = shares.extract(data);
  lock.unlock();
  if (own)
    cuda().streamSynchronize(stream);
  return !own.empty();
}

const void *CudaMemory::snapshot(const void *host, int64_t bytes,
                                 CUstream stream) {
  std::scoped_lock lock(mutex);
  void *data = allocateBeside(getGraph(stream), bytes);
  check(cuda().memcpyHtoDAsync(toAddress(data), host, bytes, setup.get()),
        "copy to the GPU");
  check(cuda().streamSynchronize(setup.get()), "copy to the GPU");
  return data;
}

} // namespace acc::rt
