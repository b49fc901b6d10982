//===- Pipeline.cpp - A sequence of inputs through one program ------------===//
//
// An item passes three streams, each of which waits for an event of the one
// before:
//
//   upload     enqueued by `push`, on the caller's thread
//   compute    enqueued by the worker
//   download   enqueued by the worker, into pinned memory; awaited by `pop`
//
// A call may wait for its stream, for its checks or for a value. The worker is
// there so that this holds up neither the next upload nor the caller, and so
// that the CPU target runs beside the code that makes the inputs.
//
// An item keeps its device memory until it is popped, when all three streams
// are done with it. So the depth bounds that memory, and freeing it needs no
// ordering.
//
//===----------------------------------------------------------------------===//

#include "AccDialect/Runtime/Pipeline.h"

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Interrupter.h"
#include "AccDialect/Runtime/Run.h"
#include "AccDialect/Runtime/Values.h"
#include "Runtime/Cuda/PinnedMemory.h"
#include "Runtime/Cuda/Profiling.h"
#include "Runtime/Values/Validation.h"

#include <condition_variable>
#include <cstring>
#include <thread>

namespace acc::rt {
namespace {

constexpr int32_t kDefaultDepth = 3;
constexpr int32_t kMaxDepth = 64;
/// A signal handler cannot wake a waiting `pop`, which so looks this often.
constexpr std::chrono::milliseconds kPollingPeriod(50);

using Buffers = std::vector<std::unique_ptr<Buffer>>;

class OwnedStream {
public:
  explicit OwnedStream(Device &device) : device(device) {
    DeviceScope scope(device);
    stream = device.createStream({.non_blocking = true});
  }
  OwnedStream(const OwnedStream &) = delete;
  OwnedStream &operator=(const OwnedStream &) = delete;
  ~OwnedStream() {
    cleanUp([&] {
      DeviceScope scope(device);
      device.destroyStream(stream);
    });
  }

  operator Stream() const { return stream; }

  /// Waits, before memory that the stream may be using is let go.
  void settle() const noexcept {
    cleanUp([&] {
      DeviceScope scope(device);
      device.synchronize(stream);
    });
  }

private:
  Device &device;
  Stream stream;
};

/// Uploads pageable memory through a ring of pinned chunks. While one chunk is
/// on the bus, the next is filled, by all cores: one cannot keep up with PCIe.
class Stager {
public:
  explicit Stager(Context &context) : context(context) {}

  /// `host` may be reused on return.
  void upload(void *to, const void *host, int64_t bytes, Stream stream) {
    Device &device = context.getDevice();
    for (int64_t done = 0; done < bytes; done += kChunkBytes) {
      int64_t size = std::min(kChunkBytes, bytes - done);
      Chunk &chunk = takeChunk(size);
      cpu->copy(chunk.memory.get(), static_cast<const char *>(host) + done,
                size, Direction::WithinDevice, nullptr);
      device.copy(static_cast<char *>(to) + done, chunk.memory.get(), size,
                  Direction::HostToDevice, stream);
      chunk.sent = device.recordEvent(stream);
    }
    context.countTransfer();
  }

private:
  static constexpr int64_t kChunkBytes = int64_t{16} << 20;

  struct Chunk {
    std::shared_ptr<void> memory;
    int64_t bytes = 0;
    std::unique_ptr<Event> sent;
  };

  Chunk &takeChunk(int64_t bytes) {
    Chunk &chunk = chunks[taken++ % chunks.size()];
    if (chunk.sent)
      chunk.sent->wait();
    if (chunk.bytes < bytes) {
      int64_t grown = std::min(std::max(bytes, 2 * chunk.bytes), kChunkBytes);
      chunk = {.memory = allocatePinned(context, grown), .bytes = grown};
    }
    return chunk;
  }

  Context &context;
  std::unique_ptr<Device> cpu = createCpuDevice();
  std::array<Chunk, 4> chunks;
  size_t taken = 0;
};

struct Item {
  std::shared_ptr<const Program> program;
  std::vector<acc_array> arguments;
  /// What the arguments point to, then the results on the device.
  Buffers held;
  Buffers results;
  std::unique_ptr<Event> uploaded, downloaded;
  std::optional<Error> error;
};

class ThreadedPipeline final : public Pipeline {
public:
  ThreadedPipeline(Context &context, Versions &versions, size_t depth)
      : context(context.shared_from_this()), device(context.getDevice()),
        versions(versions), depth(depth), uploads(device), calls(device),
        downloads(device), stager(context),
        pinned(std::make_shared<PinnedPool>(context,
                                            (depth + 1) * countResults())),
        worker([this] { serve(); }) {}

  ~ThreadedPipeline() override {
    {
      std::scoped_lock lock(mutex);
      isStopping = true;
    }
    changed.notify_all();
    interrupter.interrupt();
    worker.join();
    settle();
  }

  size_t countPending() const override {
    std::scoped_lock lock(mutex);
    return items.size();
  }

  bool isFull() const override { return countPending() == depth; }

