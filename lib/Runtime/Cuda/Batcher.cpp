//===- Batcher.cpp - Loops of small kernels as graphs ---------------------===//
//
// A small kernel takes longer to launch than to run, and a graph launches many
// for the price of one. The runtime cannot see a program's loops, so it finds
// them in the commands, launches and clears, that a call enqueues:
//
// 1. Commands go straight to the stream until their kernels repeat with some
//    period. From then on they are held back in a batch.
// 2. The batch is sent when it has enough whole periods, when the pattern
//    breaks, or when the call needs the stream for anything else.
// 3. A batch whose kernels have been sent often enough before goes as a graph,
//    which the program keeps; any other goes command by command. Nodes whose
//    grid or parameters differ from the last replay are updated first.
//
// So the stream gets exactly the commands that the program gave, in order, and
// a wrong guess costs only time.
//
// Memory. A block that is freed while commands are held may be in use by them,
// so it cannot go back to the pool. It becomes a spare, for the next request of
// its size. A loop thus rotates through a few addresses without a call to the
// driver, and its batches repeat to the byte unless a parameter is a counter.
//
// Streams. The driver orders a graph's launch after its last one, on whatever
// stream. So each stream has graphs of its own, and a thread takes a graph out
// of the cache while it uses it.
//
//===----------------------------------------------------------------------===//

#include "Batcher.h"

#include "AccDialect/Runtime/Error.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace acc::rt {
namespace {

/// A period counts when it has held for a whole turn, and this many commands.
constexpr size_t kMinRepeats = 16;
/// A full batch has at least this many commands.
constexpr size_t kBatchCommands = 48;
/// Its periods are a multiple of this, so that two or three buffers in rotation
/// end where they began.
constexpr size_t kRotation = 6;
/// A batch with fewer commands is sent faster without a graph.
constexpr size_t kMinGraphCommands = 2;
/// A graph is built when plain launches have cost about as much as that will.
constexpr int32_t kSightingsToBuild = 3;
constexpr size_t kMaxGraphs = 32;

/// Beyond these, work on the device hides the launches.
constexpr int64_t kMaxBlocksPerProcessor = 128;
constexpr int64_t kMaxClearBytes = int64_t{256} << 10;
constexpr int64_t kMaxSpareBytes = int64_t{32} << 20;
constexpr size_t kMaxSpares = 64;

size_t getBatchSize(size_t period) {
  size_t unit = kRotation * period;
  return (kBatchCommands + unit - 1) / unit * unit;
}

} // namespace

size_t PeriodFinder::observe(const Kernel *kernel) {
  recent[count++ % recent.size()] = kernel;
  if (period > 0 && repeats(period, 1))
    return period;
  for (period = 1; period <= kMaxPeriod; ++period) {
    size_t length = std::max(period, kMinRepeats);
    if (period + length > count)
      break;
    if (repeats(period, length))
      return period;
  }
  return period = 0;
}

