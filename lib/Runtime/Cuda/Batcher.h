//===- Batcher.h - Loops of small kernels as graphs -------------*- C++ -*-===//
//
// All that a call enqueues, allocates or frees goes through its batcher, or
// follows a `flush`. Batcher.cpp has the algorithm.
//
//===----------------------------------------------------------------------===//

#ifndef ACCDIALECT_LIB_RUNTIME_BATCHER_H
#define ACCDIALECT_LIB_RUNTIME_BATCHER_H

#include "AccDialect/Runtime/Context.h"

#include <list>

namespace acc::rt {

/// Finds the period of a sequence of kernels, as it grows.
class PeriodFinder {
public:
  /// Appends to the sequence. Returns the period so far if that still holds,
  /// else the shortest that has held for long enough, else zero.
  size_t observe(const Kernel *kernel);

private:
  static constexpr size_t kMaxPeriod = 64;

  /// Whether each of the last `length` kernels came `distance` earlier too.
  bool repeats(size_t distance, size_t length) const;

  std::array<const Kernel *, 2 * kMaxPeriod> recent{}; ///< A ring.
  size_t count = 0;
  size_t period = 0;
};

/// The graphs of one program on one device. Thread-safe.
class GraphCache {
public:
  explicit GraphCache(Device &device) : device(device) {}

  /// Launches the batch as a graph. Returns false, having enqueued nothing, if
  /// there is none for it.
  bool launch(std::span<const Command> batch, Stream stream, uint64_t streamId);

private:
  struct Entry {
    uint64_t streamId;
    std::vector<Command> commands; ///< As the graph has them.
    int32_t sightings = 0;
    std::unique_ptr<Graph> graph;
  };

  Entry take(std::span<const Command> batch, uint64_t streamId);
  void prepare(Entry &entry, std::span<const Command> batch);
  void keep(Entry entry);

  Device &device;
  std::mutex mutex;
  std::list<Entry> entries; ///< Most recently used first.
};

class Batcher {
public:
  Batcher(Context &context, GraphCache &graphs, Stream stream)
      : context(context), device(context.getDevice()), graphs(graphs),
        stream(stream) {}
  Batcher(const Batcher &) = delete;
  Batcher &operator=(const Batcher &) = delete;
  /// Frees any spares that a failed `flush` has left.
  ~Batcher();

  /// As the methods of `Kernel`, `Device` and `Context`.
  void launch(Kernel &kernel, int64_t blocks, std::span<const Slot> parameters);
  void clear(void *data, int64_t bytes);
  void *allocate(int64_t bytes);
  void deallocate(void *data, int64_t bytes);

  /// Enqueues what is held, and frees the spares.
  void flush();
  bool isHolding() const { return period > 0; }

private:
  struct Spare {
    int64_t bytes;
    void *data;
    auto operator<=>(const Spare &) const = default;
  };

  /// Whether the next command is to be held. If not, nothing before it is.
  bool admit(const Kernel *kernel, bool isSmall);
  bool canUseGraphs();
  void hold(Command command);
  void sendBatch();
  void freeLastSpare();

  Context &context;
  Device &device;
  GraphCache &graphs;
  Stream stream;
  bool hasAskedForId = false;
  std::optional<uint64_t> streamId;

  PeriodFinder finder;
  size_t period = 0; ///< If zero, there is no batch and there are no spares.
  std::vector<Command> batch;
  std::vector<Spare> spares; ///< Sorted.
  int64_t spareBytes = 0;
};

} // namespace acc::rt

#endif // ACCDIALECT_LIB_RUNTIME_BATCHER_H