  void push(StridedInputs inputs) override {
    ProfiledRange range("acc: push");
    std::scoped_lock turn(pushing);
    if (isFull())
      throw invalidArgument("the pipeline is full, with ",
                            pluralize(depth, "item"), "; pop one first");
    DeviceScope scope(device);
    DenseCall call(versions, inputs, HostInputs::Copied, device);
    auto item = std::make_unique<Item>();
    item->program = call.getProgram();
    try {
      upload(call.getArguments(), *item);
    } catch (...) {
      uploads.settle();
      throw;
    }
    {
      std::scoped_lock lock(mutex);
      items.push_back(std::move(item));
    }
    changed.notify_all();
  }

  Buffers pop() override {
    ProfiledRange range("acc: pop");
    std::unique_ptr<Item> item = takeOldest();
    if (item->error)
      throw Error(*item->error);
    try {
      DeviceScope scope(device);
      item->downloaded->wait();
    } catch (...) {
      settle();
      throw;
    }
    return std::move(item->results);
  }

private:
  size_t countResults() const {
    return versions.getDense().getTypes().results.size();
  }

  void settle() const noexcept {
    for (const OwnedStream *stream : {&uploads, &calls, &downloads})
      stream->settle();
  }

  void upload(std::span<const acc_array> inputs, Item &item) {
    bool readsCallersMemory = false;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const acc_array &input = inputs[i];
      int64_t bytes = countBytes(input);
      if (input.memory == ACC_MEMORY_DEVICE || bytes == 0 ||
          item.program->isStrided(i)) {
        item.arguments.push_back(input);
        continue;
      }
      bool isScalar = item.program->getTypes().arguments[i].is_scalar;
      item.held.push_back(
          isScalar ? copyScalar(input)
                   : Buffer::create(*context, uploads,
                                    makeArray(input.dtype, getExtents(input))));
      item.arguments.push_back(item.held.back()->getArray());
      if (isScalar)
        continue;
      void *data = item.arguments.back().data;
      if (device.isPinned(input.data)) {
        context->copy(data, input.data, bytes, Direction::HostToDevice,
                      uploads);
        readsCallersMemory = true;
      } else {
        stager.upload(data, input.data, bytes, uploads);
      }
    }
    item.uploaded = device.recordEvent(uploads);
    if (readsCallersMemory)
      item.uploaded->wait();
  }

  static std::unique_ptr<Buffer> copyScalar(const acc_array &input) {
    Slot value = 0;
    std::memcpy(&value, input.data, countBytes(input));
    return std::make_unique<Buffer>(input.dtype, value);
  }

  void serve() {
    Interrupter::setWatched(&interrupter);
    std::unique_lock lock(mutex);
    while (true) {
      changed.wait(lock, [&] { return isStopping || served < items.size(); });
      if (isStopping)
        return;
      Item &item = *items[served];
      lock.unlock();
      try {
        process(item);
      } catch (...) {
        item.error = getCurrentError();
        settle();
      }
      lock.lock();
      ++served;
      changed.notify_all();
    }
  }

  void process(Item &item) {
    DeviceScope scope(device);
    device.awaitEvent(*item.uploaded, calls);
    std::vector<const acc_array *> noOutputs(countResults());
    item.results =
        run(*context, *item.program, calls, item.arguments, noOutputs);
    device.awaitEvent(*device.recordEvent(calls), downloads);
    for (std::unique_ptr<Buffer> &result : item.results)
      if (result->getArray().memory == ACC_MEMORY_DEVICE)
        download(result, item);
    item.downloaded = device.recordEvent(downloads);
  }

  /// Replaces a result by one on the host.
  void download(std::unique_ptr<Buffer> &result, Item &item) {
    acc_array view = result->getArray();
    if (device.sharesHostMemory()) {
      result = std::make_unique<Buffer>(view, std::move(result));
      return;
    }
    const void *source = view.data;
    item.held.push_back(std::move(result));
    result = makePinnedBuffer(*context, view, pinned->take(countBytes(view)));
    context->copy(result->getArray().data, source, countBytes(view),
                  Direction::DeviceToHost, downloads);
  }

  std::unique_ptr<Item> takeOldest() {
    std::unique_lock lock(mutex);
    auto canPop = [&] { return served > 0 || items.empty(); };
    while (!changed.wait_for(lock, kPollingPeriod, canPop))
      if (const Interrupter *watched = Interrupter::getWatched())
        watched->check();
    if (items.empty())
      throw invalidArgument("the pipeline is empty");
    std::unique_ptr<Item> item = std::move(items.front());
    items.pop_front();
    --served;
    changed.notify_all();
    return item;
  }

  std::shared_ptr<Context> context;
  Device &device;
  Versions &versions;
  size_t depth;
  OwnedStream uploads, calls, downloads;

  std::mutex pushing; ///< Guards the stager, and the last free place.
  Stager stager;
  std::shared_ptr<PinnedPool> pinned;

  mutable std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::unique_ptr<Item>> items;
  size_t served = 0; ///< The worker is done with this many of the items.
  bool isStopping = false;
  Interrupter interrupter;
  std::thread worker;
};

} // namespace

std::unique_ptr<Pipeline>
Pipeline::create(Context &context, Versions &versions,
                 const acc_pipeline_options &options) {
  validateTarget(versions.getDense(), context.getDevice());
  if (options.depth < 0 || options.depth > kMaxDepth)
    throw invalidArgument("expected a depth from 1 to ", kMaxDepth, ", found ",
                          options.depth);
  return std::make_unique<ThreadedPipeline>(
      context, versions, options.depth ? options.depth : kDefaultDepth);
}

} // namespace acc::rt