bool PeriodFinder::repeats(size_t distance, size_t length) const {
  for (size_t i = count - length; i < count; ++i)
    if (recent[i % recent.size()] != recent[(i - distance) % recent.size()])
      return false;
  return true;
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

bool GraphCache::launch(std::span<const Command> batch, Stream stream,
                        uint64_t streamId) {
  Entry entry = take(batch, streamId);
  try {
    prepare(entry, batch);
  } catch (const Error &) {
    // Plain launches may still work, and will say so if the device is broken.
    return false;
  }
  bool hasGraph = entry.graph != nullptr;
  if (hasGraph)
    entry.graph->launch(stream);
  keep(std::move(entry));
  return hasGraph;
}

GraphCache::Entry GraphCache::take(std::span<const Command> batch,
                                   uint64_t streamId) {
  std::scoped_lock lock(mutex);
  auto found = std::ranges::find_if(entries, [&](const Entry &entry) {
    return entry.streamId == streamId &&
           std::ranges::equal(entry.commands, batch, {}, &Command::kernel,
                              &Command::kernel);
  });
  if (found == entries.end())
    return {.streamId = streamId, .commands = {batch.begin(), batch.end()}};
  Entry entry = std::move(*found);
  entries.erase(found);
  return entry;
}

void GraphCache::prepare(Entry &entry, std::span<const Command> batch) {
  if (entry.graph) {
    for (size_t i = 0; i < batch.size(); ++i)
      if (entry.commands[i] != batch[i])
        entry.graph->update(i, entry.commands[i] = batch[i]);
  } else if (++entry.sightings == kSightingsToBuild) {
    entry.commands.assign(batch.begin(), batch.end());
    entry.graph = device.createGraph(batch);
  }
}

void GraphCache::keep(Entry entry) {
  std::list<Entry> destroyedUnlocked;
  std::scoped_lock lock(mutex);
  entries.push_front(std::move(entry));
  if (entries.size() > kMaxGraphs)
    destroyedUnlocked.splice(destroyedUnlocked.end(), entries,
                             std::prev(entries.end()));
}

//===----------------------------------------------------------------------===//
// Commands
//===----------------------------------------------------------------------===//

Batcher::~Batcher() {
  while (!spares.empty())
    cleanUp([&] { freeLastSpare(); });
}

void Batcher::launch(Kernel &kernel, int64_t blocks,
                     std::span<const Slot> parameters) {
  bool isSmall = kernel.canJoinGraph() &&
                 blocks <= kMaxBlocksPerProcessor * device.getInfo().processors;
  if (admit(&kernel, isSmall))
    hold({.kernel = &kernel,
          .size = blocks,
          .parameters = {parameters.begin(), parameters.end()}});
  else
    kernel.launch(blocks, parameters, stream);
}

void Batcher::clear(void *data, int64_t bytes) {
  if (admit(nullptr, bytes <= kMaxClearBytes))
    hold({.size = bytes, .parameters = {std::bit_cast<Slot>(data)}});
  else
    device.clear(data, bytes, stream);
}

bool Batcher::admit(const Kernel *kernel, bool isSmall) {
  size_t found = finder.observe(kernel);
  if (found > 0 && !(isSmall && canUseGraphs()))
    found = 0;
  if (found != period)
    flush();
  period = found;
  return period > 0;
}

bool Batcher::canUseGraphs() {
  if (!std::exchange(hasAskedForId, true))
    streamId = device.identifyForGraphs(stream);
  return streamId.has_value();
}

void Batcher::hold(Command command) {
  batch.push_back(std::move(command));
  if (batch.size() == getBatchSize(period))
    sendBatch();
}

void Batcher::sendBatch() {
  std::vector<Command> commands = std::exchange(batch, {});
  if (streamId && commands.size() >= kMinGraphCommands &&
      graphs.launch(commands, stream, *streamId))
    return;
  for (const auto &[kernel, size, parameters] : commands) {
    if (kernel)
      kernel->launch(size, parameters, stream);
    else
      device.clear(std::bit_cast<void *>(parameters[0]), size, stream);
  }
}

void Batcher::flush() {
  sendBatch();
  while (!spares.empty())
    freeLastSpare();
  period = 0;
}

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

void *Batcher::allocate(int64_t bytes) {
  // Taking the lowest address, whenever it was freed, keeps rotations short.
  auto spare = std::ranges::lower_bound(spares, bytes, {}, &Spare::bytes);
  if (spare != spares.end() && spare->bytes == bytes) {
    void *data = spare->data;
    spareBytes -= bytes;
    spares.erase(spare);
    context.countAllocation(bytes);
    return data;
  }
  try {
    return context.allocate(bytes, stream);
  } catch (const Error &error) {
    if (spares.empty() || error.getStatus() != ACC_ERROR_OUT_OF_MEMORY)
      throw;
  }
  flush();
  return context.allocate(bytes, stream);
}

void Batcher::deallocate(void *data, int64_t bytes) {
  if (period == 0 || bytes == 0) {
    context.deallocate(data, bytes, stream);
    return;
  }
  context.countDeallocation(bytes);
  Spare spare{.bytes = bytes, .data = data};
  spares.insert(std::ranges::lower_bound(spares, spare), spare);
  spareBytes += bytes;
  if (spareBytes > kMaxSpareBytes || spares.size() > kMaxSpares)
    flush();
}

void Batcher::freeLastSpare() {
  auto [bytes, data] = spares.back();
  spares.pop_back();
  spareBytes -= bytes;
  context.deallocateUncounted(data, bytes, stream);
}

} // namespace acc::rt
