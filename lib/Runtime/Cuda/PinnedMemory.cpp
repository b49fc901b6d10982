//===- PinnedMemory.cpp - Page-locked host memory -------------------------===//
//
// Sizes are rounded up by at most an eighth, so that items of nearly one size
// share blocks. A block never serves a request for less than half of it.
//
//===----------------------------------------------------------------------===//

#include "PinnedMemory.h"

#include "AccDialect/Runtime/Error.h"
#include "AccDialect/Runtime/Values.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

namespace acc::rt {

std::shared_ptr<void> allocatePinned(Context &context, int64_t bytes) {
  if (bytes == 0)
    return nullptr;
  DeviceScope scope(context.getDevice());
  size_t page = sysconf(_SC_PAGESIZE);
  size_t wanted = (bytes + page - 1) / page * page;
  size_t room = wanted + page;
  bytes = static_cast<int64_t>(room);
  MappedMemory memory = context.getDevice().allocateMapped(bytes);
  void *start = memory.host;
  return {std::align(page, wanted, start, room),
          [owner = context.shared_from_this(), memory, bytes](void *) {
            cleanUp([&] {
              DeviceScope freeing(owner->getDevice());
              owner->getDevice().deallocateMapped(memory, bytes);
            });
          }};
}

std::unique_ptr<Buffer> makePinnedBuffer(const Context &context,
                                         acc_array array,
                                         std::shared_ptr<void> memory) {
  array.data = memory.get();
  if (memory && context.getDevice().isCuda())
    memory = copyToChildren(std::move(memory), countBytes(array));
  return std::make_unique<Buffer>(array, std::move(memory));
}

std::shared_ptr<void> PinnedPool::take(int64_t bytes) {
  if (bytes == 0)
    return nullptr;
  Block block = findBlock(bytes);
  return {block.memory.get(), [pool = weak_from_this(), block](void *) mutable {
            if (std::shared_ptr<PinnedPool> alive = pool.lock())
              cleanUp([&] { alive->keep(std::move(block)); });
          }};
}

PinnedPool::Block PinnedPool::findBlock(int64_t bytes) {
  {
    std::scoped_lock lock(mutex);
    auto spare = std::ranges::find_if(spares, [&](const Block &block) {
      return block.bytes >= bytes && block.bytes / 2 <= bytes;
    });
    if (spare != spares.end()) {
      Block block = std::move(*spare);
      spares.erase(spare);
      return block;
    }
  }
  int64_t step = std::max<int64_t>(std::bit_floor<uint64_t>(bytes) / 8, 1);
  bytes = (bytes + step - 1) / step * step;
  return {.memory = allocatePinned(context, bytes), .bytes = bytes};
}

void PinnedPool::keep(Block block) {
  Block freedUnlocked{};
  std::scoped_lock lock(mutex);
  spares.push_back(std::move(block));
  if (spares.size() > maxSpares) {
    freedUnlocked = std::move(spares.front());
    spares.pop_front();
  }
}

} // namespace acc::rt
