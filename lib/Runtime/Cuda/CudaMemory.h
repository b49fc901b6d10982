//===- CudaMemory.h - GPU memory, in stream order and in graphs -*- C++ -*-===//
//
// Arrays come from one stream-ordered pool. Two things stand in front of it.
//
// Spares. Asking the pool costs a good part of a launch. So a small block that
// is freed is kept for the next request of that size on that stream, whose
// order makes the reuse safe.
//
// Graphs. A capture would record the pool's allocations as nodes, and a graph
// with such nodes cannot be cloned or nested, nor replayed while it has a live
// result. So memory for a capture is allocated beside it, and belongs to both
// the array and the graph. It returns to the pool when the two are gone.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_CUDAMEMORY_H
#define ACCDIALECT_LIB_RUNTIME_CUDAMEMORY_H

#include "CudaPool.h"

#include <map>
#include <mutex>

namespace acc::rt {

/// Thread-safe. All but the destructor need the context to be current.
class CudaMemory {
public:
  CudaMemory(CUcontext context, const acc_device_info &device);
  /// Waits for the device.
  ~CudaMemory();

  CUstream getSetupStream() const { return setup.get(); }

  void *allocate(int64_t bytes, CUstream stream);
  void deallocate(void *data, int64_t bytes, CUstream stream);
  /// A copy on the device, which lasts as long as the graph being captured.
  const void *snapshot(const void *host, int64_t bytes, CUstream stream);
  /// As the methods of `Device`, for a stream that is being captured.
  GraphEnd watchCapture(CUstream stream);
  void holdForCapture(void *data, CUstream stream);
  /// Frees the spares of a stream that is about to be destroyed.
  void forget(CUstream stream);

private:
  /// Returns to the pool with its last owner, by when no work may be using it.
  using SharedBlock = std::shared_ptr<void>;

  struct Spare {
    void *data;
    int64_t bytes;
    uint64_t stream; ///< Not the handle, which a later stream may get.
  };

  struct Graph {
    GraphEnd isGone;
    /// What the capture has allocated, and the older arrays that it may read.
    std::map<void *, SharedBlock> blocks, inputs;
    /// What the capture has allocated and freed, by stream and size.
    std::multimap<std::pair<CUstream, int64_t>, void *> spares;
  };

  /// Null if the pool is exhausted.
  void *allocateFromPool(int64_t bytes, CUstream stream);
  /// Returns a block of that stream to free instead, or null.
  void *keepSpare(const Spare &spare);
  /// Waits for the device, and gives all that is idle back to the pool.
  void drain();
  Error outOfMemory(int64_t bytes) const;

  /// These need the mutex to be held.
  void *takeSpare(int64_t bytes, uint64_t stream);
  Graph &getGraph(CUstream stream);
  void *allocateBeside(Graph &graph, int64_t bytes);
  SharedBlock share(void *data);
  void hold(Graph &graph, void *data);
  void collectGraphs();

  void *allocateInCapture(int64_t bytes, CUstream stream);
  void deallocateInCapture(void *data, int64_t bytes, CUstream stream);
  /// Gives up an array's share in a block, if it is a shared one.
  bool releaseShare(void *data, CUstream stream);

  CUcontext context;
  const acc_device_info &device;
  std::unique_ptr<CudaPool> pool;
  Owned<CUstream, &CudaDriver::streamDestroy> setup;

  std::mutex mutex;
  std::vector<Spare> spares; ///< Oldest first.
  /// Freed in the order of no stream, so in use until the device is idle.
  std::vector<SharedBlock> stranded;
  std::map<cuuint64_t, Graph> graphs;
  /// The shares of arrays whose blocks a graph holds too.
  std::map<void *, SharedBlock> shares;
};

/// A number that no other stream ever has. Empty if the driver is too old to
/// tell, in which case nothing is kept for the stream.
std::optional<uint64_t> identify(CUstream stream);
/// Whether the stream is in a capture, even one that has failed.
bool isCapturing(CUstream stream);

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_CUDAMEMORY_H
